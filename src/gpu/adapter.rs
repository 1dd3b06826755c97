//! Lists the machine's Vulkan devices, ranks them, and picks one.

use ash::vk;

use super::instance::Instance;
use super::platform::Platform;
use super::{DeviceOptions, KernelShapes, Workgroups};
use crate::error::require;
use crate::{Error, Result};

/// Bytes of shared memory that a workgroup may use on every device that we accept.
const SHARED_MEMORY: u32 = 32 * 1024;
/// Drivers compute an offset from a device address in 32 bits.
const LARGEST_OFFSET: u64 = u32::MAX as u64;
/// Smaller workgroups would be too many.
const FEWEST_LANES: u32 = 64;
/// The major and minor version of the first MoltenVK that runs our shaders rightly.
const OLDEST_MOLTENVK: [u32; 2] = [1, 3];

/// What a device is. Better kinds come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DeviceKind {
    /// A GPU with its own memory.
    Discrete,
    /// A GPU that shares the host's memory.
    Integrated,
    /// A virtual GPU, or one of an unknown kind.
    Other,
    /// A driver that runs shaders on the CPU.
    Software,
}

/// A device as users see it.
#[derive(Clone, Debug)]
pub struct DeviceInfo {
    /// The position in [`list_devices`].
    pub index: usize,
    /// The driver's name for the device.
    pub name: String,
    /// The driver's name and version.
    pub driver: String,
    /// What the device is.
    pub kind: DeviceKind,
    /// The size of its largest memory heap, in bytes.
    pub memory: u64,
}

/// The devices that can run Voxkiln, best first.
pub fn list_devices() -> Result<Vec<DeviceInfo>> {
    let adapters = Adapter::usable(&Instance::new(false)?)?;
    Ok(adapters.into_iter().map(|adapter| adapter.info).collect())
}

pub(super) struct Adapter {
    pub info: DeviceInfo,
    pub raw: vk::PhysicalDevice,
    pub queue_family: u32,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    pub largest_allocation: u64,
    pub has_int64: bool,
    /// Whether the host may reach the device's buffers directly, where their memory allows it.
    pub shares_memory: bool,
    pub shapes: KernelShapes,
    pub workgroups: Workgroups,
    /// Whether those are only where a search by timing starts.
    pub is_tuned: bool,
    pub most_lanes: u32,
    /// Nanoseconds in a timestamp's tick.
    timestamp_period: f64,
    pub timestamp_bits: u32,
}

impl Adapter {
    /// The device with the index or the part of a name in the selector, or in `VOXKILN_DEVICE`,
    /// or else the best one.
    pub fn choose(instance: &Instance, options: &DeviceOptions) -> Result<Self> {
        let variable = std::env::var("VOXKILN_DEVICE").unwrap_or_default();
        let selector = options.selector.as_deref();
        let selector = selector.filter(|selector| !selector.is_empty()).unwrap_or(&variable);
        let mut adapters = Self::usable(instance)?;
        let named =
            |adapter: &Self| adapter.info.name.to_lowercase().contains(&selector.to_lowercase());
        let index = selector.parse().ok().filter(|&index| index < adapters.len());
        // "4090" is part of a name, but "1" must not find a 1 in one.
        let index =
            index.or_else(|| adapters.iter().position(named).filter(|_| selector.len() != 1));
        let chosen = index.map(|index| adapters.swap_remove(index)).ok_or_else(|| {
            let names =
                adapters.iter().map(|Self { info, .. }| format!("{}: {}", info.index, info.name));
            let names = names.collect::<Vec<_>>().join("; ");
            Error::NoDevice(format!("no device matches \"{selector}\"; the devices are {names}"))
        });
        chosen?.shaped(options.kernel_shapes)
    }

    /// The most bytes in one buffer.
    pub fn largest_buffer(&self) -> u64 {
        self.largest_allocation.min(LARGEST_OFFSET)
    }

