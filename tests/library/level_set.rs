//! The sparse level set against a dense evolution of every voxel in f64.

use ndarray::Array3;
use rand::prelude::*;
use voxkiln::Runner;
use voxkiln::segmentation::{Method, Request, Seed, Segmentation, Speed};

use crate::{FACES, devices, download, neighbour, upload};

const WINDOW: [f64; 2] = [60.0, 140.0];
/// The surface smoothness, in voxels.
const SMOOTHNESS: f64 = 0.25;
const SEED_RADIUS: f64 = 3.5;
/// f32 and fixed point may settle a voxel on the other side of a threshold than f64 does. At most
/// this share of the mask's voxels may differ for that.
const ROUNDING_MARGIN: f64 = 1e-3;

/// A noisy bent tube with a ball at its end, and the voxel at the ball's centre.
fn scene(shape: (usize, usize, usize)) -> (Array3<f32>, [usize; 3]) {
    let (random, centre) = (&mut StdRng::seed_from_u64(1), [shape.0 / 2, 14, 14]);
    let mut image = Array3::from_shape_fn(shape, |(k, j, i)| {
        let [z, y, x] = [k as f32 - centre[0] as f32, j as f32 - 14.0, i as f32 - 14.0];
        let inside = x.hypot(y).hypot(z) < 10.0 || (x > 0.0 && (y - x * x / 60.0).hypot(z) < 4.5);
        (if inside { 100.0 } else { 20.0 })
            + 18.0 * random.sample::<f32, _>(rand_distr::StandardNormal)
    });
    // With voxels far beyond both ends of the window, D is the paper's.
    image[[0, 0, 0]] = 255.0;
    (image, centre)
}

fn curvature(at: impl Fn([isize; 3]) -> f64) -> f64 {
    let sum = |a: [isize; 3], b: [isize; 3], sign| [0, 1, 2].map(|axis| a[axis] + sign * b[axis]);
    let normal = |face: [isize; 3]| {
        let across = at(face) - at([0; 3]);
        let others = [[1, 0, 0], [0, 1, 0], [0, 0, 1]]
            .into_iter()
            .filter(|&along| along != face.map(isize::abs));
        let slope = |along| {
            [[0; 3], face]
                .map(|from| at(sum(from, along, 1)) - at(sum(from, along, -1)))
                .iter()
                .sum::<f64>()
                / 4.0
        };
        across
            / (across * across + others.map(|along| slope(along).powi(2)).sum::<f64>() + 1e-6)
                .sqrt()
    };
    FACES.map(normal).iter().sum()
}

/// `φ += Δt·F·|∇φ|` on every voxel, for `steps` steps. With `settles`, it has the library's rules
/// too: φ is ±1 off the front, tiny changes are dropped, and a voxel turns only so often.
fn dense(image: &Array3<f32>, centre: [usize; 3], steps: usize, settles: bool) -> Array3<bool> {
    let d = if image.dim().0 == 1 { 2.0 } else { 3f64 };
    let alpha = SMOOTHNESS / (SMOOTHNESS + d - 1.0);
    let time_step = 0.9 / ((1.0 - alpha) * d.sqrt() + 2.0 * d * alpha);
    let data = image.mapv(|value| (1.0 - (f64::from(value) - 100.0).abs() / 40.0).max(-1.0));
    let data = if settles { data.mapv(|term| (127.0 * term + 0.5).floor() / 127.0) } else { data };
    let mut state = Array3::from_shape_fn(image.dim(), |at| {
        let squares =
            <[usize; 3]>::from(at).into_iter().zip(centre).map(|(i, c)| i.abs_diff(c).pow(2));
        (if squares.sum::<usize>() as f64 <= SEED_RADIUS.powi(2) { 1.0 } else { -1.0 }, 0)
    });
    for _ in 0..steps {
        state = Array3::from_shape_fn(image.dim(), |index| {
            let ((old, turns), at) =
                (state[index], |offset| state[neighbour(&state, index.into(), offset)].0);
            let new: f64 = if FACES.iter().all(|&face| {
                if settles { (at(face) > 0.0) == (old > 0.0) } else { at(face) == old }
            }) {
                if !settles {
                    old
                } else if old > 0.0 {
                    1.0
                } else {
                    -1.0
                }
            } else {
                let speed = alpha * curvature(at) + (1.0 - alpha) * data[index];
                let rise = |pair: &[[isize; 3]]| {
                    pair.iter().map(|&face| speed.signum() * (at(face) - old)).fold(0.0, f64::max)
                };
                let upwind = FACES.chunks(2).map(|pair| rise(pair).powi(2)).sum::<f64>().sqrt();
                (old + time_step * speed * upwind).clamp(-1.0, 1.0)
            };
            let is_dropped = (new - old).abs() < 1.0 / 1024.0
                || (turns >= 16 && (new < old) == (data[index] > 0.0));
            if settles && is_dropped {
                (old, turns)
            } else {
                (new, turns + u32::from((new < old) != (turns % 2 == 1)))
            }
        });
    }
    state.mapv(|(phi, _)| phi > 0.0)
}

#[test]
fn equals_the_dense_evolution_with_a_tenth_of_the_updates() {
    let [cpu, gpu] = devices();
    for (device, shape) in [(&cpu, (1, 64, 75)), (&cpu, (26, 44, 50)), (&gpu, (26, 44, 50))] {
        let (image, centre) = scene(shape);
        let mut segmentation = Segmentation::new(&upload(device, &image)).unwrap();
        let seed =
            Seed { index: [2, 1, 0].map(|axis| centre[axis] as i64), radius: Some(SEED_RADIUS) };
        let request = Request {
            method: Method::LevelSet,
            speed: Speed::Window(Some(WINDOW)),
            seeds: vec![seed],
            ..Request::default()
        };
        segmentation.start(&request).unwrap();
        let mut runner = Runner::new(segmentation);
        let segmentation = runner.complete().unwrap();
        let (mask, steps) = (
            download(&segmentation.field(None).unwrap()).mapv(|phi| phi > 0.0),
            segmentation.history().len(),
        );
        let report = segmentation.report().unwrap();
        assert_eq!((report.active, report.bounds.first[0] + report.bounds.size[0] > 45), (0, true));

        let differing = |settles| {
            mask.iter()
                .zip(dense(&image, centre, steps, settles))
                .filter(|(a, b)| **a != *b)
                .count() as f64
        };
        let [same_rules, bare_equation] =
            [true, false].map(|settles| differing(settles) / f64::from(report.voxels));
        let share =
            f64::from(segmentation.history().iter().sum::<u32>()) / (steps * image.len()) as f64;
        println!(
            "{shape:?}: {same_rules:.1e} differ, {bare_equation:.1e} from the bare equation; {share:.4} of the updates"
        );
        assert!(same_rules <= ROUNDING_MARGIN && bare_equation <= 0.03 && share <= 0.1);
    }
}
