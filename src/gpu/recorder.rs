//! A reusable command buffer, through which commands reach the queue.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ash::vk;

use super::backlog::{MAX_BLOCK, MAX_COMMANDS};
use super::command::Command;
use super::device::{Core, Shared};
use super::memory::Memory;
use super::pace::Piece;
use crate::Result;

/// How long a submission took.
pub(super) struct Timing {
    /// On the host, which includes any work of other threads before it.
    pub wait: Duration,
    /// On the device, if its timestamps work.
    pub busy: Option<f64>,
    /// On the device, for each piece. It is empty if they were not timed.
    pub seconds: Vec<f64>,
}

pub(super) struct Recorder {
    raw: vk::CommandBuffer,
    pool: vk::CommandPool,
    set: vk::DescriptorSet,
    descriptors: vk::DescriptorPool,
    timestamps: vk::QueryPool,
    fence: vk::Fence,
    core: Arc<Core>,
}

impl Recorder {
    /// `blocks` has each command's parameters.
    pub fn new(shared: &Shared, blocks: &Memory) -> Result<Self> {
        let (raw, pool, set, descriptors, timestamps, fence) = Default::default();
        let core = shared.core.clone();
        let mut this = Self { raw, pool, set, descriptors, timestamps, fence, core };
        let device = &shared.core.raw;
        let ty = vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC;
        let sizes = [vk::DescriptorPoolSize { ty, descriptor_count: 1 }];
        let layouts = [shared.pipelines.set_layout];
        let block =
            [vk::DescriptorBufferInfo::default().buffer(blocks.raw).range(MAX_BLOCK as u64)];
        // SAFETY: each info points to data that lives through its call, and to handles of this
        // device. If a call fails, `drop` destroys what was made before it.
        unsafe {
            let family = shared.core.adapter.queue_family;
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(family);
            this.pool = device.create_command_pool(&info, None)?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(this.pool);
            this.raw = device.allocate_command_buffers(&info.command_buffer_count(1))?[0];
            this.fence = device.create_fence(&Default::default(), None)?;

            let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            this.descriptors = device.create_descriptor_pool(&info, None)?;
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(this.descriptors);
            this.set = device.allocate_descriptor_sets(&info.set_layouts(&layouts))?[0];
            let write = vk::WriteDescriptorSet::default().dst_set(this.set).descriptor_type(ty);
            device.update_descriptor_sets(&[write.buffer_info(&block)], &[]);

            let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP);
            let info = info.query_count(MAX_COMMANDS as u32 + 1);
            this.timestamps = device.create_query_pool(&info, None)?;
        }
        Ok(this)
    }

    /// Runs pieces of commands in order, after everything before them on this device. Calls
    /// `meanwhile`, and waits.
    ///
    /// # Safety
    /// As for [`Command::write`].
    pub unsafe fn run(
        &mut self,
        shared: &Shared,
        commands: &[Command],
        pieces: &[Piece],
        is_timed: bool,
        meanwhile: impl FnOnce(),
    ) -> Result<Timing> {
        let Core { raw: device, adapter, .. } = &*self.core;
        let has_clock = adapter.timestamp_bits > 0;
        // One stamp comes first, and one after each piece or else after the last.
        let spans = if is_timed { pieces.len() } else { 1 };
        let mut stamps = vec![0u64; spans + 1];
        let once = vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT;
        let (compute, layout) = (vk::PipelineBindPoint::COMPUTE, shared.pipelines.layout);
        // SAFETY: the last run was waited for, so the pool's one buffer is not pending. The query
        // pool has room for every stamp, and the caller vouches for the commands.
        let wait = unsafe {
            device.reset_command_pool(self.pool, vk::CommandPoolResetFlags::empty())?;
            let info = vk::CommandBufferBeginInfo::default().flags(once);
            device.begin_command_buffer(self.raw, &info)?;
            if has_clock {
                device.cmd_reset_query_pool(self.raw, self.timestamps, 0, stamps.len() as u32);
            }
            self.barrier(has_clock.then_some(0));
            for (done, (index, parts)) in (1..).zip(pieces) {
                commands[*index].write(device, self.raw, parts.clone(), || {
                    let (sets, block) = ([self.set], [(index * MAX_BLOCK) as u32]);
                    device.cmd_bind_descriptor_sets(self.raw, compute, layout, 0, &sets, &block);
                });
                let is_stamped = has_clock && (is_timed || done == pieces.len());
                self.barrier(is_stamped.then_some(done.min(spans) as u32));
            }
            device.end_command_buffer(self.raw)?;

            let start = Instant::now();
            self.core.execute(self.raw, self.fence, meanwhile)?;
            let wait = start.elapsed();
            if has_clock {
                let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
                let read = device.get_query_pool_results(self.timestamps, 0, &mut stamps, flags);
                self.core.watch(read)?;
            }
            wait
        };
        let between = |span: &[u64]| adapter.seconds_between(span[0], span[1]);
        let seconds: Vec<_> = stamps.windows(2).filter(|_| has_clock).map(between).collect();
        let busy = Some(seconds.iter().sum()).filter(|&busy| busy > 0.0);
        Ok(Timing { wait, busy, seconds: if is_timed { seconds } else { Vec::new() } })
    }

    /// Nearly every kernel reads what the last one wrote, so one full barrier follows each.
    ///
    /// # Safety
    /// The buffer is recording, and the query for `stamp` has been reset.
    unsafe fn barrier(&self, stamp: Option<u32>) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let writes = Access::SHADER_WRITE | Access::TRANSFER_WRITE;
        let reads = Access::SHADER_READ | Access::TRANSFER_READ | Access::INDIRECT_COMMAND_READ;
        let barrier = [vk::MemoryBarrier::default()
            .src_access_mask(writes)
            .dst_access_mask(writes | reads | Access::HOST_READ)];
        let stages = Stage::COMPUTE_SHADER | Stage::TRANSFER | Stage::DRAW_INDIRECT;
        let (device, next, flags) = (&self.core.raw, stages | Stage::HOST, Default::default());
        // SAFETY: the caller vouches for the buffer and the query.
        unsafe {
            device.cmd_pipeline_barrier(self.raw, stages, next, flags, &barrier, &[], &[]);
            if let Some(stamp) = stamp {
                device.cmd_write_timestamp(self.raw, Stage::BOTTOM_OF_PIPE, self.timestamps, stamp);
            }
        }
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        let device = &self.core.raw;
        // SAFETY: every run was waited for, so nothing is pending; null handles are ignored.
        unsafe {
            device.destroy_query_pool(self.timestamps, None);
            device.destroy_descriptor_pool(self.descriptors, None);
            device.destroy_fence(self.fence, None);
            device.destroy_command_pool(self.pool, None);
        }
    }
}

