//! Reconstruction of a known image from the direct sums of what two coils see of it.

use nalgebra::Point3;

use super::fourier::{Complex, DirectSum, Values, relative_error, upload};
use super::{Case, complete, tabulate};
use crate::Result;
use crate::gpu::Device;
use crate::reconstruction::{Method, Options, Reconstruction};

/// There are several samples to a pixel, so they determine the image.
const SIZE: [usize; 3] = [27, 23, 1];
/// Where the coils are along x, in pixels.
const COILS: [f64; 2] = [-15.0, 15.0];
/// The noise that TV is told of. There is none but the NUFFT's error.
const NOISE: f64 = 1e-3;

/// Errors are relative, in the 2-norm.
pub(super) const CASES: [Case; 2] = [
    Case { name: "CG", error: |on| error(on, Method::ConjugateGradients), bound: 1e-3 },
    Case { name: "TV", error: |on| error(on, Method::TotalVariation), bound: 1e-2 },
];

fn error(device: &Device, method: Method) -> Result<f64> {
    let (sum, image) = (DirectSum::new(SIZE), pixels(phantom));
    let maps = COILS.map(|coil| pixels(|point| sensitivity(coil, point)));
    let kspace = maps.each_ref().map(|map| sum.forward(&map.component_mul(&image)));
    let [maps, kspace] = [maps, kspace]
        .map(|coils| upload(device, &Vec::from_iter(coils.iter().flatten().copied()).into()));

    let mut nufft = sum.plan(device)?;
    nufft.set_coil_maps(Some(&maps?))?;
    let options = Options { noise: Some(NOISE), tolerance: Some(1e-4), ..Options::new(method) };
    let reconstruction = complete(Reconstruction::new(&nufft, &kspace?, &options)?)?;
    relative_error(device, &reconstruction.job().image()?, &image)
}

fn pixels(value: impl Fn(Point3<f64>) -> Complex) -> Values {
    Vec::from_iter(tabulate(SIZE, value)).into()
}

/// A disc, with a smaller one of another phase inside it.
fn phantom(point: Point3<f64>) -> Complex {
    let disc = |x: f64, y: f64, radius| f64::from((point.x - x).hypot(point.y - y) < radius);
    Complex::new(disc(0.0, 0.0, 9.5), disc(3.0, -2.0, 4.5))
}

fn sensitivity(coil: f64, point: Point3<f64>) -> Complex {
    coil / Complex::new(point.x - 2.0 * coil, point.y)
}
