//! Whether a linear result can be believed. A field can make any two images alike, so this comes
//! before there is one.
//!
//! Each kind of evidence gives a confidence from 0 to 1, which is [`ENOUGH`] at its threshold.

use nalgebra::Matrix3;

use super::check::Agreement;
use super::stage::Estimate;
use super::{Model, Options};
use crate::{Error, Result};

pub(super) const ENOUGH: f64 = 0.5;
/// The share of blocks in place that needs no wider search, in 2D and in 3D. Wrong results have had
/// up to half of this, where there was room for enough blocks. A few can all agree by chance.
const IN_PLACE: [f64; 2] = [0.55, 0.45];
const FEWEST_BLOCKS: f64 = 20.0;
/// The lead over the best rival of a wide search. Unrelated images have had up to 1.17.
const LEAD: f64 = 1.25;
/// A transform that stretches one axis this much more than another can fit almost anything.
const GREATEST_STRETCH: f64 = 1.8;
/// Blocks that are explained this well are the same shape, though a symmetric one has rivals.
const PLAIN_MATCH: f64 = 0.8;
/// Two bodies of different shapes have no clear lead, and a field is what aligns them. They are
/// believed if, of all orientations, the best is within this many degrees of the given one,
const GREATEST_TURN: f64 = 25.0;
/// and this much of the blocks is explained.
const LEAST_EXPLAINED: f64 = 0.12;
/// The least share of the smaller image that must overlap the other.
const LEAST_OVERLAP: f64 = 0.05;
/// A transform that changes volumes by more than this factor has run away.
pub(super) const GREATEST_VOLUME_CHANGE: f64 = 10.0;

/// From local agreement alone.
pub(super) fn without_rivals(estimate: &Estimate, dimensions: usize) -> f64 {
    let Agreement { explained, in_place, independent_blocks, .. } = estimate.agreement;
    let is_telling = independent_blocks >= FEWEST_BLOCKS || explained >= PLAIN_MATCH;
    let counts = is_telling && require_usable(estimate).is_ok();
    if counts { graded(in_place, 0.0, IN_PLACE[dimensions - 2]) } else { 0.0 }
}

/// Once there is nothing more to search.
pub(super) fn at_last(estimate: &Estimate, options: &Options, dimensions: usize) -> f64 {
    let Agreement { explained, explained_when_shifted, .. } = estimate.agreement;
    let [winner, rival] = estimate.scores.unwrap_or_default();
    let (turn, stretch) = turn_and_stretch(estimate);
    let is_shapely = stretch <= GREATEST_STRETCH;
    // Where every start has ended in one place, the shifted blocks stand in for a rival.
    let ratio = if rival > 0.0 { winner / rival } else { explained / explained_when_shifted };
    let has_lead = is_shapely && winner > 0.0 && ratio.is_finite();
    let lead = if has_lead { graded(ratio, 1.0, LEAD) } else { 0.0 };
    let resembles = explained >= LEAST_EXPLAINED && explained > explained_when_shifted;
    let may_deform = options.model == Model::Deformable && dimensions == 3;
    // Without a search, the given start is the host's word for where the anatomy is.
    let is_plausible =
        resembles && (!options.search || (may_deform && is_shapely && turn <= GREATEST_TURN));
    let least = if is_plausible || explained >= PLAIN_MATCH { ENOUGH } else { 0.0 };
    without_rivals(estimate, dimensions).max(lead).max(least)
}

/// Fails if the result is of no use even to a host that would take a doubtful one.
pub(super) fn require_usable(estimate: &Estimate) -> Result<()> {
    let change = estimate.matrix.determinant();
    if !(GREATEST_VOLUME_CHANGE.recip()..GREATEST_VOLUME_CHANGE).contains(&change) {
        return Err(Error::NoResult("the registration failed: the transform collapsed".into()));
    }
    if estimate.overlap < LEAST_OVERLAP {
        return Err(Error::NoResult("the registration failed: the images hardly overlap".into()));
    }
    Ok(())
}

pub(super) fn require_enough(confidence: f64) -> Result<()> {
    if confidence >= ENOUGH {
        return Ok(());
    }
    Err(Error::NoResult(format!(
        "the registration failed: no alignment is clearly the best (confidence {confidence:.2}, \
         where {ENOUGH} is needed); check that the images show the same anatomy, or give masks, or \
         use the option force to get the doubtful transform"
    )))
}

fn graded(value: f64, none: f64, threshold: f64) -> f64 {
    (ENOUGH * (value - none) / (threshold - none)).clamp(0.0, 1.0)
}

/// In degrees from the given start, under which the frames are parallel, and as the ratio of the
/// greatest scale to the least.
fn turn_and_stretch(estimate: &Estimate) -> (f64, f64) {
    let linear: Matrix3<f64> = estimate.matrix.fixed_view::<3, 3>(0, 0).into();
    let parts = linear.svd(true, true);
    let rotation = parts.u.zip(parts.v_t).map(|(u, v)| u * v).expect("both were asked for");
    let cosine = ((rotation.trace() - 1.0) / 2.0).clamp(-1.0, 1.0);
    (cosine.acos().to_degrees(), parts.singular_values.max() / parts.singular_values.min())
}
