//! Rigid and affine registration: Gauss-Newton steps on patches, from many starts at once.

use bytemuck::Zeroable;
use nalgebra::Matrix4;

use super::patches::Patches;
use crate::Result;
use crate::gpu::{Buffer, Stream};
use crate::shaders::Candidate;
use crate::shaders::registration::NewtonStep;

/// No step moves a patch by more than this many voxels.
const LONGEST_STEP: f64 = 2.0;

/// One level of a linear stage.
#[derive(Clone, Copy, Debug)]
pub(super) struct Level {
    pub spacing: f64,
    pub rigid: bool,
    /// The step, in voxels, at which a start has converged.
    pub tolerance: f64,
}

/// Where a start has got to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Outcome {
    /// From the patches' frame to the other image's.
    pub matrix: Matrix4<f64>,
    pub cost: f64,
    /// The share of the patches' points that were compared.
    pub overlap: f64,
}

pub(super) struct Optimiser {
    patches: Patches,
    level: Level,
    candidates: Buffer<Candidate>,
    partials: Buffer<f32>,
    /// The candidates when they were last collected.
    seen: Vec<Candidate>,
}

impl Optimiser {
    pub fn new(
        stream: &mut Stream,
        patches: Patches,
        level: Level,
        starts: &[Matrix4<f64>],
    ) -> Result<Self> {
        let seen: Vec<_> = starts.iter().map(candidate).collect();
        let partials = stream.device.buffer(starts.len() * patches.partial_floats())?;
        Ok(Self { patches, level, candidates: stream.constant(&seen)?, partials, seen })
    }

    /// The metric at each of `matrices`. Finishes the stream.
    pub fn measure(
        stream: &mut Stream,
        patches: Patches,
        matrices: &[Matrix4<f64>],
    ) -> Result<Vec<Outcome>> {
        let mut this = Self::new(
            stream,
            patches,
            Level { spacing: 1.0, rigid: true, tolerance: 0.0 },
            matrices,
        )?;
        this.record(stream, 1)?;
        this.collect(stream)?;
        Ok(this.outcomes())
    }

    /// Evaluates each running start this many times.
    pub fn record(&self, stream: &mut Stream, iterations: u32) -> Result<()> {
        let Level { spacing, rigid, tolerance } = self.level;
        let step = NewtonStep {
            rigid,
            partials: self.partials.ptr(),
            candidates: self.candidates.ptr(),
            groups: self.patches.groups(),
            points: self.patches.points() as f32,
            radius: self.patches.radius as f32,
            longest: (LONGEST_STEP * spacing) as f32,
            tolerance: (tolerance * spacing) as f32,
        };
        for _ in 0..iterations {
            self.patches.sum(stream, &self.candidates, self.partials.ptr())?;
            stream.groups(self.seen.len() as u32, &step)?;
        }
        Ok(())
    }

    /// Finishes the stream, and looks at the starts.
    pub fn collect(&mut self, stream: &mut Stream) -> Result<()> {
        self.seen = stream.download(&self.candidates)?;
        Ok(())
    }

    pub fn evaluations(&self) -> u32 {
        self.seen.iter().map(|candidate| candidate.evaluations).max().unwrap_or(0)
    }

    pub fn running(&self) -> bool {
        self.seen.iter().any(|candidate| candidate.running != 0)
    }

    /// In the order of the starts.
    pub fn outcomes(&self) -> Vec<Outcome> {
        let outcome = |&Candidate { accepted, cost, overlap, .. }| {
            let mut matrix = Matrix4::from(accepted);
            if self.level.rigid {
                // One of Newton's steps towards the polar factor removes what f32 has let drift.
                let rotation = matrix.fixed_view::<3, 3>(0, 0).into_owned();
                let exact = 1.5 * rotation - 0.5 * rotation * rotation.transpose() * rotation;
                matrix.fixed_view_mut::<3, 3>(0, 0).copy_from(&exact);
            }
            Outcome { matrix, cost: cost.into(), overlap: overlap.into() }
        };
        self.seen.iter().map(outcome).collect()
    }
}

/// A start that has not been evaluated.
pub(super) fn candidate(matrix: &Matrix4<f64>) -> Candidate {
    let start = (*matrix).into();
    Candidate { accepted: start, trial: start, running: 1, ..Zeroable::zeroed() }
}
