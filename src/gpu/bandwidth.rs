//! The speed of a plain copy, which no kernel that streams can beat.

use std::time::{Duration, Instant};

use super::Device;
use crate::Result;

/// The bytes in each buffer of a bandwidth measurement: far more than any cache.
const COPIED_BYTES: usize = 256 << 20;
/// It takes the quickest of this many rounds of this many copies.
const COPY_ROUNDS: usize = 4;
const COPIES: usize = 4;

impl Device {
    /// The bytes read and written in a second by a copy between two large buffers.
    pub fn measure_bandwidth(&self) -> Result<f64> {
        let mut stream = self.stream()?;
        let (source, target) = (stream.zeros::<u8>(COPIED_BYTES)?, stream.zeros(COPIED_BYTES)?);
        let mut least = Duration::MAX;
        for _ in 0..COPY_ROUNDS {
            let start = Instant::now();
            (0..COPIES).try_for_each(|_| stream.copy(&source, &target))?;
            stream.finish()?;
            least = least.min(start.elapsed());
        }
        Ok((2 * COPIES * COPIED_BYTES) as f64 / least.as_secs_f64())
    }
}
