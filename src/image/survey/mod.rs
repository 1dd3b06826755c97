//! Learns what an image holds, and where, from a random sample of its voxels.

mod background;
mod statistics;

pub(crate) use statistics::Intensities;

use std::ops::Range;

use super::Image;
use super::geometry::padded;
use crate::Result;
use crate::error::require;
use crate::gpu::{Ptr, Stream};
use crate::shaders::image::{BoundVoxels, SampleVoxels};
use crate::shaders::{Masking, VoxelSample};

const SAMPLES: u32 = 1 << 14;
/// With fewer samples than this on the object, it is sought among all voxels and sampled again.
const ENOUGH_ON_OBJECT: usize = 256;
/// Fewer present voxels than this, after that, say too little.
const FEWEST_PRESENT: usize = 16;

/// Indices along each axis.
pub(crate) type Bounds = [Range<u32>; 3];

/// A present voxel.
#[derive(Clone, Copy)]
struct Sample {
    index: [u32; 3],
    value: f64,
    /// Along −x, x, −y and y. Those that are not present are NaN.
    neighbours: [f64; 4],
}

/// The present ones among random voxels of a box.
#[derive(Clone)]
pub(crate) struct Survey {
    samples: Vec<Sample>,
    bounds: Bounds,
    /// The values of padding and of a stripped background, the higher first.
    pub background: Vec<f64>,
}

impl Survey {
    /// Finishes the stream. `name` says which image a message is about.
    pub fn take(
        stream: &mut Stream,
        name: &str,
        image: &Image,
        mask: Option<&Image>,
    ) -> Result<Self> {
        let size = image.geometry.size();
        let mut survey = Self::within(stream, image, mask, size.map(|side| 0..side))?;
        let ignored = statistics::surroundings(&survey.samples, &survey.background);
        let on_object = survey.samples.iter().filter(|sample| !ignored.contains(&sample.value));
        if on_object.count() < ENOUGH_ON_OBJECT
            && let Some(found) = bounds_outside(stream, image, mask, ignored.into_inner())?
        {
            // With a margin, in which its surroundings are sampled.
            let grown = [0, 1, 2].map(|axis| {
                let (Range { start, end }, margin) = (&found[axis], found[axis].len() as u32 / 4);
                start.saturating_sub(margin + 2)..(end + margin + 2).min(size[axis])
            });
            survey = Self::within(stream, image, mask, grown)?;
        }
        let cause = if mask.is_some() {
            "its mask is empty or misses it"
        } else {
            "its voxels are not finite"
        };
        require!(
            survey.samples.len() >= FEWEST_PRESENT,
            "next to nothing is left of the {name} image: {cause}"
        );
        let Intensities { range: [low, high], .. } = survey.intensities(&survey.background);
        require!(
            low < high && ((high - low).recip() as f32).is_normal(),
            "the {name} image is blank: its voxels are all {low}"
        );
        Ok(survey)
    }

    /// Of the voxels that have none of the `missing` values.
    pub fn intensities(&self, missing: &[f64]) -> Intensities {
        Intensities::of(&self.samples, &self.bounds, missing)
    }

    /// The share of the present voxels that have the background's higher value.
    pub fn background_share(&self) -> f64 {
        let has_it = |sample: &&Sample| self.background.first() == Some(&sample.value);
        self.samples.iter().filter(has_it).count() as f64 / self.samples.len() as f64
    }

    fn within(
        stream: &mut Stream,
        image: &Image,
        mask: Option<&Image>,
        bounds: Bounds,
    ) -> Result<Self> {
        let found = image.device.buffer::<VoxelSample>(SAMPLES as usize)?;
        let kernel = SampleVoxels {
            voxel_type: image.type_code(),
            has_mask: mask.is_some(),
            mask_type: mask.map_or(0, Image::type_code),
            voxels: image.ptr(),
            mask: mask.map_or(Ptr::UNUSED, Image::ptr),
            samples: found.ptr(),
            first: bounds.each_ref().map(|range| range.start as i32),
            count: SAMPLES,
            sides: bounds.each_ref().map(|range| range.len() as i32),
            masking: masking(image, mask),
        };
        stream.each(SAMPLES, &kernel)?;
        let number = |bits| f64::from(f32::from_bits(bits));
        let samples = stream.download(&found)?.into_iter().map(|sample| Sample {
            index: sample.index.map(|index| index as u32),
            value: number(sample.value),
            neighbours: sample.neighbours.map(number),
        });
        let samples: Vec<_> = samples.filter(|sample| sample.value.is_finite()).collect();
        Ok(Self { background: background::values(&samples, &bounds), samples, bounds })
    }
}

