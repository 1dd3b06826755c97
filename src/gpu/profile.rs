//! Sums the device's timestamps by kernel.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::adapter::Adapter;
use crate::Result;
use crate::error::require;

/// The time that a device spent in one kernel.
#[derive(Clone, Copy, Debug, Default)]
pub struct KernelTime {
    /// The shader's path without its ending, or the kind of transfer.
    pub name: &'static str,
    /// How often it was recorded, skipped dispatches included.
    pub calls: u64,
    /// The sum over all calls.
    pub seconds: f64,
}

pub(super) struct Profile {
    seconds_per_tick: f64,
    valid_bits: u64,
    kernels: Mutex<HashMap<&'static str, KernelTime>>,
}

impl Profile {
    pub fn new(adapter: &Adapter) -> Result<Self> {
        require!(adapter.timestamp_bits > 0, "profile: {} has no timestamps", adapter.info.name);
        Ok(Self {
            seconds_per_tick: adapter.timestamp_period * 1e-9,
            valid_bits: u64::MAX >> (64 - adapter.timestamp_bits),
            kernels: Mutex::default(),
        })
    }

    /// Adds a submission, in which `names[i]` ran between `stamps[i]` and `stamps[i + 1]`.
    pub fn add(&self, names: &[&'static str], stamps: &[u64]) {
        let mut kernels = self.kernels.lock();
        for (&name, span) in names.iter().zip(stamps.windows(2)) {
            let ticks = span[1].wrapping_sub(span[0]) & self.valid_bits;
            let kernel = kernels.entry(name).or_insert(KernelTime { name, ..Default::default() });
            kernel.calls += 1;
            kernel.seconds += ticks as f64 * self.seconds_per_tick;
        }
    }

    pub fn take(&self) -> Vec<KernelTime> {
        let mut kernels: Vec<_> = self.kernels.lock().drain().map(|(_, time)| time).collect();
        kernels.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        kernels
    }
}
