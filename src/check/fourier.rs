//! The NUFFT against the direct sum.

use std::f64::consts::TAU;

use nalgebra::DVector;

use super::Case;
use crate::Result;
use crate::gpu::{Buffer, Device};
use crate::nufft::{self, Convention, Nufft, Options, Units};

pub(super) type Complex = nalgebra::Complex<f64>;
/// Voxels with x fastest, or samples.
pub(super) type Values = DVector<Complex>;

const PLANE: [usize; 3] = [61, 45, 1];
const VOLUME: [usize; 3] = [21, 17, 13];
const SAMPLES: usize = 3001;
/// What plans are asked for. It is below the rounding of 16-bit floats.
const TOLERANCE: f64 = 1e-4;

/// Errors are relative, in the 2-norm.
pub(super) const CASES: [Case; 4] = [
    Case { name: "NUFFT 2D forward", error: |on| forward(on, PLANE), bound: TOLERANCE },
    Case { name: "NUFFT 2D adjoint", error: |on| adjoint(on, PLANE), bound: TOLERANCE },
    Case { name: "NUFFT 3D forward", error: |on| forward(on, VOLUME), bound: TOLERANCE },
    Case { name: "NUFFT 3D adjoint", error: |on| adjoint(on, VOLUME), bound: TOLERANCE },
];

fn forward(device: &Device, size: [usize; 3]) -> Result<f64> {
    let (sum, image) = (DirectSum::new(size), noise(size.iter().product()));
    let samples = device.buffer(SAMPLES)?;
    sum.plan(device)?.forward(&upload(device, &image)?, &samples)?;
    relative_error(device, &samples, &sum.forward(&image))
}

fn adjoint(device: &Device, size: [usize; 3]) -> Result<f64> {
    let (sum, samples) = (DirectSum::new(size), noise(SAMPLES));
    let image = device.buffer(size.iter().product())?;
    sum.plan(device)?.adjoint(&upload(device, &samples)?, &image)?;
    relative_error(device, &image, &sum.adjoint(&samples))
}

/// The transform by its definition, on a trajectory that is crowded at the centre as scans are.
pub(super) struct DirectSum {
    size: [usize; 3],
    /// In cycles per pixel.
    trajectory: Vec<[f32; 3]>,
}

impl DirectSum {
    pub fn new(size: [usize; 3]) -> Self {
        let sample = |m| {
            // Every other sample is drawn in towards the centre.
            let reach = if m % 2 == 0 { 1.0 } else { scattered(m, 7.0).powi(2) };
            let k = [2.0, 3.0, 5.0].map(|prime| (reach * scattered(m, prime) / 2.0) as f32);
            [k[0], k[1], if size[2] > 1 { k[2] } else { 0.0 }]
        };
        Self { size, trajectory: (0..SAMPLES).map(sample).collect() }
    }

    /// The same transform on the device.
    pub fn plan(&self, device: &Device) -> Result<Nufft> {
        let convention =
            Convention { units: Units::CyclesPerPixel, components: 3, reversed: false, sign: -1 };
        let size = self.size.map(|side| side as u64);
        let options = Options { size, tolerance: TOLERANCE, convention };
        Nufft::new(device, &options, &device.upload(self.trajectory.as_flattened())?)
    }

    pub fn forward(&self, image: &Values) -> Values {
        Values::from_iterator(SAMPLES, self.rows().map(|row| row.dot(image)))
    }

    fn adjoint(&self, samples: &Values) -> Values {
        self.rows().zip(samples).map(|(row, &sample)| row.conjugate() * sample).sum()
    }

    /// The rows of the transform's matrix: a plane wave for each sample.
    fn rows(&self) -> impl Iterator<Item = Values> {
        self.trajectory.iter().map(|k| {
            let [x, y, z] = [0, 1, 2].map(|axis| {
                let side = self.size[axis];
                Values::from_fn(side, |n, _| {
                    let phase = -TAU * f64::from(k[axis]) * (n as f64 - (side / 2) as f64);
                    Complex::new(phase.cos(), phase.sin()) / (side as f64).sqrt()
                })
            });
            z.kronecker(&y).kronecker(&x)
        })
    }
}

pub(super) fn upload(device: &Device, values: &Values) -> Result<Buffer<nufft::Complex>> {
    device.upload(&Vec::from_iter(values.iter().map(|z| [z.re as f32, z.im as f32])))
}

pub(super) fn relative_error(
    device: &Device,
    found: &Buffer<nufft::Complex>,
    truth: &Values,
) -> Result<f64> {
    let found = device.download(found)?.into_iter();
    let found = found.map(|[re, im]| Complex::new(re.into(), im.into()));
    Ok((Values::from_iterator(truth.len(), found) - truth).norm() / truth.norm())
}

/// A chirp, whose spectrum is as flat as that of white noise.
fn noise(count: usize) -> Values {
    Values::from_fn(count, |n, _| Complex::new(scattered(n * n, 11.0), scattered(n * n, 13.0)))
}

/// Weyl's sequence, which covers −1 to 1 evenly. Those of different primes are independent.
fn scattered(n: usize, prime: f64) -> f64 {
    2.0 * (n as f64 * prime.sqrt()).fract() - 1.0
}
