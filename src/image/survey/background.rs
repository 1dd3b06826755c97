//! Finds the values that stand for "nothing was measured here".
//!
//! A scanner pads its field of view with one value, and skull stripping fills all but the brain with
//! one. The edge of such a region is not in the other image, or does not move with the patient.

use super::{Bounds, Sample};

/// Such a region reaches the image's edges: the voxels within this share of a side from two faces.
const EDGE_WIDTH: f64 = 0.125;
/// A value must be level over this share of those, and in this many samples.
const LEAST_SHARE: f64 = 0.03;
const FEWEST_SAMPLES: usize = 8;
/// A CT may have both padding and clipped air.
const MOST_VALUES: usize = 2;
/// The rest must have texture of its own, or its outline is all that there is to match. This share of
/// its voxels must differ from their neighbours, as those of a mask do not,
const LEAST_VARYING: f64 = 0.25;
/// and they must correlate with them this well, as noise does not.
const LEAST_CORRELATION: f64 = 0.5;

/// The higher first.
pub(super) fn values(samples: &[Sample], bounds: &Bounds) -> Vec<f64> {
    let at_edge = |sample: &&Sample| {
        let is_outer = |&axis: &usize| {
            let side = bounds[axis].len() as f64;
            let place = (f64::from(sample.index[axis] - bounds[axis].start) + 0.5) / side;
            place.min(1.0 - place) < EDGE_WIDTH
        };
        (0..3).filter(is_outer).count() >= 2
    };
    let edge: Vec<_> = samples.iter().filter(at_edge).collect();
    let is_level = |sample: &Sample| sample.neighbours.iter().all(|&v| v == sample.value);
    let mut level: Vec<_> = edge.iter().filter(|s| is_level(s)).map(|s| s.value).collect();
    level.sort_by(f64::total_cmp);
    let fewest = FEWEST_SAMPLES.max((LEAST_SHARE * edge.len() as f64) as usize);
    let mut runs: Vec<_> =
        level.chunk_by(|a, b| a == b).filter(|run| run.len() >= fewest).collect();
    runs.sort_by_key(|run| std::cmp::Reverse(run.len()));
    let mut values: Vec<_> = runs.iter().take(MOST_VALUES).map(|run| run[0]).collect();
    values.sort_by(|a, b| b.total_cmp(a));
    if !has_texture(samples, &values) {
        values.clear();
    }
    values
}

fn has_texture(samples: &[Sample], background: &[f64]) -> bool {
    let counts = |value: &f64| value.is_finite() && !background.contains(value);
    let pairs = samples.iter().map(|sample| [sample.value, sample.neighbours[1]]);
    let pairs: Vec<_> = pairs.filter(|pair| pair.iter().all(counts)).collect();
    let mean =
        |of: &dyn Fn(&[f64; 2]) -> f64| pairs.iter().map(of).sum::<f64>() / pairs.len() as f64;
    let middle = mean(&|[a, b]| (a + b) / 2.0);
    let variance = mean(&|[a, b]| ((a - middle).powi(2) + (b - middle).powi(2)) / 2.0);
    let covariance = mean(&|[a, b]| (a - middle) * (b - middle));
    mean(&|[a, b]| f64::from(a != b)) >= LEAST_VARYING && covariance > LEAST_CORRELATION * variance
}
