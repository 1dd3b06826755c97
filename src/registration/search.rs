//! Where the linear stages start, which starts go on, and whether the end is believable.

use nalgebra::{Matrix4, Rotation3, Vector3};

use super::Metric;
use super::linear::{Optimiser, Outcome};
use super::patches::{self, Patches, inverse_if};
use super::view::View;
use crate::gpu::Stream;
use crate::{Error, Result};

/// Starts are turned by these angles in degrees. Each finds its way from about 25° off.
const TURNS_2D: [f64; 6] = [-75.0, -50.0, -25.0, 25.0, 50.0, 75.0];
const TURN_3D: f64 = 35.0;
/// The first start comes from the headers. Another must score this much more to replace it, so
/// that a symmetric object is not turned for nothing.
const HEADER_BONUS: f64 = 1.05;
/// The patches that a result is checked with.
const CHECKED_PATCHES: u32 = 2048;
/// It is compared with itself shifted by this many voxels, which is more than a patch is wide.
const SHIFT: f64 = 7.0;
/// It must score this many times as well as the shifted ones, in 2D and in 3D. A slice has fewer
/// independent patches, so the search finds better accidents in it.
const LEAST_CONTRAST: [f64; 2] = [1.8, 1.3];
/// It must also lead them by this much, which matters where all scores are low.
const LEAST_LEAD: f64 = 0.03;
/// A score that needs neither. Smooth shapes still match when they are shifted.
const PLAIN_MATCH: f64 = 0.35;
/// The least share of the smaller image that must overlap the other.
const LEAST_OVERLAP: f64 = 0.05;

/// From the fixed frame to the moving one: the given placement, the centres on one another, and
/// the centroids on one another under several rotations.
pub(super) fn starts(fixed: &View, moving: &View, placed: Matrix4<f64>) -> Vec<Matrix4<f64>> {
    let mut turns = vec![Vector3::zeros()];
    if fixed.geometry().dimensions() == 2 {
        turns.extend(TURNS_2D.map(|angle| angle * Vector3::z()));
    } else {
        // About the axes through a cube's faces and corners.
        let axes = (0..27).map(|i| Vector3::new(i % 3 - 1, i / 3 % 3 - 1, i / 9 - 1).cast::<f64>());
        turns.extend(
            axes.filter(|axis| axis.abs().sum() % 2.0 == 1.0)
                .map(|axis| TURN_3D * axis.normalize()),
        );
    }
    let turned = turns.into_iter().map(|turn| {
        let rotation = Rotation3::new(turn.map(f64::to_radians)).to_homogeneous();
        rotation
            .prepend_translation(&-fixed.centroid().coords)
            .append_translation(&moving.centroid().coords)
    });
    [placed, Matrix4::identity()].into_iter().chain(turned).collect()
}

/// The `count` best of `outcomes` under local correlation, best first.
pub(super) fn best(outcomes: &[Outcome], count: usize) -> Vec<Matrix4<f64>> {
    let bonus = |index| if index == 0 { HEADER_BONUS } else { 1.0 };
    let score = |(index, outcome): (usize, &Outcome)| {
        (-outcome.cost * outcome.overlap.sqrt() * bonus(index), outcome.matrix)
    };
    let mut scored: Vec<_> = outcomes.iter().enumerate().map(score).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(count).map(|(_, matrix)| matrix).collect()
}

/// Fails unless the images match better under `matrix` than they do by chance.
pub(super) fn check(
    stream: &mut Stream,
    views: [&View; 2],
    spacing: f64,
    matrix: Matrix4<f64>,
) -> Result<()> {
    let (views, reversed) = patches::oriented(views);
    let matrix = inverse_if(reversed, matrix);
    let axes = 0..views[0].geometry().dimensions();
    let shifts =
        axes.flat_map(|axis| [-SHIFT, SHIFT].map(|shift| Vector3::ith(axis, shift * spacing)));
    let matrices: Vec<_> =
        [matrix].into_iter().chain(shifts.map(|shift| matrix.append_translation(&shift))).collect();
    let patches = Patches::new(stream, views, spacing, CHECKED_PATCHES, Metric::LocalCorrelation)?;
    let outcomes = Optimiser::measure(stream, patches, &matrices)?;

    let (found, shifted) = (outcomes[0], &outcomes[1..]);
    if found.overlap < LEAST_OVERLAP {
        return Err(Error::NoResult("the registration failed: the images hardly overlap".into()));
    }
    let overlap: f64 = shifted.iter().map(|outcome| outcome.overlap).sum();
    let chance = shifted.iter().map(|outcome| -outcome.cost * outcome.overlap).sum::<f64>()
        / overlap.max(1e-9);
    log::debug!("the match scores {:.3}, and chance {chance:.3}", -found.cost);
    let contrast = LEAST_CONTRAST[views[0].geometry().dimensions() - 2];
    if -found.cost <= (contrast * chance).max(chance + LEAST_LEAD).min(PLAIN_MATCH) {
        return Err(Error::NoResult(
            "the registration failed: the images match no better than by chance; check that they \
             show the same anatomy, or give an initial transform"
                .into(),
        ));
    }
    Ok(())
}
