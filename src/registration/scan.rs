//! The wide search: scores every orientation, and a grid of positions, on a few coarse patches.

use std::f64::consts::{FRAC_PI_2, SQRT_2, TAU};

use nalgebra::{Matrix3, Matrix4, Point3, Quaternion, Rotation3, UnitQuaternion, Vector3};

use super::patches::{self, Patches, inverse_if};
use super::schedule::SCANNED_STARTS;
use super::stage::{Estimate, Stage};
use super::view::View;
use super::{LinearModel, Metric};
use crate::Result;
use crate::gpu::{Buffer, Stream};
use crate::shaders::Affine;
use crate::shaders::registration::ScanPoses;

const PATCHES: u32 = 64;
/// The grid's step, in voxels. Gauss-Newton finds its way from half of its diagonal.
const STEP: f64 = 1.5;
/// The positions that are tried under the given orientation, nearest first.
const POSITIONS: usize = 12_000;
/// Orientations in 2D and in 3D, which leave gaps of 5° and about 12°, and the positions for each.
const ORIENTATIONS: [(usize, usize); 2] = [(72, 120), (1000, 7)];
/// The positions for each quarter turn of the given orientation, as when a header's axes are mixed.
const POSITIONS_WHEN_TURNED: usize = 250;
/// The scales that a model with one is also tried at, and the positions for each.
const SCALES: [f64; 4] = [0.6, 0.8, 1.25, 1.6];
const POSITIONS_WHEN_SCALED: usize = 500;
/// Starts are at least this many voxels apart.
const NEAREST_STARTS: f64 = 2.0;

pub(super) struct Scan {
    patches: Patches,
    /// From the patches' frame to the other image's, in families that each give some of the starts.
    poses: Vec<Vec<Matrix4<f64>>>,
    scores: Buffer<f32>,
    reversed: bool,
    radius: f64,
    spacing: f64,
    is_over: bool,
}

impl Scan {
    pub fn new(
        stream: &mut Stream,
        views: [&View; 2],
        spacing: f64,
        model: LinearModel,
        placed: Matrix4<f64>,
    ) -> Result<Self> {
        let (views, reversed) = patches::oriented(views);
        let poses = poses(views, STEP * spacing, model, inverse_if(reversed, placed));
        Ok(Self {
            patches: Patches::even(stream, views, spacing, PATCHES, Metric::LocalCorrelation)?,
            scores: stream.device.buffer(poses.iter().map(Vec::len).sum())?,
            poses,
            reversed,
            radius: views[0].radius(),
            spacing,
            is_over: false,
        })
    }

    /// The best of a family, but for those near a better one.
    fn best(&self, family: &[Matrix4<f64>], scores: &[f32], count: usize) -> Vec<Matrix4<f64>> {
        let mut order: Vec<_> = (0..family.len()).collect();
        order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        let mut chosen: Vec<Matrix4<f64>> = Vec::new();
        for pose in order.into_iter().map(|index| family[index]) {
            let apart = |&other: &_| patches::distance(pose, other, self.radius);
            if chosen.len() == count {
                break;
            } else if chosen.iter().all(|other| apart(other) >= NEAREST_STARTS * self.spacing) {
                chosen.push(pose);
            }
        }
        chosen
    }
}

impl Stage for Scan {
    fn record(&mut self, stream: &mut Stream, _: u32) -> Result<()> {
        let Patches { target, centres, values, shape, faint, .. } = &self.patches;
        let to_index = target.geometry().to_index();
        let poses = self.poses.iter().flatten().map(|pose| (to_index * pose).into());
        let poses = stream.device.upload::<Affine>(&poses.collect::<Vec<_>>())?;
        let kernel = ScanPoses {
            metric: Metric::LocalCorrelation as u32,
            centres: centres.ptr(),
            values: values.ptr(),
            image: target.ptr(),
            poses: poses.ptr(),
            scores: self.scores.ptr(),
            size: target.extent(),
            patches: PATCHES,
            count: poses.len() as u32,
            faint: *faint,
            shape: *shape,
        };
        stream.each(kernel.count, &kernel)
    }

    fn collect(&mut self, stream: &mut Stream, estimate: &mut Estimate) -> Result<u32> {
        let scores = stream.download(&self.scores)?;
        let (mut first, each) = (0, SCANNED_STARTS / self.poses.len());
        estimate.starts.clear();
        for family in &self.poses {
            let best = self.best(family, &scores[first..][..family.len()], each);
            estimate.starts.extend(best.into_iter().map(|pose| inverse_if(self.reversed, pose)));
            first += family.len();
        }
        self.is_over = true;
        Ok(1)
    }

    fn is_over(&self) -> bool {
        self.is_over
    }

    fn fraction(&self) -> f64 {
        0.0
    }
}

