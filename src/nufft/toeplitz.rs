//! `AᴴA` as a convolution with the point-spread function, on a grid of twice the image's size.
//!
//! That takes two larger FFTs and no gridding, so it wins where there are many samples to a voxel.

use super::design::fft_cost;
use super::fft::{self, Batch, Fft};
use super::{Complex, Nufft};
use crate::Result;
use crate::gpu::{Buffer, Ptr, Stream};
use crate::image::signed;
use crate::shaders::nufft::{PlaceOctant, RealPart, ShiftSamples};

/// Of making the embedding's own pipelines, like [`fft_cost`]: a tenth of a second on lavapipe.
const COST_OF_PIPELINES: f64 = 1e8;

pub(super) struct Toeplitz {
    fft: Fft,
    /// The spectrum of the point-spread function, which is real.
    gains: Buffer<f32>,
    grids: Buffer<Complex>,
}

impl Nufft {
    /// Sets up Toeplitz embedding if that makes `uses` normal operators quicker; `None` is many.
    pub(crate) fn prepare_normal(&mut self, stream: &mut Stream, uses: Option<u32>) -> Result<()> {
        let shape = *self.shape();
        let Some(grid) = fft::grid_for(shape.size, 2.0).filter(|_| self.toeplitz.is_none()) else {
            return Ok(());
        };
        let gridding = shape.cost(self.samples() as u32);
        // Half the octants, each with half of a forward and an adjoint transform, and one FFT.
        let set_up = f64::from(1 << shape.dimensions()) / 4.0 * gridding
            + fft_cost(grid)
            + COST_OF_PIPELINES;
        let channels = uses.map_or(f64::INFINITY, |uses| f64::from(uses) * self.coils() as f64);
        let fits = self.device.holds(8 * grid.map(u64::from).iter().product::<u64>());
        if fits && fft_cost(grid) + set_up / channels < gridding {
            self.toeplitz = Some(self.embed(stream, grid)?);
        }
        Ok(())
    }

    pub(super) fn convolve(
        &mut self,
        stream: &mut Stream,
        images: &Buffer<Complex>,
        results: &Buffer<Complex>,
    ) -> Result<()> {
        let mut toeplitz = self.toeplitz.take().expect("the caller checked");
        let groups = self.groups(images, toeplitz.gains.len());
        let cells = toeplitz.gains.len() * groups[0].channels.len();
        if toeplitz.grids.len() < cells {
            toeplitz.grids = self.device.buffer(cells)?;
        }
        let Toeplitz { fft, gains, grids } = &toeplitz;
        for group in groups {
            fft.forward(stream, self.batch(images, grids, &group), Some(gains.ptr()))?;
            fft.adjoint(stream, self.batch(results, grids, &group))?;
        }
        self.toeplitz = Some(toeplitz);
        Ok(())
    }

    /// The point-spread function reaches ±N, so each adjoint of shifted samples gives one octant.
    /// It is Hermitian, so the octants with x ≥ 0 are enough.
    fn embed(&self, stream: &mut Stream, grid: [u32; 3]) -> Result<Toeplitz> {
        let (shape, samples) = (*self.shape(), &self.gridder.samples);
        let cells: u32 = grid.iter().product();
        let (grids, gains) =
            (self.device.buffer(cells as usize)?, self.device.buffer(cells as usize)?);
        let (shifted, octant) =
            (self.device.buffer(self.samples())?, self.device.buffer(self.voxels())?);
        let mut plain = Self { maps: None, ..self.fork() };
        stream.fill(&grids, 0)?;
        for which in 0..1 << (shape.dimensions() - 1) {
            let size = signed(shape.size);
            let first = [0, -size[1] * (which & 1), -size[2] * (which >> 1)];
            let kernel = ShiftSamples {
                dimensions: shape.dimensions(),
                taps: shape.taps,
                weighted: self.weights.is_some(),
                xy: samples.xy.ptr(),
                z_index: samples.z_index.ptr(),
                weights: self.weights.as_ref().map_or(Ptr::UNUSED, Buffer::ptr),
                values: shifted.ptr(),
                grid_size: signed(shape.grid),
                shift: [0, 1, 2].map(|axis| first[axis] + size[axis] / 2),
                count: samples.count(),
            };
            stream.each(samples.count(), &kernel)?;
            plain.record_adjoint(stream, &shifted, &octant)?;
            let kernel = PlaceOctant {
                octant: octant.ptr(),
                grid: grids.ptr(),
                size,
                grid_size: signed(grid),
                first: [0, 1, 2].map(|axis| first[axis] + grid[axis] as i32 / 2),
                scale: (f64::from(shape.voxels()).sqrt() * f64::from(cells)).recip() as f32,
            };
            stream.over(shape.size, &kernel)?;
        }

        let unscaled = |stream: &mut Stream, size: [u32; 3]| {
            Fft::new(stream, size, grid, &vec![1.0; size.iter().sum::<u32>() as usize])
        };
        let in_place = Batch {
            images: grids.ptr(),
            maps: None,
            grids: grids.ptr(),
            count: 1,
            accumulate: false,
        };
        unscaled(stream, grid)?.forward(stream, in_place, None)?;
        stream.each(cells, &RealPart { values: grids.ptr(), parts: gains.ptr(), count: cells })?;
        Ok(Toeplitz { fft: unscaled(stream, shape.size)?, gains, grids })
    }
}
