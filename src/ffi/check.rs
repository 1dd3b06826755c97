//! The self-check.

use libc::{c_char, c_void};

use super::arguments::fixed_text;
use super::device::voxkiln_device;
use super::handles::held;
use super::run::cancellable;
use super::status::{boundary, voxkiln_status};
use crate::check::{self, Outcome};

/// How one job of the self-check went.
#[repr(C)]
pub struct voxkiln_check_result {
    /// The job.
    pub name: [c_char; 64],
    /// Why it did not pass, or else empty.
    pub failure: [c_char; 512],
    /// How far it was from the known answer: the mean distance in voxels for a registration, the
    /// share of wrong voxels for a segmentation, and otherwise the relative error. NaN if the job
    /// had no answer.
    pub error: f64,
    /// The greatest error that passes.
    pub bound: f64,
    /// With the compilation of whatever kernels the device had not yet run.
    pub seconds: f64,
    /// Not zero if the error is within the bound.
    pub passed: i32,
}

impl From<&Outcome> for voxkiln_check_result {
    fn from(outcome: &Outcome) -> Self {
        let failure = outcome.failure();
        Self {
            name: fixed_text(outcome.name),
            passed: failure.is_none().into(),
            failure: fixed_text(&failure.unwrap_or_default()),
            error: outcome.error.clone().unwrap_or(f64::NAN),
            bound: outcome.bound,
            seconds: outcome.seconds,
        }
    }
}

/// Hears of each job of the self-check as it ends, on the calling thread. `result` is valid until
/// it returns: 0 to go on, and anything else to cancel.
pub type voxkiln_check_callback = Option<
    unsafe extern "C-unwind" fn(user: *mut c_void, result: *const voxkiln_check_result) -> i32,
>;

/// Runs each job on a small case whose answer is known, which takes a few seconds. Unless all pass,
/// it fails with `VOXKILN_ERROR_NO_RESULT`, and the message names the device, its driver, and each
/// job that was wrong or failed. `callback` hears of every job either way. It may be null, and so
/// may `user`, which is passed to it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_device_check(
    device: *const voxkiln_device,
    callback: voxkiln_check_callback,
    user: *mut c_void,
) -> voxkiln_status {
    boundary(|| {
        let device = held(device, "device")?;
        cancellable(
            &device,
            // SAFETY: the host vouches for its callback, and the result outlives the call.
            |result| callback.map_or(0, |callback| unsafe { callback(user, &result) }),
            |hear| check::run(&device.0, |outcome| hear(outcome.into())),
        )
    })
}
