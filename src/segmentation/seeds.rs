//! Plants seeds, learns a window from them, and finds those that came to nothing.

use std::mem::offset_of;

use super::front::{BRICK, Front, LIST_GROUP_SIZE};
use super::speed::{fences, overlay};
use super::{Request, Seed};
use crate::Result;
use crate::error::require;
use crate::gpu::{Buffer, Kernel, MOST_GROUPS, Ptr, Stream};
use crate::image::Image;
use crate::shaders::segmentation::{CheckSeeds, Plant, PollSeeds, Speed};
use crate::shaders::{FrontState, Lattice, SeedBox};

/// The kinds in `seeds.glsl`.
const SPHERE: u32 = 0;
const CLICK: u32 = 1;
const MASK: u32 = 2;
/// The largest radius in points. It bounds the walk from a sphere's centre.
const MAX_RADIUS: f64 = 256.0;
/// The most voxels that are polled.
pub(super) const POLLED: u32 = 2048;
/// They come from about this many of the spheres' bricks at most, which hold a thousand times more.
const POLLED_BRICKS: u64 = 1 << 15;
/// The most seeds that go to the device among the commands, with no transfer of their own.
const INLINE_SEEDS: usize = 1024;

// Many seeds, or a mask, take more than one submission.
const _: () = assert!(Plant::DIVISIBLE && PollSeeds::DIVISIBLE && CheckSeeds::DIVISIBLE);

/// The seeds on the device. The mask, if there is one, comes last.
pub(super) struct Seeds {
    pub boxes: Buffer<SeedBox>,
    spheres: Span,
    mask: Span,
    rows_in_brick: u32,
}

/// Some of the seeds, for one dispatch.
#[derive(Clone, Copy)]
struct Span {
    first: usize,
    count: u32,
    /// In the largest box, and in all.
    most_bricks: u32,
    bricks: u64,
}

impl Span {
    fn new(boxes: &[SeedBox], first: usize) -> Self {
        let counts = boxes.iter().map(|seed| seed.brick_count);
        let (most_bricks, bricks) =
            (counts.clone().max().unwrap_or(0), counts.map(u64::from).sum());
        Self { first, count: boxes.len() as u32, most_bricks, bricks }
    }

    /// The workgroups for this many items of each seed; see `seeds.glsl`.
    fn groups(self, items: u32) -> [u32; 3] {
        let groups = items.div_ceil(LIST_GROUP_SIZE);
        [groups.min(MOST_GROUPS), self.count, groups.div_ceil(MOST_GROUPS)]
    }
}

impl Seeds {
    /// A click gets `click_radius` points.
    pub fn new(
        stream: &mut Stream,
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
        let (spheres, mask) = boxes.split_at(request.seeds.len());
        let is_inline = boxes.len() <= INLINE_SEEDS;
        Ok(Self {
            boxes: if is_inline { stream.constant(&boxes) } else { image.device().upload(&boxes) }?,
            spheres: Span::new(spheres, 0),
            mask: Span::new(mask, spheres.len()),
            rows_in_brick: BRICK * lattice.brick_depth as u32,
        })
    }

    /// The most bricks that they can be planted in.
    pub fn bricks(&self, front: &Front) -> u32 {
        (self.spheres.bricks + self.mask.bricks).min(front.touched.len() as u64) as u32
    }

    /// The workgroups for an invocation to each row of one in `stride` bricks.
    fn over_rows(&self, span: Span, stride: u32) -> [u32; 3] {
        span.groups(span.most_bricks.div_ceil(stride) * self.rows_in_brick)
    }

    /// Sets them inside. A click follows the speeds, which `speeds` first works out around it.
    pub fn plant(
        &self,
        stream: &mut Stream,
        image: &Image,
        request: &Request,
        front: &Front,
        speeds: &Speed,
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
        stream.grid(self.spheres.groups(self.spheres.most_bricks), speeds)?;
        [self.spheres, self.mask].into_iter().try_for_each(|span| {
            stream.grid(self.over_rows(span, 1), &kernel(self.boxes.at(span.first)))
        })
    }

    /// Writes some of their intensities to [`POLLED`] slots, which must hold all ones. Those that
    /// stay empty are then NaN.
    pub fn poll(
        &self,
        stream: &mut Stream,
        image: &Image,
        request: &Request,
        lattice: Lattice,
        slots: Ptr,
    ) -> Result<()> {
        let (mask, mask_overlay) = overlay(image, request.seed_mask.as_ref());
        let kernel = PollSeeds {
            seeds: Ptr::UNUSED,
            image: image.ptr(),
            mask,
            slots,
            lattice,
            mask_overlay,
            voxel_type: image.type_code(),
            slot_count: POLLED,
            reads: 0,
            stride: 1,
        };
        // A mask may be sparse, so all of it is looked at.
        let thinned = self.spheres.bricks.div_ceil(POLLED_BRICKS).max(1) as u32;
        for (span, stride) in [(self.spheres, thinned), (self.mask, 1)] {
            let seeds = self.boxes.at(span.first);
            stream.grid(self.over_rows(span, stride), &PollSeeds { seeds, stride, ..kernel })?;
        }
        stream.each(POLLED, &PollSeeds { reads: 1, ..kernel })
    }

    /// If the front has finished, sets a flag in `survived` for each sphere with anything inside.
    pub fn check(&self, stream: &mut Stream, front: &Front, survived: &Buffer<u32>) -> Result<()> {
        let kernel = CheckSeeds {
            level_set: front.is_level_set(),
            seeds: self.boxes.ptr(),
            field: front.field.ptr(),
            survived: survived.ptr(),
            lattice: front.lattice,
        };
        let finished = front.state.member(offset_of!(FrontState, finished));
        stream.when(finished, |stream| stream.grid(self.over_rows(self.spheres, 1), &kernel))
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