    /// The time from one timestamp to a later one.
    pub fn seconds_between(&self, start: u64, end: u64) -> f64 {
        let ticks = end.wrapping_sub(start) & (u64::MAX >> (64 - self.timestamp_bits));
        ticks as f64 * self.timestamp_period * 1e-9
    }

    /// With the shapes that were asked for, and the workgroup size in `VOXKILN_WORKGROUP`, which
    /// pins it, so that a benchmark can sweep it.
    fn shaped(mut self, shapes: Option<KernelShapes>) -> Result<Self> {
        self.shapes = shapes.or(KernelShapes::from_environment()?).unwrap_or(self.shapes);
        let mut lanes = Workgroups::DEFAULT_LANES;
        self.is_tuned = self.shapes == KernelShapes::Gpu;
        if let Ok(text) = std::env::var("VOXKILN_WORKGROUP") {
            let most = self.most_lanes;
            self.is_tuned = false;
            lanes = text.parse().unwrap_or(0);
            require!(
                lanes.is_power_of_two() && (FEWEST_LANES..=most).contains(&lanes),
                "VOXKILN_WORKGROUP: \"{text}\" is not a power of two from {FEWEST_LANES} to {most}"
            );
        }
        self.workgroups = Workgroups::new(self.shapes, lanes);
        Ok(self)
    }

    fn usable(instance: &Instance) -> Result<Vec<Self>> {
        // SAFETY: the instance is alive. Loaders fail here when no driver has a device.
        let devices = unsafe { instance.raw.enumerate_physical_devices() }.unwrap_or_default();
        let (mut adapters, mut reasons) = (Vec::new(), String::new());
        for device in devices {
            match Self::inspect(&instance.raw, device) {
                Ok(adapter) => adapters.push(adapter),
                Err(reason) => {
                    log::warn!("{reason}");
                    reasons += &format!("{reason}; ");
                }
            }
        }
        if adapters.is_empty() {
            let advice = Platform::CURRENT.install_driver();
            return Err(Error::NoDevice(format!("no usable device: {reasons}{advice}")));
        }
        adapters.sort_by_key(|Self { info, .. }| (info.kind, std::cmp::Reverse(info.memory)));
        for (index, adapter) in adapters.iter_mut().enumerate() {
            adapter.info.index = index;
        }
        Ok(adapters)
    }

