//! One type for each shader in `shaders/`, written by `build.rs` from its SPIR-V.

use crate::gpu::{Block, Kernel, Ptr, Sizing, Workgroups};

include!(concat!(env!("OUT_DIR"), "/shaders.rs"));
