//! The blocks of one memory heap: where a buffer goes, and which empty blocks are kept.
//!
//! A buffer goes to the oldest block that suits it. So a job that runs again lays its buffers out
//! as it did before, and needs no new block.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use range_alloc::RangeAllocator;

use super::memory_types::Purpose;

const MIB: u64 = 1 << 20;
/// A block of large buffers is this part of its heap, so that a small heap is not lost to the gaps.
const BLOCKS_IN_HEAP: u64 = 16;
pub(super) const SMALLEST_BLOCK: u64 = 8 * MIB;
const LARGEST_BLOCK: u64 = 256 * MIB;
/// Buffers up to this size have small blocks to themselves, as one would keep a large block alive.
const SMALL_BUFFER: u64 = MIB / 4;
/// For the same reason, a block of more than the usual size takes no buffer under this part of it.
const MOST_BUFFERS_IN_OUTSIZE_BLOCK: u64 = 16;
/// This part of a heap, up to some bytes, is left to the viewer and the driver while another heap
/// has room.
const SPARED_PART: u64 = 8;
const MOST_SPARED: u64 = 512 * MIB;
/// Empty blocks are kept up to this part of the heap.
const KEPT_PART: u64 = 4;
/// A pool grows to at most this many times the blocks that have been in use at once.
const MOST_SLACK: f64 = 1.5;
/// A block is freed once other work has left it empty for this long. Beside a job of such a length,
/// an allocation costs nothing.
const LONGEST_IDLE: Duration = Duration::from_secs(60);
/// A pause counts for no more than this, as the user may come back to the same job.
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// What a buffer needs, in bytes.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub size: u64,
    pub alignment: u64,
    pub purpose: Purpose,
}

/// A range of a block, until [`Pool::free`] takes it back.
pub(super) struct Lease<M> {
    pub memory: Arc<M>,
    pub range: Range<u64>,
}

/// `M` is a block's memory, which frees itself.
pub(super) struct Pool<M> {
    /// Oldest first.
    blocks: Vec<Block<M>>,
    heap_size: u64,
    /// The most bytes of these blocks that have been in use at once.
    peak: u64,
}

struct Block<M> {
    memory: Arc<M>,
    size: u64,
    ranges: RangeAllocator<u64>,
    /// Of the request that it was made for.
    purpose: Purpose,
    is_for_small: bool,
    /// For how long it has been empty.
    idle: Duration,
}

impl Request {
    fn is_small(&self) -> bool {
        self.size <= SMALL_BUFFER || self.purpose != Purpose::Buffers
    }
}

impl<M> Pool<M> {
    pub fn new(heap_size: u64) -> Self {
        Self { blocks: Vec::new(), heap_size, peak: 0 }
    }

    /// Finds room, if need be in a block from `make`, which may refuse a size. Only with
    /// `is_last_resort` does it ask for more than its share of the heap.
    pub fn allocate(
        &mut self,
        request: Request,
        is_last_resort: bool,
        mut make: impl FnMut(u64) -> Option<M>,
    ) -> Option<Lease<M>> {
        let share = self.heap_size - (self.heap_size / SPARED_PART).min(MOST_SPARED);
        let limit = if is_last_resort { u64::MAX } else { share };
        let usual = match request.is_small() {
            true => SMALLEST_BLOCK,
            false => (self.heap_size / BLOCKS_IN_HEAP).clamp(SMALLEST_BLOCK, LARGEST_BLOCK),
        };
        let least = request.size.max(SMALLEST_BLOCK);
        let largest = usual.max(MOST_BUFFERS_IN_OUTSIZE_BLOCK * request.size);
        let suits = |it: &Block<M>| it.is_for_small == request.is_small() && it.size <= largest;
        // A buffer that would leave no room for its like gets a block of its own size.
        let wanted = if 2 * request.size > usual { least } else { usual };
        self.place(request, suits)
            .or_else(|| self.grow(request, wanted, limit, &mut make))
            .or_else(|| self.place(request, |_| true))
            .or_else(|| {
                (self.used() + least <= limit).then(|| self.release())?;
                self.grow(request, least, limit, &mut make)
            })
    }

    pub fn free(&mut self, Lease { memory, range }: Lease<M>) {
        let block = self.blocks.iter_mut().find(|block| Arc::ptr_eq(&block.memory, &memory));
        block.expect("the lease is this pool's").ranges.free_range(range);
        self.keep_at_most(self.heap_size / KEPT_PART);
    }

    /// Hears how long it has been since the device last freed a buffer.
    pub fn age(&mut self, elapsed: Duration) {
        for block in self.blocks.iter_mut().filter(|block| block.ranges.is_empty()) {
            block.idle += elapsed.min(LONGEST_PAUSE);
        }
        self.blocks.retain(|block| block.idle < LONGEST_IDLE);
        self.peak = self.peak.min(self.reserved());
    }

    /// Frees every empty block.
    pub fn release(&mut self) {
        self.keep_at_most(0);
    }

    fn place(&mut self, request: Request, suits: impl Fn(&Block<M>) -> bool) -> Option<Lease<M>> {
        let blocks = self.blocks.iter_mut();
        let mut blocks = blocks.filter(|block| block.purpose == request.purpose && suits(block));
        let lease = blocks.find_map(|block| {
            let range =
                block.ranges.allocate_range_aligned(request.size, request.alignment).ok()?;
            block.idle = Duration::ZERO;
            Some(Lease { memory: block.memory.clone(), range })
        });
        self.peak = self.peak.max(self.used());
        lease
    }

