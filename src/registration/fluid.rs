//! The default deformable method between subjects: small, smooth steps that are composed.
//!
//! Nothing pulls the field back to zero, so it can follow large differences in shape. The steps are
//! smooth because forces pass from cells to nodes and back, and the field diffuses a little in each
//! iteration.

use super::field::{Descent, FieldLevel, Vectors};
use crate::Result;
use crate::gpu::Stream;
use crate::shaders::registration::{FluidCompose, FluidVelocity};

/// The step under a steady force, in voxels. Longer ones overshoot thin structures.
const SPEED: f64 = 0.6;
/// A force below this, in cost per voxel, takes a shorter step, so that flat regions stay still.
const FAINT_FORCE: f64 = 0.004;
/// The share of the way to its neighbours' mean that a node goes in an iteration. With less, two
/// brains overlap slightly better under a much rougher field.
const DIFFUSION: f64 = 0.22;
/// A level has converged when an iteration changes the metric by less than this share. Later ones
/// go on matching intensities, but not anatomy.
const TOLERANCE: f64 = 0.013;

pub(super) struct Fluid {
    /// Adam's running means, in each cell.
    memory: Vectors,
    velocities: Vectors,
    speed: f64,
    diffusion: f64,
}

impl Fluid {
    pub fn new(stream: &mut Stream, level: &FieldLevel, smoothness: f64) -> Result<Self> {
        let vectors = || stream.device.buffer(level.field.len());
        let (memory, velocities) = (vectors()?, vectors()?);
        stream.fill(&memory, 0)?;
        // Diffusion can be no more than complete, so beyond that the steps shrink instead.
        let diffusion = DIFFUSION * smoothness;
        let speed = SPEED / diffusion.max(1.0);
        Ok(Self { memory, velocities, speed, diffusion: diffusion.min(1.0) })
    }
}

impl Descent for Fluid {
    fn record_iteration(&self, level: &FieldLevel, stream: &mut Stream) -> Result<()> {
        level.measure(stream, &level.field)?;
        level.differentiate(stream, None)?;
        let (dimensions, field, nodes) = (level.dimensions(), level.field.ptr(), level.extent());
        let (velocities, to_nodes) = (self.velocities.ptr(), level.nodes.to_index().into());
        let kernel = FluidVelocity {
            dimensions,
            field,
            gradients: level.gradients.ptr(),
            memory: self.memory.ptr(),
            velocities,
            state: level.state.ptr(),
            nodes,
            speed: (self.speed * level.plan.spacing) as f32,
            faint_force: (FAINT_FORCE / (level.metric.weight() * level.plan.spacing)) as f32,
            to_nodes,
        };
        stream.over(level.nodes.size(), &kernel)?;
        let proposal = level.proposal.ptr();
        let kernel = FluidCompose { dimensions, field, velocities, proposal, nodes, to_nodes };
        stream.over(level.nodes.size(), &kernel)?;
        level.untangle(stream, &level.proposal, &level.field, self.diffusion)?;
        level.judge(stream, TOLERANCE)
    }
}
