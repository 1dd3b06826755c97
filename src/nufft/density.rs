//! Weights that depend on where the samples lie.

use super::gridder::Values;
use super::{Complex, Nufft};
use crate::Result;
use crate::gpu::{Buffer, Stream};
use crate::image::signed;
use crate::shaders::nufft::{DivideDensity, LowPass};

/// Pipe and Menon's iterations. After these, the weights of radial scans change by under 1%.
const ITERATIONS: u32 = 10;

impl Nufft {
    /// Density compensation by the method of Pipe and Menon (1999): the area of k-space that each
    /// sample stands for, in cells of one cycle per field of view. The adjoint of samples that are
    /// multiplied by it has the image's own scale.
    pub fn density_compensation(&mut self) -> Result<Buffer<f32>> {
        self.reserve_channels(1)?;
        let (shape, count) = (self.shape(), self.samples());
        let (areas, ones) =
            (self.device.buffer::<f32>(count)?, self.device.buffer::<Complex>(count)?);
        let mut stream = self.device.stream()?;
        stream.fill(&areas, 1f32.to_bits())?;
        stream.fill(&ones, 1f32.to_bits())?;
        // The interpolator's weights sum to 1, so areas settle in cells of the oversampled grid.
        let cell = f64::from(shape.voxels()) / shape.cells() as f64;
        for iteration in 1..=ITERATIONS {
            let values = |weights| Values { values: ones.ptr(), weights, channels: 1 };
            self.gridder.spread(&mut stream, self.workspace(), values(Some(&areas)))?;
            self.gridder.interpolate(&mut stream, self.workspace(), values(None))?;
            let scale = if iteration == ITERATIONS { cell as f32 } else { 1.0 };
            let kernel = DivideDensity {
                areas: areas.ptr(),
                densities: ones.ptr(),
                scale,
                count: count as u32,
            };
            stream.each(kernel.count, &kernel)?;
            stream.finish()?;
        }
        Ok(areas)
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
