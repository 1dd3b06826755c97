//! One level of a displacement field as a stage: its solver's iterations, fold correction, and on a
//! coarse level the test of whether its field is kept.

use std::mem::offset_of;

use super::Metric;
use super::discrete::Discrete;
use super::elastic::Elastic;
use super::field::{Descent, FieldLevel, Plan, Setting, Solver, Validation};
use super::flow::Flow;
use super::fluid::Fluid;
use super::stage::{Estimate, Stage};
use super::view::View;
use crate::Result;
use crate::gpu::Stream;
use crate::image::Field;
use crate::shaders::FieldState;

/// Iterations that are recorded together, beyond those that a level must take. Most levels end
/// within a few times as many.
const BATCH: u32 = 8;

pub(super) struct Deformable {
    level: FieldLevel,
    descent: Box<dyn Descent>,
    validation: Option<Validation>,
    /// The field that it began with.
    coarser: Option<Field>,
}

impl Deformable {
    pub fn new(
        stream: &mut Stream,
        views: [&View; 2],
        plan: Plan,
        smoothness: f64,
        estimate: &Estimate,
    ) -> Result<Self> {
        let (plan, stiffening) = plan.stiffened(estimate.evidence.stiffening(&plan), views[0]);
        let setting = Setting::new(stream, views, estimate.matrix, estimate.field.as_ref())?;
        if plan.metric == Metric::LocalCorrelation {
            setting.fit_shading(stream)?;
        }
        let level = FieldLevel::new(stream, &setting, plan)?;
        let validate = |spacing| Validation::new(stream, &setting, &level, spacing);
        let validation = plan.validated_at.map(validate).transpose()?;
        let smoothness = smoothness * stiffening;
        let descent: Box<dyn Descent> = match plan.solver {
            Solver::Discrete => Box::new(Discrete::new(stream, &level, smoothness)?),
            Solver::Elastic => Box::new(Elastic::new(stream, &level, smoothness)?),
            Solver::Fluid => Box::new(Fluid::new(stream, &level, smoothness)?),
            Solver::Flow => Box::new(Flow::new(stream, &level, smoothness)?),
        };
        Ok(Self { level, descent, validation, coarser: estimate.field.clone() })
    }

    /// Keeps the finished field, unless it made finer images agree less.
    fn conclude(&self, estimate: &mut Estimate) {
        let FieldLevel { plan, seen, .. } = &self.level;
        log::debug!("{plan:?} took {} evaluations", seen.evaluations);
        if self.validation.is_none() || estimate.evidence.admits(&self.level) {
            estimate.least_jacobian = seen.least_jacobian.into();
        } else {
            estimate.field = self.coarser.clone();
        }
    }
}

impl Stage for Deformable {
    fn record(&mut self, stream: &mut Stream, steps: u32) -> Result<()> {
        let Self { level, descent, validation, .. } = &*self;
        let (seen, on_cpu) = (&level.seen, stream.device.has_cpu_shapes());
        if seen.running != 0 {
            // A skipped kernel costs a CPU as much as a round trip.
            let sure = seen.least_evaluations.saturating_sub(seen.evaluations);
            let batch = if on_cpu { sure.max(BATCH / 2) } else { sure + BATCH };
            let times = steps.min(batch).min(seen.most_evaluations - seen.evaluations);
            let running = level.state.member(offset_of!(FieldState, running));
            stream.repeat(times, running, |stream| descent.record_iteration(level, stream))?;
            if on_cpu || stream.is_full() {
                return Ok(());
            }
        }
        level.correct_folds(stream)?;
        validation.as_ref().map_or(Ok(()), |validation| validation.record(stream, level))
    }

    fn collect(&mut self, stream: &mut Stream, estimate: &mut Estimate) -> Result<u32> {
        let seen = stream.get(&self.level.state)?;
        let before = std::mem::replace(&mut self.level.seen, seen);
        estimate.field = Some(self.level.current());
        if self.is_over() {
            self.conclude(estimate);
        }
        Ok(seen.evaluations - before.evaluations)
    }

    fn is_over(&self) -> bool {
        let FieldState { running, unchecked, tangled, .. } = self.level.seen;
        [running, unchecked, tangled] == [0; 3]
    }

    fn converged(&self) -> Option<bool> {
        Some(self.level.seen.converged != 0)
    }

    fn fraction(&self) -> f64 {
        f64::from(self.level.seen.evaluations) / f64::from(self.level.seen.most_evaluations)
    }
}
