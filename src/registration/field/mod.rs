//! What the deformable methods share: a field on one level, the metric at its nodes ([`cost`]), and
//! the [`guard`] that keeps it from folding.

mod cost;
mod guard;

use bytemuck::Zeroable;
use nalgebra::{Matrix3, Matrix4};

use super::Metric;
use super::linear::candidate;
use super::patches::Patches;
use super::view::View;
use crate::Result;
use crate::gpu::{Buffer, Partials, Stream};
use crate::image::{Field, Geometry, Image, VoxelType, signed};
use crate::shaders::registration::{CopyField, JitterImage, Soften};
use crate::shaders::{Candidate, FieldState};

/// The most voxels along a cell's side.
const LARGEST_CELL: f64 = 4.0;
/// The slices that one invocation blurs. It reads two more.
const SOFTENED_SLICES: u32 = 16;
/// The patches that mutual information learns its table from.
const TABLE_PATCHES: u32 = 16_384;

pub(super) type Vectors = Buffer<[f32; 4]>;

/// The deformable methods.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Solver {
    Elastic,
    Fluid,
    Flow,
}

/// One level of a deformable stage.
#[derive(Clone, Copy, Debug)]
pub(super) struct Plan {
    pub solver: Solver,
    pub metric: Metric,
    /// Of the images, roughly.
    pub spacing: f64,
    /// The voxels from one node to the next, along the finest axis.
    pub cell_side: u32,
    /// No tolerance ends the level sooner. Motion along an edge barely shows in the metric.
    pub least_iterations: u32,
    pub most_iterations: u32,
}

impl Plan {
    pub fn node_spacing(&self) -> f64 {
        self.spacing * f64::from(self.cell_side)
    }
}

/// A way to improve the field of one level.
pub(super) trait Descent: Send + Sync {
    /// Records one iteration, which counts itself in the level's state and may end the level there.
    fn record_iteration(&self, level: &FieldLevel, stream: &mut Stream) -> Result<()>;
}

pub(super) struct FieldLevel {
    /// The nodes, in the fixed frame.
    pub nodes: Geometry,
    pub field: Vectors,
    /// The next field, while it is being made.
    pub proposal: Vectors,
    pub gradients: Vectors,
    /// The metric's sums over the nodes, from [`FieldLevel::measure`].
    pub partials: Partials,
    pub state: Buffer<FieldState>,
    /// The state when it was last collected.
    pub seen: FieldState,
    pub metric: Metric,
    pub plan: Plan,
    fixed: Image,
    moving: Image,
    jittered: Buffer<f32>,
    /// From the fixed frame to the moving image's indices.
    to_moving: Matrix4<f64>,
    cell_size: [u32; 3],
    /// Also holds the cells' means while a proposal is untangled.
    moments: Vectors,
    /// Of the window around each node.
    weights: Vectors,
    information: Option<(Patches, Buffer<Candidate>)>,
}

/// Where a deformable level stands among the others.
pub(super) struct Setting<'a> {
    pub views: [&'a View; 2],
    /// The linear part, from the fixed frame to the moving one.
    pub matrix: Matrix4<f64>,
    /// The field of the level before.
    pub coarser: Option<&'a Field>,
}

