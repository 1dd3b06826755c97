//! Prefix sums.

use super::{Ptr, Stream};
use crate::Result;
use crate::shaders::gpu::{ScanDown, ScanUp};

/// The values that one invocation sums.
const RUN: u32 = 32;

impl Stream {
    /// Replaces each of `count` `uint`s with the sum of those before it.
    pub(crate) fn exclusive_scan(&mut self, values: Ptr, count: u32) -> Result<()> {
        let (run, runs) = (RUN, count.div_ceil(RUN));
        let offsets = self.device.buffer::<u32>(runs as usize)?;
        if runs > 1 {
            self.each(runs, &ScanUp { values, sums: offsets.ptr(), count, run })?;
            self.exclusive_scan(offsets.ptr(), runs)?;
        }
        self.each(runs, &ScanDown { values, offsets: offsets.ptr(), count, run })
    }
}
