//! The monotone fill: a field of bytes only rises until nothing changes, and then only falls.
//!
//! Monotone updates of bounded integers must end, at a fixed point that does not depend on their
//! order. So there is no time step, tolerance or reinitialisation. The rule is in `fill.comp`.

use super::front::Front;
use super::speed;
use crate::Result;
use crate::gpu::Stream;
use crate::shaders::segmentation::{self, Speed, WakeTouched};

pub(super) struct Fill {
    /// Which list, and which colour of bricks, has the next step.
    parity: usize,
    grows: bool,
}

impl Fill {
    /// Follows the planting of the seeds.
    pub fn begin(stream: &mut Stream, front: &Front, speeds: &Speed) -> Result<Self> {
        speed::for_list(stream, front, speeds, (0, front.lists[0].ptr()), None)?;
        Ok(Self { parity: 0, grows: true })
    }

    pub fn record_step(
        &mut self,
        stream: &mut Stream,
        front: &Front,
        speeds: &Speed,
    ) -> Result<()> {
        let (own, next) = (self.parity, 1 - self.parity);
        let kernel = segmentation::Fill {
            depth: front.lattice.brick_depth as u32,
            field: front.field.ptr(),
            speeds: front.speeds.ptr(),
            brick_flags: front.brick_flags.ptr(),
            list: front.lists[own].ptr(),
            next_list: front.lists[next].ptr(),
            state: front.state.ptr(),
            lattice: front.lattice,
            parity: own as u32,
            grows: self.grows.into(),
        };
        stream.indirect(front.over_list(own), &kernel)?;
        self.parity = next;
        speed::for_list(stream, front, speeds, (next, front.lists[next].ptr()), Some(own))
    }

    /// The bricks that wait for the next step.
    pub fn active(&self, front: &Front) -> u32 {
        front.seen.lists[self.parity].count
    }

    /// Turns from growing to shrinking if nothing is active. Returns whether it did.
    pub fn turn(&mut self, stream: &mut Stream, front: &Front) -> Result<bool> {
        if !self.grows || self.active(front) > 0 {
            return Ok(false);
        }
        // Back to even, so that the steps do not depend on how many empty ones were recorded.
        *self = Self { parity: 0, grows: false };
        let kernel = WakeTouched {
            brick_flags: front.brick_flags.ptr(),
            touched: front.touched.ptr(),
            list: front.lists[0].ptr(),
            state: front.state.ptr(),
            lattice: front.lattice,
        };
        stream.indirect(front.over_touched(), &kernel)?;
        Ok(true)
    }
}
