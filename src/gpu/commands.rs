//! A reusable command buffer, with the host-visible memory that its commands read.

use std::sync::Arc;

use ash::vk;
use gpu_allocator::MemoryLocation;

use super::device::{Core, Shared};
use super::memory::Memory;
use super::profile::Profile;
use super::{Block, Kernel};
use crate::Result;

/// The most commands in one submission.
pub(super) const MAX_COMMANDS: usize = 4096;
/// The most bytes in a kernel's parameters.
pub(super) const MAX_BLOCK: usize = 1024;
/// The bytes of one indirect dispatch's group counts, as a `uvec4`.
pub(super) const GROUP_COUNTS: usize = 16;
/// The bytes that cross between host and device in one submission.
pub(super) const STAGING: usize = 8 << 20;

pub(super) struct Commands {
    /// One uniform block for each command, `MAX_BLOCK` apart, which suits any device's alignment.
    blocks: Memory,
    /// One set of group counts for each command.
    pub group_counts: Memory,
    pub staging: Memory,
    pub set: vk::DescriptorSet,
    /// The buffers that the recorded commands use.
    pub held: Vec<Arc<Memory>>,
    /// The names of the recorded commands.
    names: Vec<&'static str>,
    raw: vk::CommandBuffer,
    pool: vk::CommandPool,
    descriptors: vk::DescriptorPool,
    timestamps: Option<vk::QueryPool>,
    fence: vk::Fence,
    core: Arc<Core>,
}

impl Commands {
    pub fn new(shared: &Shared) -> Result<Self> {
        let memory = |bytes: usize, location| Memory::new(&shared.heap, bytes as u64, location);
        let mut this = Self {
            blocks: memory(MAX_COMMANDS * MAX_BLOCK, MemoryLocation::CpuToGpu)?,
            group_counts: memory(MAX_COMMANDS * GROUP_COUNTS, MemoryLocation::CpuToGpu)?,
            staging: memory(STAGING, MemoryLocation::GpuToCpu)?,
            set: Default::default(),
            held: Vec::new(),
            names: Vec::new(),
            raw: Default::default(),
            pool: Default::default(),
            descriptors: Default::default(),
            timestamps: None,
            fence: Default::default(),
            core: shared.core.clone(),
        };
        let device = &shared.core.raw;
        let ty = vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC;
        let sizes = [vk::DescriptorPoolSize { ty, descriptor_count: 1 }];
        let layouts = [shared.pipelines.set_layout];
        let block =
            [vk::DescriptorBufferInfo::default().buffer(this.blocks.raw).range(MAX_BLOCK as u64)];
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

            if shared.profile.is_some() {
                let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP);
                let info = info.query_count(MAX_COMMANDS as u32 + 1);
                this.timestamps = Some(device.create_query_pool(&info, None)?);
            }
        }
        Ok(this)
    }

    /// The number of commands recorded, which is also the index of the next one.
    pub fn count(&self) -> usize {
        self.names.len()
    }

    /// Writes the parameters of the command at `index`.
    pub fn encode<K: Kernel>(&mut self, index: usize, kernel: &K) {
        const { assert!(K::BLOCK_SIZE <= MAX_BLOCK) };
        let bytes = &mut self.blocks.mapped()[index * MAX_BLOCK..][..K::BLOCK_SIZE];
        kernel.encode(&mut Block { bytes, held: &mut self.held });
    }

    /// Records one command, ordered after everything before it on this device.
    pub fn record(
        &mut self,
        name: &'static str,
        command: impl FnOnce(&ash::Device, vk::CommandBuffer),
    ) -> Result<()> {
        assert!(self.count() < MAX_COMMANDS);
        if self.names.is_empty() {
            self.begin()?;
        }
        command(&self.core.raw, self.raw);
        self.names.push(name);
        self.barrier_and_stamp();
        Ok(())
    }

    /// Runs what was recorded, and waits for it.
    pub fn execute(&mut self, profile: Option<&Profile>) -> Result<()> {
        let (names, _held) = (std::mem::take(&mut self.names), std::mem::take(&mut self.held));
        if names.is_empty() {
            return Ok(());
        }
        let device = &self.core.raw;
        // SAFETY: the buffer is recording, and `_held` keeps its buffers until the wait is over.
        unsafe {
            device.end_command_buffer(self.raw)?;
            self.core.execute(self.raw, self.fence)?;
        }
        if let (Some(profile), Some(pool)) = (profile, self.timestamps) {
            let mut stamps = vec![0u64; names.len() + 1];
            let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
            // SAFETY: the finished submission wrote this many timestamps.
            unsafe { device.get_query_pool_results(pool, 0, &mut stamps, flags) }?;
            profile.add(&names, &stamps);
        }
        Ok(())
    }

    /// Forgets what was recorded.
    pub fn discard(&mut self) {
        self.names.clear();
        self.held.clear();
    }

    fn begin(&self) -> Result<()> {
        let device = &self.core.raw;
        let once = vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT;
        // SAFETY: `execute` waits, so the pool's one buffer is not pending.
        unsafe {
            device.reset_command_pool(self.pool, vk::CommandPoolResetFlags::empty())?;
            device.begin_command_buffer(
                self.raw,
                &vk::CommandBufferBeginInfo::default().flags(once),
            )?;
            if let Some(pool) = self.timestamps {
                device.cmd_reset_query_pool(self.raw, pool, 0, MAX_COMMANDS as u32 + 1);
            }
        }
        self.barrier_and_stamp();
        Ok(())
    }

    /// Nearly every kernel reads what the last one wrote, so one full barrier follows each.
    fn barrier_and_stamp(&self) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let writes = Access::SHADER_WRITE | Access::TRANSFER_WRITE;
        let reads = Access::SHADER_READ | Access::TRANSFER_READ | Access::INDIRECT_COMMAND_READ;
        let barrier = [vk::MemoryBarrier::default()
            .src_access_mask(writes)
            .dst_access_mask(writes | reads | Access::HOST_READ)];
        let stages = Stage::COMPUTE_SHADER | Stage::TRANSFER | Stage::DRAW_INDIRECT;
        let (device, next, flags) = (&self.core.raw, stages | Stage::HOST, Default::default());
        // SAFETY: the buffer is recording, and the pool has a query for each command and one more.
        unsafe {
            device.cmd_pipeline_barrier(self.raw, stages, next, flags, &barrier, &[], &[]);
            if let Some(pool) = self.timestamps {
                let query = self.count() as u32;
                device.cmd_write_timestamp(self.raw, Stage::BOTTOM_OF_PIPE, pool, query);
            }
        }
    }
}

