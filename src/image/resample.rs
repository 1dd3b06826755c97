//! Images made through a transform.

use super::{Geometry, Image, Transform, VoxelType, signed};
use crate::Result;
use crate::error::require;
use crate::shaders::image::{Jacobian, Resample};

/// How to read an image between its voxels. The values are those in `resample.comp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interpolation {
    /// Linear, to f32.
    Linear = 0,
    /// The nearest voxel, in its own type.
    Nearest = 1,
    /// The Catmull-Rom spline, to f32.
    Cubic = 2,
    /// The label with the most linear weight, in its own type.
    Label = 3,
}

impl Transform {
    /// `moving` at the mapped voxel centres of `grid`, and `outside` where those miss it.
    pub fn resample(
        &self,
        moving: &Image,
        grid: &Geometry,
        interpolation: Interpolation,
        outside: f64,
    ) -> Result<Image> {
        require!(
            moving.device == self.device,
            "the image and the transform are on different devices"
        );
        let keeps_type = matches!(interpolation, Interpolation::Nearest | Interpolation::Label);
        let voxel_type = if keeps_type { moving.voxel_type } else { VoxelType::F32 };
        let outside = voxel_type.bits_of("outside", outside)?;
        let result = Image::undefined(&self.device, grid, voxel_type)?;
        let kernel = Resample {
            has_field: self.field.is_some(),
            voxel_type: moving.type_code(),
            interpolation: interpolation as u32,
            moving: moving.ptr(),
            field: self.field_ptr(),
            result: result.ptr(),
            moving_size: moving.extent(),
            outside,
            result_size: result.extent(),
            mapping: self.mapping(grid.to_world(), moving.geometry.to_index()),
        };
        self.device.run(|stream| {
            if voxel_type.bytes() < 4 {
                result.fill(stream, 0)?;
            }
            stream.over(grid.size(), &kernel)
        })?;
        Ok(result)
    }

    /// The determinant of the Jacobian at each voxel of `grid`: the local change of volume.
    pub fn jacobian(&self, grid: &Geometry) -> Result<Image> {
        let result = Image::undefined(&self.device, grid, VoxelType::F32)?;
        let kernel = Jacobian {
            has_field: self.field.is_some(),
            field: self.field_ptr(),
            result: result.ptr(),
            result_size: signed(grid.size()),
            mapping: self.mapping(grid.to_world(), grid.to_index()),
        };
        let mut stream = self.device.stream()?;
        stream.over(grid.size(), &kernel)?;
        stream.require_finite("the Jacobian", &result.bytes)?;
        Ok(result)
    }
}
