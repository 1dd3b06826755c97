//! The stages that a registration goes through, and their levels from coarse to fine.

use super::field::{self, Plan};
use super::linear::Level;
use super::view::View;
use super::{LinearModel, Metric, Model, Options};

/// The linear stage's coarsest level has at least this many voxels along the smaller object's longest
/// side, and a field's this many along the smaller image's.
const COARSEST_SIDE: [f64; 2] = [18.0, 24.0];
/// The linear stage ends on a level with at most this many voxels. On a finer one, the same patches
/// would see less of the image and more of its noise.
const MOST_VOXELS: u32 = 1 << 25;
/// A patch has 16 points, so more patches than this would only read the same voxels again.
const VOXELS_A_PATCH: u32 = 8;
const FEWEST_PATCHES: u32 = 512;

/// A stage before it begins.
pub(super) enum Planned {
    /// Gauss-Newton from the estimate's starts.
    Linear(Vec<Level>),
    /// Measures the linear result, on the level where the search ends.
    Check {
        spacing: f64,
    },
    /// Finds more starts among many poses, on the level of this spacing.
    Scan {
        spacing: f64,
    },
    Field(Plan),
}

/// How many candidates a search keeps on each of its three levels.
struct Breadth {
    starts: [usize; 3],
    /// A candidate is dropped below this share of the best score.
    least_share: f64,
}

/// What is run first, and what is run only if that leaves doubt.
pub(super) struct Schedule {
    pub near: Vec<Planned>,
    pub wide: Vec<Planned>,
    pub fields: Vec<Planned>,
}

/// The starts that a scan gives.
pub(super) const SCANNED_STARTS: usize = 96;

/// The spacing of the finest level.
pub(super) fn finest_spacing([fixed, moving]: [&View; 2]) -> f64 {
    let [own, other] = [fixed, moving].map(|view| view.geometry().finest_spacing());
    own * (other / own).log2().round().max(0.0).exp2()
}

/// The spacing of each level, finest first, as long as `length` has `voxels`.
fn spacings(views: [&View; 2], length: f64, voxels: f64) -> Vec<f64> {
    let finest = finest_spacing(views);
    let levels = (length / voxels / finest).log2().max(0.0);
    (0..=levels as i32).map(|level| finest * f64::from(level).exp2()).collect()
}

/// For this many starts near the given one.
pub(super) fn plan(options: &Options, views: [&View; 2], starts: usize) -> Schedule {
    let shorter = |length: fn(&View) -> f64| length(views[0]).min(length(views[1]));
    let linear = spacings(views, shorter(|view| view.lengths().max()), COARSEST_SIDE[0]);
    let round = |breadth: Option<Breadth>| {
        let levels = linear_levels(options, views, &linear, breadth);
        [
            Planned::Linear(levels),
            Planned::Check { spacing: linear[linear.len().saturating_sub(3)] },
        ]
    };
    let near = Breadth { starts: [starts, 3, 2], least_share: 0.75 };
    let wide = Breadth { starts: [SCANNED_STARTS, 16, 6], least_share: 0.0 };
    let scan = Planned::Scan { spacing: linear[linear.len() - 1] };
    let fields = if options.model == Model::Deformable {
        field::plan(options, views[0], &spacings(views, shorter(View::extent), COARSEST_SIDE[1]))
    } else {
        Vec::new()
    };
    Schedule {
        near: round(options.search.then_some(near)).into(),
        wide: [scan].into_iter().chain(round(Some(wide))).filter(|_| options.search).collect(),
        fields: fields.into_iter().map(Planned::Field).collect(),
    }
}

fn linear_levels(
    options: &Options,
    views: [&View; 2],
    spacings: &[f64],
    search: Option<Breadth>,
) -> Vec<Level> {
    let (coarsest, model) = (spacings.len() - 1, options.linear_model());
    let voxels = |level: usize| {
        let [fixed, moving] =
            views.map(|view| view.pyramid.at(spacings[level]).geometry().voxels());
        fixed.min(moving)
    };
    let refining = |level: usize, patches: u32, tolerance| Level {
        spacing: spacings[level],
        model,
        metric: options.metric(),
        patches: patches.min((voxels(level) / VOXELS_A_PATCH).max(FEWEST_PATCHES)),
        is_mutual: true,
        promoted: 1,
        rejoins: false,
        least_share: 0.0,
        tolerance,
        most_iterations: 60,
    };
    let (mut levels, mut first) = (Vec::new(), coarsest);
    if let Some(Breadth { starts, least_share }) = search {
        // Only local correlation scores different overlaps alike, so it does the search.
        let searching = |step: usize, patches, most_iterations| Level {
            metric: Metric::LocalCorrelation,
            promoted: starts[step],
            least_share,
            most_iterations,
            ..refining(coarsest.saturating_sub(step), patches, 0.05)
        };
        levels.extend([
            Level {
                model: model.min(LinearModel::Rigid),
                is_mutual: false,
                ..searching(0, 256, 20)
            },
            searching(1, 1024, 20),
            // A coarse level may prefer another place to the right one, so the given start, and an
            // earlier round's result, compete again here.
            Level { rejoins: true, ..searching(2, 2048, 15) },
        ]);
        first = coarsest.saturating_sub(2);
    }
    let finest = (0..coarsest).find(|&level| voxels(level) <= MOST_VOXELS).unwrap_or(coarsest);
    // A field makes up for what the finest level would add.
    let last = (finest + usize::from(options.model == Model::Deformable)).min(first);
    // Only the finest level sets the accuracy, so it alone has many patches.
    levels.extend((last..=first).rev().map(|level| {
        if level == finest { refining(level, 32_768, 0.002) } else { refining(level, 4096, 0.02) }
    }));
    levels
}
