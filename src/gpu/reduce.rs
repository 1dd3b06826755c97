//! Sums over many elements, in an order that depends on their number alone.

use bytemuck::Pod;

use super::{Buffer, Device, Kernel, Ptr, Stream};
use crate::shaders::gpu::Greatest;
use crate::{Error, Result};

/// The workgroup size in `common/reduce.glsl`.
const GROUP_SIZE: u32 = 128;
/// Enough workgroups to fill the largest GPUs.
const MAX_GROUPS: u32 = 2048;
/// Elements for each invocation before more workgroups are used, as each one ends in barriers.
const ELEMENTS_EACH: u32 = 8;

/// One partial result from each workgroup of a kernel that includes `common/reduce.glsl`.
#[derive(Clone)]
pub(crate) struct Partials(Buffer<[f32; 4]>);

impl Partials {
    /// Room for a kernel that strides over `elements` elements.
    pub fn new(device: &Device, elements: u32) -> Result<Self> {
        let groups = elements.div_ceil(GROUP_SIZE * ELEMENTS_EACH).clamp(1, MAX_GROUPS);
        device.buffer(groups as usize).map(Self)
    }

    pub fn count(&self) -> u32 {
        self.0.len() as u32
    }

    pub fn ptr(&self) -> Ptr<'_> {
        self.0.ptr()
    }
}

impl Stream {
    /// Runs a kernel that writes `partials`.
    pub(crate) fn reduce<K: Kernel>(&mut self, partials: &Partials, kernel: &K) -> Result<()> {
        assert_eq!(self.device.group_size::<K>(), [GROUP_SIZE, 1, 1]);
        self.groups(partials.count(), kernel)
    }

    /// Finishes, and returns the sums of the first three components and the greatest fourth.
    pub(crate) fn total(&mut self, partials: &Partials) -> Result<[f64; 4]> {
        let mut total = [0.0, 0.0, 0.0, f64::NEG_INFINITY];
        self.read_rows(&partials.0, 1, |_, partials| {
            for [x, y, z, w] in partials.iter().map(|partial| partial.map(f64::from)) {
                total = [total[0] + x, total[1] + y, total[2] + z, total[3].max(w)];
            }
        })?;
        Ok(total)
    }

    /// Finishes, and returns the greatest magnitude of any float in `values`, if all are finite.
    pub(crate) fn greatest<T: Pod>(&mut self, values: &Buffer<T>) -> Result<Option<f64>> {
        let count = values.cast::<f32>().len() as u32;
        let partials = Partials::new(&self.device, count)?;
        self.reduce(
            &partials,
            &Greatest { values: values.ptr(), partials: partials.ptr(), count },
        )?;
        self.moved(count, 4);
        let [not_finite, _, _, greatest] = self.total(&partials)?;
        Ok((not_finite == 0.0).then_some(greatest))
    }

    /// Finishes, and fails if a result has overflowed.
    pub(crate) fn require_finite<T: Pod>(&mut self, name: &str, values: &Buffer<T>) -> Result<()> {
        let overflow = || Error::NoResult(format!("{name} is too large for 32-bit floats"));
        self.greatest(values)?.map(drop).ok_or_else(overflow)
    }
}
