//! Devices.

use std::mem::MaybeUninit;

use libc::c_char;

use super::arguments::{choice, fixed_text, optional_text, put, put_list, required};
use super::handles::{destroy, held, put_handle};
use super::status::{boundary, voxkiln_status};
use super::versioned::{Options, init_options, put_struct, read_options, versions};
use crate::Error;
use crate::gpu::{Device, DeviceInfo, DeviceKind, DeviceOptions, KernelShapes, list_devices};

/// A Vulkan device. Threads may share it. Whatever is made from it keeps it alive, so handles can
/// be destroyed in any order.
pub struct voxkiln_device(pub(super) Device);

/// What a device is.
pub type voxkiln_device_kind = i32;
/// A GPU with its own memory.
pub const VOXKILN_DEVICE_DISCRETE: voxkiln_device_kind = 0;
/// A GPU that shares the host's memory.
pub const VOXKILN_DEVICE_INTEGRATED: voxkiln_device_kind = 1;
/// A virtual GPU, or one of an unknown kind.
pub const VOXKILN_DEVICE_OTHER: voxkiln_device_kind = 2;
/// A driver that runs on the CPU, such as lavapipe.
pub const VOXKILN_DEVICE_SOFTWARE: voxkiln_device_kind = 3;

/// A device as users see it.
#[repr(C)]
pub struct voxkiln_device_info {
    /// The driver's name for the device.
    pub name: [c_char; 256],
    /// The driver's name and version.
    pub driver: [c_char; 256],
    /// The size of its largest memory heap, in bytes.
    pub memory: u64,
    /// Its place in the list of devices.
    pub index: u32,
    /// What it is.
    pub kind: voxkiln_device_kind,
}
versions!(voxkiln_device_info: kind);

impl From<&DeviceInfo> for voxkiln_device_info {
    fn from(info: &DeviceInfo) -> Self {
        let kind = match info.kind {
            DeviceKind::Discrete => VOXKILN_DEVICE_DISCRETE,
            DeviceKind::Integrated => VOXKILN_DEVICE_INTEGRATED,
            DeviceKind::Other => VOXKILN_DEVICE_OTHER,
            DeviceKind::Software => VOXKILN_DEVICE_SOFTWARE,
        };
        let (name, driver) = (fixed_text(&info.name), fixed_text(&info.driver));
        Self { name, driver, memory: info.memory, index: info.index as u32, kind }
    }
}

/// How kernels share out their work. Results differ only by rounding, and a fill
/// ends with the same mask, after another number of steps.
pub type voxkiln_kernel_shapes = i64;
/// Those that the variable `VOXKILN_KERNEL_SHAPES` names (`gpu` or `cpu`), or else the quicker.
pub const VOXKILN_KERNEL_SHAPES_DEFAULT: voxkiln_kernel_shapes = 0;
/// Many small invocations. This is the default on every device but lavapipe.
pub const VOXKILN_KERNEL_SHAPES_GPU: voxkiln_kernel_shapes = 1;
/// Few large invocations, for lavapipe alone. A GPU runs them slowly, and SwiftShader may never
/// finish compiling them.
pub const VOXKILN_KERNEL_SHAPES_CPU: voxkiln_kernel_shapes = 2;

/// How to make a device.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct voxkiln_device_options {
    /// Set by the initialiser.
    pub struct_size: usize,
    /// An index into the list of devices, or part of a name. Null, the default, takes the variable
    /// `VOXKILN_DEVICE`, or else the first device.
    pub selector: *const c_char,
    /// Not zero to time every kernel; see `voxkiln_device_take_profile`.
    pub profile: i32,
    /// Not zero to run under the Khronos validation layer, and to fail on any message of it. The
    /// variable `VOXKILN_VALIDATE=1` does the same.
    pub validate: i32,
    /// Lets a machine without a GPU test the kernels that a GPU runs.
    pub kernel_shapes: voxkiln_kernel_shapes,
}
versions!(voxkiln_device_options: validate, kernel_shapes);

impl Options for voxkiln_device_options {
    fn defaults() -> Self {
        let kernel_shapes = VOXKILN_KERNEL_SHAPES_DEFAULT;
        Self { struct_size: 0, selector: std::ptr::null(), profile: 0, validate: 0, kernel_shapes }
    }
}

/// The time that a device spent in one kernel.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct voxkiln_kernel_time {
    /// The shader's name, or the kind of transfer.
    pub name: [c_char; 64],
    /// How often it ran.
    pub calls: u64,
    /// The sum over all calls.
    pub seconds: f64,
    /// The least that those calls read and wrote, in bytes; 0 where that is not counted.
    pub bytes: u64,
}

/// Counts the devices that can be used. They are listed best first: GPUs, then software. Without
/// any, this fails with a message that says what to install.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_device_count(count: Option<&mut MaybeUninit<u32>>) -> voxkiln_status {
    boundary(|| put(count, "count", || Ok(list_devices()?.len() as u32)))
}

