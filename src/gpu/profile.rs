//! What a device has spent its time on.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;

use super::Device;
use super::command::Command;

/// The time that a device spent in one kernel.
#[derive(Clone, Copy, Debug, Default)]
pub struct KernelTime {
    /// The shader's path without its ending, or the kind of transfer.
    pub name: &'static str,
    /// How often it ran.
    pub calls: u64,
    /// The sum over all calls.
    pub seconds: f64,
    /// The least that those calls read and wrote, or 0 where that is not counted.
    pub bytes: u64,
}

/// A device's submissions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Submissions {
    /// How many there were.
    pub count: u64,
    /// The longest wait for one.
    pub longest: Duration,
}

pub(super) struct Profile {
    /// `None` unless the host asked for it.
    kernels: Option<Mutex<HashMap<&'static str, KernelTime>>>,
    submissions: Mutex<Submissions>,
}

impl Profile {
    pub fn new(times_kernels: bool) -> Self {
        Self { kernels: times_kernels.then(Mutex::default), submissions: Mutex::default() }
    }

    pub fn is_on(&self) -> bool {
        self.kernels.is_some()
    }

    /// Adds a piece of a command. The first piece of one that is not skipped counts as the call.
    pub fn add(&self, &Command { name, bytes, .. }: &Command, is_call: bool, seconds: f64) {
        let Some(mut kernels) = self.kernels.as_ref().map(Mutex::lock) else { return };
        let kernel = kernels.entry(name).or_insert(KernelTime { name, ..Default::default() });
        kernel.calls += u64::from(is_call);
        kernel.bytes += u64::from(is_call) * bytes;
        kernel.seconds += seconds;
    }

    pub fn add_submission(&self, wait: Duration) {
        let mut all = self.submissions.lock();
        *all = Submissions { count: all.count + 1, longest: all.longest.max(wait) };
    }
}

impl Device {
    /// The time in each kernel since the last call, longest first; `None` without profiling.
    pub fn take_profile(&self) -> Option<Vec<KernelTime>> {
        let kernels = std::mem::take(&mut *self.0.profile.kernels.as_ref()?.lock());
        let mut kernels: Vec<_> = kernels.into_values().collect();
        kernels.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        Some(kernels)
    }

    /// The submissions since the last call.
    pub fn take_submissions(&self) -> Submissions {
        std::mem::take(&mut self.0.profile.submissions.lock())
    }
}
