//! Where the linear stage starts, and whether the end is believable.

use nalgebra::{Matrix4, Rotation3, Vector3};

use super::Metric;
use super::linear::{Level, Outcome};
use super::view::View;
use crate::{Error, Result};

/// Starts are turned by these angles in degrees. Each finds its way from about 25° off.
const TURNS_2D: [f64; 6] = [-75.0, -50.0, -25.0, 25.0, 50.0, 75.0];
const TURN_3D: f64 = 35.0;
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
/// A transform that changes volumes by more than this factor has run away.
const GREATEST_VOLUME_CHANGE: f64 = 10.0;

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

/// The level that measures a result and its shifts.
pub(super) fn checking_level(spacings: &[f64], dimensions: usize) -> Level {
    // On the second coarsest level, different people and contrasts still look alike.
    let spacing = spacings[spacings.len().saturating_sub(2)];
    let level = Level::measuring(spacing, CHECKED_PATCHES, Metric::LocalCorrelation);
    Level { starts: 1 + 2 * dimensions, shift: SHIFT * spacing, ..level }
}

/// Fails unless the images match better under `matrix` than they do by chance. A field can make any
/// two images alike, so this comes before there is one. `outcomes` are of the checking level.
pub(super) fn check(matrix: Matrix4<f64>, outcomes: &[Outcome], dimensions: usize) -> Result<()> {
    if !(GREATEST_VOLUME_CHANGE.recip()..GREATEST_VOLUME_CHANGE).contains(&matrix.determinant()) {
        return Err(Error::NoResult("the registration failed: the transform collapsed".into()));
    }
    let (found, shifted) = (outcomes[0], &outcomes[1..]);
    if found.overlap < LEAST_OVERLAP {
        return Err(Error::NoResult("the registration failed: the images hardly overlap".into()));
    }
    let overlap: f64 = shifted.iter().map(|outcome| outcome.overlap).sum();
    let chance = shifted.iter().map(|outcome| -outcome.cost * outcome.overlap).sum::<f64>()
        / overlap.max(1e-9);
    log::debug!("the match scores {:.3}, and chance {chance:.3}", -found.cost);
    let contrast = LEAST_CONTRAST[dimensions - 2];
    if -found.cost <= (contrast * chance).max(chance + LEAST_LEAD).min(PLAIN_MATCH) {
        return Err(Error::NoResult(
            "the registration failed: the images match no better than by chance; check that they \
             show the same anatomy, or give an initial transform"
                .into(),
        ));
    }
    Ok(())
}
