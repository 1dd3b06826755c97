//! The NUFFT against the direct sum.

use std::collections::BTreeSet;
use std::f64::consts::TAU;

use num_complex::Complex64;
use proptest::prelude::*;
use rand::prelude::{SeedableRng, StdRng};
use voxkiln::gpu::{Device, DeviceOptions, KernelShapes};
use voxkiln::nufft::{Convention, Nufft, Options, Units};

use crate::{device, devices, download_complex, noise, relative_error, seeded, upload_complex};

/// The transform by its definition.
pub struct DirectSum {
    size: [usize; 3],
    /// For each sample, its wave along each axis.
    waves: Vec<[Vec<Complex64>; 3]>,
}

impl DirectSum {
    pub fn new(size: [usize; 3], trajectory: &[[f32; 3]]) -> Self {
        let wave = |k: f32, side: usize| {
            let phase =
                |n: usize| -TAU * f64::from(k) * (n as f64 - (side / 2) as f64) / side as f64;
            (0..side).map(|n| Complex64::cis(phase(n)) / (side as f64).sqrt()).collect()
        };
        Self {
            size,
            waves: trajectory.iter().map(|k| [0, 1, 2].map(|a| wave(k[a], size[a]))).collect(),
        }
    }

    pub fn forward(&self, image: &[Complex64]) -> Vec<Complex64> {
        let sample = |[x, y, z]: &[Vec<Complex64>; 3]| -> Complex64 {
            let rows = image
                .chunks(x.len())
                .map(|row| row.iter().zip(x).map(|(a, b)| a * b).sum::<Complex64>());
            rows.enumerate().map(|(row, sum)| sum * y[row % y.len()] * z[row / y.len()]).sum()
        };
        self.waves.iter().map(sample).collect()
    }

    pub fn adjoint(&self, samples: &[Complex64]) -> Vec<Complex64> {
        let mut image = vec![Complex64::ZERO; self.size.iter().product()];
        for ([x, y, z], sample) in self.waves.iter().zip(samples) {
            for (row, voxels) in image.chunks_mut(x.len()).enumerate() {
                let factor = sample * (y[row % y.len()] * z[row / y.len()]).conj();
                voxels.iter_mut().zip(x).for_each(|(voxel, wave)| *voxel += factor * wave.conj());
            }
        }
        image
    }
}

fn options(size: [usize; 3], tolerance: f64) -> Options {
    let convention =
        Convention { units: Units::CyclesPerFov, components: 3, reversed: false, sign: -1 };
    Options { size: size.map(|side| side as u64), tolerance, convention }
}

pub fn plan(device: &Device, size: [usize; 3], trajectory: &[[f32; 3]], tolerance: f64) -> Nufft {
    Nufft::new(device, &options(size, tolerance), &device.upload(trajectory).unwrap().cast())
        .unwrap()
}

/// Samples anywhere in the band, on the grid, on the band's edge and just past it.
fn scattered(random: &mut StdRng, size: [usize; 3], count: usize) -> Vec<[f32; 3]> {
    let mut coordinate = |kind: usize, side: usize| {
        let (edge, k) =
            (side as f32 / 2.0, rand::Rng::random_range(random, -0.5..0.5) * side as f32);
        [k, k, k.round(), edge.copysign(k), (edge + 0.6).copysign(k)][kind]
    };
    (0..count)
        .map(|i| {
            [0, 1, 2]
                .map(|axis| coordinate(if i % 2 == 0 { i % 5 } else { (i + axis) % 5 }, size[axis]))
        })
        .collect()
}

/// Both directions meet the tolerance, and are adjoint to one another. Returns the plan's taps.
fn check(device: &Device, size: [usize; 3], trajectory: &[[f32; 3]], tolerance: f64) -> u32 {
    let random = &mut StdRng::seed_from_u64(7);
    let (image, samples) = (noise(random, size.iter().product()), noise(random, trajectory.len()));
    let (mut nufft, direct) =
        (plan(device, size, trajectory, tolerance), DirectSum::new(size, trajectory));
    let (forward, adjoint) =
        (device.buffer(samples.len()).unwrap(), device.buffer(image.len()).unwrap());
    nufft.forward(&upload_complex(device, &image), &forward).unwrap();
    nufft.adjoint(&upload_complex(device, &samples), &adjoint).unwrap();
    let [forward, adjoint] = [forward, adjoint].map(|buffer| download_complex(device, &buffer));

    let case = format!("{:?} at {tolerance}", nufft.shape());
    let errors = [
        relative_error(&forward, &direct.forward(&image)),
        relative_error(&adjoint, &direct.adjoint(&samples)),
    ];
    assert!(errors.iter().all(|&error| error <= tolerance), "{case}: errors {errors:?}");
    // Against the forward transform itself, so that the product cannot be small by chance.
    let back = device.buffer(image.len()).unwrap();
    nufft.adjoint(&upload_complex(device, &forward), &back).unwrap();
    let dot = |a: &[Complex64], b: &[Complex64]| {
        a.iter().zip(b).map(|(a, b)| a.conj() * b).sum::<Complex64>()
    };
    let energy = dot(&forward, &forward);
    assert!(
        (dot(&image, &download_complex(device, &back)) / energy - 1.0).norm() <= 1e-5,
        "{case}"
    );
    let gap = dot(&forward, &samples) - dot(&image, &adjoint);
    assert!(gap.norm() <= 1e-5 * (energy * dot(&samples, &samples)).norm().sqrt(), "{case}");
    nufft.shape().taps
}

