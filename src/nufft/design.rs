//! Chooses the oversampled grid and the interpolator's width: the cheapest that meet a tolerance.

use std::collections::HashMap;

use bytemuck::Zeroable;

use super::fft;
use super::interpolator::AxisInterpolator;
use crate::shaders::Interpolator;
use crate::{Error, Result};

/// What the grid's sides are a multiple of; see `bins.glsl`.
pub(super) const SIDE_UNIT: u32 = 4;
/// The side of the bricks that the cost model counts visits to: a CPU's.
const BRICK: u32 = SIDE_UNIT;

const OVERSAMPLINGS: [f64; 9] = [1.25, 1.3, 1.35, 1.4, 1.5, 1.6, 1.75, 2.0, 2.5];
const TAPS: std::ops::RangeInclusive<u32> = 3..=8;

/// The predicted error must be this much below the tolerance, as real data is not white.
const MARGIN: f64 = 1.25;
/// And this much more, over the root of the number of voxels or samples, as few of them scatter.
const SCATTER: f64 = 8.0;
/// The error from keeping 19 bits of a sample's fraction.
const POSITION_ERROR: f64 = 2e-6;
/// The error of the FFT in f32, before the scaling magnifies it.
const ROUNDING_ERROR: f64 = 1.5e-7;
/// Forward and adjoint round differently, so more than this would spoil their being adjoint.
const MOST_ROUNDING_ERROR: f64 = 3e-6;

/// Relative times, for a forward and an adjoint transform, from lavapipe's profile.
const COST_OF_CELL: f64 = 30.0;
const COST_OF_TAP: f64 = 1.0;
const COST_OF_VISIT: f64 = 20.0;

/// The sizes that a plan works with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    /// Voxels in the image.
    pub size: [u32; 3],
    /// Cells in the oversampled grid.
    pub grid: [u32; 3],
    /// The interpolator's width along each axis, J.
    pub taps: u32,
}

impl Shape {
    /// 2 or 3.
    pub fn dimensions(&self) -> u32 {
        if self.size[2] == 1 { 2 } else { 3 }
    }

    /// Voxels in the image.
    pub fn voxels(&self) -> u32 {
        self.size.iter().product()
    }

    pub(super) fn cells(&self) -> usize {
        self.grid.iter().map(|&side| side as usize).product()
    }

    /// The side of the bins that samples are sorted into: a brick's, unless that would bring many
    /// samples to a brick that they do not reach.
    pub(super) fn bin(&self) -> u32 {
        if matches!(self.taps, 4 | 5 | 8) { BRICK } else { BRICK / 2 }
    }

    /// How many bricks look at each sample, on average.
    pub(super) fn visits(&self) -> f64 {
        let across = BRICK + (self.taps - 1).next_multiple_of(self.bin());
        (f64::from(across) / f64::from(BRICK)).powi(self.dimensions() as i32)
    }

    /// The relative time for a forward and an adjoint transform.
    pub(super) fn cost(&self, samples: u32) -> f64 {
        let taps = f64::from(self.taps.pow(self.dimensions()));
        fft_cost(self.grid)
            + f64::from(samples) * (taps * COST_OF_TAP + self.visits() * COST_OF_VISIT)
    }
}

/// The relative time for a forward and an adjoint FFT, like [`Shape::cost`].
pub(super) fn fft_cost(grid: [u32; 3]) -> f64 {
    grid.map(f64::from).iter().product::<f64>() * COST_OF_CELL
}

/// A shape with its interpolator.
pub(super) struct Design {
    pub shape: Shape,
    pub interpolator: Interpolator,
    /// The factor for each x, then each y, then each z. It includes the transform's 1/√N.
    pub scaling: Vec<f32>,
    /// The predicted relative error.
    pub error: f64,
}

impl Design {
    pub fn new(size: [u32; 3], tolerance: f64, samples: u32) -> Result<Self> {
        let shapes = TAPS.flat_map(|taps| {
            let grids =
                OVERSAMPLINGS.into_iter().filter_map(move |factor| fft::grid_for(size, factor));
            grids.map(move |grid| Shape { size, grid, taps })
        });
        let mut shapes: Vec<_> = shapes.collect();
        shapes.sort_by(|a, b| a.cost(samples).total_cmp(&b.cost(samples)));

        let margin = MARGIN + SCATTER / f64::from(samples.clamp(1, size.iter().product())).sqrt();
        let mut known = HashMap::new();
        for shape in shapes {
            let (mut squares, mut rounding) = (0.0, ROUNDING_ERROR);
            for (side, cells) in size.into_iter().zip(shape.grid).take(shape.dimensions() as usize)
            {
                let key = (side, cells, shape.taps);
                let (error, gain) = *known.entry(key).or_insert_with(|| {
                    let interpolator = AxisInterpolator::new(key.0, key.1, key.2);
                    (interpolator.error(), interpolator.noise_gain())
                });
                (squares, rounding) = (squares + error * error, rounding * gain);
            }
            let error = f64::sqrt(squares).hypot(rounding).hypot(POSITION_ERROR);
            let scattered =
                (margin * squares.sqrt()).hypot(MARGIN * rounding.hypot(POSITION_ERROR));
            if scattered <= tolerance && rounding <= MOST_ROUNDING_ERROR {
                return Ok(Self::with_shape(shape, error));
            }
        }
        Err(Error::Argument(format!("tolerance: {tolerance} cannot be met at size {size:?}")))
    }

    pub fn with_shape(shape: Shape, error: f64) -> Self {
        let (mut interpolator, mut scaling) = (Interpolator::zeroed(), Vec::new());
        for axis in 0..shape.dimensions() as usize {
            let own = AxisInterpolator::new(shape.size[axis], shape.grid[axis], shape.taps);
            let taps =
                interpolator.coefficients[axis].iter_mut().zip(own.polynomials.column_iter());
            for (stored, polynomial) in taps {
                stored.iter_mut().zip(&polynomial).for_each(|(to, &from)| *to = from as f32);
            }
            let unitary = f64::from(shape.size[axis]).sqrt().recip();
            scaling.extend(own.scaling().map(|s| (s * unitary) as f32));
        }
        scaling.resize(shape.size.iter().sum::<u32>() as usize, 1.0);
        Self { shape, interpolator, scaling, error }
    }
}
