//! The levels that a registration goes through, from coarse to fine.

use super::elastic::Material;
use super::view::View;
use super::{Method, Metric, Model, Options, Preset, linear};
use crate::tune;

/// The coarsest level has at least this many voxels along the smaller image's longest side.
const COARSEST_SIDE: f64 = 24.0;
/// Differences of about this share of the intensity range count as noise under SSD.
const SSD_NOISE: f64 = 0.05;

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
    Elastic {
        spacing: f64,
        node_spacing: f64,
        material: Material,
    },
    Flow {
        spacing: f64,
        node_spacing: f64,
    },
}

/// The spacing of each level of the pyramids, finest first.
pub(super) fn spacings(fixed: &View, moving: &View) -> Vec<f64> {
    let [own, other] = [fixed, moving].map(|view| view.geometry().finest_spacing());
    let finest = own * (other / own).log2().round().max(0.0).exp2();
    let levels = (fixed.extent().min(moving.extent()) / COARSEST_SIDE / finest).log2().max(0.0);
    (0..=levels as i32).map(|level| finest * f64::from(level).exp2()).collect()
}

pub(super) fn steps(options: &Options, spacings: &[f64]) -> Vec<Step> {
    let (coarsest, metric) = (spacings.len() - 1, options.metric());
    let mut steps = Vec::new();
    let mut linear = |level: usize, rigid, metric, patches, keep, tolerance, most_iterations| {
        let level = linear::Level { spacing: spacings[level], rigid, tolerance };
        steps.push(Step { kind: Kind::Linear { level, patches, keep }, metric, most_iterations });
    };
    // Only local correlation scores different overlaps alike, so it does the search.
    if options.search {
        linear(coarsest, true, Metric::LocalCorrelation, 512, 4, 0.05, 25);
        linear(coarsest.saturating_sub(1), true, Metric::LocalCorrelation, 1024, 1, 0.05, 25);
    }
    let is_deformable = options.model == Model::Deformable;
    let is_rigid =
        options.model == Model::Rigid || (is_deformable && options.preset == Preset::SameSubject);
    let first = if options.search && is_rigid { coarsest.saturating_sub(1) } else { coarsest };
    // A field makes up for what the finest level would add.
    let last = usize::from(is_deformable).min(first);
    for level in (last..=first).rev() {
        let (patches, tolerance) = if level == 0 { (16_384, 0.002) } else { (4096, 0.02) };
        linear(level, is_rigid, metric, patches, 1, tolerance, 60);
    }
    if is_deformable {
        steps.extend((0..=coarsest).rev().map(|level| field_step(options, spacings[level], level)));
    }
    steps
}

fn field_step(options: &Options, spacing: f64, level: usize) -> Step {
    let metric = options.metric();
    // Within a subject the field is smooth, so the finest images add precision but no nodes.
    let keeps_nodes = level == 0
        && (options.preset == Preset::SameSubject || options.method == Method::GradientFlow);
    let node_spacing = spacing * if keeps_nodes { 4.0 } else { 2.0 };
    if options.method == Method::GradientFlow {
        let most_iterations = [tune("I0", 15.0) as u32, tune("I1", 60.0) as u32, 100][level.min(2)];
        return Step { kind: Kind::Flow { spacing, node_spacing }, metric, most_iterations };
    }
    let (membrane, bending, sweeps, iterations) = match options.preset {
        Preset::SameSubject => (0.02, 2.0, 16, [5, 10, 20]),
        Preset::InterSubject => (0.3, 0.0, 8, [5, 15, 30]),
    };
    let grow =
        tune("GROW", 1.0).powi(level as i32) * if level == 0 { tune("L0", 1.0) } else { 1.0 };
    let (membrane, bending, sweeps) = (
        grow * tune("MEM", membrane),
        grow * tune("BEND", bending),
        tune("SWEEPS", sweeps.into()) as u32,
    );
    let iterations = [0, 1, 2].map(|i| tune(&format!("I{i}"), iterations[i].into()) as u32);
    let data = if metric == Metric::SquaredDifferences { SSD_NOISE.powi(-2) } else { 1.0 }
        / options.smoothness;
    let material = Material { membrane, bending, data, sweeps, tolerance: tune("TOL", 2e-3) };
    Step {
        kind: Kind::Elastic { spacing, node_spacing, material },
        metric,
        most_iterations: iterations[level.min(2)],
    }
}
