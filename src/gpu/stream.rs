//! Records kernels in order, and runs them.

use super::backlog::{Backlog, MAX_COMMANDS, Staging};
use super::command::{Action, Groups};
use super::variant::Variant;
use super::{Device, Kernel, Ptr, SUBMISSION_SECONDS, Sizing};
use crate::shaders::gpu::Gate;
use crate::{Result, process};

/// Devices may allow no more workgroups than this along an axis.
pub(crate) const MOST_GROUPS: u32 = 65_535;
/// A longer dispatch is folded into rows of this many. See `group_index` in `prelude.glsl`.
const GROUPS_IN_ROW: u32 = 1024;

/// A stream finishes early with this many commands. The rest of the room is left for a section, of
/// which the longest is an iteration over 256 coils, with about 2,600.
const FULL: usize = MAX_COMMANDS / 4;

/// A sequence of kernels and transfers, each of which sees the effects of those before it.
///
/// Nothing is sure to have run until [`Stream::finish`] or a read returns. They run it in
/// submissions of bounded time, and cut a long kernel into parts for that.
pub struct Stream {
    /// `None` only while the stream is dropped.
    backlog: Option<Backlog>,
    /// How many [`Stream::when`] sections are open.
    depth: u32,
    pub(crate) device: Device,
}

impl Device {
    pub(crate) fn stream(&self) -> Result<Stream> {
        let idle = self.0.idle.lock().pop();
        let backlog = Some(idle.map_or_else(|| Backlog::new(&self.0), Ok)?);
        Ok(Stream { backlog, depth: 0, device: self.clone() })
    }

    /// Records on a new stream, and finishes it.
    pub(crate) fn run<T>(&self, record: impl FnOnce(&mut Stream) -> Result<T>) -> Result<T> {
        let mut stream = self.stream()?;
        let result = record(&mut stream)?;
        stream.finish()?;
        Ok(result)
    }
}

impl Stream {
    /// Runs `kernel` with at least one invocation for each point of a box of this size.
    pub(crate) fn over<K: Kernel>(&mut self, size: [u32; 3], kernel: &K) -> Result<()> {
        let variant = self.device.variant(kernel, Some(size))?;
        let counts = std::array::from_fn(|axis| size[axis].div_ceil(variant.group[axis]));
        self.direct(counts, kernel, variant)
    }

    /// Runs `kernel` with at least `count` values of `linear_index()`.
    pub(crate) fn each<K: Kernel>(&mut self, count: u32, kernel: &K) -> Result<()> {
        let variant = self.device.variant(kernel, Some([count, 1, 1]))?;
        self.direct(folded(count.div_ceil(variant.group[0])), kernel, variant)
    }

    /// Runs `kernel` with at least `count` values of `group_index()`; exactly that many up to
    /// `MOST_GROUPS`.
    pub(crate) fn groups<K: Kernel>(&mut self, count: u32, kernel: &K) -> Result<()> {
        self.grid(folded(count), kernel)
    }

    /// Runs `kernel` with this many workgroups along each axis.
    pub(crate) fn grid<K: Kernel>(&mut self, counts: [u32; 3], kernel: &K) -> Result<()> {
        // Only a team does the same work at any size.
        let variant = self.device.variant(kernel, (K::SIZING == Sizing::Team).then_some(counts))?;
        self.direct(counts, kernel, variant)
    }

    /// Runs `kernel` with the group counts that an earlier kernel left at `groups`.
    pub(crate) fn indirect<K: Kernel>(&mut self, groups: Ptr, kernel: &K) -> Result<()> {
        assert!(!self.in_section(), "a section can skip only dispatches of a fixed size");
        let variant = self.device.variant(kernel, None)?;
        self.make_room()?;
        self.backlog().held.push(groups.memory().clone());
        self.dispatch(Groups::At((groups.memory().raw, groups.offset)), kernel, variant);
        Ok(())
    }

    /// Tells the profile the least that the last kernel reads and writes: `bytes` for each of
    /// `count` elements.
    pub(crate) fn moved(&mut self, count: impl Into<u64>, bytes: u32) {
        if let Some(last) = self.backlog().commands.last_mut() {
            last.bytes += count.into() * u64::from(bytes);
        }
    }

