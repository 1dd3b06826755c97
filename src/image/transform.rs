//! Maps from one image's world to another's.

use nalgebra::{Matrix3, Matrix4, Point3};

use super::geometry::FURTHEST;
use super::{Geometry, require_affine};
use crate::error::require;
use crate::gpu::{Buffer, Device, Partials, Ptr};
use crate::shaders::Mapping;
use crate::shaders::image::{DisplacePoints, ExportField, Invert, RoundTrip};
use crate::{Error, Result};

/// Newton's method stops this near its target, in the inverse field's finest spacing.
const INVERSE_TOLERANCE: f64 = 1e-3;
/// Points go to the device this many at a time.
const POINTS_TOGETHER: usize = 1 << 20;

/// A map `x -> A(x + u(x))` from the fixed image's world to the moving image's, as in ITK. It never
/// changes.
#[derive(Clone)]
pub struct Transform {
    pub(crate) device: Device,
    /// `A`.
    pub(crate) matrix: Matrix4<f64>,
    /// `u`, if it is not zero.
    pub(crate) field: Option<Field>,
}

/// Displacements at the nodes of a grid, interpolated linearly between them.
#[derive(Clone)]
pub(crate) struct Field {
    pub geometry: Geometry,
    pub vectors: Buffer<[f32; 4]>,
    /// The world directions of the vectors' components.
    pub basis: Matrix3<f64>,
}

/// How far points end from where they began, after a transform and its inverse, in world units.
#[derive(Clone, Copy, Debug, Default)]
pub struct Residual {
    /// On average.
    pub mean: f64,
    /// At most.
    pub max: f64,
}

impl Transform {
    /// A transform from a host. A field has world x, y and z for each node, with i fastest.
    pub fn new(
        device: &Device,
        matrix: Matrix4<f64>,
        field: Option<(Geometry, &[[f32; 3]])>,
    ) -> Result<Self> {
        require_affine("matrix", &matrix)?;
        let field = field.map(|(geometry, given)| -> Result<_> {
            require_nodes(&geometry, given.len())?;
            require_near("field", given.as_flattened())?;
            let vectors = device.buffer(given.len())?;
            device.stream()?.write_rows(&vectors, 1, |nodes, staged| {
                staged
                    .iter_mut()
                    .zip(&given[nodes])
                    .for_each(|(to, &[x, y, z])| *to = [x, y, z, 0.0]);
            })?;
            Ok(Field { geometry, vectors, basis: Matrix3::identity() })
        });
        Ok(Self { device: device.clone(), matrix, field: field.transpose()? })
    }

    /// The linear part, `A`.
    pub fn matrix(&self) -> Matrix4<f64> {
        self.matrix
    }

    /// The grid of `u`, if the transform has a field.
    pub fn field_geometry(&self) -> Option<Geometry> {
        self.field.as_ref().map(|field| field.geometry)
    }

    /// Copies `u` to `vectors`: world x, y and z for each node, with i fastest.
    pub fn read_field(&self, vectors: &mut [[f32; 3]]) -> Result<()> {
        let field =
            self.field.as_ref().ok_or(Error::State("a linear transform has no field".into()))?;
        require_nodes(&field.geometry, vectors.len())?;
        let (packed, count) = (self.device.buffer(vectors.len())?, field.geometry.voxels());
        let basis = field.basis.to_homogeneous().into();
        self.device.run(|stream| {
            stream.each(
                count,
                &ExportField { field: field.vectors.ptr(), packed: packed.ptr(), basis, count },
            )
        })?;
        self.device.read(&packed, vectors)
    }

    /// The images of world points. The linear part is applied in f64.
    pub fn map_points(&self, points: &[[f64; 3]]) -> Result<Vec<[f64; 3]>> {
        require_near("points", points.as_flattened())?;
        let linear =
            |&point: &[f64; 3]| self.matrix.transform_point(&point.into()).coords.data.0[0];
        let mut mapped: Vec<[f64; 3]> = Vec::new();
        mapped
            .try_reserve_exact(points.len())
            .map_err(|error| Error::OutOfMemory(error.to_string()))?;
        mapped.extend(points.iter().map(linear));
        let Some(Field { geometry, vectors, .. }) = &self.field else { return Ok(mapped) };

        let (to_index, mapping) =
            (geometry.to_index(), self.mapping(geometry.to_world(), Matrix4::identity()));
        for (points, mapped) in
            points.chunks(POINTS_TOGETHER).zip(mapped.chunks_mut(POINTS_TOGETHER))
        {
            let node = |&point: &[f64; 3]| {
                to_index.transform_point(&point.into()).cast().to_homogeneous().into()
            };
            let nodes =
                self.device.upload::<[f32; 4]>(&points.iter().map(node).collect::<Vec<_>>())?;
            let count = points.len() as u32;
            let kernel = DisplacePoints {
                has_field: true,
                points: nodes.ptr(),
                field: vectors.ptr(),
                mapping,
                count,
            };
            self.device.run(|stream| stream.each(count, &kernel))?;
            for (point, displacement) in mapped.iter_mut().zip(self.device.download(&nodes)?) {
                (0..3).for_each(|axis| point[axis] += f64::from(displacement[axis]));
            }
        }
        Ok(mapped)
    }