    /// Describes a device, or says why it cannot be used.
    fn inspect(
        instance: &ash::Instance,
        raw: vk::PhysicalDevice,
    ) -> std::result::Result<Self, String> {
        // SAFETY: `raw` came from this instance.
        let (properties, families, memory) = unsafe {
            (
                instance.get_physical_device_properties(raw),
                instance.get_physical_device_queue_family_properties(raw),
                instance.get_physical_device_memory_properties(raw),
            )
        };
        let name = properties.device_name_as_c_str().unwrap_or_default().to_string_lossy();
        let needs =
            |holds: bool, what: &str| holds.then_some(()).ok_or(format!("{name} lacks {what}"));
        needs(properties.api_version >= vk::API_VERSION_1_2, "Vulkan 1.2")?;

        let mut features = vk::PhysicalDeviceVulkan12Features::default();
        let mut driver = vk::PhysicalDeviceDriverProperties::default();
        let mut allocation = vk::PhysicalDeviceMaintenance3Properties::default();
        let mut subgroups = vk::PhysicalDeviceSubgroupProperties::default();
        // SAFETY: as above, and the device has Vulkan 1.2, which these structs belong to.
        let has_int64 = unsafe {
            let mut chain = vk::PhysicalDeviceFeatures2::default().push_next(&mut features);
            instance.get_physical_device_features2(raw, &mut chain);
            let has_int64 = chain.features.shader_int64 == vk::TRUE;
            let chain = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
            let mut chain = chain.push_next(&mut allocation).push_next(&mut subgroups);
            instance.get_physical_device_properties2(raw, &mut chain);
            has_int64
        };
        refuse_old_moltenvk(&name, &driver)?;
        // Lavapipe overruns its stack when it compiles 64-bit integers for more than 8 lanes.
        let is_wide =
            driver.driver_id == vk::DriverId::MESA_LLVMPIPE && subgroups.subgroup_size > 8;
        let has_int64 = has_int64 && !is_wide;
        let limits = &properties.limits;
        needs(features.buffer_device_address == vk::TRUE, "buffer device addresses")?;
        needs(limits.max_compute_shared_memory_size >= SHARED_MEMORY, "32 KB of shared memory")?;
        // A queue without graphics leaves the viewer's drawing alone.
        let has = |family: usize, flags| families[family].queue_flags.contains(flags);
        let computing = (0..families.len()).filter(|&family| has(family, vk::QueueFlags::COMPUTE));
        let family = computing.min_by_key(|&family| has(family, vk::QueueFlags::GRAPHICS));
        let family = family.ok_or(format!("{name} lacks a compute queue"))?;

        let kind = match properties.device_type {
            vk::PhysicalDeviceType::DISCRETE_GPU => DeviceKind::Discrete,
            vk::PhysicalDeviceType::INTEGRATED_GPU => DeviceKind::Integrated,
            vk::PhysicalDeviceType::CPU => DeviceKind::Software,
            _ => DeviceKind::Other,
        };
        // The CPU's shapes are lavapipe's. SwiftShader never finishes compiling them.
        let is_lavapipe =
            kind == DeviceKind::Software && driver.driver_id == vk::DriverId::MESA_LLVMPIPE;
        let shapes = if is_lavapipe { KernelShapes::Cpu } else { KernelShapes::Gpu };
        let driver = [driver.driver_name_as_c_str(), driver.driver_info_as_c_str()];
        let driver = driver.map(|text| text.unwrap_or_default().to_string_lossy()).join(" ");
        let heaps = memory.memory_heaps_as_slice().iter();
        let heaps = heaps.filter(|heap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
        let largest_heap = heaps.map(|heap| heap.size).max().unwrap_or(0);
        Ok(Self {
            info: DeviceInfo {
                index: 0,
                name: name.into_owned(),
                driver,
                kind,
                memory: largest_heap,
            },
            raw,
            queue_family: family as u32,
            has_int64,
            shares_memory: matches!(kind, DeviceKind::Integrated | DeviceKind::Software),
            shapes,
            workgroups: Workgroups::new(shapes, Workgroups::DEFAULT_LANES),
            is_tuned: false,
            most_lanes: limits.max_compute_work_group_size[0]
                .min(limits.max_compute_work_group_invocations),
            memory,
            largest_allocation: allocation.max_memory_allocation_size,
            timestamp_period: limits.timestamp_period.into(),
            timestamp_bits: families[family].timestamp_valid_bits,
        })
    }
}

/// `driverInfo` starts with MoltenVK's version as text. `driverVersion` has it in an encoding of
/// MoltenVK's own.
fn refuse_old_moltenvk(
    name: &str,
    driver: &vk::PhysicalDeviceDriverProperties,
) -> std::result::Result<(), String> {
    let version = driver.driver_info_as_c_str().unwrap_or_default().to_string_lossy();
    let numbers = version.split(|it: char| !it.is_ascii_digit()).map_while(|it| it.parse().ok());
    let numbers: Vec<u32> = numbers.collect();
    let is_old = numbers.first_chunk().is_some_and(|&numbers| numbers < OLDEST_MOLTENVK);
    if driver.driver_id == vk::DriverId::MOLTENVK && is_old {
        let [major, minor] = OLDEST_MOLTENVK;
        return Err(format!(
            "{name} has MoltenVK {version}, which ignores the constants that size a shader's \
             arrays, and so gives wrong results; update it to {major}.{minor} or later (Homebrew: \
             brew upgrade molten-vk)"
        ));
    }
    Ok(())
}
