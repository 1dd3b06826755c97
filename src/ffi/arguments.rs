//! Turns a host's pointers and numbers into Rust's types.

use std::ffi::CStr;
use std::mem::MaybeUninit;

use libc::{c_char, c_void};
use nalgebra::Matrix4;
use ndarray::{
    ArrayBase, ArrayView3, ArrayViewMut3, Axis, Ix3, RawData, ShapeBuilder, StrideShape,
};

use crate::error::require;
use crate::{Error, Result};

/// Voxels further apart than this cannot be in one array.
const FURTHEST_VOXEL: u128 = 1 << 40;

pub(super) fn required<T>(argument: Option<T>, name: &str) -> Result<T> {
    argument.ok_or_else(|| Error::Argument(format!("{name} is null")))
}

/// Writes what `make` returns to a host's variable, which is checked before any work is done.
pub(super) fn put<T>(
    place: Option<&mut MaybeUninit<T>>,
    name: &str,
    make: impl FnOnce() -> Result<T>,
) -> Result<()> {
    required(place, name)?.write(make()?);
    Ok(())
}

fn check_array<T>(data: *const T, count: u64, name: &str) -> Result<usize> {
    require!(!data.is_null(), "{name} is null");
    require!(data.is_aligned(), "{name} is not aligned for its type");
    require!(
        count <= (isize::MAX as usize / size_of::<T>()) as u64,
        "{name}: {count} elements cannot exist"
    );
    Ok(count as usize)
}

/// # Safety
/// `data` is null, or readable for `count` elements during `'a`.
pub(super) unsafe fn array<'a, T>(data: *const T, count: u64, name: &str) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    // SAFETY: the caller vouches for the memory, and the pointer and the length were checked.
    check_array(data, count, name).map(|count| unsafe { std::slice::from_raw_parts(data, count) })
}

/// # Safety
/// `data` is null, or writable for `count` elements during `'a`, and nothing else refers to them.
pub(super) unsafe fn array_mut<'a, T>(data: *mut T, count: u64, name: &str) -> Result<&'a mut [T]> {
    if count == 0 {
        return Ok(&mut []);
    }
    // SAFETY: the caller vouches for the memory, and the pointer and the length were checked.
    check_array(data, count, name)
        .map(|count| unsafe { std::slice::from_raw_parts_mut(data, count) })
}

/// Copies as many `values` as fit to a host's array, and says how many there are.
///
/// # Safety
/// As for [`array_mut`].
pub(super) unsafe fn put_list<T: Copy>(
    values: &[T],
    (data, name): (*mut T, &str),
    capacity: u64,
    count: Option<&mut MaybeUninit<u64>>,
) -> Result<()> {
    put(count, "count", || {
        require!(capacity == 0 || !data.is_null(), "{name} is null");
        let fitting = capacity.min(values.len() as u64);
        // SAFETY: the caller vouches for `capacity` elements.
        unsafe { array_mut(data, fitting, name) }?.copy_from_slice(&values[..fitting as usize]);
        Ok(values.len() as u64)
    })
}

/// A host's voxels, indexed `[k, j, i]`.
pub(super) struct Strided<T> {
    /// The voxel with the lowest address, which is where ndarray starts.
    lowest: *mut T,
    shape: StrideShape<Ix3>,
    backwards: [bool; 3],
    overlaps: bool,
}

