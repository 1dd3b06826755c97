//! Commands that have been recorded and not yet run, with the memory that they read.

use std::sync::Arc;

use super::command::{Action, Command, Groups, Place};
use super::device::Shared;
use super::memory::Memory;
use super::memory_types::Purpose;
use super::pace::{Batch, Piece};
use super::recorder::{Recorder, Timing};
use super::tuner::Wanted;
use super::{Block, Kernel};
use crate::Result;

/// The most commands in a backlog. They take one more timestamp, and Metal has room for 4,096.
pub(super) const MAX_COMMANDS: usize = 4095;
/// The most bytes in a kernel's parameters.
pub(super) const MAX_BLOCK: usize = 1024;
/// The bytes of one indirect dispatch's group counts, as a `uvec4`.
const GROUP_COUNTS: usize = 16;
/// The bytes that cross between host and device in one submission. Copying them takes several times
/// as long as submitting.
pub(super) const STAGING: usize = 4 << 20;

/// The device copies to or from one of these while the host works on the other.
pub(super) type Staging = [Memory; 2];

pub(super) struct Backlog {
    pub commands: Vec<Command>,
    /// The buffers that the commands use.
    pub held: Vec<Arc<Memory>>,
    /// The first command that has not run to its end, and how many of its parts have.
    next: (usize, u32),
    /// The device's seconds in those parts.
    partial: f64,
    /// How many commands have been forecast, and their seconds.
    forecast: (usize, f64),
    /// The device's time in the submissions so far.
    pub spent: f64,
    /// One uniform block for each command, `MAX_BLOCK` apart, which suits any device's alignment.
    blocks: Memory,
    /// One set of group counts for each command.
    pub group_counts: Memory,
    pub staging: Staging,
    recorder: Recorder,
}

impl Backlog {
    pub fn new(shared: &Shared) -> Result<Self> {
        let memory = |bytes: usize, purpose| Memory::new(&shared.heaps, bytes as u64, purpose);
        let blocks = memory(MAX_COMMANDS * MAX_BLOCK, Purpose::Parameters)?;
        Ok(Self {
            commands: Vec::new(),
            held: Vec::new(),
            next: (0, 0),
            partial: 0.0,
            forecast: (0, 0.0),
            spent: 0.0,
            recorder: Recorder::new(shared, &blocks)?,
            blocks,
            group_counts: memory(MAX_COMMANDS * GROUP_COUNTS, Purpose::Parameters)?,
            staging: [memory(STAGING, Purpose::Staging)?, memory(STAGING, Purpose::Staging)?],
        })
    }

    pub fn push(&mut self, name: &'static str, action: Action, bytes: u64) {
        assert!(self.commands.len() < MAX_COMMANDS);
        self.commands.push(Command { name, action, bytes });
    }

    /// Writes the parameters of the command at `index`.
    pub fn encode<K: Kernel>(&mut self, index: usize, kernel: &K) {
        const { assert!(K::BLOCK_SIZE <= MAX_BLOCK) };
        let bytes = &mut self.blocks.mapped()[index * MAX_BLOCK..][..K::BLOCK_SIZE];
        kernel.encode(&mut Block { bytes, held: &mut self.held });
    }

    /// Puts the next command's group counts where a gate can empty them.
    pub fn gated(&mut self, counts: [u32; 3]) -> Place {
        let (offset, counts) = (self.commands.len() * GROUP_COUNTS, bytemuck::bytes_of(&counts));
        self.group_counts.mapped()[offset..][..counts.len()].copy_from_slice(counts);
        (self.group_counts.raw, offset as u64)
    }

    /// How long all the commands will take, if none is skipped.
    pub fn forecast(&mut self, shared: &Shared) -> f64 {
        let (count, seconds) = self.forecast;
        let more = shared.pace.forecast(&self.commands[count..]);
        self.forecast = (self.commands.len(), seconds + more);
        self.forecast.1
    }

