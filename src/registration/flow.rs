//! Regularised gradient flow (Köhn et al. 2006): `u̇ = −B·E′[u]`, with a Gaussian smoother `B` and
//! explicit Euler steps whose length obeys Armijo's rule.

use std::mem::offset_of;

use super::field::{Descent, FieldLevel, Vectors};
use crate::Result;
use crate::gpu::{Partials, Stream};
use crate::shaders::FieldState;
use crate::shaders::registration::{FlowJudge, FlowLength, FlowStep, FlowTurn, SmoothAxis};

/// The smoother's standard deviation, in node spacings. A narrower one lets edges slide along
/// themselves, and a wider one needs more steps.
const SIGMA: f64 = 2.5;
/// No step moves a node by more than this many voxels.
const LONGEST_STEP: f64 = 1.0;
/// A level has converged when no node moves by this many voxels.
const TOLERANCE: f64 = 0.02;

pub(super) struct Flow {
    /// `−B·E′` at the field.
    direction: Vectors,
    smoothed: [Vectors; 2],
    partials: Partials,
    sigma: f64,
}

impl Flow {
    pub fn new(stream: &mut Stream, level: &FieldLevel, smoothness: f64) -> Result<Self> {
        let vectors = || stream.device.buffer(level.field.len());
        let (direction, smoothed) = (vectors()?, [vectors()?, vectors()?]);
        stream.fill(&direction, 0)?;
        let partials = Partials::new(&stream.device, level.nodes.voxels())?;
        Ok(Self {
            direction,
            smoothed,
            partials,
            sigma: SIGMA * level.plan.node_spacing() * smoothness.sqrt(),
        })
    }

    fn smooth_gradient<'a>(
        &'a self,
        level: &'a FieldLevel,
        stream: &mut Stream,
    ) -> Result<&'a Vectors> {
        (0..level.nodes.dimensions()).try_fold(&level.gradients, |source, axis| {
            let target = &self.smoothed[axis % 2];
            let sigma = (self.sigma / level.nodes.spacing()[axis]) as f32;
            let kernel = SmoothAxis {
                source: source.ptr(),
                target: target.ptr(),
                nodes: level.extent(),
                axis: axis as i32,
                sigma,
            };
            stream.over(level.nodes.size(), &kernel)?;
            Ok(target)
        })
    }
}

impl Descent for Flow {
    fn record_iteration(&self, level: &FieldLevel, stream: &mut Stream) -> Result<()> {
        let (state, count, direction) =
            (level.state.ptr(), level.nodes.voxels(), self.direction.ptr());
        stream.each(
            count,
            &FlowStep {
                field: level.field.ptr(),
                direction,
                proposal: level.proposal.ptr(),
                state,
                count,
            },
        )?;
        level.untangle(stream, &level.proposal, &level.proposal, 0.0)?;
        level.measure(stream, &level.proposal)?;
        stream.groups(
            1,
            &FlowJudge { partials: level.partials.ptr(), state, count: level.partials.count() },
        )?;

        let partials = self.partials.ptr();
        stream.when(level.state.member(offset_of!(FieldState, accepted)), |stream| {
            level.accept(stream)?;
            level.differentiate(stream, None)?;
            let smoothed = self.smooth_gradient(level, stream)?.ptr();
            stream.reduce(
                &self.partials,
                &FlowTurn {
                    gradients: level.gradients.ptr(),
                    smoothed,
                    direction,
                    partials,
                    count,
                },
            )
        })?;
        let [longest, tolerance] =
            [LONGEST_STEP, TOLERANCE].map(|voxels| (voxels * level.plan.spacing) as f32);
        stream.groups(
            1,
            &FlowLength { partials, state, count: self.partials.count(), longest, tolerance },
        )
    }
}
