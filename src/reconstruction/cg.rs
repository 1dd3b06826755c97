//! Conjugate gradients on `AᴴA x = Aᴴy`. With coil maps this is CG-SENSE (Pruessmann et al. 2001).

use std::mem::offset_of;

use bytemuck::Zeroable;

use super::problem::{Problem, power_sums, scaled};
use crate::Result;
use crate::gpu::{Buffer, Partials, Stream};
use crate::nufft::Complex;
use crate::shaders::CgState;
use crate::shaders::reconstruction::{CgDecide, CgLength, CgStep, CgTurn, Products};

/// When to stop.
#[derive(Clone, Copy)]
pub(super) struct Stop {
    /// The fall of the normal equations' residual.
    pub tolerance: f64,
    /// The share of `‖Ax − y‖²` that an iteration must remove.
    pub least_gain: f64,
}

#[derive(Clone)]
pub(super) struct ConjugateGradients {
    pub image: Buffer<Complex>,
    residual: Buffer<Complex>,
    direction: Buffer<Complex>,
    /// `AᴴA direction`.
    product: Buffer<Complex>,
    partials: Partials,
    state: Buffer<CgState>,
    /// The state when it was last collected.
    pub seen: CgState,
    stop: Stop,
}

impl ConjugateGradients {
    /// Starts from a black image.
    pub fn new(stream: &mut Stream, problem: &mut Problem, stop: Stop) -> Result<Self> {
        let seen = CgState {
            running: 1,
            misfit: power_sums(stream, &problem.data)?[1] as f32,
            ..Zeroable::zeroed()
        };
        let (image, residual) = (problem.image()?, problem.back_projection(stream)?);
        stream.fill(&image, 0)?;
        Ok(Self {
            image,
            direction: scaled(stream, &residual, 1.0)?,
            residual,
            product: problem.image()?,
            partials: Partials::new(problem.device(), problem.voxels())?,
            state: stream.constant(&[seen])?,
            seen,
            stop,
        })
    }

    pub fn record(
        &self,
        stream: &mut Stream,
        problem: &mut Problem,
        iterations: u32,
    ) -> Result<()> {
        let running = self.state.member(offset_of!(CgState, running));
        stream
            .repeat(iterations, running, |stream| self.record_iteration(stream, problem))
            .map(drop)
    }

    /// Finishes the stream, and returns the iterations that it took.
    pub fn collect(&mut self, stream: &mut Stream) -> Result<u32> {
        let before = std::mem::replace(&mut self.seen, stream.get(&self.state)?);
        Ok(self.seen.iterations - before.iterations)
    }

    fn record_iteration(&self, stream: &mut Stream, problem: &mut Problem) -> Result<()> {
        let [image, residual, direction, product] =
            [&self.image, &self.residual, &self.direction, &self.product].map(Buffer::ptr);
        let (partials, state) = (self.partials.ptr(), self.state.ptr());
        let (count, groups) = (problem.voxels(), self.partials.count());

        problem.operator.record_normal(stream, &self.direction, &self.product)?;
        stream.reduce(&self.partials, &Products { a: direction, b: product, partials, count })?;
        stream.groups(1, &CgLength { partials, state, count: groups })?;
        stream.reduce(
            &self.partials,
            &CgStep { image, residual, direction, product, partials, state, count },
        )?;
        // It reads four images and writes two.
        stream.moved(count, 6 * size_of::<Complex>() as u32);
        stream.groups(
            1,
            &CgDecide {
                partials,
                state,
                count: groups,
                tolerance: self.stop.tolerance as f32,
                least_gain: self.stop.least_gain as f32,
            },
        )?;
        stream.each(count, &CgTurn { residual, direction, state, count })
    }
}
