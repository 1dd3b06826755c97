//! Learns how much work fits in one submission, for jobs whose kernels the device itself sizes.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::pace::SUBMISSION_SECONDS;
use super::{Device, DeviceKind};

/// For each kind of work, by name.
#[derive(Default)]
pub(super) struct Capacities(Mutex<HashMap<&'static str, f64>>);

impl Device {
    /// The units of some work that fit in a submission. A unit is a few thousand instructions.
    pub(crate) fn capacity(&self, work: &'static str) -> u32 {
        let known = self.0.capacities.0.lock().get(work).copied();
        known.unwrap_or(self.untried_capacity()).max(1.0) as u32
    }

    /// Hears that this many units took this long. A short submission is mostly overhead, so it can
    /// raise the capacity but never lower it.
    pub(crate) fn learn_capacity(&self, work: &'static str, units: u32, seconds: f64) {
        let fitting = f64::from(units) * SUBMISSION_SECONDS / seconds;
        if fitting.is_normal() {
            let mut all = self.0.capacities.0.lock();
            let known = all.entry(work).or_insert(self.untried_capacity());
            *known = if seconds > SUBMISSION_SECONDS { fitting } else { fitting.max(*known) };
        }
    }

    /// What the slowest device of a kind should manage.
    fn untried_capacity(&self) -> f64 {
        match self.info().kind {
            DeviceKind::Discrete => 1e6,
            DeviceKind::Integrated | DeviceKind::Other => 1e5,
            DeviceKind::Software => 4e3,
        }
    }
}
