//! Checks a trajectory, and sorts its samples into bins on the grid.

use std::f64::consts::TAU;

use super::design::Shape;
use crate::error::require;
use crate::gpu::{Buffer, Stream};
use crate::image::signed;
use crate::shaders::TrajectoryFaults;
use crate::shaders::nufft::{FindBins, Locate};
use crate::{Error, Result};

/// See `samples.glsl`.
const FRACTION_BITS: i32 = 19;
/// Samples that an invocation of `locate.comp` reads at once, when they come from all over.
const AT_ONCE: u32 = 4;
/// The most samples in a trajectory.
const MAX_SAMPLES: usize = 1 << 27;
/// The band ends at N/2 cycles per field of view. Scanners go a little past it, so we accept up to
/// this many times N, and one cycle more. Further out, the units are most likely wrong.
const BAND_LIMIT: f64 = 0.625;

/// What a trajectory's numbers mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Units {
    /// The band is ±N/2, as in BART.
    CyclesPerFov,
    /// The band is ±1/2.
    CyclesPerPixel,
    /// The band is ±π, as in FINUFFT.
    Radians,
}

/// How to read a trajectory.
#[derive(Clone, Copy, Debug)]
pub struct Convention {
    /// The units of its coordinates.
    pub units: Units,
    /// The numbers for each sample: 2 or 3.
    pub components: u32,
    /// Whether the last component, not the first, belongs to the image's fastest axis.
    pub reversed: bool,
    /// The sign of the forward transform's exponent.
    pub sign: i32,
}

impl Convention {
    /// The samples in a trajectory of `numbers` floats.
    pub(super) fn count(&self, numbers: usize) -> Result<u32> {
        let components = self.components as usize;
        require!(numbers > 0, "trajectory: there are no samples");
        require!(
            numbers.is_multiple_of(components),
            "trajectory: {numbers} numbers are not a multiple of {components} components"
        );
        sample_count((numbers / components) as u64)
    }

    /// The coordinate at which the transform of an axis of `side` voxels repeats.
    fn period(&self, side: u32) -> f64 {
        match self.units {
            Units::CyclesPerFov => side.into(),
            Units::CyclesPerPixel => 1.0,
            Units::Radians => TAU,
        }
    }

    fn out_of_band(&self, sample: u32, size: [u32; 3]) -> Error {
        let edges = size.map(|side| self.period(side) / 2.0);
        let units = match self.units {
            Units::CyclesPerFov => "cycles per field of view",
            Units::CyclesPerPixel => "cycles per pixel",
            Units::Radians => "radians per pixel",
        };
        Error::Argument(format!(
            "trajectory: sample {sample} is far outside the band, which reaches {:.4?} {units} for \
             size {size:?}; check the units, the order of the axes and the size",
            edges.map(|edge| edge as f32)
        ))
    }
}

pub(super) fn sample_count(samples: u64) -> Result<u32> {
    require!(
        samples <= MAX_SAMPLES as u64,
        "trajectory: {samples} samples are past the limit of {MAX_SAMPLES}"
    );
    Ok(samples as u32)
}

/// Samples in the order of their bins; see `samples.glsl`.
#[derive(Clone)]
pub(super) struct Sorted {
    pub xy: Buffer<[u32; 2]>,
    pub z_index: Buffer<[u32; 2]>,
    /// For each bin, and for the end.
    pub bin_starts: Buffer<u32>,
}

impl Sorted {
    pub fn new(
        stream: &mut Stream,
        shape: &Shape,
        convention: &Convention,
        trajectory: &Buffer<f32>,
    ) -> Result<Self> {
        let count = convention.count(trajectory.len())?;
        let (device, bins) = (stream.device.clone(), bin_count(shape));
        let faults =
            stream.constant(&[TrajectoryFaults { not_finite: count, out_of_band: count }])?;

        let period = shape.size.map(|side| convention.period(side));
        let limit = [0, 1, 2].map(|a| period[a] * (BAND_LIMIT + f64::from(shape.size[a]).recip()));
        let to_integer = limit.map(|limit| (30.0 - limit.log2().ceil()).exp2());
        let factor = [0, 1, 2].map(|axis| {
            let cells_per_unit =
                f64::from(-convention.sign) * f64::from(shape.grid[axis]) / period[axis];
            (cells_per_unit / to_integer[axis] * f64::from(FRACTION_BITS + 29).exp2()).round()
                as i32
        });
        let last = convention.components - 1;
        let locate = |stream: &mut Stream, sorted, [z_index, xy]: &[Buffer<[u32; 2]>; 2]| {
            let at_once = if sorted { AT_ONCE } else { 1 };
            let kernel = Locate {
                dimensions: shape.dimensions(),
                taps: shape.taps,
                bin: shape.bin(),
                sorted,
                at_once,
                trajectory: trajectory.ptr(),
                xy: xy.ptr(),
                z_index: z_index.ptr(),
                faults: faults.ptr(),
                count,
                components: convention.components,
                component_of_axis: [0, 1, 2]
                    .map(|a| if convention.reversed { last.saturating_sub(a) } else { a }),
                grid_size: signed(shape.grid),
                limit: limit.map(|limit| limit as f32),
                to_integer: to_integer.map(|scale| scale as f32),
                factor,
            };
            stream.groups(count.div_ceil(at_once * device.group_size::<Locate>()[0]), &kernel)
        };

        // The sort works in the two arrays that then hold the samples, so it needs no more memory.
        let mut arrays = [device.buffer(count as usize)?, device.buffer(count as usize)?];
        let bin_starts = device.buffer(bins as usize + 1)?;
        locate(stream, false, &arrays)?;
        stream.sort(&mut arrays, bins)?;
        stream.each(
            bins + 1,
            &FindBins { pairs: arrays[0].ptr(), bin_starts: bin_starts.ptr(), count, bins },
        )?;
        let TrajectoryFaults { not_finite, out_of_band } = stream.get(&faults)?;
        require!(not_finite == count, "trajectory: sample {not_finite} is not finite");
        if out_of_band < count {
            return Err(convention.out_of_band(out_of_band, shape.size));
        }
        locate(stream, true, &arrays)?;
        let [z_index, xy] = arrays;
        Ok(Self { xy, z_index, bin_starts })
    }

    pub fn count(&self) -> u32 {
        self.xy.len() as u32
    }

    /// The bytes that are kept for `samples` samples.
    pub fn bytes(shape: &Shape, samples: u32) -> u64 {
        16 * u64::from(samples) + 4 * u64::from(bin_count(shape))
    }
}

fn bin_count(shape: &Shape) -> u32 {
    shape.grid.iter().map(|side| side.div_ceil(shape.bin())).product()
}
