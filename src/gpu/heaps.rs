//! All of a device's memory: a buffer goes to the best heap that has room for it.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::{Mutex, Once};

use super::device::Core;
use super::driver_memory::{DriverAllocator, DriverMemory};
use super::memory_types::{Purpose, ranked};
use super::pool::{Lease, Pool, Request};
use super::{Device, DeviceKind};
use crate::{Error, Result};

/// A software device's heap is the host's memory, and is taken to have at least these bytes.
/// Lavapipe 22.3 reports 2 GiB on any machine.
const HOST_MEMORY: u64 = 8 << 30;

/// Bytes in a device's buffers, without the fixed space for staging and parameters, or the blocks
/// that are kept for later.
#[derive(Clone, Copy, Debug, Default)]
pub struct MemoryUsage {
    /// Now.
    pub current: u64,
    /// At most.
    pub peak: u64,
}

pub(super) struct Heaps {
    pools: Mutex<Pools>,
    pub usage: Mutex<MemoryUsage>,
    /// That buffers have begun to go to another heap.
    warning: Once,
    driver: Arc<DriverAllocator>,
    pub core: Arc<Core>,
}

struct Pools {
    /// One for each heap.
    all: Vec<Pool<DriverMemory>>,
    last_free: Instant,
}

/// The index of a heap, and a range in it.
pub(super) type Placement = (usize, Lease<DriverMemory>);

impl Heaps {
    pub fn new(core: &Arc<Core>) -> Result<Arc<Self>> {
        let heaps = core.adapter.memory.memory_heaps_as_slice().iter();
        let least = if core.adapter.info.kind == DeviceKind::Software { HOST_MEMORY } else { 0 };
        let all = heaps.map(|heap| Pool::new(heap.size.max(least))).collect();
        let pools = Mutex::new(Pools { all, last_free: Instant::now() });
        let driver = DriverAllocator::new(core)?;
        let (usage, warning) = Default::default();
        Ok(Arc::new(Self { pools, usage, warning, driver, core: core.clone() }))
    }

    /// `allowed` has a bit for each memory type. Vulkan makes it the same for all buffers of one
    /// usage, so a heap's blocks for one purpose are all of one type.
    pub fn allocate(&self, request: Request, allowed: u32) -> Result<Placement> {
        let adapter = &self.core.adapter;
        let types = ranked(&adapter.memory, allowed, request.purpose, adapter.shares_memory);
        let mut guard = self.pools.lock();
        let pools = &mut guard.all;
        let find = |pools: &mut [Pool<_>], is_last_resort| {
            types.iter().find_map(|&(memory_type, heap)| {
                let make = |size| self.driver.allocate(memory_type, size);
                Some((heap, pools[heap].allocate(request, is_last_resort, make)?))
            })
        };
        let placement = find(pools, false).or_else(|| {
            // Several heaps may draw on the same memory.
            pools.iter_mut().for_each(Pool::release);
            find(pools, true)
        });
        // A log callback in Python may collect garbage, and so free a buffer.
        drop(guard);
        let (name, size) = (&adapter.info.name, request.size);
        let is_second_best = placement.as_ref().is_some_and(|(heap, _)| *heap != types[0].1);
        if is_second_best && request.purpose == Purpose::Buffers {
            self.warning
                .call_once(|| log::warn!("{name}'s own memory is full; jobs may be slower"));
        }
        placement.ok_or_else(|| Error::OutOfMemory(format!("{name} cannot hold {size} more bytes")))
    }

    pub fn free(&self, (heap, lease): Placement) {
        let Pools { all, last_free } = &mut *self.pools.lock();
        let elapsed = std::mem::replace(last_free, Instant::now()).elapsed();
        all.iter_mut().for_each(|pool| pool.age(elapsed));
        all[heap].free(lease);
    }
}

impl Device {
    /// The bytes in this device's buffers. The peak starts again from the present with each call.
    pub fn take_memory_usage(&self) -> MemoryUsage {
        let mut usage = self.0.heaps.usage.lock();
        let restarted = MemoryUsage { peak: usage.current, ..*usage };
        std::mem::replace(&mut usage, restarted)
    }

    /// Gives the driver back the memory that is kept for later jobs.
    pub fn release_memory(&self) {
        self.0.idle.lock().clear();
        self.0.heaps.pools.lock().all.iter_mut().for_each(Pool::release);
    }
}