impl FieldLevel {
    /// The nodes of coarser levels are among this one's, so the coarser field carries over exactly.
    pub fn new(stream: &mut Stream, setting: &Setting, plan: Plan) -> Result<Self> {
        let (spacing, node_spacing) = (plan.spacing, plan.node_spacing());
        let mut image = |view: &View| {
            let image = view.pyramid.at(spacing);
            // Between subjects, sharp detail is worth more than precision.
            if plan.solver == Solver::Fluid {
                Ok(image.clone())
            } else {
                softened(stream, image, spacing)
            }
        };
        let (fixed, moving) = (image(setting.views[0])?, image(setting.views[1])?);
        let (device, voxels) = (stream.device.clone(), *fixed.geometry());
        let flat = |axis| axis >= voxels.dimensions();
        let side = |a: usize| {
            (node_spacing / voxels.spacing()[a]).log2().round().exp2().clamp(1.0, LARGEST_CELL)
        };
        let cell_size = [0, 1, 2].map(|axis| if flat(axis) { 1 } else { side(axis) as u32 });
        let cells = [0, 1, 2].map(|axis| voxels.size()[axis].div_ceil(cell_size[axis]));
        let nodes = voxels.regridded(
            [0, 1, 2].map(|axis| cells[axis] + u32::from(!flat(axis))),
            [0, 1, 2].map(|axis| if flat(axis) { 0.0 } else { -0.5 }),
            cell_size.map(f64::from),
        );

        let vectors = || device.buffer(nodes.voxels() as usize);
        // See `moments.glsl`.
        let planes = if plan.solver == Solver::Elastic { 7 } else { 5 };
        let seen = FieldState {
            running: 1,
            least_evaluations: plan.least_iterations,
            most_evaluations: plan.most_iterations,
            ..Zeroable::zeroed()
        };
        let mut this = Self {
            nodes,
            field: vectors()?,
            proposal: vectors()?,
            gradients: vectors()?,
            weights: vectors()?,
            plan,
            partials: Partials::new(&device, nodes.voxels())?,
            state: stream.constant(&[seen])?,
            seen,
            metric: plan.metric,
            jittered: device.buffer(voxels.voxels() as usize)?,
            to_moving: moving.geometry().to_index() * setting.matrix,
            fixed,
            moving,
            cell_size,
            moments: device.buffer(planes * cells.iter().product::<u32>() as usize)?,
            information: None,
        };
        match setting.coarser {
            Some(coarser) => this.copy(stream, &coarser.vectors, &coarser.geometry, &this.field)?,
            None => stream.fill(&this.field, 0)?,
        }
        let (image, size) = (this.fixed.ptr(), this.fixed.extent());
        let kernel = JitterImage {
            dimensions: this.dimensions(),
            image,
            jittered: this.jittered.ptr(),
            size,
        };
        stream.over(voxels.size(), &kernel)?;
        if this.metric == Metric::MutualInformation {
            let patches = Patches::new(stream, setting.views, spacing, TABLE_PATCHES, this.metric)?;
            this.information = Some((
                patches.deformed(Some(this.current())),
                stream.constant(&[candidate(&setting.matrix)])?,
            ));
        }
        Ok(this)
    }

    pub fn dimensions(&self) -> u32 {
        self.nodes.dimensions() as u32
    }

    /// The number of nodes along each axis, as shaders take it.
    pub fn extent(&self) -> [i32; 3] {
        signed(self.nodes.size())
    }

    /// The field in the fixed frame. It changes as the level goes on.
    pub fn current(&self) -> Field {
        Field { geometry: self.nodes, vectors: self.field.clone(), basis: Matrix3::identity() }
    }

    /// Makes the proposal the field.
    pub fn accept(&self, stream: &mut Stream) -> Result<()> {
        self.copy(stream, &self.proposal, &self.nodes, &self.field)
    }

    fn copy(
        &self,
        stream: &mut Stream,
        source: &Vectors,
        nodes: &Geometry,
        target: &Vectors,
    ) -> Result<()> {
        let kernel = CopyField {
            same_nodes: *nodes == self.nodes,
            source: source.ptr(),
            target: target.ptr(),
            source_nodes: signed(nodes.size()),
            nodes: self.extent(),
            to_source: (nodes.to_index() * self.nodes.to_world()).into(),
        };
        stream.over(self.nodes.size(), &kernel)
    }
}

/// Blurs `image` by about 0.7 of `spacing`. Noise and the errors of interpolation would otherwise
/// push the field along edges, where little holds it.
fn softened(stream: &mut Stream, image: &Image, spacing: f64) -> Result<Image> {
    let geometry = image.geometry();
    let soft = Image::undefined(&stream.device, geometry, VoxelType::F32)?;
    let neighbour = geometry.spacing().map(|own| (0.5 * (spacing / own).powi(2).min(1.0)) as f32);
    let (size, slices) = (image.extent(), SOFTENED_SLICES as i32);
    let kernel = Soften { source: image.ptr(), target: soft.ptr(), size, slices, neighbour };
    let [width, height, depth] = geometry.size();
    stream.over([width, height, depth.div_ceil(SOFTENED_SLICES)], &kernel)?;
    stream.moved(geometry.voxels(), 8);
    Ok(soft)
}
