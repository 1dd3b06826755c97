//! The C API: argument checks, handles and status codes. `include/voxkiln.h` is made from it.
//!
//! Every function trusts what the header asks of its caller: a pointer is null or valid for the
//! call. A handle is not trusted, but looked up.
#![allow(non_camel_case_types, clippy::missing_safety_doc)]

mod arguments;
mod buffer;
mod check;
mod device;
mod handles;
mod image;
mod logging;
mod nufft;
mod reconstruction;
mod registration;
mod run;
mod segmentation;
mod status;
mod transform;
mod versioned;

use libc::c_char;

/// The library's version, as "major.minor.patch". The text is static.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
