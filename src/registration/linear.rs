//! Rigid and affine registration: Gauss-Newton steps on patches, from many starts at once.
//!
//! The device hands each level's best starts to the next, so one submission can run all levels.

use bytemuck::Zeroable;
use nalgebra::Matrix4;

use super::patches::{self, Patches, inverse_if};
use super::stage::{Estimate, Stage};
use super::view::View;
use super::{Metric, search};
use crate::Result;
use crate::gpu::{Buffer, Ptr, Stream};
use crate::shaders::Candidate;
use crate::shaders::registration::{NewtonStep, Promote};

/// No step moves a patch by more than this many voxels.
const LONGEST_STEP: f64 = 2.0;
/// A level's iterations that are recorded together. Those past its end are skipped, which costs a
/// GPU far less than another round trip. One start seldom needs more, and a search often does.
const BATCH_ON_GPU: u32 = 16;
const BATCH_ON_CPU: u32 = 3;

/// One level of the linear stage.
#[derive(Clone, Copy, Debug)]
pub(super) struct Level {
    pub spacing: f64,
    pub rigid: bool,
    pub metric: Metric,
    pub patches: u32,
    /// It begins from this many of the best of the level before.
    pub starts: usize,
    /// If this is not zero, those are the best alone, and its shifts by this along each axis.
    pub shift: f64,
    /// The step, in voxels, at which a start has converged.
    pub tolerance: f64,
    pub most_iterations: u32,
}

/// Where a start has got to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Outcome {
    pub cost: f64,
    /// The share of the patches' points that were compared.
    pub overlap: f64,
}

pub(super) struct Linear {
    /// The source of the patches and their target, and whether those are moving and fixed.
    views: [View; 2],
    reversed: bool,
    /// The last one only measures the result and its rivals, for [`search::check`].
    levels: Vec<Level>,
    /// Of the levels that have been recorded.
    optimisers: Vec<Optimiser>,
    /// The first level that has not ended.
    current: usize,
    /// Level after level, from the patches' frame to the other image's.
    candidates: Buffer<Candidate>,
    /// For each level, how many of its candidates run.
    running: Buffer<u32>,
    /// The candidates when they were last collected.
    seen: Vec<Candidate>,
}

impl Linear {
    /// The first level has all of `starts`.
    pub fn new(
        stream: &mut Stream,
        views: [&View; 2],
        levels: &[Level],
        starts: &[Matrix4<f64>],
    ) -> Result<Self> {
        assert_eq!(levels[0].starts, starts.len());
        let (views, reversed) = patches::oriented(views);
        let mut seen: Vec<_> =
            starts.iter().map(|&start| candidate(&inverse_if(reversed, start))).collect();
        seen.resize(levels.iter().map(|level| level.starts).sum(), seen[0]);
        let mut running = vec![0; levels.len()];
        running[0] = starts.len() as u32;
        Ok(Self {
            views: views.map(View::clone),
            reversed,
            levels: levels.to_vec(),
            optimisers: Vec::new(),
            current: 0,
            candidates: stream.constant(&seen)?,
            running: stream.constant(&running)?,
            seen,
        })
    }

    /// The index of a level's first candidate.
    fn first(&self, level: usize) -> usize {
        self.levels[..level].iter().map(|level| level.starts).sum()
    }

    fn seen_at(&self, level: usize) -> &[Candidate] {
        &self.seen[self.first(level)..self.first(level + 1)]
    }

    fn evaluations_at(&self, level: usize) -> u32 {
        self.seen_at(level).iter().map(|candidate| candidate.evaluations).max().unwrap_or(0)
    }

    fn last(&self) -> usize {
        self.levels.len() - 1
    }

    fn evaluations(&self) -> u32 {
        (0..self.last()).map(|level| self.evaluations_at(level)).sum()
    }

    /// The best transform so far, which the next level would start from.
    fn best(&self) -> Matrix4<f64> {
        let next = (self.current + 1).min(self.last());
        let next = if self.evaluations_at(next - 1) > 0 { next } else { next - 1 };
        let mut matrix = Matrix4::from(self.seen_at(next)[0].accepted);
        if self.levels[next.saturating_sub(1)].rigid {
            // One of Newton's steps towards the polar factor removes what f32 has let drift.
            let rotation = matrix.fixed_view::<3, 3>(0, 0).into_owned();
            let exact = 1.5 * rotation - 0.5 * rotation * rotation.transpose() * rotation;
            matrix.fixed_view_mut::<3, 3>(0, 0).copy_from(&exact);
        }
        inverse_if(self.reversed, matrix)
    }

