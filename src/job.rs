//! Runs iterative jobs in submissions of bounded time, with progress and cancel between them.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use crate::{Error, Result};

/// Windows resets a GPU that stays busy for 2 s, and the viewer draws on the same GPU.
const SUBMISSION_TIME: Duration = Duration::from_millis(100);
/// The most by which one submission's steps exceed the last one's, as their cost may be rising.
const GROWTH: u32 = 4;

/// An iteration that lives on the device.
pub trait Job {
    /// Takes up to `steps` steps in one submission, and returns how many it took.
    fn advance(&mut self, steps: u32) -> Result<u32>;

    /// The most steps for the next submission. Steps past the end are skipped on the device, but each
    /// still takes time to record.
    fn longest_batch(&self) -> u32;

    /// Whether no step is left.
    fn finished(&self) -> bool;

    /// An estimate of the share of the work that is done, from 0 to 1.
    fn fraction(&self) -> f64;

    /// Runs to the end or for `max_steps` steps. `progress` hears of every submission.
    fn run(
        &mut self,
        max_steps: Option<u32>,
        progress: &mut dyn FnMut(f64) -> ControlFlow<()>,
    ) -> Result<()> {
        let mut left = max_steps;
        let mut batch = 1;
        while !self.finished() && left != Some(0) {
            let asked = batch.min(left.unwrap_or(u32::MAX));
            let start = Instant::now();
            let taken = self.advance(asked)?;
            let fitting = SUBMISSION_TIME.div_duration_f64(start.elapsed()) * f64::from(asked);
            batch = (fitting as u32).clamp(1, self.longest_batch().min(asked * GROWTH));
            left = left.map(|left| left - taken);
            if progress(if self.finished() { 1.0 } else { self.fraction() }).is_break() {
                return Err(Error::Cancelled);
            }
        }
        Ok(())
    }

    /// Runs to the end.
    fn complete(&mut self) -> Result<()> {
        self.run(None, &mut |_| ControlFlow::Continue(()))
    }
}
