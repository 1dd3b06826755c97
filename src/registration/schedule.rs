//! The levels that a registration goes through, from coarse to fine.

use super::field::{Plan, Solver};
use super::linear::Level;
use super::view::View;
use super::{Method, Metric, Model, Options, Preset, search};

/// The coarsest level has at least this many voxels along the smaller image's longest side.
const COARSEST_SIDE: f64 = 24.0;
/// The linear stage ends on a level with at most this many voxels. On a finer one, the same patches
/// would see less of the image and more of its noise.
const MOST_VOXELS: u32 = 1 << 25;
/// A patch has 16 points, so more patches than this would only read the same voxels again.
const VOXELS_A_PATCH: u32 = 8;
const FEWEST_PATCHES: u32 = 512;
/// The starts that go on from the first level of a search.
const SECOND_ROUND: usize = 4;

/// The levels of the linear stage, and then those of the field.
pub(super) struct Schedule {
    pub linear: Vec<Level>,
    pub fields: Vec<Plan>,
}

/// The spacing of each level of the pyramids, finest first.
pub(super) fn spacings(fixed: &View, moving: &View) -> Vec<f64> {
    let [own, other] = [fixed, moving].map(|view| view.geometry().finest_spacing());
    let finest = own * (other / own).log2().round().max(0.0).exp2();
    let levels = (fixed.extent().min(moving.extent()) / COARSEST_SIDE / finest).log2().max(0.0);
    (0..=levels as i32).map(|level| finest * f64::from(level).exp2()).collect()
}

/// For this many starts.
pub(super) fn plan(
    options: &Options,
    views: [&View; 2],
    spacings: &[f64],
    starts: usize,
) -> Schedule {
    let coarsest = spacings.len() - 1;
    let voxels = |level: usize| {
        let [fixed, moving] =
            views.map(|view| view.pyramid.at(spacings[level]).geometry().voxels());
        fixed.min(moving)
    };
    let is_deformable = options.model == Model::Deformable;
    let rigid =
        options.model == Model::Rigid || (is_deformable && options.preset == Preset::SameSubject);
    let refining = |level: usize, patches: u32, tolerance| Level {
        spacing: spacings[level],
        rigid,
        metric: options.metric(),
        patches: patches.min((voxels(level) / VOXELS_A_PATCH).max(FEWEST_PATCHES)),
        starts: 1,
        shift: 0.0,
        tolerance,
        most_iterations: 60,
    };
    // Only local correlation scores different overlaps alike, so it does the search.
    let searching = |level, patches, starts| Level {
        rigid: true,
        metric: Metric::LocalCorrelation,
        starts,
        most_iterations: 25,
        ..refining(level, patches, 0.05)
    };

    let (mut linear, second) = (Vec::new(), coarsest.saturating_sub(1));
    if options.search {
        linear.extend([searching(coarsest, 512, starts), searching(second, 1024, SECOND_ROUND)]);
    }
    let first = if options.search && rigid { second } else { coarsest };
    let finest = (0..coarsest).find(|&level| voxels(level) <= MOST_VOXELS).unwrap_or(coarsest);
    // A field makes up for what the finest level would add.
    let last = (finest + usize::from(is_deformable)).min(first);
    // Only the finest level sets the accuracy, so it alone has many patches.
    linear.extend((last..=first).rev().map(|level| {
        if level == finest { refining(level, 32_768, 0.002) } else { refining(level, 4096, 0.02) }
    }));
    linear.push(search::checking_level(spacings, views[0].geometry().dimensions()));

    let fields = (0..=coarsest).rev().filter(|_| is_deformable);
    Schedule {
        linear,
        fields: fields.map(|level| field(options, spacings[level], level)).collect(),
    }
}

fn field(options: &Options, spacing: f64, level: usize) -> Plan {
    // A cell's side in voxels, and the least and the most iterations: at the finest level, at the
    // next, and at the rest. Within a subject the field is smooth, so large cells suffice once the
    // coarse levels have caught the motion.
    let (solver, levels) = match (options.method, options.preset) {
        (Method::GradientFlow, _) => (Solver::Flow, [(4, 15, 40), (4, 100, 200), (4, 60, 300)]),
        (_, Preset::SameSubject) => (Solver::Elastic, [(4, 10, 25), (4, 20, 40), (2, 15, 40)]),
        (_, Preset::InterSubject) => (Solver::Fluid, [(2, 5, 15), (2, 12, 30), (2, 8, 30)]),
    };
    let (cell_side, least_iterations, most_iterations) = levels[level.min(levels.len() - 1)];
    // Blur breaks the link between two contrasts that mutual information learns, and a field that
    // is free to follow a wrong link confirms it.
    let metric = match options.metric() {
        Metric::MutualInformation if level > 0 => Metric::LocalCorrelation,
        metric => metric,
    };
    Plan { solver, metric, spacing, cell_side, least_iterations, most_iterations }
}
