//! One step of the schedule while it runs, whichever method it has.

use nalgebra::Matrix4;

use crate::Result;
use crate::gpu::Stream;
use crate::image::Field;

/// What the stages hand on, from the fixed frame to the moving one.
pub(super) struct Estimate {
    pub matrix: Matrix4<f64>,
    pub field: Option<Field>,
    pub least_jacobian: f64,
}

/// `record` and `collect` take turns until it is over.
pub(super) trait Stage: Send + Sync {
    /// Records a batch of up to `steps` iterations.
    fn record(&mut self, stream: &mut Stream, steps: u32) -> Result<()>;

    /// Finishes the stream, writes what has been found so far, and returns the iterations taken.
    fn collect(&mut self, stream: &mut Stream, estimate: &mut Estimate) -> Result<u32>;

    fn is_over(&self) -> bool;

    /// Whether it ended by its tolerance, and not by its limit of iterations.
    fn converged(&self) -> bool;

    /// Fails if it has ended with a result that cannot be believed.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// An estimate of the share of its work that is done.
    fn fraction(&self) -> f64;
}
