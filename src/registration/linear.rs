//! Rigid and affine registration: Gauss-Newton steps on patches, from many starts at once.
//!
//! The device hands each level's best starts to the next, so one submission can run all levels.

use bytemuck::Zeroable;
use nalgebra::Matrix4;

use super::confidence::GREATEST_VOLUME_CHANGE;
use super::patches::{self, PADDED_SUMS, Patches, Slots, inverse_if};
use super::stage::{Estimate, Stage};
use super::view::View;
use super::{LinearModel, Metric};
use crate::Result;
use crate::gpu::{Buffer, Ptr, Stream};
use crate::shaders::Candidate;
use crate::shaders::registration::{NewtonStep, Promote};

/// The score of the given start, and of an earlier result, counts this much more than another's, so
/// that a symmetric object is not turned for nothing.
const GIVEN_PRIOR: f32 = 1.05;
/// Candidates within this many voxels of one another are the same.
const SAME_CANDIDATE: f64 = 1.5;
/// A rival of the result is at least this many voxels from it, and this share of the object's
/// radius. A nearer one is the same alignment, of anatomy that has changed a little.
const NEAREST_RIVAL: [f64; 2] = [3.0, 0.3];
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
    pub model: LinearModel,
    pub metric: Metric,
    pub patches: u32,
    /// Whether both images have patches, if they are of about one size.
    pub is_mutual: bool,
    /// It begins from up to this many of the best of the level before,
    pub promoted: usize,
    /// and perhaps from the estimate's rejoining starts.
    pub rejoins: bool,
    /// Its candidates below this share of the best score go no further.
    pub least_share: f64,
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
    /// Those of the first level, which may have their outlines.
    first_views: [View; 2],
    levels: Vec<Level>,
    /// How many starts rejoin.
    rejoining: usize,
    /// Of the levels that have been recorded.
    optimisers: Vec<Optimiser>,
    /// The first level that has not ended.
    current: usize,
    /// Level after level, and then the result, from the patches' frame to the other image's.
    candidates: Buffer<Candidate>,
    /// For each level, how many of its candidates run.
    running: Buffer<u32>,
    /// The candidates when they were last collected.
    seen: Vec<Candidate>,
}

impl Linear {
    pub fn new(
        stream: &mut Stream,
        views: [&View; 2],
        first_views: [&View; 2],
        levels: &[Level],
        estimate: &Estimate,
    ) -> Result<Self> {
        let (views, reversed) = patches::oriented(views);
        let Estimate { starts, rejoining, .. } = estimate;
        let mut levels = levels.to_vec();
        levels[0].promoted = starts.len();
        let start = |matrix: &Matrix4<f64>| Candidate {
            prior: if rejoining.contains(matrix) { GIVEN_PRIOR } else { 1.0 },
            ..candidate(&inverse_if(reversed, *matrix))
        };
        let mut seen: Vec<_> = starts.iter().map(start).collect();
        for level in &levels[1..] {
            seen.resize(seen.len() + level.promoted, seen[0]);
            seen.extend(rejoining.iter().filter(|_| level.rejoins).map(start));
        }
        seen.push(seen[0]);
        let mut running = vec![0; levels.len() + 1];
        running[0] = starts.len() as u32;
        Ok(Self {
            views: views.map(View::clone),
            reversed,
            first_views: patches::oriented(first_views).0.map(View::clone),
            levels,
            rejoining: rejoining.len(),
            optimisers: Vec::new(),
            current: 0,
            candidates: stream.constant(&seen)?,
            running: stream.constant(&running)?,
            seen,
        })
    }

    /// How many of a level's candidates are promoted to it, and how many rejoin.
    fn places(&self, level: usize) -> [usize; 2] {
        let of = |level: &Level| [level.promoted, if level.rejoins { self.rejoining } else { 0 }];
        self.levels.get(level).map_or([1, 0], of)
    }

    /// The index of a level's first candidate.
    fn first(&self, level: usize) -> usize {
        (0..level).flat_map(|level| self.places(level)).sum()
    }

    fn seen_at(&self, level: usize) -> &[Candidate] {
        &self.seen[self.first(level)..self.first(level + 1)]
    }

    fn evaluations_at(&self, level: usize) -> u32 {
        self.seen_at(level).iter().map(|candidate| candidate.evaluations).max().unwrap_or(0)
    }

    fn evaluations(&self) -> u32 {
        (0..self.levels.len()).map(|level| self.evaluations_at(level)).sum()
    }

    /// The best transform so far, which the next level would start from.
    fn best(&self) -> Matrix4<f64> {
        let next = (self.current + 1).min(self.levels.len());
        let next = if self.evaluations_at(next - 1) > 0 { next } else { next - 1 };
        let mut matrix = Matrix4::from(self.seen_at(next)[0].accepted);
        if self.levels[next.saturating_sub(1)].model == LinearModel::Rigid {
            // One of Newton's steps towards the polar factor removes what f32 has let drift.
            let rotation = matrix.fixed_view::<3, 3>(0, 0).into_owned();
            let exact = 1.5 * rotation - 0.5 * rotation * rotation.transpose() * rotation;
            matrix.fixed_view_mut::<3, 3>(0, 0).copy_from(&exact);
        }
        inverse_if(self.reversed, matrix)
    }

