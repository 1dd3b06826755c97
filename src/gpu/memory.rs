//! Vulkan buffers and the memory behind them.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use ash::vk;
use gpu_allocator::vulkan::{
    Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc,
};
use gpu_allocator::{AllocationError, AllocationSizes, MemoryLocation};
use parking_lot::Mutex;

use super::device::Core;
use crate::error::require;
use crate::{Error, Result};

/// Shaders read up to a `vec4` at a time, so buffers start and end on multiples of this.
const ALIGNMENT: u64 = 16;
/// The validation layer cannot follow device addresses. So under it, memory that the host can see
/// starts out as NaN, and has a guard of this many bytes after it that must stay so.
const GUARD: u64 = 4096;
const POISON: u8 = 0xff;
const MIB: u64 = 1 << 20;

/// Bytes in a device's buffers, without the fixed space for staging and parameters.
#[derive(Clone, Copy, Debug, Default)]
pub struct MemoryUsage {
    /// Now.
    pub current: u64,
    /// At most.
    pub peak: u64,
}

pub(super) struct Heap {
    // Declared before `core`, because it frees its blocks through the device.
    allocator: Mutex<Allocator>,
    usage: Mutex<MemoryUsage>,
    core: Arc<Core>,
}

impl Heap {
    pub fn new(core: &Arc<Core>) -> Result<Arc<Self>> {
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: core.instance.raw.clone(),
            device: core.raw.clone(),
            physical_device: core.adapter.raw,
            debug_settings: Default::default(),
            buffer_device_address: true,
            allocation_sizes: AllocationSizes::new(256 * MIB, 64 * MIB),
        });
        let allocator = Mutex::new(allocator.map_err(|error| Error::Internal(error.to_string()))?);
        Ok(Arc::new(Self { allocator, usage: Mutex::default(), core: core.clone() }))
    }

    pub fn take_usage(&self) -> MemoryUsage {
        let mut usage = self.usage.lock();
        let restarted = MemoryUsage { peak: usage.current, ..*usage };
        std::mem::replace(&mut usage, restarted)
    }
}

/// A buffer with memory bound to it.
pub(super) struct Memory {
    pub raw: vk::Buffer,
    pub address: u64,
    allocation: Allocation,
    /// The bytes that count towards [`MemoryUsage`].
    counted: u64,
    /// The bytes after those that must stay as they are.
    guard: Range<usize>,
    heap: Arc<Heap>,
}

