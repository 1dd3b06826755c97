//! GBPDNA against Chambolle and Pock's method on the direct sum.

use num_complex::Complex64;
use rand::prelude::*;
use voxkiln::Runner;
use voxkiln::reconstruction::{Method, Options, Reconstruction};

use crate::nufft::{DirectSum, plan};
use crate::{device, download_complex, noise, norm, relative_error, upload_complex};

const SIDE: usize = 12;
const VOXELS: usize = SIDE * SIDE * SIDE;
const STRIDES: [usize; 3] = [1, SIDE, SIDE * SIDE];

/// The large ellipsoids of the 3D Shepp-Logan phantom: value, half axes, and centre in x and y.
fn phantom() -> Vec<Complex64> {
    let ellipsoids = [
        (1.0, [0.69, 0.92, 0.81], [0.0, 0.0]),
        (-0.8, [0.6624, 0.874, 0.78], [0.0, -0.0184]),
        (-0.2, [0.11, 0.31, 0.22], [0.22, 0.0]),
        (-0.2, [0.16, 0.41, 0.28], [-0.22, 0.0]),
        (0.1, [0.21, 0.25, 0.41], [0.0, 0.35]),
    ];
    let voxel = |i: usize| {
        let [x, y, z] =
            STRIDES.map(|stride| (2 * (i / stride % SIDE) + 1) as f64 / SIDE as f64 - 1.0);
        let holds = |[a, b, c]: [f64; 3], [x0, y0]: [f64; 2]| {
            ((x - x0) / a).hypot((y - y0) / b).hypot(z / c) <= 1.0
        };
        ellipsoids
            .iter()
            .filter(|&&(_, axes, centre)| holds(axes, centre))
            .map(|e| Complex64::from(e.0))
            .sum()
    };
    (0..VOXELS).map(voxel).collect()
}

/// Minimises the total variation subject to `‖Ax − y‖ ≤ epsilon`.
fn chambolle_pock(operator: &DirectSum, data: &[Complex64], epsilon: f64) -> Vec<Complex64> {
    let mut probe = noise(&mut StdRng::seed_from_u64(0), VOXELS);
    let mut gain = 0.0;
    for _ in 0..30 {
        let length = norm(probe.iter().copied());
        probe =
            operator.adjoint(&operator.forward(&probe)).into_iter().map(|z| z / length).collect();
        gain = norm(probe.iter().copied());
    }
    // τ·(σ_gradient·12 + σ_data·‖A‖²) < 1.
    let tau = 0.01;
    let (sigma_gradient, sigma_data) = (0.48 / (12.0 * tau), 0.48 / (gain * tau));
    let next = |i: usize, stride: usize| if i / stride % SIDE + 1 < SIDE { i + stride } else { i };
    let (mut image, mut ahead) = (vec![Complex64::ZERO; VOXELS], vec![Complex64::ZERO; VOXELS]);
    let (mut slopes, mut misfit) =
        (vec![[Complex64::ZERO; 3]; VOXELS], vec![Complex64::ZERO; data.len()]);
    for _ in 0..1500 {
        for ((dual, fitted), y) in misfit.iter_mut().zip(operator.forward(&ahead)).zip(data) {
            *dual += sigma_data * (fitted - y);
        }
        let shrink = (1.0 - sigma_data * epsilon / norm(misfit.iter().copied())).max(0.0);
        misfit.iter_mut().for_each(|dual| *dual *= shrink);
        let mut pull = operator.adjoint(&misfit);
        for (i, slope) in slopes.iter_mut().enumerate() {
            let moved = [0, 1, 2]
                .map(|a| slope[a] + sigma_gradient * (ahead[next(i, STRIDES[a])] - ahead[i]));
            *slope = moved.map(|part| part / norm(moved).max(1.0));
            for (part, stride) in slope.iter().zip(STRIDES) {
                pull[next(i, stride)] += part;
                pull[i] -= part;
            }
        }
        for i in 0..VOXELS {
            (image[i], ahead[i]) = (image[i] - tau * pull[i], image[i] - 2.0 * tau * pull[i]);
        }
    }
    image
}

#[test]
fn agrees_with_an_independent_solver_and_beats_gridding() {
    let (device, random, truth) = (device(), &mut StdRng::seed_from_u64(1), phantom());
    let mut coordinate =
        || (random.random_range(-1.0..1.0f32) + random.random_range(-1.0..1.0)) * SIDE as f32 / 4.0;
    let trajectory: Vec<_> = (0..VOXELS / 2).map(|_| [(); 3].map(|()| coordinate())).collect();
    let (direct, deviation) = (DirectSum::new([SIDE; 3], &trajectory), 0.005);
    let errors = noise(random, trajectory.len()).into_iter().map(|z| z * deviation / 2f64.sqrt());
    let data: Vec<_> =
        direct.forward(&truth).into_iter().zip(errors).map(|(y, error)| y + error).collect();

    let mut nufft = plan(&device, [SIDE; 3], &trajectory, 1e-5);
    let solve = |nufft: &_, options| {
        let reconstruction =
            Reconstruction::new(nufft, &upload_complex(&device, &data), &options).unwrap();
        download_complex(&device, &Runner::new(reconstruction).complete().unwrap().image().unwrap())
    };
    let gridded = solve(&nufft, Options::new(Method::Gridding));
    // Weights of 1 make the problem the unweighted one of the paper.
    nufft.set_weights(Some(&device.upload(&vec![1.0; data.len()]).unwrap())).unwrap();
    let (max_iterations, tolerance, noise) = (Some(2000), Some(1e-6), Some(deviation));
    let found = solve(
        &nufft,
        Options { max_iterations, tolerance, noise, ..Options::new(Method::TotalVariation) },
    );

    let reference = chambolle_pock(&direct, &data, deviation * (data.len() as f64).sqrt());
    let [gap, error, gridding_error] = [(&found, &reference), (&found, &truth), (&gridded, &truth)]
        .map(|(a, b)| relative_error(a, b));
    println!(
        "from the reference {gap:.1e}; from the truth {error:.3}, and gridding {gridding_error:.3}"
    );
    assert!(gap < 1e-3);
    assert!(error < 0.5 * gridding_error);
}
