//! Each metric's gradient at the nodes, against finite differences of its cost.

use nalgebra::{Matrix4, Point3, Rotation3, Vector3};
use ndarray::Array3;
use rand::prelude::*;
use rand_distr::StandardNormal;

use super::{FieldLevel, Plan, Setting};
use crate::gpu::{Device, DeviceOptions, Stream};
use crate::image::{Geometry, Image};
use crate::registration::Metric;
use crate::registration::view::{Source, View};

/// Of the finite differences, in world units.
const STEP: f64 = 0.05;
/// Between the images, in voxels.
const SHIFT: f64 = 1.0;
const SPACING: [f64; 3] = [1.0, 1.2, 1.3];

/// Waves that have moved by `shift`, under a gain that grows along x at the rate `bias`.
fn waves(device: &Device, size: [usize; 3], shift: f64, bias: f64, noise: f64) -> Image {
    let geometry = Geometry::new(
        size.map(|side| side as u64),
        Matrix4::new_nonuniform_scaling(&SPACING.into()),
    );
    let mut random = StdRng::seed_from_u64(0);
    let voxels = Array3::from_shape_fn((size[2], size[1], size[0]), |(k, j, i)| {
        let [x, y, z] = [i, j, k].map(|index| index as f64 + shift);
        let sum = (x / 2.9 + y / 7.0).sin() + (y / 2.3 - z / 5.0).sin() + (z / 2.7 + x / 9.0).cos();
        ((sum + 3.0 + noise * random.sample::<f64, _>(StandardNormal)) * (bias * x).exp()) as f32
    });
    Image::upload(device, &geometry.unwrap(), voxels.view()).unwrap()
}

/// A smooth displacement of each node along an axis. It is zero near the edge, where voxels would
/// enter and leave the overlap.
fn bump(level: &FieldLevel, axis: usize) -> Vec<Vector3<f64>> {
    let [width, height, depth] = level.nodes.size().map(|side| side as usize);
    let profile = |index: usize, side: usize| {
        let off = (2.0 * index as f64 + 1.0 - side as f64) / (0.6 * side as f64);
        (1.0 - off * off).max(0.0).powi(2)
    };
    let heights = Array3::from_shape_fn((depth, height, width), |(k, j, i)| {
        profile(i, width) * profile(j, height) * profile(k, depth)
    });
    heights.iter().map(|&height| Vector3::ith(axis, height)).collect()
}

fn set_field(stream: &mut Stream, level: &FieldLevel, direction: &[Vector3<f64>], factor: f64) {
    let field = direction.iter().map(|vector| (factor * vector).push(0.0).cast::<f32>().into());
    stream.finish().unwrap();
    stream.device.write(&level.field, &Vec::<[f32; 4]>::from_iter(field)).unwrap();
}

/// The sum over the windows, under a multiple of `direction`.
fn cost(stream: &mut Stream, level: &FieldLevel, direction: &[Vector3<f64>], factor: f64) -> f64 {
    set_field(stream, level, direction, factor);
    level.sum_cost(stream, &level.field).unwrap();
    stream.total(&level.partials).unwrap()[0]
}

/// `bias` is that of the fixed image and of the moving one. The `tolerance` is a share: a cell gives
/// its corners equal parts of its gradient, which is exact only where they move alike.
fn check_gradient(metric: Metric, bias: [f64; 2], tolerance: f64) {
    let device = Device::new(&DeviceOptions { validate: true, ..Default::default() }).unwrap();
    // The table's slopes are differences over two bins, so its ridge must be wider than that.
    let noise = if metric == Metric::MutualInformation { 1.0 } else { 0.0 };
    for size in [[96, 80, 1], [40, 36, 32]] {
        let stream = &mut device.stream().unwrap();
        let [own, other] = bias.map(|bias| bias / size[0] as f64);
        let images =
            [waves(&device, size, 0.0, own, noise), waves(&device, size, SHIFT, other, 0.0)];
        let source = Source::new(stream, "fixed", &images[0], None).unwrap();
        let fixed = View::of_fixed(stream, source).unwrap();
        let moving =
            View::of_moving(stream, &fixed, &images[1], None, &Matrix4::identity(), false).unwrap();
        let turn = Rotation3::from_axis_angle(&Vector3::z_axis(), 0.02).to_homogeneous();
        let matrix = turn.prepend_nonuniform_scaling(&Point3::new(1.02, 0.98, 1.0).coords);
        let setting = Setting::new(stream, [&fixed, &moving], matrix, None).unwrap();
        setting.fit_shading(stream).unwrap();
        let is_shaded = stream.get(&setting.shading).unwrap() != [0.0; 4];
        assert_eq!(is_shaded, bias != [0.0; 2]);
        let plan = Plan { metric, ..Plan::measuring(SPACING[0], &fixed) };
        let level = FieldLevel::new(stream, &setting, plan).unwrap();
        // Mutual information learns its table where the images are aligned.
        let mut aligning = SPACING.map(|spacing| -SHIFT * spacing);
        aligning[2] *= f64::from(size[2] > 1);
        set_field(stream, &level, &vec![aligning.into(); level.field.len()], 1.0);
        level.measure(stream, &level.field).unwrap();

        for axis in 0..level.nodes.dimensions() {
            let direction = bump(&level, axis);
            let [behind, ahead, _] =
                [-STEP, STEP, 0.0].map(|factor| cost(stream, &level, &direction, factor));
            level.differentiate(stream, None).unwrap();
            let gradients = stream.download(&level.gradients).unwrap();
            let slopes = gradients.iter().zip(&direction);
            let found: f64 = slopes.map(|(slope, way)| f64::from(slope[axis]) * way[axis]).sum();
            let expected = (ahead - behind) / (2.0 * STEP);
            eprintln!("{metric:?} {bias:?} {size:?} {axis}: {found} against {expected}");
            assert!(
                (found / expected - 1.0).abs() < tolerance,
                "{size:?}, axis {axis}: {found} against {expected}"
            );
        }
    }
}

#[test]
fn gradient_of_squared_differences() {
    check_gradient(Metric::SquaredDifferences, [0.0; 2], 0.02);
}

#[test]
fn gradient_of_local_correlation() {
    check_gradient(Metric::LocalCorrelation, [0.0; 2], 0.05);
}

#[test]
fn gradient_of_local_correlation_under_a_bias() {
    for bias in [[3.0, 0.0], [0.0, 3.0]] {
        check_gradient(Metric::LocalCorrelation, bias, 0.08);
    }
}

#[test]
fn gradient_of_mutual_information() {
    check_gradient(Metric::MutualInformation, [0.0; 2], 0.08);
}
