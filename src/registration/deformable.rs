//! One level of a displacement field as a stage: its solver's iterations, and then fold correction.

use std::mem::offset_of;

use super::elastic::Elastic;
use super::field::{Descent, FieldLevel, Plan, Setting, Solver};
use super::flow::Flow;
use super::fluid::Fluid;
use super::stage::{Estimate, Stage};
use super::view::View;
use crate::Result;
use crate::gpu::Stream;
use crate::shaders::FieldState;

/// Iterations that are recorded together, beyond those that a level must take. Most levels end
/// within a few times as many.
const BATCH: u32 = 8;

pub(super) struct Deformable {
    level: FieldLevel,
    descent: Box<dyn Descent>,
}

impl Deformable {
    pub fn new(
        stream: &mut Stream,
        views: [&View; 2],
        plan: Plan,
        smoothness: f64,
        estimate: &Estimate,
    ) -> Result<Self> {
        let setting = Setting { views, matrix: estimate.matrix, coarser: estimate.field.as_ref() };
        let level = FieldLevel::new(stream, &setting, plan)?;
        let descent: Box<dyn Descent> = match plan.solver {
            Solver::Elastic => Box::new(Elastic::new(stream, &level, smoothness)?),
            Solver::Fluid => Box::new(Fluid::new(stream, &level, smoothness)?),
            Solver::Flow => Box::new(Flow::new(stream, &level, smoothness)?),
        };
        Ok(Self { level, descent })
    }
}

impl Stage for Deformable {
    fn record(&mut self, stream: &mut Stream, steps: u32) -> Result<()> {
        let Self { level, descent } = &*self;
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
        level.correct_folds(stream)
    }

    fn collect(&mut self, stream: &mut Stream, estimate: &mut Estimate) -> Result<u32> {
        let seen = stream.get(&self.level.state)?;
        let before = std::mem::replace(&mut self.level.seen, seen);
        estimate.field = Some(self.level.current());
        if self.is_over() {
            log::debug!("{:?} took {} evaluations", self.level.plan, seen.evaluations);
            estimate.least_jacobian = seen.least_jacobian.into();
        }
        Ok(seen.evaluations - before.evaluations)
    }

    fn is_over(&self) -> bool {
        let FieldState { running, unchecked, tangled, .. } = self.level.seen;
        [running, unchecked, tangled] == [0; 3]
    }

    fn converged(&self) -> bool {
        self.level.seen.converged != 0
    }

    fn fraction(&self) -> f64 {
        f64::from(self.level.seen.evaluations) / f64::from(self.level.seen.most_evaluations)
    }
}