impl<T> Strided<T> {
    /// # Safety
    /// `strides` is null, or points to the bytes between voxels along i, j and k.
    pub unsafe fn new(voxels: *const c_void, size: [u32; 3], strides: *const i64) -> Result<Self> {
        let (first, bytes) = (voxels.cast::<T>().cast_mut(), size_of::<T>() as i64);
        check_array(first, 1, "voxels")?;
        let packed = [1, size[0], size[0] * size[1]].map(|step| i64::from(step) * bytes);
        let strides =
            // SAFETY: the caller vouches for the three numbers.
            if strides.is_null() { &packed } else { unsafe { array(strides, 3, "strides") }? };
        let used = [0, 1, 2].map(|axis| if size[axis] == 1 { 0 } else { strides[axis] });
        require!(
            used.iter().all(|stride| stride % bytes == 0),
            "strides {strides:?} are not multiples of a voxel's {bytes} bytes"
        );
        let steps = used.map(|stride| u128::from(stride.unsigned_abs()) / bytes as u128);
        let reach = |axis: usize| steps[axis] * u128::from(size[axis] - 1);
        require!(
            (0..3).map(reach).sum::<u128>() < FURTHEST_VOXEL,
            "strides {strides:?} reach further than any memory"
        );

        let finer = |a: usize| (0..3).filter(|&b| b != a && steps[b] <= steps[a]).map(reach).sum();
        let below: u128 = (0..3).filter(|&axis| used[axis] < 0).map(reach).sum();
        Ok(Self {
            lowest: first.wrapping_sub(below as usize),
            shape: [2, 1, 0]
                .map(|a| size[a] as usize)
                .strides([2, 1, 0].map(|a| steps[a] as usize)),
            backwards: [2, 1, 0].map(|axis| used[axis] < 0),
            overlaps: (0..3).any(|axis| size[axis] > 1 && steps[axis] <= finer(axis)),
        })
    }

    /// # Safety
    /// The voxels lie in one allocation, and are readable during `'a`.
    pub unsafe fn view<'a>(self) -> ArrayView3<'a, T> {
        // SAFETY: the caller vouches for the memory, and no offset overflows.
        turned(unsafe { ArrayView3::from_shape_ptr(self.shape, self.lowest) }, self.backwards)
    }

    /// # Safety
    /// The voxels lie in one allocation, and are ours alone during `'a`.
    pub unsafe fn view_mut<'a>(self) -> Result<ArrayViewMut3<'a, T>> {
        require!(!self.overlaps, "strides: they make voxels overlap");
        // SAFETY: as for `view`, and no two indices share a voxel.
        Ok(turned(
            unsafe { ArrayViewMut3::from_shape_ptr(self.shape, self.lowest) },
            self.backwards,
        ))
    }
}

fn turned<S: RawData>(mut view: ArrayBase<S, Ix3>, backwards: [bool; 3]) -> ArrayBase<S, Ix3> {
    (0..3).filter(|&axis| backwards[axis]).for_each(|axis| view.invert_axis(Axis(axis)));
    view
}

/// # Safety
/// `rows` is null, or points to 16 numbers.
pub(super) unsafe fn optional_matrix(rows: *const f64, name: &str) -> Result<Option<Matrix4<f64>>> {
    // SAFETY: the caller vouches for the numbers.
    (!rows.is_null())
        .then(|| unsafe { array(rows, 16, name) }.map(Matrix4::from_row_slice))
        .transpose()
}

/// # Safety
/// `text` is null or ends in a zero.
pub(super) unsafe fn optional_text(text: *const c_char) -> Option<String> {
    // SAFETY: the caller vouches for the zero.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}

/// As much of `text` as fits, with a zero after it.
pub(super) fn fixed_text<const N: usize>(text: &str) -> [c_char; N] {
    let end = (0..N).rfind(|&end| text.is_char_boundary(end)).unwrap_or(0);
    std::array::from_fn(|i| if i < end { text.as_bytes()[i] as c_char } else { 0 })
}

/// The value that an enum's number stands for.
pub(super) fn choice<N, T>(name: &str, number: N, choices: &[(N, T)]) -> Result<T>
where
    N: PartialEq + std::fmt::Display,
    T: Copy,
{
    let found = choices.iter().find(|choice| choice.0 == number).map(|choice| choice.1);
    found.ok_or_else(|| Error::Argument(format!("{name}: {number} is not a known value")))
}

/// The reverse of [`choice`].
pub(super) fn number_of<N: Copy, T: PartialEq>(value: T, choices: &[(N, T)]) -> N {
    choices.iter().find(|choice| choice.1 == value).expect("every value has a number").0
}

/// Zero asks for the default.
pub(super) fn unless_zero<T: Default + PartialEq>(value: T) -> Option<T> {
    (value != T::default()).then_some(value)
}

pub(super) fn to_rows(matrix: Matrix4<f64>) -> [f64; 16] {
    std::array::from_fn(|i| matrix[(i / 4, i % 4)])
}
