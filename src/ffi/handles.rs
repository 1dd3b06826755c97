//! What a host's handles stand for.
//!
//! A handle is a number that is never used again, and not an address. A call looks it up and holds
//! the object until it returns. So a handle can be destroyed at any time, on any thread, and one that
//! is stale is told from one that is alive. The table is never dropped.

use std::any::Any;
use std::collections::BTreeMap;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::Deref;
use std::sync::{Arc, PoisonError};

use parking_lot::{Mutex, MutexGuard};

use super::arguments::{put, required};
use super::status::boundary;
use crate::{Error, Result, process};

/// Handles look like aligned addresses past the first pages, for languages that check pointers.
const FIRST: usize = 1 << 16;
const STEP: usize = 16;

struct Entry {
    object: Arc<dyn Any + Send + Sync>,
    /// That of the process which made it. The driver's threads are not in any other.
    generation: usize,
}

struct Table {
    entries: BTreeMap<usize, Entry>,
    next: usize,
}

/// Only a working thread has the lock, so a fork never finds it taken.
fn table() -> std::sync::MutexGuard<'static, Table> {
    static TABLE: std::sync::Mutex<Table> =
        std::sync::Mutex::new(Table { entries: BTreeMap::new(), next: FIRST });
    TABLE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Like [`put`], for a new handle.
pub(super) fn put_handle<T: Any + Send + Sync>(
    place: Option<&mut MaybeUninit<*mut T>>,
    name: &str,
    make: impl FnOnce() -> Result<T>,
) -> Result<()> {
    put(place, name, || {
        let entry = Entry { object: Arc::new(make()?), generation: process::generation() };
        let mut table = table();
        let number = table.next;
        table.next += STEP;
        table.entries.insert(number, entry);
        Ok(std::ptr::without_provenance_mut(number))
    })
}

/// Ends a handle, if it is alive. Its object goes once no call holds it. One that came through a
/// fork is left alone.
pub(super) fn destroy<T: Any + Send + Sync>(handle: *mut T) {
    boundary(|| {
        if let Ok(_last) = held(handle, "handle") {
            table().entries.remove(&handle.addr());
        }
        Ok(())
    });
}

/// An object that a call is using.
pub(super) struct Held<T> {
    object: ManuallyDrop<Arc<T>>,
    number: usize,
    generation: usize,
    name: &'static str,
}

/// Looks up the argument `name`.
pub(super) fn held<T: Any + Send + Sync>(handle: *const T, name: &'static str) -> Result<Held<T>> {
    required(held_unless_null(handle, name)?, name)
}

/// The same, for an argument that may be null.
pub(super) fn held_unless_null<T: Any + Send + Sync>(
    handle: *const T,
    name: &'static str,
) -> Result<Option<Held<T>>> {
    if handle.is_null() {
        return Ok(None);
    }
    let number = handle.addr();
    let Ok(object) = table().find(number, name)?.object.clone().downcast() else {
        return Err(Error::Argument(format!("{name} is a handle of another kind")));
    };
    let generation = process::generation();
    Ok(Some(Held { object: ManuallyDrop::new(object), number, generation, name }))
}

impl Table {
    fn find(&self, number: usize, name: &str) -> Result<&Entry> {
        match self.entries.get(&number) {
            Some(entry) if entry.generation == process::generation() => Ok(entry),
            Some(_) => Err(Error::State(format!(
                "{name} was made before a fork, and only the parent can use it; make a new device in \
                 the child"
            ))),
            None if (FIRST..self.next).contains(&number) && number.is_multiple_of(STEP) => {
                Err(Error::State(format!("{name} has been destroyed")))
            }
            None => Err(Error::Argument(format!("{name} is not a handle"))),
        }
    }
}

impl<T> Held<T> {
    /// Calls a host's callback, which may destroy the handle, fork, or outlast the process. Then this
    /// fails, and so does every later try, without the callback.
    pub fn call_back<R>(&self, callback: impl FnOnce() -> R) -> Result<R> {
        let require_alive = || table().find(self.number, self.name).map(drop);
        require_alive()?;
        let result = process::outside(callback)?;
        require_alive().map(|()| result)
    }
}

impl<T> Deref for Held<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.object
    }
}

impl<T> Drop for Held<T> {
    /// This may be the object's last holder, and to free it takes the driver.
    fn drop(&mut self) {
        if self.generation == process::generation() && process::require_running().is_ok() {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.object) };
        }
    }
}

/// An object that has one user at a time.
pub(super) trait Context: Any + Send + Sync {
    const NAME: &'static str;
    type Inner;

    fn inner(&self) -> &Mutex<Self::Inner>;
}

/// Looks up a context.
pub(super) fn context<T: Context>(handle: *const T) -> Result<Held<T>> {
    held(handle, T::NAME)
}

impl<T: Context> Held<T> {
    /// Takes it for one call. A second user gets an error, as waiting could deadlock a callback.
    pub fn lock(&self) -> Result<MutexGuard<'_, T::Inner>> {
        let inner = self.inner().try_lock();
        inner.ok_or_else(|| Error::State(format!("{} is in use by another call", self.name)))
    }
}
