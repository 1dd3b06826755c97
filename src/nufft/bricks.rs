//! The tiles of the oversampled grid, and the parts that crowded ones are cut into; see
//! `bricks.glsl`.

use super::design::{SIDE_UNIT, Shape};
use super::trajectory::Sorted;
use crate::Result;
use crate::gpu::{Buffer, Stream};
use crate::image::signed;
use crate::shaders::Crowding;
use crate::shaders::nufft::Partition;

/// A brick's side: `BRICK` in `spread_gpu.comp` and `interpolate_gpu.comp`, and in `spread_cpu.comp`.
const SIDE: u32 = 8;
const SIDE_ON_CPU: u32 = 4;
/// A brick is not split into parts with fewer samples than this. A CPU has few cores to fill.
const SHORTEST_PART: u32 = 256;
const SHORTEST_PART_ON_CPU: u32 = 1024;
/// These two keep the loops below lavapipe's limit, which counts the rounds of 8 bricks together. A
/// GPU's parts can be 8 times as long, but have their loops to themselves.
const LONGEST_PART_ON_CPU: f64 = 8192.0;
const MOST_PARTS: u32 = 16_384;
/// Cells in the slots of a small grid, in 2D and in 3D: enough parts to keep a GPU busy.
const FEWEST_SLOT_CELLS: [u64; 2] = [1 << 17, 1 << 19];

/// How the samples that reach each brick are shared out.
#[derive(Clone)]
pub(super) struct Bricks {
    pub side: u32,
    pub parts_of_brick: Buffer<u32>,
    pub slot_owners: Buffer<[u32; 2]>,
    pub crowded: Buffer<[u32; 2]>,
    /// The crowded bricks, and the slots that are in use.
    pub crowding: Crowding,
}

impl Bricks {
    /// Finishes the stream.
    pub fn new(stream: &mut Stream, shape: &Shape, samples: &Sorted) -> Result<Self> {
        let device = stream.device.clone();
        let (side, shortest) = if device.has_cpu_shapes() {
            (SIDE_ON_CPU, SHORTEST_PART_ON_CPU)
        } else {
            (SIDE, SHORTEST_PART)
        };
        let crowding = Crowding { bricks: 0, slots: 0 };
        let counters = stream.constant(&[crowding])?;
        // The tables have the length for the smaller bricks, so that a plan's memory is the same on
        // every device.
        let most_slots = slot_count(shape, samples.count(), SIDE_ON_CPU) as usize;
        let mut this = Self {
            side,
            parts_of_brick: device.buffer(brick_count(shape, SIDE_ON_CPU) as usize)?,
            slot_owners: device.buffer(most_slots)?,
            crowded: device.buffer(most_slots)?,
            crowding,
        };
        let visits = most_visits(shape, samples.count(), side);
        let slots = f64::from(slot_count(shape, samples.count(), side));
        let kernel = Partition {
            dimensions: shape.dimensions(),
            taps: shape.taps,
            bin: shape.bin(),
            brick: side,
            bin_starts: samples.bin_starts.ptr(),
            parts_of_brick: this.parts_of_brick.ptr(),
            slot_owners: this.slot_owners.ptr(),
            crowded: this.crowded.ptr(),
            crowding: counters.ptr(),
            grid_size: signed(shape.grid),
            // Each slot then stands for this many visits or more, so the slots cannot run out.
            visits_in_part: ((visits / slots).ceil() as u32).max(shortest),
            most_parts: MOST_PARTS,
        };
        stream.each(brick_count(shape, side), &kernel)?;
        this.crowding = stream.get(&counters)?;
        Ok(this)
    }

    /// The first part of each brick, and the parts in slots.
    pub fn parts(&self, shape: &Shape) -> u32 {
        brick_count(shape, self.side) + self.crowding.slots
    }

    /// The bytes of the tables.
    pub fn bytes(shape: &Shape, samples: u32) -> u64 {
        4 * u64::from(brick_count(shape, SIDE_ON_CPU))
            + 16 * u64::from(slot_count(shape, samples, SIDE_ON_CPU))
    }

    /// The cells in all slots of one channel, for bricks of either side. They depend on the grid and
    /// not on the samples, until parts would grow too long.
    pub fn slot_cells(shape: &Shape, samples: u32) -> u64 {
        let [small, large] =
            [SIDE_ON_CPU, SIDE].map(|side| u64::from(side.pow(shape.dimensions())));
        let needed = (most_visits(shape, samples, SIDE_ON_CPU) / LONGEST_PART_ON_CPU).ceil() as u64;
        let fewest = FEWEST_SLOT_CELLS[shape.dimensions() as usize - 2];
        (shape.cells() as u64 / 4).max(fewest).max(needed * small).next_multiple_of(large)
    }
}

fn brick_count(shape: &Shape, side: u32) -> u32 {
    shape.grid.iter().map(|cells| cells.div_ceil(side)).product()
}

fn slot_count(shape: &Shape, samples: u32, side: u32) -> u32 {
    (Bricks::slot_cells(shape, samples) / u64::from(side.pow(shape.dimensions()))) as u32
}

/// The visits of all samples, if each lies where the most bricks look at it.
fn most_visits(shape: &Shape, samples: u32, side: u32) -> f64 {
    let across = |&cells: &u32| {
        let narrowest = if cells.is_multiple_of(side) { side } else { SIDE_UNIT };
        f64::from(1 + (shape.taps - 1).div_ceil(narrowest))
    };
    f64::from(samples)
        * shape.grid[..shape.dimensions() as usize].iter().map(across).product::<f64>()
}