    /// Whether one submission would run all that is left.
    pub fn is_short(&self, shared: &Shared) -> bool {
        let last = self.commands.last().map(|last| (self.commands.len() - 1, last.parts()));
        self.plan(shared).pieces.last().map(|(index, parts)| (*index, parts.end)) == last
    }

    /// Makes one submission, calls `meanwhile`, and waits. `meanwhile` may touch only the staging
    /// memory that no command uses.
    pub fn submit(&mut self, shared: &Shared, meanwhile: impl FnOnce(&mut Staging)) -> Result<()> {
        let mut batch = self.plan(shared);
        while let Some(&(index, _)) = batch.pieces.first().filter(|piece| self.is_skipped(piece.0))
        {
            self.next = (index + 1, 0);
            batch = self.plan(shared);
        }
        let Some((last, parts)) = batch.pieces.last().cloned() else {
            self.discard();
            meanwhile(&mut self.staging);
            return Ok(());
        };
        let is_timed = batch.needs_timing || shared.profile.is_on();
        let meanwhile = || meanwhile(&mut self.staging);
        // SAFETY: `held` keeps the commands' buffers, and only the first piece can be a cut one,
        // whose gate was just seen to be open.
        let Timing { wait, busy, mut seconds } = unsafe {
            self.recorder.run(shared, &self.commands, &batch.pieces, is_timed, meanwhile)
        }?;
        shared.profile.add_submission(wait);
        // Some devices have no timestamps that work.
        let (total, pieces) = (busy.unwrap_or(wait.as_secs_f64()), batch.pieces.len());
        self.spent += total;
        if !is_timed {
            shared.pace.doubt(batch.pieces.iter().map(|piece| &self.commands[piece.0]), total);
        } else if busy.is_none() {
            seconds = vec![total / pieces as f64; pieces];
        }
        if busy.is_some() {
            self.tune(shared, &batch.pieces, &seconds);
        }
        for ((index, parts), seconds) in batch.pieces.into_iter().zip(seconds) {
            let (is_skipped, command) = (self.is_skipped(index), &self.commands[index]);
            if !is_skipped {
                shared.pace.learn(command, parts.clone(), seconds);
            }
            shared.profile.add(command, parts.start == 0 && !is_skipped, seconds);
        }
        let is_whole = parts.end == self.commands[last].parts();
        self.next = if is_whole { (last + 1, 0) } else { (last, parts.end) };
        if self.next.0 == self.commands.len() {
            self.discard();
        }
        Ok(())
    }

    /// Forgets what was recorded.
    pub fn discard(&mut self) {
        self.commands.clear();
        self.held.clear();
        (self.next, self.forecast) = ((0, 0), (0, 0.0));
    }

    fn plan(&self, shared: &Shared) -> Batch {
        shared.pace.plan(&self.commands, self.next.0, self.next.1)
    }

    /// Tells the tuner of the dispatches that have just run to their end. Without `seconds` for each
    /// piece, none of them is in a trial, and their forecasts will do.
    fn tune(&mut self, shared: &Shared, pieces: &[Piece], seconds: &[f64]) {
        let Some(tuner) = &shared.tuner else { return };
        for (piece, &(index, ref parts)) in pieces.iter().enumerate() {
            let choice = self.commands[index].choice().filter(|it| it.wanted != Wanted::Nothing);
            let Some(choice) = choice.filter(|_| !self.is_skipped(index)) else { continue };
            let command = &self.commands[index];
            let before = if parts.start == 0 { 0.0 } else { self.partial };
            let forecast = || shared.pace.forecast(std::slice::from_ref(command));
            self.partial = seconds.get(piece).map_or_else(forecast, |seconds| before + seconds);
            if parts.end == command.parts() && self.partial.is_finite() {
                tuner.learn(command.name, choice, self.partial);
            }
        }
    }

    /// Whether a gate that has run has emptied this command.
    fn is_skipped(&mut self, index: usize) -> bool {
        matches!(self.commands[index].action, Action::Dispatch { groups: Groups::Gated(..), .. })
            && self.group_counts.mapped()[index * GROUP_COUNTS..][..4] == [0; 4]
    }
}
