//! What a plan is made from, and its limits.

use super::channels::together;
use super::design::Design;
use super::gridder::Gridder;
use super::trajectory::{self, Convention};
use crate::Result;
use crate::error::require;

/// The most voxels along one axis: half the longest FFT.
const MAX_SIDE: u64 = 2048;
/// The most voxels in an image.
const MAX_VOXELS: u64 = 1 << 27;

/// What a plan is made from, besides the trajectory.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Voxels along x, y and z, with x fastest in memory. 2D has one along z.
    pub size: [u64; 3],
    /// The relative error to stay below, from 1e-5 to 1e-1.
    pub tolerance: f64,
    /// How to read the trajectory.
    pub convention: Convention,
}

impl Options {
    /// The bytes of device memory that a plan keeps to transform `channels` coils or frames.
    pub fn plan_bytes(&self, samples: u64, channels: u32) -> Result<u64> {
        let samples = trajectory::sample_count(samples)?;
        let Design { shape, scaling, .. } = self.design(samples)?;
        let tables = 4 * scaling.len() as u64 + 8 * u64::from(shape.grid.iter().sum::<u32>());
        Ok(Gridder::bytes(&shape, samples, together(shape.cells(), channels.max(1))) + tables)
    }

    pub(super) fn check(&self) -> Result<()> {
        let Self { size, tolerance, convention: Convention { components, sign, .. } } = *self;
        require!(!size.contains(&0), "size {size:?} has a zero; a 2D image is one voxel deep");
        require!(
            size.iter().all(|&side| side <= MAX_SIDE) && size.iter().product::<u64>() <= MAX_VOXELS,
            "size {size:?} is past the limit of {MAX_SIDE} voxels a side and {MAX_VOXELS} in all"
        );
        // The lower end leaves room for a host's 1e-5f.
        require!(
            (0.999e-5..=0.1001).contains(&tolerance),
            "tolerance: {tolerance} is not between 1e-5 and 0.1"
        );
        require!(
            components == 3 || (components == 2 && size[2] == 1),
            "components: {components} do not suit size {size:?}; give 3, or 2 for a 2D image"
        );
        require!(sign.unsigned_abs() == 1, "sign: {sign} is neither -1 nor 1");
        Ok(())
    }

    pub(super) fn design(&self, samples: u32) -> Result<Design> {
        self.check()?;
        Design::new(self.size.map(|side| side as u32), self.tolerance, samples)
    }
}
