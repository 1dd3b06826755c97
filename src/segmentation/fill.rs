//! The monotone fill: a field of bytes only rises until nothing changes, and then only falls.
//!
//! Monotone updates of bounded integers must end, at a fixed point that does not depend on their
//! order. So there is no time step, tolerance or reinitialisation. The rule is in `fill.glsl`.

use super::front::{BRICK, Front, LIST_GROUP_SIZE};
use super::schedule::{Batch, Costs};
use super::speed;
use crate::Result;
use crate::gpu::{Device, Stream};
use crate::shaders::Lattice;
use crate::shaders::segmentation::{FillCpu, FillGpu, Speed};

/// A brick wakes at most itself and those at its faces.
const MOST_WOKEN: u32 = 7;
/// An update takes about as long as the speeds of a brick take for this many taps.
const TAPS_IN_UPDATE: f32 = 100.0;

/// `taps` are read for each brick's speeds.
pub(super) fn costs(device: &Device, lattice: &Lattice, taps: f32) -> Costs {
    let lanes = if device.has_cpu_shapes() { 1 } else { BRICK * lattice.brick_depth as u32 };
    Costs {
        name: "fill",
        entries_in_group: LIST_GROUP_SIZE / lanes,
        reverses: true,
        brick: taps / TAPS_IN_UPDATE,
        new_bricks: 0.5,
    }
}

/// Follows the planting of seeds in at most this many bricks.
pub(super) fn begin(
    stream: &mut Stream,
    batch: &Batch,
    front: &Front,
    speeds: &Speed,
    planted: u32,
) -> Result<()> {
    speeds_for(stream, batch, front, speeds, 0, planted)
}

pub(super) fn record(
    stream: &mut Stream,
    batch: &Batch,
    front: &Front,
    speeds: &Speed,
) -> Result<()> {
    let active = front.seen.planned.count;
    let groups = active.div_ceil(speeds.schedule.entries_in_group);
    for step in (front.seen.steps..).take(batch.steps as usize) {
        // It says which list, and which colour of bricks, has the step.
        let parity = step as usize % 2;
        macro_rules! fill {
            ($shape:ident) => {
                $shape {
                    depth: front.lattice.brick_depth as u32,
                    field: front.field.ptr(),
                    speeds: front.speeds.ptr(),
                    brick_flags: front.brick_flags.ptr(),
                    touched: front.touched.ptr(),
                    list: front.lists[parity].ptr(),
                    next_list: front.lists[1 - parity].ptr(),
                    state: front.state.ptr(),
                    lattice: front.lattice,
                    parity: parity as u32,
                }
            };
        }
        if stream.device.has_cpu_shapes() {
            batch.run(stream, front.over_step(), groups, &fill!(FillCpu))?;
        } else {
            batch.run(stream, front.over_step(), groups, &fill!(FillGpu))?;
        }
        speeds_for(stream, batch, front, speeds, 1 - parity, active)?;
    }
    Ok(())
}

/// For a list that at most `wakers` bricks have written.
fn speeds_for(
    stream: &mut Stream,
    batch: &Batch,
    front: &Front,
    speeds: &Speed,
    list: usize,
    wakers: u32,
) -> Result<()> {
    let most = (MOST_WOKEN * wakers).min(front.lists[list].len() as u32);
    let speeds = Speed { active_list: list as i32, ..*speeds };
    speed::for_list(stream, batch, front, &speeds, (list, front.lists[list].ptr()), most)
}
