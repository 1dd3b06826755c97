//! Images on a device, and how they lie in a host's memory.

use std::mem::MaybeUninit;

use libc::c_void;
use nalgebra::Matrix4;

use super::arguments::{Strided, put, required, to_rows};
use super::buffer::voxkiln_buffer;
use super::device::voxkiln_device;
use super::handles::{destroy, held, put_handle};
use super::status::{boundary, voxkiln_status};
use crate::image::{Geometry, Image, VoxelType};
use crate::{Error, Result};

/// A scalar image on a device. It never changes, so threads and contexts may share it.
pub struct voxkiln_image(pub(super) Image);

/// The type of a voxel.
pub type voxkiln_type = i32;
/// `uint8_t`.
pub const VOXKILN_UINT8: voxkiln_type = 1;
/// `int8_t`.
pub const VOXKILN_INT8: voxkiln_type = 2;
/// `uint16_t`.
pub const VOXKILN_UINT16: voxkiln_type = 3;
/// `int16_t`.
pub const VOXKILN_INT16: voxkiln_type = 4;
/// `uint32_t`.
pub const VOXKILN_UINT32: voxkiln_type = 5;
/// `int32_t`.
pub const VOXKILN_INT32: voxkiln_type = 6;
/// `float`.
pub const VOXKILN_FLOAT32: voxkiln_type = 7;
/// `double`. The device keeps it as `float`.
pub const VOXKILN_FLOAT64: voxkiln_type = 8;

/// A grid of voxels in the world. Any world frame works, RAS or LPS, if the images of one call
/// share it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct voxkiln_geometry {
    /// Voxels along i, j and k. A 2D image has one along k.
    pub size: [u64; 3],
    /// The 4×4 matrix, row by row, from a voxel's index to the world position of its centre.
    pub index_to_world: [f64; 16],
}

impl voxkiln_geometry {
    pub(super) fn checked(&self) -> Result<Geometry> {
        Geometry::new(self.size, Matrix4::from_row_slice(&self.index_to_world))
    }
}

impl From<&Geometry> for voxkiln_geometry {
    fn from(geometry: &Geometry) -> Self {
        Self { size: geometry.size().map(u64::from), index_to_world: to_rows(geometry.to_world()) }
    }
}

/// Calls `$body` with `$T` as the Rust type for a `voxkiln_type`.
macro_rules! with_type {
    ($number:expr, $T:ident => $body:expr) => {
        with_type!($number, $T => $body; VOXKILN_UINT8: u8, VOXKILN_INT8: i8, VOXKILN_UINT16: u16,
            VOXKILN_INT16: i16, VOXKILN_UINT32: u32, VOXKILN_INT32: i32, VOXKILN_FLOAT32: f32,
            VOXKILN_FLOAT64: f64)
    };
    ($number:expr, $T:ident => $body:expr; $($name:ident: $rust:ty),+) => {
        match $number {
            $($name => {
                type $T = $rust;
                $body
            })+
            other => Err(Error::Argument(format!("voxel_type: {other} is not a known value"))),
        }
    };
}

/// Copies an image to the device. `voxels` points to the one at index (0, 0, 0). `strides` are the
/// bytes from one voxel to the next along i, j and k, and may be negative; null means packed, with
/// i fastest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_image_create(
    device: *const voxkiln_device,
    geometry: Option<&voxkiln_geometry>,
    voxel_type: voxkiln_type,
    voxels: *const c_void,
    strides: *const i64,
    image: Option<&mut MaybeUninit<*mut voxkiln_image>>,
) -> voxkiln_status {
    boundary(|| {
        put_handle(image, "image", || {
            let (device, geometry) =
                (&held(device, "device")?.0, required(geometry, "geometry")?.checked()?);
            with_type!(voxel_type, T => {
                // SAFETY: the host's voxels are where its strides say, and are only read.
                let view = unsafe { Strided::<T>::new(voxels, geometry.size(), strides)?.view() };
                Image::upload(device, &geometry, view).map(voxkiln_image)
            })
        })
    })
}

/// Makes an image of the magnitudes of a buffer's complex values, such as a reconstruction,
/// without leaving the device.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_image_create_magnitude(
    buffer: *const voxkiln_buffer,
    geometry: Option<&voxkiln_geometry>,
    image: Option<&mut MaybeUninit<*mut voxkiln_image>>,
) -> voxkiln_status {
    boundary(|| {
        put_handle(image, "image", || {
            let (buffer, geometry) =
                (held(buffer, "buffer")?, required(geometry, "geometry")?.checked()?);
            Image::magnitude(&buffer.device, &geometry, &buffer.complex("buffer", &buffer.device)?)
                .map(voxkiln_image)
        })
    })
}

/// Gives an image up. Contexts that use it keep it. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_image_destroy(image: *mut voxkiln_image) {
    destroy(image);
}

/// An image's size and place.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_image_get_geometry(
    image: *const voxkiln_image,
    geometry: Option<&mut MaybeUninit<voxkiln_geometry>>,
) -> voxkiln_status {
    boundary(|| put(geometry, "geometry", || Ok(held(image, "image")?.0.geometry().into())))
}

/// The type of an image's voxels on the device.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_image_get_type(
    image: *const voxkiln_image,
    voxel_type: Option<&mut MaybeUninit<voxkiln_type>>,
) -> voxkiln_status {
    let number = |stored| match stored {
        VoxelType::U8 => VOXKILN_UINT8,
        VoxelType::I8 => VOXKILN_INT8,
        VoxelType::U16 => VOXKILN_UINT16,
        VoxelType::I16 => VOXKILN_INT16,
        VoxelType::U32 => VOXKILN_UINT32,
        VoxelType::I32 => VOXKILN_INT32,
        VoxelType::F32 => VOXKILN_FLOAT32,
    };
    boundary(|| put(voxel_type, "voxel_type", || Ok(number(held(image, "image")?.0.voxel_type()))))
}

/// Copies an image's voxels to the host, laid out as for `voxkiln_image_create`. `voxel_type` must
/// be the image's own, or `VOXKILN_FLOAT64` for an image of floats.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_image_read(
    image: *const voxkiln_image,
    voxel_type: voxkiln_type,
    voxels: *mut c_void,
    strides: *const i64,
) -> voxkiln_status {
    boundary(|| {
        let image = &held(image, "image")?.0;
        with_type!(voxel_type, T => {
            // SAFETY: the host's voxels are where its strides say.
            image.download(unsafe { Strided::<T>::new(voxels, image.geometry().size(), strides)?.view_mut() }?)
        })
    })
}
