//! The non-uniform FFT, with per-axis min-max interpolators combined on the device (Lin et al.,
//! ISMRM 2019).
//!
//! The forward transform is `y[m] = Σ x[n] exp(−2πi k[m]·(n − ⌊N/2⌋)/N) / √ΠN`. It scales the
//! image, takes its FFT on an oversampled grid, and interpolates that grid at the samples.

mod bricks;
mod channels;
mod density;
mod design;
mod fft;
mod gridder;
mod interpolator;
mod options;
mod toeplitz;
mod trajectory;

pub use design::Shape;
pub use options::Options;
pub use trajectory::{Convention, Units};

use design::Design;
use fft::Fft;
use gridder::{Gridder, Workspace};
use toeplitz::Toeplitz;
use trajectory::Sorted;

use crate::Result;
use crate::error::require;
use crate::gpu::{Buffer, Device, Stream};

/// The real and the imaginary part.
pub type Complex = [f32; 2];

/// The operator `A x = w · NUFFT(S x)`, with optional sample weights `w` and coil maps `S`.
///
/// Arrays hold their voxels or samples first, then coils, then frames. Without maps, coils are
/// just more frames.
pub struct Nufft {
    device: Device,
    convention: Convention,
    error: f64,
    fft: Fft,
    gridder: Gridder,
    maps: Option<Buffer<Complex>>,
    weights: Option<Buffer<f32>>,
    workspace: Option<Workspace>,
    toeplitz: Option<Toeplitz>,
    /// Where the normal operator keeps the samples of one group.
    between: Option<Buffer<Complex>>,
}

impl Nufft {
    /// Plans the transform, and sorts the trajectory's samples.
    pub fn new(device: &Device, options: &Options, trajectory: &Buffer<f32>) -> Result<Self> {
        options.check()?;
        let convention = options.convention;
        let design = options.design(convention.count(trajectory.len())?)?;
        let Design { shape, interpolator, scaling, error } = design;
        log::debug!("NUFFT plan: {shape:?}, predicted error {error:.1e}");
        let mut stream = device.stream()?;
        let fft = Fft::new(&mut stream, shape.size, shape.grid, &scaling)?;
        let samples = Sorted::new(&mut stream, &shape, &convention, trajectory)?;
        let gridder = Gridder::new(&mut stream, shape, interpolator, samples)?;
        let (maps, weights, workspace, toeplitz, between) = Default::default();
        Ok(Self {
            device: device.clone(),
            convention,
            error,
            fft,
            gridder,
            maps,
            weights,
            workspace,
            toeplitz,
            between,
        })
    }

    /// Replaces the trajectory. The grid and the pipelines stay, and the weights are dropped.
    pub fn set_trajectory(&mut self, trajectory: &Buffer<f32>) -> Result<()> {
        let mut stream = self.device.stream()?;
        let samples = Sorted::new(&mut stream, self.shape(), &self.convention, trajectory)?;
        let gridder = self.gridder.with_samples(&mut stream, samples)?;
        self.workspace = self.workspace.take().filter(|workspace| gridder.suits(workspace));
        self.gridder = gridder;
        self.use_weights(None);
        Ok(())
    }

    /// Copies one image for each coil, or with `None` drops the maps.
    pub fn set_coil_maps(&mut self, maps: Option<&Buffer<Complex>>) -> Result<()> {
        if let Some(maps) = maps {
            whole("maps", maps.len(), self.voxels(), "voxels")?;
        }
        self.maps = maps.map(|maps| self.device.duplicate(maps)).transpose()?;
        Ok(())
    }

    /// Copies one weight for each sample, or with `None` drops the weights.
    pub fn set_weights(&mut self, weights: Option<&Buffer<f32>>) -> Result<()> {
        let (given, samples) = (weights.map_or(self.samples(), Buffer::len), self.samples());
        require!(given == samples, "weights: there are {given} for {samples} samples");
        self.use_weights(weights.map(|weights| self.device.duplicate(weights)).transpose()?);
        Ok(())
    }

    /// `samples = A images`.
    pub fn forward(&mut self, images: &Buffer<Complex>, samples: &Buffer<Complex>) -> Result<()> {
        self.check_operands(images, samples)?;
        self.device.clone().run(|stream| self.record_forward(stream, images, samples))
    }

    /// `images = Aᴴ samples`.
    pub fn adjoint(&mut self, samples: &Buffer<Complex>, images: &Buffer<Complex>) -> Result<()> {
        self.check_operands(images, samples)?;
        self.device.clone().run(|stream| self.record_adjoint(stream, samples, images))
    }