    /// Records up to `steps` iterations of a level, and returns how many.
    fn record_level(&mut self, stream: &mut Stream, index: usize, steps: u32) -> Result<u32> {
        let level = self.levels[index];
        if index == self.optimisers.len() {
            let Level { spacing, patches, metric, .. } = level;
            let patches = Patches::new(stream, self.views.each_ref(), spacing, patches, metric)?;
            self.optimisers.push(Optimiser::new(stream, patches, level)?);
        }
        let batch = match (stream.device.has_cpu_shapes(), level.starts) {
            (true, 1) => BATCH_ON_CPU,
            (true, _) => 2 * BATCH_ON_CPU,
            (false, 1) => BATCH_ON_GPU,
            (false, _) => level.most_iterations,
        };
        let times = steps.min(batch).min(level.most_iterations - self.evaluations_at(index));
        let (candidates, running) = (self.candidates.at(self.first(index)), self.running.at(index));
        let iterate = |stream: &mut Stream| {
            self.optimisers[index].record_iteration(stream, candidates, running)
        };
        let mut recorded = 0;
        if stream.device.has_cpu_shapes() {
            // This level has begun, and its kernels pass over a candidate that has ended. A gate
            // would cost a CPU more than it saves.
            while recorded < times && (recorded == 0 || !stream.is_full()) {
                iterate(stream)?;
                recorded += 1;
            }
        } else {
            recorded = stream.repeat(times, running, iterate)?;
        }
        if let Some(next) = self.levels.get(index + 1) {
            let kernel = Promote {
                candidates,
                starts: self.candidates.at(self.first(index + 1)),
                running,
                count: level.starts as u32,
                start_count: next.starts as u32,
                shift: next.shift as f32,
            };
            stream.each(kernel.count, &kernel)?;
        }
        Ok(recorded)
    }
}

impl Stage for Linear {
    fn record(&mut self, stream: &mut Stream, mut steps: u32) -> Result<()> {
        for index in self.current..self.levels.len() {
            steps -= self.record_level(stream, index, steps)?;
            if steps == 0 || stream.device.has_cpu_shapes() || stream.is_full() {
                break;
            }
        }
        Ok(())
    }

    fn collect(&mut self, stream: &mut Stream, estimate: &mut Estimate) -> Result<u32> {
        let (before, running);
        (before, (self.seen, running)) =
            (self.evaluations(), stream.download_both(&self.candidates, &self.running)?);
        while !self.is_over() && running[self.current] == 0 {
            let evaluations = self.evaluations_at(self.current);
            log::debug!("{:?} took {evaluations} evaluations", self.levels[self.current]);
            self.current += 1;
        }
        estimate.matrix = self.best();
        Ok(self.evaluations() - before)
    }

    fn is_over(&self) -> bool {
        self.current == self.levels.len()
    }

    fn converged(&self) -> bool {
        self.seen_at(self.last() - 1).iter().all(|candidate| candidate.running == 0)
    }

    fn check(&self) -> Result<()> {
        let outcomes: Vec<_> = self.seen_at(self.last()).iter().map(Outcome::from).collect();
        search::check(self.best(), &outcomes, self.views[0].geometry().dimensions())
    }

    fn fraction(&self) -> f64 {
        let within = self.levels.get(self.current).map_or(0.0, |level| {
            f64::from(self.evaluations_at(self.current)) / f64::from(level.most_iterations)
        });
        (self.current as f64 + within) / self.levels.len() as f64
    }
}

/// Takes the steps of one level.
struct Optimiser {
    patches: Patches,
    level: Level,
    partials: Buffer<f32>,
}

impl Optimiser {
    fn new(stream: &Stream, patches: Patches, level: Level) -> Result<Self> {
        let partials = stream.device.buffer(level.starts * patches.partial_floats())?;
        Ok(Self { patches, level, partials })
    }

    /// Evaluates each running candidate, and counts those that end off `running`.
    fn record_iteration(&self, stream: &mut Stream, candidates: Ptr, running: Ptr) -> Result<()> {
        let Level { spacing, rigid, tolerance, starts, most_iterations, .. } = self.level;
        self.patches.sum(stream, candidates, starts as u32, self.partials.ptr())?;
        let step = NewtonStep {
            rigid,
            partials: self.partials.ptr(),
            candidates,
            running,
            groups: self.patches.groups(),
            most_evaluations: most_iterations,
            points: self.patches.points() as f32,
            radius: self.patches.radius as f32,
            longest: (LONGEST_STEP * spacing) as f32,
            tolerance: (tolerance * spacing) as f32,
        };
        stream.groups(starts as u32, &step)
    }
}

impl Level {
    /// One that only evaluates the metric, at one start.
    pub fn measuring(spacing: f64, patches: u32, metric: Metric) -> Self {
        let (rigid, starts, shift, tolerance, most_iterations) = (true, 1, 0.0, 0.0, 1);
        Self { spacing, rigid, metric, patches, starts, shift, tolerance, most_iterations }
    }
}

impl From<&Candidate> for Outcome {
    fn from(candidate: &Candidate) -> Self {
        Self { cost: candidate.cost.into(), overlap: candidate.overlap.into() }
    }
}

/// Records the metric of the patches under the candidate at `place`.
pub(super) fn measure(
    stream: &mut Stream,
    patches: Patches,
    level: Level,
    place: Ptr,
) -> Result<()> {
    let running = stream.constant(&[1u32])?;
    Optimiser::new(stream, patches, level)?.record_iteration(stream, place, running.ptr())
}

/// A start that has not been evaluated.
pub(super) fn candidate(matrix: &Matrix4<f64>) -> Candidate {
    let start = (*matrix).into();
    Candidate { accepted: start, trial: start, running: 1, ..Zeroable::zeroed() }
}
