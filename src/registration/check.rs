//! Measures how well the images agree under a linear result, block by block.

use nalgebra::{Matrix4, Vector3};

use super::Metric;
use super::patches::{self, Patches, inverse_if};
use super::stage::{Estimate, Stage};
use super::view::View;
use crate::Result;
use crate::gpu::{Buffer, Stream};
use crate::shaders::registration::MatchBlocks;

const BLOCKS: u32 = 256;
/// The points along each side of a block, in 2D and in 3D, and the voxels between them.
const POINTS: [[i32; 3]; 2] = [[8, 8, 1], [4, 4, 4]];
const POINT_SPACING: f64 = 1.5;
/// A block is also compared this many voxels to each side, or across thick slices this many of those.
const SHIFT: [f64; 2] = [2.5, 1.5];

/// Of the blocks that land on the other image.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Agreement {
    /// The mean of their squared correlations.
    pub explained: f64,
    /// The same when they are shifted.
    pub explained_when_shifted: f64,
    /// The share that matches better where it is than under any shift.
    pub in_place: f64,
    /// How many blocks the object has room for, side by side.
    pub independent_blocks: f64,
}

pub(super) struct Check {
    views: [View; 2],
    spacing: f64,
    /// From the first view's frame to the second's.
    matrix: Matrix4<f64>,
    results: Buffer<f32>,
    is_over: bool,
}

impl Check {
    pub fn new(
        stream: &Stream,
        views: [&View; 2],
        spacing: f64,
        matrix: Matrix4<f64>,
    ) -> Result<Self> {
        let (views, reversed) = patches::oriented(views);
        let shifts = 1 + 2 * views[0].geometry().dimensions();
        Ok(Self {
            views: views.map(View::clone),
            spacing,
            matrix: inverse_if(reversed, matrix),
            results: stream.device.buffer(BLOCKS as usize * shifts)?,
            is_over: false,
        })
    }

    fn shifts(&self) -> usize {
        self.results.len() / BLOCKS as usize
    }

    fn points(&self) -> [i32; 3] {
        POINTS[self.views[0].geometry().dimensions() - 2]
    }

    fn side(&self) -> f64 {
        f64::from(self.points()[0] - 1) * POINT_SPACING * self.spacing
    }
}

impl Stage for Check {
    fn record(&mut self, stream: &mut Stream, _: u32) -> Result<()> {
        let (metric, view, points) = (Metric::LocalCorrelation, &self.views[0], self.points());
        let blocks = Patches::new(stream, self.views.each_ref(), self.spacing, BLOCKS, metric)?;
        let (source, axes) = (view.pyramid.at(self.spacing), view.geometry().axes());
        // These are in the finest level's voxels.
        let reach = patches::flattened(view, self.side() / 2.0);
        let steps = Vector3::from_fn(|a, _| 2.0 * reach[a] / f64::from(points[a] - 1).max(1.0));
        let shifts = Vector3::from_fn(|axis, _| {
            let length =
                (SHIFT[0] * self.spacing).max(SHIFT[1] * source.geometry().spacing()[axis]);
            length / view.geometry().spacing()[axis]
        });
        let along_axes = |lengths| axes.to_homogeneous() * Matrix4::new_nonuniform_scaling(lengths);
        let kernel = MatchBlocks {
            metric: metric as u32,
            centres: blocks.centres.ptr(),
            source: source.ptr(),
            target: blocks.target.ptr(),
            results: self.results.ptr(),
            source_size: source.extent(),
            count: self.results.len() as u32,
            target_size: blocks.target.extent(),
            faint: blocks.faint,
            points,
            shifts: self.shifts() as u32,
            lattice: along_axes(&steps).append_translation(&-(axes * reach)).into(),
            shift: along_axes(&shifts).into(),
            to_source: source.geometry().to_index().into(),
            to_target: (blocks.target.geometry().to_index() * self.matrix).into(),
        };
        stream.each(kernel.count, &kernel)
    }

    fn collect(&mut self, stream: &mut Stream, estimate: &mut Estimate) -> Result<u32> {
        let results = stream.download(&self.results)?;
        let blocks = || results.chunks(self.shifts()).filter(|block| block[0] >= 0.0);
        let shifted = blocks().flat_map(|block| &block[1..]).filter(|&&value| value >= 0.0);
        let is_in_place = |block: &[f32]| block[1..].iter().all(|&shifted| shifted < block[0]);
        let room = self.views[0].lengths().map(|length| (length / self.side()).max(1.0)).product();
        estimate.agreement = Agreement {
            explained: mean(blocks().map(|block| block[0])),
            explained_when_shifted: mean(shifted.copied()),
            in_place: mean(blocks().map(|block| is_in_place(block).into())),
            independent_blocks: room * self.views[0].intensities.present,
        };
        self.is_over = true;
        Ok(0)
    }

    fn is_over(&self) -> bool {
        self.is_over
    }

    fn fraction(&self) -> f64 {
        0.0
    }
}

/// 0 if there are no values.
fn mean(values: impl Iterator<Item = f32>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), v| (sum + f64::from(v), count + 1.0));
    sum / f64::max(count, 1.0)
}
