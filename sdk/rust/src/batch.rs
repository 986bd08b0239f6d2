use crate::simd::SLACK;
use crate::{Reader, counter, sys};
use std::ptr;

/// Bytes in a batch, either way: small enough for both batches to stay in the core's own cache.
pub(crate) const BATCH: usize = 64 << 10;

/// The unread part of a batch.
#[derive(Clone, Copy)]
pub(crate) struct Batch {
    pub at: *const u8,
    pub end: *const u8,
}

impl Batch {
    pub const EMPTY: Batch = Batch { at: ptr::null(), end: ptr::null() };

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.at == self.end
    }

    /// # Safety
    /// The batch is not empty, and is not overwritten during `'a`.
    #[inline(always)]
    pub unsafe fn reader<'a>(&self) -> Reader<'a> {
        unsafe { Reader::new(self.at) }
    }
}

/// Pulls batches from the host.
pub(crate) struct BatchReader {
    /// The second is for groups that span batches.
    buffers: [Vec<u8>; 2],
    /// The least capacity to offer.
    size: usize,
    ended: bool,
}

impl Default for BatchReader {
    fn default() -> BatchReader {
        BatchReader { buffers: Default::default(), size: BATCH, ended: false }
    }
}

impl BatchReader {
    /// A reader of larger batches, since each cell batch repeats its dictionaries.
    pub fn for_cells() -> BatchReader {
        BatchReader { size: 4 * BATCH, ..BatchReader::default() }
    }

    /// Returns the next batch, or an empty one at the end. Overwrites any but the one that holds `keep`.
    #[inline(never)]
    pub fn next(&mut self, keep: *const u8) -> Batch {
        if self.ended {
            return Batch::EMPTY;
        }
        counter::report_counters();
        let kept_first =
            keep.addr().wrapping_sub(self.buffers[0].as_ptr().addr()) < self.buffers[0].capacity();
        let buffer = &mut self.buffers[usize::from(kept_first)];
        let mut wanted = self.size;
        loop {
            if buffer.capacity() < wanted {
                *buffer = Vec::new(); // freed first, so that the two are never held together
                buffer.reserve_exact(wanted);
            }
            let at = buffer.as_mut_ptr();
            // SAFETY: the host writes within the capacity.
            match unsafe { sys::next(at, buffer.capacity() - SLACK) } {
                n @ 0.. => {
                    self.ended = n == 0;
                    return Batch { at, end: at.wrapping_offset(n) };
                }
                n => wanted = n.unsigned_abs() + SLACK,
            }
        }
    }
}
