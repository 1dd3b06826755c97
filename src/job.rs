//! Runs iterative jobs in batches of steps, with progress and cancel between the submissions.

use std::ops::ControlFlow;

use crate::gpu::{Device, Stream};
use crate::{Error, Result};

/// An iteration that lives on the device. `record` and `collect` take turns on one stream.
pub trait Job {
    /// The device that it is on.
    fn device(&self) -> &Device;

    /// Records a batch of up to `steps` steps, or some of the work that comes before the first.
    /// Steps past the end are skipped on the device, but each still takes time to record.
    fn record(&mut self, stream: &mut Stream, steps: u32) -> Result<()>;

    /// Finishes the stream, learns what came of the steps, and returns how many were taken. After
    /// [`Error::NoResult`] the job is still whole.
    fn collect(&mut self, stream: &mut Stream) -> Result<u32>;

    /// Whether no step is left.
    fn finished(&self) -> bool;

    /// An estimate of the share of the work that is done, from 0 to 1.
    fn fraction(&self) -> f64;
}

/// A job, which may have been left in the middle of a step.
pub struct Runner<J> {
    job: J,
    state: State,
}

enum State {
    Settled,
    /// With the rest of the batch.
    Cancelled(Box<Stream>),
    /// A batch has failed, which leaves the job half changed.
    Broken(Error),
}

impl<J: Job> Runner<J> {
    /// Takes over a job.
    pub fn new(job: J) -> Self {
        Self { job, state: State::Settled }
    }

    /// Runs to the end or for `max_steps` steps, and returns whether the job has finished.
    /// `progress` hears of every submission.
    pub fn run(
        &mut self,
        max_steps: Option<u32>,
        progress: &mut dyn FnMut(f64) -> ControlFlow<()>,
    ) -> Result<bool> {
        let mut left = max_steps;
        while !(matches!(self.state, State::Settled) && (self.job.finished() || left == Some(0))) {
            let taken = self.advance(left.unwrap_or(u32::MAX), progress)?;
            left = left.map(|left| left.saturating_sub(taken));
            if progress(if self.job.finished() { 1.0 } else { self.job.fraction() }).is_break() {
                return Err(Error::Cancelled);
            }
        }
        Ok(self.job.finished())
    }

    /// Runs to the end.
    pub fn complete(&mut self) -> Result<&mut J> {
        self.run(None, &mut |_| ControlFlow::Continue(()))?;
        Ok(&mut self.job)
    }

    /// The job as it is, which may be in the middle of a step.
    pub fn job(&self) -> &J {
        &self.job
    }

    /// The job between two steps. One that was cancelled is first taken to its end.
    pub fn settled(&mut self) -> Result<&mut J> {
        if !matches!(self.state, State::Settled) {
            self.advance(0, &mut |_| ControlFlow::Continue(()))?;
        }
        Ok(&mut self.job)
    }

    /// Starts the job again. If it cannot be settled, `forget` first drops what it has half changed,
    /// and it stays broken unless `start` succeeds.
    pub fn restart(
        &mut self,
        forget: impl FnOnce(&mut J),
        start: impl FnOnce(&mut J) -> Result<()>,
    ) -> Result<()> {
        if self.settled().is_err() {
            forget(&mut self.job);
        }
        start(&mut self.job)?;
        self.state = State::Settled;
        Ok(())
    }

    /// Runs the rest of a cancelled batch, or else a new one.
    fn advance(
        &mut self,
        steps: u32,
        progress: &mut dyn FnMut(f64) -> ControlFlow<()>,
    ) -> Result<u32> {
        // This stays if the batch panics.
        let unwound = State::Broken(Error::Internal("an earlier call failed in mid-step".into()));
        let mut batch = |before| {
            let mut stream = match before {
                State::Broken(error) => return Err(error),
                State::Cancelled(stream) => *stream,
                State::Settled => {
                    let mut stream = self.job.device().stream()?;
                    self.job.record(&mut stream, steps)?;
                    stream
                }
            };
            while !stream.is_short() {
                stream.submit()?;
                if progress(self.job.fraction()).is_break() {
                    return Ok(Err(stream));
                }
            }
            self.job.collect(&mut stream).map(Ok)
        };
        let result;
        (self.state, result) = match batch(std::mem::replace(&mut self.state, unwound)) {
            Ok(Ok(taken)) => (State::Settled, Ok(taken)),
            Ok(Err(stream)) => (State::Cancelled(stream.into()), Err(Error::Cancelled)),
            Err(error @ Error::NoResult(_)) => (State::Settled, Err(error)),
            Err(error) => (State::Broken(error.clone()), Err(error)),
        };
        result
    }
}
