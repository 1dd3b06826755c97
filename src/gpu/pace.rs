//! Learns how long commands take on a device, and so how many of them fit in one submission.

use std::collections::HashMap;
use std::ops::Range;

use ash::vk;
use parking_lot::Mutex;

use super::DeviceKind;
use super::command::{Action, Command};
use super::tuner::{Choice, Wanted};

/// Windows resets a GPU that stays busy for 2 s, and the viewer draws on the same GPU. This leaves
/// room for a part of a kernel that has more than its share of the work.
pub(crate) const SUBMISSION_SECONDS: f64 = 0.05;
/// A large command of unknown cost first runs this share of its parts alone.
const PROBED_SHARE: u32 = 16;
/// Shorter submissions are not timed again, as timestamps cost a fast GPU a little.
const WORTH_TIMING: f64 = 0.005;
/// Costs are forgotten beyond this many, as each image size brings its own.
const MOST_COSTS: usize = 4096;

/// A command's name, pipeline and size.
type Key = (&'static str, vk::Pipeline, u64);

/// The seconds of a whole command, at the pace of the parts that ran last, and of its first parts.
#[derive(Clone, Copy)]
struct Cost {
    latest: f64,
    opening: f64,
}

impl Cost {
    /// A kernel may end in workgroups with nothing to do, which say nothing of its next beginning.
    fn after(self, done: u32) -> f64 {
        if done == 0 { self.latest.max(self.opening) } else { self.latest }
    }
}

pub(super) struct Pace {
    seconds: Mutex<HashMap<Key, Cost>>,
    /// A command of at least this size could fill a submission.
    large: u64,
}

/// Some parts of the command at an index.
pub(super) type Piece = (usize, Range<u32>);

/// What one submission runs.
#[derive(Default)]
pub(super) struct Batch {
    pub pieces: Vec<Piece>,
    pub needs_timing: bool,
}

impl Pace {
    pub fn new(kind: DeviceKind) -> Self {
        let large = match kind {
            DeviceKind::Discrete => 1 << 22,
            DeviceKind::Integrated | DeviceKind::Other => 1 << 17,
            DeviceKind::Software => 1 << 11,
        };
        Self { seconds: Mutex::default(), large }
    }

    /// The next submission, from part `done` of the command at `first`. Only that command can be
    /// cut, so every gate before a cut one has run.
    pub fn plan(&self, commands: &[Command], first: usize, mut done: u32) -> Batch {
        let (known, mut batch, mut spent) = (self.seconds.lock(), Batch::default(), 0.0);
        for (index, command) in commands.iter().enumerate().skip(first) {
            let parts = command.parts();
            let cost = key(command).map_or(Some(0.0), |key| Some(known.get(&key)?.after(done)));
            let each = cost.unwrap_or(0.0) / f64::from(parts);
            let fitting = match cost {
                None if command.size() >= Some(self.large) => parts / PROBED_SHARE,
                _ if each == 0.0 => parts,
                _ => ((SUBMISSION_SECONDS - spent) / each) as u32,
            };
            let is_last = fitting < parts - done;
            if is_last && index > first {
                break;
            }
            let end = if is_last { done + fitting.max(1) } else { parts };
            spent += each * f64::from(end - done);
            batch.pieces.push((index, done..end));
            let is_trial = command.choice().is_some_and(|it| it.wanted == Wanted::Measurement);
            batch.needs_timing |= cost.is_none() || spent > WORTH_TIMING || is_trial;
            if is_last {
                break;
            }
            done = 0;
        }
        batch
    }

    /// How long some commands will take, which is for ever if one has not been timed.
    pub fn forecast(&self, commands: &[Command]) -> f64 {
        let known = self.seconds.lock();
        let cost = |key| known.get(&key).map_or(f64::INFINITY, |cost| cost.after(0));
        commands.iter().filter_map(key).map(cost).sum()
    }

    /// Hears that commands which seemed too quick to time took this long. Their data may have grown.
    pub fn doubt<'a>(&self, commands: impl Iterator<Item = &'a Command>, seconds: f64) {
        if seconds > SUBMISSION_SECONDS {
            let mut known = self.seconds.lock();
            for key in commands.filter_map(key) {
                known.remove(&key);
            }
        }
    }

    /// Hears that some parts of a command took this long.
    pub fn learn(&self, command: &Command, parts: Range<u32>, seconds: f64) {
        let Some(key) = key(command) else { return };
        let mut known = self.seconds.lock();
        if known.len() >= MOST_COSTS {
            known.clear();
        }
        let share = parts.len() as f64 / f64::from(command.parts());
        let whole = seconds / share;
        // A light stretch of a kernel says little about the next one, so a cost falls by steps.
        let kept = (1.0 - share) / 2.0;
        let cost = known.entry(key).or_insert(Cost { latest: whole, opening: whole });
        cost.latest = whole.max(kept * cost.latest);
        if parts.start == 0 {
            cost.opening = whole;
        }
    }
}