impl Drop for Commands {
    fn drop(&mut self) {
        let device = &self.core.raw;
        // SAFETY: `execute` waits, so nothing is pending; null handles are ignored.
        unsafe {
            device.destroy_query_pool(self.timestamps.unwrap_or_default(), None);
            device.destroy_descriptor_pool(self.descriptors, None);
            device.destroy_fence(self.fence, None);
            device.destroy_command_pool(self.pool, None);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::gpu::{Device, DeviceKind, DeviceOptions};
    use crate::shaders::nufft::RealPart;

    /// Every other test counts on this.
    #[test]
    fn validation_fails_a_submission_with_a_missing_barrier() {
        let device = Device::new(&DeviceOptions { validate: true, ..Default::default() }).unwrap();
        let buffer = device.buffer::<u32>(16).unwrap();
        let result = device.run(|stream| {
            // SAFETY: the command buffer is recording, and the buffer outlives the submission.
            stream.commands().record("hazard", |device, commands| unsafe {
                device.cmd_fill_buffer(commands, buffer.memory.raw, 0, 64, 1);
                device.cmd_fill_buffer(commands, buffer.memory.raw, 0, 64, 2);
            })
        });
        assert!(result.unwrap_err().to_string().contains("WRITE_AFTER_WRITE"));
    }

    #[test]
    fn validation_shows_unwritten_memory_and_a_write_past_a_buffer() {
        let device = Device::new(&DeviceOptions { validate: true, ..Default::default() }).unwrap();
        if device.info().kind != DeviceKind::Software {
            return; // The host cannot see a GPU's own memory.
        }
        let (values, parts) =
            (device.upload(&[[0f32; 2]; 5]).unwrap(), device.buffer::<f32>(4).unwrap());
        assert!(device.download(&parts).unwrap()[0].is_nan());
        device
            .run(|stream| {
                stream.each(5, &RealPart { values: values.ptr(), parts: parts.ptr(), count: 5 })
            })
            .unwrap();
        drop(parts);
        assert!(device.download(&values).unwrap_err().to_string().contains("past a buffer"));
    }
}
