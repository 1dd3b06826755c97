//! The metric under a field, with its derivatives at the nodes.
//!
//! One pass over the images sums moments in each cell. The cells around a node form a window, whose
//! fit gives weights. Each cell then applies the weights of all its windows to its own moments.

use super::{FieldLevel, Solver, Vectors};
use crate::Result;
use crate::gpu::{Buffer, Ptr, Stream};
use crate::image::signed;
use crate::registration::Metric;
use crate::shaders::registration::{FitWindows, GatherNodes, JudgeField, SumCells, WeighCells};

impl FieldLevel {
    /// The metric under `field`: the cells' moments, and the cost in `partials`.
    pub fn measure(&self, stream: &mut Stream, field: &Vectors) -> Result<()> {
        if let Some((patches, transform)) = &self.information {
            patches.update_table(stream, transform.ptr())?;
        }
        let (dimensions, metric, nodes) = (self.dimensions(), self.metric as u32, self.extent());
        let kernel = SumCells {
            has_hessian: self.plan.solver == Solver::Elastic,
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
        stream.moved(self.jittered.len() as u64, 8);
        stream.moved(self.moments.bytes() + self.field.bytes(), 1);
        let kernel = FitWindows {
            dimensions,
            metric,
            has_hessian: false,
            moments: self.moments.ptr(),
            weights: self.weights.ptr(),
            partials: self.partials.ptr(),
            nodes,
            window_voxels: self.window_voxels(),
        };
        stream.reduce(&self.partials, &kernel)
    }

    /// The gradient at each node of what was last measured, and for [`Solver::Elastic`] the
    /// Hessian.
    pub fn differentiate(&self, stream: &mut Stream, hessians: Option<&Vectors>) -> Result<()> {
        let (dimensions, metric, nodes) = (self.dimensions(), self.metric as u32, self.extent());
        let (has_hessian, moments) = (hessians.is_some(), self.moments.ptr());
        // The other metrics weigh every window by one.
        if self.metric == Metric::LocalCorrelation {
            let weights = self.weights.ptr();
            let kernel = WeighCells { dimensions, metric, has_hessian, weights, moments, nodes };
            stream.over(self.nodes.size(), &kernel)?;
        }
        let kernel = GatherNodes {
            dimensions,
            metric,
            has_hessian,
            moments,
            gradients: self.gradients.ptr(),
            hessians: hessians.map_or(Ptr::UNUSED, Buffer::ptr),
            nodes,
            window_voxels: self.window_voxels(),
        };
        stream.over(self.nodes.size(), &kernel)
    }

    /// Counts an iteration, and ends the level if the cost changed by a share below `tolerance`.
    pub fn judge(&self, stream: &mut Stream, tolerance: f64) -> Result<()> {
        let kernel = JudgeField {
            partials: self.partials.ptr(),
            state: self.state.ptr(),
            count: self.partials.count(),
            tolerance: tolerance as f32,
        };
        stream.groups(1, &kernel)
    }

    fn window_voxels(&self) -> f32 {
        (self.cell_size.iter().product::<u32>() << self.dimensions()) as f32
    }
}
