//! The default deformable method within a subject: Gauss-Newton on the metric plus an elastic
//! energy of the field.
//!
//! Each iteration reads the images once, to get a quadratic model of the metric at every node. The
//! model and the energy are then minimised together on the much smaller grid of nodes.

use super::field::{Descent, FieldLevel, Vectors};
use crate::Result;
use crate::gpu::{Buffer, DeviceKind, Stream};
use crate::shaders::Stiffness;
use crate::shaders::registration::{Extrapolate, Linearise, Relax};

/// The weight of the field's squared second derivatives, times the squared node spacing, against
/// the metric. Breathing organs want less, and noisy images of a smooth warp more.
const BENDING: f64 = 1.0;
/// The weight of its squared first derivatives. Just enough to level the field far from any edge.
const MEMBRANE: f64 = 1e-3;
/// Holds nodes about which neither the images nor their neighbours say anything, per voxel².
const DAMPING: f64 = 1e-4;
/// Chebyshev's iterations for each model. They carry a force across about as many nodes.
const SWEEPS: usize = 32;
/// What a sweep moves for a node: the system's four planes, and three moves.
const SWEPT_BYTES: u32 = 56;
/// One core sweeps this many nodes in the time that it takes to wake the others.
const FEW_NODES: u32 = 2048;
/// More slices of those would take the loops past lavapipe's limit.
const FEW_SLICES: i32 = 32;
/// No model moves a node by more than this many voxels, beyond which it says little.
const LONGEST_STEP: f64 = 1.0;
/// A level has converged when an iteration changes the metric by less than this share.
const TOLERANCE: f64 = 2e-3;

pub(super) struct Elastic {
    /// Of the metric.
    data_weight: f64,
    stiffness: Stiffness,
    hessians: Vectors,
    /// The field one iteration ago.
    earlier: Vectors,
    /// See `linearise.comp`.
    system: Buffer<u64>,
    /// Of the last two sweeps.
    moves: Buffer<u64>,
}

impl Elastic {
    pub fn new(stream: &Stream, level: &FieldLevel, smoothness: f64) -> Result<Self> {
        let [x, y, z] = level.nodes.spacing();
        let each_axis =
            |weight: f64, power| [x, y, z, 1.0].map(|side| (weight / side.powi(power)) as f32);
        let (device, nodes) = (&stream.device, level.field.len());
        Ok(Self {
            data_weight: level.metric.weight() / smoothness,
            stiffness: Stiffness {
                membrane: each_axis(MEMBRANE, 2),
                bending: each_axis(BENDING * level.plan.node_spacing().powi(2), 4),
            },
            hessians: device.buffer(2 * nodes)?,
            earlier: device.buffer(nodes)?,
            system: device.buffer(4 * nodes)?,
            moves: device.buffer(2 * nodes)?,
        })
    }

    /// Chebyshev's iteration from the field to the proposal. Unlike conjugate gradients it needs no
    /// sums, so a sweep is one kernel.
    fn solve(&self, level: &FieldLevel, stream: &mut Stream) -> Result<()> {
        let factors = chebyshev();
        let (dimensions, field, nodes) = (level.dimensions(), level.field.ptr(), level.extent());
        let longest = (LONGEST_STEP * level.plan.spacing) as f32;
        let kernel = Linearise {
            dimensions,
            field,
            gradients: level.gradients.ptr(),
            hessians: self.hessians.ptr(),
            system: self.system.ptr(),
            moves: self.moves.at(level.field.len()),
            nodes,
            data_weight: self.data_weight as f32,
            stiffness: self.stiffness,
            damping: (DAMPING / level.plan.spacing.powi(2)) as f32,
            gain: factors[0][0],
            longest,
        };
        stream.over(level.nodes.size(), &kernel)?;

        let relax = |sweep: usize, alone| Relax {
            dimensions,
            last: sweep + 1 == SWEEPS,
            alone,
            system: self.system.ptr(),
            moves: self.moves.ptr(),
            field,
            proposal: level.proposal.ptr(),
            nodes,
            first_sweep: sweep as i32,
            stiffness: self.stiffness,
            factors,
            longest,
        };
        // Only a software device's buffers are coherent within a dispatch.
        let device = &stream.device;
        let is_cpu = device.has_cpu_shapes() && device.info().kind == DeviceKind::Software;
        let is_small = is_cpu && level.nodes.voxels() <= FEW_NODES && nodes[2] <= FEW_SLICES;
        if is_small {
            stream.groups(1, &relax(1, true))?;
        }
        for sweep in if is_small { SWEEPS - 1 } else { 1 }..SWEEPS {
            stream.over(level.nodes.size(), &relax(sweep, false))?;
            stream.moved(level.nodes.voxels(), SWEPT_BYTES);
        }
        Ok(())
    }
}

/// Each sweep's gain and momentum.
fn chebyshev() -> [[f32; 2]; SWEEPS] {
    // Under Jacobi's preconditioner, no eigenvalue exceeds the number of nodes in a difference.
    let greatest = 3.0;
    // The sweeps shrink every error above this eigenvalue tenfold.
    let least = greatest * (1.5 / SWEEPS as f64).powi(2);
    let (centre, half_width) = ((greatest + least) / 2.0, (greatest - least) / 2.0);
    let (mut factors, mut rho) = ([[centre.recip(), 0.0]; SWEEPS], half_width / centre);
    for sweep in &mut factors[1..] {
        let next_rho = (2.0 * centre / half_width - rho).recip();
        (*sweep, rho) = ([2.0 * next_rho / half_width, next_rho * rho], next_rho);
    }
    factors.map(|sweep| sweep.map(|factor| factor as f32))
}

impl Descent for Elastic {
    fn record_iteration(&self, level: &FieldLevel, stream: &mut Stream) -> Result<()> {
        let (field, state, count) = (level.field.ptr(), level.state.ptr(), level.nodes.voxels());
        stream.each(count, &Extrapolate { field, earlier: self.earlier.ptr(), state, count })?;
        level.measure(stream, &level.field)?;
        level.differentiate(stream, Some(&self.hessians))?;
        self.solve(level, stream)?;
        level.untangle(stream, &level.proposal, &level.field, 0.0)?;
        level.judge(stream, TOLERANCE)
    }
}
