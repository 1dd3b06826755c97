//! Every way in which a call can fail.

/// A failure, with a message for the person who must act on it.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// An argument is wrong, or past a documented limit.
    #[error("{0}")]
    Argument(String),
    /// Calls came in the wrong order, or a context is in use.
    #[error("{0}")]
    State(String),
    /// No Vulkan device can be used.
    #[error("{0}")]
    NoDevice(String),
    /// Host or device memory ran out.
    #[error("out of memory: {0}")]
    OutOfMemory(String),
    /// The driver gave the device up.
    #[error("the device was lost; destroy it and create a new one")]
    DeviceLost,
    /// The progress callback asked to stop.
    #[error("cancelled by the progress callback")]
    Cancelled,
    /// The job ran, and found no answer that can be trusted.
    #[error("{0}")]
    NoResult(String),
    /// A fault in Voxkiln or in the driver.
    #[error("internal error: {0}")]
    Internal(String),
}

impl Error {
    /// Names the argument that is wrong, if one is.
    pub(crate) fn about(self, argument: &str) -> Self {
        match self {
            Self::Argument(message) => Self::Argument(format!("{argument}: {message}")),
            other => other,
        }
    }
}

/// The result of a call that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// Returns an [`Error::Argument`] with the formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Argument(format!($($message)+)));
        }
    };
}
pub(crate) use require;
