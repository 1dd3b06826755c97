//! How every iterative job is run.

use std::mem::MaybeUninit;
use std::ops::ControlFlow;

use libc::c_void;

use super::arguments::unless_zero;
use super::handles::Held;
use super::status::{boundary, voxkiln_status};
use super::versioned::{Options, init_options, read_options, versions};
use crate::{Job, Result, Runner};

/// Hears an estimate from 0 to 1 of how much is done, on the calling thread, ten to twenty times
/// a second. It returns 0 to go on, and anything else to cancel. It may destroy any handle. If that
/// is the running context, the run fails with `VOXKILN_ERROR_STATE`.
pub type voxkiln_progress_callback =
    Option<unsafe extern "C-unwind" fn(user: *mut c_void, fraction: f64) -> i32>;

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

/// Runs the job of `context`.
///
/// # Safety
/// `options` is null or valid, and so is its callback.
pub(super) unsafe fn run<T>(
    context: &Held<T>,
    runner: &mut Runner<impl Job>,
    options: *const voxkiln_run_options,
    finished: Option<&mut MaybeUninit<i32>>,
) -> Result<()> {
    // SAFETY: the caller vouches for the options.
    let voxkiln_run_options { max_steps, progress, user, .. } = unsafe { read_options(options) }?;
    let steps = unless_zero(max_steps.try_into().unwrap_or(u32::MAX));
    let is_over = cancellable(
        context,
        // SAFETY: the caller vouches for the callback.
        |fraction| progress.map_or(0, |progress| unsafe { progress(user, fraction) }),
        |hear| runner.run(steps, hear),
    )?;
    if let Some(finished) = finished {
        finished.write(is_over.into());
    }
    Ok(())
}

/// Does `work` on `handle`, which tells a host's `callback` its news. It is stopped if that returns
/// anything but 0, or if the handle can no longer be used.
pub(super) fn cancellable<T, News, R>(
    handle: &Held<T>,
    callback: impl Fn(News) -> i32,
    work: impl FnOnce(&mut dyn FnMut(News) -> ControlFlow<()>) -> Result<R>,
) -> Result<R> {
    let mut answer = Ok(0);
    let result = work(&mut |news| {
        answer = handle.call_back(|| callback(news));
        if matches!(answer, Ok(0)) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    answer.and(result)
}
