//! Moves values between the samples and the oversampled grid.

use super::Complex;
use super::bricks::Bricks;
use super::design::Shape;
use super::trajectory::Sorted;
use crate::Result;
use crate::gpu::{Buffer, Device, Ptr, Stream};
use crate::image::signed;
use crate::shaders::nufft::{InterpolateCpu, InterpolateGpu, Merge, SpreadCpu, SpreadGpu};
use crate::shaders::{Crowding, Interpolator};

/// In 2D this many channels share each sample's weights. In 3D one fills the registers.
pub(super) const SHARED_CHANNELS: u32 = 4;

/// Sorted samples, and the parts in which each brick sums them.
#[derive(Clone)]
pub(super) struct Gridder {
    pub shape: Shape,
    pub samples: Sorted,
    interpolator: Interpolator,
    bricks: Bricks,
}

/// Grids for some channels, and the slots for their crowded bricks.
pub(super) struct Workspace {
    pub grids: Buffer<Complex>,
    slots: Buffer<Complex>,
    pub channels: u32,
}

/// The samples of some channels, one channel after another.
#[derive(Clone, Copy)]
pub(super) struct Values<'a> {
    pub values: Ptr<'a>,
    /// A factor for each sample, which the channels share.
    pub weights: Option<&'a Buffer<f32>>,
    pub channels: u32,
}

impl Gridder {
    /// Finishes the stream.
    pub fn new(
        stream: &mut Stream,
        shape: Shape,
        interpolator: Interpolator,
        samples: Sorted,
    ) -> Result<Self> {
        let bricks = Bricks::new(stream, &shape, &samples)?;
        Ok(Self { shape, samples, interpolator, bricks })
    }

    /// The same interpolator for other samples.
    pub fn with_samples(&self, stream: &mut Stream, samples: Sorted) -> Result<Self> {
        Self::new(stream, self.shape, self.interpolator, samples)
    }

    pub fn workspace(&self, device: &Device, channels: u32) -> Result<Workspace> {
        Ok(Workspace {
            grids: device.buffer(self.shape.cells() * channels as usize)?,
            slots: device.buffer(self.slot_cells() * channels as usize)?,
            channels,
        })
    }

    /// Whether a workspace that was made for other samples has the slots for ours.
    pub fn suits(&self, workspace: &Workspace) -> bool {
        workspace.slots.len() >= self.slot_cells() * workspace.channels as usize
    }

    /// The bytes of a gridder and its workspace.
    pub fn bytes(shape: &Shape, samples: u32, channels: u32) -> u64 {
        let cells = shape.cells() as u64 + Bricks::slot_cells(shape, samples);
        Sorted::bytes(shape, samples)
            + Bricks::bytes(shape, samples)
            + 8 * cells * u64::from(channels)
    }

    /// Sets the samples from the grids.
    pub fn interpolate(
        &self,
        stream: &mut Stream,
        workspace: &Workspace,
        to: Values,
    ) -> Result<()> {
        let (shape, bricks, shared) = (&self.shape, &self.bricks, self.shared(to.channels));
        let (count, channel_groups) = (self.samples.count(), to.channels / shared);
        macro_rules! kernel {
            ($Shape:ident $(, $field:ident: $value:expr)*) => {
                &$Shape {
                    dimensions: shape.dimensions(),
                    taps: shape.taps,
                    channels: shared,
                    weighted: to.weights.is_some(),
                    xy: self.samples.xy.ptr(),
                    z_index: self.samples.z_index.ptr(),
                    grids: workspace.grids.ptr(),
                    sample_weights: to.weights.map_or(Ptr::UNUSED, Buffer::ptr),
                    values: to.values,
                    bin_starts: self.samples.bin_starts.ptr(),
                    parts_of_brick: bricks.parts_of_brick.ptr(),
                    slot_owners: bricks.slot_owners.ptr(),
                    slot_count: bricks.crowding.slots,
                    grid_size: signed(shape.grid),
                    count,
                    channel_groups,
                    interpolator: self.interpolator,
                    $($field: $value,)*
                }
            };
        }
        if stream.device.has_cpu_shapes() {
            let groups = count.div_ceil(stream.device.group_size::<InterpolateCpu>()[0]);
            stream.groups(groups * channel_groups, kernel!(InterpolateCpu))?;
        } else {
            let groups = bricks.parts(shape);
            stream.groups(groups * channel_groups, kernel!(InterpolateGpu, bin: shape.bin()))?;
        }
        self.count_traffic(stream, to);
        Ok(())
    }

