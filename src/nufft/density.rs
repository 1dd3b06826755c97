//! Weights that depend on where the samples lie.

use super::design::{Design, SIDE_UNIT, Shape};
use super::gridder::{Gridder, Values};
use super::trajectory::Sorted;
use super::{Complex, Convention, Nufft, Units};
use crate::Result;
use crate::gpu::{Buffer, Stream};
use crate::image::signed;
use crate::shaders::nufft::{DivideDensity, LowPass, RecoverTrajectory};

/// Pipe and Menon's iterations. More do not lower a radial scan's error.
const ITERATIONS: u32 = 16;
/// The kernel's width in cells, and its grid's oversampling. The plan's own kernel is too wide to
/// follow the peak of density at the centre of k-space, and leaves a haze over the image. A narrower
/// one would not bridge samples that are one cycle per field of view apart.
const TAPS: u32 = 3;
const OVERSAMPLING: f64 = 1.5;

impl Nufft {
    /// Density compensation by the method of Pipe and Menon (1999): the area of k-space that each
    /// sample stands for, in cells of one cycle per field of view. The adjoint of samples that are
    /// multiplied by it has the image's own scale.
    pub fn density_compensation(&self) -> Result<Buffer<f32>> {
        self.device.run(|stream| self.record_density_compensation(stream))
    }

    pub(crate) fn record_density_compensation(&self, stream: &mut Stream) -> Result<Buffer<f32>> {
        let count = self.samples();
        let gridder = self.narrow_gridder(stream)?;
        let workspace = gridder.workspace(&self.device, 1)?;
        let (areas, ones) =
            (self.device.buffer::<f32>(count)?, self.device.buffer::<Complex>(count)?);
        stream.fill(&areas, 1f32.to_bits())?;
        stream.fill(&ones, 1f32.to_bits())?;
        // The kernel's weights sum to 1, so areas settle in cells of its grid.
        let cell = self.voxels() as f64 / gridder.shape.cells() as f64;
        for iteration in 1..=ITERATIONS {
            let values = |weights| Values { values: ones.ptr(), weights, channels: 1 };
            gridder.spread(stream, &workspace, values(Some(&areas)))?;
            gridder.interpolate(stream, &workspace, values(None))?;
            let scale = if iteration == ITERATIONS { cell as f32 } else { 1.0 };
            let kernel = DivideDensity {
                areas: areas.ptr(),
                densities: ones.ptr(),
                scale,
                count: count as u32,
            };
            stream.each(kernel.count, &kernel)?;
        }
        Ok(areas)
    }

    /// Our samples, sorted again for the narrow kernel.
    fn narrow_gridder(&self, stream: &mut Stream) -> Result<Gridder> {
        let (own, samples) = (self.shape(), &self.gridder.samples);
        let cells = |side: u32| {
            ((f64::from(side) * OVERSAMPLING) as u32).next_multiple_of(SIDE_UNIT).max(2 * SIDE_UNIT)
        };
        let grid =
            [0, 1, 2].map(|axis| if own.grid[axis] == 1 { 1 } else { cells(own.size[axis]) });
        let Design { shape, interpolator, .. } =
            Design::with_shape(Shape { grid, taps: TAPS, ..*own }, 0.0);
        let components = own.dimensions();
        let trajectory = self.device.buffer(components as usize * self.samples())?;
        let kernel = RecoverTrajectory {
            dimensions: components,
            taps: own.taps,
            xy: samples.xy.ptr(),
            z_index: samples.z_index.ptr(),
            trajectory: trajectory.ptr(),
            grid_size: signed(own.grid),
            count: samples.count(),
        };
        stream.each(samples.count(), &kernel)?;
        let convention =
            Convention { units: Units::CyclesPerPixel, components, reversed: false, sign: -1 };
        let samples = Sorted::new(stream, &shape, &convention, &trajectory)?;
        Gridder::new(stream, shape, interpolator, samples)
    }

    /// `weights` under a Hann window that ends at `radius` cycles per field of view.
    pub(crate) fn low_pass(
        &self,
        stream: &mut Stream,
        weights: &Buffer<f32>,
        radius: f32,
    ) -> Result<Buffer<f32>> {
        let (shape, samples) = (self.shape(), &self.gridder.samples);
        let windowed = self.device.buffer(weights.len())?;
        let kernel = LowPass {
            dimensions: shape.dimensions(),
            taps: shape.taps,
            xy: samples.xy.ptr(),
            z_index: samples.z_index.ptr(),
            weights: weights.ptr(),
            windowed: windowed.ptr(),
            grid_size: signed(shape.grid),
            radii_in_period: shape.size.map(|side| side as f32 / radius),
            count: samples.count(),
        };
        stream.each(samples.count(), &kernel)?;
        Ok(windowed)
    }
}
