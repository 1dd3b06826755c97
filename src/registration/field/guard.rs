//! Keeps a field from folding, by smoothing it where a cell is nearly crushed.
//!
//! Each iteration makes one round of that, and the end of a level as many as it takes.

use std::mem::offset_of;

use super::{FieldLevel, Vectors};
use crate::Result;
use crate::gpu::Stream;
use crate::shaders::FieldState;
use crate::shaders::registration::{JudgeFolds, LeastJacobian, MeasureCells, Untangle};

/// The rounds of untangling in one correction, after which the Jacobian is checked again.
const UNTANGLING_ROUNDS: u32 = 2;
/// Corrections that are recorded together. Real pairs need a few.
const CORRECTIONS: u32 = 3;

impl FieldLevel {
    /// Smooths `source` into `target`: fully where it nearly folds, and elsewhere by the share
    /// `diffusion`.
    pub fn untangle(
        &self,
        stream: &mut Stream,
        source: &Vectors,
        target: &Vectors,
        diffusion: f64,
    ) -> Result<()> {
        self.measure_cells(stream, source)?;
        let kernel = Untangle {
            dimensions: self.dimensions(),
            source: source.ptr(),
            target: target.ptr(),
            means: self.moments.ptr(),
            nodes: self.extent(),
            diffusion: diffusion as f32,
        };
        stream.over(self.nodes.size(), &kernel)
    }

    /// Records the check of a level that has ended, and corrections for as long as it fails.
    pub fn correct_folds(&self, stream: &mut Stream) -> Result<()> {
        let flag = |offset| self.state.member(offset);
        stream
            .when(flag(offset_of!(FieldState, unchecked)), |stream| self.check_jacobian(stream))?;
        stream.repeat(CORRECTIONS, flag(offset_of!(FieldState, tangled)), |stream| {
            for _ in 0..UNTANGLING_ROUNDS {
                self.untangle(stream, &self.field, &self.field, 0.0)?;
            }
            self.check_jacobian(stream)
        })?;
        Ok(())
    }

    /// Judges the least Jacobian determinant of `x + u(x)` at any cell's corner.
    fn check_jacobian(&self, stream: &mut Stream) -> Result<()> {
        self.measure_cells(stream, &self.field)?;
        let count = self.nodes.size().iter().map(|&side| (side - 1).max(1)).product();
        let (partials, state) = (self.partials.ptr(), self.state.ptr());
        stream.reduce(
            &self.partials,
            &LeastJacobian { means: self.moments.ptr(), partials, count },
        )?;
        stream.groups(1, &JudgeFolds { partials, state, count: self.partials.count() })
    }

    fn measure_cells(&self, stream: &mut Stream, field: &Vectors) -> Result<()> {
        let kernel = MeasureCells {
            dimensions: self.dimensions(),
            field: field.ptr(),
            means: self.moments.ptr(),
            nodes: self.extent(),
            to_nodes: self.nodes.to_index().into(),
        };
        stream.over(self.nodes.size(), &kernel)
    }
}
