//! Fills and copies buffers, and moves data between host and device.

use std::ops::Range;
use std::slice::{from_raw_parts, from_raw_parts_mut};

use ash::vk;
use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::backlog::STAGING;
use super::command::{Action, Place};
use super::{Buffer, Device, Stream};
use crate::Result;

/// The most bytes that Vulkan copies into a command buffer.
const INLINE_BYTES: usize = 65_536;

impl Device {
    /// A new buffer that holds `data`.
    pub fn upload<T: Pod>(&self, data: &[T]) -> Result<Buffer<T>> {
        let buffer = self.buffer(data.len())?;
        self.write(&buffer, data)?;
        Ok(buffer)
    }

    /// Replaces all of `buffer` with `data`.
    pub fn write<T: Pod>(&self, buffer: &Buffer<T>, data: &[T]) -> Result<()> {
        assert_eq!(buffer.len(), data.len());
        self.stream()?.write_rows(buffer, 1, |rows, staged| staged.copy_from_slice(&data[rows]))
    }

    /// Copies all of `buffer` to `data`.
    pub fn read<T: Pod>(&self, buffer: &Buffer<T>, data: &mut [T]) -> Result<()> {
        assert_eq!(buffer.len(), data.len());
        self.stream()?.read_rows(buffer, 1, |rows, staged| data[rows].copy_from_slice(staged))
    }

    /// A new buffer that holds what `source` does.
    pub fn duplicate<T: Pod>(&self, source: &Buffer<T>) -> Result<Buffer<T>> {
        let target = self.buffer(source.len())?;
        self.run(|stream| stream.copy(source, &target))?;
        Ok(target)
    }

    /// The contents of `buffer`.
    pub fn download<T: Pod>(&self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        self.stream()?.download(buffer)
    }
}

impl Stream {
    /// Sets every 32-bit word of `buffer`.
    pub(crate) fn fill<T: Pod>(&mut self, buffer: &Buffer<T>, word: u32) -> Result<()> {
        let bytes = buffer.bytes().max(1).next_multiple_of(4);
        let buffer = self.hold(buffer)?;
        self.backlog().push("gpu/fill", Action::Fill { buffer, bytes, word }, bytes);
        Ok(())
    }

    /// Replaces all of `target` with what `source` holds.
    pub(crate) fn copy<T: Pod>(&mut self, source: &Buffer<T>, target: &Buffer<T>) -> Result<()> {
        assert!(source.len() == target.len() && !source.is_empty() && !source.aliases(target));
        let (from, to) = (self.hold(source)?, target.memory.raw);
        self.backlog().held.push(target.memory.clone());
        self.transfer("gpu/copy", (from, 0), (to, 0), source.bytes());
        Ok(())
    }

    /// A new buffer of `len` zeros.
    pub(crate) fn zeros<T: Pod>(&mut self, len: usize) -> Result<Buffer<T>> {
        let buffer = self.device.buffer(len)?;
        self.fill(&buffer, 0)?;
        Ok(buffer)
    }

    /// A new buffer that will hold `data`: at most 64 KB, in whole 32-bit words.
    pub(crate) fn constant<T: Pod>(&mut self, data: &[T]) -> Result<Buffer<T>> {
        let buffer = self.device.buffer(data.len())?;
        self.update(&buffer, data)?;
        Ok(buffer)
    }

    /// Replaces all of `buffer` with `data`: at most 64 KB, in whole 32-bit words.
    pub(crate) fn update<T: Pod>(&mut self, buffer: &Buffer<T>, data: &[T]) -> Result<()> {
        assert_eq!(buffer.len(), data.len());
        let data = cast_slice(data).to_vec();
        assert!((1..=INLINE_BYTES).contains(&data.len()) && data.len().is_multiple_of(4));
        let action = Action::Update { buffer: self.hold(buffer)?, data };
        self.backlog().push("gpu/upload", action, 0);
        Ok(())
    }

    /// Finishes, and returns the one element of `buffer`.
    pub(crate) fn get<T: Pod>(&mut self, buffer: &Buffer<T>) -> Result<T> {
        assert_eq!(buffer.len(), 1);
        Ok(self.download(buffer)?[0])
    }

    /// Finishes, and returns the contents of `buffer`.
    pub(crate) fn download<T: Pod>(&mut self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        let mut data = Vec::with_capacity(buffer.len());
        self.read_rows(buffer, 1, |_, staged| data.extend_from_slice(staged))?;
        Ok(data)
    }

