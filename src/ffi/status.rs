//! Status codes, the message that goes with them, and the panic boundary.

use std::cell::RefCell;
use std::ffi::CString;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use libc::c_char;

use crate::{Error, Result, process};

/// What a call returns. Unless it is `VOXKILN_OK`, no output was written, and
/// `voxkiln_last_error` names the cause.
pub type voxkiln_status = i32;
/// The call did what was asked.
pub const VOXKILN_OK: voxkiln_status = 0;
/// An argument is wrong, or past a documented limit.
pub const VOXKILN_ERROR_ARGUMENT: voxkiln_status = 1;
/// Calls came in the wrong order, or another call is using the context. Or a handle has been
/// destroyed or came through a fork, or another thread is ending the process.
pub const VOXKILN_ERROR_STATE: voxkiln_status = 2;
/// No Vulkan device can be used. The message says what to install.
pub const VOXKILN_ERROR_NO_DEVICE: voxkiln_status = 3;
/// Host or device memory ran out.
pub const VOXKILN_ERROR_OUT_OF_MEMORY: voxkiln_status = 4;
/// The driver gave the device up. Its handles can still be destroyed, and a new device made.
pub const VOXKILN_ERROR_DEVICE_LOST: voxkiln_status = 5;
/// The progress callback cancelled the run. Another run goes on from there.
pub const VOXKILN_ERROR_CANCELLED: voxkiln_status = 6;
/// The job ran, and found no answer that can be trusted.
pub const VOXKILN_ERROR_NO_RESULT: voxkiln_status = 7;
/// A fault in Voxkiln or in the driver.
pub const VOXKILN_ERROR_INTERNAL: voxkiln_status = 8;

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// The message of the last call that failed on this thread, in UTF-8. It is never null, and is
/// valid until another call fails on this thread.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_last_error() -> *const c_char {
    LAST_ERROR.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Runs an entry point's body, and turns its error or panic into a status.
pub(super) fn boundary(body: impl FnOnce() -> Result<()>) -> voxkiln_status {
    // The hook belongs to this library's own copy of Rust's runtime. The default one would print.
    static QUIET: Once = Once::new();
    let call = || {
        process::enter(|| {
            QUIET.call_once(|| panic::set_hook(Box::new(|panic| log::error!("{panic}"))));
            body()
        })
    };

    let result = panic::catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        Err(Error::Internal(text.or(payload.downcast_ref().copied()).unwrap_or("a panic").into()))
    });
    let Err(error) = result else { return VOXKILN_OK };
    // This fails only while the thread ends, when nobody is left to read the message.
    let _ = LAST_ERROR.try_with(|message| message.replace(c_string(error.to_string())));
    match error {
        Error::Argument(_) => VOXKILN_ERROR_ARGUMENT,
        Error::State(_) => VOXKILN_ERROR_STATE,
        Error::NoDevice(_) => VOXKILN_ERROR_NO_DEVICE,
        Error::OutOfMemory(_) => VOXKILN_ERROR_OUT_OF_MEMORY,
        Error::DeviceLost => VOXKILN_ERROR_DEVICE_LOST,
        Error::Cancelled => VOXKILN_ERROR_CANCELLED,
        Error::NoResult(_) => VOXKILN_ERROR_NO_RESULT,
        Error::Internal(_) => VOXKILN_ERROR_INTERNAL,
    }
}

pub(super) fn c_string(text: String) -> CString {
    CString::new(text.replace('\0', " ")).expect("no zero is left")
}