fn key(command: &Command) -> Option<Key> {
    // One cost serves every size of workgroup, so that trying another needs no probe.
    if let Some(Choice { pipeline, extent, .. }) = command.choice() {
        return Some((command.name, pipeline, extent.into_iter().map(u64::from).product()));
    }
    let pipeline = match command.action {
        Action::Dispatch { pipeline, .. } => pipeline,
        _ => vk::Pipeline::null(),
    };
    Some((command.name, pipeline, command.size()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fill(name: &'static str, mebibytes: u64) -> Command {
        let action = Action::Fill { buffer: vk::Buffer::null(), bytes: mebibytes << 20, word: 0 };
        Command { name, action, bytes: 0 }
    }

    #[test]
    fn probes_a_large_command_and_then_cuts_it_to_fit() {
        let (pace, commands) = (Pace::new(DeviceKind::Software), [fill("a", 64), fill("b", 1)]);
        assert_eq!(pace.plan(&commands, 0, 0).pieces, [(0, 0..4)]);
        pace.learn(&commands[0], 0..4, 4.0 * SUBMISSION_SECONDS / 10.5);
        pace.learn(&commands[1], 0..1, 0.1 * SUBMISSION_SECONDS);
        assert_eq!(pace.plan(&commands, 0, 4).pieces, [(0, 4..14)]);
        assert_eq!(pace.plan(&commands, 0, 60).pieces, [(0, 60..64), (1, 0..1)]);
    }

    #[test]
    fn cuts_a_command_again_after_its_idle_end() {
        let (pace, commands) = (Pace::new(DeviceKind::Software), [fill("a", 64)]);
        pace.learn(&commands[0], 0..4, 4.0 * SUBMISSION_SECONDS / 10.5);
        pace.learn(&commands[0], 4..64, 0.01 * SUBMISSION_SECONDS);
        assert_eq!(pace.plan(&commands, 0, 0).pieces, [(0, 0..10)]);
    }

    #[test]
    fn probes_again_once_a_quick_command_has_been_slow() {
        let (pace, commands) = (Pace::new(DeviceKind::Software), [fill("a", 64)]);
        pace.learn(&commands[0], 0..64, WORTH_TIMING / 2.0);
        pace.doubt(commands.iter(), WORTH_TIMING);
        assert!(!pace.plan(&commands, 0, 0).needs_timing);
        pace.doubt(commands.iter(), 2.0 * SUBMISSION_SECONDS);
        assert_eq!(pace.plan(&commands, 0, 0).pieces, [(0, 0..4)]);
    }

    #[test]
    fn ends_a_submission_before_the_command_that_would_overfill_it() {
        let (pace, commands) = (Pace::new(DeviceKind::Software), [0; 5].map(|_| fill("a", 8)));
        pace.learn(&commands[0], 0..8, 0.3 * SUBMISSION_SECONDS);
        assert_eq!(pace.plan(&commands, 0, 0).pieces, [(0, 0..8), (1, 0..8), (2, 0..8)]);
    }
}
