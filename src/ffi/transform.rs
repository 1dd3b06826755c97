//! Transforms, and what can be done with them.

use std::mem::MaybeUninit;

use bytemuck::{cast_slice, cast_slice_mut};

use super::arguments::{array, array_mut, choice, optional_matrix, put, required, to_rows};
use super::device::voxkiln_device;
use super::handles::{destroy, held, put_handle};
use super::image::{voxkiln_geometry, voxkiln_image};
use super::status::{boundary, voxkiln_status};
use crate::error::require;
use crate::image::{Interpolation, Transform};

/// The most points in one call.
const MAX_POINTS: u64 = 1 << 26;

/// A map `x -> A(x + u(x))` from the fixed image's world to the moving image's, as in ITK: a 4×4
/// matrix `A` after an optional displacement field `u`. The field is interpolated linearly, and is
/// zero outside its grid. A transform never changes, so threads may share it.
pub struct voxkiln_transform(pub(super) Transform);

/// How to read an image between its voxels.
pub type voxkiln_interpolation = i32;
/// Linear. The result has floats.
pub const VOXKILN_INTERPOLATION_LINEAR: voxkiln_interpolation = 0;
/// The nearest voxel. The result has the image's type.
pub const VOXKILN_INTERPOLATION_NEAREST: voxkiln_interpolation = 1;
/// The Catmull-Rom spline. The result has floats.
pub const VOXKILN_INTERPOLATION_CUBIC: voxkiln_interpolation = 2;
/// The label with the most linear weight. The result has the image's type.
pub const VOXKILN_INTERPOLATION_LABEL: voxkiln_interpolation = 3;

/// How far points end from where they began, after a transform and its inverse, in world units.
#[repr(C)]
pub struct voxkiln_residual {
    /// On average.
    pub mean: f64,
    /// At most.
    pub max: f64,
}

/// Makes a transform from 16 numbers, row by row, and a field. Without one, `field_grid` and
/// `field` are null. `field` has world x, y and z for each node of `field_grid`, with i fastest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_transform_create(
    device: *const voxkiln_device,
    matrix: *const f64,
    field_grid: Option<&voxkiln_geometry>,
    field: *const f32,
    transform: Option<&mut MaybeUninit<*mut voxkiln_transform>>,
) -> voxkiln_status {
    boundary(|| {
        put_handle(transform, "transform", || {
            require!(
                field_grid.is_some() || field.is_null(),
                "field_grid is null, and field is not"
            );
            let grid = field_grid.map(voxkiln_geometry::checked).transpose()?;
            let floats = grid.map_or(0, |grid| 3 * u64::from(grid.voxels()));
            // SAFETY: the host's arrays have the lengths that the header asks for.
            let (matrix, vectors) =
                unsafe { (optional_matrix(matrix, "matrix")?, array(field, floats, "field")?) };
            let field = grid.map(|grid| (grid, cast_slice(vectors)));
            Transform::new(&held(device, "device")?.0, required(matrix, "matrix")?, field)
                .map(voxkiln_transform)
        })
    })
}

/// Frees a transform. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_transform_destroy(transform: *mut voxkiln_transform) {
    destroy(transform);
}

/// Writes the 16 numbers of `A`, row by row.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_transform_get_matrix(
    transform: *const voxkiln_transform,
    matrix: *mut f64,
) -> voxkiln_status {
    boundary(|| {
        let rows = to_rows(held(transform, "transform")?.0.matrix());
        // SAFETY: the host's array has 16 numbers.
        unsafe { array_mut(matrix, 16, "matrix") }?.copy_from_slice(&rows);
        Ok(())
    })
}

/// The grid of the field. For a transform without one, its size is zero.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_transform_get_field_grid(
    transform: *const voxkiln_transform,
    grid: Option<&mut MaybeUninit<voxkiln_geometry>>,
) -> voxkiln_status {
    let none = voxkiln_geometry { size: [0; 3], index_to_world: [0.0; 16] };
    boundary(|| {
        put(grid, "grid", || {
            Ok(held(transform, "transform")?.0.field_geometry().as_ref().map_or(none, Into::into))
        })
    })
}

/// Copies the field to the host: `count` floats, three for each node.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_transform_read_field(
    transform: *const voxkiln_transform,
    field: *mut f32,
    count: u64,
) -> voxkiln_status {
    boundary(|| {
        let transform = &held(transform, "transform")?.0;
        let floats = transform.field_geometry().map_or(0, |grid| 3 * u64::from(grid.voxels()));
        require!(
            floats == 0 || count == floats,
            "count: the field has {floats} floats, not {count}"
        );
        // SAFETY: the host gives the length of its array.
        transform.read_field(cast_slice_mut(unsafe { array_mut(field, floats, "field") }?))
    })
}