/// Describes a device of the list. `size` is `sizeof *info`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_device_describe(
    index: u32,
    info: *mut voxkiln_device_info,
    size: usize,
) -> voxkiln_status {
    let describe = || {
        let missing = Error::Argument(format!("index: there is no device {index}"));
        list_devices()?.get(index as usize).map(Into::into).ok_or(missing)
    };
    // SAFETY: the host gives the size of its struct.
    boundary(|| unsafe { put_struct(info, size, "info", describe) })
}

/// Sets the defaults. `size` is `sizeof *options`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_device_options_init(
    options: *mut voxkiln_device_options,
    size: usize,
) -> voxkiln_status {
    // SAFETY: the host gives the size of its struct.
    boundary(|| unsafe { init_options(options, size) })
}

/// Opens a device. `options` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_device_create(
    options: *const voxkiln_device_options,
    device: Option<&mut MaybeUninit<*mut voxkiln_device>>,
) -> voxkiln_status {
    boundary(|| {
        // SAFETY: the host's options are valid.
        let options = unsafe { read_options(options) }?;
        // SAFETY: and so is their text.
        let selector = unsafe { optional_text(options.selector) };
        let shapes = [
            (VOXKILN_KERNEL_SHAPES_DEFAULT, None),
            (VOXKILN_KERNEL_SHAPES_GPU, Some(KernelShapes::Gpu)),
            (VOXKILN_KERNEL_SHAPES_CPU, Some(KernelShapes::Cpu)),
        ];
        let options = DeviceOptions {
            selector,
            profile: options.profile != 0,
            validate: options.validate != 0,
            kernel_shapes: choice("kernel_shapes", options.kernel_shapes, &shapes)?,
            baseline: false,
        };
        put_handle(device, "device", || Device::new(&options).map(voxkiln_device))
    })
}

/// Gives a device up. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_device_destroy(device: *mut voxkiln_device) {
    destroy(device);
}

/// Says which device this is. `size` is `sizeof *info`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_device_get_info(
    device: *const voxkiln_device,
    info: *mut voxkiln_device_info,
    size: usize,
) -> voxkiln_status {
    // SAFETY: the host gives the size of its struct.
    boundary(|| unsafe {
        put_struct(info, size, "info", || Ok(held(device, "device")?.0.info().into()))
    })
}

/// The bytes in the device's images, buffers and contexts: now, and at most since the last call.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_device_take_memory_usage(
    device: *const voxkiln_device,
    current: Option<&mut MaybeUninit<u64>>,
    peak: Option<&mut MaybeUninit<u64>>,
) -> voxkiln_status {
    boundary(|| {
        let (current, peak) = (required(current, "current")?, required(peak, "peak")?);
        let usage = held(device, "device")?.0.take_memory_usage();
        current.write(usage.current);
        peak.write(usage.peak);
        Ok(())
    })
}

/// Gives the driver back the memory that the device keeps for later jobs: up to a quarter of a
/// GPU's. Call this when the host needs that memory. Every handle stays valid.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_device_release_memory(device: *const voxkiln_device) -> voxkiln_status {
    boundary(|| held(device, "device").map(|device| device.0.release_memory()))
}

/// The time in each kernel since the last call, longest first. Writes up to `capacity` entries,
/// and sets `count` to how many there were. The device must have been made with `profile`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_device_take_profile(
    device: *const voxkiln_device,
    kernels: *mut voxkiln_kernel_time,
    capacity: u64,
    count: Option<&mut MaybeUninit<u64>>,
) -> voxkiln_status {
    boundary(|| {
        let times = held(device, "device")?.0.take_profile();
        let times = times.ok_or(Error::State("the device was made without `profile`".into()))?;
        let times = times.iter().map(|time| voxkiln_kernel_time {
            name: fixed_text(time.name),
            calls: time.calls,
            seconds: time.seconds,
            bytes: time.bytes,
        });
        // SAFETY: the host gives the length of its array.
        unsafe { put_list(&times.collect::<Vec<_>>(), (kernels, "kernels"), capacity, count) }
    })
}

/// How many submissions the device has had since the last call, and the longest one's seconds.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_device_take_submissions(
    device: *const voxkiln_device,
    count: Option<&mut MaybeUninit<u64>>,
    longest: Option<&mut MaybeUninit<f64>>,
) -> voxkiln_status {
    boundary(|| {
        let (count, longest) = (required(count, "count")?, required(longest, "longest")?);
        let submissions = held(device, "device")?.0.take_submissions();
        count.write(submissions.count);
        longest.write(submissions.longest.as_secs_f64());
        Ok(())
    })
}

/// Times copies between two buffers of 256 MiB, and counts the bytes both read and written.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_device_measure_bandwidth(
    device: *const voxkiln_device,
    bytes_per_second: Option<&mut MaybeUninit<f64>>,
) -> voxkiln_status {
    let measure = || held(device, "device")?.0.measure_bandwidth();
    boundary(|| put(bytes_per_second, "bytes_per_second", measure))
}