fn poses(
    [source, target]: [&View; 2],
    step: f64,
    model: LinearModel,
    placed: Matrix4<f64>,
) -> Vec<Vec<Matrix4<f64>>> {
    let (dimensions, pivot) = (source.geometry().dimensions(), source.centroid());
    let family = |changes: Vec<Matrix3<f64>>, around: Point3<f64>, count| {
        let places = positions(target, step, around, count);
        let about_pivot =
            changes.iter().map(|m| m.to_homogeneous().prepend_translation(&-pivot.coords));
        about_pivot
            .flat_map(|pose| places.iter().map(move |place| pose.append_translation(&place.coords)))
            .collect::<Vec<_>>()
    };
    let (given, centroid) = (placed.transform_point(&pivot), target.centroid());
    let mut families = vec![family(vec![Matrix3::identity()], given, POSITIONS)];
    if model >= LinearModel::Rigid {
        let (count, places) = ORIENTATIONS[dimensions - 2];
        families.push(family(orientations(dimensions, count), centroid, places));
        families.push(family(quarter_turns(dimensions), centroid, POSITIONS_WHEN_TURNED));
    }
    if model >= LinearModel::Similarity {
        let along = |scale| Vector3::new(scale, scale, if dimensions == 3 { scale } else { 1.0 });
        let scalings = SCALES.map(|scale| Matrix3::from_diagonal(&along(scale)));
        families.push(family(scalings.into(), centroid, POSITIONS_WHEN_SCALED));
    }
    families
}

/// The `count` points of a grid in the view's object that are nearest to `around`.
fn positions(view: &View, step: f64, around: Point3<f64>, count: usize) -> Vec<Point3<f64>> {
    let (to_frame, lengths) = (view.box_to_frame(), view.lengths());
    let (axes, corner) = (view.geometry().axes(), to_frame.transform_point(&Point3::origin()));
    let directions = Matrix3::from_fn(|row, axis| axes[(row, axis)] / axes.column(axis).norm());
    let own = directions.try_inverse().expect("a grid is regular") * (around - corner);
    // Steps from the nearest point of the box, as far as the box or a cube of all the points goes.
    let dimensions = view.geometry().dimensions();
    let reach = (count as f64).powf((dimensions as f64).recip()) as i32 + 1;
    let [xs, ys, zs] = [0, 1, 2].map(|axis| {
        let length = if axis < dimensions { lengths[axis] } else { 0.0 };
        let first = own[axis].clamp(0.0, length);
        let along = (-reach..=reach).map(|k| (first + f64::from(k) * step, k * k));
        along.filter(|(at, _)| (0.0..=length).contains(at)).collect::<Vec<_>>()
    });
    let mut points = Vec::new();
    for (z, kz) in zs {
        for &(y, ky) in &ys {
            points.extend(xs.iter().map(|&(x, kx)| (kx + ky + kz, Vector3::new(x, y, z))));
        }
    }
    points.sort_by_key(|&(square, _)| square);
    points.iter().take(count).map(|(_, at)| corner + directions * at).collect()
}

/// Evenly spread. In 3D they lie on the super-Fibonacci spiral of Alexa (2022).
fn orientations(dimensions: usize, count: usize) -> Vec<Matrix3<f64>> {
    // The root of x⁴ = x + 4.
    const PSI: f64 = 1.533_751_168_755_204;
    let rotation = |index: usize| {
        let at = index as f64 + 0.5;
        let share = at / count as f64;
        if dimensions == 2 {
            return Rotation3::new(TAU * share * Vector3::z());
        }
        let [(a, b), (c, d)] = [SQRT_2, PSI].map(|turns| (TAU * at / turns).sin_cos());
        let [near, far] = [share, 1.0 - share].map(f64::sqrt);
        UnitQuaternion::from_quaternion(Quaternion::new(near * a, near * b, far * c, far * d))
            .into()
    };
    (0..count).map(|index| rotation(index).into_inner()).collect()
}

/// The rotations of a square or a cube onto itself, but for the identity.
fn quarter_turns(dimensions: usize) -> Vec<Matrix3<f64>> {
    let about = |axis: Vector3<f64>, quarters: i32| {
        Rotation3::new(FRAC_PI_2 * f64::from(quarters) * axis).into_inner()
    };
    let (x, y, z) = (Vector3::x(), Vector3::y(), Vector3::z());
    let faces = [(x, 0), (x, 1), (x, 2), (x, 3), (y, 1), (y, 3)];
    let faces = faces.into_iter().take(if dimensions == 2 { 1 } else { 6 });
    let spun =
        faces.flat_map(|(axis, by)| (0..4).map(move |spin| about(axis, by) * about(z, spin)));
    spun.skip(1).collect()
}
