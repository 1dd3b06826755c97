//! A stable radix sort, so that what is built on it gives the same bits on every run.

use super::{Buffer, Stream};
use crate::Result;
use crate::shaders::gpu::{SortPassCpu, SortPassGpu};

/// The widest digit. A workgroup of `sort_pass_gpu.comp` has an invocation for each value, and one
/// of `sort_pass_cpu.comp` a counter for each value and invocation.
const DIGIT_BITS: u32 = 7;
const DIGIT_BITS_ON_CPU: u32 = 10;
/// The pairs that a GPU's workgroup sorts in shared memory.
const RUN: u32 = 1024;
/// A CPU's run has this many pairs for each counter, so that the counters cost little, and one cache
/// line more, which keeps neighbouring runs in different sets of the cache.
const PAIRS_PER_COUNTER: u32 = 8;
const PAIRS_IN_LINE: u32 = 8;

/// A key and a value.
pub(crate) type Pair = [u32; 2];

impl Stream {
    /// Sorts the pairs in `buffers[0]` by their keys, which are below `key_end`. `buffers[1]` is
    /// scratch space of the same size, and the two may change places.
    pub(crate) fn sort(&mut self, buffers: &mut [Buffer<Pair>; 2], key_end: u32) -> Result<()> {
        let count = buffers[0].len() as u32;
        let on_cpu = self.device.has_cpu_shapes();
        let key_bits = key_end.next_power_of_two().ilog2().max(1);
        let passes = key_bits.div_ceil(if on_cpu { DIGIT_BITS_ON_CPU } else { DIGIT_BITS });
        let bits = key_bits.div_ceil(passes);
        let run_length = if on_cpu { (PAIRS_PER_COUNTER << bits) + PAIRS_IN_LINE } else { RUN };
        let runs = count.div_ceil(run_length);
        let table = self.device.buffer::<u32>((runs << bits) as usize)?;
        for shift in (0..key_bits).step_by(bits as usize) {
            let (source, target, table) = (buffers[0].ptr(), buffers[1].ptr(), table.ptr());
            let pass = |stream: &mut Self, scatter| {
                macro_rules! kernel {
                    ($Shape:ident $(, $field:ident: $value:expr)*) => {
                        &$Shape {
                            scatter,
                            source,
                            target,
                            table,
                            count,
                            runs,
                            run_length,
                            shift,
                            digits: 1 << bits,
                            $($field: $value,)*
                        }
                    };
                }
                if on_cpu {
                    stream.each(runs, kernel!(SortPassCpu))
                } else {
                    stream.groups(runs, kernel!(SortPassGpu, longest_run: RUN))
                }
            };
            pass(self, false)?;
            self.exclusive_scan(table, runs << bits)?;
            pass(self, true)?;
            buffers.swap(0, 1);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use crate::gpu::{Device, DeviceOptions, KernelShapes};

    fn sorts_stably(shapes: KernelShapes) {
        let options =
            DeviceOptions { validate: true, kernel_shapes: Some(shapes), ..Default::default() };
        let (device, mut random) = (Device::new(&options).unwrap(), StdRng::seed_from_u64(1));
        for (count, key_end) in
            [(1, 1), (2, 2), (129, 128), (1024, 3), (5000, 129), (2_200_000, 1 << 22)]
        {
            let mut pairs: Vec<_> =
                (0..count).map(|i| [random.random_range(0..key_end), i]).collect();
            let mut buffers = [(); 2].map(|()| device.upload(&pairs).unwrap());
            device.run(|stream| stream.sort(&mut buffers, key_end)).unwrap();
            pairs.sort_by_key(|pair| pair[0]);
            assert!(device.download(&buffers[0]).unwrap() == pairs, "{count} keys below {key_end}");
        }
    }

    #[test]
    fn sorts_stably_in_the_shape_for_a_gpu() {
        sorts_stably(KernelShapes::Gpu);
    }

    #[test]
    fn sorts_stably_in_the_shape_for_a_cpu() {
        sorts_stably(KernelShapes::Cpu);
    }
}
