//! The lattice that a front moves over, and the active set that both methods keep on it.
//!
//! All of it is zero until a brick is touched, and only touched bricks are cleared again. So after
//! the first click, work goes with the region and not with the volume.

use std::mem::offset_of;

use bytemuck::Zeroable;

use super::{Method, Request};
use crate::Result;
use crate::error::require;
use crate::gpu::{Buffer, Ptr, Stream};
use crate::image::{Geometry, signed};
use crate::shaders::segmentation::Clear;
use crate::shaders::{FrontState, Lattice, ListHead};

/// See `lattice.glsl`.
pub(super) const BRICK: u32 = 4;
/// See `active.glsl`.
pub(super) const LIST_GROUP_SIZE: u32 = 64;
/// A key must hold a point's three indices.
const MAX_POINTS: f64 = (1u64 << 29) as f64;
const MAX_SIDE: f64 = 65_536.0;
/// Voxels that are nearer to cubes than this are not cut.
const NEARLY_CUBIC: f64 = 1.15;
const EMPTY_LIST: ListHead = ListHead { groups: [1; 3], count: 0 };

/// The lattice for a request. Without lengths for the surface, that is the image's own voxels.
pub(super) fn lattice_for(geometry: &Geometry, request: &Request) -> Result<Lattice> {
    let is_metric = request.leak_radius.is_some() || request.surface_smoothness.is_some();
    let (voxels, finest) = (geometry.size().map(f64::from), geometry.finest_spacing());
    let stretch = geometry.spacing().map(|spacing| spacing / finest);
    let is_cut = |axis: usize| is_metric && voxels[axis] > 1.0 && stretch[axis] > NEARLY_CUBIC;
    let size =
        [0, 1, 2].map(|a| if is_cut(a) { (voxels[a] * stretch[a]).round() } else { voxels[a] });
    require!(
        size.iter().product::<f64>() <= MAX_POINTS && size.iter().all(|&side| side <= MAX_SIDE),
        "a leak radius or surface smoothness cuts the voxels into {size:?} cubes, which is past the \
         limit of {MAX_POINTS}; crop the image"
    );
    let spacing = [0, 1, 2].map(|axis| (stretch[axis] * voxels[axis] / size[axis]) as f32);
    let size = size.map(|side| side as u32);
    let [x_bits, y_bits, _] = size.map(|side| side.next_power_of_two().ilog2() as i32);
    Ok(Lattice {
        size: signed(size),
        brick_depth: if size[2] == 1 { 1 } else { BRICK as i32 },
        image_size: signed(geometry.size()),
        words_in_row: size[0].div_ceil(32) as i32,
        bricks: signed(size.map(|side| side.div_ceil(BRICK))),
        key_shift_y: x_bits,
        spacing,
        key_shift_z: x_bits + y_bits,
    })
}

pub(super) struct Front {
    pub lattice: Lattice,
    pub field: Buffer<u32>,
    pub speeds: Buffer<u32>,
    pub brick_flags: Buffer<u32>,
    pub touched: Buffer<u32>,
    /// The first two lists of `FrontState`.
    pub lists: [Buffer<u32>; 2],
    /// What only the level set needs.
    pub bits: Option<LevelSetBuffers>,
    pub state: Buffer<FrontState>,
    /// The state when it was last collected.
    pub seen: FrontState,
}

pub(super) struct LevelSetBuffers {
    pub inside: Buffer<u32>,
    pub was_front: Buffer<u32>,
    pub woken: Buffer<u32>,
    pub pending: Buffer<u32>,
}

impl Front {
    pub fn new(stream: &mut Stream, lattice: Lattice, method: Method) -> Result<Self> {
        let product = |size: [i32; 3]| size.iter().map(|&side| side as usize).product::<usize>();
        let (points, bricks) = (product(lattice.size), product(lattice.bricks));
        let rows = bricks * (BRICK * lattice.brick_depth as u32) as usize;
        let words = product([lattice.words_in_row, lattice.size[1], lattice.size[2]]);
        let (device, is_fill) = (stream.device.clone(), method == Method::Fill);
        let [field, first_list, second_list] =
            if is_fill { [rows, bricks, bricks] } else { [points, points, words] };
        let bits = (!is_fill).then(|| -> Result<_> {
            let [inside, was_front, woken] = [(); 3].map(|()| stream.zeros(words));
            Ok(LevelSetBuffers {
                inside: inside?,
                was_front: was_front?,
                woken: woken?,
                pending: device.buffer(points)?,
            })
        });
        Ok(Self {
            lattice,
            field: stream.zeros(field)?,
            speeds: device.buffer(rows)?,
            brick_flags: stream.zeros(bricks)?,
            touched: device.buffer(bricks)?,
            lists: [device.buffer(first_list)?, device.buffer(second_list)?],
            bits: bits.transpose()?,
            state: stream.constant(&[untouched()])?,
            seen: untouched(),
        })
    }

    pub fn suits(&self, lattice: &Lattice, method: Method) -> bool {
        self.lattice.size == lattice.size && self.is_level_set() == (method == Method::LevelSet)
    }

    pub fn is_level_set(&self) -> bool {
        self.bits.is_some()
    }

    /// One of the level set's buffers, for a kernel that the fill runs too.
    pub fn bits<'a>(&'a self, which: impl Fn(&'a LevelSetBuffers) -> &'a Buffer<u32>) -> Ptr<'a> {
        self.bits.as_ref().map_or(Ptr::UNUSED, |bits| which(bits).ptr())
    }

    /// The workgroups for a dispatch over one of the lists.
    pub fn over_list(&self, list: usize) -> Ptr<'_> {
        self.state.member(offset_of!(FrontState, lists) + list * size_of::<ListHead>())
    }

    /// The workgroups for a dispatch over the active set.
    pub fn over_step(&self) -> Ptr<'_> {
        self.state.member(offset_of!(FrontState, step))
    }

    /// Makes everything outside again. Every listed brick must have been touched.
    pub fn clear(&mut self, stream: &mut Stream) -> Result<()> {
        let kernel = Clear {
            level_set: self.is_level_set(),
            field: self.field.ptr(),
            inside: self.bits(|bits| &bits.inside),
            was_front: self.bits(|bits| &bits.was_front),
            brick_flags: self.brick_flags.ptr(),
            touched: self.touched.ptr(),
            state: self.state.ptr(),
            lattice: self.lattice,
        };
        // The stream knows a kernel's cost by its size, so there should be few sizes.
        stream.each(self.seen.touched.count.next_power_of_two(), &kernel)?;
        self.seen = untouched();
        stream.update(&self.state, &[self.seen])
    }
}

fn untouched() -> FrontState {
    FrontState {
        lists: [EMPTY_LIST; 3],
        touched: EMPTY_LIST,
        touched_first: [i32::MAX; 3],
        touched_last: [-1; 3],
        ..Zeroable::zeroed()
    }
}
