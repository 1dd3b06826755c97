//! Moves values between the samples and the oversampled grid.

use super::Complex;
use super::design::{BRICK, Shape};
use super::trajectory::Sorted;
use crate::Result;
use crate::gpu::{Buffer, Device, Ptr, Stream};
use crate::image::signed;
use crate::shaders::nufft::{Interpolate, Merge, Partition, Spread};
use crate::shaders::{Crowding, Interpolator};

/// A brick is not split into parts with fewer samples than this. A CPU has few cores to fill.
const SHORTEST_PART: u32 = 64;
const SHORTEST_PART_ON_CPU: u32 = 1024;
/// Samples in a round of the spreading loop. A GPU has the sums in registers, and few to spare.
const AT_ONCE: u32 = 2;
const AT_ONCE_ON_CPU: u32 = 4;
/// These two keep the loops below lavapipe's limit, which counts the rounds of 8 bricks together.
const LONGEST_PART: f64 = 8192.0;
const MOST_PARTS: u32 = 16_384;
/// Enough parts to keep a GPU busy on a small grid.
const FEWEST_SLOTS: u32 = 8192;
/// In 2D this many channels share each sample's weights. In 3D one fills the registers.
pub(super) const SHARED_CHANNELS: u32 = 4;

/// Sorted samples, and the parts in which each brick sums them.
#[derive(Clone)]
pub(super) struct Gridder {
    pub shape: Shape,
    pub samples: Sorted,
    interpolator: Interpolator,
    parts_of_brick: Buffer<u32>,
    slot_owners: Buffer<[u32; 2]>,
    crowded: Buffer<[u32; 2]>,
    crowding: Crowding,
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
        let (device, slots) = (stream.device.clone(), slot_count(&shape, samples.count()));
        let visits = most_visits(&shape, samples.count());
        let shortest = if device.has_cpu_shapes() { SHORTEST_PART_ON_CPU } else { SHORTEST_PART };
        let crowding = Crowding { bricks: 0, slots: 0 };
        let counters = stream.constant(&[crowding])?;
        let mut this = Self {
            shape,
            samples,
            interpolator,
            parts_of_brick: device.buffer(brick_count(&shape) as usize)?,
            slot_owners: device.buffer(slots as usize)?,
            crowded: device.buffer(slots as usize)?,
            crowding,
        };
        let kernel = Partition {
            dimensions: shape.dimensions(),
            taps: shape.taps,
            bin: shape.bin(),
            bin_starts: this.samples.bin_starts.ptr(),
            parts_of_brick: this.parts_of_brick.ptr(),
            slot_owners: this.slot_owners.ptr(),
            crowded: this.crowded.ptr(),
            crowding: counters.ptr(),
            grid_size: signed(shape.grid),
            // Each slot then stands for this many visits or more, so the slots cannot run out.
            visits_in_part: ((visits / f64::from(slots)).ceil() as u32).max(shortest),
            most_parts: MOST_PARTS,
        };
        stream.each(brick_count(&shape), &kernel)?;
        this.crowding = stream.get(&counters)?;
        Ok(this)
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
        let slots = u64::from(slot_count(shape, samples));
        let cells = shape.cells() as u64 + slots * u64::from(brick_cells(shape));
        let tables = 4 * u64::from(brick_count(shape)) + 16 * slots;
        Sorted::bytes(shape, samples) + tables + 8 * cells * u64::from(channels)
    }

    /// Sets the samples from the grids.
    pub fn interpolate(
        &self,
        stream: &mut Stream,
        workspace: &Workspace,
        to: Values,
    ) -> Result<()> {
        let (shared, count) = (self.shared(to.channels), self.samples.count());
        let kernel = Interpolate {
            dimensions: self.shape.dimensions(),
            taps: self.shape.taps,
            channels: shared,
            weighted: to.weights.is_some(),
            xy: self.samples.xy.ptr(),
            z_index: self.samples.z_index.ptr(),
            grids: workspace.grids.ptr(),
            sample_weights: to.weights.map_or(Ptr::UNUSED, Buffer::ptr),
            values: to.values,
            grid_size: signed(self.shape.grid),
            count,
            channel_groups: to.channels / shared,
            interpolator: self.interpolator,
        };
        let groups = count.div_ceil(stream.device.group_size::<Interpolate>()[0]);
        stream.groups(groups * kernel.channel_groups, &kernel)?;
        self.count_traffic(stream, to);
        Ok(())
    }

    /// Sets the grids from the samples: the adjoint of [`Gridder::interpolate`].
    pub fn spread(&self, stream: &mut Stream, workspace: &Workspace, from: Values) -> Result<()> {
        let (shape, shared) = (&self.shape, self.shared(from.channels));
        let channel_groups = from.channels / shared;
        let at_once = if stream.device.has_cpu_shapes() { AT_ONCE_ON_CPU } else { AT_ONCE };
        let spread = |target, slots| Spread {
            dimensions: shape.dimensions(),
            taps: shape.taps,
            bin: shape.bin(),
            channels: shared,
            weighted: from.weights.is_some(),
            at_once,
            xy: self.samples.xy.ptr(),
            z_index: self.samples.z_index.ptr(),
            bin_starts: self.samples.bin_starts.ptr(),
            parts_of_brick: self.parts_of_brick.ptr(),
            slot_owners: self.slot_owners.ptr(),
            values: from.values,
            sample_weights: from.weights.map_or(Ptr::UNUSED, Buffer::ptr),
            target,
            grid_size: signed(shape.grid),
            slots,
            count: self.samples.count(),
            channel_groups,
            interpolator: self.interpolator,
        };
        // `GROUP_BRICKS` in `spread.comp`.
        let in_group = if shape.dimensions() == 3 { [4, 4, 2] } else { [8, 4, 1] };
        let groups: u32 =
            (0..3).map(|axis| shape.grid[axis].div_ceil(BRICK * in_group[axis])).product();
        stream.groups(groups * channel_groups, &spread(workspace.grids.ptr(), 0))?;
        self.count_traffic(stream, from);

        let Crowding { bricks, slots } = self.crowding;
        let groups = slots.div_ceil(stream.device.group_size::<Spread>()[0]);
        stream.groups(groups * channel_groups, &spread(workspace.slots.ptr(), slots))?;
        let kernel = Merge {
            dimensions: shape.dimensions(),
            taps: shape.taps,
            bin: shape.bin(),
            crowded: self.crowded.ptr(),
            parts_of_brick: self.parts_of_brick.ptr(),
            slots: workspace.slots.ptr(),
            grids: workspace.grids.ptr(),
            grid_size: signed(shape.grid),
            crowded_count: bricks,
            channels: from.channels,
        };
        stream.each(bricks * from.channels * brick_cells(shape), &kernel)
    }

    /// Either direction moves each cell, each sorted sample and each value once.
    fn count_traffic(&self, stream: &mut Stream, Values { channels, weights, .. }: Values) {
        stream.moved(self.shape.cells() as u64, 8 * channels);
        stream.moved(self.samples.count(), 16 + 8 * channels + 4 * u32::from(weights.is_some()));
    }

    fn slot_cells(&self) -> usize {
        self.slot_owners.len() * brick_cells(&self.shape) as usize
    }

    fn shared(&self, channels: u32) -> u32 {
        let shares = self.shape.dimensions() == 2 && channels.is_multiple_of(SHARED_CHANNELS);
        if shares { SHARED_CHANNELS } else { 1 }
    }
}

fn brick_cells(shape: &Shape) -> u32 {
    BRICK.pow(shape.dimensions())
}

fn brick_count(shape: &Shape) -> u32 {
    shape.grid.iter().map(|side| side.div_ceil(BRICK)).product()
}

/// The visits of all samples, if each lies where the most bricks look at it.
fn most_visits(shape: &Shape, samples: u32) -> f64 {
    let across = 1 + (shape.taps - 1).div_ceil(BRICK);
    f64::from(samples) * f64::from(across.pow(shape.dimensions()))
}

/// The slots depend on the grid and not on the samples, until parts would grow too long.
fn slot_count(shape: &Shape, samples: u32) -> u32 {
    let needed = (most_visits(shape, samples) / LONGEST_PART).ceil() as u32;
    (brick_count(shape) / 4).max(FEWEST_SLOTS).max(needed)
}