    /// Sets the grids from the samples: the adjoint of [`Gridder::interpolate`].
    pub fn spread(&self, stream: &mut Stream, workspace: &Workspace, from: Values) -> Result<()> {
        let (shape, bricks, shared) = (&self.shape, &self.bricks, self.shared(from.channels));
        let channel_groups = from.channels / shared;
        let Crowding { bricks: crowded_count, slots } = bricks.crowding;
        macro_rules! kernel {
            ($Shape:ident, $target:expr, $slot_count:expr) => {
                &$Shape {
                    dimensions: shape.dimensions(),
                    taps: shape.taps,
                    bin: shape.bin(),
                    channels: shared,
                    weighted: from.weights.is_some(),
                    xy: self.samples.xy.ptr(),
                    z_index: self.samples.z_index.ptr(),
                    bin_starts: self.samples.bin_starts.ptr(),
                    parts_of_brick: bricks.parts_of_brick.ptr(),
                    slot_owners: bricks.slot_owners.ptr(),
                    values: from.values,
                    sample_weights: from.weights.map_or(Ptr::UNUSED, Buffer::ptr),
                    grids: $target.ptr(),
                    slots: workspace.slots.ptr(),
                    grid_size: signed(shape.grid),
                    slot_count: $slot_count,
                    count: self.samples.count(),
                    channel_groups,
                    interpolator: self.interpolator,
                }
            };
        }
        if stream.device.has_cpu_shapes() {
            // `GROUP_BRICKS` in `spread_cpu.comp`.
            let in_group = if shape.dimensions() == 3 { [4, 4, 2] } else { [8, 4, 1] };
            let groups: u32 = (0..3)
                .map(|axis| shape.grid[axis].div_ceil(bricks.side * in_group[axis]))
                .product();
            stream.groups(groups * channel_groups, kernel!(SpreadCpu, workspace.grids, 0))?;
            self.count_traffic(stream, from);
            let groups = slots.div_ceil(stream.device.group_size::<SpreadCpu>()[0]);
            stream.groups(groups * channel_groups, kernel!(SpreadCpu, workspace.slots, slots))?;
        } else {
            stream.groups(
                bricks.parts(shape) * channel_groups,
                kernel!(SpreadGpu, workspace.grids, slots),
            )?;
            self.count_traffic(stream, from);
        }
        let kernel = Merge {
            dimensions: shape.dimensions(),
            taps: shape.taps,
            bin: shape.bin(),
            brick: bricks.side,
            crowded: bricks.crowded.ptr(),
            parts_of_brick: bricks.parts_of_brick.ptr(),
            slots: workspace.slots.ptr(),
            grids: workspace.grids.ptr(),
            grid_size: signed(shape.grid),
            crowded_count,
            channels: from.channels,
        };
        stream.each(crowded_count * from.channels * bricks.side.pow(shape.dimensions()), &kernel)
    }

    /// Either direction moves each cell, each sorted sample and each value once.
    fn count_traffic(&self, stream: &mut Stream, Values { channels, weights, .. }: Values) {
        stream.moved(self.shape.cells() as u64, 8 * channels);
        stream.moved(self.samples.count(), 16 + 8 * channels + 4 * u32::from(weights.is_some()));
    }

    fn slot_cells(&self) -> usize {
        Bricks::slot_cells(&self.shape, self.samples.count()) as usize
    }

    fn shared(&self, channels: u32) -> u32 {
        let shares = self.shape.dimensions() == 2 && channels.is_multiple_of(SHARED_CHANNELS);
        if shares { SHARED_CHANNELS } else { 1 }
    }
}
