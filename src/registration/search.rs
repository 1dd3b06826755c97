//! The starts that are tried first: those near where the headers and the centroids put the images.

use nalgebra::{Matrix4, Rotation3, Vector3};

use super::LinearModel;
use super::view::View;

/// Starts are turned by these angles in degrees. Each finds its way from about 25° off.
const TURNS_2D: [f64; 6] = [-75.0, -50.0, -25.0, 25.0, 50.0, 75.0];
const TURN_3D: f64 = 35.0;

/// From the fixed frame to the moving one: the given placement, the centres on one another, and
/// the centroids on one another under several rotations.
pub(super) fn starts(
    [fixed, moving]: [&View; 2],
    placed: Matrix4<f64>,
    model: LinearModel,
) -> Vec<Matrix4<f64>> {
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
    turns.truncate(if model == LinearModel::Translation { 1 } else { usize::MAX });
    let turned = turns.into_iter().map(|turn| {
        let rotation = Rotation3::new(turn.map(f64::to_radians)).to_homogeneous();
        rotation
            .prepend_translation(&-fixed.centroid().coords)
            .append_translation(&moving.centroid().coords)
    });
    [placed, Matrix4::identity()].into_iter().chain(turned).collect()
}