/// Samples that crowd the centre, so that bricks are split.
fn crowded(random: &mut StdRng, size: [usize; 3], count: usize) -> Vec<[f32; 3]> {
    let pulled = |k: f32, side: f32| (k / (side + 1.0)).powi(5) * side;
    let samples = scattered(random, size, count).into_iter();
    samples.map(|k| [0, 1, 2].map(|axis| pulled(k[axis], size[axis] as f32 / 2.0))).collect()
}

#[test]
fn meets_each_tolerance_on_odd_prime_and_tiny_sizes() {
    let (device, random) = (device(), &mut StdRng::seed_from_u64(1));
    for size in [
        [1, 1, 1],
        [2, 3, 1],
        [31, 17, 1],
        [127, 101, 1],
        [2, 2, 2],
        [1, 9, 5],
        [13, 7, 11],
        [33, 29, 32],
    ] {
        let trajectory = scattered(random, size, 700);
        for tolerance in [1e-2, 1e-3, 1e-4, 1e-5] {
            check(&device, size, &trajectory, tolerance);
        }
    }
}

#[test]
fn meets_the_tolerance_on_sizes_61_to_64_and_on_the_longest_axis() {
    let (device, random) = (device(), &mut StdRng::seed_from_u64(2));
    for size in [[61, 62, 1], [63, 64, 1], [2048, 3, 1], [5, 2047, 1], [3, 4, 1021], [61, 63, 62]] {
        check(&device, size, &scattered(random, size, 300), 1e-5);
    }
}

#[test]
fn meets_the_tolerance_on_usual_sides_with_the_largest_radices() {
    let (device, random) = (device(), &mut StdRng::seed_from_u64(3));
    for size in [[256, 320, 1], [384, 480, 1], [512, 512, 1], [400, 4, 300]] {
        check(&device, size, &scattered(random, size, 200), 1e-5);
    }
}

/// Some of the grids end in the middle of a GPU's brick, along each axis.
#[test]
fn both_shapes_meet_the_tolerance_with_every_width_of_interpolator() {
    let flat = [([31, 17, 1], &[0.1, 1e-2, 1e-3, 1e-4, 1e-5][..]), ([127, 101, 1], &[1e-3, 1e-5])];
    let solid = [([13, 7, 11], &[3e-2, 1e-2, 1e-3, 1e-4, 1e-5][..]), ([32, 33, 29], &[1e-5])];
    for device in devices() {
        for cases in [flat, solid] {
            let mut widths = BTreeSet::new();
            for (size, tolerances) in cases {
                let trajectory = scattered(&mut StdRng::seed_from_u64(1), size, 700);
                widths.extend(tolerances.iter().map(|&to| check(&device, size, &trajectory, to)));
            }
            assert_eq!(widths, (3..=8).collect());
        }
    }
}

#[test]
fn both_shapes_meet_the_tolerance_on_long_axes_and_in_crowded_bricks() {
    for device in devices() {
        let random = &mut StdRng::seed_from_u64(2);
        for size in [[2000, 3, 1], [5, 256, 1]] {
            check(&device, size, &scattered(random, size, 200), 1e-3);
        }
        for (size, tolerance) in [([31, 17, 1], 1e-5), ([13, 7, 11], 1e-3), ([13, 7, 11], 1e-5)] {
            check(&device, size, &crowded(random, size, 20_000), tolerance);
        }
    }
}

#[test]
fn both_shapes_apply_maps_and_weights_to_coils_that_share_a_pass() {
    let random = &mut StdRng::seed_from_u64(6);
    // In 2D, two groups of four coils share their weights, and one coil is left.
    for (size, coils) in [([31, 17, 1], 9), ([13, 7, 11], 2)] {
        let (voxels, trajectory) = (size.iter().product(), crowded(random, size, 3000));
        let (direct, count) = (DirectSum::new(size, &trajectory), trajectory.len());
        let weights: Vec<f32> = (0..count).map(|i| 0.5 + (i % 7) as f32).collect();
        let [image, maps, samples] =
            [voxels, coils * voxels, coils * count].map(|n| noise(random, n));
        let weighted = |values: &[Complex64]| -> Vec<_> {
            values.iter().zip(&weights).map(|(value, &weight)| value * f64::from(weight)).collect()
        };
        let (mut forward, mut adjoint) = (Vec::new(), vec![Complex64::ZERO; voxels]);
        for (map, samples) in maps.chunks(voxels).zip(samples.chunks(count)) {
            let seen: Vec<_> = map.iter().zip(&image).map(|(a, b)| a * b).collect();
            forward.extend(weighted(&direct.forward(&seen)));
            for (voxel, term) in direct.adjoint(&weighted(samples)).into_iter().enumerate() {
                adjoint[voxel] += map[voxel].conj() * term;
            }
        }
        for device in devices() {
            let mut nufft = plan(&device, size, &trajectory, 1e-3);
            nufft.set_coil_maps(Some(&upload_complex(&device, &maps))).unwrap();
            nufft.set_weights(Some(&device.upload(&weights).unwrap())).unwrap();
            let found = [forward.len(), voxels].map(|count| device.buffer(count).unwrap());
            nufft.forward(&upload_complex(&device, &image), &found[0]).unwrap();
            nufft.adjoint(&upload_complex(&device, &samples), &found[1]).unwrap();
            for (found, truth) in found.iter().zip([&forward, &adjoint]) {
                let error = relative_error(&download_complex(&device, found), truth);
                assert!(error <= 1e-3, "{size:?}: {error}");
            }
        }
    }
}

