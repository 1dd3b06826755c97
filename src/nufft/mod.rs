//! The non-uniform FFT, with per-axis min-max interpolators combined on the device (Lin et al.,
//! ISMRM 2019).
//!
//! The forward transform is `y[m] = Σ x[n] exp(−2πi k[m]·(n − ⌊N/2⌋)/N) / √ΠN`. It scales the
//! image, takes its FFT on an oversampled grid, and interpolates that grid at the samples.

mod density;
mod design;
mod fft;
mod gridder;
mod interpolator;
mod toeplitz;
mod trajectory;

pub use design::Shape;
pub use trajectory::{Convention, Units};

use std::ops::Range;

use design::Design;
use fft::{Batch, Fft};
use gridder::{Gridder, SHARED_CHANNELS, Values, Workspace};
use toeplitz::Toeplitz;
use trajectory::Sorted;

use crate::Result;
use crate::error::require;
use crate::gpu::{Buffer, Device, Stream};

/// The real and the imaginary part.
pub type Complex = [f32; 2];

/// The most voxels along one axis: half the longest FFT.
const MAX_SIDE: u64 = 2048;
/// The most voxels in an image.
const MAX_VOXELS: u64 = 1 << 27;
/// Channels are transformed together until their grids have this many cells, which fill any GPU.
const CELLS_TOGETHER: usize = 1 << 24;
/// And at most this many, as a workgroup sums its lines of all of them.
const CHANNELS_TOGETHER: usize = 32;

/// What a plan is made from, besides the trajectory.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Voxels along x, y and z, with x fastest in memory. 2D has one along z.
    pub size: [u64; 3],
    /// The relative error to stay below, from 1e-5 to 1e-1.
    pub tolerance: f64,
    /// How to read the trajectory.
    pub convention: Convention,
}

impl Options {
    /// The bytes of device memory that a plan keeps to transform `channels` coils or frames.
    pub fn plan_bytes(&self, samples: u64, channels: u32) -> Result<u64> {
        let samples = trajectory::sample_count(samples)?;
        let Design { shape, scaling, .. } = self.design(samples)?;
        let tables = 4 * scaling.len() as u64 + 8 * u64::from(shape.grid.iter().sum::<u32>());
        Ok(Gridder::bytes(&shape, samples, together(shape.cells(), channels.max(1))) + tables)
    }

    fn check(&self) -> Result<()> {
        let Self { size, tolerance, convention: Convention { components, sign, .. } } = *self;
        require!(!size.contains(&0), "size {size:?} has a zero; a 2D image is one voxel deep");
        require!(
            size.iter().all(|&side| side <= MAX_SIDE) && size.iter().product::<u64>() <= MAX_VOXELS,
            "size {size:?} is past the limit of {MAX_SIDE} voxels a side and {MAX_VOXELS} in all"
        );
        // The lower end leaves room for a host's 1e-5f.
        require!(
            (0.999e-5..=0.1001).contains(&tolerance),
            "tolerance: {tolerance} is not between 1e-5 and 0.1"
        );
        require!(
            components == 3 || (components == 2 && size[2] == 1),
            "components: {components} do not suit size {size:?}; give 3, or 2 for a 2D image"
        );
        require!(sign.unsigned_abs() == 1, "sign: {sign} is neither -1 nor 1");
        Ok(())
    }

    fn design(&self, samples: u32) -> Result<Design> {
        self.check()?;
        Design::new(self.size.map(|side| side as u32), self.tolerance, samples)
    }
}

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

/// Channels that are transformed together.
struct Group {
    /// The first image.
    image: usize,
    /// The first coil map.
    coil: usize,
    channels: Range<usize>,
}

impl Group {
    /// Each group fills a GPU, so each gets a submission of its own, to keep them short.
    fn pace(&self, stream: &mut Stream) -> Result<()> {
        if self.channels.start > 0 && !stream.in_section() { stream.finish() } else { Ok(()) }
    }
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
        self.device.clone().run(|stream| {
            self.prepare_normal(stream, None)?;
            self.record_normal(stream, images, results)
        })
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
            group.pace(stream)?;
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
            group.pace(stream)?;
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
            group.pace(stream)?;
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

    /// Cuts the channels of `images` into groups, and makes a workspace for the largest.
    fn reserve(&mut self, images: &Buffer<Complex>) -> Result<Vec<Group>> {
        let groups = self.groups(images, self.shape().cells());
        let channels = groups[0].channels.len() as u32;
        self.workspace.take_if(|workspace| workspace.channels < channels);
        if self.workspace.is_none() {
            self.workspace = Some(self.gridder.workspace(&self.device, channels)?);
        }
        Ok(groups)
    }

    fn workspace(&self) -> &Workspace {
        self.workspace.as_ref().expect("the workspace was reserved")
    }

    /// The first group is the largest. With maps, no group spans two frames.
    fn groups(&self, images: &Buffer<Complex>, cells: usize) -> Vec<Group> {
        let (frames, coils) = (images.len() / self.voxels(), self.coils());
        let (mut groups, mut first) = (Vec::new(), 0);
        while first < frames * coils {
            let (image, coil) = (first / coils, first % coils);
            let left = if self.maps.is_some() { coils - coil } else { frames - first };
            let end = first + together(cells, left as u32) as usize;
            groups.push(Group { image, coil, channels: first..end });
            first = end;
        }
        groups
    }

    fn batch<'a>(
        &'a self,
        images: &'a Buffer<Complex>,
        grids: &'a Buffer<Complex>,
        group: &Group,
    ) -> Batch<'a> {
        Batch {
            images: images.at(group.image * self.voxels()),
            maps: self.maps.as_ref().map(|maps| maps.at(group.coil * self.voxels())),
            grids: grids.ptr(),
            count: group.channels.len() as u32,
            accumulate: group.coil > 0,
        }
    }

    fn values<'a>(&'a self, samples: &'a Buffer<Complex>, channels: &Range<usize>) -> Values<'a> {
        let values = samples.at(channels.start * self.samples());
        Values { values, weights: self.weights.as_ref(), channels: channels.len() as u32 }
    }
}

/// How many of `channels` channels are transformed at once, on grids of `cells` cells.
fn together(cells: usize, channels: u32) -> u32 {
    let count = channels.min((CELLS_TOGETHER / cells).clamp(1, CHANNELS_TOGETHER) as u32);
    if count > SHARED_CHANNELS { count - count % SHARED_CHANNELS } else { count }
}

/// How many times `each` goes into an argument's length, which must be a multiple of it.
pub(crate) fn whole(argument: &str, length: usize, each: usize, what: &str) -> Result<usize> {
    require!(
        length > 0 && length.is_multiple_of(each),
        "{argument}: {length} values are not a multiple of the plan's {each} {what}"
    );
    Ok(length / each)
}
