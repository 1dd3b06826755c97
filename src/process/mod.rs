//! Keeps threads out of the driver while the process forks or exits.
//!
//! A child inherits the driver's locks as they are, and an exit destroys the driver's globals. So a
//! fork first waits until every other thread in the library has paused, and an exit until each has
//! failed its call and left. Both happen between two submissions.
//!
//! There are only atomics here, as a child could inherit a lock of ours too.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod glibc;
// Windows has no fork, and ends every other thread before it runs a library's exit handlers.
#[cfg(unix)]
mod hooks;

use std::cell::Cell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use crate::{Error, Result};

/// How often a thread looks at what it waits for.
const POLL: Duration = Duration::from_millis(1);

/// Where a thread is.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Place {
    /// In the host, perhaps in a progress callback. It can return from that without the driver.
    Outside,
    /// In a call that will need the driver again.
    Paused,
    /// In a call, and perhaps in the driver or holding a lock.
    Working,
}

thread_local! {
    static PLACE: Cell<Place> = const { Cell::new(Place::Outside) };
    // The thread that forks or exits goes on to run the host's own handlers, which may call us.
    static FORKS_HERE: Cell<bool> = const { Cell::new(false) };
    static EXITS_HERE: Cell<bool> = const { Cell::new(false) };
}

/// The threads that are paused or working, and those that are working.
static INSIDE: AtomicUsize = AtomicUsize::new(0);
static WORKING: AtomicUsize = AtomicUsize::new(0);
/// Each count, with the least place that it counts.
static COUNTS: [(&AtomicUsize, Place); 2] = [(&INSIDE, Place::Paused), (&WORKING, Place::Working)];

/// The forks that are under way.
static FORKS: AtomicUsize = AtomicUsize::new(0);
static GENERATION: AtomicUsize = AtomicUsize::new(0);
static IS_EXITING: AtomicBool = AtomicBool::new(false);
/// Whether this process was forked while a thread that did not pause was working.
static HAS_STUCK_LOCKS: AtomicBool = AtomicBool::new(false);

/// How many forks lie between this process and the one that loaded the library.
pub(crate) fn generation() -> usize {
    GENERATION.load(SeqCst)
}

/// Fails if this thread must no longer use the driver.
pub(crate) fn require_running() -> Result<()> {
    if IS_EXITING.load(SeqCst) && !EXITS_HERE.get() {
        return Err(Error::State("the process is exiting".into()));
    }
    if HAS_STUCK_LOCKS.load(SeqCst) {
        let message = "this process was forked while another thread was stuck in the driver";
        return Err(Error::State(message.into()));
    }
    Ok(())
}

/// Runs a call from the host.
pub(crate) fn enter<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
    at(Place::Working, || require_running().and_then(|()| call()))
}

/// Lets a fork or an exit go ahead, once the driver has been loaded or has run a submission.
pub(crate) fn pause() -> Result<()> {
    #[cfg(unix)]
    hooks::after_driver_use();
    paused(|| ());
    require_running()
}

/// Lets a fork go ahead during `wait`, which must not use the driver.
pub(crate) fn paused<T>(wait: impl FnOnce() -> T) -> T {
    if PLACE.get() == Place::Working { at(Place::Paused, wait) } else { wait() }
}

/// Lets a fork or an exit go ahead during `callback`. If this fails, the caller must return without
/// using the driver, even to free anything.
pub(crate) fn outside<T>(callback: impl FnOnce() -> T) -> Result<T> {
    require_running()?;
    let result = at(Place::Outside, || call_host(callback));
    require_running().map(|()| result)
}

/// Calls a host's callback. If that unwinds and does not return, the thread stops here for good.
///
/// Python ends a daemon thread so when the program ends. To unwind further would abort the process.
pub(crate) fn call_host<T>(callback: impl FnOnce() -> T) -> T {
    struct Stop;
    impl Drop for Stop {
        fn drop(&mut self) {
            move_to(Place::Outside);
            loop {
                std::thread::sleep(Duration::from_secs(3600));
            }
        }
    }
    let stop = Stop;
    let result = callback();
    std::mem::forget(stop);
    result
}

/// Sleeps until `holds`.
pub(crate) fn wait_until(mut holds: impl FnMut() -> bool) {
    while !holds() {
        std::thread::sleep(POLL);
    }
}

fn at<T>(place: Place, work: impl FnOnce() -> T) -> T {
    struct Return(Place);
    impl Drop for Return {
        fn drop(&mut self) {
            move_to(self.0);
        }
    }
    let _back = Return(PLACE.get());
    move_to(place);
    work()
}

/// A thread is counted before it looks for a fork or an exit, and those are announced before they
/// look at the counts. So one always sees the other.
fn move_to(place: Place) {
    let count_at = |place| {
        let before = PLACE.replace(place);
        for (count, least) in COUNTS {
            match (before >= least, place >= least) {
                (false, true) => count.fetch_add(1, SeqCst),
                (true, false) => count.fetch_sub(1, SeqCst),
                _ => continue,
            };
        }
    };
    count_at(place);
    while place == Place::Working && FORKS.load(SeqCst) > 0 && !FORKS_HERE.get() {
        count_at(Place::Paused);
        wait_until(|| FORKS.load(SeqCst) == 0);
        count_at(place);
    }
}