    /// The inverse. Its field, if it needs one, has a node at each voxel of `grid`, which is
    /// normally the moving image's.
    pub fn inverse(&self, grid: &Geometry) -> Result<(Self, Residual)> {
        let matrix = self.matrix.try_inverse().expect("the matrix was checked");
        let mut inverse = Self { device: self.device.clone(), matrix, field: None };
        let Some(field) = &self.field else { return Ok((inverse, Residual::default())) };

        // The shader solves around the field's centre, where f32 is finest.
        let centre = Matrix4::new_translation(&(field.geometry.centre() - Point3::origin()));
        let centred = centre.try_inverse().expect("it is a translation") * matrix;
        let vectors = self.device.buffer(grid.voxels() as usize)?;
        let mut stream = self.device.stream()?;
        let kernel = Invert {
            has_field: true,
            field: field.vectors.ptr(),
            inverse_field: vectors.ptr(),
            size: super::signed(grid.size()),
            tolerance: (INVERSE_TOLERANCE * grid.finest_spacing()) as f32,
            to_target: (centred * grid.to_world()).into(),
            mapping: self.mapping(centre, centred),
        };
        stream.over(grid.size(), &kernel)?;
        stream.require_finite("the inverse", &vectors)?;
        let basis = self.matrix.fixed_view::<3, 3>(0, 0).into();
        inverse.field = Some(Field { geometry: *grid, vectors, basis });

        let partials = Partials::new(&self.device, field.geometry.voxels())?;
        let kernel = RoundTrip {
            has_field: true,
            field: field.vectors.ptr(),
            inverse_field: inverse.field_ptr(),
            partials: partials.ptr(),
            forward: self.mapping(field.geometry.to_world(), grid.to_index()),
            back: inverse.mapping(grid.to_world(), field.geometry.to_index()),
            to_world: field.geometry.to_world().into(),
        };
        stream.reduce(&partials, &kernel)?;
        let [sum, count, _, max] = stream.total(&partials)?;
        require!(count > 0.0, "grid: the transform maps no point of its field onto it");
        require!(sum.is_finite(), "the field is too large to invert in 32-bit floats");
        Ok((inverse, Residual { mean: sum / count, max }))
    }

    /// `after ∘ self ∘ before` for `mapping.glsl`. The matrices are combined here in f64, so a far
    /// origin costs no precision.
    pub(crate) fn mapping(&self, before: Matrix4<f64>, after: Matrix4<f64>) -> Mapping {
        let (to_field, basis, size) = match &self.field {
            Some(Field { geometry, basis, .. }) => (geometry.to_index(), *basis, geometry.size()),
            None => (Matrix4::zeros(), Matrix3::zeros(), [1; 3]),
        };
        Mapping {
            linear: (after * self.matrix * before).into(),
            to_field: (to_field * before).into(),
            vectors: (after * self.matrix * basis.to_homogeneous()).into(),
            field_size: super::geometry::padded(size),
        }
    }

    pub(crate) fn field_ptr(&self) -> Ptr<'_> {
        self.field.as_ref().map_or(Ptr::UNUSED, |field| field.vectors.ptr())
    }
}

fn require_near<T: Copy + Into<f64>>(name: &str, coordinates: &[T]) -> Result<()> {
    require!(
        coordinates.iter().all(|&value| value.into().abs() <= FURTHEST),
        "{name}: a number is not finite, or past the limit of {FURTHEST:e}"
    );
    Ok(())
}

fn require_nodes(geometry: &Geometry, given: usize) -> Result<()> {
    let nodes = geometry.voxels();
    require!(given == nodes as usize, "the field has {nodes} nodes, and there are {given} vectors");
    Ok(())
}
