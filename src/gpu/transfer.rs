//! Fills and copies buffers, and moves data between host and device.

use std::ops::Range;
use std::slice::{from_raw_parts, from_raw_parts_mut};

use ash::vk;
use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::backlog::{STAGING, Staging};
use super::command::{Action, Place};
use super::memory::Access;
use super::{Buffer, Device, Stream};
use crate::Result;

/// The most bytes that Vulkan copies into a command buffer.
const INLINE_BYTES: usize = 65_536;
/// MoltenVK on Intel Macs copies byte by byte, unless offsets and sizes are multiples of this.
const WORD: usize = 4;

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
        if second.is_empty() || second.memory.in_place(Access::Read).is_some() {
            return Ok((self.download(first)?, self.download(second)?));
        }
        // `first` is one piece, and so leaves this slot alone.
        assert!(first.bytes() <= STAGING as u64 / 2 && second.bytes() <= STAGING as u64);
        let piece =
            Piece { rows: 0..second.len(), offset: 0, bytes: second.bytes() as usize, slot: 1 };
        self.stage(second, &piece, Access::Read)?;
        let first = self.download(first)?;
        Ok((first, piece.staged(&mut self.backlog().staging).to_vec()))
    }

    /// Fills `buffer`, as rows of `width` elements, from `source`, which is asked for one range of
    /// rows after another. It should not read what it is handed, which may be slow. Finishes.
    pub(crate) fn write_rows<T: Pod>(
        &mut self,
        buffer: &Buffer<T>,
        width: usize,
        mut source: impl FnMut(Range<usize>, &mut [T]),
    ) -> Result<()> {
        if let Some(start) = self.in_place(buffer, Access::Write)? {
            // SAFETY: the memory has this many elements, and whoever writes to a buffer has it alone.
            source(0..buffer.len() / width, unsafe { from_raw_parts_mut(start, buffer.len()) });
            return Ok(());
        }
        let mut fill = |piece: Option<&Piece>, staging: &mut Staging| {
            if let Some(piece) = piece {
                source(piece.rows.clone(), piece.staged(staging));
            }
        };
        let mut pieces = pieces(buffer, width).peekable();
        fill(pieces.peek(), &mut self.backlog().staging);
        while let Some(piece) = pieces.next() {
            self.stage(buffer, &piece, Access::Write)?;
            self.submit_while(|staging| fill(pieces.peek(), staging))?;
            self.finish()?;
        }
        self.finish()
    }

    /// Finishes, and hands `buffer`, as rows of `width` elements, to `sink`, one range of rows
    /// after another.
    pub(crate) fn read_rows<T: Pod>(
        &mut self,
        buffer: &Buffer<T>,
        width: usize,
        mut sink: impl FnMut(Range<usize>, &[T]),
    ) -> Result<()> {
        if let Some(start) = self.in_place(buffer, Access::Read)? {
            // SAFETY: the memory has this many elements, and nobody writes to a buffer that is read.
            sink(0..buffer.len() / width, unsafe { from_raw_parts(start, buffer.len()) });
            return Ok(());
        }
        let mut drain = |piece: Option<Piece>, staging: &mut Staging| {
            if let Some(piece) = piece {
                sink(piece.rows.clone(), piece.staged(staging));
            }
        };
        let mut arrived = None;
        for piece in pieces(buffer, width) {
            self.stage(buffer, &piece, Access::Read)?;
            self.submit_while(|staging| drain(arrived, staging))?;
            self.finish()?;
            arrived = Some(piece);
        }
        self.finish()?;
        drain(arrived, &mut self.backlog().staging);
        Ok(())
    }

    /// Finishes and returns the buffer's start, if the host can reach it directly.
    fn in_place<T>(&mut self, buffer: &Buffer<T>, access: Access) -> Result<Option<*mut T>> {
        let Some(start) = buffer.memory.in_place(access) else { return Ok(None) };
        self.finish()?;
        self.device.0.core.check()?;
        Ok(Some(start.cast().as_ptr()))
    }

    /// Records the copy of a piece to or from its slot.
    fn stage<T>(&mut self, buffer: &Buffer<T>, piece: &Piece, access: Access) -> Result<()> {
        let own = (self.hold(buffer)?, piece.offset);
        let (slot, bytes) = ((self.backlog().staging[piece.slot].raw, 0), piece.bytes as u64);
        match access {
            Access::Read => self.transfer("gpu/download", own, slot, bytes),
            Access::Write => self.transfer("gpu/upload", slot, own, bytes),
        }
        Ok(())
    }

    /// Makes room for a transfer, and keeps `buffer` until it has run.
    fn hold<T>(&mut self, buffer: &Buffer<T>) -> Result<vk::Buffer> {
        assert!(!self.in_section(), "a section cannot skip a transfer");
        self.make_room()?;
        self.backlog().held.push(buffer.memory.clone());
        Ok(buffer.memory.raw)
    }

    /// The ranges lie inside two different buffers that are held. A last word that is not whole
    /// runs into their padding.
    fn transfer(&mut self, name: &'static str, from: Place, to: Place, bytes: u64) {
        let action = Action::Copy { from, to, bytes: bytes.next_multiple_of(WORD as u64) };
        self.backlog().push(name, action, 2 * bytes);
    }
}

/// Whole rows of a buffer, which fit a slot of the staging memory.
struct Piece {
    rows: Range<usize>,
    /// In bytes.
    offset: u64,
    bytes: usize,
    slot: usize,
}

impl Piece {
    fn staged<'a, T: Pod>(&self, staging: &'a mut Staging) -> &'a mut [T] {
        cast_slice_mut(&mut staging[self.slot].mapped()[..self.bytes])
    }
}

/// Cuts a buffer into pieces that start on words, and take the slots in turn.
fn pieces<T: Pod>(buffer: &Buffer<T>, width: usize) -> impl Iterator<Item = Piece> {
    let (height, row) = (buffer.len() / width, width * size_of::<T>());
    let step = STAGING / row / WORD * WORD;
    (0..height).step_by(step).zip([0, 1].into_iter().cycle()).map(move |(first, slot)| {
        let rows = first..height.min(first + step);
        Piece { offset: (first * row) as u64, bytes: rows.len() * row, rows, slot }
    })
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use super::*;
    use crate::gpu::DeviceOptions;

    /// It stages every transfer.
    fn device() -> Device {
        Device::new(&DeviceOptions { validate: true, baseline: true, ..Default::default() })
            .unwrap()
    }

    #[test]
    fn small_reads_share_a_submission_with_the_work_before_them() {
        let device = device();
        let (first, second) = (device.buffer::<u32>(3).unwrap(), device.buffer::<u8>(5).unwrap());
        let mut stream = device.stream().unwrap();
        stream.fill(&first, 7).and(stream.fill(&second, 0x0403_0201)).unwrap();
        let both = stream.download_both(&first, &second).unwrap();
        assert_eq!(both, (vec![7; 3], vec![1, 2, 3, 4, 1]));
        assert_eq!(device.take_submissions().count, 1);
    }

    /// The validation layer would complain of a buffer or a command pool that is still in use.
    #[test]
    fn a_panic_during_a_copy_leaves_nothing_pending() {
        let device = device();
        let write = || {
            let buffer = device.buffer::<u8>(2 * STAGING).unwrap();
            device.stream()?.write_rows(&buffer, 1, |rows, _| assert_eq!(rows.start, 0))
        };
        assert!(catch_unwind(AssertUnwindSafe(write)).is_err());
        assert_eq!(device.download(&device.upload(&[5u8]).unwrap()).unwrap(), [5]);
    }
}
