//! Records kernels in order, and runs them.

use ash::vk;

use super::commands::{Commands, GROUP_COUNTS, MAX_BLOCK, MAX_COMMANDS};
use super::{Device, Kernel, Ptr};
use crate::Result;
use crate::shaders::gpu::Gate;

/// The workgroups in a row when a long dispatch is folded into two dimensions. Devices may allow
/// as few as 65,535.
const GROUPS_IN_ROW: u32 = 32_768;

/// A sequence of kernels and transfers, each of which sees the effects of those before it.
///
/// Nothing is sure to have run until [`Stream::finish`] or a read returns.
pub(crate) struct Stream {
    /// `None` only while the stream is dropped.
    commands: Option<Commands>,
    /// How many [`Stream::when`] sections are open.
    depth: u32,
    pub device: Device,
}

impl Device {
    pub(crate) fn stream(&self) -> Result<Stream> {
        let idle = self.0.idle.lock().pop();
        let commands = Some(idle.map_or_else(|| Commands::new(&self.0), Ok)?);
        Ok(Stream { commands, depth: 0, device: self.clone() })
    }

    /// Records on a new stream, and finishes it.
    pub(crate) fn run<T>(&self, record: impl FnOnce(&mut Stream) -> Result<T>) -> Result<T> {
        let mut stream = self.stream()?;
        let result = record(&mut stream)?;
        stream.finish()?;
        Ok(result)
    }
}

impl Stream {
    /// Runs `kernel` with at least one invocation for each point of a box of this size.
    pub fn over<K: Kernel>(&mut self, size: [u32; 3], kernel: &K) -> Result<()> {
        self.grid(std::array::from_fn(|axis| size[axis].div_ceil(K::GROUP_SIZE[axis])), kernel)
    }

    /// Runs `kernel` with at least `count` values of `linear_index()`.
    pub fn each<K: Kernel>(&mut self, count: u32, kernel: &K) -> Result<()> {
        self.groups(count.div_ceil(K::GROUP_SIZE[0]), kernel)
    }

    /// Runs `kernel` with at least `count` values of `group_index()`; exactly that many up to
    /// `GROUPS_IN_ROW`.
    pub fn groups<K: Kernel>(&mut self, count: u32, kernel: &K) -> Result<()> {
        let rows = count.div_ceil(GROUPS_IN_ROW).max(1);
        self.grid([count.div_ceil(rows), rows, 1], kernel)
    }

    /// Runs `kernel` with the group counts that an earlier kernel left at `groups`.
    pub fn indirect<K: Kernel>(&mut self, groups: Ptr, kernel: &K) -> Result<()> {
        assert_eq!(self.depth, 0, "a section can skip only dispatches of a fixed size");
        self.make_room()?;
        self.commands().held.push(groups.memory().clone());
        self.dispatch(kernel, Groups::At(groups.memory().raw, groups.offset))
    }

    /// Records kernels that the device skips if the `uint` at `flag` is zero on reaching them.
    pub fn when(&mut self, flag: Ptr, section: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.make_room()?;
        let gate = self.commands().count();
        self.groups(1, &Gate { flag, counts: Ptr::UNUSED, first: 0, end: 0 })?;
        self.depth += 1;
        let recorded = section(self);
        self.depth -= 1;

        // Only now is it known which dispatches the gate must empty.
        let commands = self.commands();
        let (first, end) = (gate as u32 + 1, commands.count() as u32);
        let counts = Ptr { memory: None, offset: commands.group_counts.address };
        commands.encode(gate, &Gate { flag, counts, first, end });
        recorded
    }

    /// Records `step` this many times, for the device to skip once `running` is zero. It is not
    /// zero yet, so the first needs no section, and a long step on its own can be split.
    pub fn repeat(
        &mut self,
        times: u32,
        running: Ptr,
        mut step: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        (0..times)
            .try_for_each(|time| if time == 0 { step(self) } else { self.when(running, &mut step) })
    }

    /// Runs everything recorded so far, and waits for it.
    pub fn finish(&mut self) -> Result<()> {
        assert_eq!(self.depth, 0, "a section must fit in one submission");
        let device = self.device.clone();
        self.commands().execute(device.0.profile.as_ref())
    }

    pub(super) fn commands(&mut self) -> &mut Commands {
        self.commands.as_mut().expect("the stream is alive")
    }

    /// Submits early when half the commands are used. The other half is left for a section.
    pub(super) fn make_room(&mut self) -> Result<()> {
        if self.depth == 0 && self.commands().count() >= MAX_COMMANDS / 2 {
            self.finish()?;
        }
        Ok(())
    }

    /// Whether what is recorded now may be skipped. The stream cannot be finished then.
    pub fn in_section(&self) -> bool {
        self.depth > 0
    }

    /// Runs `kernel` with this many workgroups along each axis.
    pub fn grid<K: Kernel>(&mut self, groups: [u32; 3], kernel: &K) -> Result<()> {
        assert!(groups.iter().all(|&count| count <= u16::MAX.into()));
        if groups.contains(&0) {
            // The pipeline is still made, so that the next call, which may have work, does not wait.
            return self.device.0.pipelines.get(kernel).map(drop);
        }
        self.make_room()?;
        if self.depth == 0 {
            return self.dispatch(kernel, Groups::Fixed(groups));
        }
        let commands = self.commands();
        let offset = commands.count() * GROUP_COUNTS;
        let counts = bytemuck::bytes_of(&groups);
        commands.group_counts.mapped()[offset..][..counts.len()].copy_from_slice(counts);
        let table = commands.group_counts.raw;
        self.dispatch(kernel, Groups::At(table, offset as u64))
    }

    fn dispatch<K: Kernel>(&mut self, kernel: &K, groups: Groups) -> Result<()> {
        let pipelines = &self.device.0.pipelines;
        let (pipeline, layout) = (pipelines.get(kernel)?, pipelines.layout);
        let commands = self.commands();
        let (index, sets) = (commands.count(), [commands.set]);
        commands.encode(index, kernel);
        let (compute, block) = (vk::PipelineBindPoint::COMPUTE, [(index * MAX_BLOCK) as u32]);
        // SAFETY: the buffer is recording, the block was just written, and the buffers that it
        // points to are held. That a kernel stays inside them is up to its caller and its shader.
        commands.record(K::NAME, |device, buffer| unsafe {
            device.cmd_bind_pipeline(buffer, compute, pipeline);
            device.cmd_bind_descriptor_sets(buffer, compute, layout, 0, &sets, &block);
            match groups {
                Groups::Fixed([x, y, z]) => device.cmd_dispatch(buffer, x, y, z),
                Groups::At(counts, offset) => device.cmd_dispatch_indirect(buffer, counts, offset),
            }
        })
    }
}

enum Groups {
    Fixed([u32; 3]),
    At(vk::Buffer, u64),
}

impl Drop for Stream {
    fn drop(&mut self) {
        if let Some(mut commands) = self.commands.take() {
            commands.discard();
            self.device.0.idle.lock().push(commands);
        }
    }
}
