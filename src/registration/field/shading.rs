//! Finds a steep bias field that one image has and the other lacks.
//!
//! Local correlation forgives a gain that is constant within a window. A steep one adds a ramp, which
//! a coarse field would bend the anatomy to match, and it fades out the dim part of the image.

use super::{FieldLevel, Plan, Setting};
use crate::Result;
use crate::gpu::{Buffer, Stream};
use crate::registration::Metric;
use crate::registration::view::View;
use crate::shaders::registration::FitShading;

/// One workgroup fits the shading, on the finest level that has no more voxels than this.
const MOST_VOXELS: u32 = 1 << 17;
/// An image whose zero is further than this share of its range from its darkest voxels was stored
/// with an offset.
const FURTHEST_ZERO: f64 = 0.25;

/// See `shading.glsl`.
pub(in crate::registration) type Shading = Buffer<[f32; 4]>;

/// The value in an image's pyramid that stands for no signal, which a bias does not change.
pub(super) fn dark(view: &View) -> f64 {
    let [low, high] = view.intensities.range;
    let zero = low / (low - high);
    if zero.abs() <= FURTHEST_ZERO { zero } else { 0.0 }
}

impl Setting<'_> {
    /// Replaces the shading by what the images show under the transform so far.
    pub fn fit_shading(&self, stream: &mut Stream) -> Result<()> {
        let fixed = self.views[0];
        let voxels = |spacing| fixed.pyramid.at(spacing).geometry().voxels();
        let finest = fixed.geometry().finest_spacing();
        let mut spacings = (0..u16::BITS).map(|level| finest * f64::from(level).exp2());
        let Some(spacing) = spacings.find(|&spacing| voxels(spacing) <= MOST_VOXELS) else {
            return Ok(());
        };
        let level = FieldLevel::new(stream, self, Plan::measuring(spacing, fixed))?;
        level.measure(stream, &level.field)?;
        let kernel = FitShading {
            dimensions: level.dimensions(),
            metric: Metric::LocalCorrelation as u32,
            has_hessian: false,
            moments: level.moments.ptr(),
            shading: self.shading.ptr(),
            nodes: level.extent(),
            window_voxels: level.window_voxels(),
            from_nodes: level.nodes.to_world().into(),
            to_nodes: level.nodes.to_index().into(),
        };
        stream.groups(1, &kernel)
    }
}