#[cfg(test)]
mod tests {
    use ash::vk;

    use super::Recorder;
    use crate::gpu::memory_types::Purpose;
    use crate::gpu::{Device, DeviceOptions};

    /// Every other test counts on this.
    #[test]
    fn validation_fails_a_submission_with_a_missing_barrier() {
        let device = Device::new(&DeviceOptions { validate: true, ..Default::default() }).unwrap();
        let (buffer, core) = (device.buffer::<u32>(16).unwrap(), &device.0.core);
        let blocks = super::Memory::new(&device.0.heaps, 1024, Purpose::Parameters).unwrap();
        let recorder = Recorder::new(&device.0, &blocks).unwrap();
        // SAFETY: the recorder is new, and the buffer outlives the submission.
        let result = unsafe {
            let info = vk::CommandBufferBeginInfo::default();
            core.raw.begin_command_buffer(recorder.raw, &info).unwrap();
            core.raw.cmd_fill_buffer(recorder.raw, buffer.memory.raw, 0, 64, 1);
            core.raw.cmd_fill_buffer(recorder.raw, buffer.memory.raw, 0, 64, 2);
            core.raw.end_command_buffer(recorder.raw).unwrap();
            core.execute(recorder.raw, recorder.fence, || ())
        };
        assert!(result.unwrap_err().to_string().contains("WRITE_AFTER_WRITE"));
    }
}
