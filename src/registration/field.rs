//! What the deformable methods share: a field on one level, the metric at its nodes, and the guard
//! that keeps it from folding.

use std::mem::offset_of;

use bytemuck::Zeroable;
use nalgebra::{Matrix3, Matrix4};

use super::Metric;
use super::linear::candidate;
use super::patches::Patches;
use super::view::View;
use crate::Result;
use crate::gpu::{Buffer, Partials, Ptr, Stream};
use crate::image::{Field, Geometry, Image, signed};
use crate::shaders::registration::{
    CopyField, FindFolds, FitNodes, JitterImage, LeastJacobian, NextUntangling, SumCells, Untangle,
};
use crate::shaders::{Candidate, FieldState};

/// No accepted field shrinks any corner of a cell to less than this share of its volume.
const LEAST_JACOBIAN: f32 = 0.1;
/// Cells below this are smoothed too, so that a fold does not just move next door.
const UNTANGLED_JACOBIAN: f32 = 0.2;
/// A proposal that still folds after this many rounds of smoothing is rejected.
const UNTANGLING_ROUNDS: u32 = 10;
/// The most voxels along a cell's side.
const LARGEST_CELL: f64 = 4.0;
/// The floats in a cell's moments; see `moments.glsl`.
const MOMENTS: usize = 21;
/// The patches that mutual information learns its table from.
const TABLE_PATCHES: u32 = 16_384;

pub(super) type Vectors = Buffer<[f32; 4]>;

pub(super) struct FieldLevel {
    /// The nodes, in the fixed frame.
    pub nodes: Geometry,
    pub field: Vectors,
    /// What may replace the field.
    pub proposal: Vectors,
    pub gradients: Vectors,
    pub hessians: Vectors,
    /// The metric's sums over the nodes, from [`FieldLevel::measure`].
    pub partials: Partials,
    pub state: Buffer<FieldState>,
    /// The state after the last submission.
    pub seen: FieldState,
    metric: Metric,
    fixed: Image,
    moving: Image,
    jittered: Buffer<f32>,
    /// From the fixed frame to the moving image's indices.
    to_moving: Matrix4<f64>,
    cell_size: [u32; 3],
    /// Also holds the cells' means while a proposal is untangled.
    moments: Buffer<f32>,
    information: Option<(Patches, Buffer<Candidate>)>,
}

/// Where a deformable level stands among the others.
pub(super) struct Setting<'a> {
    pub views: [&'a View; 2],
    pub metric: Metric,
    /// The linear part, from the fixed frame to the moving one.
    pub matrix: Matrix4<f64>,
    /// The field of the level before.
    pub coarser: Option<&'a Field>,
}