    /// Records kernels that the device skips if the `uint` at `flag` is zero on reaching them.
    pub(crate) fn when(
        &mut self,
        flag: Ptr,
        section: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.make_room()?;
        let gate = self.backlog().commands.len();
        self.groups(1, &Gate { flag, counts: Ptr::UNUSED, first: 0, end: 0 })?;
        self.depth += 1;
        let recorded = section(self);
        self.depth -= 1;

        // Only now is it known which dispatches the gate must empty.
        let backlog = self.backlog();
        let (first, end) = (gate as u32 + 1, backlog.commands.len() as u32);
        let counts = Ptr { memory: None, offset: backlog.group_counts.address };
        backlog.encode(gate, &Gate { flag, counts, first, end });
        recorded
    }

    /// Records `step` up to this many times, for the device to skip while `running` is zero. It
    /// stops once the stream is full, but not before the first, and returns how many it recorded.
    pub(crate) fn repeat(
        &mut self,
        times: u32,
        running: Ptr,
        mut step: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<u32> {
        let mut recorded = 0;
        while recorded < times && (recorded == 0 || !self.is_full()) {
            self.when(running, &mut step)?;
            recorded += 1;
        }
        Ok(recorded)
    }

    /// Runs everything recorded so far, and waits for it.
    pub(crate) fn finish(&mut self) -> Result<()> {
        while !self.backlog().commands.is_empty() {
            self.submit()?;
        }
        Ok(())
    }

    /// Runs as much of that as fits in one submission, and waits for it.
    pub(crate) fn submit(&mut self) -> Result<()> {
        self.submit_while(|_| ())
    }

    /// The same, and the host works on staging memory that no command uses while it waits.
    pub(super) fn submit_while(&mut self, work: impl FnOnce(&mut Staging)) -> Result<()> {
        assert!(!self.in_section(), "a gate cannot run before its section's end is known");
        let device = self.device.clone();
        self.backlog().submit(&device.0, work)?;
        process::pause()
    }

    /// Whether what was recorded fills a submission, or may: a kernel's cost is not known before it
    /// has run. More steps would then save no round trip.
    pub(crate) fn is_full(&mut self) -> bool {
        let (device, backlog) = (self.device.clone(), self.backlog());
        backlog.commands.len() >= FULL || backlog.forecast(&device.0) >= SUBMISSION_SECONDS
    }

    /// The time that the device has spent on this stream.
    pub(crate) fn seconds(&mut self) -> f64 {
        self.backlog().spent
    }

    /// Whether one more submission would finish the stream.
    pub(crate) fn is_short(&mut self) -> bool {
        let device = self.device.clone();
        self.backlog().is_short(&device.0)
    }

    pub(super) fn backlog(&mut self) -> &mut Backlog {
        self.backlog.as_mut().expect("the stream is alive")
    }

    pub(super) fn make_room(&mut self) -> Result<()> {
        if !self.in_section() && self.backlog().commands.len() >= FULL {
            self.finish()?;
        }
        Ok(())
    }

    /// Whether what is recorded now may be skipped.
    pub(super) fn in_section(&self) -> bool {
        self.depth > 0
    }

    /// With no workgroups the pipeline has still been made, so that the next call does not wait.
    fn direct<K: Kernel>(&mut self, counts: [u32; 3], kernel: &K, variant: Variant) -> Result<()> {
        assert!(counts.iter().all(|&count| count <= MOST_GROUPS));
        if !counts.contains(&0) {
            self.make_room()?;
            let groups = match self.depth {
                0 => Groups::Fixed(counts),
                _ => Groups::Gated(counts, self.backlog().gated(counts)),
            };
            self.dispatch(groups, kernel, variant);
        }
        Ok(())
    }

    fn dispatch<K: Kernel>(&mut self, groups: Groups, kernel: &K, variant: Variant) {
        let Variant { pipeline, group, choice } = variant;
        let (lanes, backlog) = (group.iter().product(), self.backlog());
        // That a kernel stays inside the buffers that it is given is up to its caller and its shader.
        backlog.encode(backlog.commands.len(), kernel);
        let action = Action::Dispatch { pipeline, groups, lanes, divisible: K::DIVISIBLE, choice };
        backlog.push(K::NAME, action, 0);
    }
}

/// The workgroups along each axis, for at least `count` in all.
fn folded(count: u32) -> [u32; 3] {
    let row = if count > MOST_GROUPS { GROUPS_IN_ROW } else { count };
    [row, count.div_ceil(row.max(1)), 1]
}

impl Drop for Stream {
    fn drop(&mut self) {
        if let Some(mut backlog) = self.backlog.take() {
            backlog.discard();
            backlog.spent = 0.0;
            self.device.0.idle.lock().push(backlog);
        }
    }
}
