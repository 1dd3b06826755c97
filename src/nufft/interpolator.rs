//! Designs the min-max interpolator of one axis (Fessler and Sutton 2003).
//!
//! With Kaiser-Bessel scaling `s`, the real weights `u` of taps at distances `d` from a sample
//! minimise `Σ_ν |s(ν) Σ_j u[j] exp(−2πi d[j] ν) − 1|²` over the image's frequencies `ν = n/K`.
//! Each weight is stored as a polynomial in the sample's fraction, so none is kept per sample.

use std::f64::consts::{PI, TAU};

use nalgebra::{DMatrix, DVector};

/// The most frequencies, from zero to the band's edge, that a sum is taken over.
const FREQUENCIES: u32 = 32;
/// A narrower band, in cycles per cell, would make the normal equations singular.
const NARROWEST_BAND: f64 = 1.0 / 6.0;

/// The interpolator for an axis of `size` voxels on a grid of `cells` cells.
pub(super) struct AxisInterpolator {
    size: u32,
    cells: u32,
    /// The Kaiser-Bessel window's shape.
    beta: f64,
    /// A column for each tap, and a row for each power of the fraction, scaled to ±1.
    pub polynomials: DMatrix<f64>,
}

impl AxisInterpolator {
    pub fn new(size: u32, cells: u32, taps: u32) -> Self {
        let band = (f64::from(size) / f64::from(2 * cells)).max(NARROWEST_BAND);
        // Beatty, Nishimura and Pauly (2005), with the oversampling written as 1 / (2 band).
        let beta = PI * ((f64::from(taps) * (1.0 - band)).powi(2) - 0.8).sqrt();
        let taps = taps as usize;
        let mut this = Self { size, cells, beta, polynomials: DMatrix::zeros(taps + 1, taps) };

        let frequencies =
            (0..FREQUENCIES).map(|i| band * (f64::from(i) + 0.5) / f64::from(FREQUENCIES));
        let scaled: Vec<_> = frequencies.map(|nu| (nu, this.scaling_at(nu))).collect();
        let moment = |distance: f64, power| -> f64 {
            scaled.iter().map(|&(nu, s)| s.powi(power) * (TAU * distance * nu).cos()).sum()
        };
        let lags = DVector::from_fn(taps, |lag, _| moment(lag as f64, 2));
        let normal = DMatrix::from_fn(taps, taps, |i, j| lags[i.abs_diff(j)]);

        // The exact weights at the Chebyshev nodes, and the polynomials through them.
        let node = |i: usize| (PI * (i as f64 + 0.5) / (taps + 1) as f64).cos();
        let targets =
            DMatrix::from_fn(taps, taps + 1, |tap, i| moment(this.distance(tap, node(i)), 1));
        let weights = normal.lu().solve(&targets).expect("the band is wide enough");
        let powers = DMatrix::from_fn(taps + 1, taps + 1, |i, power| node(i).powi(power as i32));
        this.polynomials = powers.lu().solve(&weights.transpose()).expect("the nodes differ");
        this
    }

    /// `s` for each voxel.
    pub fn scaling(&self) -> impl Iterator<Item = f64> {
        (0..self.size).map(|voxel| {
            let n = f64::from(voxel) - f64::from(self.size / 2);
            self.scaling_at(n / f64::from(self.cells))
        })
    }

    /// The relative error for an image of white noise, at the worst place for a sample.
    pub fn error(&self) -> f64 {
        let error_at = |fraction: f64| {
            let weight =
                |tap| self.polynomials.column(tap).iter().rfold(0.0, |sum, c| sum * fraction + c);
            let weights: Vec<_> = (0..self.polynomials.ncols()).map(weight).collect();
            self.root_mean_square(|nu| {
                let (mut real, mut imaginary) = (0.0, 0.0);
                for (tap, weight) in weights.iter().enumerate() {
                    let (sin, cos) = (TAU * self.distance(tap, fraction) * nu).sin_cos();
                    (real, imaginary) = (real + weight * cos, imaginary + weight * sin);
                }
                let s = self.scaling_at(nu);
                (s * real - 1.0).hypot(s * imaginary)
            })
        };
        // The other half of the fractions mirrors these.
        [0.0, 0.25, 0.5, 0.75, 1.0].map(error_at).into_iter().fold(0.0, f64::max)
    }

    /// By how much the scaling magnifies rounding errors on the grid.
    pub fn noise_gain(&self) -> f64 {
        self.root_mean_square(|nu| self.scaling_at(nu))
    }

    /// The reciprocal of the window's Fourier transform, which is 1 at frequency zero.
    fn scaling_at(&self, nu: f64) -> f64 {
        let taps = self.polynomials.ncols() as f64;
        let root = (self.beta.powi(2) - (PI * taps * nu).powi(2)).sqrt();
        self.beta.sinh() / self.beta * root / root.sinh()
    }

    /// From a sample to one of its taps, in cells.
    fn distance(&self, tap: usize, fraction: f64) -> f64 {
        tap as f64 + (1.0 - self.polynomials.ncols() as f64 - fraction) / 2.0
    }

    /// Over the image's frequencies, of an even function.
    fn root_mean_square(&self, f: impl Fn(f64) -> f64) -> f64 {
        let steps = (self.size / 2).min(FREQUENCIES);
        let step = f64::from(self.size / 2) / f64::from(steps.max(1) * self.cells);
        let single = |i| i == 0 || (i == steps && self.size.is_multiple_of(2));
        let count = |i| if single(i) { 1.0 } else { 2.0 };
        let squares: f64 = (0..=steps).map(|i| count(i) * f(f64::from(i) * step).powi(2)).sum();
        (squares / (0..=steps).map(count).sum::<f64>()).sqrt()
    }
}
