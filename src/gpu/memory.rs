//! Vulkan buffers and the memory behind them.

use std::ptr::NonNull;
use std::sync::Arc;

use ash::vk;

use super::DeviceKind;
use super::device::Core;
use super::heaps::{Heaps, Placement};
use super::memory_types::Purpose;
use super::pool::Request;
use crate::Result;
use crate::error::require;

/// Shaders read up to a `vec4` at a time, so buffers start and end on multiples of this.
const ALIGNMENT: u64 = 16;
/// The validation layer cannot follow device addresses. So under it, memory that the host can see
/// starts out as NaN, and has a guard of this many bytes after it that must stay so.
const GUARD: u64 = 4096;
const POISON: u8 = 0xff;

/// What the host does to memory.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Read,
    Write,
}

/// A buffer with memory bound to it.
pub(super) struct Memory {
    pub raw: vk::Buffer,
    pub address: u64,
    /// `None` only while it is made or dropped.
    placement: Option<Placement>,
    /// The bytes that count towards the device's memory usage.
    counted: u64,
    /// Whether the bytes after those must stay as they are.
    is_guarded: bool,
    heaps: Arc<Heaps>,
}

impl Memory {
    pub fn new(heaps: &Arc<Heaps>, bytes: u64, purpose: Purpose) -> Result<Self> {
        use vk::BufferUsageFlags as Usage;
        let Core { raw: device, adapter, instance, .. } = &*heaps.core;
        let limit = adapter.largest_buffer();
        require!(
            bytes <= limit,
            "the job needs a buffer of {bytes} bytes; this device allows {limit}"
        );
        let size = bytes.max(1).next_multiple_of(ALIGNMENT);
        let mut usage =
            Usage::STORAGE_BUFFER | Usage::SHADER_DEVICE_ADDRESS | Usage::INDIRECT_BUFFER;
        usage |= Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        if purpose == Purpose::Parameters {
            usage |= Usage::UNIFORM_BUFFER;
        }
        let is_guarded = purpose == Purpose::Buffers && instance.validates();
        let guard = if is_guarded { GUARD } else { 0 };
        let info = vk::BufferCreateInfo::default().size(size + guard).usage(usage);
        // SAFETY: the size is not zero, and device addresses are enabled.
        let raw = unsafe { device.create_buffer(&info, None) }?;
        let (placement, heaps) = (None, heaps.clone());
        let mut memory = Self { raw, address: 0, placement, counted: 0, is_guarded: false, heaps };

        // SAFETY: the buffer was just made on this device.
        let needs = unsafe { device.get_buffer_memory_requirements(raw) };
        let request =
            Request { size: needs.size, alignment: needs.alignment.max(ALIGNMENT), purpose };
        let placement = memory.heaps.allocate(request, needs.memory_type_bits)?;
        let (_, lease) = memory.placement.insert(placement);
        // SAFETY: the range meets the buffer's requirements, and nothing else is bound to it.
        memory.address = unsafe {
            lease.memory.bind(raw, lease.range.start)?;
            device.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(raw))
        };
        if let Some(bytes) = memory.host_bytes() {
            if adapter.info.kind == DeviceKind::Software {
                ask_for_huge_pages(bytes);
            }
            if is_guarded {
                bytes.fill(POISON);
                memory.is_guarded = true;
            }
        }
        if purpose == Purpose::Buffers {
            memory.counted = size;
            let mut usage = memory.heaps.usage.lock();
            usage.current += size;
            usage.peak = usage.peak.max(usage.current);
        }
        Ok(memory)
    }

    /// Where the host can reach device memory as quickly as its own, with no staging. Memory that
    /// it does not cache, such as an integrated AMD GPU's, is quick only to write.
    pub fn in_place(&self, access: Access) -> Option<NonNull<u8>> {
        let is_quick = access == Access::Write || self.placement.as_ref()?.1.memory.is_cached();
        let start = self.host_view()?.cast();
        (is_quick && self.heaps.core.adapter.shares_memory).then_some(start)
    }

    /// The host's view of parameters or of staging memory. It is coherent.
    pub fn mapped(&mut self) -> &mut [u8] {
        self.host_bytes().expect("the host can see this memory")
    }

    fn host_bytes(&mut self) -> Option<&mut [u8]> {
        // SAFETY: the range is this buffer's alone. Submissions hold the buffers that they use, so
        // one that can be borrowed mutably is in none, or is a stream's own.
        self.host_view().map(|mut bytes| unsafe { bytes.as_mut() })
    }

    fn host_view(&self) -> Option<NonNull<[u8]>> {
        let (_, lease) = self.placement.as_ref()?;
        // SAFETY: the range lies inside the block, all of which is mapped.
        let start = unsafe { lease.memory.start()?.add(lease.range.start as usize) };
        Some(NonNull::slice_from_raw_parts(start, (lease.range.end - lease.range.start) as usize))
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

#[cfg(not(target_os = "linux"))]
fn ask_for_huge_pages(_: &mut [u8]) {}

impl Drop for Memory {
    fn drop(&mut self) {
        let size = self.counted;
        if self.is_guarded && self.mapped()[size as usize..].iter().any(|&byte| byte != POISON) {
            self.heaps
                .core
                .instance
                .complain(format!("a write went past a buffer of {size} bytes"));
        }
        // SAFETY: a stream holds every buffer that it has recorded until the device is done.
        unsafe { self.heaps.core.raw.destroy_buffer(self.raw, None) };
        self.heaps.usage.lock().current -= size;
        if let Some(placement) = self.placement.take() {
            self.heaps.free(placement);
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
