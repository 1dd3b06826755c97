//! The algorithms against slow references in f64, under the validation layer.

mod compose;
mod fill;
mod level_set;
mod nufft;
mod total_variation;

use nalgebra::Matrix4;
use ndarray::Array3;
use num_complex::{Complex32, Complex64};
use proptest::test_runner::{Config, RngSeed};
use rand::prelude::*;
use voxkiln::gpu::{Buffer, Device, DeviceOptions, KernelShapes};
use voxkiln::image::{Geometry, HostVoxel, Image};

fn device() -> Device {
    Device::new(&DeviceOptions { validate: true, ..Default::default() }).unwrap()
}

/// A device for each shape of the kernels.
fn devices() -> [Device; 2] {
    [KernelShapes::Cpu, KernelShapes::Gpu].map(|shapes| {
        let kernel_shapes = Some(shapes);
        Device::new(&DeviceOptions { validate: true, kernel_shapes, ..Default::default() }).unwrap()
    })
}

/// The same few cases on every run.
fn seeded(cases: u32) -> Config {
    let (rng_seed, failure_persistence) = (RngSeed::Fixed(1), None);
    Config { cases, rng_seed, failure_persistence, max_shrink_iters: 20, ..Config::default() }
}

/// An image of unit voxels from an array indexed `[k, j, i]`.
fn upload<T: HostVoxel>(device: &Device, voxels: &Array3<T>) -> Image {
    let (depth, height, width) = voxels.dim();
    let geometry =
        Geometry::new([width, height, depth].map(|side| side as u64), Matrix4::identity());
    Image::upload(device, &geometry.unwrap(), voxels.view()).unwrap()
}

fn download(image: &Image) -> Array3<f32> {
    let [width, height, depth] = image.geometry().size().map(|side| side as usize);
    let mut voxels = Array3::zeros((depth, height, width));
    image.download(voxels.view_mut()).unwrap();
    voxels
}

/// The index that lies `offset` away, or at the edge if that is nearer.
fn neighbour<T>(array: &Array3<T>, at: [usize; 3], offset: [isize; 3]) -> [usize; 3] {
    [0, 1, 2].map(|a| at[a].saturating_add_signed(offset[a]).min(array.shape()[a] - 1))
}

const FACES: [[isize; 3]; 6] =
    [[-1, 0, 0], [1, 0, 0], [0, -1, 0], [0, 1, 0], [0, 0, -1], [0, 0, 1]];

fn noise(random: &mut StdRng, count: usize) -> Vec<Complex64> {
    let mut part = || f64::from(random.sample::<f32, _>(rand_distr::StandardNormal));
    (0..count).map(|_| Complex64::new(part(), part())).collect()
}

fn upload_complex(device: &Device, values: &[Complex64]) -> Buffer<[f32; 2]> {
    device.upload(&Vec::from_iter(values.iter().map(|z| [z.re as f32, z.im as f32]))).unwrap()
}

fn download_complex(device: &Device, buffer: &Buffer<[f32; 2]>) -> Vec<Complex64> {
    let values = device.download(&buffer.cast::<Complex32>()).unwrap();
    values.into_iter().map(|z| Complex64::new(z.re.into(), z.im.into())).collect()
}

fn norm(values: impl IntoIterator<Item = Complex64>) -> f64 {
    values.into_iter().map(|z| z.norm_sqr()).sum::<f64>().sqrt()
}

fn relative_error(found: &[Complex64], truth: &[Complex64]) -> f64 {
    assert_eq!(found.len(), truth.len());
    norm(found.iter().zip(truth).map(|(a, b)| a - b)) / norm(truth.iter().copied())
}
