//! The levels that a field goes through, from coarse to fine.

use super::{Plan, Solver};
use crate::registration::{Method, Metric, Options, Preset};

/// For pyramids with these spacings, finest first.
pub(in crate::registration) fn plan(options: &Options, spacings: &[f64]) -> Vec<Plan> {
    (0..spacings.len()).rev().map(|level| field(options, spacings[level], level)).collect()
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