/// The box around the present voxels whose values are not in the `ignored` range, if there are any.
fn bounds_outside(
    stream: &mut Stream,
    image: &Image,
    mask: Option<&Image>,
    ignored: (f64, f64),
) -> Result<Option<Bounds>> {
    let (gaps, size) = (stream.constant(&[u32::MAX; 6])?, image.geometry.size());
    let kernel = BoundVoxels {
        voxel_type: image.type_code(),
        has_mask: mask.is_some(),
        mask_type: mask.map_or(0, Image::type_code),
        voxels: image.ptr(),
        mask: mask.map_or(Ptr::UNUSED, Image::ptr),
        gaps: gaps.ptr(),
        ignored: [ignored.0, ignored.1].map(|end| (end as f32).clamp(f32::MIN, f32::MAX)),
        masking: masking(image, mask),
    };
    stream.over([size[0], size[1], 1], &kernel)?;
    let gaps = stream.download(&gaps)?;
    Ok((gaps[0] != u32::MAX).then(|| [0, 1, 2].map(|axis| gaps[axis]..size[axis] - gaps[3 + axis])))
}

/// The parameters with which `masked.glsl` reads an image.
pub(super) fn masking(image: &Image, mask: Option<&Image>) -> Masking {
    let mask = mask.unwrap_or(image).geometry;
    Masking {
        to_mask: (mask.to_index() * image.geometry.to_world()).into(),
        mask_size: padded(mask.size()),
        size: padded(image.geometry.size()),
    }
}

#[cfg(test)]
mod tests {
    use nalgebra::{Matrix4, Point3};
    use ndarray::Array3;
    use rand::prelude::*;

    use super::*;
    use crate::gpu::{Device, DeviceOptions};
    use crate::image::Geometry;

    fn surveyed(device: &Device, voxels: &Array3<f32>) -> Intensities {
        let (depth, height, width) = voxels.dim();
        let size = [width, height, depth].map(|side| side as u64);
        let geometry = Geometry::new(size, Matrix4::identity()).unwrap();
        let image = Image::upload(device, &geometry, voxels.view()).unwrap();
        let stream = &mut device.stream().unwrap();
        let survey = Survey::take(stream, "test", &image, None).unwrap();
        survey.intensities(&survey.background)
    }

    #[test]
    fn leaves_half_a_percent_of_the_present_voxels_beyond_each_end() {
        let device = Device::new(&DeviceOptions { validate: true, ..Default::default() }).unwrap();
        let random = &mut StdRng::seed_from_u64(1);
        for (present, slack) in [(1.0, 0.0012), (0.3, 0.002), (0.05, 0.004)] {
            let voxels = Array3::from_shape_simple_fn((60, 70, 80), || {
                let skewed = (9.0 * random.random::<f32>()).exp() - 500.0;
                if random.random_bool(present) { skewed } else { f32::NAN }
            });
            let found = surveyed(&device, &voxels);
            let share = |is_beyond: &dyn Fn(f64) -> bool| {
                let count = voxels.iter().filter(|&&value| is_beyond(value.into())).count();
                count as f64 / (present * voxels.len() as f64)
            };
            let [low, high] = found.range;
            for beyond in [share(&|value| value < low), share(&|value| value > high)] {
                assert!((beyond - 0.005).abs() < slack, "{beyond} of a share of {present}");
            }
            assert!((found.present - present).abs() < 0.01);
        }
    }

    #[test]
    fn finds_a_small_object_on_a_blank_background() {
        let device = Device::new(&DeviceOptions { validate: true, ..Default::default() }).unwrap();
        let mut voxels = Array3::from_elem((60, 70, 80), -3.0);
        voxels.slice_mut(ndarray::s![10..19, 20..29, 50..59]).fill(7.0);
        let found = surveyed(&device, &voxels);
        assert_eq!(found.range, [-3.0, 7.0]);
        assert!((found.centroid - Point3::new(54.0, 24.0, 14.0)).norm() < 1.0);
    }
}
