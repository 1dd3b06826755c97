//! One step of the schedule while it runs, whichever method it has.

use nalgebra::Matrix4;

use super::elastic::Elastic;
use super::field::{Descent, FieldLevel, Setting, Solver};
use super::flow::Flow;
use super::fluid::Fluid;
use super::linear::Optimiser;
use super::patches::{self, Patches, inverse_if};
use super::schedule::{Kind, Step};
use super::view::View;
use super::{Options, search};
use crate::Result;
use crate::gpu::Stream;
use crate::image::Field;

/// What the steps hand on, from the fixed frame to the moving one.
pub(super) struct Estimate {
    /// The starts that are still in the running, best first.
    pub matrices: Vec<Matrix4<f64>>,
    pub field: Option<Field>,
    pub least_jacobian: f64,
}

pub(super) enum Stage {
    Linear { optimiser: Box<Optimiser>, reversed: bool, keep: usize },
    Field(Box<FieldLevel>, Box<dyn Descent>),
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
            Kind::Linear { level, patches: count, keep } => {
                let (views, reversed) = patches::oriented(views);
                let starts: Vec<_> =
                    estimate.matrices.iter().map(|&matrix| inverse_if(reversed, matrix)).collect();
                let patches = Patches::new(stream, views, level.spacing, count, metric)?;
                Self::Linear {
                    optimiser: Optimiser::new(stream, patches, level, &starts)?.into(),
                    reversed,
                    keep,
                }
            }
            Kind::Field(plan) => {
                let level = FieldLevel::new(stream, &setting, plan)?;
                let smoothness = options.smoothness;
                let descent: Box<dyn Descent> = match plan.solver {
                    Solver::Elastic => Box::new(Elastic::new(stream, &level, smoothness)?),
                    Solver::Fluid => Box::new(Fluid::new(stream, &level, smoothness)?),
                    Solver::Flow => Box::new(Flow::new(stream, &level, smoothness)?),
                };
                Self::Field(level.into(), descent)
            }
        })
    }

    pub fn record(&self, stream: &mut Stream, iterations: u32) -> Result<()> {
        match self {
            Self::Linear { optimiser, .. } => optimiser.record(stream, iterations),
            Self::Field(level, descent) => level.record(stream, iterations, descent.as_ref()),
        }
    }

    /// Finishes the stream, and returns the iterations that it took.
    pub fn collect(&mut self, stream: &mut Stream) -> Result<u32> {
        let before = self.evaluations();
        match self {
            Self::Linear { optimiser, .. } => optimiser.collect(stream)?,
            Self::Field(level, _) => level.collect(stream)?,
        }
        Ok(self.evaluations() - before)
    }

    pub fn evaluations(&self) -> u32 {
        match self {
            Self::Linear { optimiser, .. } => optimiser.evaluations(),
            Self::Field(level, _) => level.seen.evaluations,
        }
    }

    pub fn running(&self) -> bool {
        match self {
            Self::Linear { optimiser, .. } => optimiser.running(),
            Self::Field(level, _) => level.seen.running != 0,
        }
    }

    /// Whether no iteration is left.
    pub fn is_over(&self, step: Step) -> bool {
        !self.running() || self.evaluations() >= step.most_iterations
    }

    /// Writes what this stage has found so far.
    pub fn update(&self, estimate: &mut Estimate) {
        match self {
            Self::Linear { optimiser, reversed, keep } => {
                let best = search::best(&optimiser.outcomes(), *keep);
                estimate.matrices =
                    best.into_iter().map(|matrix| inverse_if(*reversed, matrix)).collect();
            }
            Self::Field(level, _) => estimate.field = Some(level.current()),
        }
    }
}
