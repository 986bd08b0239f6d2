//! The memory of the fold table: a hash table whose slots are laid out for the types of a stage.

use crate::Data;
use crate::key::{self, Id, KeepLong};
use std::marker::PhantomData;
use std::ptr;

/// Where the rest of a slot's key is in `Slots::keys`: its long strings from `start`, and then its
/// encoding. `start` is 0 in a free slot.
#[derive(Clone, Copy)]
#[repr(C)]
struct Rest {
    start: u32,
    encoded: u32,
}

/// Open addressing with linear probing, in a power of two of slots, of which one at least is free.
///
/// A slot is the words of a key's `Id`, then a value, then a `Rest`. The sizes depend on the types, so the
/// methods take them as a `Layout`, which must always be the same. A value is never dropped here.
pub(crate) struct Slots {
    first: *mut u8,
    /// How far to shift a hash to get a slot's number.
    shift: u64,
    /// Records folded away since the table was last emptied.
    pub folded: u64,
    pub has_long_strings: bool,
    pub count: usize,
    pub used: usize,
    /// For each key: its long strings, the length of its encoding in four bytes, and that encoding.
    keys: Vec<u8>,
    memory: Vec<CacheLine>,
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct CacheLine(#[allow(dead_code)] [u8; 64]);

/// The places in a slot for a key `K` and a value `V`.
pub(crate) struct Layout<K, V>(PhantomData<(K, V)>);

impl<K: Data, V> Layout<K, V> {
    const WORDS: usize = if K::KEY_WORDS <= key::MAX_WORDS { K::KEY_WORDS } else { 0 };
    const VALUE: usize = (8 * Self::WORDS).next_multiple_of(align_of::<V>());
    const REST: usize = (Self::VALUE + size_of::<V>()).next_multiple_of(8);
    /// A slot that can lie within a cache line does.
    pub const SIZE: usize = match Self::REST + size_of::<Rest>() {
        size @ ..=64 => size.next_power_of_two(),
        size => size.next_multiple_of(16),
    };

    #[inline(always)]
    fn hash(word: impl Fn(usize) -> u64) -> u64 {
        (0..Self::WORDS).fold(0, |hash: u64, i| hash.wrapping_add(key::scatter(word(i), i)))
    }
}

/// One slot. It is valid until the table next grows.
pub(crate) struct Slot<K, V>(*mut u8, PhantomData<(K, V)>);

impl<K: Data, V> Slot<K, V> {
    #[inline(always)]
    fn rest(&self) -> *mut Rest {
        // SAFETY: within the slot. Unlike `wrapping_add`, this becomes an offset of the load itself.
        unsafe { self.0.add(Layout::<K, V>::REST).cast() }
    }

    #[inline(always)]
    fn start(&self) -> u32 {
        // SAFETY: within the slot. Volatile, since this furthest read saves the checks of the others.
        unsafe { (&raw const (*self.rest()).start).read_volatile() }
    }

    #[inline(always)]
    fn word(&self, i: usize) -> u64 {
        // SAFETY: within the slot. Volatile, or the compiler would compare words as vectors, which is slower.
        unsafe { self.0.cast::<u64>().add(i).read_volatile() }
    }

    #[inline(always)]
    fn has(&self, id: &Id) -> bool {
        (0..Layout::<K, V>::WORDS).fold(0, |difference, i| difference | self.word(i) ^ id.words[i]) == 0
    }

    #[inline(always)]
    pub fn is_free(&self) -> bool {
        self.start() == 0
    }

    #[inline(always)]
    pub fn value(&self) -> *mut V {
        // SAFETY: within the slot.
        unsafe { self.0.add(Layout::<K, V>::VALUE).cast() }
    }
}

/// What it takes to find a key. It is valid until the table next changes.
#[derive(Clone, Copy)]
pub(crate) struct Index {
    first: *mut u8,
    shift: u64,
    /// The start of `Slots::keys`.
    kept: *const u8,
}

impl Index {
    #[inline(always)]
    fn at<K: Data, V>(self, number: usize) -> Slot<K, V> {
        Slot(self.first.wrapping_add(number * Layout::<K, V>::SIZE), PhantomData)
    }

    pub fn offset_of<K, V>(self, slot: &Slot<K, V>) -> usize {
        slot.0.addr() - self.first.addr()
    }

    #[inline(always)]
    pub fn at_offset<K, V>(self, offset: usize) -> Slot<K, V> {
        Slot(self.first.wrapping_add(offset), PhantomData)
    }

    #[inline(always)]
    fn home<K: Data, V>(self, id: &Id) -> usize {
        (Layout::<K, V>::hash(|i| id.words[i]) >> self.shift) as usize
    }

    #[inline(always)]
    fn holds<K: Data, V>(self, slot: &Slot<K, V>, key: &K::At<'_>, id: &Id) -> bool {
        let start = slot.start();
        // SAFETY: the ids are the same.
        let same_strings = || unsafe { key::same_long_strings::<K>(key, self.kept.add(start as usize)) };
        start != 0 && slot.has(id) && (!id.has_long || same_strings())
    }

    /// Returns the slot of a key, if it is the first where the key could be.
    #[inline(always)]
    pub fn find_first<K: Data, V>(self, key: &K::At<'_>, id: &Id) -> Option<Slot<K, V>> {
        Some(self.at(self.home::<K, V>(id))).filter(|slot| self.holds(slot, key, id))
    }

    /// Returns the slot that has a key, or else the free one where it belongs, and whether it has it.
    #[inline(always)]
    pub fn find<K: Data, V>(self, key: &K::At<'_>, id: &Id) -> (Slot<K, V>, bool) {
        let mut number = self.home::<K, V>(id);
        loop {
            let slot = self.at::<K, V>(number);
            let found = self.holds(&slot, key, id);
            if found || slot.is_free() {
                return (slot, found);
            }
            number = (number + 1) & (u64::MAX >> self.shift) as usize;
        }
    }
}

impl Slots {
    pub fn new<K: Data, V>(count: usize) -> Slots {
        let mut memory = vec![CacheLine([0; 64]); (count * Layout::<K, V>::SIZE).div_ceil(64)];
        let (first, shift) = (memory.as_mut_ptr().cast(), (u64::BITS - count.ilog2()).into());
        let keys = vec![0]; // so that no key starts at 0
        Slots { first, shift, folded: 0, has_long_strings: false, count, used: 0, keys, memory }
    }

    /// The bytes that keys take outside the slots.
    pub fn key_bytes(&self) -> usize {
        self.keys.len()
    }

    #[inline(always)]
    pub fn index(&self) -> Index {
        Index { first: self.first, shift: self.shift, kept: self.keys.as_ptr() }
    }

    /// Fills the free slot that `find` gave. `encode` appends the key as it is to be emitted.
    #[inline(always)]
    pub fn fill<K: Data, V>(
        &mut self,
        slot: &Slot<K, V>,
        (key, id): (&K::At<'_>, &Id),
        value: V,
        encode: impl FnOnce(&mut Vec<u8>),
    ) {
        let start = self.keys.len();
        if id.has_long {
            self.has_long_strings = true;
            K::visit(key, &mut KeepLong(&mut self.keys));
        }
        self.keys.extend_from_slice(&[0; 4]);
        let encoded = self.keys.len();
        encode(&mut self.keys);
        let length = (self.keys.len() - encoded) as u32;
        self.keys[encoded - 4..encoded].copy_from_slice(&length.to_ne_bytes());
        self.used += 1;
        // SAFETY: within the slot.
        unsafe {
            slot.rest().write(Rest { start: start as u32, encoded: encoded as u32 });
            (0..Layout::<K, V>::WORDS).for_each(|i| slot.0.cast::<u64>().add(i).write(id.words[i]));
            slot.value().write(value);
        }
    }

    /// The key of a slot that is not free, as it is to be emitted.
    #[inline(always)]
    pub fn encoded_key<K: Data, V>(&self, slot: &Slot<K, V>) -> &[u8] {
        // SAFETY: `fill` wrote these.
        unsafe {
            let at = self.keys.as_ptr().add((*slot.rest()).encoded as usize);
            std::slice::from_raw_parts(at, at.cast::<u32>().sub(1).read_unaligned() as usize)
        }
    }

    fn taken<K: Data, V>(&self) -> impl Iterator<Item = Slot<K, V>> {
        (0..self.count).map(|number| self.index().at(number)).filter(|slot| !slot.is_free())
    }

    /// Moves all into a table of `count` slots.
    #[cold]
    pub fn grow<K: Data, V>(&mut self, count: usize) {
        let mut larger = Slots::new::<K, V>(count);
        for slot in self.taken::<K, V>() {
            let mut number = (Layout::<K, V>::hash(|i| slot.word(i)) >> larger.shift) as usize;
            while !larger.index().at::<K, V>(number).is_free() {
                number = (number + 1) & (count - 1);
            }
            // SAFETY: both are whole slots.
            unsafe {
                ptr::copy_nonoverlapping(slot.0, larger.index().at::<K, V>(number).0, Layout::<K, V>::SIZE)
            };
        }
        (self.first, self.shift, self.count) = (larger.first, larger.shift, count);
        self.memory = std::mem::take(&mut larger.memory);
    }

    /// Empties the table, giving away each encoded key with its value.
    #[inline(always)]
    pub fn drain<K: Data, V>(&mut self, mut take: impl FnMut(&[u8], V)) {
        for slot in self.taken::<K, V>() {
            let key = self.encoded_key(&slot);
            // SAFETY: the slot has a value, and is free before that is used.
            unsafe {
                (*slot.rest()).start = 0;
                take(key, slot.value().read());
            }
        }
        self.keys.truncate(1);
        self.used = 0;
    }
}
