//! Sums over many elements, in an order that depends on their number alone.

use super::{Buffer, Device, Kernel, Ptr, Stream};
use crate::Result;

/// The workgroup size in `common/reduce.glsl`.
const GROUP_SIZE: u32 = 128;
/// Enough workgroups to fill the largest GPUs.
const MAX_GROUPS: u32 = 2048;
/// Elements for each invocation before more workgroups are used, as each one ends in barriers.
const ELEMENTS_EACH: u32 = 8;

/// One partial result from each workgroup of a kernel that includes `common/reduce.glsl`.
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
    pub fn reduce<K: Kernel>(&mut self, partials: &Partials, kernel: &K) -> Result<()> {
        const { assert!(K::GROUP_SIZE[0] == GROUP_SIZE) };
        self.groups(partials.count(), kernel)
    }

    /// Finishes, and returns the sums of the first three components and the greatest fourth.
    pub fn total(&mut self, partials: &Partials) -> Result<[f64; 4]> {
        let mut total = [0.0, 0.0, 0.0, f64::NEG_INFINITY];
        self.read_rows(&partials.0, 1, |_, partials| {
            for [x, y, z, w] in partials.iter().map(|partial| partial.map(f64::from)) {
                total = [total[0] + x, total[1] + y, total[2] + z, total[3].max(w)];
            }
        })?;
        Ok(total)
    }
}
