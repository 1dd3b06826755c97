//! The only code that touches Vulkan: devices, memory, kernels and submission.
//!
//! Algorithms make [`Buffer`]s, and record kernels on a [`Stream`]. A kernel reaches buffers by
//! device address, and reads its parameters from one uniform block.

mod adapter;
mod backlog;
mod bandwidth;
mod buffer;
mod capacity;
mod command;
mod device;
mod driver_memory;
mod heaps;
mod instance;
mod kernel;
mod memory;
mod memory_types;
mod pace;
mod pipelines;
mod platform;
mod pool;
mod profile;
mod recorder;
mod reduce;
mod scan;
mod shapes;
mod sort;
mod stream;
mod transfer;
mod tuner;
mod variant;

pub use adapter::{DeviceInfo, DeviceKind, list_devices};
pub use buffer::Buffer;
pub(crate) use buffer::Ptr;
pub use device::{Device, DeviceOptions};
pub use heaps::MemoryUsage;
pub(crate) use kernel::{Block, Kernel, Sizing, Workgroups};
pub(crate) use pace::SUBMISSION_SECONDS;
pub use profile::{KernelTime, Submissions};
pub(crate) use reduce::Partials;
pub use shapes::KernelShapes;
pub(crate) use stream::MOST_GROUPS;
pub use stream::Stream;

use ash::vk;

use crate::Error;

impl From<vk::Result> for Error {
    fn from(result: vk::Result) -> Self {
        match result {
            vk::Result::ERROR_DEVICE_LOST => Self::DeviceLost,
            vk::Result::ERROR_OUT_OF_HOST_MEMORY | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY => {
                Self::OutOfMemory(result.to_string())
            }
            _ => Self::Internal(format!("Vulkan returned {result:?}")),
        }
    }
}
