//! The level set on a temporally coherent active set (Roberts et al., HPG 2010).
//!
//! A step evolves the active points, commits those that changed, and selects the next active set
//! from their neighbours. The job is done when that set is empty.

use super::front::Front;
use super::speed;
use crate::Result;
use crate::gpu::Stream;
use crate::shaders::segmentation::{Commit, Evolve, Select, Speed};

/// The lists; see `level_set.glsl`.
const ACTIVE_POINTS: usize = 0;
const WOKEN_WORDS: usize = 1;
const EVOLVED_POINTS: usize = 2;
const NEW_POINTS: usize = 3;
/// The share of the greatest stable time step that is taken.
const COURANT: f64 = 0.9;

pub(super) struct LevelSet {
    curvature_weight: f64,
}

impl LevelSet {
    /// Follows the planting of the seeds.
    pub fn begin(
        stream: &mut Stream,
        front: &Front,
        speeds: &Speed,
        curvature_weight: f64,
    ) -> Result<Self> {
        select(stream, front, speeds)?;
        Ok(Self { curvature_weight })
    }

    pub fn record_step(&self, stream: &mut Stream, front: &Front, speeds: &Speed) -> Result<()> {
        self.evolve(stream, front)?;
        commit(stream, front)?;
        select(stream, front, speeds)
    }

    /// The points that wait for the next step.
    pub fn active(front: &Front) -> u32 {
        front.seen.lists[ACTIVE_POINTS].count
    }

    fn evolve(&self, stream: &mut Stream, front: &Front) -> Result<()> {
        // Advection moves the front by up to √d points in unit time, and curvature diffuses it.
        let (alpha, d) =
            (self.curvature_weight, if front.lattice.size[2] == 1 { 2.0 } else { 3f64 });
        let kernel = Evolve {
            speeds: front.speeds.ptr(),
            field: front.field.ptr(),
            active_points: front.lists[ACTIVE_POINTS].ptr(),
            pending: front.bits(|bits| &bits.pending),
            state: front.state.ptr(),
            lattice: front.lattice,
            time_step: (COURANT / ((1.0 - alpha) * d.sqrt() + alpha * 2.0 * d)) as f32,
            curvature_weight: alpha as f32,
        };
        stream.indirect(front.over_list(ACTIVE_POINTS), &kernel)
    }
}

fn commit(stream: &mut Stream, front: &Front) -> Result<()> {
    let kernel = Commit {
        field: front.field.ptr(),
        inside: front.bits(|bits| &bits.inside),
        woken: front.bits(|bits| &bits.woken),
        woken_words: front.lists[WOKEN_WORDS].ptr(),
        active_points: front.lists[ACTIVE_POINTS].ptr(),
        pending: front.bits(|bits| &bits.pending),
        state: front.state.ptr(),
        lattice: front.lattice,
    };
    stream.indirect(front.over_list(EVOLVED_POINTS), &kernel)
}

fn select(stream: &mut Stream, front: &Front, speeds: &Speed) -> Result<()> {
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
    stream.indirect(front.over_list(WOKEN_WORDS), &kernel)?;
    speed::for_list(stream, front, speeds, (NEW_POINTS, new_points), None)
}
