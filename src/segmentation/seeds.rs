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
/// They come from about this many of the clicks' bricks at most, which hold a thousand times more.
const POLLED_BRICKS: u64 = 1 << 15;
/// The most seeds that go to the device among the commands, with no transfer of their own.
const INLINE_SEEDS: usize = 1024;

// Many seeds, or a mask, take more than one submission.
const _: () = assert!(Plant::DIVISIBLE && PollSeeds::DIVISIBLE && CheckSeeds::DIVISIBLE);

/// The seeds on the device, in the order of their kinds and sizes.
pub(super) struct Seeds {
    pub boxes: Buffer<SeedBox>,
    /// Each one's place in the request, where the mask follows the last seed.
    numbers: Vec<u32>,
    spans: Vec<Span>,
    rows_in_brick: u32,
}

/// Seeds of one kind and of like size, as a dispatch gives each the workgroups of the largest.
#[derive(Clone, Copy)]
struct Span {
    kind: u32,
    first: usize,
    count: u32,
    /// In the largest box, and in all.
    most_bricks: u32,
    bricks: u64,
}

impl Span {
    /// Sorts the boxes into spans, and returns where each box came from.
    fn sort(boxes: &mut Vec<SeedBox>) -> (Vec<Self>, Vec<u32>) {
        let class = |seed: &SeedBox| (seed.kind, seed.brick_count.ilog2());
        let mut numbers: Vec<_> = (0..boxes.len() as u32).collect();
        numbers.sort_by_key(|&number| class(&boxes[number as usize]));
        *boxes = numbers.iter().map(|&number| boxes[number as usize]).collect();
        let mut end = 0;
        let spans = boxes.chunk_by(|a, b| class(a) == class(b)).map(|alike| {
            let (first, counts) = (end, alike.iter().map(|seed| seed.brick_count));
            end += alike.len();
            Self {
                kind: alike[0].kind,
                first,
                count: alike.len() as u32,
                most_bricks: counts.clone().max().expect("a chunk is not empty"),
                bricks: counts.map(u64::from).sum(),
            }
        });
        (spans.collect(), numbers)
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
        let mut boxes =
            request.seeds.iter().enumerate().map(sphere).chain(mask).collect::<Result<Vec<_>>>()?;
        let (spans, numbers) = Span::sort(&mut boxes);
        let is_inline = boxes.len() <= INLINE_SEEDS;
        Ok(Self {
            boxes: if is_inline { stream.constant(&boxes) } else { image.device().upload(&boxes) }?,
            numbers,
            spans,
            rows_in_brick: BRICK * lattice.brick_depth as u32,
        })
    }

    /// The most bricks that they can be planted in.
    pub fn bricks(&self, front: &Front) -> u32 {
        let all: u64 = self.spans.iter().map(|span| span.bricks).sum();
        all.min(front.touched.len() as u64) as u32
    }

    fn spans_of(&self, kinds: &[u32]) -> impl Iterator<Item = Span> {
        self.spans.iter().copied().filter(|span| kinds.contains(&span.kind))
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
        for span in self.spans_of(&[CLICK]) {
            let seeds = self.boxes.at(span.first);
            stream.grid(span.groups(span.most_bricks), &Speed { seeds, ..*speeds })?;
        }
        self.spans.iter().try_for_each(|&span| {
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
        // Only clicks are thinned out. A mask or a sphere may hold few finite voxels.
        let around_clicks: u64 = self.spans_of(&[CLICK]).map(|span| span.bricks).sum();
        for &span in &self.spans {
            let stride =
                if span.kind == CLICK { around_clicks.div_ceil(POLLED_BRICKS) as u32 } else { 1 };
            let seeds = self.boxes.at(span.first);
            stream.grid(self.over_rows(span, stride), &PollSeeds { seeds, stride, ..kernel })?;
        }
        stream.each(POLLED, &PollSeeds { reads: 1, ..kernel })
    }

    /// If the front has finished, sets a flag in `survived` for each sphere with anything inside.
    pub fn check(&self, stream: &mut Stream, front: &Front, survived: &Buffer<u32>) -> Result<()> {
        let kernel = |first| CheckSeeds {
            level_set: front.is_level_set(),
            seeds: self.boxes.at(first),
            field: front.field.ptr(),
            survived: survived.at(first),
            lattice: front.lattice,
        };
        let finished = front.state.member(offset_of!(FrontState, finished));
        stream.when(finished, |stream| {
            self.spans_of(&[SPHERE, CLICK])
                .try_for_each(|span| stream.grid(self.over_rows(span, 1), &kernel(span.first)))
        })
    }

    /// The numbers of the spheres whose flags [`Seeds::check`] left at zero.
    pub fn failed(&self, survived: &[u32]) -> Vec<u32> {
        let spheres = self.spans_of(&[SPHERE, CLICK]).map(|span| span.count as usize).sum();
        let flags = self.numbers.iter().zip(survived).take(spheres);
        let mut failed: Vec<_> =
            flags.filter(|&(_, &flag)| flag == 0).map(|(&number, _)| number).collect();
        failed.sort();
        failed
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
