//! One kernel or transfer that waits to be submitted, whole or in parts.

use std::ops::Range;

use ash::vk;

use super::tuner::Choice;

/// The bytes in one part of a fill or a copy.
const PART_BYTES: u64 = 1 << 20;
/// A dispatch is cut along its slowest axis that has this many workgroups, or else its longest.
const ENOUGH_PARTS: u32 = 16;

pub(super) struct Command {
    pub name: &'static str,
    pub action: Action,
    /// The least that it reads and writes, where that has been stated.
    pub bytes: u64,
}

pub(super) enum Action {
    Dispatch {
        pipeline: vk::Pipeline,
        groups: Groups,
        lanes: u32,
        divisible: bool,
        choice: Option<Choice>,
    },
    Fill {
        buffer: vk::Buffer,
        bytes: u64,
        word: u32,
    },
    Copy {
        from: Place,
        to: Place,
        bytes: u64,
    },
    Update {
        buffer: vk::Buffer,
        data: Vec<u8>,
    },
}

/// A buffer and an offset in bytes.
pub(super) type Place = (vk::Buffer, u64);

#[derive(Clone, Copy)]
pub(super) enum Groups {
    Fixed([u32; 3]),
    /// The same, unless a gate has emptied the copy at the place.
    Gated([u32; 3], Place),
    /// An earlier kernel counts them.
    At(Place),
}

impl Command {
    /// Into how many parts of about equal work it can be cut.
    pub fn parts(&self) -> u32 {
        match self.action {
            Action::Dispatch { groups, divisible: true, .. } => {
                groups.counts().map_or(1, |counts| counts[cut_axis(counts)])
            }
            Action::Fill { bytes, .. } | Action::Copy { bytes, .. } => {
                bytes.div_ceil(PART_BYTES) as u32
            }
            _ => 1,
        }
    }

    /// Its invocations, or for a transfer its cache lines, if the host knows them.
    pub fn size(&self) -> Option<u64> {
        match self.action {
            Action::Dispatch { groups, lanes, .. } => {
                Some(groups.counts()?.into_iter().chain([lanes]).map(u64::from).product())
            }
            Action::Fill { bytes, .. } | Action::Copy { bytes, .. } => Some(bytes / 64),
            Action::Update { .. } => None,
        }
    }

    /// The size of workgroup that the tuner gave it.
    pub fn choice(&self) -> Option<Choice> {
        match self.action {
            Action::Dispatch { choice, .. } => choice,
            _ => None,
        }
    }

    /// Writes some of its parts to a command buffer. `bind` gives a kernel its parameters.
    ///
    /// # Safety
    /// `buffer` is recording, and all that the command refers to outlives its submission. A gated
    /// dispatch is cut only if its gate is known to be open.
    pub unsafe fn write(
        &self,
        device: &ash::Device,
        buffer: vk::CommandBuffer,
        parts: Range<u32>,
        bind: impl FnOnce(),
    ) {
        let span = |bytes: u64| {
            let [start, end] = [parts.start, parts.end].map(|part| u64::from(part) * PART_BYTES);
            (start, end.min(bytes) - start)
        };
        // SAFETY: the caller vouches for the handles, and the parts lie inside the whole.
        unsafe {
            match self.action {
                Action::Dispatch { pipeline, groups, .. } => {
                    device.cmd_bind_pipeline(buffer, vk::PipelineBindPoint::COMPUTE, pipeline);
                    bind();
                    let is_cut = parts.len() < self.parts() as usize;
                    match groups {
                        Groups::Fixed(mut counts) | Groups::Gated(mut counts, _) if is_cut => {
                            let (axis, mut first) = (cut_axis(counts), [0; 3]);
                            (first[axis], counts[axis]) = (parts.start, parts.len() as u32);
                            let ([i, j, k], [x, y, z]) = (first, counts);
                            device.cmd_dispatch_base(buffer, i, j, k, x, y, z);
                            // Lavapipe and MoltenVK keep the base for indirect dispatches
                            // until a plain one.
                            device.cmd_dispatch(buffer, 0, 0, 0);
                        }
                        Groups::Fixed([x, y, z]) => device.cmd_dispatch(buffer, x, y, z),
                        Groups::Gated(_, (counts, offset)) | Groups::At((counts, offset)) => {
                            device.cmd_dispatch_indirect(buffer, counts, offset);
                        }
                    }
                }
                Action::Fill { buffer: target, bytes, word } => {
                    let (offset, size) = span(bytes);
                    device.cmd_fill_buffer(buffer, target, offset, size, word);
                }
                Action::Copy { from, to, bytes } => {
                    let (offset, size) = span(bytes);
                    let (src_offset, dst_offset) = (from.1 + offset, to.1 + offset);
                    let region = vk::BufferCopy { src_offset, dst_offset, size };
                    device.cmd_copy_buffer(buffer, from.0, to.0, &[region]);
                }
                Action::Update { buffer: target, ref data } => {
                    device.cmd_update_buffer(buffer, target, 0, data);
                }
            }
        }
    }
}

impl Groups {
    fn counts(self) -> Option<[u32; 3]> {
        match self {
            Self::Fixed(counts) | Self::Gated(counts, _) => Some(counts),
            Self::At(_) => None,
        }
    }
}

fn cut_axis(counts: [u32; 3]) -> usize {
    (0..3).max_by_key(|&axis| counts[axis].min(ENOUGH_PARTS)).expect("there are axes")
}
