//! Chooses workgroup sizes by timing the dispatches that jobs make anyway.
//!
//! Every size gives the same bits, so a kernel is never run twice. Once it has run for long enough
//! to repay their compilation, the sizes take turns on dispatches of one extent. The default stays
//! unless another size clearly wins every round.

use std::collections::HashMap;

use ash::vk;
use parking_lot::Mutex;

use super::kernel::{Sizing, Workgroups};

/// A kernel is tried once it has run for this many times what the trial will spend on compiling,
/// which a gain of a tenth then repays in as long again.
const PAYBACK: f64 = 10.0;
/// Seconds. A driver's cache may have had the default size, and not have the others.
const QUICKEST_COMPILATION: f64 = 0.02;
/// Seconds. A shorter dispatch mostly times the barrier after it.
const SHORTEST_DISPATCH: f64 = 20e-6;
/// The dispatches in one size's turn. Those of one extent may differ in a cycle, such as a filter's
/// three axes, and this is a multiple of the usual cycles.
const TURN: usize = 12;
const ROUNDS: usize = 3;
/// A size wins a round if it takes at most this share of the default's time.
const CLEAR_WIN: f64 = 0.95;

/// A kernel with its constants, whose workgroups may have several sizes.
#[derive(Clone, Copy)]
pub(super) struct Tunable {
    /// With the default size.
    pub pipeline: vk::Pipeline,
    /// The seconds that this took to make.
    pub compilation: f64,
    pub sizing: Sizing,
}

/// The size that one dispatch was given.
#[derive(Clone, Copy)]
pub(super) struct Choice {
    /// The kernel's, with the default size.
    pub pipeline: vk::Pipeline,
    /// The dispatch's elements or, for a team, its workgroups.
    pub extent: [u32; 3],
    pub lanes: u32,
    pub wanted: Wanted,
}

/// What [`Tuner::learn`] should hear of a dispatch.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wanted {
    Nothing,
    Estimate,
    Measurement,
}

pub(super) struct Tuner {
    /// One for each of some pipelines, so they grow no more than those do.
    kernels: Mutex<HashMap<vk::Pipeline, State>>,
    most_lanes: u32,
}

enum State {
    Open(Search),
    /// With these invocations.
    Settled(u32),
}

struct Search {
    /// The default comes first.
    sizes: Vec<u32>,
    /// The seconds in other dispatches after which a trial begins. One whose extent has stopped
    /// coming makes way for another after as long again.
    patience: f64,
    spent: f64,
    trial: Option<Trial>,
}

struct Trial {
    extent: [u32; 3],
    /// How many dispatches it has been offered.
    offered: usize,
    /// For each size, up to `ROUNDS` turns.
    seconds: Vec<Vec<f64>>,
}

impl Tuner {
    pub fn new(most_lanes: u32) -> Self {
        Self { kernels: Mutex::default(), most_lanes }
    }

    pub fn choose(&self, kernel: Tunable, extent: [u32; 3]) -> Choice {
        let mut kernels = self.kernels.lock();
        let (lanes, wanted) =
            match kernels.entry(kernel.pipeline).or_insert_with(|| self.open(kernel)) {
                State::Settled(lanes) => (*lanes, Wanted::Nothing),
                State::Open(Search { sizes, trial: Some(trial), .. }) if trial.extent == extent => {
                    (sizes[trial.next()], Wanted::Measurement)
                }
                State::Open(search) => (search.sizes[0], Wanted::Estimate),
            };
        Choice { pipeline: kernel.pipeline, extent, lanes, wanted }
    }

    /// Hears how long all of a dispatch took, which was not skipped.
    pub fn learn(&self, name: &str, choice: Choice, seconds: f64) {
        let mut kernels = self.kernels.lock();
        if let Some(State::Open(search)) = kernels.get_mut(&choice.pipeline)
            && let Some(lanes) = search.learn(choice, seconds)
        {
            kernels.insert(choice.pipeline, State::Settled(lanes));
            drop(kernels);
            log::debug!("{name} keeps workgroups of {lanes}");
        }
    }

