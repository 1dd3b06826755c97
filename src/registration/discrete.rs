//! A discrete search for motion that is too large for a gradient to find (after ConvexAdam, Siebert
//! et al. 2021).
//!
//! Each cell tries every displacement by whole blocks within a radius, on self-similarity
//! descriptors. Choosing the cheapest then takes turns with smoothing the choices, under a growing
//! penalty for leaving the smooth field. It runs both ways round, and the two are made to agree.

use super::field::{Descent, FieldLevel, Vectors};
use crate::Result;
use crate::gpu::{Buffer, Ptr, Stream};
use crate::image::{Geometry, signed};
use crate::shaders::registration::{
    ChooseDisplacements, CostVolume, DescribeBlocks, Reconcile, SquareDifferences,
};

/// The longest displacement along an axis, in blocks: in the first pass, and in the later ones.
/// Four blocks are about an eighth of the image.
const RADII: [i32; 2] = [4, 2];
/// The penalty in the first and in the last round, per squared block. Under the first a cell
/// follows the images, and under the last its neighbours.
const COUPLINGS: [f64; 2] = [1e-3, 1e-2];
/// Of choosing and smoothing, in each pass.
const ROUNDS: u32 = 8;

/// The search from one image to the other.
struct Direction {
    descriptors: Buffer<u64>,
    /// See `displacements.glsl`.
    costs: Buffer<f32>,
    /// For each cell: the cheapest displacement, that smoothed, and that reconciled.
    choices: Vectors,
    smoothed: Vectors,
    guesses: Vectors,
}

pub(super) struct Discrete {
    /// The descriptors' grid. A block is half a cell along each axis, but at least a voxel.
    blocks: Geometry,
    block_size: [u32; 3],
    warped: Buffer<f32>,
    /// For each voxel: see `square_differences.comp`, and that blurred.
    squares: Vectors,
    distances: Vectors,
    /// From the fixed image, and from the moving one.
    directions: [Direction; 2],
    /// Of the coupling.
    smoothness: f64,
}

impl Discrete {
    pub fn new(stream: &mut Stream, level: &FieldLevel, smoothness: f64) -> Result<Self> {
        let (device, voxels) = (stream.device.clone(), level.fixed.geometry());
        let block_size = level.cell_size.map(|side| side.div_ceil(2));
        let size = [0, 1, 2].map(|axis| voxels.size()[axis].div_ceil(block_size[axis]));
        let step = block_size.map(f64::from);
        let blocks = voxels.regridded(size, step.map(|step| (step - 1.0) / 2.0), step);
        let cells = level.cells().iter().product::<u32>() as usize;
        let displacements = (2 * RADII[0] as usize + 1).pow(level.dimensions());
        let direction = || -> Result<_> {
            Ok(Direction {
                descriptors: device.buffer(blocks.voxels() as usize)?,
                costs: device.buffer(cells * displacements)?,
                choices: device.buffer(cells)?,
                smoothed: device.buffer(cells)?,
                guesses: device.buffer(cells)?,
            })
        };
        let count = voxels.voxels() as usize;
        let this = Self {
            blocks,
            block_size,
            warped: device.buffer(count)?,
            squares: device.buffer(count)?,
            distances: device.buffer(count)?,
            directions: [direction()?, direction()?],
            smoothness,
        };
        this.describe(level, stream, level.fixed.ptr(), &this.directions[0])?;
        Ok(this)
    }

    /// Makes the descriptors of an image on the fixed one's grid.
    fn describe(
        &self,
        level: &FieldLevel,
        stream: &mut Stream,
        image: Ptr,
        direction: &Direction,
    ) -> Result<()> {
        let (voxels, size) = (level.fixed.geometry().size(), level.fixed.extent());
        stream.over(voxels, &SquareDifferences { image, squares: self.squares.ptr(), size })?;
        level.blur(stream, &self.squares, &self.distances, voxels)?;
        let kernel = DescribeBlocks {
            dimensions: level.dimensions(),
            image,
            distances: self.distances.ptr(),
            descriptors: direction.descriptors.ptr(),
            size,
            blocks: signed(self.blocks.size()),
            block_size: signed(self.block_size),
        };
        stream.over(self.blocks.size(), &kernel)
    }

    /// Each direction, with its opposite.
    fn both_ways(&self) -> [[&Direction; 2]; 2] {
        let [forth, back] = &self.directions;
        [[forth, back], [back, forth]]
    }

    fn fill_costs(&self, level: &FieldLevel, stream: &mut Stream) -> Result<()> {
        for [own, other] in self.both_ways() {
            let kernel = CostVolume {
                dimensions: level.dimensions(),
                descriptors: own.descriptors.ptr(),
                others: other.descriptors.ptr(),
                costs: own.costs.ptr(),
                state: level.state.ptr(),
                blocks: signed(self.blocks.size()),
                cells: signed(level.cells()),
                cell_blocks: signed(level.cell_size.map(|side| side.min(2))),
                radii: RADII,
            };
            stream.each(own.costs.len() as u32 / (2 * RADII[0] as u32 + 1), &kernel)?;
        }
        Ok(())
    }

    fn record_round(&self, level: &FieldLevel, stream: &mut Stream, round: u32) -> Result<()> {
        let [first, last] = COUPLINGS;
        let coupling = first * (last / first).powf(f64::from(round) / f64::from(ROUNDS - 1));
        let (dimensions, cells) = (level.dimensions(), level.cells());
        let (block, count) = (level.plan.node_spacing() / 2.0, cells.iter().product());
        for own in &self.directions {
            let kernel = ChooseDisplacements {
                dimensions,
                costs: own.costs.ptr(),
                guesses: own.guesses.ptr(),
                choices: own.choices.ptr(),
                state: level.state.ptr(),
                count,
                radii: RADII,
                coupling: (self.smoothness * coupling / block.powi(2)) as f32,
                has_guesses: (round > 0).into(),
                from_blocks: self.blocks.to_world().into(),
            };
            stream.each(count, &kernel)?;
            level.blur(stream, &own.choices, &own.smoothed, cells)?;
        }
        for [own, other] in self.both_ways() {
            let kernel = Reconcile {
                dimensions,
                forth: own.smoothed.ptr(),
                back: other.smoothed.ptr(),
                result: own.guesses.ptr(),
                cells: signed(cells),
                to_nodes: level.nodes.to_index().into(),
            };
            stream.over(cells, &kernel)?;
        }
        Ok(())
    }
}

impl Descent for Discrete {
    fn record_iteration(&self, level: &FieldLevel, stream: &mut Stream) -> Result<()> {
        level.warp(stream, &self.warped)?;
        self.describe(level, stream, self.warped.ptr(), &self.directions[1])?;
        self.fill_costs(level, stream)?;
        for round in 0..ROUNDS {
            self.record_round(level, stream, round)?;
        }
        level.compose(stream, &self.directions[0].guesses, 0.0)?;
        level.measure(stream, &level.field)?;
        level.judge(stream, 0.0)
    }
}
