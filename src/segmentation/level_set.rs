//! The level set on a temporally coherent active set (Roberts et al., HPG 2010).
//!
//! A step evolves the active points, commits those that changed, and selects the next active set
//! from their neighbours. The job is done when that set is empty.

use super::front::{BRICK, Front, LIST_GROUP_SIZE};
use super::schedule::{Batch, Costs};
use super::speed;
use crate::Result;
use crate::gpu::Stream;
use crate::shaders::segmentation::{Commit, Evolve, Select, Speed};

/// The lists; see `level_set.glsl`.
const ACTIVE_POINTS: usize = 0;
const WOKEN_WORDS: usize = 1;
const NEW_POINTS: usize = 2;
/// The share of the greatest stable time step that is taken.
const COURANT: f64 = 0.9;
/// A point wakes at most itself and those that share a face or an edge with it.
const MOST_WOKEN: u32 = 19;
/// An update takes about as long as the speeds of a brick take for this many taps.
const TAPS_IN_UPDATE: f32 = 30.0;

/// `taps` are read for each brick's speeds.
pub(super) fn costs(taps: f32) -> Costs {
    Costs {
        name: "level set",
        entries_in_group: LIST_GROUP_SIZE,
        reverses: false,
        brick: taps / TAPS_IN_UPDATE,
        new_bricks: 0.02,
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
    select(stream, batch, front, speeds, planted.saturating_mul(BRICK.pow(3)))
}

pub(super) fn record(
    stream: &mut Stream,
    batch: &Batch,
    front: &Front,
    speeds: &Speed,
    curvature_weight: f64,
) -> Result<()> {
    let active = front.seen.planned.count;
    let groups = active.div_ceil(LIST_GROUP_SIZE);
    (0..batch.steps).try_for_each(|_| {
        batch.run(stream, front.over_step(), groups, &evolve(front, curvature_weight))?;
        batch.run(stream, front.over_step(), groups, &commit(front))?;
        select(stream, batch, front, speeds, active)
    })
}

fn evolve(front: &Front, alpha: f64) -> Evolve<'_> {
    // Advection moves the front by up to √d points in unit time, and curvature diffuses it.
    let d = if front.lattice.size[2] == 1 { 2.0 } else { 3f64 };
    Evolve {
        speeds: front.speeds.ptr(),
        field: front.field.ptr(),
        active_points: front.lists[ACTIVE_POINTS].ptr(),
        pending: front.bits(|bits| &bits.pending),
        state: front.state.ptr(),
        lattice: front.lattice,
        time_step: (COURANT / ((1.0 - alpha) * d.sqrt() + alpha * 2.0 * d)) as f32,
        curvature_weight: alpha as f32,
    }
}

fn commit(front: &Front) -> Commit<'_> {
    Commit {
        field: front.field.ptr(),
        inside: front.bits(|bits| &bits.inside),
        woken: front.bits(|bits| &bits.woken),
        woken_words: front.lists[WOKEN_WORDS].ptr(),
        active_points: front.lists[ACTIVE_POINTS].ptr(),
        pending: front.bits(|bits| &bits.pending),
        state: front.state.ptr(),
        lattice: front.lattice,
    }
}

/// After at most `wakers` points have changed.
fn select(
    stream: &mut Stream,
    batch: &Batch,
    front: &Front,
    speeds: &Speed,
    wakers: u32,
) -> Result<()> {
    // The pending states have been committed, so their memory is free.
    let new_points = front.bits(|bits| &bits.pending);
    let kernel = Select {
        new_points,
        inside: front.bits(|bits| &bits.inside),
        woken: front.bits(|bits| &bits.woken),
        woken_words: front.lists[WOKEN_WORDS].ptr(),
        was_front: front.bits(|bits| &bits.was_front),
        active_points: front.lists[ACTIVE_POINTS].ptr(),
        state: front.state.ptr(),
        lattice: front.lattice,
    };
    let most = |list: usize| wakers.saturating_mul(MOST_WOKEN).min(front.lists[list].len() as u32);
    let groups = most(WOKEN_WORDS).div_ceil(LIST_GROUP_SIZE);
    batch.run(stream, front.over_list(WOKEN_WORDS), groups, &kernel)?;
    let speeds = Speed { active_list: ACTIVE_POINTS as i32, ..*speeds };
    speed::for_list(stream, batch, front, &speeds, (NEW_POINTS, new_points), most(ACTIVE_POINTS))
}
