//! How kernels share their work among invocations: for a GPU, or for a CPU.

use crate::{Error, Result};

/// The shapes that kernels come in. Both have the same arithmetic, but may add in another order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KernelShapes {
    /// Many small invocations, which work together through shared memory.
    Gpu,
    /// Few invocations with large tiles of their own. Lavapipe pays for each barrier and for each
    /// access to memory, shared or not, and a GPU would run out of registers.
    Cpu,
}

impl KernelShapes {
    /// Those that `VOXKILN_KERNEL_SHAPES` names, if it is set.
    pub(super) fn from_environment() -> Result<Option<Self>> {
        match std::env::var("VOXKILN_KERNEL_SHAPES").unwrap_or_default().as_str() {
            "" => Ok(None),
            "gpu" => Ok(Some(Self::Gpu)),
            "cpu" => Ok(Some(Self::Cpu)),
            other => Err(Error::Argument(format!(
                "VOXKILN_KERNEL_SHAPES: \"{other}\" is neither gpu nor cpu"
            ))),
        }
    }
}
