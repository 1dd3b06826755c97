//! Runs each job on a small case whose answer is known, to catch a driver that computes wrongly.
//!
//! Cases and answers are made on the host in f64. Their sizes are odd, so that workgroups hang over
//! the edges.

mod fourier;
mod reconstruction;
mod registration;
mod segmentation;

use std::ops::ControlFlow;
use std::panic::{self, AssertUnwindSafe};
use std::time::Instant;

use nalgebra::{Matrix4, Point3};
use ndarray::Array3;

use crate::gpu::{Device, DeviceInfo};
use crate::image::{Geometry, Image};
use crate::{Error, Job, Result, Runner};

/// A job with this many submissions is taken never to end. A sound one has at most a few hundred,
/// even on a device so slow that each step needs its own.
const MOST_SUBMISSIONS: u32 = 1000;

/// A job with a known answer.
struct Case {
    name: &'static str,
    /// Runs the job, and measures how far it is from that answer.
    error: fn(&Device) -> Result<f64>,
    bound: f64,
}

const CASES: [&[Case]; 4] =
    [&registration::CASES, &segmentation::CASES, &fourier::CASES, &reconstruction::CASES];

/// How one case went.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The job.
    pub name: &'static str,
    /// How far it was from the known answer, or why it had no answer.
    pub error: Result<f64>,
    /// The greatest error that passes.
    pub bound: f64,
    /// With the compilation of whatever kernels the device had not yet run.
    pub seconds: f64,
}

impl Outcome {
    /// Why it did not pass, if so.
    pub fn failure(&self) -> Option<String> {
        let Self { name, bound, .. } = self;
        match &self.error {
            Ok(error) if error <= bound => None,
            Ok(error) => Some(format!("{name} has an error of {error:.2e}, past {bound:.0e}")),
            Err(cause) => Some(format!("{name} failed: {cause}")),
        }
    }
}

/// Runs every case, tells `hear` of each, and fails at the end unless all have passed.
pub fn run(device: &Device, mut hear: impl FnMut(&Outcome) -> ControlFlow<()>) -> Result<()> {
    let mut failures = Vec::new();
    for &Case { name, error, bound } in CASES.into_iter().flatten() {
        let start = Instant::now();
        // The host's code may trip over a count or an index that a wrong kernel has left.
        let error = panic::catch_unwind(AssertUnwindSafe(|| error(device)))
            .unwrap_or_else(|_| Err(Error::Internal("a panic, which is in the log".into())));
        let outcome = Outcome { name, error, bound, seconds: start.elapsed().as_secs_f64() };
        failures.extend(outcome.failure());
        if hear(&outcome).is_break() {
            return Err(Error::Cancelled);
        }
    }
    if failures.is_empty() {
        return Ok(());
    }
    let (DeviceInfo { name, driver, .. }, failures) = (device.info(), failures.join("; "));
    Err(Error::NoResult(format!("{name} ({driver}) does not give the right answers: {failures}")))
}

/// Runs a job to its end, which a wrong kernel may keep it from reaching.
fn complete<J: Job>(job: J) -> Result<Runner<J>> {
    let (mut runner, mut submissions) = (Runner::new(job), 0);
    let ending = runner.run(None, &mut |_| {
        submissions += 1;
        if submissions < MOST_SUBMISSIONS {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    });
    match ending {
        Err(Error::Cancelled) => Err(Error::NoResult("it does not end".into())),
        ending => ending.map(|_| runner),
    }
}

/// A value for each voxel of a box, indexed `[k, j, i]`, from its offset from the box's centre.
fn tabulate<T>(size: [usize; 3], value: impl Fn(Point3<f64>) -> T) -> Array3<T> {
    Array3::from_shape_fn((size[2], size[1], size[0]), |(k, j, i)| {
        value(Point3::new(i as f64, j as f64, k as f64) - centre(size).coords)
    })
}

/// An image of unit voxels around the world's origin.
fn draw(device: &Device, size: [usize; 3], value: impl Fn(Point3<f64>) -> f64) -> Result<Image> {
    let to_world = Matrix4::new_translation(&-centre(size).coords);
    let geometry = Geometry::new(size.map(|side| side as u64), to_world)?;
    Image::upload(device, &geometry, tabulate(size, |point| value(point) as f32).view())
}

fn centre(size: [usize; 3]) -> Point3<f64> {
    size.map(|side| (side / 2) as f64).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_that_is_not_a_number_fails() {
        let outcome = |error| Outcome { name: "job", error: Ok(error), bound: 1.0, seconds: 0.0 };
        assert!(outcome(1.0).failure().is_none());
        assert!(outcome(f64::NAN).failure().is_some());
    }
}
