//! Gaussian pyramids of normalised voxels, in which masked ones are missing.

use std::f64::consts::SQRT_2;

use super::survey::masking;
use super::{Geometry, Image, Survey, VoxelType};
use crate::Result;
use crate::gpu::{Ptr, Stream};
use crate::shaders::image::{Halve, Normalise};

/// An axis is not halved to fewer voxels than this.
const SHORTEST_SIDE: u32 = 6;
/// The rows and the slices that one invocation makes. Neighbours share half of what they read.
const ROWS_EACH: u32 = 4;
const SLICES_EACH: u32 = 8;

/// An image at its finest spacing, at twice that, and so on.
#[derive(Clone)]
pub(crate) struct Pyramid(Vec<Image>);

impl Pyramid {
    /// Scales the survey's range to 0 to 1, and places the voxels at `geometry`.
    pub fn new(
        stream: &mut Stream,
        image: &Image,
        mask: Option<&Image>,
        geometry: &Geometry,
        survey: &Survey,
    ) -> Result<Self> {
        let finest = Image::undefined(&image.device, geometry, VoxelType::F32)?;
        let kernel = Normalise {
            voxel_type: image.type_code(),
            has_mask: mask.is_some(),
            mask_type: mask.map_or(0, Image::type_code),
            voxels: image.ptr(),
            mask: mask.map_or(Ptr::UNUSED, Image::ptr),
            rows: ROWS_EACH,
            result: finest.ptr(),
            masking: masking(image, mask),
            survey: survey.found.ptr(),
        };
        let [width, height, depth] = geometry.size();
        stream.over([width, height.div_ceil(ROWS_EACH), depth], &kernel)?;
        stream.moved(geometry.voxels(), image.voxel_type.bytes() as u32 + 4);

        let (mut levels, mut spacing) = (vec![finest], geometry.finest_spacing());
        while let Some(last) = levels
            .last()
            .filter(|last| last.geometry.size().iter().any(|&side| side >= 2 * SHORTEST_SIDE))
        {
            spacing *= 2.0;
            levels.push(halved(stream, last, spacing)?);
        }
        Ok(Self(levels))
    }

    pub fn finest(&self) -> &Image {
        &self.0[0]
    }

    /// The level whose spacing is nearest to `spacing`.
    pub fn at(&self, spacing: f64) -> &Image {
        let level = (spacing / self.finest().geometry.finest_spacing()).log2().round();
        &self.0[(level as usize).min(self.0.len() - 1)]
    }
}

/// Halves each axis for which that brings it nearer to `spacing`, so that thick slices shrink last.
fn halved(stream: &mut Stream, image: &Image, spacing: f64) -> Result<Image> {
    let (size, current) = (image.geometry.size(), image.geometry.spacing());
    let halve = [0, 1, 2].map(|a| current[a] * SQRT_2 <= spacing && size[a] >= 2 * SHORTEST_SIDE);
    if halve == [false; 3] {
        return Ok(image.clone());
    }
    let factor = halve.map(|halve| 1 + u32::from(halve));
    let size = [0, 1, 2].map(|axis| size[axis].div_ceil(factor[axis]));
    let step = factor.map(f64::from);
    let geometry = image.geometry.regridded(size, step.map(|step| (step - 1.0) / 2.0), step);
    let half = Image::undefined(&image.device, &geometry, VoxelType::F32)?;
    let kernel = Halve {
        halve_x: halve[0],
        halve_y: halve[1],
        halve_z: halve[2],
        rows: ROWS_EACH,
        source: image.ptr(),
        target: half.ptr(),
        source_size: image.extent(),
        target_size: half.extent(),
        slices: SLICES_EACH as i32,
    };
    stream.over([size[0], size[1].div_ceil(ROWS_EACH), size[2].div_ceil(SLICES_EACH)], &kernel)?;
    stream.moved(image.geometry.voxels() + geometry.voxels(), 4);
    Ok(half)
}
