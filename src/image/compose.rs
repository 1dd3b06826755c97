//! One transform after another.

use nalgebra::{Matrix3, Matrix4};

use super::geometry::FURTHEST;
use super::{Field, Geometry, Transform, require_affine, signed};
use crate::error::require;
use crate::shaders::image::Compose;
use crate::{Error, Result};

impl Transform {
    /// The map `x -> second(self(x))`. It is exact unless both have a field. Then its own has a node
    /// at each voxel of `grid`, which is not used otherwise.
    pub fn then(&self, second: &Self, grid: Option<&Geometry>) -> Result<Self> {
        require!(second.device == self.device, "first and second are on different devices");
        let matrix = second.matrix * self.matrix;
        require_affine("the product of first and second", &matrix)?;
        // B(y + v(y)) at y = Az is BA(z + A⁻¹v(Az)), so both fields can act before both matrices.
        let later = second.field.as_ref().map(|field| field.before(&self.matrix)).transpose()?;
        let field = match (self.field.clone(), later) {
            (Some(earlier), Some(later)) => {
                let grid = grid.ok_or_else(|| {
                    Error::Argument("grid is null, and both transforms have a field".into())
                })?;
                Some(self.compose_fields([earlier, later], grid)?)
            }
            (earlier, later) => earlier.or(later),
        };
        Ok(Self { device: self.device.clone(), matrix, field })
    }

    fn compose_fields(&self, fields: [Field; 2], grid: &Geometry) -> Result<Field> {
        let [first, second] = fields.map(|field| Self {
            device: self.device.clone(),
            matrix: Matrix4::identity(),
            field: Some(field),
        });
        let vectors = self.device.buffer(grid.voxels() as usize)?;
        let kernel = Compose {
            has_field: true,
            first_field: first.field_ptr(),
            second_field: second.field_ptr(),
            composed_field: vectors.ptr(),
            size: signed(grid.size()),
            to_world: grid.to_world().into(),
            first: first.mapping(grid.to_world(), grid.to_index()),
            second: second.mapping(grid.to_world(), grid.to_index()),
        };
        let mut stream = self.device.stream()?;
        stream.over(grid.size(), &kernel)?;
        require!(
            stream.greatest(&vectors)?.is_some_and(|greatest| greatest <= FURTHEST),
            "first and second together displace a point past the limit of {FURTHEST:e}"
        );
        Ok(Field { geometry: *grid, vectors, basis: Matrix3::identity() })
    }
}

impl Field {
    /// The field that does before `linear` what this one does after it. They share their vectors.
    fn before(&self, linear: &Matrix4<f64>) -> Result<Self> {
        let mut back = linear.try_inverse().expect("the matrix was checked");
        back.set_row(3, &Matrix4::identity().row(3));
        let to_world = back * self.geometry.to_world();
        require_affine("second's grid under the inverse of first", &to_world)?;
        Ok(Self {
            geometry: self.geometry.with_matrix(to_world),
            vectors: self.vectors.clone(),
            basis: back.fixed_view::<3, 3>(0, 0) * self.basis,
        })
    }
}
