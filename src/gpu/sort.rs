//! A stable radix sort, so that what is built on it gives the same bits on every run.

use super::{Buffer, Stream};
use crate::Result;
use crate::shaders::gpu::SortPass;

/// The widest digit whose counters fit in a workgroup's shared memory; see `sort_pass.comp`.
const DIGIT_BITS: u32 = 7;
/// The most runs that the pairs are cut into. Each has a counter for each digit in device memory.
const MAX_RUNS: u32 = 16_384;
/// The fewest pairs in a run: about as many as it has counters.
const SHORTEST_RUN: u32 = 128;

/// A key and a value.
pub(crate) type Pair = [u32; 2];

impl Stream {
    /// Sorts the pairs in `buffers[0]` by their keys, which are below `key_end`. `buffers[1]` is
    /// scratch space of the same size, and the two may change places.
    pub(crate) fn sort(&mut self, buffers: &mut [Buffer<Pair>; 2], key_end: u32) -> Result<()> {
        let count = buffers[0].len() as u32;
        let run = count.div_ceil(MAX_RUNS).max(SHORTEST_RUN);
        let runs = count.div_ceil(run);
        let key_bits = key_end.next_power_of_two().ilog2().max(1);
        let bits = key_bits.div_ceil(key_bits.div_ceil(DIGIT_BITS));
        let table = self.device.buffer::<u32>((runs << bits) as usize)?;
        for shift in (0..key_bits).step_by(bits as usize) {
            let (source, target, table) = (buffers[0].ptr(), buffers[1].ptr(), table.ptr());
            let pass = |scatter| SortPass {
                scatter,
                source,
                target,
                table,
                count,
                run,
                runs,
                shift,
                bits,
            };
            self.each(runs, &pass(false))?;
            self.exclusive_scan(table, runs << bits)?;
            self.each(runs, &pass(true))?;
            buffers.swap(0, 1);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use crate::gpu::{Device, DeviceOptions};

    #[test]
    fn sorts_stably() {
        let device = Device::new(&DeviceOptions { validate: true, ..Default::default() }).unwrap();
        let mut random = StdRng::seed_from_u64(1);
        for (count, key_end) in [(1, 1), (2, 2), (129, 128), (5000, 129), (2_200_000, 1 << 22)] {
            let mut pairs: Vec<_> =
                (0..count).map(|i| [random.random_range(0..key_end), i]).collect();
            let mut buffers = [(); 2].map(|()| device.upload(&pairs).unwrap());
            device.run(|stream| stream.sort(&mut buffers, key_end)).unwrap();
            pairs.sort_by_key(|pair| pair[0]);
            assert!(device.download(&buffers[0]).unwrap() == pairs, "{count} keys below {key_end}");
        }
    }
}
