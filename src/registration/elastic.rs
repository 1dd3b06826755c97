//! The default deformable method: Gauss-Newton on the metric plus an elastic energy of the field.
//!
//! Each iteration reads the images once, to get a quadratic model of the metric at every node. The
//! model and the energy are then minimised together on the much smaller grid of nodes.

use super::field::{FieldLevel, Vectors};
use crate::Result;
use crate::gpu::Stream;
use crate::shaders::Stiffness;
use crate::shaders::registration::{JudgeField, Linearise, Relax};

/// No iteration moves a node by more than this many voxels.
pub(super) const LONGEST_STEP: f64 = 1.0;
/// Holds nodes about which neither the images nor their neighbours say anything, per voxel².
const DAMPING: f64 = 1e-3;

/// The weights of the energy's terms, which have no unit.
#[derive(Clone, Copy, Debug)]
pub(super) struct Material {
    /// Of the field's squared first derivatives.
    pub membrane: f64,
    /// Of its squared second derivatives, times the squared node spacing.
    pub bending: f64,
    /// Of the metric.
    pub data: f64,
    /// Chebyshev's iterations for each model.
    pub sweeps: u32,
    /// A level ends when an iteration lowers the metric by less than this share.
    pub tolerance: f64,
}

pub(super) struct Elastic {
    material: Material,
    stiffness: Stiffness,
    damping: f64,
    spare: Vectors,
}

impl Elastic {
    pub fn new(
        stream: &Stream,
        level: &FieldLevel,
        material: Material,
        spacing: f64,
        node_spacing: f64,
    ) -> Result<Self> {
        let [x, y, z] = level.nodes.spacing();
        let each_axis =
            |weight: &dyn Fn(f64) -> f64| [x, y, z, 1.0].map(|spacing| weight(spacing) as f32);
        let stiffness = Stiffness {
            membrane: each_axis(&|spacing| material.membrane / spacing.powi(2)),
            bending: each_axis(&|spacing| {
                material.bending * node_spacing.powi(2) / spacing.powi(4)
            }),
        };
        let spare = stream.device.buffer(level.field.len())?;
        Ok(Self {
            material,
            stiffness,
            damping: crate::tune("DAMP", DAMPING) / spacing.powi(2),
            spare,
        })
    }

    pub fn record_iteration(&self, level: &FieldLevel, stream: &mut Stream) -> Result<()> {
        level.measure(stream, &level.field)?;
        let kernel = Linearise {
            dimensions: level.dimensions(),
            field: level.field.ptr(),
            gradients: level.gradients.ptr(),
            hessians: level.hessians.ptr(),
            nodes: level.extent(),
            data_weight: self.material.data as f32,
            stiffness: self.stiffness,
            damping: self.damping as f32,
        };
        stream.over(level.nodes.size(), &kernel)?;
        self.solve(level, stream)?;
        level.untangle(stream)?;
        let kernel = JudgeField {
            partials: level.partials.ptr(),
            state: level.state.ptr(),
            count: level.partials.count(),
            tolerance: self.material.tolerance as f32,
        };
        stream.groups(1, &kernel)?;
        level.if_accepted(stream, |_| Ok(()))
    }

    /// Chebyshev's iteration from the field to the proposal. Unlike conjugate gradients it needs no
    /// sums, so a sweep is one kernel.
    fn solve(&self, level: &FieldLevel, stream: &mut Stream) -> Result<()> {
        let (sweeps, bends) = (self.material.sweeps, self.material.bending > 0.0);
        // Under Jacobi's preconditioner, no eigenvalue exceeds the number of nodes in a difference.
        let greatest = if bends { 3.0 } else { 2.0 };
        let least = greatest * (1.5 / f64::from(sweeps)).powi(2);
        let (centre, half_width) = ((greatest + least) / 2.0, (greatest - least) / 2.0);
        let (mut gain, mut momentum, mut rho) = (centre.recip(), 0.0, half_width / centre);
        let (mut previous, mut current) = (&level.field, &level.field);
        for left in (0..sweeps).rev() {
            let next = if left % 2 == 0 { &level.proposal } else { &self.spare };
            let kernel = Relax {
                dimensions: level.dimensions(),
                bends,
                last: left == 0,
                current: current.ptr(),
                previous: previous.ptr(),
                next: next.ptr(),
                field: level.field.ptr(),
                right_sides: level.gradients.ptr(),
                inverse_blocks: level.hessians.ptr(),
                state: level.state.ptr(),
                nodes: level.extent(),
                gain: gain as f32,
                stiffness: self.stiffness,
                momentum: momentum as f32,
            };
            stream.over(level.nodes.size(), &kernel)?;
            let next_rho = (2.0 * centre / half_width - rho).recip();
            (gain, momentum, rho) = (2.0 * next_rho / half_width, next_rho * rho, next_rho);
            (previous, current) = (current, next);
        }
        Ok(())
    }
}
