//! Forwards log records to the host.

use libc::{c_char, c_void};
use log::{LevelFilter, Log, Metadata, Record};
use parking_lot::RwLock;

use super::arguments::choice;
use super::status::{boundary, c_string, voxkiln_status};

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
    unsafe extern "C" fn(user: *mut c_void, level: voxkiln_log_level, message: *const c_char),
>;

/// The callback, and the address of its user data.
struct Listener(RwLock<(voxkiln_log_callback, usize)>);

static LISTENER: Listener = Listener(RwLock::new((None, 0)));

impl Log for Listener {
    fn enabled(&self, _: &Metadata) -> bool {
        true
    }

    fn log(&self, record: &Record) {
        if let (Some(callback), user) = *self.0.read() {
            let (level, message) = (record.level() as i32, c_string(record.args().to_string()));
            // SAFETY: the host keeps the callback valid until it sets another, which waits for us.
            unsafe {
                callback(std::ptr::with_exposed_provenance_mut(user), level, message.as_ptr())
            };
        }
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
        *LISTENER.0.write() = (callback, user.expose_provenance());
        // This fails from the second call on, when the listener is in place already.
        let _ = log::set_logger(&LISTENER);
        Ok(())
    })
}
