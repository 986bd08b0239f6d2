//! Folds a mapper's records by key before they leave the guest.

use crate::out::{Route, Sink};
use crate::{Data, Owned, Pen, Value, instance, simd, wire};
use std::mem::{self, MaybeUninit};

/// The most that the slots may take, and the most that keys and values may hold besides, if the
/// instance's memory allows. Beyond this the table leaves the cache, and the host's does better.
const MAX_BYTES: usize = 4 << 20;

/// While it can grow, the table stays this sparse, so that nearly every key is in its first slot.
/// Unused slots cost no cache. At its largest it fills to a half.
const SLOTS_PER_KEY: usize = 16;

/// Keys up to this long are held in their slot.
const SHORT: usize = 15;

const MULTIPLIERS: [u64; 2] = [0x9e37_79b9_7f4a_7c15, 0xbf58_476d_1ce4_e5b9];

/// A short key's bytes, with its length plus 1 in the last. Or a long key's hash, then `LONG`, its
/// length, and its start in `Table::long_keys`, in the top bit and two 32-bit halves.
type Id = [u64; 2];

const EMPTY: Id = [0, 0];
const LONG: u64 = 1 << 63;

struct Slot<V> {
    id: Id,
    /// Present unless the id is `EMPTY`. Never dropped by the slot, in case a fold has panicked.
    value: MaybeUninit<V>,
}

pub(crate) struct Table<V, F> {
    fold: F,
    /// Open addressing, in a power of two.
    slots: Vec<Slot<V>>,
    used: usize,
    long_keys: Vec<u8>,
    /// An estimate of what values hold outside their slots.
    held: u64,
    max_bytes: usize,
    /// Records folded away since the table was last emptied.
    folded: u64,
    given_up: bool,
    encoded_key: Vec<u8>,
    sink: Sink,
}

impl<V: Owned, F: Fn(V, V) -> V> Table<V, F> {
    pub fn new(fold: F, memory: u64) -> Self {
        Table {
            fold,
            slots: empty_slots(64),
            used: 0,
            long_keys: Vec::new(),
            held: 0,
            max_bytes: (memory / 16).min(MAX_BYTES as u64) as usize,
            folded: 0,
            given_up: false,
            encoded_key: Vec::new(),
            sink: Sink::new(),
        }
    }

    #[inline(always)]
    fn home(&self, id: Id) -> usize {
        let hash = id[0].wrapping_mul(MULTIPLIERS[0]).wrapping_add(id[1].wrapping_mul(MULTIPLIERS[1]));
        (hash >> ((self.slots.len() as u64).leading_zeros() + 1)) as usize
    }

    /// The common case, kept free of loops and calls: a short key in its first slot.
    #[inline(always)]
    fn add<K: Data>(&mut self, key: &[u8], value: V) {
        if !mem::needs_drop::<V>() && simd::is_short(key, SHORT) {
            let id = short_id(key);
            let home = self.home(id);
            // SAFETY: `home` is below the count of slots.
            let slot = unsafe { self.slots.get_unchecked_mut(home) };
            simd::touch(slot);
            if slot.id[0] == id[0] && slot.id[1] == id[1] {
                if size_of::<V>() > 16 {
                    simd::touch(&value); // a smaller one comes in registers
                }
                self.folded += 1;
                // SAFETY: the id is not `EMPTY`.
                return unsafe { slot.fold_in(value, &self.fold) };
            }
        }
        self.add_any::<K>(key, value)
    }

    #[inline(never)]
    fn add_any<K: Data>(&mut self, key: &[u8], value: V) {
        if self.given_up {
            return send::<K, V>(&mut self.sink, key, value);
        }
        if mem::needs_drop::<V>() {
            // A fold may build a collection out of all that it is given.
            self.held += V::size(&value);
        }
        let short = key.len() <= SHORT;
        let id = if short { short_id(key) } else { [hash(key), LONG | (key.len() as u64) << 32] };
        let (mut at, mask) = (self.home(id), self.slots.len() - 1);
        loop {
            let slot = &mut self.slots[at];
            if slot.id[1] == EMPTY[1] {
                *slot = Slot { id, value: MaybeUninit::new(value) };
                self.used += 1;
                if !short {
                    slot.id[1] |= self.long_keys.len() as u64;
                    self.long_keys.extend_from_slice(key);
                }
                return self.make_room::<K>();
            }
            if without_start(slot.id) == id && (short || same(key, long_key(slot.id, &self.long_keys))) {
                self.folded += 1;
                // SAFETY: the id is not `EMPTY`.
                unsafe { slot.fold_in(value, &self.fold) };
                if mem::needs_drop::<V>() {
                    self.make_room::<K>();
                }
                return;
            }
            at = (at + 1) & mask;
        }
    }