    fn grow(
        &mut self,
        request: Request,
        size: u64,
        limit: u64,
        make: impl FnOnce(u64) -> Option<M>,
    ) -> Option<Lease<M>> {
        if self.reserved() + size > limit {
            return None;
        }
        let needed = self.used() + size;
        self.keep_at_most((MOST_SLACK * self.peak.max(needed) as f64) as u64 - needed);
        let memory = Arc::new(make(size)?);
        self.blocks.push(Block {
            memory: memory.clone(),
            size,
            ranges: RangeAllocator::new(0..size),
            purpose: request.purpose,
            is_for_small: request.is_small(),
            idle: Duration::ZERO,
        });
        self.place(request, |block| Arc::ptr_eq(&block.memory, &memory))
    }

    /// Frees empty blocks down to this many bytes: any that is larger, and then the longest idle.
    fn keep_at_most(&mut self, bytes: u64) {
        while self.reserved() - self.used() > bytes {
            let empty = self.blocks.iter().enumerate().filter(|(_, it)| it.ranges.is_empty());
            let worst = empty.max_by_key(|(_, block)| (block.size > bytes, block.idle));
            self.blocks.remove(worst.expect("some block is empty").0);
        }
    }

    /// The bytes in all blocks.
    fn reserved(&self) -> u64 {
        self.blocks.iter().map(|block| block.size).sum()
    }

    /// The bytes in the blocks that are not empty.
    fn used(&self) -> u64 {
        self.blocks.iter().filter(|block| !block.ranges.is_empty()).map(|block| block.size).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(size: u64) -> Request {
        Request { size, alignment: 256, purpose: Purpose::Buffers }
    }

    fn take(pool: &mut Pool<()>, mebibytes: u64) -> Option<Lease<()>> {
        pool.allocate(request(mebibytes * MIB), false, |_| Some(()))
    }

    /// Holds buffers of these mebibytes at once, and frees them. Returns the new blocks' number.
    fn run(pool: &mut Pool<()>, sizes: &[u64]) -> usize {
        let mut made = 0;
        let mut make = |_| {
            made += 1;
            Some(())
        };
        let mut take = |size| pool.allocate(request(size * MIB), false, &mut make).unwrap();
        let leases: Vec<_> = sizes.iter().map(|&size| take(size)).collect();
        leases.into_iter().for_each(|lease| pool.free(lease));
        made
    }

    #[test]
    fn a_job_that_runs_again_needs_no_new_block() {
        let mut pool = Pool::new(8192 * MIB);
        let mut job = || run(&mut pool, &[20, 300, 80, 80]) + run(&mut pool, &[100, 100, 400, 250]);
        assert_eq!([job(), job()], [3, 0]);
    }

    #[test]
    fn keeps_a_quarter_of_the_heap_at_most() {
        let mut pool = Pool::new(4096 * MIB);
        run(&mut pool, &[300; 6]);
        assert_eq!(pool.reserved(), 900 * MIB);
        run(&mut pool, &[300, 300, 300, 1100]);
        assert_eq!(pool.reserved(), 900 * MIB);
    }

    #[test]
    fn ever_larger_jobs_do_not_pile_up() {
        let mut pool = Pool::new(65_536 * MIB);
        for size in (300..1000).step_by(50) {
            run(&mut pool, &[size, size]);
            assert!(pool.reserved() <= 3 * size * MIB);
        }
    }

    #[test]
    fn frees_what_later_work_leaves_idle_but_not_for_a_pause() {
        let mut pool = Pool::new(8192 * MIB);
        run(&mut pool, &[300, 1000]);
        pool.age(100 * LONGEST_IDLE);
        assert_eq!(pool.reserved(), 1300 * MIB);
        for _ in 0..LONGEST_IDLE.as_secs() {
            assert_eq!(run(&mut pool, &[200]), 0);
            pool.age(Duration::from_secs(1));
        }
        assert_eq!(pool.reserved(), 300 * MIB);
    }

    #[test]
    fn a_small_buffer_keeps_no_large_block_alive() {
        let mut pool = Pool::new(8192 * MIB);
        run(&mut pool, &[1000]);
        let _held = (pool.allocate(request(16), false, |_| Some(())), take(&mut pool, 1));
        pool.release();
        assert_eq!(pool.reserved(), SMALLEST_BLOCK + LARGEST_BLOCK);
    }

    #[test]
    fn fills_a_small_heap_to_its_share_and_beyond_as_a_last_resort() {
        let mut pool = Pool::new(512 * MIB);
        run(&mut pool, &[100]);
        assert_eq!(std::iter::from_fn(|| take(&mut pool, 130)).count(), 3);
        assert!(take(&mut pool, 50).is_some() && take(&mut pool, 10).is_none());
        assert!(pool.allocate(request(10 * MIB), true, |_| Some(())).is_some());
    }

    #[test]
    fn makes_do_with_what_the_driver_has_left() {
        let mut pool = Pool::new(8192 * MIB);
        let stingy = |size| (size <= 20 * MIB).then_some(());
        let lease = pool.allocate(request(20 * MIB), false, stingy).unwrap();
        pool.free(lease);
        assert!(pool.allocate(request(16), false, |_| None).is_some());
        assert!(pool.allocate(request(21 * MIB), false, stingy).is_none());
    }
}
