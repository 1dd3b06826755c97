//! Arrays of floats on a device.

use std::mem::MaybeUninit;

use parking_lot::Mutex;

use super::arguments::{array, array_mut, put};
use super::device::voxkiln_device;
use super::handles::{destroy, held, put_handle};
use super::status::{boundary, voxkiln_status};
use crate::error::require;
use crate::gpu::{Buffer, Device};
use crate::nufft::Complex;
use crate::{Error, Result};

/// Sums of larger values could overflow in a transform.
pub(super) const LARGEST_VALUE: f32 = 1e25;

/// An array of 32-bit floats on a device. A complex value is two of them, the real part first.
/// Threads may share it while none writes to it.
pub struct voxkiln_buffer {
    pub(super) device: Device,
    floats: Buffer<f32>,
    /// No value has a greater magnitude, though all may have much smaller ones.
    pub(super) bound: Mutex<f64>,
}

impl voxkiln_buffer {
    pub(super) fn new<T: bytemuck::Pod>(device: &Device, buffer: Buffer<T>) -> Self {
        Self { device: device.clone(), floats: buffer.cast(), bound: Mutex::new(f64::INFINITY) }
    }

    /// The greatest magnitude of any value.
    pub(super) fn measured(&self) -> Result<f64> {
        let greatest = self.device.stream()?.greatest(&self.floats)?.unwrap_or(f64::INFINITY);
        *self.bound.lock() = greatest;
        Ok(greatest)
    }

    /// An argument that must be on `device`.
    pub(super) fn reals(&self, name: &str, device: &Device) -> Result<Buffer<f32>> {
        require!(self.device == *device, "{name} is on another device");
        Ok(self.floats.clone())
    }

    /// The same, as complex values.
    pub(super) fn complex(&self, name: &str, device: &Device) -> Result<Buffer<Complex>> {
        require!(
            self.floats.len().is_multiple_of(2),
            "{name} has an odd number of floats, so is not complex"
        );
        Ok(self.reals(name, device)?.cast())
    }

    fn require_count(&self, count: u64) -> Result<()> {
        let held = self.floats.len() as u64;
        require!(count == held, "count: the buffer has {held} floats, not {count}");
        Ok(())
    }

    fn write(&self, values: &[f32]) -> Result<()> {
        // As integers, magnitudes keep their order and NaN comes last. That is vectorised.
        let magnitude = |value: &f32| value.abs().to_bits() as i32;
        let (greatest, limit) =
            (values.iter().map(magnitude).fold(0, i32::max), magnitude(&LARGEST_VALUE));
        if greatest > limit {
            let index = values.iter().position(|value| magnitude(value) > limit).expect("one is");
            return Err(Error::Argument(format!(
                "values[{index}] is {:e}, which is not finite or larger than {LARGEST_VALUE:e}",
                values[index]
            )));
        }
        let mut bound = self.bound.lock();
        *bound = f64::INFINITY;
        self.device.write(&self.floats, values)?;
        *bound = f32::from_bits(greatest as u32).into();
        Ok(())
    }
}

/// Makes a buffer of `count` floats from `values`, which must be finite, or of zeros if that is
/// null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_buffer_create(
    device: *const voxkiln_device,
    values: *const f32,
    count: u64,
    buffer: Option<&mut MaybeUninit<*mut voxkiln_buffer>>,
) -> voxkiln_status {
    boundary(|| {
        put_handle(buffer, "buffer", || {
            let device = &held(device, "device")?.0;
            require!(count > 0, "count is zero: there are no values");
            let floats = device.buffer::<f32>(count.try_into().unwrap_or(usize::MAX));
            let buffer = voxkiln_buffer::new(device, floats.map_err(|error| error.about("count"))?);
            if values.is_null() {
                device.run(|stream| stream.fill(&buffer.floats, 0))?;
            } else {
                // SAFETY: the host gives the length of its array.
                buffer.write(unsafe { array(values, count, "values") }?)?;
            }
            Ok(buffer)
        })
    })
}

/// Frees a buffer. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_buffer_destroy(buffer: *mut voxkiln_buffer) {
    destroy(buffer);
}

/// The number of floats in a buffer.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_buffer_get_count(
    buffer: *const voxkiln_buffer,
    count: Option<&mut MaybeUninit<u64>>,
) -> voxkiln_status {
    boundary(|| put(count, "count", || Ok(held(buffer, "buffer")?.floats.len() as u64)))
}

/// Replaces all `count` floats of a buffer. They must be finite.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_buffer_write(
    buffer: *mut voxkiln_buffer,
    values: *const f32,
    count: u64,
) -> voxkiln_status {
    boundary(|| {
        let buffer = held(buffer, "buffer")?;
        buffer.require_count(count)?;
        // SAFETY: the host gives the length of its array.
        buffer.write(unsafe { array(values, count, "values") }?)
    })
}

/// Copies all `count` floats of a buffer to the host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_buffer_read(
    buffer: *const voxkiln_buffer,
    values: *mut f32,
    count: u64,
) -> voxkiln_status {
    boundary(|| {
        let buffer = held(buffer, "buffer")?;
        buffer.require_count(count)?;
        // SAFETY: the host gives the length of its array.
        buffer.device.read(&buffer.floats, unsafe { array_mut(values, count, "values") }?)
    })
}