/// Maps `count` world points of three numbers each. `mapped` may be `points` itself.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_transform_map_points(
    transform: *const voxkiln_transform,
    points: *const f64,
    count: u64,
    mapped: *mut f64,
) -> voxkiln_status {
    boundary(|| {
        require!(count <= MAX_POINTS, "count: {count} is past the limit of {MAX_POINTS} points");
        // SAFETY: the host gives the length of its array.
        let result = held(transform, "transform")?
            .0
            .map_points(cast_slice(unsafe { array(points, 3 * count, "points") }?))?;
        // SAFETY: likewise, and `points` is no longer referred to.
        unsafe { array_mut(mapped, 3 * count, "mapped") }?.copy_from_slice(result.as_flattened());
        Ok(())
    })
}

/// Samples `moving` at the mapped voxel centres of `grid`, which is normally the fixed image's.
/// Voxels that miss it get the value `outside`.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_transform_resample(
    transform: *const voxkiln_transform,
    moving: *const voxkiln_image,
    grid: Option<&voxkiln_geometry>,
    interpolation: voxkiln_interpolation,
    outside: f64,
    result: Option<&mut MaybeUninit<*mut voxkiln_image>>,
) -> voxkiln_status {
    let interpolations = [
        (VOXKILN_INTERPOLATION_LINEAR, Interpolation::Linear),
        (VOXKILN_INTERPOLATION_NEAREST, Interpolation::Nearest),
        (VOXKILN_INTERPOLATION_CUBIC, Interpolation::Cubic),
        (VOXKILN_INTERPOLATION_LABEL, Interpolation::Label),
    ];
    boundary(|| {
        put_handle(result, "result", || {
            let (moving, grid) = (&held(moving, "moving")?.0, required(grid, "grid")?.checked()?);
            let interpolation = choice("interpolation", interpolation, &interpolations)?;
            held(transform, "transform")?
                .0
                .resample(moving, &grid, interpolation, outside)
                .map(voxkiln_image)
        })
    })
}

/// Makes an image of the Jacobian determinant, the local change of volume, on `grid`.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_transform_jacobian(
    transform: *const voxkiln_transform,
    grid: Option<&voxkiln_geometry>,
    result: Option<&mut MaybeUninit<*mut voxkiln_image>>,
) -> voxkiln_status {
    boundary(|| {
        put_handle(result, "result", || {
            held(transform, "transform")?
                .0
                .jacobian(&required(grid, "grid")?.checked()?)
                .map(voxkiln_image)
        })
    })
}

/// Makes the inverse. Its field, if it needs one, has a node at each voxel of `grid`, which is
/// normally the moving image's. `residual` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_transform_invert(
    transform: *const voxkiln_transform,
    grid: Option<&voxkiln_geometry>,
    residual: Option<&mut MaybeUninit<voxkiln_residual>>,
    inverse: Option<&mut MaybeUninit<*mut voxkiln_transform>>,
) -> voxkiln_status {
    boundary(|| {
        put_handle(inverse, "inverse", || {
            let (inverse, left) =
                held(transform, "transform")?.0.inverse(&required(grid, "grid")?.checked()?)?;
            if let Some(residual) = residual {
                residual.write(voxkiln_residual { mean: left.mean, max: left.max });
            }
            Ok(voxkiln_transform(inverse))
        })
    })
}

/// Makes the transform that maps `x` to `second(first(x))`. If at most one of them has a field, it
/// is exact, and `grid` is not used and may be null. Otherwise its field has a node at each voxel of
/// `grid`, which is normally the fixed image's: it holds at those, and displaces nothing outside.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_transform_compose(
    first: *const voxkiln_transform,
    second: *const voxkiln_transform,
    grid: Option<&voxkiln_geometry>,
    result: Option<&mut MaybeUninit<*mut voxkiln_transform>>,
) -> voxkiln_status {
    boundary(|| {
        put_handle(result, "result", || {
            let (first, second) = (&held(first, "first")?.0, &held(second, "second")?.0);
            let is_used = first.field_geometry().and(second.field_geometry()).is_some();
            let grid = grid.filter(|_| is_used).map(voxkiln_geometry::checked).transpose()?;
            first.then(second, grid.as_ref()).map(voxkiln_transform)
        })
    })
}
