//! Gaussian pyramids of normalised voxels, in which masked ones are missing.

use std::f64::consts::SQRT_2;

use super::survey::masking;
use super::{Geometry, Image, Intensities, VoxelType};
use crate::Result;
use crate::gpu::{Ptr, Stream};
use crate::shaders::image::{Halve, Normalise};

/// An axis is not halved to fewer voxels than this across the object.
const SHORTEST_SIDE: f64 = 6.0;
/// The rows and the slices that one invocation makes. Neighbours share half of what they read.
const ROWS_EACH: u32 = 4;
const SLICES_EACH: u32 = 8;

/// An image at its finest spacing, at twice that, and so on.
#[derive(Clone)]
pub(crate) struct Pyramid(Vec<Image>);

impl Pyramid {
    /// Scales `range` to 0 to 1, and places the voxels at `geometry`.
    pub fn new(
        stream: &mut Stream,
        image: &Image,
        mask: Option<&Image>,
        geometry: &Geometry,
        intensities: &Intensities,
        range: [f64; 2],
    ) -> Result<Self> {
        let finest = Image::undefined(&image.device, geometry, VoxelType::F32)?;
        let missing = &intensities.missing;
        let kernel = Normalise {
            voxel_type: image.type_code(),
            has_mask: mask.is_some(),
            mask_type: mask.map_or(0, Image::type_code),
            voxels: image.ptr(),
            mask: mask.map_or(Ptr::UNUSED, Image::ptr),
            rows: ROWS_EACH,
            result: finest.ptr(),
            masking: masking(image, mask),
            fills_holes: intensities.has_holes && image.voxel_type == VoxelType::F32,
            low: range[0] as f32,
            scale: (range[1] - range[0]).recip() as f32,
            background: [missing.first(), missing.last()]
                .map(|value| *value.unwrap_or(&0.0) as f32),
            has_background: (!missing.is_empty()).into(),
        };
        let [width, height, depth] = geometry.size();
        stream.over([width, height.div_ceil(ROWS_EACH), depth], &kernel)?;
        stream.moved(geometry.voxels(), image.voxel_type.bytes() as u32 + 4);

        let (mut levels, mut spacing) = (vec![finest], geometry.finest_spacing());
        // The object's sides, which a thin slab or mask has far fewer voxels along than the image.
        let lengths = [0, 1, 2].map(|axis| intensities.sides()[axis] * geometry.spacing()[axis]);
        loop {
            let last = levels.last().expect("there is the finest");
            let own = last.geometry.spacing();
            let is_long = [0, 1, 2].map(|a| lengths[a] / own[a] + 1e-6 >= 2.0 * SHORTEST_SIDE);
            if is_long == [false; 3] {
                break;
            }
            spacing *= 2.0;
            // Each axis for which that brings it nearer, so that thick slices shrink last.
            let halve = [0, 1, 2].map(|axis| is_long[axis] && own[axis] * SQRT_2 <= spacing);
            levels.push(halved(stream, last, halve)?);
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

fn halved(stream: &mut Stream, image: &Image, halve: [bool; 3]) -> Result<Image> {
    let size = image.geometry.size();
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
