//! Fills and copies buffers, and moves data between host and device.

use std::ops::Range;

use ash::vk;
use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::commands::STAGING;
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

    /// Replaces all of `target` with what `source` holds.
    pub fn copy<T: Pod>(&self, source: &Buffer<T>, target: &Buffer<T>) -> Result<()> {
        assert!(source.len() == target.len() && !source.is_empty() && !source.aliases(target));
        let mut stream = self.stream()?;
        let (from, to) = (stream.hold(source)?, stream.hold(target)?);
        stream.copy("gpu/copy", (from, 0), (to, 0), source.len() * size_of::<T>())?;
        stream.finish()
    }

    /// A new buffer that holds what `source` does.
    pub fn duplicate<T: Pod>(&self, source: &Buffer<T>) -> Result<Buffer<T>> {
        let target = self.buffer(source.len())?;
        self.copy(source, &target)?;
        Ok(target)
    }

    /// The contents of `buffer`.
    pub fn download<T: Pod>(&self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        self.stream()?.download(buffer)
    }
}

impl Stream {
    /// Sets every 32-bit word of `buffer`.
    pub fn fill<T: Pod>(&mut self, buffer: &Buffer<T>, word: u32) -> Result<()> {
        let (raw, bytes) =
            (self.hold(buffer)?, (buffer.len() * size_of::<T>()).max(1).next_multiple_of(4));
        // SAFETY: the command buffer is recording, and `raw` is held and ends on a whole word.
        self.commands().record("gpu/fill", |device, commands| unsafe {
            device.cmd_fill_buffer(commands, raw, 0, bytes as u64, word);
        })
    }

    /// A new buffer of `len` zeros.
    pub fn zeros<T: Pod>(&mut self, len: usize) -> Result<Buffer<T>> {
        let buffer = self.device.buffer(len)?;
        self.fill(&buffer, 0)?;
        Ok(buffer)
    }

    /// A new buffer that will hold `data`: at most 64 KB, in whole 32-bit words.
    pub fn constant<T: Pod>(&mut self, data: &[T]) -> Result<Buffer<T>> {
        let bytes = cast_slice(data);
        assert!((1..=INLINE_BYTES).contains(&bytes.len()) && bytes.len().is_multiple_of(4));
        let buffer = self.device.buffer(data.len())?;
        let raw = self.hold(&buffer)?;
        // SAFETY: the command buffer is recording, `raw` is held, and the size was checked.
        self.commands().record("gpu/upload", |device, commands| unsafe {
            device.cmd_update_buffer(commands, raw, 0, bytes);
        })?;
        Ok(buffer)
    }

    /// Finishes, and returns the one element of `buffer`.
    pub fn get<T: Pod>(&mut self, buffer: &Buffer<T>) -> Result<T> {
        assert_eq!(buffer.len(), 1);
        Ok(self.download(buffer)?[0])
    }

    /// Finishes, and returns the contents of `buffer`.
    pub fn download<T: Pod>(&mut self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        let mut data = Vec::with_capacity(buffer.len());
        self.read_rows(buffer, 1, |_, staged| data.extend_from_slice(staged))?;
        Ok(data)
    }

    /// Fills `buffer`, as rows of `width` elements, from `source`, which is asked for one range of
    /// rows after another. Finishes.
    pub fn write_rows<T: Pod>(
        &mut self,
        buffer: &Buffer<T>,
        width: usize,
        mut source: impl FnMut(Range<usize>, &mut [T]),
    ) -> Result<()> {
        for (rows, offset, bytes) in pieces(buffer, width) {
            let (raw, staging) = (self.hold(buffer)?, &mut self.commands().staging);
            source(rows, cast_slice_mut(&mut staging.mapped()[..bytes]));
            let staging = staging.raw;
            self.copy("gpu/upload", (staging, 0), (raw, offset), bytes)?;
            self.finish()?;
        }
        Ok(())
    }

    /// Finishes, and hands `buffer`, as rows of `width` elements, to `sink`, one range of rows
    /// after another.
    pub fn read_rows<T: Pod>(
        &mut self,
        buffer: &Buffer<T>,
        width: usize,
        mut sink: impl FnMut(Range<usize>, &[T]),
    ) -> Result<()> {
        for (rows, offset, bytes) in pieces(buffer, width) {
            let (raw, staging) = (self.hold(buffer)?, self.commands().staging.raw);
            self.copy("gpu/download", (raw, offset), (staging, 0), bytes)?;
            self.finish()?;
            sink(rows, cast_slice(&self.commands().staging.mapped()[..bytes]));
        }
        Ok(())
    }

    /// Makes room for a transfer, and keeps `buffer` until it has run.
    fn hold<T>(&mut self, buffer: &Buffer<T>) -> Result<vk::Buffer> {
        assert!(!self.in_section(), "a section cannot skip a transfer");
        self.make_room()?;
        self.commands().held.push(buffer.memory.clone());
        Ok(buffer.memory.raw)
    }

    fn copy(&mut self, name: &'static str, from: Place, to: Place, bytes: usize) -> Result<()> {
        let [src_offset, dst_offset, size] = [from.1, to.1, bytes].map(|bytes| bytes as u64);
        let region = [vk::BufferCopy { src_offset, dst_offset, size }];
        // SAFETY: the command buffer is recording, and this file's callers pass ranges inside two
        // different buffers that are held.
        self.commands().record(name, |device, commands| unsafe {
            device.cmd_copy_buffer(commands, from.0, to.0, &region);
        })
    }
}

/// A buffer and an offset in bytes.
type Place = (vk::Buffer, usize);

/// Cuts a buffer into whole rows that fit the staging memory: rows, byte offset and byte count.
fn pieces<T: Pod>(
    buffer: &Buffer<T>,
    width: usize,
) -> impl Iterator<Item = (Range<usize>, usize, usize)> {
    let (height, row) = (buffer.len() / width, width * size_of::<T>());
    let step = STAGING / row;
    (0..height).step_by(step).map(move |first| {
        let rows = first..height.min(first + step);
        (rows.clone(), first * row, rows.len() * row)
    })
}
