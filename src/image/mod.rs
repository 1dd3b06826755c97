//! Images on a device: their place in the world, their voxels, pyramids and resampling.

mod compose;
mod geometry;
mod pyramid;
mod resample;
mod survey;
mod transform;
mod voxel;

pub use geometry::Geometry;
pub(crate) use geometry::require_affine;
pub(crate) use geometry::signed;
pub(crate) use pyramid::Pyramid;
pub use resample::Interpolation;
pub(crate) use survey::{Intensities, Survey};
pub(crate) use transform::Field;
pub use transform::{Residual, Transform};
pub use voxel::{HostVoxel, VoxelType};

use ndarray::{ArrayView3, ArrayViewMut1, ArrayViewMut3, Axis};

use crate::Result;
use crate::error::require;
use crate::gpu::{Buffer, Device, Ptr, Stream};
use crate::shaders::image::Magnitude;

/// A scalar image on a device. It never changes, so clones share its voxels.
#[derive(Clone)]
pub struct Image {
    device: Device,
    geometry: Geometry,
    voxel_type: VoxelType,
    /// The voxels in their own type, packed with i fastest.
    bytes: Buffer<u8>,
}

impl Image {
    /// Copies `voxels`, which is indexed `[k, j, i]` and may have any strides, to the device.
    pub fn upload<T: HostVoxel>(
        device: &Device,
        geometry: &Geometry,
        voxels: ArrayView3<T>,
    ) -> Result<Self> {
        geometry.require_shape(voxels.shape())?;
        let image = Self::undefined(device, geometry, T::STORED)?;
        let (_, height, width) = voxels.dim();
        device.stream()?.write_rows(&image.bytes.cast(), width, |rows, staged| {
            for (row, staged) in rows.zip(staged.chunks_exact_mut(width)) {
                let slice = voxels.index_axis(Axis(0), row / height);
                let source = slice.row(row % height);
                ArrayViewMut1::from(staged).zip_mut_with(&source, |to, from| *to = from.stored());
            }
        })?;
        Ok(image)
    }

    /// Copies the voxels to an array indexed `[k, j, i]`, whose type must hold them as they are.
    pub fn download<T: HostVoxel>(&self, mut voxels: ArrayViewMut3<T>) -> Result<()> {
        self.geometry.require_shape(voxels.shape())?;
        let (held, asked) = (self.voxel_type, T::STORED);
        require!(held == asked, "the image holds {held:?} voxels, not {asked:?}");
        let (_, height, width) = voxels.dim();
        self.device.stream()?.read_rows(&self.bytes.cast::<T::Stored>(), width, |rows, staged| {
            for (row, staged) in rows.zip(staged.chunks_exact(width)) {
                let mut slice = voxels.index_axis_mut(Axis(0), row / height);
                let mut target = slice.row_mut(row % height);
                target.zip_mut_with(&ndarray::aview1(staged), |to, &from| *to = from.into());
            }
        })
    }

    /// The magnitude of complex voxels that are already on the device, with i fastest.
    pub fn magnitude(
        device: &Device,
        geometry: &Geometry,
        values: &Buffer<[f32; 2]>,
    ) -> Result<Self> {
        let (count, given) = (geometry.voxels(), values.len());
        require!(given == count as usize, "the buffer has {given} values for {count} voxels");
        let image = Self::undefined(device, geometry, VoxelType::F32)?;
        let kernel = Magnitude { values: values.ptr(), magnitudes: image.ptr(), count };
        device.run(|stream| stream.each(count, &kernel))?;
        Ok(image)
    }

    /// The device that holds the image.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The image's size and place.
    pub fn geometry(&self) -> &Geometry {
        &self.geometry
    }

    /// How the voxels are stored.
    pub fn voxel_type(&self) -> VoxelType {
        self.voxel_type
    }

    /// An image for a kernel to fill.
    pub(crate) fn undefined(
        device: &Device,
        geometry: &Geometry,
        voxel_type: VoxelType,
    ) -> Result<Self> {
        let bytes = device.buffer(geometry.voxels() as usize * voxel_type.bytes())?;
        Ok(Self { device: device.clone(), geometry: *geometry, voxel_type, bytes })
    }

    /// Sets every 32-bit word of an image that is still being made.
    pub(crate) fn fill(&self, stream: &mut Stream, word: u32) -> Result<()> {
        stream.fill(&self.bytes, word)
    }

    pub(crate) fn ptr(&self) -> Ptr<'_> {
        self.bytes.ptr()
    }

    /// The value for a shader's voxel type constant.
    pub(crate) fn type_code(&self) -> u32 {
        self.voxel_type as u32
    }

    /// The size, as shaders take it.
    pub(crate) fn extent(&self) -> [i32; 3] {
        signed(self.geometry.size())
    }
}
