//! The pruned FFT between images and their oversampled grids, one axis at a time.

use std::f64::consts::TAU;

use super::Complex;
use super::design::SIDE_UNIT;
use crate::Result;
use crate::gpu::{Buffer, Ptr, Stream};
use crate::shaders::nufft::{FftCpu, FftGpu};

/// What `dft.glsl` transforms in registers.
const RADICES: [u32; 15] = [2, 3, 4, 5, 6, 8, 9, 10, 12, 15, 16, 18, 20, 24, 25];
/// The complex values that fit in shared memory, and so the longest line.
const SHARED_CELLS: u32 = 4096;
/// The shortest line: one brick's samples must not come from both sides of the grid's edge.
const SHORTEST: u32 = 16;
/// Lines in a workgroup: 16 complex values are one 128-byte memory transaction.
const MOST_LINES: u32 = 16;
/// The fewest invocations in a GPU's team, and the values that one can hold at a good occupancy.
const SMALLEST_TEAM: u32 = 128;
const HELD_VALUES: u32 = 32;
/// On a GPU a larger radix leaves invocations idle, and is taken only where the length needs it.
const LIKED_RADIX: u32 = 16;

/// The smallest grid that we can transform and that oversamples an image by `factor`.
pub(super) fn grid_for(size: [u32; 3], factor: f64) -> Option<[u32; 3]> {
    let length = |side: u32| {
        let least =
            ((f64::from(side) * factor).ceil() as u32).max(SHORTEST).next_multiple_of(SIDE_UNIT);
        (least..=SHARED_CELLS)
            .step_by(SIDE_UNIT as usize)
            .find(|&length| splits(length).next().is_some())
    };
    Some([length(size[0])?, length(size[1])?, if size[2] == 1 { 1 } else { length(size[2])? }])
}

/// The ways to split a length into stages of falling radix. The third may be 1.
fn splits(length: u32) -> impl Iterator<Item = [u32; 3]> {
    let dividing = |n: u32| RADICES.into_iter().filter(move |&radix| n.is_multiple_of(radix));
    dividing(length)
        .flat_map(move |a| dividing(length / a).map(move |b| [a, b, length / a / b]))
        .filter(|&[a, b, c]| a >= b && b >= c && (c == 1 || RADICES.contains(&c)))
}

/// How a workgroup transforms the lines of one axis.
#[derive(Clone, Copy)]
struct Layout {
    radices: [u32; 3],
    lines: u32,
    /// See `PADDING` in `fft.glsl`.
    padding: u32,
}

impl Layout {
    /// The fewest and most even stages that suit the device.
    fn new(length: u32, on_cpu: bool) -> Self {
        let layouts = splits(length).map(|radices| Self::with_radices(radices, on_cpu));
        let best = layouts.min_by_key(|layout| {
            let [a, b, c] = layout.radices;
            (!on_cpu && layout.held() > HELD_VALUES, !on_cpu && a > LIKED_RADIX, c > 1, a, b)
        });
        best.expect("`grid_for` chose the length")
    }

    /// With as many lines as fit.
    fn with_radices(radices: [u32; 3], on_cpu: bool) -> Self {
        let length: u32 = radices.iter().product();
        let even_blocks = (length / radices[0]).is_multiple_of(2);
        let padding = u32::from(!on_cpu && even_blocks && length + radices[0] <= SHARED_CELLS);
        let fitting = SHARED_CELLS / (length + padding * radices[0]);
        let mut this = Self { radices, lines: (1 << fitting.ilog2()).min(MOST_LINES), padding };
        while !on_cpu && this.lines > 1 && this.held() > HELD_VALUES {
            this.lines /= 2;
        }
        this
    }

    /// The most values that an invocation of `fft_gpu.comp` holds.
    fn held(&self) -> u32 {
        let cells = self.lines * self.radices.iter().product::<u32>();
        self.radices
            .iter()
            .map(|radix| (cells / radix).div_ceil(SMALLEST_TEAM) * radix)
            .fold(0, u32::max)
    }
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
    layout: Layout,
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
            let layout = Layout::new(length, stream.device.has_cpu_shapes());
            let radices = layout.radices;
            let roots =
                radices.map(|radix| std::array::from_fn(|k| root_of_unity(k as u32, radix)));
            let twiddles: Vec<_> =
                (0..length / radices[1]).map(|k| root_of_unity(k, length)).collect();
            Ok(Axis { layout, roots, twiddles: stream.constant(&twiddles)? })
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
        let Axis { layout, roots, twiddles } = &self.axes[axis];
        let Layout { radices, lines: in_group, padding } = *layout;
        let [across, through] = [[1, 2], [0, 2], [0, 1]][axis];
        // Axes that are transformed after this one still hold the image alone. That is the pruning.
        let [lines, planes] =
            [across, through].map(|a| if a < axis { self.grid[a] } else { self.size[a] });
        let strides = [1, self.grid[0], self.grid[0] * self.grid[1], self.grid.iter().product()];

        let length = self.grid[axis];
        let (kept, last_radix) =
            (self.size[axis], if radices[2] > 1 { radices[2] } else { radices[1] });
        let block = length / if adjoint { last_radix } else { radices[0] };

        let maps = batch.maps.filter(|_| axis == 0);
        let summed = if adjoint && maps.is_some() { batch.count } else { 1 };
        macro_rules! kernel {
            ($Shape:ident) => {
                &$Shape {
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
                }
            };
        }
        let groups = [lines.div_ceil(in_group), planes, batch.count / summed];
        if stream.device.has_cpu_shapes() {
            stream.grid(groups, kernel!(FftCpu))?;
        } else {
            stream.grid(groups, kernel!(FftGpu))?;
        }
        let images = u32::from(maps.is_some()) * kept;
        stream.moved(lines * planes, 8 * (batch.count * (length + kept) + images));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_length_fits_an_invocation_of_the_shape_for_a_gpu() {
        /// `MOST_HELD` in `fft_gpu.comp`.
        const MOST_HELD: u32 = 50;
        for length in (SHORTEST..=SHARED_CELLS).step_by(SIDE_UNIT as usize) {
            if splits(length).next().is_some() {
                assert!(Layout::new(length, false).held() <= MOST_HELD, "{length}");
            }
        }
    }
}
