//! Prefix sums.

use super::{Ptr, Stream};
use crate::Result;
use crate::shaders::gpu::{ScanDownCpu, ScanGpu, ScanUpCpu};

/// The values that a workgroup sums on a GPU, and an invocation on a CPU.
const RUN: u32 = 1024;
const RUN_ON_CPU: u32 = 32;

impl Stream {
    /// Replaces each of `count` `uint`s with the sum of those before it.
    pub(crate) fn exclusive_scan(&mut self, values: Ptr, count: u32) -> Result<()> {
        let on_cpu = self.device.has_cpu_shapes();
        let run = if on_cpu { RUN_ON_CPU } else { RUN };
        let runs = count.div_ceil(run);
        let sums = self.device.buffer::<u32>(runs as usize)?;
        let sums = sums.ptr();
        let sweep = |stream: &mut Self, down| match (on_cpu, down) {
            (false, _) => stream.groups(runs, &ScanGpu { run, down, values, sums, count }),
            (true, false) => stream.each(runs, &ScanUpCpu { values, sums, count, run }),
            (true, true) => stream.each(runs, &ScanDownCpu { values, offsets: sums, count, run }),
        };
        if runs > 1 {
            sweep(self, false)?;
            self.exclusive_scan(sums, runs)?;
        }
        sweep(self, true)
    }
}