    /// `results = AᴴA images`.
    pub fn normal(&mut self, images: &Buffer<Complex>, results: &Buffer<Complex>) -> Result<()> {
        whole("images", images.len(), self.voxels(), "voxels")?;
        let (given, needed) = (results.len(), images.len());
        require!(given == needed, "results: there are {given} values, not {needed}");
        require!(!images.aliases(results), "images and results are the same buffer");
        let outcome = self.device.clone().run(|stream| {
            self.prepare_normal(stream, None)?;
            self.record_normal(stream, images, results)
        });
        // The embedding may have been recorded and never run.
        outcome.inspect_err(|_| self.toeplitz = None)
    }

    /// The device that the plan is on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The sizes that the plan chose.
    pub fn shape(&self) -> &Shape {
        &self.gridder.shape
    }

    /// The relative error that the plan predicts.
    pub fn predicted_error(&self) -> f64 {
        self.error
    }

    /// Samples in the trajectory.
    pub fn samples(&self) -> usize {
        self.gridder.samples.count() as usize
    }

    /// The number of coil maps, or 1 without any.
    pub fn coils(&self) -> usize {
        self.maps.as_ref().map_or(1, |maps| maps.len() / self.voxels())
    }

    /// The same operator with a workspace of its own. It shares the sorted samples.
    pub(crate) fn fork(&self) -> Self {
        Self {
            device: self.device.clone(),
            fft: self.fft.clone(),
            gridder: self.gridder.clone(),
            maps: self.maps.clone(),
            weights: self.weights.clone(),
            workspace: None,
            toeplitz: None,
            between: None,
            ..*self
        }
    }

    pub(crate) fn maps(&self) -> Option<&Buffer<Complex>> {
        self.maps.as_ref()
    }

    pub(crate) fn weights(&self) -> Option<&Buffer<f32>> {
        self.weights.as_ref()
    }

    pub(crate) fn use_maps(&mut self, maps: Buffer<Complex>) {
        self.maps = Some(maps);
    }

    pub(crate) fn use_weights(&mut self, weights: Option<Buffer<f32>>) {
        (self.weights, self.toeplitz) = (weights, None);
    }

    pub(crate) fn record_forward(
        &mut self,
        stream: &mut Stream,
        images: &Buffer<Complex>,
        samples: &Buffer<Complex>,
    ) -> Result<()> {
        for group in self.reserve(images)? {
            self.fft.forward(stream, self.batch(images, &self.workspace().grids, &group), None)?;
            self.gridder.interpolate(
                stream,
                self.workspace(),
                self.values(samples, &group.channels),
            )?;
        }
        Ok(())
    }

    pub(crate) fn record_adjoint(
        &mut self,
        stream: &mut Stream,
        samples: &Buffer<Complex>,
        images: &Buffer<Complex>,
    ) -> Result<()> {
        for group in self.reserve(images)? {
            self.gridder.spread(stream, self.workspace(), self.values(samples, &group.channels))?;
            self.fft.adjoint(stream, self.batch(images, &self.workspace().grids, &group))?;
        }
        Ok(())
    }

    /// `AᴴA`, by Toeplitz embedding if [`Nufft::prepare_normal`] chose that.
    pub(crate) fn record_normal(
        &mut self,
        stream: &mut Stream,
        images: &Buffer<Complex>,
        results: &Buffer<Complex>,
    ) -> Result<()> {
        if self.toeplitz.is_some() {
            return self.convolve(stream, images, results);
        }
        let groups = self.reserve(images)?;
        let count = self.samples() * groups[0].channels.len();
        let kept = self.between.take().filter(|buffer| buffer.len() >= count);
        let samples =
            self.between.insert(kept.map_or_else(|| self.device.buffer(count), Ok)?).clone();
        let workspace = self.workspace();
        for group in groups {
            let values = self.values(&samples, &(0..group.channels.len()));
            self.fft.forward(stream, self.batch(images, &workspace.grids, &group), None)?;
            self.gridder.interpolate(stream, workspace, values)?;
            self.gridder.spread(stream, workspace, values)?;
            self.fft.adjoint(stream, self.batch(results, &workspace.grids, &group))?;
        }
        Ok(())
    }

    fn voxels(&self) -> usize {
        self.shape().voxels() as usize
    }

    fn check_operands(&self, images: &Buffer<Complex>, samples: &Buffer<Complex>) -> Result<()> {
        let frames = whole("images", images.len(), self.voxels(), "voxels")?;
        let (given, count, coils) = (samples.len(), self.samples(), self.coils());
        require!(
            Some(given) == count.checked_mul(coils * frames),
            "samples: there are {given} values, not {count} samples for {coils} coils and {frames} frames"
        );
        require!(!images.aliases(samples), "images and samples are the same buffer");
        Ok(())
    }
}

/// How many times `each` goes into an argument's length, which must be a multiple of it.
pub(crate) fn whole(argument: &str, length: usize, each: usize, what: &str) -> Result<usize> {
    require!(
        length > 0 && length.is_multiple_of(each),
        "{argument}: {length} values are not a multiple of the plan's {each} {what}"
    );
    Ok(length / each)
}
