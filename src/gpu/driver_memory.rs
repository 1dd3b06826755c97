//! Whole blocks of memory, as the driver gives them.

use std::ptr::NonNull;
use std::sync::Arc;

use ash::vk;
use gpu_allocator::vulkan::{
    Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc,
};
use gpu_allocator::{AllocationSizes, MemoryLocation};
use parking_lot::Mutex;

use super::device::Core;
use super::memory_types::MAPPED;
use super::pool::SMALLEST_BLOCK;
use crate::{Error, Result};

/// gpu-allocator passes any larger request straight to the driver, and so keeps nothing itself.
const ALLOCATOR_BLOCK: u64 = SMALLEST_BLOCK / 2;

pub(super) struct DriverAllocator {
    // Declared before `core`, because it frees through the device.
    allocator: Mutex<Allocator>,
    core: Arc<Core>,
}

pub(super) struct DriverMemory {
    allocation: Allocation,
    source: Arc<DriverAllocator>,
}

impl DriverAllocator {
    pub fn new(core: &Arc<Core>) -> Result<Arc<Self>> {
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: core.instance.raw.clone(),
            device: core.raw.clone(),
            physical_device: core.adapter.raw,
            debug_settings: Default::default(),
            buffer_device_address: true,
            allocation_sizes: AllocationSizes::new(ALLOCATOR_BLOCK, ALLOCATOR_BLOCK),
        });
        let allocator = Mutex::new(allocator.map_err(|error| Error::Internal(error.to_string()))?);
        Ok(Arc::new(Self { allocator, core: core.clone() }))
    }

    /// A block of the memory type at this index, unless memory or address space is lacking.
    pub fn allocate(self: &Arc<Self>, memory_type: u32, size: u64) -> Option<DriverMemory> {
        if size > self.core.adapter.largest_allocation {
            return None;
        }
        let memory_type_bits = 1 << memory_type;
        let allocation = self.allocator.lock().allocate(&AllocationCreateDesc {
            name: "voxkiln",
            requirements: vk::MemoryRequirements { size, alignment: 1, memory_type_bits },
            location: MemoryLocation::Unknown,
            linear: true,
            allocation_scheme: AllocationScheme::GpuAllocatorManaged,
        });
        let memory = DriverMemory { allocation: allocation.ok()?, source: self.clone() };
        // Lavapipe 26.2 passes a failed mmap off as memory, at the address −1.
        memory.start().is_none_or(|start| start.cast::<u32>().is_aligned()).then_some(memory)
    }
}

impl DriverMemory {
    /// Binds a buffer to the range at `offset`.
    ///
    /// # Safety
    /// The buffer is this device's and unbound, and the range meets its requirements.
    pub unsafe fn bind(&self, buffer: vk::Buffer, offset: u64) -> Result<()> {
        let (device, offset) = (&self.source.core.raw, self.allocation.offset() + offset);
        // SAFETY: the caller vouches for the buffer, and the memory is alive.
        Ok(unsafe { device.bind_buffer_memory(buffer, self.allocation.memory(), offset) }?)
    }

    /// Where the host sees it, if it does so coherently.
    pub fn start(&self) -> Option<NonNull<u8>> {
        let is_coherent = self.allocation.memory_properties().contains(MAPPED);
        self.allocation.mapped_ptr().filter(|_| is_coherent).map(NonNull::cast)
    }

    /// Whether the host reads it as quickly as its own memory.
    pub fn is_cached(&self) -> bool {
        self.allocation.memory_properties().contains(vk::MemoryPropertyFlags::HOST_CACHED)
    }
}

impl Drop for DriverMemory {
    fn drop(&mut self) {
        if let Err(error) = self.source.allocator.lock().free(std::mem::take(&mut self.allocation))
        {
            log::error!("device memory was not freed: {error}");
        }
    }
}