    fn make_room<K: Data>(&mut self) {
        let slots = self.slots.len();
        if self.used * SLOTS_PER_KEY > slots && 2 * slots * size_of::<Slot<V>>() <= self.max_bytes {
            self.grow();
        } else if 2 * self.used > slots || self.held + self.long_keys.len() as u64 > self.max_bytes as u64 {
            self.given_up = self.folded < self.used as u64 / 2;
            self.drain::<K>();
        }
    }

    #[cold]
    fn grow(&mut self) {
        let larger = empty_slots(2 * self.slots.len());
        for slot in mem::replace(&mut self.slots, larger).into_iter().filter(|slot| slot.id != EMPTY) {
            let mut at = self.home(without_start(slot.id));
            while self.slots[at].id != EMPTY {
                at = (at + 1) & (self.slots.len() - 1);
            }
            self.slots[at] = slot;
        }
    }

    #[cold]
    fn drain<K: Data>(&mut self) {
        for slot in self.slots.iter_mut().filter(|slot| slot.id[1] != EMPTY[1]) {
            let id = mem::replace(&mut slot.id, EMPTY);
            let inline = (u128::from(id[1]) << 64 | u128::from(id[0])).to_le_bytes();
            let key = match id[1] & LONG {
                0 => &inline[..usize::from(inline[SHORT]) - 1],
                _ => long_key(id, &self.long_keys),
            };
            // SAFETY: the id was not `EMPTY`, and now is.
            send::<K, V>(&mut self.sink, key, unsafe { slot.value.assume_init_read() });
        }
        self.long_keys.clear();
        (self.used, self.held) = (0, 0);
        if self.folded > 0 {
            instance::report(Value::map([("folded", mem::take(&mut self.folded).into())]));
        }
    }
}

impl<K: Data, V: Owned, F: Fn(V, V) -> V> Route<K, V> for Table<V, F> {
    fn accept(&mut self, key: K::At<'_>, value: V::At<'_>) {
        simd::touch(self);
        if K::STRING {
            return self.add::<K>(K::content(&key), value);
        }
        let mut encoded = mem::take(&mut self.encoded_key);
        encoded.clear();
        wire::append::<K>(&mut encoded, &key);
        self.add::<K>(&encoded, value);
        self.encoded_key = encoded;
    }

    fn close(&mut self) {
        self.drain::<K>();
        self.sink.flush();
    }
}

impl<V> Slot<V> {
    /// # Safety
    /// The slot has a value.
    #[inline(always)]
    unsafe fn fold_in(&mut self, value: V, fold: &impl Fn(V, V) -> V) {
        let old = unsafe { self.value.assume_init_read() };
        self.value.write(fold(old, value));
    }
}

fn empty_slots<V>(count: usize) -> Vec<Slot<V>> {
    (0..count).map(|_| Slot { id: EMPTY, value: MaybeUninit::uninit() }).collect()
}

/// Emits a record whose key is a string's content, or else is already encoded.
#[inline(always)]
fn send<K: Data, V: Owned>(sink: &mut Sink, key: &[u8], value: V) {
    let pen = sink.pen(Pen::HEAD + key.len() as u64 + V::size(&value));
    if K::STRING {
        pen.string(key);
    } else {
        pen.raw(key);
    }
    V::put(&value, pen);
}

#[inline(always)]
fn short_id(key: &[u8]) -> Id {
    let [low, high] = simd::padded(key);
    [low, high | (key.len() as u64 + 1) << 56]
}

#[inline(always)]
fn without_start(id: Id) -> Id {
    if id[1] & LONG == 0 { id } else { [id[0], id[1] >> 32 << 32] }
}

#[inline(always)]
fn long_key(id: Id, long_keys: &[u8]) -> &[u8] {
    &long_keys[id[1] as u32 as usize..][..((id[1] ^ LONG) >> 32) as usize]
}

/// The eight bytes from `at`, or the last eight if there are not that many.
#[inline(always)]
fn word(long: &[u8], at: usize) -> u64 {
    long[at.min(long.len() - 8)..].first_chunk().map_or(0, |word| u64::from_le_bytes(*word))
}

#[inline(always)]
fn hash(long: &[u8]) -> u64 {
    (0..long.len().div_ceil(8))
        .fold(0, |hash: u64, i| (hash ^ hash >> 29 ^ word(long, 8 * i)).wrapping_mul(MULTIPLIERS[0]))
}

/// Compares keys of one length by words: `==` would call a `memcmp` that goes byte by byte.
#[inline(always)]
fn same(a: &[u8], b: &[u8]) -> bool {
    (0..a.len().div_ceil(8)).all(|i| word(a, 8 * i) == word(b, 8 * i))
}
