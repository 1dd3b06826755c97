//! How every iterative job is run.

use std::mem::MaybeUninit;
use std::ops::ControlFlow;

use libc::c_void;

use super::arguments::unless_zero;
use super::status::{boundary, voxkiln_status};
use super::versioned::{Options, init_options, read_options, versions};
use crate::{Job, Result, Runner};

/// Hears an estimate from 0 to 1 of how much is done, on the calling thread, ten to twenty times
/// a second. It returns 0 to go on, and anything else to cancel.
pub type voxkiln_progress_callback =
    Option<unsafe extern "C" fn(user: *mut c_void, fraction: f64) -> i32>;

/// How far to run a job, and who hears of it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct voxkiln_run_options {
    /// Set by the initialiser.
    pub struct_size: usize,
    /// Return after this many steps, so that a viewer can draw. 0, the default, runs to the end.
    /// Steps that a cancel interrupted are finished first, however many they are.
    pub max_steps: u64,
    /// Null by default.
    pub progress: voxkiln_progress_callback,
    /// Passed to `progress`.
    pub user: *mut c_void,
}
versions!(voxkiln_run_options: user);

impl Options for voxkiln_run_options {
    fn defaults() -> Self {
        Self { struct_size: 0, max_steps: 0, progress: None, user: std::ptr::null_mut() }
    }
}

/// Sets the defaults. `size` is `sizeof *options`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_run_options_init(
    options: *mut voxkiln_run_options,
    size: usize,
) -> voxkiln_status {
    // SAFETY: the host gives the size of its struct.
    boundary(|| unsafe { init_options(options, size) })
}

/// # Safety
/// `options` is null or valid, and so is its callback.
pub(super) unsafe fn run(
    runner: &mut Runner<impl Job>,
    options: *const voxkiln_run_options,
    finished: Option<&mut MaybeUninit<i32>>,
) -> Result<()> {
    // SAFETY: the caller vouches for the options.
    let voxkiln_run_options { max_steps, progress, user, .. } = unsafe { read_options(options) }?;
    let is_over =
        runner.run(unless_zero(max_steps.try_into().unwrap_or(u32::MAX)), &mut |fraction| {
            // SAFETY: the caller vouches for the callback.
            let cancels = progress.is_some_and(|progress| unsafe { progress(user, fraction) } != 0);
            if cancels { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
    if let Some(finished) = finished {
        finished.write(is_over.into());
    }
    Ok(())
}
