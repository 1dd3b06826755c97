//! Hears from the C library of each fork, and of the exit.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use super::{
    COUNTS, EXITS_HERE, FORKS, FORKS_HERE, GENERATION, HAS_STUCK_LOCKS, IS_EXITING, PLACE, Place,
    wait_until,
};

/// How long a fork or an exit waits for other threads. The driver can take seconds over a kernel.
const PATIENCE: Duration = Duration::from_secs(20);

static DRIVER_USES: AtomicU64 = AtomicU64::new(0);

thread_local! {
    // What a forking thread tells its child.
    static HAVE_ALL_PAUSED: Cell<bool> = const { Cell::new(true) };
}

// SAFETY: the system calls each function of this section when it loads the library.
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
#[used]
static ON_LOAD: extern "C" fn() = on_load;

extern "C" fn on_load() {
    // SAFETY: the handlers stay mapped, as the library is never unloaded.
    unsafe { libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child)) };
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    super::glibc::watch_main_thread();
}

/// Counts a use of the driver, and keeps our exit handler ahead of its own.
///
/// The newest handler runs first, and a driver adds one as it first needs each global. So ours is
/// added again, at ever longer intervals as none can be removed.
pub(super) fn after_driver_use() {
    if (DRIVER_USES.fetch_add(1, SeqCst) + 1).is_power_of_two() {
        // SAFETY: the handler stays mapped, as the library is never unloaded.
        unsafe { libc::atexit(before_exit) };
    }
}

pub(super) extern "C" fn before_exit() {
    EXITS_HERE.set(true);
    if !IS_EXITING.swap(true, SeqCst) {
        wait_for_others(Place::Paused);
    }
}

extern "C" fn before_fork() {
    FORKS_HERE.set(true);
    FORKS.fetch_add(1, SeqCst);
    HAVE_ALL_PAUSED.set(wait_for_others(Place::Working));
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if DRIVER_USES.load(SeqCst) > 0 {
        super::glibc::count_stacks();
    }
}

extern "C" fn in_parent() {
    FORKS.fetch_sub(1, SeqCst);
    FORKS_HERE.set(false);
}

extern "C" fn in_child() {
    HAS_STUCK_LOCKS.fetch_or(!HAVE_ALL_PAUSED.get(), SeqCst);
    GENERATION.fetch_add(1, SeqCst);
    for (count, least) in COUNTS {
        count.store((PLACE.get() >= least).into(), SeqCst);
    }
    FORKS.store(0, SeqCst);
    FORKS_HERE.set(false);
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    super::glibc::hold_stacks();
}

/// Waits until no other thread is at `place` or further in, and returns whether that came about.
fn wait_for_others(place: Place) -> bool {
    let (count, _) = COUNTS.into_iter().find(|count| count.1 == place).expect("it is counted");
    let (own, start, mut is_alone) = (usize::from(PLACE.get() >= place), Instant::now(), false);
    wait_until(|| {
        is_alone = count.load(SeqCst) == own;
        is_alone || start.elapsed() > PATIENCE
    });
    is_alone
}
