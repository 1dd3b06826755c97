//! The pruned FFT between images and their oversampled grids, one axis at a time.

use std::f64::consts::TAU;

use super::Complex;
use super::design::BRICK;
use crate::Result;
use crate::gpu::{Buffer, Ptr, Stream};
use crate::shaders::nufft::Fft as Kernel;

/// What `dft.glsl` transforms in registers.
const RADICES: [u32; 15] = [2, 3, 4, 5, 6, 8, 9, 10, 12, 15, 16, 18, 20, 24, 25];
/// The complex values that fit in shared memory, and so the longest line.
const SHARED_CELLS: u32 = 4096;
/// The shortest line: one brick's samples must not come from both sides of the grid's edge.
const SHORTEST: u32 = 16;
/// Lines in a workgroup: 16 complex values are one 128-byte memory transaction.
const MOST_LINES: u32 = 16;

/// The smallest grid that we can transform and that oversamples an image by `factor`.
pub(super) fn grid_for(size: [u32; 3], factor: f64) -> Option<[u32; 3]> {
    let length = |side: u32| {
        let least =
            ((f64::from(side) * factor).ceil() as u32).max(SHORTEST).next_multiple_of(BRICK);
        (least..=SHARED_CELLS).step_by(BRICK as usize).find(|&length| radices(length).is_some())
    };
    Some([length(size[0])?, length(size[1])?, if size[2] == 1 { 1 } else { length(size[2])? }])
}

/// Splits a length into the fewest and most even stages. The third radix may be 1.
fn radices(length: u32) -> Option<[u32; 3]> {
    let dividing = |n: u32| RADICES.into_iter().filter(move |&radix| n.is_multiple_of(radix));
    let splits =
        dividing(length).flat_map(|a| dividing(length / a).map(move |b| [a, b, length / a / b]));
    let splits = splits.filter(|&[a, b, c]| a >= b && b >= c && (c == 1 || RADICES.contains(&c)));
    splits.min_by_key(|&[a, b, c]| (c > 1, a, b))
}

fn root_of_unity(k: u32, n: u32) -> Complex {
    let (sin, cos) = (-TAU * f64::from(k) / f64::from(n)).sin_cos();
    [cos as f32, sin as f32]
}

/// The images on one side of a transform, and the grids on the other.
#[derive(Clone, Copy)]
pub(super) struct Batch<'a> {
    /// One for each grid or, with maps, one in all.
    pub images: Ptr<'a>,
    /// One for each grid.
    pub maps: Option<Ptr<'a>>,
    pub grids: Ptr<'a>,
    pub count: u32,
    /// Whether an adjoint with maps adds to the image.
    pub accumulate: bool,
}

#[derive(Clone)]
pub(super) struct Fft {
    size: [u32; 3],
    grid: [u32; 3],
    scaling: Buffer<f32>,
    axes: Vec<Axis>,
}

#[derive(Clone)]
struct Axis {
    radices: [u32; 3],
    roots: [[Complex; 25]; 3],
    twiddles: Buffer<Complex>,
}

impl Fft {
    /// `scaling` has a factor for each x, then each y, then each z of the image.
    pub fn new(
        stream: &mut Stream,
        size: [u32; 3],
        grid: [u32; 3],
        scaling: &[f32],
    ) -> Result<Self> {
        let axes = grid.into_iter().filter(|&length| length > 1).map(|length| {
            let radices = radices(length).expect("`grid_for` chose the length");
            let roots =
                radices.map(|radix| std::array::from_fn(|k| root_of_unity(k as u32, radix)));
            let twiddles: Vec<_> =
                (0..length / radices[1]).map(|k| root_of_unity(k, length)).collect();
            Ok(Axis { radices, roots, twiddles: stream.constant(&twiddles)? })
        });
        let axes = axes.collect::<Result<_>>()?;
        Ok(Self { size, grid, scaling: stream.constant(scaling)?, axes })
    }

    /// Scales, pads and transforms the images, and multiplies each spectrum by `gains`.
    pub fn forward(&self, stream: &mut Stream, batch: Batch, gains: Option<Ptr>) -> Result<()> {
        let last = self.axes.len() - 1;
        (0..=last).try_for_each(|axis| {
            self.pass(stream, axis, false, batch, gains.filter(|_| axis == last))
        })
    }

    /// The adjoint of [`Fft::forward`] without gains. It spoils the grids.
    pub fn adjoint(&self, stream: &mut Stream, batch: Batch) -> Result<()> {
        (0..self.axes.len()).rev().try_for_each(|axis| self.pass(stream, axis, true, batch, None))
    }

    fn pass(
        &self,
        stream: &mut Stream,
        axis: usize,
        adjoint: bool,
        batch: Batch,
        gains: Option<Ptr>,
    ) -> Result<()> {
        let Axis { radices, roots, twiddles } = &self.axes[axis];
        let [across, through] = [[1, 2], [0, 2], [0, 1]][axis];
        // Axes that are transformed after this one still hold the image alone. That is the pruning.
        let [lines, planes] =
            [across, through].map(|a| if a < axis { self.grid[a] } else { self.size[a] });
        let strides = [1, self.grid[0], self.grid[0] * self.grid[1], self.grid.iter().product()];

        let length = self.grid[axis];
        let even_blocks = (length / radices[0]).is_multiple_of(2);
        let padding = u32::from(axis == 0 && even_blocks && length + radices[0] <= SHARED_CELLS);
        let fitting = SHARED_CELLS / (length + padding * radices[0]);
        let in_group = (1 << fitting.ilog2()).min(MOST_LINES);

        let (kept, last_radix) =
            (self.size[axis], if radices[2] > 1 { radices[2] } else { radices[1] });
        let block = length / if adjoint { last_radix } else { radices[0] };

        let maps = batch.maps.filter(|_| axis == 0);
        let summed = if adjoint && maps.is_some() { batch.count } else { 1 };
        let kernel = Kernel {
            radix_0: radices[0],
            radix_1: radices[1],
            radix_2: radices[2],
            group_lines: in_group,
            padding,
            adjoint,
            along_x: axis == 0,
            with_maps: maps.is_some(),
            filtered: gains.is_some(),
            first_empty: (kept - kept / 2).div_ceil(block),
            end_empty: (length - kept / 2) / block,
            grids: batch.grids,
            images: batch.images,
            maps: maps.unwrap_or(Ptr::UNUSED),
            gains: gains.unwrap_or(Ptr::UNUSED),
            scaling: self.scaling.ptr(),
            twiddles: twiddles.ptr(),
            stride: [axis, across, through, 3].map(|a| strides[a] as i32),
            kept: kept as i32,
            lines: lines as i32,
            planes: planes as i32,
            summed: summed as i32,
            accumulate: batch.accumulate.into(),
            roots: *roots,
        };
        stream.grid([lines.div_ceil(in_group), planes, batch.count / summed], &kernel)?;
        let images = u32::from(maps.is_some()) * kept;
        stream.moved(lines * planes, 8 * (batch.count * (length + kept) + images));
        Ok(())
    }
}
