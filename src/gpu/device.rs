//! A logical device, and what all its users share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ash::{khr::portability_subset, vk};
use parking_lot::Mutex;

use super::KernelShapes;
use super::adapter::{Adapter, DeviceInfo};
use super::backlog::Backlog;
use super::capacity::Capacities;
use super::heaps::Heaps;
use super::instance::{Instance, offers};
use super::pace::Pace;
use super::pipelines::Pipelines;
use super::profile::Profile;
use super::tuner::Tuner;
use crate::error::require;
use crate::{Error, Result};

/// How to make a [`Device`].
#[derive(Clone, Debug, Default)]
pub struct DeviceOptions {
    /// An index into the list of devices, or part of a name. `VOXKILN_DEVICE` is the default.
    pub selector: Option<String>,
    /// Time every kernel.
    pub profile: bool,
    /// Run under the Khronos validation layer, and fail on its first message.
    pub validate: bool,
    /// `None` takes `VOXKILN_KERNEL_SHAPES`, or else the shapes that suit the device.
    pub kernel_shapes: Option<KernelShapes>,
    /// Use no optional feature, so that tests run the shaders that lesser devices do.
    pub baseline: bool,
}

/// A device that threads can share. Clones refer to the same device.
#[derive(Clone)]
pub struct Device(pub(super) Arc<Shared>);

pub(super) struct Shared {
    /// Those that no stream is using.
    pub idle: Mutex<Vec<Backlog>>,
    pub pipelines: Pipelines,
    pub pace: Pace,
    /// `None` where workgroups keep one size.
    pub tuner: Option<Tuner>,
    pub capacities: Capacities,
    pub profile: Profile,
    pub heaps: Arc<Heaps>,
    pub core: Arc<Core>,
}

impl Device {
    /// Opens a device.
    pub fn new(options: &DeviceOptions) -> Result<Self> {
        let instance = Instance::new(options.validate)?;
        let mut adapter = Adapter::choose(&instance, options)?;
        adapter.has_int64 &= !options.baseline;
        adapter.shares_memory &= !options.baseline;
        let DeviceInfo { name, driver, kind, .. } = &adapter.info;
        log::info!("using {name} ({driver})");
        require!(
            !options.profile || adapter.timestamp_bits > 0,
            "profile: {name} has no timestamps"
        );
        let (pace, profile) = (Pace::new(*kind), Profile::new(options.profile));
        let tuner = adapter.is_tuned.then(|| Tuner::new(adapter.most_lanes));
        let core = Arc::new(Core::new(instance, adapter)?);
        let (pipelines, heaps) = (Pipelines::new(&core)?, Heaps::new(&core)?);
        let (idle, capacities) = Default::default();
        Ok(Self(Arc::new(Shared {
            idle,
            pipelines,
            pace,
            tuner,
            capacities,
            profile,
            heaps,
            core,
        })))
    }

    /// Which device this is.
    pub fn info(&self) -> &DeviceInfo {
        &self.0.core.adapter.info
    }

    /// Whether kernels have [`KernelShapes::Cpu`].
    pub(crate) fn has_cpu_shapes(&self) -> bool {
        self.0.core.adapter.shapes == KernelShapes::Cpu
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// The Vulkan device and its queue. Every Vulkan object holds it, so it is destroyed last.
pub(super) struct Core {
    pub raw: ash::Device,
    pub adapter: Adapter,
    pub instance: Instance,
    queue: Mutex<vk::Queue>,
    lost: AtomicBool,
}

impl Core {
    fn new(instance: Instance, adapter: Adapter) -> Result<Self> {
        // SAFETY: the adapter came from this instance.
        let offered = unsafe { instance.raw.enumerate_device_extension_properties(adapter.raw) }?;
        // A device that offers the portability subset (MoltenVK) must have it enabled.
        let subset = offers(&offered, portability_subset::NAME);
        let extensions = Vec::from_iter(subset.then_some(portability_subset::NAME.as_ptr()));
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(adapter.queue_family)
            .queue_priorities(&[0.5])];
        let mut features = vk::PhysicalDeviceVulkan12Features::default()
            .buffer_device_address(true)
            .uniform_buffer_standard_layout(true);
        let optional = vk::PhysicalDeviceFeatures::default().shader_int64(adapter.has_int64);
        let info = vk::DeviceCreateInfo::default()
            .enabled_features(&optional)
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions)
            .push_next(&mut features);
        // SAFETY: the adapter has this queue family and these features, and Vulkan 1.2 makes
        // the standard layout mandatory.
        let (raw, queue) = unsafe {
            let raw = instance.raw.create_device(adapter.raw, &info, None)?;
            let queue = raw.get_device_queue(adapter.queue_family, 0);
            (raw, queue)
        };
        Ok(Self { raw, adapter, instance, queue: Mutex::new(queue), lost: AtomicBool::new(false) })
    }

    /// Submits a command buffer, calls `meanwhile`, and waits. However this ends, even in a panic,
    /// nothing is left pending.
    ///
    /// # Safety
    /// `commands` is executable, all that it refers to is alive, and `fence` is not in use.
    pub unsafe fn execute(
        &self,
        commands: vk::CommandBuffer,
        fence: vk::Fence,
        meanwhile: impl FnOnce(),
    ) -> Result<()> {
        self.check()?;
        let commands = [commands];
        let submits = [vk::SubmitInfo::default().command_buffers(&commands)];
        // SAFETY: the caller vouches for the arguments, and the lock guards the queue.
        unsafe {
            self.raw.reset_fences(&[fence])?;
            self.watch(self.raw.queue_submit(*self.queue.lock(), &submits, fence))?;
        }
        let pending = Pending { core: self, fence };
        meanwhile();
        drop(pending);
        self.check()
    }

    /// Fails once the device is lost, or the validation layer has said anything.
    pub fn check(&self) -> Result<()> {
        if self.lost.load(Ordering::Relaxed) {
            Err(Error::DeviceLost)
        } else {
            self.instance.check()
        }
    }

    /// Passes on the result of a call that may tell of the device's loss, which then sticks.
    pub fn watch(&self, result: ash::prelude::VkResult<()>) -> Result<()> {
        self.lost.fetch_or(result == Err(vk::Result::ERROR_DEVICE_LOST), Ordering::Relaxed);
        Ok(result?)
    }
}

/// A submission, which is waited for when this is dropped.
struct Pending<'a> {
    core: &'a Core,
    fence: vk::Fence,
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        let Core { raw, queue, lost, .. } = self.core;
        // SAFETY: the fence has been submitted, and the lock guards the queue.
        unsafe {
            if raw.wait_for_fences(&[self.fence], true, u64::MAX).is_err() {
                // The commands' buffers are about to be freed. Whatever this wait says, nobody
                // knows what the device has done, which is as good as lost.
                let _ = raw.queue_wait_idle(*queue.lock());
                lost.store(true, Ordering::Relaxed);
            }
        }
    }
}

impl Drop for Core {
    fn drop(&mut self) {
        // SAFETY: every submission was waited for, and every child held this `Core`.
        unsafe { self.raw.destroy_device(None) };
    }
}