impl FieldLevel {
    /// Takes images of about `spacing`, and nodes about `node_spacing` apart. The nodes of coarser
    /// levels are among them, so the coarser field carries over exactly.
    pub fn new(
        stream: &mut Stream,
        setting: &Setting,
        spacing: f64,
        node_spacing: f64,
        step: f64,
    ) -> Result<Self> {
        let [fixed, moving] = setting.views.map(|view| view.pyramid.at(spacing).clone());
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

        let vectors = |planes: usize| device.buffer(planes * nodes.voxels() as usize);
        let seen = FieldState { running: 1, step: step as f32, ..Zeroable::zeroed() };
        let mut this = Self {
            nodes,
            field: vectors(1)?,
            proposal: vectors(1)?,
            gradients: vectors(1)?,
            hessians: vectors(2)?,
            partials: Partials::new(&device, nodes.voxels())?,
            state: stream.constant(&[seen])?,
            seen,
            metric: setting.metric,
            jittered: device.buffer(voxels.voxels() as usize)?,
            to_moving: moving.geometry().to_index() * setting.matrix,
            fixed,
            moving,
            cell_size,
            moments: device.buffer(MOMENTS * cells.iter().product::<u32>() as usize)?,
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

    /// Records `iteration` this many times, for the device to skip once the level has converged.
    /// Finishes the stream.
    pub fn iterate(
        &mut self,
        stream: &mut Stream,
        iterations: u32,
        iteration: impl Fn(&Self, &mut Stream) -> Result<()>,
    ) -> Result<()> {
        for _ in 0..iterations {
            stream.when(self.state.member(offset_of!(FieldState, running)), |stream| {
                iteration(self, stream)
            })?;
        }
        self.seen = stream.get(&self.state)?;
        Ok(())
    }

    /// The metric under `field`: its gradient and Hessian at each node, and its sums.
    pub fn measure(&self, stream: &mut Stream, field: &Vectors) -> Result<()> {
        if let Some((patches, transform)) = &self.information {
            patches.update_table(stream, transform)?;
        }
        let (dimensions, metric, nodes) = (self.dimensions(), self.metric as u32, self.extent());
        let kernel = SumCells {
            dimensions,
            metric,
            fixed_image: self.jittered.ptr(),
            moving: self.moving.ptr(),
            field: field.ptr(),
            table: self
                .information
                .as_ref()
                .map_or(Ptr::UNUSED, |(patches, _)| patches.table.ptr()),
            moments: self.moments.ptr(),
            fixed_size: self.fixed.extent(),
            moving_size: self.moving.extent(),
            nodes,
            cell_size: signed(self.cell_size),
            to_moving: (self.to_moving * self.fixed.geometry().to_world()).into(),
            vector_to_moving: self.to_moving.into(),
        };
        stream.over(self.nodes.size(), &kernel)?;
        let kernel = FitNodes {
            dimensions,
            metric,
            moments: self.moments.ptr(),
            gradients: self.gradients.ptr(),
            hessians: self.hessians.ptr(),
            partials: self.partials.ptr(),
            nodes,
            window_voxels: (self.cell_size.iter().product::<u32>() << dimensions) as f32,
        };
        stream.reduce(&self.partials, &kernel)
    }

    /// Smooths the proposal where it nearly folds. The state then says if it still does.
    pub fn untangle(&self, stream: &mut Stream) -> Result<()> {
        let state = self.state.ptr();
        stream.groups(1, &NextUntangling { state, first: 1 })?;
        self.find_folds(stream, &self.proposal)?;
        let kernel = Untangle {
            dimensions: self.dimensions(),
            field: self.proposal.ptr(),
            means: self.moments.ptr(),
            nodes: self.extent(),
            threshold: UNTANGLED_JACOBIAN,
        };
        (0..UNTANGLING_ROUNDS).try_for_each(|_| {
            stream.groups(1, &NextUntangling { state, first: 0 })?;
            stream.when(self.state.member(offset_of!(FieldState, untangling)), |stream| {
                stream.over(self.nodes.size(), &kernel)?;
                self.find_folds(stream, &self.proposal)
            })
        })
    }

    /// If the proposal was accepted, makes it the field and goes on with `then`.
    pub fn if_accepted(
        &self,
        stream: &mut Stream,
        then: impl FnOnce(&mut Stream) -> Result<()>,
    ) -> Result<()> {
        stream.when(self.state.member(offset_of!(FieldState, accepted)), |stream| {
            self.copy(stream, &self.proposal, &self.nodes, &self.field)?;
            then(stream)
        })
    }

    /// The least Jacobian determinant of `x + u(x)` at any cell's corner. Finishes the stream.
    pub fn least_jacobian(&self, stream: &mut Stream) -> Result<f64> {
        self.find_folds(stream, &self.field)?;
        let count = (self.moments.len() / MOMENTS) as u32;
        stream.reduce(
            &self.partials,
            &LeastJacobian { means: self.moments.ptr(), partials: self.partials.ptr(), count },
        )?;
        Ok(-stream.total(&self.partials)?[3])
    }

    fn find_folds(&self, stream: &mut Stream, field: &Vectors) -> Result<()> {
        let kernel = FindFolds {
            dimensions: self.dimensions(),
            field: field.ptr(),
            means: self.moments.ptr(),
            state: self.state.ptr(),
            nodes: self.extent(),
            least_allowed: LEAST_JACOBIAN,
            to_nodes: self.nodes.to_index().into(),
        };
        stream.over(self.nodes.size(), &kernel)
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
