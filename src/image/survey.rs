//! Learns an image's range and centroid from a random poll of its voxels, on the device.

use nalgebra::{Point3, Vector4};

use super::Image;
use super::geometry::padded;
use crate::Result;
use crate::error::require;
use crate::gpu::{Buffer, Ptr, Stream};
use crate::shaders::image::{FindRange, Poll, SumCentroid};
use crate::shaders::{self, Masking};

/// See `survey.glsl`.
const POLLED: u32 = 1 << 16;
/// The invocations that share out the poll, and the sum over it.
const POLLERS: u32 = 2048;
const CENTROID_PARTIALS: u32 = 1024;
/// Fewer present voxels in the poll say too little.
const FEWEST_POLLED: u32 = 16;

/// A poll that has been recorded. Later kernels can use its range before the host knows it.
#[derive(Clone)]
pub(crate) struct Survey {
    pub(super) found: Buffer<shaders::Survey>,
    centroid: Buffer<[f32; 4]>,
    is_masked: bool,
}

/// What a poll of an image's present voxels shows.
#[derive(Clone, Copy)]
pub(crate) struct Intensities {
    /// The intensities that become 0 and 1.
    pub range: [f64; 2],
    /// The index at the middle of what stands out from the background.
    pub centroid: Point3<f64>,
    /// The share of the voxels that are finite and inside the mask.
    pub present: f64,
}

impl Survey {
    pub fn record(stream: &mut Stream, image: &Image, mask: Option<&Image>) -> Result<Self> {
        let vectors = |count: u32| image.device.buffer::<[f32; 4]>(count as usize);
        let (polled, extremes) = (vectors(POLLED)?, vectors(POLLERS)?);
        let (found, centroid) = (image.device.buffer(1)?, vectors(CENTROID_PARTIALS)?);
        let (polled, extremes, survey) = (polled.ptr(), extremes.ptr(), found.ptr());
        let kernel = Poll {
            voxel_type: image.type_code(),
            has_mask: mask.is_some(),
            mask_type: mask.map_or(0, Image::type_code),
            voxels: image.ptr(),
            mask: mask.map_or(Ptr::UNUSED, Image::ptr),
            polled,
            extremes,
            masking: masking(image, mask),
            count: POLLERS,
        };
        stream.each(POLLERS, &kernel)?;
        stream.groups(1, &FindRange { extremes, survey, count: POLLERS })?;
        let count = CENTROID_PARTIALS;
        stream.each(count, &SumCentroid { polled, survey, partials: centroid.ptr(), count })?;
        Ok(Self { found, centroid, is_masked: mask.is_some() })
    }

    /// Finishes the stream. `name` says which image a message is about.
    pub fn collect(&self, stream: &mut Stream, name: &str) -> Result<Intensities> {
        let (found, partials) = stream.download_both(&self.found, &self.centroid)?;
        let shaders::Survey { low, scale, high, present } = found[0];
        let cause = if self.is_masked {
            "its mask is empty or misses it"
        } else {
            "its voxels are not finite"
        };
        require!(present >= FEWEST_POLLED, "next to nothing is left of the {name} image: {cause}");
        let range @ [low, _] = [low, high].map(f64::from);
        require!(
            range[0] < range[1] && scale.is_normal(),
            "the {name} image is blank: its voxels are all {low}"
        );
        let sum: Vector4<f64> = partials.into_iter().map(|one| Vector4::from(one).cast()).sum();
        let present = f64::from(present) / f64::from(POLLED);
        Ok(Intensities { range, centroid: (sum.xyz() / sum.w).into(), present })
    }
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
    use nalgebra::Matrix4;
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
        Survey::record(stream, &image, None).unwrap().collect(stream, "test").unwrap()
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
