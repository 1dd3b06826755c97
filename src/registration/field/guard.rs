//! Keeps a field from folding, by smoothing it where a cell is nearly crushed.
//!
//! Each iteration makes one round of that, and the end of a level as many as it takes.

use super::{FieldLevel, Vectors};
use crate::Result;
use crate::gpu::Stream;
use crate::shaders::registration::{LeastJacobian, MeasureCells, Untangle};

/// A finished level shrinks no corner of a cell to less than this share of its volume.
const LEAST_JACOBIAN: f64 = 0.05;
/// The rounds of untangling between two looks at that, and the most looks. Real pairs need a few.
const UNTANGLING_ROUNDS: u32 = 2;
const MOST_LOOKS: u32 = 200;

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

    /// Records one look at the finished level's field, after untangling it if the last look asked.
    pub fn record_look(&self, stream: &mut Stream) -> Result<()> {
        for _ in 0..if self.looks > 0 { UNTANGLING_ROUNDS } else { 0 } {
            self.untangle(stream, &self.field, &self.field, 0.0)?;
        }
        self.measure_cells(stream, &self.field)?;
        let count = self.nodes.size().iter().map(|&side| (side - 1).max(1)).product();
        stream.reduce(
            &self.partials,
            &LeastJacobian { means: self.moments.ptr(), partials: self.partials.ptr(), count },
        )
    }

    /// Finishes the stream. Unless the field needs another look, returns the least Jacobian
    /// determinant of `x + u(x)` at any cell's corner.
    pub fn collect_look(&mut self, stream: &mut Stream) -> Result<Option<f64>> {
        let least = -stream.total(&self.partials)?[3];
        self.looks += 1;
        Ok((least >= LEAST_JACOBIAN || self.looks > MOST_LOOKS).then_some(least))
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
