//! Segmentation of one of two bright ellipsoids.

use nalgebra::{Point3, Vector3};
use ndarray::{Array3, Zip};

use super::{Case, centre, complete, draw, tabulate};
use crate::Result;
use crate::gpu::Device;
use crate::segmentation::{Method, Request, Seed, Segmentation, Speed};

const SIZE: [usize; 3] = [67, 29, 23];
/// In voxels. Both ellipsoids span several bricks.
const RADII: Vector3<f64> = Vector3::new(17.3, 11.6, 8.8);
/// Where the other one is, which no front may reach.
const OTHER: Vector3<f64> = Vector3::new(39.0, 0.0, 0.0);

/// Errors are the wrong voxels, as a share of the ellipsoid's. Curvature may round a few off.
pub(super) const CASES: [Case; 2] = [
    Case { name: "fill", error: |on| wrong_share(on, Method::Fill), bound: 0.002 },
    Case { name: "level set", error: |on| wrong_share(on, Method::LevelSet), bound: 0.002 },
];

fn wrong_share(device: &Device, method: Method) -> Result<f64> {
    let is_bright = |point| is_inside(point) || is_inside(point - OTHER);
    let mut segmentation = Segmentation::new(&draw(device, SIZE, |at| is_bright(at).into())?)?;
    let seed = Seed { index: centre(SIZE).map(|index| index as i64).into(), radius: None };
    let speed = Speed::Window(Some([0.5, 1.5]));
    segmentation.start(&Request { method, speed, seeds: vec![seed], ..Request::default() })?;

    let truth = tabulate(SIZE, |point| u8::from(is_inside(point)));
    let mut mask = Array3::<u8>::zeros(truth.dim());
    complete(segmentation)?.job().mask(None)?.download(mask.view_mut())?;
    let wrong = Zip::from(&mask).and(&truth).fold(0, |wrong, a, b| wrong + u32::from(a != b));
    Ok(f64::from(wrong) / truth.mapv(f64::from).sum())
}

fn is_inside(point: Point3<f64>) -> bool {
    point.coords.component_div(&RADII).norm() < 1.0
}