    /// The scores of the search's winner and of its best rival, where they last competed.
    fn scores(&self) -> Option<[f64; 2]> {
        let index = self.levels.iter().position(|level| level.rejoins)?;
        let (candidates, spacing) = (self.seen_at(index), self.levels[index].spacing);
        let ranking = |c: &&Candidate| c.score * c.prior;
        let winner = candidates.iter().max_by(|a, b| ranking(a).total_cmp(&ranking(b)))?;
        let apart = |c: &Candidate| {
            patches::distance(c.accepted.into(), winner.accepted.into(), self.views[0].radius())
        };
        let nearest = (NEAREST_RIVAL[0] * spacing).max(NEAREST_RIVAL[1] * self.views[0].radius());
        let rivals = candidates.iter().filter(|c| apart(c) >= nearest);
        Some([winner.score, rivals.map(|c| c.score).fold(0.0, f32::max)].map(f64::from))
    }

    /// Records up to `steps` iterations of a level, and returns how many.
    fn record_level(&mut self, stream: &mut Stream, index: usize, steps: u32) -> Result<u32> {
        let (level, count) = (self.levels[index], self.seen_at(index).len());
        if index == self.optimisers.len() {
            let views = if index == 0 { &self.first_views } else { &self.views };
            self.optimisers.push(Optimiser::on(stream, views.each_ref(), level, count)?);
        }
        let batch = match (stream.device.has_cpu_shapes(), count) {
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
        let [promoted, given] = self.places(index + 1).map(|places| places as u32);
        let kernel = Promote {
            candidates,
            starts: self.candidates.at(self.first(index + 1)),
            running,
            count: count as u32,
            promoted,
            given,
            least_share: level.least_share as f32,
            greatest_change: GREATEST_VOLUME_CHANGE as f32,
            radius: self.views[0].radius() as f32,
            nearest: (SAME_CANDIDATE * level.spacing) as f32,
        };
        stream.groups(1, &kernel)?;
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
        if self.is_over() {
            let last = self.levels.len() - 1;
            (estimate.scores, estimate.overlap) =
                (self.scores(), self.seen_at(last)[0].overlap.into());
        }
        Ok(self.evaluations() - before)
    }

    fn is_over(&self) -> bool {
        self.current == self.levels.len()
    }

    fn converged(&self) -> Option<bool> {
        Some(self.seen_at(self.levels.len() - 1).iter().all(|candidate| candidate.running == 0))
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
    /// Those of the source, and perhaps those of the target.
    sets: Vec<Patches>,
    level: Level,
    candidates: u32,
    radius: f64,
    partials: Buffer<f32>,
}

impl Optimiser {
    fn on(stream: &mut Stream, views: [&View; 2], level: Level, candidates: usize) -> Result<Self> {
        let is_mutual = level.is_mutual && patches::is_mutual(views);
        let count = level.patches >> u32::from(is_mutual);
        // Scales and shears are told by edges far apart.
        let place = if level.model == LinearModel::Affine { Patches::new } else { Patches::even };
        let mut patches = |views| place(stream, views, level.spacing, count, level.metric);
        let mut sets = vec![patches(views)?];
        if is_mutual {
            sets.push(patches([views[1], views[0]])?.backward());
        }
        Self::new(stream, sets, level, candidates, views[0].radius())
    }

    fn new(
        stream: &Stream,
        sets: Vec<Patches>,
        level: Level,
        candidates: usize,
        radius: f64,
    ) -> Result<Self> {
        let groups: u32 = sets.iter().map(Patches::groups).sum();
        let partials = stream.device.buffer(candidates * (groups * PADDED_SUMS) as usize)?;
        Ok(Self { sets, level, candidates: candidates as u32, radius, partials })
    }

    /// Evaluates each running candidate, and counts those that end off `running`.
    fn record_iteration(&self, stream: &mut Stream, candidates: Ptr, running: Ptr) -> Result<()> {
        let Level { spacing, model, tolerance, most_iterations, .. } = self.level;
        let total = self.sets.iter().map(Patches::groups).sum();
        let mut slots = Slots { first: 0, total, radius: self.radius };
        for patches in &self.sets {
            patches.sum(stream, candidates, self.candidates, self.partials.ptr(), slots)?;
            slots.first += patches.groups();
        }
        let step = NewtonStep {
            model: model as u32,
            partials: self.partials.ptr(),
            candidates,
            running,
            groups: total,
            dimensions: self.sets[0].target.geometry().dimensions() as u32,
            most_evaluations: most_iterations,
            points: self.sets.iter().map(Patches::points).sum::<u32>() as f32,
            radius: self.radius as f32,
            longest: (LONGEST_STEP * spacing) as f32,
            tolerance: (tolerance * spacing) as f32,
        };
        stream.groups(self.candidates, &step)
    }
}

impl From<&Candidate> for Outcome {
    fn from(candidate: &Candidate) -> Self {
        Self { cost: candidate.cost.into(), overlap: candidate.overlap.into() }
    }
}

/// Records the metric of the patches under the candidate at `place`.
pub(super) fn measure(stream: &mut Stream, patches: Patches, place: Ptr) -> Result<()> {
    let level = Level {
        spacing: 1.0,
        model: LinearModel::Rigid,
        metric: patches.metric,
        patches: patches.count(),
        is_mutual: false,
        promoted: 1,
        rejoins: false,
        least_share: 0.0,
        tolerance: 0.0,
        most_iterations: 1,
    };
    let running = stream.constant(&[1u32])?;
    Optimiser::new(stream, vec![patches], level, 1, 1.0)?.record_iteration(
        stream,
        place,
        running.ptr(),
    )
}

/// A start that has not been evaluated.
pub(super) fn candidate(matrix: &Matrix4<f64>) -> Candidate {
    let start = (*matrix).into();
    Candidate { accepted: start, trial: start, running: 1, prior: 1.0, ..Zeroable::zeroed() }
}
