//! Estimates the noise from what a least-squares fit cannot explain.

use super::problem::Problem;
use crate::Result;
use crate::gpu::{Buffer, Partials, Stream};
use crate::nufft::Complex;
use crate::shaders::reconstruction::Misfit;

/// The logarithm of complex Gaussian noise's power is on average this much below that of its mean.
const EULER_GAMMA: f64 = 0.577_215_664_9;
/// A scan with less redundancy than this says little about its noise.
const LEAST_REDUNDANCY: f64 = 0.005;
/// A fit absorbs at least this share of what the samples' areas suggest. They overstate it by up to
/// the oversampling along a lone spoke.
const LEAST_ABSORBED: f64 = 0.5;

/// Energies are those of the weighted data.
pub(super) struct Noise {
    /// Of one complex sample.
    pub variance: f64,
    /// The energy of noise whose variance is 1.
    pub unit_energy: f64,
    /// The energy of the noise that the fit has absorbed.
    pub absorbed: f64,
    /// The energy of the fit's residual.
    pub misfit: f64,
}

impl Noise {
    /// `fitted` is the forward transform of the fit. Finishes the stream.
    pub fn estimate(
        stream: &mut Stream,
        problem: &Problem,
        fitted: &Buffer<Complex>,
    ) -> Result<Self> {
        let (count, samples) = (fitted.len() as u32, problem.operator.samples() as u32);
        let partials = Partials::new(problem.device(), count)?;
        let mut sums = |of_residual| {
            let kernel = Misfit {
                of_residual,
                fitted: fitted.ptr(),
                data: problem.data.ptr(),
                weights: problem.operator.weights().expect("it is weighed").ptr(),
                areas: problem.areas.as_ref().expect("they were asked for").ptr(),
                partials: partials.ptr(),
                samples,
                coils: count / samples,
            };
            stream.reduce(&partials, &kernel)?;
            let [counts, logarithms, other, _] = stream.total(&partials)?;
            let variance =
                if counts > 0.0 { (logarithms / counts + EULER_GAMMA).exp() } else { 0.0 };
            Result::Ok((counts, variance, other))
        };
        let ((unit_left, unexplained, misfit), (unit_energy, typical, absorbable)) =
            (sums(true)?, sums(false)?);
        let trust = (unit_left / (LEAST_REDUNDANCY * unit_energy)).min(1.0);
        // Most of k-space holds little but noise, so the samples themselves bound it.
        let variance = (trust * unexplained).min(typical);
        // Errors of the model swell the misfit, and hide what was absorbed.
        let absorbed =
            (variance * unit_energy - misfit).max(LEAST_ABSORBED * variance * absorbable);
        Ok(Self { variance, unit_energy, absorbed, misfit })
    }
}