/// Its grids have sides of 8 and 12 here, where a GPU's brick is reached across both edges.
#[test]
fn both_shapes_agree_on_the_density_compensation_of_a_tiny_image() {
    for size in [[4, 7, 1], [7, 4, 3]] {
        let trajectory = scattered(&mut StdRng::seed_from_u64(8), size, 500);
        let [cpu, gpu] = devices().map(|device| {
            let areas = plan(&device, size, &trajectory, 1e-2).density_compensation().unwrap();
            device.download(&areas).unwrap()
        });
        assert!(cpu.iter().zip(&gpu).all(|(a, b)| (a / b - 1.0).abs() < 1e-4), "{size:?}");
    }
}

#[test]
fn takes_a_full_grid_a_single_sample_and_all_samples_at_one_point() {
    let grid: Vec<_> = (0..16).map(|i| [(i % 4 - 2) as f32, (i / 4 - 2) as f32, 0.0]).collect();
    for (device, tolerance) in devices().iter().flat_map(|device| [(device, 1e-3), (device, 1e-5)])
    {
        check(device, [4, 4, 1], &grid, tolerance);
        check(device, [16, 12, 1], &[[3.3, -5.9, 0.0]], tolerance);
        check(device, [8, 8, 1], &vec![[0.3, -1.7, 0.0]; 300_000], tolerance);
        check(device, [6, 5, 4], &vec![[0.0; 3]; 100_000], tolerance);
    }
}

#[test]
fn needs_no_optional_feature() {
    for kernel_shapes in [KernelShapes::Cpu, KernelShapes::Gpu].map(Some) {
        let options =
            DeviceOptions { validate: true, baseline: true, kernel_shapes, ..Default::default() };
        let device = Device::new(&options).unwrap();
        for size in [[50, 37, 1], [15, 20, 9]] {
            check(&device, size, &scattered(&mut StdRng::seed_from_u64(5), size, 3000), 1e-4);
        }
    }
}

#[test]
fn gives_the_same_bits_from_each_plan() {
    let (random, size) = (&mut StdRng::seed_from_u64(3), [24, 24, 24]);
    let trajectory = crowded(random, size, 60_000);
    for device in devices() {
        let samples = upload_complex(&device, &noise(random, trajectory.len()));
        let [first, second] = [(); 2].map(|()| {
            let image = device.buffer(size.iter().product()).unwrap();
            plan(&device, size, &trajectory, 1e-3).adjoint(&samples, &image).unwrap();
            device.download(&image.cast::<u32>()).unwrap()
        });
        assert!(first == second);
    }
}

#[test]
fn keeps_16_bytes_for_each_sample_and_predicts_its_memory() {
    let (device, random, size) = (device(), &mut StdRng::seed_from_u64(4), [32, 32, 32]);
    let [(shape, fewer), (same_shape, more)] = [1_000_000, 2_000_000].map(|count| {
        let trajectory = device.upload(&scattered(random, size, count)).unwrap().cast();
        let (image, samples) =
            (upload_complex(&device, &noise(random, 1 << 15)), device.buffer(count).unwrap());
        let data = device.take_memory_usage().current;
        let mut nufft = Nufft::new(&device, &options(size, 1e-3), &trajectory).unwrap();
        nufft.forward(&image, &samples).unwrap();
        let kept = device.take_memory_usage().current - data;
        assert!(kept.abs_diff(options(size, 1e-3).plan_bytes(count as u64, 1).unwrap()) < 4096);
        (*nufft.shape(), kept)
    });
    assert_eq!(shape, same_shape);
    assert!(more - fewer <= 16 * 1_000_000, "{fewer} and {more}");
    assert!(options([256; 3], 1e-3).plan_bytes(5_000_000, 1).unwrap() < 1_000_000_000);
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn meets_any_tolerance_at_any_size(
        size in (1..40usize, 1..40usize, prop_oneof![Just(1), 2..20usize]),
        exponent in 2.0..5.0f64,
        count in 1..2000usize,
    ) {
        let trajectory = scattered(&mut StdRng::seed_from_u64(count as u64), size.into(), count);
        check(&device(), size.into(), &trajectory, 0.1f64.powf(exponent));
    }
}
