//! Registration of a texture to a copy of it that has moved in a known way.

use nalgebra::{Isometry3, Point3, Vector3};

use super::{Case, complete, draw, tabulate};
use crate::Result;
use crate::gpu::Device;
use crate::registration::{Model, Options, Preset, Reference};

/// The longest side is enough for a pyramid of two levels.
const SIZE: [usize; 3] = [49, 35, 29];
/// The error is measured on this box around the centre, which stays inside both images.
const MEASURED: [usize; 3] = [33, 21, 15];

/// Errors are mean distances in voxels. The motions are of 1 to 3 voxels.
pub(super) const CASES: [Case; 3] = [
    Case { name: "rigid", error: rigid, bound: 0.01 },
    Case { name: "same-subject", error: |on| deformable(on, Preset::SameSubject), bound: 0.2 },
    Case { name: "inter-subject", error: |on| deformable(on, Preset::InterSubject), bound: 0.2 },
];

fn rigid(device: &Device) -> Result<f64> {
    let motion = Isometry3::new(Vector3::new(1.5, -2.0, 0.7), Vector3::new(0.05, -0.03, 0.08));
    mean_error(device, &Options::default(), |point| motion * point)
}

fn deformable(device: &Device, preset: Preset) -> Result<f64> {
    let options = Options { model: Model::Deformable, preset, ..Options::default() };
    // No matrix comes within half a voxel of this bend.
    mean_error(device, &options, |point| {
        point + point.coords.yzx().map(|across| 1.5 * (across / 7.0).cos())
    })
}

fn mean_error(
    device: &Device,
    options: &Options,
    motion: impl Fn(Point3<f64>) -> Point3<f64>,
) -> Result<f64> {
    let fixed = draw(device, SIZE, |point| texture(motion(point)))?;
    let moving = draw(device, SIZE, texture)?;
    let registration =
        complete(Reference::new(&fixed, None, options)?.start(&moving, None, None)?)?;

    let points = Vec::from_iter(tabulate(MEASURED, <[f64; 3]>::from));
    let found = registration.job().transform()?.map_points(&points)?;
    let errors = points.iter().zip(found).map(|(&from, to)| motion(from.into()) - Point3::from(to));
    Ok(errors.map(|error| error.norm()).sum::<f64>() / points.len() as f64)
}

/// Plane waves whose directions and lengths have nothing in common, so that one placement fits.
fn texture(point: Point3<f64>) -> f64 {
    /// In radians per voxel.
    const WAVES: [[f64; 3]; 6] = [
        [0.19, 0.07, -0.05],
        [-0.08, 0.23, 0.11],
        [0.06, -0.13, 0.29],
        [0.53, -0.31, 0.17],
        [0.23, 0.59, -0.37],
        [-0.41, 0.19, 0.61],
    ];
    WAVES.iter().map(|&wave| point.coords.dot(&Vector3::from(wave)).sin()).sum()
}