    /// Keeps the default size for good.
    pub fn give_up(&self, kernel: Tunable) {
        self.kernels.lock().insert(kernel.pipeline, State::Settled(Workgroups::DEFAULT_LANES));
    }

    fn open(&self, kernel: Tunable) -> State {
        let others = kernel.sizing.other_lanes().iter().filter(|&&lanes| lanes <= self.most_lanes);
        let sizes: Vec<_> = [Workgroups::DEFAULT_LANES].iter().chain(others).copied().collect();
        let compilation = (sizes.len() - 1) as f64 * kernel.compilation.max(QUICKEST_COMPILATION);
        match sizes[..] {
            [only] => State::Settled(only),
            _ => State::Open(Search {
                sizes,
                patience: PAYBACK * compilation,
                spent: 0.0,
                trial: None,
            }),
        }
    }
}

impl Search {
    /// Returns the best size, once that is known.
    fn learn(&mut self, choice: Choice, seconds: f64) -> Option<u32> {
        if let Some(trial) = self.trial.as_mut().filter(|trial| trial.extent == choice.extent) {
            let own = &mut trial.seconds[self.sizes.iter().position(|&it| it == choice.lanes)?];
            if choice.wanted == Wanted::Measurement && own.len() < ROUNDS * TURN {
                own.push(seconds);
                self.spent = 0.0;
            }
            return trial.winner().map(|index| self.sizes[index]);
        }
        if seconds >= SHORTEST_DISPATCH {
            self.spent += seconds;
            // The extents that take the most time are the likeliest to be the one that does this.
            if self.spent >= self.patience {
                let seconds = vec![Vec::new(); self.sizes.len()];
                self.trial = Some(Trial { extent: choice.extent, offered: 0, seconds });
                self.spent = 0.0;
            }
        }
        None
    }
}

impl Trial {
    /// The index of the size whose turn it is. Turns go back and forth, so that a device that is
    /// warming up favours none. A size that has been timed enough passes its turn on.
    fn next(&mut self) -> usize {
        let (count, turn) = (self.seconds.len(), self.offered / TURN);
        self.offered += 1;
        let due = (turn % (2 * count)).min(2 * count - 1 - turn % (2 * count));
        let mut order = (due..count).chain(0..due);
        order.find(|&index| self.seconds[index].len() < ROUNDS * TURN).unwrap_or(0)
    }

