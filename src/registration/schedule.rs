//! The levels that a registration goes through, from coarse to fine.

use super::field::{Plan, Solver};
use super::view::View;
use super::{Method, Metric, Model, Options, Preset, linear};

/// The coarsest level has at least this many voxels along the smaller image's longest side.
const COARSEST_SIDE: f64 = 24.0;
/// The linear stages end on a level with at most this many voxels. On a finer one, the same patches
/// would see less of the image and more of its noise.
const MOST_VOXELS: u32 = 1 << 25;
/// A patch has 16 points, so more patches than this would only read the same voxels again.
const VOXELS_A_PATCH: u32 = 8;
const FEWEST_PATCHES: u32 = 512;

/// One level of one stage.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub kind: Kind,
    pub metric: Metric,
    pub most_iterations: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    /// The `keep` best starts go on.
    Linear {
        level: linear::Level,
        patches: u32,
        keep: usize,
    },
    Field(Plan),
}

/// The spacing of each level of the pyramids, finest first.
pub(super) fn spacings(fixed: &View, moving: &View) -> Vec<f64> {
    let [own, other] = [fixed, moving].map(|view| view.geometry().finest_spacing());
    let finest = own * (other / own).log2().round().max(0.0).exp2();
    let levels = (fixed.extent().min(moving.extent()) / COARSEST_SIDE / finest).log2().max(0.0);
    (0..=levels as i32).map(|level| finest * f64::from(level).exp2()).collect()
}

pub(super) fn steps(options: &Options, views: [&View; 2], spacings: &[f64]) -> Vec<Step> {
    let (coarsest, metric) = (spacings.len() - 1, options.metric());
    let voxels = |level: usize| {
        let [fixed, moving] =
            views.map(|view| view.pyramid.at(spacings[level]).geometry().voxels());
        fixed.min(moving)
    };
    let mut steps = Vec::new();
    let mut linear =
        |level: usize, rigid, metric, patches: u32, keep, tolerance, most_iterations| {
            let patches = patches.min((voxels(level) / VOXELS_A_PATCH).max(FEWEST_PATCHES));
            let level = linear::Level { spacing: spacings[level], rigid, tolerance };
            steps.push(Step {
                kind: Kind::Linear { level, patches, keep },
                metric,
                most_iterations,
            });
        };
    // The counts are of patches, kept starts and iterations, and tolerances are in voxels. Only the
    // finest level sets the accuracy, so it alone has many patches.
    // Only local correlation scores different overlaps alike, so it does the search.
    if options.search {
        linear(coarsest, true, Metric::LocalCorrelation, 512, 4, 0.05, 25);
        linear(coarsest.saturating_sub(1), true, Metric::LocalCorrelation, 1024, 1, 0.05, 25);
    }
    let is_deformable = options.model == Model::Deformable;
    let is_rigid =
        options.model == Model::Rigid || (is_deformable && options.preset == Preset::SameSubject);
    let first = if options.search && is_rigid { coarsest.saturating_sub(1) } else { coarsest };
    let finest = (0..coarsest).find(|&level| voxels(level) <= MOST_VOXELS).unwrap_or(coarsest);
    // A field makes up for what the finest level would add.
    let last = (finest + usize::from(is_deformable)).min(first);
    for level in (last..=first).rev() {
        let (patches, tolerance) = if level == finest { (32_768, 0.002) } else { (4096, 0.02) };
        linear(level, is_rigid, metric, patches, 1, tolerance, 60);
    }
    if is_deformable {
        steps.extend((0..=coarsest).rev().map(|level| field_step(options, spacings[level], level)));
    }
    steps
}

fn field_step(options: &Options, spacing: f64, level: usize) -> Step {
    // A cell's side in voxels, and the least and the most iterations: at the finest level, at the
    // next, and at the rest. Within a subject the field is smooth, so large cells suffice once the
    // coarse levels have caught the motion.
    let (solver, levels) = match (options.method, options.preset) {
        (Method::GradientFlow, _) => (Solver::Flow, [(4, 15, 40), (4, 100, 200), (4, 60, 300)]),
        (_, Preset::SameSubject) => (Solver::Elastic, [(4, 10, 25), (4, 20, 40), (2, 15, 40)]),
        (_, Preset::InterSubject) => (Solver::Fluid, [(2, 5, 15), (2, 12, 30), (2, 8, 30)]),
    };
    let (cell_side, least_iterations, most_iterations) = levels[level.min(levels.len() - 1)];
    let kind = Kind::Field(Plan { solver, spacing, cell_side, least_iterations });
    // Blur breaks the link between two contrasts that mutual information learns, and a field that
    // is free to follow a wrong link confirms it.
    let metric = match options.metric() {
        Metric::MutualInformation if level > 0 => Metric::LocalCorrelation,
        metric => metric,
    };
    Step { kind, metric, most_iterations }
}
