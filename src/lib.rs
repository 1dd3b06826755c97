//! Registration, level-set segmentation and NUFFT reconstruction on Vulkan compute.
//!
//! The product is the C API in `include/voxkiln.h`. The Rust modules are public for the tests.

mod check;
mod error;
mod ffi;
pub mod gpu;
pub mod image;
mod job;
pub mod nufft;
mod process;
pub mod reconstruction;
pub mod registration;
pub mod segmentation;
mod shaders;

pub use error::{Error, Result};
pub use job::{Job, Runner};
