//! GBPDNA (Loris and Verhoeven): minimises the total variation of `x` subject to `‖Ax − y‖ ≤ ε`.
//!
//! ```text
//! q = x − τ1·Aᴴ(2v − v_prev)
//! w = project(w + (τ2/τ1)·D(q − τ1·Dᴴw))      each voxel's norm ≤ μ/τ1
//! x = q − τ1·Dᴴw
//! z = v + Ax − y;   v = z·max(0, 1 − ε/‖z‖)
//! ```

use std::mem::offset_of;

use super::Options;
use super::cg::ConjugateGradients;
use super::noise::Noise;
use super::problem::{Problem, power_sums};
use crate::Result;
use crate::gpu::{Buffer, Partials, Stream};
use crate::image::signed;
use crate::nufft::Complex;
use crate::shaders::TvState;
use crate::shaders::reconstruction::{TvDecide, TvExtrapolate, TvPrimal, TvProject, TvResidual};

/// μ, as a share of the image's typical magnitude. It sets only the speed of convergence.
const MU: f64 = 0.06;
/// How much of the noise that a least-squares fit absorbs is left in the residual instead. All of
/// it, as the discrepancy principle has it, would flatten real detail.
const NOISE_SHARE: f64 = 0.8;

pub(super) struct TotalVariation {
    pub image: Buffer<Complex>,
    back_projection: Buffer<Complex>,
    prediction: Buffer<Complex>,
    dual: Buffer<Complex>,
    /// `Ax`.
    fitted: Buffer<Complex>,
    z: Buffer<Complex>,
    /// `2v − v_prev`.
    extrapolated: Buffer<Complex>,
    image_partials: Partials,
    sample_partials: Partials,
    state: Buffer<TvState>,
    /// The state when it was last collected.
    pub seen: TvState,
    /// The noise's standard deviation, in the host's units.
    pub noise: f64,
    epsilon: f64,
    mu: f64,
    tolerance: f64,
}

impl TotalVariation {
    /// Starts from a least-squares fit, which also gives the noise level, μ and a first step size.
    /// `fitted` is its forward transform. Finishes the stream.
    pub fn new(
        stream: &mut Stream,
        problem: &Problem,
        fit: &ConjugateGradients,
        fitted: Buffer<Complex>,
        options: &Options,
    ) -> Result<Self> {
        let (device, voxels, count) =
            (problem.device().clone(), problem.voxels(), problem.data.len());
        let Noise { variance, unit_energy, absorbed, misfit } =
            Noise::estimate(stream, problem, &fitted)?;
        let share = NOISE_SHARE * options.regularisation;
        let epsilon = match options.noise {
            Some(noise) => noise / problem.data_unit * unit_energy.sqrt(),
            None => (misfit + share * share * absorbed).sqrt(),
        };

        // Their ratio is a typical magnitude that empty background does not change.
        let [sum, squares] = power_sums(stream, &fit.image)?;
        let step = fit.seen.greatest_gain.max(f32::MIN_POSITIVE).recip();
        let seen = TvState { running: 1, iterations: 0, step, shrink: 0.0 };
        let this = Self {
            image: fit.image.clone(),
            back_projection: problem.image()?,
            prediction: problem.image()?,
            dual: device.buffer((problem.operator.shape().dimensions() * voxels) as usize)?,
            fitted,
            z: device.buffer(count)?,
            extrapolated: device.buffer(count)?,
            image_partials: Partials::new(&device, voxels)?,
            sample_partials: Partials::new(&device, count as u32)?,
            mu: MU * squares / sum.max(f64::MIN_POSITIVE),
            state: stream.constant(&[seen])?,
            seen,
            noise: options.noise.unwrap_or(variance.sqrt() * problem.data_unit),
            epsilon,
            tolerance: options.tv_tolerance(),
        };
        for zeroed in [&this.dual, &this.z, &this.extrapolated] {
            stream.fill(zeroed, 0)?;
        }
        stream.finish()?;
        Ok(this)
    }

    pub fn record(
        &self,
        stream: &mut Stream,
        problem: &mut Problem,
        iterations: u32,
    ) -> Result<()> {
        stream.repeat(iterations, self.state.member(offset_of!(TvState, running)), |stream| {
            problem.operator.record_adjoint(stream, &self.extrapolated, &self.back_projection)?;
            self.update_image(stream, problem)?;
            problem.operator.record_forward(stream, &self.image, &self.fitted)?;
            self.update_residual(stream, problem)
        })?;
        Ok(())
    }

    /// Finishes the stream, and returns the iterations that it took.
    pub fn collect(&mut self, stream: &mut Stream) -> Result<u32> {
        let before = std::mem::replace(&mut self.seen, stream.get(&self.state)?);
        Ok(self.seen.iterations - before.iterations)
    }

    fn update_image(&self, stream: &mut Stream, problem: &Problem) -> Result<()> {
        let shape = problem.operator.shape();
        let (dimensions, size, dual) = (shape.dimensions(), signed(shape.size), self.dual.ptr());
        let primal = |predicts, target| TvPrimal {
            dimensions,
            predicts,
            image: self.image.ptr(),
            back_projection: self.back_projection.ptr(),
            dual,
            target,
            partials: self.image_partials.ptr(),
            state: self.state.ptr(),
            size,
        };
        let prediction = self.prediction.ptr();
        stream.reduce(&self.image_partials, &primal(true, prediction))?;
        stream.over(
            shape.size,
            &TvProject { dimensions, prediction, dual, size, mu: self.mu as f32 },
        )?;
        stream.moved(shape.voxels(), 8 + 16 * dimensions);
        stream.reduce(&self.image_partials, &primal(false, self.image.ptr()))
    }

    fn update_residual(&self, stream: &mut Stream, problem: &Problem) -> Result<()> {
        let [fitted, data, z, extrapolated] =
            [&self.fitted, &problem.data, &self.z, &self.extrapolated].map(Buffer::ptr);
        let (partials, state, count) =
            (self.sample_partials.ptr(), self.state.ptr(), self.z.len() as u32);
        stream.reduce(
            &self.sample_partials,
            &TvResidual { fitted, data, z, extrapolated, partials, state, count },
        )?;
        let kernel = TvDecide {
            image_partials: self.image_partials.ptr(),
            sample_partials: partials,
            state,
            image_count: self.image_partials.count(),
            sample_count: self.sample_partials.count(),
            epsilon: self.epsilon as f32,
            tolerance: self.tolerance as f32,
        };
        stream.groups(1, &kernel)?;
        stream.each(count, &TvExtrapolate { z, extrapolated, state, count })
    }
}
