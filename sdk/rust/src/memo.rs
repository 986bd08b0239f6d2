//! Finds a staged key's slot by where its strings are, without reading them.
//!
//! The cells of a column with a dictionary point at its few entries, so within a batch the same addresses come again
//! and again. A batch does not change, so keys at the same addresses are equal.

use crate::key::{self, MAX_WORDS};
use crate::{Data, KeyVisitor};
use std::marker::PhantomData;

const ENTRY_BITS: u32 = 10;

/// A memo rests for `REST_BATCHES` once, in one batch, it has missed `FREE_MISSES` and an eighth of the other keys.
const FREE_MISSES: usize = 128;
const REST_BATCHES: usize = 64;

/// A cache in which each key has one place.
///
/// An entry is the words of a `Place`, and then a word with an era above the offset of a slot. Only entries of the
/// current era count. An era ends with its batch, and when slots move.
pub(crate) struct Memo<K> {
    entries: Vec<u64>,
    era: u32,
    pub hits: usize,
    misses: usize,
    /// Batches that are left of its rest.
    resting: usize,
    key: PhantomData<K>,
}

/// A key's numbers, and the address and the length of each string.
struct Place {
    words: [u64; MAX_WORDS],
    count: usize,
    hash: u64,
}

impl Place {
    #[inline(always)]
    fn of<K: Data>(key: &K::At<'_>) -> Place {
        let mut place = Place { words: [0; MAX_WORDS], count: 0, hash: 0 };
        K::visit(key, &mut place);
        place
    }

    #[inline(always)]
    fn push(&mut self, word: u64) {
        self.words[self.count] = word;
        self.count += 1;
    }

    #[inline(always)]
    fn entry(&self) -> usize {
        (key::scatter(self.hash, 0) >> (u64::BITS - ENTRY_BITS)) as usize
    }
}

impl KeyVisitor for Place {
    #[inline(always)]
    fn word(&mut self, word: u64) {
        self.hash = self.hash.rotate_left(19) ^ word;
        self.push(word);
    }

    #[inline(always)]
    fn string(&mut self, bytes: &[u8]) {
        self.word(bytes.as_ptr().addr() as u64);
        self.push(bytes.len() as u64);
    }
}

/// What it takes to look keys up. It is valid until the memo next changes.
#[derive(Clone, Copy)]
pub(crate) struct Lookup {
    entries: *const u64,
    era: u32,
}

impl Lookup {
    /// Returns the offset of a key's slot.
    #[inline(always)]
    pub fn find<K: Data>(self, key: &K::At<'_>) -> Option<usize> {
        let place = Place::of::<K>(key);
        // SAFETY: within an entry. Volatile, and the furthest first: see `simd::touch`.
        let word = |i| unsafe { self.entries.add(place.entry() * Memo::<K>::STRIDE).add(i).read_volatile() };
        let last = word(Memo::<K>::WORDS);
        let found =
            (last >> 32) as u32 == self.era && (0..Memo::<K>::WORDS).all(|i| word(i) == place.words[i]);
        found.then_some(last as u32 as usize)
    }
}

impl<K: Data> Memo<K> {
    /// A key of one word has no string.
    pub const POSSIBLE: bool = 1 < K::KEY_WORDS && K::KEY_WORDS <= MAX_WORDS;
    const WORDS: usize = if Self::POSSIBLE { K::KEY_WORDS } else { 0 };
    const STRIDE: usize = (Self::WORDS + 1).next_power_of_two();

    pub fn new() -> Self {
        let entries = vec![0; if Self::POSSIBLE { Self::STRIDE << ENTRY_BITS } else { 0 }];
        Memo { entries, era: 1, hits: 0, misses: 0, resting: 0, key: PhantomData }
    }

    pub fn is_on(&self) -> bool {
        Self::POSSIBLE && self.resting == 0
    }

    pub fn lookup(&self) -> Lookup {
        Lookup { entries: self.entries.as_ptr(), era: self.era }
    }

    /// Notes the slot of a key that was missed.
    pub fn remember(&mut self, key: &K::At<'_>, offset: usize) {
        let place = Place::of::<K>(key);
        let entry = &mut self.entries[place.entry() * Self::STRIDE..];
        entry[..Self::WORDS].copy_from_slice(&place.words[..Self::WORDS]);
        entry[Self::WORDS] = u64::from(self.era) << 32 | offset as u64;
        self.misses += 1;
        if self.misses > FREE_MISSES + self.hits / 8 {
            self.resting = REST_BATCHES;
        }
    }

    pub fn forget(&mut self) {
        if self.era == u32::MAX {
            self.entries.fill(0);
            self.era = 0;
        }
        self.era += 1;
    }

    pub fn end_batch(&mut self) {
        self.forget();
        (self.hits, self.misses, self.resting) = (0, 0, self.resting.saturating_sub(1));
    }
}
