//! The levels that a field goes through, from coarse to fine.

use super::{Plan, Solver};
use crate::registration::view::View;
use crate::registration::{Method, Metric, Options, Preset};

/// The discrete search keeps 91 bytes of costs for each voxel of its level.
const MOST_SEARCHED_VOXELS: u32 = 1 << 20;
/// In 2D and in 3D. A later pass compares descriptors that the earlier ones have brought to the same
/// scale and direction. In 2D a cell has half as many of them, so a pass gets less far.
const SEARCH_PASSES: [u32; 2] = [4, 2];
/// In voxels. On the second coarsest level, that makes 12 to 24 cells along the longest side.
const SEARCH_CELL_SIDE: u32 = 4;

/// For pyramids with these spacings, finest first.
pub(in crate::registration) fn plan(
    options: &Options,
    fixed: &View,
    spacings: &[f64],
) -> Vec<Plan> {
    // Validating on the finest of many levels would cost more than a coarse level's whole fit.
    let validating = usize::from(spacings.len() > 2);
    let mut plans = Vec::from_iter((0..spacings.len()).rev().map(|level| {
        let plan = field(options, spacings[level], level);
        // The paper's method has no such test.
        let is_validated = level > validating && plan.solver != Solver::Flow;
        Plan { validated_at: is_validated.then_some(spacings[validating]), ..plan }
    }));
    let searched = spacings[spacings.len().saturating_sub(2)];
    let fits = fixed.pyramid.at(searched).geometry().voxels() <= MOST_SEARCHED_VOXELS;
    if plans[0].solver == Solver::Fluid && fits {
        plans.insert(0, search(searched, fixed.geometry().dimensions(), spacings[validating]));
    }
    plans
}

fn search(spacing: f64, dimensions: usize, validated_at: f64) -> Plan {
    let passes = SEARCH_PASSES[dimensions - 2];
    Plan {
        solver: Solver::Discrete,
        metric: Metric::LocalCorrelation,
        spacing,
        cell_side: SEARCH_CELL_SIDE,
        least_iterations: passes,
        most_iterations: passes,
        is_finest: false,
        validated_at: Some(validated_at),
    }
}

fn field(options: &Options, spacing: f64, level: usize) -> Plan {
    // A cell's side in voxels, and the least and the most iterations: from the finest level on, with
    // the last for all the rest. Within a subject the field is smooth, so large cells suffice once
    // the coarse levels have caught the motion. Between subjects it is the other way: the coarsest
    // windows must hold whole organs, and the fine ones follow each fold.
    let (solver, levels): (_, &[_]) = match (options.method, options.preset) {
        (Method::GradientFlow, _) => (Solver::Flow, &[(4, 15, 40), (4, 100, 200), (4, 60, 300)]),
        (_, Preset::SameSubject) => (Solver::Elastic, &[(4, 14, 25), (4, 30, 40), (2, 15, 40)]),
        (_, Preset::InterSubject) => {
            (Solver::Fluid, &[(2, 5, 15), (2, 12, 30), (2, 8, 30), (4, 30, 40)])
        }
    };
    let (cell_side, least_iterations, most_iterations) = levels[level.min(levels.len() - 1)];
    // Blur breaks the link between two contrasts that mutual information learns, and a field that
    // is free to follow a wrong link confirms it.
    let metric = match options.metric() {
        Metric::MutualInformation if level > 0 => Metric::LocalCorrelation,
        metric => metric,
    };
    Plan {
        solver,
        metric,
        spacing,
        cell_side,
        least_iterations,
        most_iterations,
        is_finest: level == 0,
        validated_at: None,
    }
}
