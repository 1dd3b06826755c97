//! What a sample of voxels shows: their range and noise, and where the object lies.

use std::ops::RangeInclusive;

use nalgebra::{Point3, Vector3, Vector4};

use super::{Bounds, SAMPLES, Sample};

/// The share of the voxels, at each end, that lie outside the range.
const OUTLIERS: f64 = 0.005;
/// A voxel counts fully towards the centroid from this share of the range up. A weight that
/// saturates finds the same body in any contrast.
const SATURATION: f64 = 0.2;
/// A voxel belongs to the object if it is this many deviations of the noise from the median.
const STANDS_OUT: f64 = 7.0;
/// The median of |a − 2b + c| for independent normal values, in their deviations.
const MEDIAN_CURVATURE: f64 = 1.652;
/// Where less than this share of the voxels is present, those are the object.
const MOSTLY_PRESENT: f64 = 0.5;

/// What is known of an image's present voxels.
#[derive(Clone)]
pub(crate) struct Intensities {
    /// The intensities that become 0 and 1.
    pub range: [f64; 2],
    /// The noise's deviation, as a share of the range. Fine texture counts as noise.
    pub noise: f64,
    /// The index at the middle of what stands out from the background.
    pub centroid: Point3<f64>,
    /// Around the object, without any margin of mere noise.
    pub bounds: Bounds,
    /// The share of the voxels in those bounds that are present.
    pub present: f64,
    /// The values that do not count.
    pub missing: Vec<f64>,
    /// Whether some voxels lack a value amid others that have one.
    pub has_holes: bool,
}

impl Intensities {
    pub(super) fn of(all: &[Sample], sampled: &Bounds, missing: &[f64]) -> Self {
        let samples: Vec<_> = all.iter().filter(|s| !missing.contains(&s.value)).copied().collect();
        let mut values: Vec<_> = samples.iter().map(|sample| sample.value).collect();
        let ends = |values: &mut [f64], share| [share, 1.0 - share].map(|at| quantile(values, at));
        let robust = ends(&mut values, OUTLIERS);
        // A small object on a blank background lies wholly among the outliers.
        let range @ [low, high] =
            if robust[0] < robust[1] { robust } else { ends(&mut values, 0.0) };

        let weighted = samples.iter().map(|sample| {
            let weight = ((sample.value - low) / (high - low) / SATURATION).clamp(0.0, 1.0);
            weight.powi(2) * Vector3::from(sample.index).cast::<f64>().push(1.0)
        });
        let sum: Vector4<f64> = weighted.sum();

        let ignored = surroundings(all, missing);
        let object = samples.iter().filter(|sample| !ignored.contains(&sample.value));
        let bounds = bounds_of(object).or(bounds_of(samples.iter())).unwrap_or(sampled.clone());
        let is_inside = |s: &&Sample| (0..3).all(|axis| bounds[axis].contains(&s.index[axis]));
        let voxels = |bounds: &Bounds| bounds.iter().map(|side| side.len() as f64).product::<f64>();
        let expected = f64::from(SAMPLES) * voxels(&bounds) / voxels(sampled);
        let is_by_hole = |sample: &&Sample| sample.neighbours.iter().any(|value| value.is_nan());
        Self {
            range,
            noise: noise(&samples) / (high - low),
            centroid: (sum.xyz() / sum.w).into(),
            present: (samples.iter().filter(is_inside).count() as f64 / expected).min(1.0),
            bounds,
            missing: missing.to_vec(),
            has_holes: samples.iter().filter(is_by_hole).count() * 10 > samples.len(),
        }
    }

    /// The voxels along each side of the bounds.
    pub fn sides(&self) -> [f64; 3] {
        self.bounds.each_ref().map(|side| side.len() as f64)
    }
}

/// The values of what surrounds the object. There are none if only the object is present.
pub(super) fn surroundings(samples: &[Sample], background: &[f64]) -> RangeInclusive<f64> {
    if (samples.len() as f64) < MOSTLY_PRESENT * f64::from(SAMPLES) {
        return f64::INFINITY..=f64::NEG_INFINITY;
    }
    let mut values: Vec<_> = samples.iter().map(|sample| sample.value).collect();
    let median = quantile(&mut values, 0.5);
    let reach = if background.contains(&median) { 0.0 } else { STANDS_OUT * noise(samples) };
    median - reach..=median + reach
}

fn noise(samples: &[Sample]) -> f64 {
    let curvature = |s: &Sample| (s.neighbours[0] - 2.0 * s.value + s.neighbours[1]).abs();
    let mut found: Vec<_> = samples.iter().map(curvature).filter(|c| c.is_finite()).collect();
    quantile(&mut found, 0.5) / MEDIAN_CURVATURE
}

fn bounds_of<'a>(samples: impl Iterator<Item = &'a Sample>) -> Option<Bounds> {
    samples.map(|sample| sample.index.map(|index| index..index + 1)).reduce(|a, b| {
        [0, 1, 2].map(|axis| a[axis].start.min(b[axis].start)..a[axis].end.max(b[axis].end))
    })
}

/// 0 if there are no values.
fn quantile(values: &mut [f64], share: f64) -> f64 {
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    *values.select_nth_unstable_by((share * last as f64).round() as usize, f64::total_cmp).1
}