    /// The index of the size to keep, once every round is complete.
    fn winner(&self) -> Option<usize> {
        if self.seconds.iter().any(|seconds| seconds.len() < ROUNDS * TURN) {
            return None;
        }
        // The slowest dispatch of a turn may have waited for the viewer's drawing.
        let total =
            |turn: &[f64]| turn.iter().sum::<f64>() - turn.iter().copied().fold(0.0, f64::max);
        let turns = |index: usize| self.seconds[index].chunks(TURN).map(total);
        let wins =
            |&index: &usize| turns(index).zip(turns(0)).all(|(own, usual)| own < CLEAR_WIN * usual);
        let winners = (1..self.seconds.len()).filter(wins);
        Some(winners.min_by(|&a, &b| turns(a).sum::<f64>().total_cmp(&turns(b).sum())).unwrap_or(0))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    const MILLISECOND: f64 = 1e-3;
    const LINE: Tunable =
        Tunable { pipeline: vk::Pipeline::null(), compilation: 0.05, sizing: Sizing::Line };
    /// Dispatches of a millisecond that are enough for any trial.
    const ENOUGH: usize = 3000;

    /// Makes dispatches, for whose index and size `seconds` gives a time unless they are skipped.
    /// Returns their sizes.
    fn run(
        tuner: &Tuner,
        (kernel, extent, count): (Tunable, u32, usize),
        seconds: impl Fn(usize, u32) -> Option<f64>,
    ) -> Vec<u32> {
        let dispatch = |index| {
            let choice = tuner.choose(kernel, [extent, 1, 1]);
            seconds(index, choice.lanes).inspect(|&seconds| tuner.learn("", choice, seconds));
            choice.lanes
        };
        (0..count).map(dispatch).collect()
    }

    /// The size that is kept, given milliseconds.
    fn settled(milliseconds: impl Fn(usize, u32) -> Option<f64>) -> u32 {
        let tuner = Tuner::new(1024);
        run(&tuner, (LINE, 1, ENOUGH), |index, lanes| {
            Some(milliseconds(index, lanes)? * MILLISECOND)
        });
        let choice = tuner.choose(LINE, [2, 1, 1]);
        assert!(choice.wanted == Wanted::Nothing);
        choice.lanes
    }

    /// Milliseconds for 64, 128 and 256 invocations.
    fn of(lanes: u32, times: [f64; 3]) -> f64 {
        times[(lanes / 64).ilog2() as usize]
    }

    #[test]
    fn keeps_the_quickest_size_if_its_gain_is_clear() {
        for (times, best) in
            [([0.8, 1.0, 0.9], 64), ([0.9, 1.0, 0.8], 256), ([0.97, 1.0, 2.0], 128)]
        {
            assert_eq!(settled(|_, lanes| Some(of(lanes, times))), best);
        }
    }

    #[test]
    fn tries_no_size_before_that_repays_its_compilation() {
        let first_trial = |compilation, seconds| {
            let sizes =
                run(&Tuner::new(1024), (Tunable { compilation, ..LINE }, 1, 50_000), |_, _| {
                    Some(seconds)
                });
            sizes.iter().position(|&lanes| lanes != 128)
        };
        assert!(matches!(first_trial(0.05, MILLISECOND), Some(1000..1020)));
        assert!(matches!(first_trial(0.0, MILLISECOND), Some(400..420)));
        assert_eq!(first_trial(0.0, 0.9 * SHORTEST_DISPATCH), None);
    }

    #[test]
    fn is_not_misled_by_cycles_drift_or_interruptions() {
        for start in 0..TURN {
            assert_eq!(settled(|index, _| Some([1.0, 5.0, 2.0][(start + index) % 3])), 128);
            assert_eq!(
                settled(|index, _| Some(1.0 + 99.0 * 0.98f64.powi((start + index) as i32))),
                128
            );
            let drawing = |index| if (start + index) % 29 == 0 { 8.0 } else { 0.0 };
            assert_eq!(
                settled(|index, lanes| Some(of(lanes, [1.0, 1.0, 0.8]) + drawing(index))),
                256
            );
        }
    }

    #[test]
    fn settles_although_dispatches_are_skipped() {
        let time = |index, lanes| (index % 72 < 40).then_some(of(lanes, [1.0, 1.0, 0.8]));
        assert_eq!(settled(time), 256);
    }

    #[test]
    fn compares_one_extent_and_moves_on_when_it_stops_coming() {
        let tuner = Tuner::new(1024);
        run(&tuner, (LINE, 1, 1020), |_, _| Some(MILLISECOND));
        let sizes = run(&tuner, (LINE, 2, ENOUGH), |_, lanes| {
            Some(of(lanes, [1.8, 2.0, 2.0]) * MILLISECOND)
        });
        assert!(sizes[..490].iter().all(|&lanes| lanes == 128));
        assert_eq!(sizes[ENOUGH - 1], 64);
    }

    #[test]
    fn tries_only_what_the_kernel_and_the_device_allow() {
        let tried = |sizing, most_lanes| {
            let kernel = Tunable { sizing, ..LINE };
            let sizes = run(&Tuner::new(most_lanes), (kernel, 1, ENOUGH), |_, _| Some(MILLISECOND));
            Vec::from_iter(BTreeSet::from_iter(sizes))
        };
        assert_eq!(tried(Sizing::Tile, 128), [64, 128]);
        assert_eq!(tried(Sizing::Team, 1024), [128, 256]);
        assert_eq!(tried(Sizing::Team, 128), [128]);
    }
}