impl Memory {
    pub fn new(heap: &Arc<Heap>, bytes: u64, location: MemoryLocation) -> Result<Self> {
        use vk::BufferUsageFlags as Usage;
        let Core { raw: device, adapter, .. } = &*heap.core;
        let limit = adapter.largest_buffer;
        require!(
            bytes <= limit,
            "the job needs a buffer of {bytes} bytes; this device allows {limit}"
        );
        let size = bytes.max(1).next_multiple_of(ALIGNMENT);
        let mut usage =
            Usage::STORAGE_BUFFER | Usage::SHADER_DEVICE_ADDRESS | Usage::INDIRECT_BUFFER;
        usage |= Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        if location == MemoryLocation::CpuToGpu {
            usage |= Usage::UNIFORM_BUFFER;
        }
        let is_guarded = location == MemoryLocation::GpuOnly && heap.core.instance.validates();
        let guard = if is_guarded { GUARD } else { 0 };
        let info = vk::BufferCreateInfo::default().size(size + guard).usage(usage);
        // SAFETY: the size is not zero, and device addresses are enabled.
        let raw = unsafe { device.create_buffer(&info, None) }?;
        let allocation = Allocation::default();
        let mut memory =
            Self { raw, address: 0, allocation, counted: 0, guard: 0..0, heap: heap.clone() };

        // SAFETY: the buffer was just made on this device.
        let needs = unsafe { device.get_buffer_memory_requirements(raw) };
        let allocation = heap.allocator.lock().allocate(&AllocationCreateDesc {
            name: "voxkiln",
            requirements: needs.alignment(needs.alignment.max(ALIGNMENT)),
            location,
            linear: true,
            allocation_scheme: AllocationScheme::GpuAllocatorManaged,
        });
        let full =
            || Error::OutOfMemory(format!("{} cannot hold {size} more bytes", adapter.info.name));
        memory.allocation = allocation.map_err(|error| match error {
            AllocationError::OutOfMemory => full(),
            // The allocator reports the host's lack of memory or of address space as these.
            AllocationError::Internal(cause) | AllocationError::FailedToMap(cause) => {
                Error::OutOfMemory(cause)
            }
            _ => Error::Internal(error.to_string()),
        })?;
        // Lavapipe 26.2 passes a failed mmap off as memory, at the address −1.
        if memory.allocation.mapped_ptr().is_some_and(|start| !start.cast::<u32>().is_aligned()) {
            return Err(full());
        }
        // SAFETY: the allocation meets the buffer's requirements, and nothing else is bound to it.
        memory.address = unsafe {
            device.bind_buffer_memory(
                raw,
                memory.allocation.memory(),
                memory.allocation.offset(),
            )?;
            device.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(raw))
        };
        #[cfg(target_os = "linux")]
        if let Some(bytes) = memory.allocation.mapped_slice_mut()
            && adapter.info.kind == super::DeviceKind::Software
        {
            ask_for_huge_pages(bytes);
        }
        if let Some(bytes) = memory.allocation.mapped_slice_mut().filter(|_| is_guarded) {
            bytes.fill(POISON);
            memory.guard = size as usize..bytes.len();
        }
        if location == MemoryLocation::GpuOnly {
            memory.counted = size;
            let mut usage = heap.usage.lock();
            usage.current += size;
            usage.peak = usage.peak.max(usage.current);
        }
        Ok(memory)
    }

    /// Where the host can reach device memory as quickly as its own, with no staging.
    pub fn shared(&self) -> Option<NonNull<u8>> {
        let quick = vk::MemoryPropertyFlags::HOST_COHERENT | vk::MemoryPropertyFlags::HOST_CACHED;
        let is_quick = self.allocation.memory_properties().contains(quick);
        let start = self.allocation.mapped_ptr().map(NonNull::cast);
        start.filter(|_| is_quick && self.heap.core.adapter.shares_memory)
    }

    /// The host's view of memory that is not `GpuOnly`. It is coherent.
    pub fn mapped(&mut self) -> &mut [u8] {
        self.allocation.mapped_slice_mut().expect("host-visible memory is mapped")
    }
}

/// A software device's memory is the process's own. In small pages, its faults and its misses of the
/// address cache take much of a large job's time.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages(bytes: &mut [u8]) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = bytes.as_ptr().align_offset(HUGE_PAGE).min(bytes.len());
    let whole = (bytes.len() - skipped) / HUGE_PAGE * HUGE_PAGE;
    if whole > 0 {
        // SAFETY: the range lies in `bytes`, and the advice changes no byte. It may be ignored.
        unsafe { libc::madvise(bytes[skipped..].as_mut_ptr().cast(), whole, libc::MADV_HUGEPAGE) };
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let guard =
            self.allocation.mapped_slice().map_or(&[][..], |bytes| &bytes[self.guard.clone()]);
        if guard.iter().any(|&byte| byte != POISON) {
            self.heap
                .core
                .instance
                .complain(format!("a write went past a buffer of {} bytes", self.counted));
        }
        // SAFETY: a stream holds every buffer that it has recorded until the device is done.
        unsafe { self.heap.core.raw.destroy_buffer(self.raw, None) };
        self.heap.usage.lock().current -= self.counted;
        if let Err(error) = self.heap.allocator.lock().free(std::mem::take(&mut self.allocation)) {
            log::error!("device memory was not freed: {error}");
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::gpu::{Device, DeviceKind, DeviceOptions};
    use crate::shaders::nufft::RealPart;

    #[test]
    fn validation_shows_unwritten_memory_and_a_write_past_a_buffer() {
        let device = Device::new(&DeviceOptions { validate: true, ..Default::default() }).unwrap();
        if device.info().kind != DeviceKind::Software {
            return; // The host cannot see a GPU's own memory.
        }
        let (values, parts) =
            (device.upload(&[[0f32; 2]; 5]).unwrap(), device.buffer::<f32>(4).unwrap());
        assert!(device.download(&parts).unwrap()[0].is_nan());
        let kernel = RealPart { values: values.ptr(), parts: parts.ptr(), count: 5 };
        device.run(|stream| stream.each(5, &kernel)).unwrap();
        drop(parts);
        assert!(device.download(&values).unwrap_err().to_string().contains("past a buffer"));
    }
}
