//! One step of the schedule while it runs, whichever method it has.

use nalgebra::Matrix4;

use super::elastic::{self, Elastic};
use super::field::{FieldLevel, Setting};
use super::flow::Flow;
use super::linear::Optimiser;
use super::patches::Patches;
use super::schedule::{Kind, Step};
use super::view::View;
use super::{Options, search};
use crate::Result;
use crate::gpu::Stream;
use crate::image::Field;

/// Patches come from the moving image if it has less than this share of the fixed one's volume, as
/// most of the fixed image's would then miss it.
const SMALLER_MOVING: f64 = 0.5;

/// What the steps hand on, from the fixed frame to the moving one.
pub(super) struct Estimate {
    /// The starts that are still in the running, best first.
    pub matrices: Vec<Matrix4<f64>>,
    pub field: Option<Field>,
    pub least_jacobian: f64,
}

pub(super) enum Stage {
    Linear { optimiser: Box<Optimiser>, reversed: bool, keep: usize },
    Elastic(Box<FieldLevel>, Elastic),
    Flow(Box<FieldLevel>, Flow),
}

impl Stage {
    pub fn new(
        stream: &mut Stream,
        views: [&View; 2],
        options: &Options,
        step: Step,
        estimate: &Estimate,
    ) -> Result<Self> {
        let Step { kind, metric, .. } = step;
        let setting = Setting {
            views,
            metric,
            matrix: estimate.matrices[0],
            coarser: estimate.field.as_ref(),
        };
        Ok(match kind {
            Kind::Linear { level, patches, keep } => {
                let reversed = views[1].volume() < SMALLER_MOVING * views[0].volume();
                let views = if reversed { [views[1], views[0]] } else { views };
                let starts: Vec<_> =
                    estimate.matrices.iter().map(|&matrix| inverse_if(reversed, matrix)).collect();
                let patches = Patches::new(stream, views, level.spacing, patches, metric)?;
                Self::Linear {
                    optimiser: Optimiser::new(stream, patches, level, &starts)?.into(),
                    reversed,
                    keep,
                }
            }
            Kind::Elastic { spacing, node_spacing, material } => {
                let level = FieldLevel::new(
                    stream,
                    &setting,
                    spacing,
                    node_spacing,
                    crate::tune("STEP", elastic::LONGEST_STEP) * spacing,
                )?;
                let method = Elastic::new(stream, &level, material, spacing, node_spacing)?;
                Self::Elastic(level.into(), method)
            }
            Kind::Flow { spacing, node_spacing } => {
                let level = FieldLevel::new(stream, &setting, spacing, node_spacing, 0.0)?;
                let method = Flow::new(stream, &level, spacing, node_spacing, options.smoothness)?;
                Self::Flow(level.into(), method)
            }
        })
    }

    /// Finishes the stream.
    pub fn iterate(&mut self, stream: &mut Stream, iterations: u32) -> Result<()> {
        match self {
            Self::Linear { optimiser, .. } => optimiser.iterate(stream, iterations),
            Self::Elastic(level, method) => level.iterate(stream, iterations, |level, stream| {
                method.record_iteration(level, stream)
            }),
            Self::Flow(level, method) => level.iterate(stream, iterations, |level, stream| {
                method.record_iteration(level, stream)
            }),
        }
    }

    pub fn evaluations(&self) -> u32 {
        match self {
            Self::Linear { optimiser, .. } => optimiser.evaluations(),
            Self::Elastic(level, _) | Self::Flow(level, _) => level.seen.evaluations,
        }
    }

    pub fn running(&self) -> bool {
        match self {
            Self::Linear { optimiser, .. } => optimiser.running(),
            Self::Elastic(level, _) | Self::Flow(level, _) => level.seen.running != 0,
        }
    }

    /// Writes what this stage has found so far.
    pub fn update(
        &self,
        stream: &mut Stream,
        estimate: &mut Estimate,
        is_over: bool,
    ) -> Result<()> {
        match self {
            Self::Linear { optimiser, reversed, keep } => {
                let best = search::best(&optimiser.outcomes(), *keep);
                estimate.matrices =
                    best.into_iter().map(|matrix| inverse_if(*reversed, matrix)).collect();
            }
            Self::Elastic(level, _) | Self::Flow(level, _) => {
                estimate.field = Some(level.current());
                if is_over {
                    estimate.least_jacobian = level.least_jacobian(stream)?;
                }
            }
        }
        Ok(())
    }
}

/// A matrix that has collapsed stays as it is, and fails the final check.
fn inverse_if(reversed: bool, matrix: Matrix4<f64>) -> Matrix4<f64> {
    matrix.try_inverse().filter(|_| reversed).unwrap_or(matrix)
}
