//! Forwards log records to the host.

use std::sync::{Arc, Mutex, PoisonError};

use libc::{c_char, c_void};
use log::{LevelFilter, Log, Metadata, Record};

use super::arguments::choice;
use super::status::{boundary, c_string, voxkiln_status};
use crate::process;

/// How much a log record matters.
pub type voxkiln_log_level = i32;
/// A fault in Voxkiln or in the driver.
pub const VOXKILN_LOG_ERROR: voxkiln_log_level = 1;
/// Something that a user may want to mend, such as a GPU that cannot be used.
pub const VOXKILN_LOG_WARNING: voxkiln_log_level = 2;
/// Which device was chosen.
pub const VOXKILN_LOG_INFO: voxkiln_log_level = 3;
/// Plans, levels and pipelines.
pub const VOXKILN_LOG_DEBUG: voxkiln_log_level = 4;

/// Hears log records, on any thread that is inside the library. It must not call the library.
pub type voxkiln_log_callback = Option<
    unsafe extern "C-unwind" fn(
        user: *mut c_void,
        level: voxkiln_log_level,
        message: *const c_char,
    ),
>;

#[derive(Clone, Copy, Default)]
struct Listener {
    callback: voxkiln_log_callback,
    /// The address of its user data.
    user: usize,
    /// That of the process whose threads hold it.
    generation: usize,
}

/// A thread holds the listener while it is in the callback. A child gets a copy that none holds.
fn with_listener<T>(work: impl FnOnce(&mut Arc<Listener>) -> T) -> T {
    static LISTENER: Mutex<Option<Arc<Listener>>> = Mutex::new(None);
    let mut slot = LISTENER.lock().unwrap_or_else(PoisonError::into_inner);
    let (listener, generation) = (slot.get_or_insert_default(), process::generation());
    if listener.generation != generation {
        *listener = Arc::new(Listener { generation, ..**listener });
    }
    work(listener)
}

struct Forwarder;

impl Log for Forwarder {
    fn enabled(&self, _: &Metadata) -> bool {
        true
    }

    fn log(&self, record: &Record) {
        let listener = with_listener(|listener| listener.clone());
        let Some(callback) = listener.callback else { return };
        let user = std::ptr::with_exposed_provenance_mut(listener.user);
        let (level, message) = (record.level() as i32, c_string(record.args().to_string()));
        // SAFETY: the host keeps the callback valid until it sets another, which waits for us.
        let tell = || unsafe { callback(user, level, message.as_ptr()) };
        // The callback may wait for a lock, such as Python's, that a forking thread has.
        process::paused(|| process::call_host(tell));
    }

    fn flush(&self) {}
}

/// Sends records of `level` and graver ones to `callback`, for the whole process. Null stops that.
/// Once this returns, the callback before it is not called again. The library never prints.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_set_log_callback(
    callback: voxkiln_log_callback,
    user: *mut c_void,
    level: voxkiln_log_level,
) -> voxkiln_status {
    boundary(|| {
        let levels = [
            (VOXKILN_LOG_ERROR, LevelFilter::Error),
            (VOXKILN_LOG_WARNING, LevelFilter::Warn),
            (VOXKILN_LOG_INFO, LevelFilter::Info),
            (VOXKILN_LOG_DEBUG, LevelFilter::Debug),
        ];
        log::set_max_level(if callback.is_some() {
            choice("level", level, &levels)?
        } else {
            LevelFilter::Off
        });
        let user = user.expose_provenance();
        let new = Arc::new(Listener { callback, user, generation: process::generation() });
        let old = with_listener(|listener| std::mem::replace(listener, new));
        process::paused(|| process::wait_until(|| Arc::strong_count(&old) == 1));
        // This fails from the second call on, when the logger is in place already.
        let _ = log::set_logger(&Forwarder);
        Ok(())
    })
}
