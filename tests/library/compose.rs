//! A composition against its two transforms, applied in turn in f64.

use nalgebra::{Matrix4, Point3, Vector3};
use rand::prelude::*;
use voxkiln::gpu::Device;
use voxkiln::image::{Geometry, Transform};

use crate::device;

/// In world units. Displacements are up to 2, and grids lie 1,000 from the origin.
const ROUNDING: f64 = 3e-5;
const FAR: f64 = 1000.0;

/// `x -> matrix(x + u(x))`.
struct Reference {
    matrix: Matrix4<f64>,
    field: Option<(Geometry, Vec<[f32; 3]>)>,
}

impl Reference {
    fn random(random: &mut StdRng, dimensions: usize, has_field: bool) -> Self {
        let field = has_field.then(|| {
            let grid = random_grid(random, dimensions);
            let mut part =
                |axis| if axis < dimensions { random.random_range(-2.0..2.0) } else { 0.0 };
            (grid, nodes(&grid).map(|_| [0, 1, 2].map(&mut part)).collect())
        });
        let centre = far_centre(dimensions);
        let matrix = random_affine(random, dimensions).prepend_translation(&-centre);
        Self { matrix: matrix.append_translation(&centre), field }
    }

    /// What `transform` says that it is.
    fn of(transform: &Transform) -> Self {
        let field = transform.field_geometry().map(|grid| {
            let mut vectors = vec![[0.0; 3]; nodes(&grid).count()];
            transform.read_field(&mut vectors).unwrap();
            (grid, vectors)
        });
        Self { matrix: transform.matrix(), field }
    }

    fn upload(&self, device: &Device) -> Transform {
        let field = self.field.as_ref().map(|(grid, vectors)| (*grid, vectors.as_slice()));
        Transform::new(device, self.matrix, field).unwrap()
    }

    /// Sums every node's vector under its tent function.
    fn map(&self, point: Point3<f64>) -> Point3<f64> {
        let mut moved = point;
        if let Some((grid, vectors)) = &self.field {
            let index = grid.to_world().try_inverse().unwrap().transform_point(&point).coords;
            let last = Vector3::from(grid.size()).map(|side| f64::from(side - 1));
            if index.min() >= -0.5 && (index - last).max() < 0.5 {
                let clamped = index.sup(&Vector3::zeros()).inf(&last);
                for (node, &vector) in nodes(grid).zip(vectors) {
                    let tents = (node.coords - clamped).map(|gap| (1.0 - gap.abs()).max(0.0));
                    moved += tents.product() * Vector3::from(vector).cast();
                }
            }
        }
        self.matrix.transform_point(&moved)
    }
}

fn far_centre(dimensions: usize) -> Vector3<f64> {
    Vector3::new(FAR, -FAR, if dimensions == 3 { FAR } else { 0.0 })
}

fn random_affine(random: &mut StdRng, dimensions: usize) -> Matrix4<f64> {
    let change = Matrix4::from_fn(|row, column| match column {
        _ if row >= dimensions => 0.0,
        3 => random.random_range(-2.0..2.0),
        _ if column < dimensions => random.random_range(-0.3..0.3),
        _ => 0.0,
    });
    Matrix4::identity() + change
}

fn random_grid(random: &mut StdRng, dimensions: usize) -> Geometry {
    let size = [0, 1, 2].map(|axis| if axis < dimensions { random.random_range(5..11) } else { 1 });
    let middle = Vector3::from(size).map(|side| (side - 1) as f64 / 2.0);
    let to_world = random_affine(random, dimensions).prepend_scaling(2.0);
    let centred = to_world.prepend_translation(&-middle);
    Geometry::new(size, centred.append_translation(&far_centre(dimensions))).unwrap()
}

/// Their indices, with i fastest.
fn nodes(grid: &Geometry) -> impl Iterator<Item = Point3<f64>> + use<> {
    let [width, height, depth] = grid.size();
    (0..width * height * depth)
        .map(move |n| Point3::new(n % width, n / width % height, n / (width * height)).cast())
}

#[test]
fn a_composition_maps_as_its_parts_do_in_turn() {
    let (device, random) = (device(), &mut StdRng::seed_from_u64(1));
    for dimensions in [2, 3].repeat(4) {
        for fields in [[false, false], [true, false], [false, true], [true, true]] {
            let parts = fields.map(|has_field| Reference::random(random, dimensions, has_field));
            let [first, second] = parts.each_ref().map(|part| part.upload(&device));
            let grid = random_grid(random, dimensions);
            let is_sampled = fields == [true, true];
            let composed = first.then(&second, is_sampled.then_some(&grid)).unwrap();
            let stated = Reference::of(&composed);
            assert_eq!(stated.field.is_some(), fields.contains(&true));

            // An exact one is also tried between the nodes, and outside its field.
            let spread = if is_sampled { 1.0 } else { 1.37 };
            for node in nodes(&grid) {
                let point = grid.to_world().transform_point(&(node * spread));
                let truth = parts[1].map(parts[0].map(point));
                let mapped = Point3::from(composed.map_points(&[point.into()]).unwrap()[0]);
                for found in [mapped, stated.map(point)] {
                    assert!((found - truth).norm() < ROUNDING, "{fields:?}: {found} for {truth}");
                }
            }
            if let (2, Some((grid, vectors))) = (dimensions, &stated.field) {
                assert_eq!(grid.size()[2], 1);
                assert_eq!(stated.matrix.row(2), Matrix4::identity().row(2));
                assert_eq!(grid.to_world().row(2), 2.0 * Matrix4::identity().row(2));
                assert!(vectors.iter().all(|vector| vector[2] == 0.0));
            }
        }
    }
}

#[test]
fn what_cannot_be_composed_is_refused() {
    let (device, other) = (device(), device());
    let refusal = |first: &Transform, second: &Transform, grid| {
        first.then(second, grid).err().expect("it is refused").to_string()
    };
    let scaling = |by| Transform::new(&device, Matrix4::new_scaling(by), None).unwrap();
    let node = Geometry::new([1; 3], Matrix4::new_scaling(10.0)).unwrap();
    let shift = |on, by| Transform::new(on, Matrix4::identity(), Some((node, &[[by; 3]]))).unwrap();
    let (near, far) = (shift(&device, 1.0), shift(&device, 1e11));

    assert!(refusal(&near, &near, None).contains("grid is null"));
    assert!(refusal(&near, &shift(&other, 1.0), Some(&node)).contains("different devices"));
    assert!(refusal(&scaling(1e4), &scaling(1e4), None).contains("the product"));
    assert!(refusal(&scaling(1e-6), &near, None).contains("second's grid"));
    let shrunk = near.then(&scaling(0.01), None).unwrap();
    assert!(refusal(&shrunk, &far, Some(&node)).contains("displace a point past the limit"));
}