    /// Finishes, and returns the contents of two buffers of under 1 MiB, in one round trip.
    pub(crate) fn download_both<T: Pod, U: Pod>(
        &mut self,
        first: &Buffer<T>,
        second: &Buffer<U>,
    ) -> Result<(Vec<T>, Vec<U>)> {
        if first.memory.shared().is_some() || second.memory.shared().is_some() {
            return Ok((self.download(first)?, self.download(second)?));
        }
        let (staging, middle) = (self.backlog().staging.raw, STAGING / 2);
        let from = (self.hold(second)?, 0);
        self.transfer("gpu/download", from, (staging, middle as u64), second.bytes());
        let first = self.download(first)?;
        let staged = &self.backlog().staging.mapped()[middle..][..second.bytes() as usize];
        Ok((first, cast_slice(staged).to_vec()))
    }

    /// Fills `buffer`, as rows of `width` elements, from `source`, which is asked for one range of
    /// rows after another. Finishes.
    pub(crate) fn write_rows<T: Pod>(
        &mut self,
        buffer: &Buffer<T>,
        width: usize,
        mut source: impl FnMut(Range<usize>, &mut [T]),
    ) -> Result<()> {
        if let Some(start) = self.share(buffer)? {
            // SAFETY: the memory has this many elements, and whoever writes to a buffer has it alone.
            source(0..buffer.len() / width, unsafe { from_raw_parts_mut(start, buffer.len()) });
            return Ok(());
        }
        for (rows, offset, bytes) in pieces(buffer, width) {
            let (raw, staging) = (self.hold(buffer)?, &mut self.backlog().staging);
            source(rows, cast_slice_mut(&mut staging.mapped()[..bytes]));
            let staging = staging.raw;
            self.transfer("gpu/upload", (staging, 0), (raw, offset), bytes as u64);
            self.finish()?;
        }
        Ok(())
    }

    /// Finishes, and hands `buffer`, as rows of `width` elements, to `sink`, one range of rows
    /// after another.
    pub(crate) fn read_rows<T: Pod>(
        &mut self,
        buffer: &Buffer<T>,
        width: usize,
        mut sink: impl FnMut(Range<usize>, &[T]),
    ) -> Result<()> {
        if let Some(start) = self.share(buffer)? {
            // SAFETY: the memory has this many elements, and nobody writes to a buffer that is read.
            sink(0..buffer.len() / width, unsafe { from_raw_parts(start, buffer.len()) });
            return Ok(());
        }
        for (rows, offset, bytes) in pieces(buffer, width) {
            let (raw, staging) = (self.hold(buffer)?, self.backlog().staging.raw);
            self.transfer("gpu/download", (raw, offset), (staging, 0), bytes as u64);
            self.finish()?;
            sink(rows, cast_slice(&self.backlog().staging.mapped()[..bytes]));
        }
        Ok(())
    }

    /// Finishes and returns the buffer's start, if the host can reach it directly.
    fn share<T>(&mut self, buffer: &Buffer<T>) -> Result<Option<*mut T>> {
        let Some(start) = buffer.memory.shared() else { return Ok(None) };
        self.finish()?;
        self.device.0.core.check()?;
        Ok(Some(start.cast().as_ptr()))
    }

    /// Makes room for a transfer, and keeps `buffer` until it has run.
    fn hold<T>(&mut self, buffer: &Buffer<T>) -> Result<vk::Buffer> {
        assert!(!self.in_section(), "a section cannot skip a transfer");
        self.make_room()?;
        self.backlog().held.push(buffer.memory.clone());
        Ok(buffer.memory.raw)
    }

    /// The ranges lie inside two different buffers that are held.
    fn transfer(&mut self, name: &'static str, from: Place, to: Place, bytes: u64) {
        self.backlog().push(name, Action::Copy { from, to, bytes }, 2 * bytes);
    }
}

/// Cuts a buffer into whole rows that fit the staging memory: rows, byte offset and byte count.
fn pieces<T: Pod>(
    buffer: &Buffer<T>,
    width: usize,
) -> impl Iterator<Item = (Range<usize>, u64, usize)> {
    let (height, row) = (buffer.len() / width, width * size_of::<T>());
    let step = STAGING / row;
    (0..height).step_by(step).map(move |first| {
        let rows = first..height.min(first + step);
        (rows.clone(), (first * row) as u64, rows.len() * row)
    })
}
