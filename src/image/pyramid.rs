//! Gaussian pyramids of normalised voxels, in which masked ones are missing.

use std::f64::consts::SQRT_2;

use nalgebra::{Point3, Vector3};

use super::geometry::padded;
use super::{Geometry, Image, VoxelType};
use crate::Result;
use crate::error::require;
use crate::gpu::{Ptr, Stream};
use crate::shaders::Masking;
use crate::shaders::image::{Halve, Normalise, Poll};

/// The voxels that are read to learn an image's range and centroid.
const POLLED: u32 = 1 << 16;
/// Fewer present voxels among those say too little.
const FEWEST_POLLED: usize = 16;
/// The share of the voxels, at each end, that lie outside the range.
const OUTLIERS: f64 = 0.005;
/// An axis is not halved to fewer voxels than this.
const SHORTEST_SIDE: u32 = 6;
/// The rows and the slices that one invocation makes. Neighbours share half of what they read.
const ROWS_EACH: u32 = 4;
const SLICES_EACH: u32 = 8;

/// What a random poll of an image's present voxels shows.
#[derive(Clone, Copy)]
pub(crate) struct Intensities {
    /// The intensities that become 0 and 1.
    pub range: [f64; 2],
    /// The index at the middle of what stands out from the background.
    pub centroid: Point3<f64>,
    /// The share of the voxels that are finite and inside the mask.
    pub present: f64,
}

impl Intensities {
    /// `name` says which image a message is about. Finishes the stream.
    pub fn of(
        stream: &mut Stream,
        name: &str,
        image: &Image,
        mask: Option<&Image>,
    ) -> Result<Self> {
        let polled = image.device.buffer::<[f32; 4]>(POLLED as usize)?;
        let kernel = Poll {
            voxel_type: image.type_code(),
            has_mask: mask.is_some(),
            mask_type: mask.map_or(0, Image::type_code),
            voxels: image.ptr(),
            mask: mask.map_or(Ptr::UNUSED, Image::ptr),
            polled: polled.ptr(),
            masking: masking(image, mask),
            count: POLLED,
        };
        stream.each(POLLED, &kernel)?;
        let mut voxels = stream.download(&polled)?;
        voxels.retain(|voxel| voxel[0] >= 0.0);
        let cause = if mask.is_some() {
            "its mask is empty or misses it"
        } else {
            "its voxels are not finite"
        };
        require!(
            voxels.len() >= FEWEST_POLLED,
            "next to nothing is left of the {name} image: {cause}"
        );

        let mut values: Vec<f32> = voxels.iter().map(|voxel: &[f32; 4]| voxel[3]).collect();
        let last = values.len() - 1;
        let mut ends = |cut| {
            [cut, last - cut]
                .map(|rank| f64::from(*values.select_nth_unstable_by(rank, f32::total_cmp).1))
        };
        let robust = ends((OUTLIERS * last as f64) as usize);
        let range @ [low, high] = if robust[0] < robust[1] { robust } else { ends(0) };
        require!(
            (((high - low).recip()) as f32).is_normal(),
            "the {name} image is blank: its voxels are all {low}"
        );

        // A saturating weight finds the same body in any contrast.
        let (mut moment, mut mass) = (Vector3::zeros(), 0.0);
        for [i, j, k, value] in voxels.iter().map(|voxel| voxel.map(f64::from)) {
            let weight = (5.0 * (value - low) / (high - low)).clamp(0.0, 1.0).powi(2);
            (moment, mass) = (moment + weight * Vector3::new(i, j, k), mass + weight);
        }
        let present = voxels.len() as f64 / f64::from(POLLED);
        Ok(Self { range, centroid: (moment / mass).into(), present })
    }
}

fn masking(image: &Image, mask: Option<&Image>) -> Masking {
    let mask = mask.unwrap_or(image).geometry;
    Masking {
        to_mask: (mask.to_index() * image.geometry.to_world()).into(),
        mask_size: padded(mask.size()),
        size: padded(image.geometry.size()),
    }
}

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
        range: [f64; 2],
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
            zero: range[0] as f32,
            scale: (range[1] - range[0]).recip() as f32,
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
