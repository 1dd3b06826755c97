//! Plants seeds, learns a window from them, and finds those that came to nothing.

use super::front::{BRICK, Front};
use super::speed::{fences, overlay};
use super::{Request, Seed};
use crate::Result;
use crate::error::require;
use crate::gpu::{Buffer, Kernel, MOST_GROUPS, Ptr, Stream};
use crate::image::Image;
use crate::shaders::segmentation::{CheckSeeds, Plant, PollSeeds};
use crate::shaders::{Lattice, SeedBox};

/// The kinds in `seeds.glsl`.
const SPHERE: u32 = 0;
const CLICK: u32 = 1;
const MASK: u32 = 2;
/// The largest radius in points. It bounds the walk from a sphere's centre.
const MAX_RADIUS: f64 = 256.0;
/// The most voxels that are polled.
const POLLED: u32 = 2048;

/// The seeds on the device. The mask, if there is one, comes last.
pub(super) struct Seeds {
    pub boxes: Buffer<SeedBox>,
    /// The workgroups for a dispatch over the spheres' bricks,
    pub sphere_groups: [u32; 3],
    /// and over the mask's, which are many more.
    mask_groups: [u32; 3],
}

impl Seeds {
    /// A click gets `click_radius` points.
    pub fn new(
        image: &Image,
        lattice: &Lattice,
        request: &Request,
        click_radius: f64,
    ) -> Result<Self> {
        let finest = image.geometry().finest_spacing();
        let sphere = |(number, Seed { index, radius }): (usize, &Seed)| {
            let points = radius.map_or(click_radius, |radius| radius / finest);
            require!(
                points <= MAX_RADIUS,
                "the radius of seed {number} is past the limit of {MAX_RADIUS} voxels"
            );
            let stretched = |a: usize| {
                (2 * index[a] + 1) * i64::from(lattice.size[a])
                    / (2 * i64::from(lattice.image_size[a]))
            };
            let centre = [0, 1, 2].map(|axis| stretched(axis) as i32);
            Ok(seed_box(
                lattice,
                centre,
                points as f32,
                if radius.is_some() { SPHERE } else { CLICK },
            ))
        };
        let mask =
            request.seed_mask.as_ref().map(|_| Ok(seed_box(lattice, [0; 3], f32::MAX, MASK)));
        let boxes =
            request.seeds.iter().enumerate().map(sphere).chain(mask).collect::<Result<Vec<_>>>()?;
        let groups = |boxes: &[SeedBox]| {
            let bricks = boxes.iter().map(|seed| seed.brick_count).max().unwrap_or(0);
            let groups = bricks.div_ceil(image.device().group_size::<Plant>()[0]);
            [groups.min(MOST_GROUPS), boxes.len() as u32, groups.div_ceil(MOST_GROUPS)]
        };
        let (spheres, mask) = boxes.split_at(request.seeds.len());
        Ok(Self {
            boxes: image.device().upload(&boxes)?,
            sphere_groups: groups(spheres),
            mask_groups: groups(mask),
        })
    }

    /// Runs a kernel over the spheres, and then over the mask.
    fn over_all<'a, K: Kernel>(
        &'a self,
        stream: &mut Stream,
        kernel: impl Fn(Ptr<'a>) -> K,
    ) -> Result<()> {
        stream.grid(self.sphere_groups, &kernel(self.boxes.ptr()))?;
        stream.grid(self.mask_groups, &kernel(self.boxes.at(self.sphere_groups[1] as usize)))
    }

    /// The speeds around clicks must be known.
    pub fn plant(
        &self,
        stream: &mut Stream,
        image: &Image,
        request: &Request,
        front: &Front,
    ) -> Result<()> {
        let ([barrier, region], fences) = fences(image, request);
        let (mask, mask_overlay) = overlay(image, request.seed_mask.as_ref());
        let kernel = |seeds| Plant {
            level_set: front.is_level_set(),
            seeds,
            mask,
            barrier,
            region,
            speeds: front.speeds.ptr(),
            field: front.field.ptr(),
            inside: front.bits(|bits| &bits.inside),
            woken: front.bits(|bits| &bits.woken),
            list: front.lists[usize::from(front.is_level_set())].ptr(),
            brick_flags: front.brick_flags.ptr(),
            touched: front.touched.ptr(),
            state: front.state.ptr(),
            lattice: front.lattice,
            fences,
            mask_overlay,
        };
        self.over_all(stream, kernel)
    }

    /// Some of the finite intensities in the seeds. Finishes the stream.
    pub fn poll(
        &self,
        stream: &mut Stream,
        image: &Image,
        request: &Request,
        lattice: Lattice,
    ) -> Result<Vec<f64>> {
        let slots = stream.device.buffer::<f32>(POLLED as usize)?;
        let (mask, mask_overlay) = overlay(image, request.seed_mask.as_ref());
        let poll = |seeds, reads| PollSeeds {
            seeds,
            image: image.ptr(),
            mask,
            slots: slots.ptr(),
            lattice,
            mask_overlay,
            voxel_type: image.type_code(),
            slot_count: POLLED,
            reads,
        };
        stream.fill(&slots, u32::MAX)?;
        self.over_all(stream, |seeds| poll(seeds, 0))?;
        stream.each(POLLED, &poll(Ptr::UNUSED, 1))?;
        let values: Vec<_> =
            stream.download(&slots)?.into_iter().filter(|v| v.is_finite()).map(f64::from).collect();
        Ok(values)
    }

    /// Which spheres have nothing inside. Finishes the stream.
    pub fn failed(&self, stream: &mut Stream, front: &Front) -> Result<Vec<u32>> {
        let survived = stream.zeros::<u32>(self.boxes.len())?;
        let (level_set, lattice) = (front.is_level_set(), front.lattice);
        let kernel = CheckSeeds {
            level_set,
            seeds: self.boxes.ptr(),
            field: front.field.ptr(),
            survived: survived.ptr(),
            lattice,
        };
        stream.grid(self.sphere_groups, &kernel)?;
        let survived = stream.download(&survived)?;
        Ok((0..self.sphere_groups[1]).filter(|&seed| survived[seed as usize] == 0).collect())
    }
}

fn seed_box(lattice: &Lattice, centre: [i32; 3], radius: f32, kind: u32) -> SeedBox {
    let brick = |axis: usize, side: f32| {
        let point = centre[axis] as f32 + side * radius / lattice.spacing[axis];
        (point as i32).clamp(0, lattice.size[axis] - 1) / BRICK as i32
    };
    let first_brick = [0, 1, 2].map(|axis| brick(axis, -1.0));
    let bricks = [0, 1, 2].map(|axis| brick(axis, 1.0) - first_brick[axis] + 1);
    SeedBox {
        centre,
        radius,
        first_brick,
        kind,
        bricks,
        brick_count: bricks.iter().product::<i32>() as u32,
    }
}
