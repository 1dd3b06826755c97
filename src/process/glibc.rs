//! What a fork and an exit need that depends on how glibc works.

use std::os::unix::fs::MetadataExt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use libc::c_void;

use super::wait_until;

/// The threads that [`hold_stacks`] has made, here and in this process's ancestors.
static HOLDERS: AtomicU64 = AtomicU64::new(0);
/// The stacks of other threads at the last fork.
static STACKS: AtomicU64 = AtomicU64::new(0);

/// If this is the main thread, has its `exit` tell us first of all. glibc destroys that thread's
/// thread-locals only there, and before it runs any handler.
pub(super) fn watch_main_thread() {
    struct Watch;
    impl Drop for Watch {
        fn drop(&mut self) {
            super::hooks::before_exit();
        }
    }
    thread_local!(static WATCH: Watch = const { Watch });
    // SAFETY: the call takes no argument.
    if unsafe { libc::syscall(libc::SYS_gettid) } as u32 == std::process::id() {
        WATCH.with(|_| ());
    }
}

/// Notes how many stacks the next child will inherit from other threads.
pub(super) fn count_stacks() {
    // The folder has a link for each thread, and two more.
    let others = std::fs::metadata("/proc/self/task").map_or(0, |it| it.nlink().saturating_sub(3));
    STACKS.store(others + HOLDERS.load(SeqCst), SeqCst);
}

/// Keeps a new child from using or freeing the stacks of its parent's threads.
///
/// Mesa's exit handler joins its threads, in a child too. A thread's record lies in its stack, which
/// glibc gives to the child's next thread, or unmaps. Then the exit hangs or crashes. So each stack
/// first goes to a thread that ends at once, and that nobody but Mesa joins.
pub(super) fn hold_stacks() {
    extern "C" fn end(nothing: *mut c_void) -> *mut c_void {
        nothing
    }
    let start = |_| {
        let mut thread = 0;
        // SAFETY: null asks for the default attributes, as Mesa does, and `end` reads nothing.
        let status = unsafe {
            libc::pthread_create(&mut thread, std::ptr::null(), end, std::ptr::null_mut())
        };
        (status == 0).then_some(thread)
    };
    let count = STACKS.load(SeqCst);
    HOLDERS.store(count, SeqCst);
    // The host expects a child with one thread. One that has ended has no clock.
    for thread in Vec::from_iter((0..count).map_while(start)) {
        // SAFETY: the thread has not been joined, so its record is there.
        wait_until(|| unsafe { libc::pthread_getcpuclockid(thread, &mut 0) } != 0);
    }
}
