//! Keeps a front's submissions short, though only the device knows how large its steps are.
//!
//! A batch has many steps, and the device pauses before one that would overrun the batch's budget of
//! work; see `schedule.glsl`. A step that overruns it alone is dispatched by the host, in parts.

use super::front::Front;
use crate::Result;
use crate::gpu::{Device, Kernel, Ptr, Stream};
use crate::shaders::{FrontState, Schedule};

/// The steps in the first batch, and in the longest. Those past the end do nothing, but cost their
/// dispatches. On a CPU that is as much as a round trip, and on a GPU far less.
const STEPS_ON_GPU: [u32; 2] = [64, 240];
const STEPS_ON_CPU: [u32; 2] = [32, 32];
/// In between, a batch has this many times the steps so far.
const GROWTH: u32 = 3;

/// What a method's steps cost, in updates of one entry of its active set.
#[derive(Clone, Copy)]
pub(super) struct Costs {
    /// What the device remembers its capacity for such updates by.
    pub name: &'static str,
    /// The entries for each workgroup of a step's first kernel.
    pub entries_in_group: u32,
    /// Whether shrinking follows growth.
    pub reverses: bool,
    /// Of a new brick's speeds.
    pub brick: f32,
    /// The new bricks that an entry is likely to bring.
    pub new_bricks: f32,
}

/// Steps that are recorded together.
pub(super) struct Batch {
    pub steps: u32,
    /// Whether its one step is too large for a submission.
    is_cut: bool,
}

impl Costs {
    /// For the kernel that ends each step of the next batch.
    pub fn schedule(&self, device: &Device, state: &FrontState) -> Schedule {
        Schedule {
            entries_in_group: self.entries_in_group,
            reverses: self.reverses.into(),
            touched_before: state.touched.count,
            budget: device.capacity(self.name) as f32,
            brick_work: self.brick,
            entry_work: 1.0 + self.new_bricks * self.brick,
        }
    }

    /// Ends the front's pause, for at most `most` steps.
    pub fn resume(&self, stream: &mut Stream, front: &Front, most: u32) -> Result<Batch> {
        let (device, state) = (&stream.device, &front.seen);
        let Schedule { budget, entry_work, .. } = self.schedule(device, state);
        let fitting = (budget / (entry_work * state.planned.count as f32)) as u32;
        let [first, longest] = if device.has_cpu_shapes() { STEPS_ON_CPU } else { STEPS_ON_GPU };
        let usual = state.steps.saturating_mul(GROWTH).clamp(first, longest);
        assert!(longest as usize <= state.recent_counts.len());
        // The active set may be shrinking, and a pause costs little.
        let steps = usual.min(fitting.saturating_mul(GROWTH)).clamp(1, most);
        let resumed = FrontState { step: state.planned, paused: 0, updates: 0, ..*state };
        stream.update(&front.state, &[resumed])?;
        Ok(Batch { steps, is_cut: fitting == 0 })
    }

    /// Learns from a finished stream, whose batch took the front from one state to another.
    pub fn learn(&self, stream: &mut Stream, before: &FrontState, after: &FrontState) {
        let bricks = after.touched.count - before.touched.count;
        let (work, seconds) = (after.updates as f32 + self.brick * bricks as f32, stream.seconds());
        stream.device.learn_capacity(self.name, work as u32, seconds);
    }
}

impl Batch {
    /// Runs a kernel with the workgroups at `head`, of which there are at most `most`.
    pub fn run<K: Kernel>(
        &self,
        stream: &mut Stream,
        head: Ptr,
        most: u32,
        kernel: &K,
    ) -> Result<()> {
        const { assert!(K::DIVISIBLE) };
        if self.is_cut {
            // The stream knows a kernel's cost by its size, so there should be few sizes.
            stream.groups(most.next_power_of_two(), kernel)
        } else {
            stream.indirect(head, kernel)
        }
    }

    /// What follows the planting of seeds, whose lists have at most this much work.
    pub fn after_planting(device: &Device, costs: &Costs, bricks: u32) -> Self {
        let is_cut = bricks as f32 * costs.brick > device.capacity(costs.name) as f32;
        Self { steps: 0, is_cut }
    }
}
