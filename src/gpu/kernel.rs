//! What `build.rs` implements for each shader.

use std::sync::Arc;

use bytemuck::Pod;

use super::memory::Memory;
use super::{KernelShapes, Ptr};

/// The workgroups that a device likes, for kernels that take any size.
#[derive(Clone, Copy)]
pub(crate) struct Workgroups {
    pub line: u32,
    pub tile: [u32; 2],
    pub team: u32,
}

/// Who sets the size of a kernel's workgroup: its shader, or the device through a macro of
/// `prelude.glsl`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sizing {
    Fixed,
    Line,
    Tile,
    Team,
}

impl Sizing {
    /// The invocations that are worth trying on a GPU, beside the default.
    pub(super) fn other_lanes(self) -> &'static [u32] {
        match self {
            Self::Fixed => &[],
            Self::Line | Self::Tile => &[64, 256],
            Self::Team => &[256],
        }
    }
}

impl Workgroups {
    /// Four warps or two wavefronts, which every device allows.
    pub(super) const DEFAULT_LANES: u32 = 128;

    /// With `lanes` invocations in a line. A GPU's tile is as wide as a warp, and its team has to
    /// fill the device while shared memory limits the number of teams. A CPU also pays for
    /// invocations that have nothing to do, so its tiles and teams are smaller.
    pub(super) fn new(shapes: KernelShapes, lanes: u32) -> Self {
        match shapes {
            KernelShapes::Gpu => Self { line: lanes, tile: [32, lanes / 32], team: lanes.max(128) },
            KernelShapes::Cpu => Self { line: lanes, tile: [8, lanes / 32], team: lanes / 8 },
        }
    }
}

/// A shader with its specialisation constants and its parameters.
pub(crate) trait Kernel {
    const NAME: &'static str;
    /// The code for any device, and perhaps a second one for devices with 64-bit integers.
    const SPIRV: &'static [&'static [u8]];
    /// Whether its workgroups can be spread over several dispatches: none asks how many there are.
    const DIVISIBLE: bool;
    /// The size of the uniform block in bytes.
    const BLOCK_SIZE: usize;
    const SIZING: Sizing;

    /// Its workgroup, on a device that likes these.
    fn group_size(liked: Workgroups) -> [u32; 3];

    /// The id and the value of each specialisation constant.
    fn constants(&self, liked: Workgroups) -> Vec<(u32, u32)>;

    fn encode(&self, block: &mut Block);
}

/// A uniform block that is being filled.
pub(crate) struct Block<'a> {
    pub(super) bytes: &'a mut [u8],
    /// The buffers that must outlive the submission.
    pub(super) held: &'a mut Vec<Arc<Memory>>,
}

impl Block<'_> {
    pub fn value<T: Pod>(&mut self, offset: usize, value: &T) {
        self.bytes[offset..][..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(value));
    }

    pub fn pointer(&mut self, offset: usize, pointer: &Ptr) {
        self.value(offset, &(pointer.memory.map_or(0, |memory| memory.address) + pointer.offset));
        self.held.extend(pointer.memory.cloned());
    }
}
