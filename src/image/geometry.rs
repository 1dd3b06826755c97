//! A grid of voxels in the world.

use std::ops::RangeInclusive;

use nalgebra::{Matrix3, Matrix4, Point3, Vector3};

use crate::Result;
use crate::error::require;
use crate::shaders::Affine;

/// The most voxels along one axis.
const MAX_SIDE: u64 = 16_384;
/// The most voxels in an image. A voxel's three indices then pack into 32 bits.
const MAX_VOXELS: u64 = 1 << 29;
/// The least volume of a voxel, relative to a box with the same edges.
const LEAST_SQUARENESS: f64 = 1e-4;

/// The lengths that a voxel's edges may have, and the scales of a transform. Shaders can then take
/// their fourth powers.
const SCALES: RangeInclusive<f64> = 1e-6..=1e6;
/// The greatest world coordinate or displacement.
pub(crate) const FURTHEST: f64 = 1e12;

/// The size of an image, and the matrix from its voxel centres to the world. A 2D image is one
/// voxel deep.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Geometry {
    size: [u32; 3],
    to_world: Matrix4<f64>,
}

impl Geometry {
    /// Checks a size and a matrix.
    pub fn new(size: [u64; 3], to_world: Matrix4<f64>) -> Result<Self> {
        require!(!size.contains(&0), "size {size:?} has a zero; a 2D image is one voxel deep");
        require!(
            size.iter().all(|&side| side <= MAX_SIDE) && size.iter().product::<u64>() <= MAX_VOXELS,
            "size {size:?} is past the limit of {MAX_SIDE} voxels a side and {MAX_VOXELS} in all"
        );
        require_affine("index_to_world", &to_world)?;
        Ok(Self { size: size.map(|side| side as u32), to_world })
    }

    /// Voxels along i, j and k.
    pub fn size(&self) -> [u32; 3] {
        self.size
    }

    /// The matrix from a voxel's index to the world position of its centre.
    pub fn to_world(&self) -> Matrix4<f64> {
        self.to_world
    }

    pub(crate) fn to_index(self) -> Matrix4<f64> {
        self.to_world.try_inverse().expect("the matrix was checked")
    }

    /// A voxel's edges, as columns.
    pub(crate) fn axes(&self) -> Matrix3<f64> {
        self.to_world.fixed_view::<3, 3>(0, 0).into()
    }

    pub(crate) fn voxels(&self) -> u32 {
        self.size.iter().product()
    }

    /// 2 or 3.
    pub(crate) fn dimensions(&self) -> usize {
        if self.size[2] == 1 { 2 } else { 3 }
    }

    /// The lengths of a voxel's edges.
    pub(crate) fn spacing(&self) -> [f64; 3] {
        [0, 1, 2].map(|axis| self.axes().column(axis).norm())
    }

    /// The shortest spacing along any axis that has more than one voxel.
    pub(crate) fn finest_spacing(&self) -> f64 {
        let single = self.voxels() == 1;
        let spacings = self.spacing().into_iter().zip(self.size);
        spacings.filter(|&(_, side)| side > 1 || single).map(|(h, _)| h).fold(f64::MAX, f64::min)
    }

    pub(crate) fn centre(&self) -> Point3<f64> {
        self.to_world.transform_point(&self.size.map(|side| f64::from(side - 1) / 2.0).into())
    }

    /// Half the length of the image's diagonal.
    pub(crate) fn radius(&self) -> f64 {
        (self.to_world.transform_point(&Point3::origin()) - self.centre()).norm()
    }

    /// A grid of `size` points, of which point `p` lies at our index `first + step * p`.
    pub(crate) fn regridded(&self, size: [u32; 3], first: [f64; 3], step: [f64; 3]) -> Self {
        let scaling = Matrix4::new_nonuniform_scaling(&Vector3::from(step));
        Self { size, to_world: self.to_world * scaling.append_translation(&Vector3::from(first)) }
    }

    /// The same size with another matrix, which must be regular.
    pub(crate) fn with_matrix(&self, to_world: Matrix4<f64>) -> Self {
        Self { size: self.size, to_world }
    }

    pub(super) fn require_shape(&self, shape: &[usize]) -> Result<()> {
        let given = [shape[2], shape[1], shape[0]];
        let size = self.size.map(|side| side as usize);
        require!(given == size, "the array has size {given:?}, and the image {size:?}");
        Ok(())
    }
}

/// Checks that a matrix from a host is a finite and regular affine map.
pub(crate) fn require_affine(name: &str, matrix: &Matrix4<f64>) -> Result<()> {
    require!(matrix.iter().all(|value| value.is_finite()), "{name} is not finite");
    require!(
        (matrix - Matrix4::identity()).row(3).amax() < 1e-12,
        "the last row of {name} is not 0 0 0 1; the matrix is given row by row"
    );
    let axes = matrix.fixed_view::<3, 3>(0, 0);
    let box_volume: f64 = axes.column_iter().map(|axis| axis.norm()).product();
    require!(
        box_volume > 0.0 && axes.determinant().abs() >= LEAST_SQUARENESS * box_volume,
        "{name} is singular; in 2D too, its third column must leave the plane"
    );
    require!(
        axes.column_iter().all(|axis| SCALES.contains(&axis.norm())) && matrix.amax() <= FURTHEST,
        "{name} is past the limit of {:e} to {:e} for an axis's length, or {FURTHEST:e} for an offset",
        SCALES.start(),
        SCALES.end()
    );
    Ok(())
}

/// A size or an index, as shaders take it.
pub(crate) fn signed(size: [u32; 3]) -> [i32; 3] {
    size.map(|side| side as i32)
}

/// A size as an `ivec4`, which a struct can hold with no padding.
pub(super) fn padded(size: [u32; 3]) -> [i32; 4] {
    let [x, y, z] = signed(size);
    [x, y, z, 0]
}

impl From<Affine> for Matrix4<f64> {
    fn from(Affine { rows }: Affine) -> Self {
        Self::from_fn(|row, column| {
            rows.get(row).map_or((column == 3).into(), |row| row[column].into())
        })
    }
}

impl From<Matrix4<f64>> for Affine {
    fn from(matrix: Matrix4<f64>) -> Self {
        Self { rows: [0, 1, 2].map(|row| [0, 1, 2, 3].map(|column| matrix[(row, column)] as f32)) }
    }
}
