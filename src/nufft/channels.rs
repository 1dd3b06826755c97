//! Cuts coils and frames into groups that are transformed together.

use std::ops::Range;

use super::fft::Batch;
use super::gridder::{SHARED_CHANNELS, Values, Workspace};
use super::{Complex, Nufft};
use crate::Result;
use crate::gpu::Buffer;

/// Channels are transformed together until their grids have this many cells, which fill any GPU.
const CELLS_TOGETHER: usize = 1 << 24;
/// And at most this many, as a workgroup sums its lines of all of them.
const CHANNELS_TOGETHER: usize = 32;

/// Channels that are transformed together.
pub(super) struct Group {
    /// The first image.
    image: usize,
    /// The first coil map.
    coil: usize,
    pub channels: Range<usize>,
}

impl Nufft {
    /// Cuts the channels of `images` into groups, and makes a workspace for the largest.
    pub(super) fn reserve(&mut self, images: &Buffer<Complex>) -> Result<Vec<Group>> {
        let groups = self.groups(images, self.shape().cells());
        let channels = groups[0].channels.len() as u32;
        self.workspace.take_if(|workspace| workspace.channels < channels);
        if self.workspace.is_none() {
            self.workspace = Some(self.gridder.workspace(&self.device, channels)?);
        }
        Ok(groups)
    }

    pub(super) fn workspace(&self) -> &Workspace {
        self.workspace.as_ref().expect("the workspace was reserved")
    }

    /// The first group is the largest. With maps, no group spans two frames.
    pub(super) fn groups(&self, images: &Buffer<Complex>, cells: usize) -> Vec<Group> {
        let (frames, coils) = (images.len() / self.voxels(), self.coils());
        let (mut groups, mut first) = (Vec::new(), 0);
        while first < frames * coils {
            let (image, coil) = (first / coils, first % coils);
            let left = if self.maps.is_some() { coils - coil } else { frames - first };
            let end = first + together(cells, left as u32) as usize;
            groups.push(Group { image, coil, channels: first..end });
            first = end;
        }
        groups
    }

    pub(super) fn batch<'a>(
        &'a self,
        images: &'a Buffer<Complex>,
        grids: &'a Buffer<Complex>,
        group: &Group,
    ) -> Batch<'a> {
        Batch {
            images: images.at(group.image * self.voxels()),
            maps: self.maps.as_ref().map(|maps| maps.at(group.coil * self.voxels())),
            grids: grids.ptr(),
            count: group.channels.len() as u32,
            accumulate: group.coil > 0,
        }
    }

    pub(super) fn values<'a>(
        &'a self,
        samples: &'a Buffer<Complex>,
        channels: &Range<usize>,
    ) -> Values<'a> {
        let values = samples.at(channels.start * self.samples());
        Values { values, weights: self.weights.as_ref(), channels: channels.len() as u32 }
    }
}

/// How many of `channels` channels are transformed at once, on grids of `cells` cells.
pub(super) fn together(cells: usize, channels: u32) -> u32 {
    let count = channels.min((CELLS_TOGETHER / cells).clamp(1, CHANNELS_TOGETHER) as u32);
    if count > SHARED_CHANNELS { count - count % SHARED_CHANNELS } else { count }
}
