//! Reads a front back at the image's voxels, in time that goes with the box around it.

use super::front::Front;
use crate::Result;
use crate::error::require;
use crate::gpu::{Buffer, Ptr, Stream};
use crate::image::{Image, VoxelType, signed};
use crate::shaders::Census;
use crate::shaders::segmentation::{Export, Tally};

/// A box of voxels. It is empty if any size is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bounds {
    /// The index of its first voxel.
    pub first: [u32; 3],
    /// Voxels along each axis.
    pub size: [u32; 3],
}

impl Bounds {
    /// Whether it holds no voxel.
    pub fn is_empty(&self) -> bool {
        self.size.contains(&0)
    }

    /// The box around the voxels of the touched bricks.
    pub(super) fn touched(front: &Front) -> Self {
        let (lattice, seen) = (&front.lattice, &front.seen);
        let voxel = |point: [i32; 3]| {
            let scaled = |a: usize| {
                (2 * i64::from(point[a]) + 1) * i64::from(lattice.image_size[a])
                    / (2 * i64::from(lattice.size[a]))
            };
            [0, 1, 2].map(|axis| scaled(axis).min((lattice.image_size[axis] - 1).into()) as i32)
        };
        if seen.touched.count == 0 {
            Self::default()
        } else {
            Self::between(voxel(seen.touched_first), voxel(seen.touched_last))
        }
    }

    pub(super) fn union(self, other: Self) -> Self {
        if self.is_empty() || other.is_empty() {
            return if self.is_empty() { other } else { self };
        }
        let first = [0, 1, 2].map(|axis| self.first[axis].min(other.first[axis]));
        Self::between(
            signed(first),
            [0, 1, 2].map(|axis| self.last()[axis].max(other.last()[axis])),
        )
    }

    fn between(first: [i32; 3], last: [i32; 3]) -> Self {
        Self {
            first: first.map(|i| i as u32),
            size: [0, 1, 2].map(|a| (last[a] - first[a] + 1) as u32),
        }
    }

    fn last(&self) -> [i32; 3] {
        signed([0, 1, 2].map(|axis| self.first[axis] + self.size[axis] - 1))
    }
}

/// The number and the box of the voxels in `within` that are inside or, with `shown`, that differ
/// from that record of the mask, which is brought up to date. Finishes the stream.
pub(super) fn tally(
    stream: &mut Stream,
    front: &Front,
    within: Bounds,
    shown: Option<&Buffer<u32>>,
) -> Result<(u32, Bounds)> {
    if within.is_empty() {
        return Ok((0, within));
    }
    let census = stream.constant(&[Census { first: [i32::MAX; 3], last: [-1; 3], count: 0 }])?;
    let (mut first, last) = (signed(within.first), within.last());
    first[0] &= !31;
    let kernel = Tally {
        level_set: front.is_level_set(),
        cut: front.lattice.size != front.lattice.image_size,
        compares: shown.is_some(),
        field: front.field.ptr(),
        shown: shown.map_or(Ptr::UNUSED, Buffer::ptr),
        census: census.ptr(),
        lattice: front.lattice,
        first,
        last,
    };
    stream.over([within.size[1], within.size[2], (last[0] - first[0]) as u32 / 32 + 1], &kernel)?;
    let Census { first, last, count } = stream.get(&census)?;
    Ok((count, if count == 0 { Bounds::default() } else { Bounds::between(first, last) }))
}

/// A box of the mask, as bytes, or of the field, as floats.
pub(super) fn export(
    image: &Image,
    front: Option<&Front>,
    bounds: Option<Bounds>,
    voxel_type: VoxelType,
) -> Result<Image> {
    let whole = image.geometry().size();
    let Bounds { first, size } = bounds.unwrap_or(Bounds { first: [0; 3], size: whole });
    require!(
        (0..3).all(|axis| size[axis] > 0 && first[axis].saturating_add(size[axis]) <= whole[axis]),
        "part: the box of size {size:?} whose first voxel is {first:?} is empty, or not inside the image of size {whole:?}"
    );
    let geometry = image.geometry().regridded(size, first.map(f64::from), [1.0; 3]);
    let (result, as_mask) =
        (Image::undefined(image.device(), &geometry, voxel_type)?, voxel_type == VoxelType::U8);
    image.device().run(|stream| {
        result.fill(stream, if as_mask { 0 } else { (-1f32).to_bits() })?;
        let Some((front, touched)) = front.map(|front| (front, Bounds::touched(front))) else {
            return Ok(());
        };
        // Only the slices that the front has touched are read.
        let voxels_before =
            |slice: u32| slice.saturating_sub(first[2]).min(size[2]) * size[0] * size[1];
        let in_word = if as_mask { 4 } else { 1 };
        let first_word = voxels_before(touched.first[2]) / in_word;
        let words =
            voxels_before(touched.first[2] + touched.size[2]).div_ceil(in_word) - first_word;
        let kernel = Export {
            level_set: front.is_level_set(),
            cut: front.lattice.size != front.lattice.image_size,
            as_mask,
            field: front.field.ptr(),
            result: result.ptr(),
            lattice: front.lattice,
            first: signed(first),
            first_word,
            size: signed(size),
            words,
        };
        stream.each(words, &kernel)
    })?;
    Ok(result)
}
