//! A faster allocator for a plugin, which has one thread and mostly makes small, short-lived values.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr;

/// Small blocks come in the multiples of this size, and are aligned to it.
const STEP: usize = 16;

const MAX_SMALL: usize = 512;

/// How much is taken from the system at a time, to be cut into blocks of one size.
const CHUNK: usize = 8 << 10;

/// A list of free blocks for each size. A free block starts with the address of the next.
///
/// A block keeps its size for good, so memory that one size has freed is of no use to another.
struct Allocator([Cell<*mut u8>; MAX_SMALL / STEP]);

// SAFETY: it is the global allocator only where there are no threads.
unsafe impl Sync for Allocator {}

#[cfg(target_family = "wasm")]
#[global_allocator]
static GLOBAL: Allocator = Allocator::new();

/// The index of a layout's list, if it is small. A layout's size is never 0 here.
#[inline(always)]
fn class_of(size: usize, align: usize) -> Option<usize> {
    (size.wrapping_sub(1) < MAX_SMALL && align <= STEP).then(|| (size - 1) / STEP)
}

impl Allocator {
    const fn new() -> Allocator {
        Allocator([const { Cell::new(ptr::null_mut()) }; MAX_SMALL / STEP])
    }

    /// # Safety
    /// The block is of that class, and is no longer in use.
    #[inline(always)]
    unsafe fn push(&self, class: usize, block: *mut u8) {
        unsafe { block.cast::<*mut u8>().write(self.0[class].replace(block)) }
    }

    /// Cuts up a new chunk, and returns its first block, or null if memory is full.
    #[cold]
    #[inline(never)]
    fn refill(&self, class: usize) -> *mut u8 {
        let size = (class + 1) * STEP;
        // SAFETY: the layout is valid, and the blocks lie within the chunk.
        unsafe {
            let chunk = System.alloc(Layout::from_size_align_unchecked(CHUNK / size * size, STEP));
            if !chunk.is_null() {
                (1..CHUNK / size).rev().for_each(|i| self.push(class, chunk.add(i * size)));
            }
            chunk
        }
    }
}

// SAFETY: a layout alone decides whether a block is the system's, and which list it belongs to.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Some(class) = class_of(layout.size(), layout.align()) else {
            return unsafe { System.alloc(layout) };
        };
        let block = self.0[class].get();
        if block.is_null() {
            return self.refill(class);
        }
        self.0[class].set(unsafe { block.cast::<*mut u8>().read() });
        block
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match class_of(layout.size(), layout.align()) {
            Some(class) => unsafe { self.push(class, block) },
            None => unsafe { System.dealloc(block, layout) },
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        match (class_of(layout.size(), layout.align()), class_of(size, layout.align())) {
            (None, None) => unsafe { System.realloc(block, layout, size) },
            (old, new) if old == new => block,
            _ => unsafe {
                let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                if !moved.is_null() {
                    moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                    self.dealloc(block, layout);
                }
                moved
            },
        }
    }
}

#[test]
fn blocks_keep_their_bytes() {
    let (allocator, mut state) = (Allocator::new(), 1u64);
    let mut below = |n: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % n
    };
    let mut live: Vec<(*mut u8, Layout, u8)> = Vec::new();
    for round in 0..20_000 {
        let (size, mark) = (1 + below(700), round as u8);
        unsafe {
            let (block, layout) = if live.len() < 1 + below(2000) {
                let layout = Layout::from_size_align(size, 1 << below(7)).unwrap();
                (allocator.alloc(layout), layout)
            } else {
                let (block, old, old_mark) = live.swap_remove(below(live.len()));
                let intact =
                    |block, size| std::slice::from_raw_parts(block, size).iter().all(|&b| b == old_mark);
                assert!(intact(block, old.size()));
                if round % 2 == 0 {
                    allocator.dealloc(block, old);
                    continue;
                }
                let moved = allocator.realloc(block, old, size);
                assert!(intact(moved, size.min(old.size())));
                (moved, Layout::from_size_align(size, old.align()).unwrap())
            };
            assert_eq!(block.addr() % layout.align(), 0);
            block.write_bytes(mark, size);
            live.push((block, layout, mark));
        }
    }
}
