//! Judges a coarse level's field on finer images, whose detail was left out of its fit, and draws
//! the stiffness of later levels from that.
//!
//! A level always improves its own metric, even by matching noise or what only one image shows.
//! Only a true gain also brings the finer detail together. The agreement is the share that the images
//! reach of the local correlation of two identical ones.

use std::mem::offset_of;

use super::{FieldLevel, Plan, Setting, Solver};
use crate::Result;
use crate::gpu::Stream;
use crate::shaders::FieldState;
use crate::shaders::registration::SumAgreement;

/// The share of the agreement that the search may lose. Its whole blocks blur what was already
/// aligned, which later levels repair. A search that follows noise loses about half.
const SEARCH_SLACK: f32 = 0.15;
/// Images that agree this well hold a field at its preset's stiffness, as two brains do.
const GOOD_AGREEMENT: f64 = 0.5;
/// Below that, the stiffness goes as this power of the shortfall. It is steep because near chance,
/// at about 0.1, nearly all that a field could follow is noise.
const STIFFENING_POWER: i32 = 3;
/// A stiffer field would hardly leave the linear fit.
const MOST_STIFFENING: f64 = 64.0;
/// If coarse levels alone reach the first agreement the motion may be smooth, and at the second it
/// is. Breathing organs stay below 0.82.
const SMOOTH_MOTION: [f64; 2] = [0.85, 0.95];
/// The finest elastic level is then this many times as stiff, as it would add mostly noise.
const SMOOTH_STIFFENING: f64 = 3.0;

pub(in crate::registration) struct Validation {
    finer: FieldLevel,
}

impl Validation {
    /// Records the agreement under the field that `level` starts from.
    pub fn new(
        stream: &mut Stream,
        setting: &Setting,
        level: &FieldLevel,
        spacing: f64,
    ) -> Result<Self> {
        let plan = Plan::measuring(spacing, setting.views[0]);
        let this = Self { finer: FieldLevel::new(stream, setting, plan)? };
        this.measure(stream, level, offset_of!(FieldState, agreement_before))?;
        Ok(this)
    }

    /// Records the agreement under the field that `level` has now.
    pub fn record(&self, stream: &mut Stream, level: &FieldLevel) -> Result<()> {
        self.finer.copy(stream, &level.field, &level.nodes, &self.finer.field)?;
        self.measure(stream, level, offset_of!(FieldState, agreement_after))
    }

    fn measure(&self, stream: &mut Stream, level: &FieldLevel, member: usize) -> Result<()> {
        self.finer.measure(stream, &self.finer.field)?;
        let (partials, count) = (self.finer.partials.ptr(), self.finer.partials.count());
        stream.groups(1, &SumAgreement { partials, agreement: level.state.member(member), count })
    }
}

/// What the validations so far have shown.
#[derive(Clone, Copy, Default)]
pub(in crate::registration) struct Evidence {
    /// Under the field so far.
    agreement: f64,
    /// Whether any level has been a gain.
    has_gained: bool,
    /// The agreement under the linear fit, if descending from it made that worse.
    spoiled: Option<f64>,
}

impl Evidence {
    /// Takes in a finished level that was validated, and returns whether its field is kept.
    pub fn admits(&mut self, level: &FieldLevel) -> bool {
        let FieldState { agreement_before: before, agreement_after: after, .. } = level.seen;
        log::debug!("the agreement went from {before} to {after}");
        let is_search = level.plan.solver == Solver::Discrete;
        let is_kept = after >= before * if is_search { 1.0 - SEARCH_SLACK } else { 1.0 };
        self.has_gained |= after >= before;
        self.agreement = if is_kept { after } else { before }.into();
        // The search's steps are too long to better a good fit, however clear the images are.
        if !self.has_gained && !is_search {
            self.spoiled = Some(self.agreement);
        }
        is_kept
    }

    /// What multiplies a level's stiffness.
    pub fn stiffening(&self, plan: &Plan) -> f64 {
        let for_noise = self.spoiled.map_or(1.0, |agreement| {
            (GOOD_AGREEMENT / agreement.abs()).powi(STIFFENING_POWER).clamp(1.0, MOST_STIFFENING)
        });
        let [low, high] = SMOOTH_MOTION;
        let smooth = ((self.agreement - low) / (high - low)).clamp(0.0, 1.0);
        let applies = plan.is_finest && plan.solver == Solver::Elastic;
        for_noise * if applies { SMOOTH_STIFFENING.powf(smooth) } else { 1.0 }
    }
}
