//! Typed arrays in device memory, and pointers into them.

use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;

use super::Device;
use super::memory::Memory;
use super::memory_types::Purpose;
use crate::Result;

/// An array on a device. Clones refer to the same memory.
#[derive(Clone)]
pub struct Buffer<T> {
    pub(super) memory: Arc<Memory>,
    len: usize,
    element: PhantomData<T>,
}

impl Device {
    /// Whether one buffer may have this many bytes.
    pub(crate) fn holds(&self, bytes: u64) -> bool {
        bytes <= self.0.core.adapter.largest_buffer()
    }

    /// An array of `len` undefined elements.
    pub fn buffer<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let bytes = (len as u64).saturating_mul(size_of::<T>() as u64);
        let memory = Memory::new(&self.0.heaps, bytes, Purpose::Buffers)?;
        Ok(Buffer { memory: Arc::new(memory), len, element: PhantomData })
    }
}

impl<T: Pod> Buffer<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(crate) fn bytes(&self) -> u64 {
        (self.len * size_of::<T>()) as u64
    }

    /// The same bytes as elements of another type.
    pub fn cast<U: Pod>(&self) -> Buffer<U> {
        let len = self.len * size_of::<T>() / size_of::<U>();
        Buffer { memory: self.memory.clone(), len, element: PhantomData }
    }

    /// Whether both refer to the same memory.
    pub fn aliases<U>(&self, other: &Buffer<U>) -> bool {
        Arc::ptr_eq(&self.memory, &other.memory)
    }

    pub(crate) fn ptr(&self) -> Ptr<'_> {
        self.at(0)
    }

    /// A pointer to the element at `index`.
    pub(crate) fn at(&self, index: usize) -> Ptr<'_> {
        assert!(index <= self.len);
        Ptr { memory: Some(&self.memory), offset: (index * size_of::<T>()) as u64 }
    }

    /// A pointer to the member of the first element that starts at byte `offset`.
    pub(crate) fn member(&self, offset: usize) -> Ptr<'_> {
        assert!(offset < size_of::<T>());
        Ptr { memory: Some(&self.memory), offset: offset as u64 }
    }
}

/// A place in a buffer, as a kernel's parameter.
#[derive(Clone, Copy)]
pub(crate) struct Ptr<'a> {
    /// Without it, `offset` is the address of memory that a stream owns, or null.
    pub(super) memory: Option<&'a Arc<Memory>>,
    pub(super) offset: u64,
}

impl<'a> Ptr<'a> {
    /// For a parameter that the chosen variant of a kernel does not touch.
    pub const UNUSED: Self = Self { memory: None, offset: 0 };

    pub(super) fn memory(self) -> &'a Arc<Memory> {
        self.memory.expect("the pointer is in use")
    }
}
