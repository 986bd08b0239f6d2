//! Folds a mapper's records by key before they leave the guest.

use crate::out::{Route, Sink};
use crate::{Data, Owned, Pen, Value, simd, task, wire};
use std::mem::{self, ManuallyDrop};

/// Beyond about this many keys the table leaves the cache, and the host's table does better.
const MAX_KEYS: usize = 1 << 16;

/// The most that keys and values may hold, if the instance's memory allows.
const MAX_BYTES: u64 = 8 << 20;

/// Slots are small, so there are many for each key, and a probe rarely mispredicts.
const SLOTS_PER_KEY: usize = 8;

/// Keys up to this long are held in their entry.
const SHORT: usize = 15;

const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

struct Entry<V> {
    /// A short key, with its length in the last byte; or a long one's hash, and all bits set.
    id: [u64; 2],
    /// Where the key is in `Table::keys`.
    start: u32,
    end: u32,
    /// A fold moves it out and back. If that panics, it must not be dropped again.
    value: ManuallyDrop<V>,
}

pub(crate) struct Table<V, F> {
    fold: F,
    /// Open addressing: an index in `entries`, plus 1.
    slots: Vec<u32>,
    /// Leaves as many of a hash's top bits as index `slots`.
    shift: u32,
    entries: Vec<Entry<V>>,
    keys: Vec<u8>,
    /// An estimate of what the entries hold, and its limit.
    bytes: u64,
    max_bytes: u64,
    /// Records folded away since the table was last emptied.
    folded: u64,
    given_up: bool,
    encoded_key: Vec<u8>,
    sink: Sink,
}

impl<V: Owned, F: Fn(V, V) -> V> Table<V, F> {
    pub fn new(fold: F, memory: u64) -> Self {
        const FIRST_BITS: u32 = 10;
        Table {
            fold,
            slots: vec![0; 1 << FIRST_BITS],
            shift: 64 - FIRST_BITS,
            entries: Vec::new(),
            keys: Vec::new(),
            bytes: 0,
            max_bytes: MAX_BYTES.min(memory / 16),
            folded: 0,
            given_up: false,
            encoded_key: Vec::new(),
            sink: Sink::new(),
        }
    }

    #[inline(always)]
    fn home(&self, id: [u64; 2]) -> usize {
        (mix(id[0], id[1]) >> self.shift) as usize
    }

    #[inline(always)]
    fn add<K: Data>(&mut self, key: &[u8], value: V) {
        let short = key.len() <= SHORT;
        let id = if short {
            let [low, high] = simd::padded(key);
            [low, high | (key.len() as u64) << 56]
        } else {
            [hash_long(key), !0]
        };
        if mem::needs_drop::<V>() {
            // A fold may build a collection out of all that it is given.
            self.bytes += V::size(&value);
        }
        let mut slot = self.home(id);
        loop {
            // SAFETY: `slot` is below the count of slots, and a slot names an entry or is 0.
            let entry = match unsafe { *self.slots.get_unchecked(slot) } {
                0 => return self.insert::<K>(slot, id, key, value),
                n => unsafe { self.entries.get_unchecked_mut(n as usize - 1) },
            };
            if entry.id[0] == id[0] && entry.id[1] == id[1] && (short || same_long(key, &self.keys, entry)) {
                // SAFETY: the value is replaced at once; a panic ends the task.
                let old = unsafe { ManuallyDrop::take(&mut entry.value) };
                entry.value = ManuallyDrop::new((self.fold)(old, value));
                self.folded += 1;
                if mem::needs_drop::<V>() && self.bytes > self.max_bytes {
                    self.drain::<K>();
                }
                return;
            }
            slot = (slot + 1) & (self.slots.len() - 1);
        }
    }

    #[inline(never)]
    fn insert<K: Data>(&mut self, slot: usize, id: [u64; 2], key: &[u8], value: V) {
        let start = self.keys.len() as u32;
        self.keys.extend_from_slice(key);
        let value = ManuallyDrop::new(value);
        self.entries.push(Entry { id, start, end: self.keys.len() as u32, value });
        self.slots[slot] = self.entries.len() as u32;
        self.bytes += (key.len() + size_of::<Entry<V>>()) as u64;
        if self.entries.len() == MAX_KEYS || self.bytes > self.max_bytes {
            self.given_up = self.folded < self.entries.len() as u64 / 2;
            self.drain::<K>();
        } else if self.entries.len() * SLOTS_PER_KEY > self.slots.len() {
            self.grow();
        }
    }

    fn grow(&mut self) {
        self.slots = vec![0; 2 * self.slots.len()];
        self.shift -= 1;
        for (i, entry) in self.entries.iter().enumerate() {
            let mut slot = self.home(entry.id);
            while self.slots[slot] != 0 {
                slot = (slot + 1) & (self.slots.len() - 1);
            }
            self.slots[slot] = i as u32 + 1;
        }
    }

    #[inline(never)]
    fn drain<K: Data>(&mut self) {
        for entry in self.entries.drain(..) {
            let key = &self.keys[entry.start as usize..entry.end as usize];
            let value = ManuallyDrop::into_inner(entry.value);
            let pen = self.sink.pen(Pen::HEAD + key.len() as u64 + V::size(&value));
            if K::STRING {
                pen.string(key)
            } else {
                pen.raw(key)
            }
            V::put(&value, pen);
        }
        self.slots.fill(0);
        self.keys.clear();
        self.bytes = 0;
        if self.folded > 0 {
            task::report(Value::map([("folded", mem::take(&mut self.folded).into())]));
        }
    }

    #[inline(never)]
    fn pass_on<K: Data>(&mut self, key: K::At<'_>, value: V) {
        let pen = self.sink.pen(K::size(&key) + V::size(&value));
        K::put(&key, pen);
        V::put(&value, pen);
    }
}

impl<K: Data, V: Owned, F: Fn(V, V) -> V> Route<K, V> for Table<V, F> {
    fn accept(&mut self, key: K::At<'_>, value: V::At<'_>) {
        if self.given_up {
            self.pass_on::<K>(key, value);
        } else if K::STRING {
            self.add::<K>(K::content(&key), value);
        } else {
            let mut encoded = mem::take(&mut self.encoded_key);
            encoded.clear();
            wire::append::<K>(&mut encoded, &key);
            self.add::<K>(&encoded, value);
            self.encoded_key = encoded;
        }
    }

    fn close(&mut self) {
        self.drain::<K>();
        self.sink.flush();
    }
}

#[inline(always)]
fn mix(a: u64, b: u64) -> u64 {
    (a.wrapping_mul(MULTIPLIER).rotate_left(32) ^ b).wrapping_mul(MULTIPLIER)
}

/// The words of at least 8 bytes. The last overlaps the one before it.
#[inline(always)]
fn words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    let all = bytes.as_chunks().0.iter().chain(bytes.last_chunk());
    all.map(|word| u64::from_le_bytes(*word))
}

#[inline(never)]
fn hash_long(key: &[u8]) -> u64 {
    words(key).fold(key.len() as u64, mix)
}

#[inline(never)]
fn same_long<V>(key: &[u8], keys: &[u8], entry: &Entry<V>) -> bool {
    let held = &keys[entry.start as usize..entry.end as usize];
    held.len() == key.len() && words(key).eq(words(held))
}
