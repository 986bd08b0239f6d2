//! Holds emitted records back, so that a fold table can take many in one call.
//!
//! wazero compiles a small loop far better than a large one, and a call through a `dyn` is dear. So a mapper's
//! loop only stores each record here, and the table has a loop of its own.

use crate::{Data, KeyVisitor, key};
use std::mem::{self, MaybeUninit};
use std::{ptr, slice};

/// Bytes of staged records: few enough to stay in the first-level cache.
const BYTES: usize = 8 << 10;

/// A record as it was emitted. Its lifetimes are not true ones: see `Staging`.
#[repr(C)] // so that the cursor comes last
pub(crate) struct Staged<K: Data, V: Data> {
    pub key: K::At<'static>,
    /// Only a route whose values borrow nothing may read it.
    pub value: MaybeUninit<V::At<'static>>,
    /// The cursor when it was emitted, so that a fold that fails is blamed on the right record.
    pub cursor: u64,
}

/// A key is staged only if all its strings lie in the current input batch, and the staged records are taken
/// before that batch is given up. So they may be read, and `SLACK` bytes past their ends too.
pub(crate) struct Staging<K: Data, V: Data> {
    memory: Vec<Staged<K, V>>,
    next: *mut Staged<K, V>,
    end: *mut Staged<K, V>,
    batch: InBatch,
}

/// Finds whether a key's strings all start within some bytes. One that does also ends there.
#[derive(Clone, Copy)]
struct InBatch {
    start: usize,
    length: usize,
    furthest: usize,
}

impl KeyVisitor for InBatch {
    #[inline(always)]
    fn word(&mut self, _: u64) {}

    #[inline(always)]
    fn string(&mut self, bytes: &[u8]) {
        self.furthest = self.furthest.max(bytes.as_ptr().addr().wrapping_sub(self.start));
    }
}

impl<K: Data, V: Data> Staging<K, V> {
    /// Whether records of these types can be staged at all.
    pub const POSSIBLE: bool = K::KEY_WORDS <= key::MAX_WORDS
        && !mem::needs_drop::<K>()
        && !mem::needs_drop::<V>()
        && size_of::<Staged<K, V>>() <= BYTES / 16;

    /// With `wanted` false it never has room.
    pub fn new(wanted: bool) -> Self {
        let count = if wanted && Self::POSSIBLE { BYTES / size_of::<Staged<K, V>>() } else { 0 };
        let mut memory = Vec::with_capacity(count);
        let next: *mut Staged<K, V> = memory.as_mut_ptr();
        let batch = InBatch { start: 0, length: 0, furthest: 0 };
        Staging { memory, next, end: next.wrapping_add(count), batch }
    }

    /// Names the current batch. Nothing may be staged at the time.
    pub fn set_batch(&mut self, start: *const u8, end: *const u8) {
        (self.batch.start, self.batch.length) = (start.addr(), end.addr() - start.addr());
    }

    #[inline(always)]
    pub fn has_room_for(&self, key: &K::At<'_>) -> bool {
        let mut batch = InBatch { furthest: 0, ..self.batch };
        K::visit(key, &mut batch);
        self.next < self.end && batch.furthest <= batch.length
    }

    /// # Safety
    /// `has_room_for` has just accepted the key.
    #[inline(always)]
    pub unsafe fn push(&mut self, key: K::At<'_>, value: V::At<'_>, cursor: u64) {
        let to = self.next;
        // SAFETY: there is room. The casts change only lifetimes. The furthest write comes first: see `simd::touch`.
        unsafe {
            self.next = to.add(1);
            (&raw mut (*to).cursor).write_volatile(cursor);
            (&raw mut (*to).key).cast::<K::At<'_>>().write(key);
            (&raw mut (*to).value).cast::<V::At<'_>>().write(value);
        }
    }

    /// Removes the staged records. They last until the next is staged.
    pub fn take(&mut self) -> &[Staged<K, V>] {
        let first = self.memory.as_mut_ptr();
        let next = mem::replace(&mut self.next, first);
        // SAFETY: `push` wrote them.
        unsafe { slice::from_raw_parts(first, next.offset_from_unsigned(first)) }
    }

    /// Leaves no room, for good. Nothing may be staged at the time.
    pub fn close(&mut self) {
        self.end = ptr::null_mut();
    }
}
