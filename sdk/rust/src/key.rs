//! Tells keys apart without encoding them, for the fold table.

#![allow(missing_docs)] // public only for derived code

use crate::{Data, simd};

/// Is shown the numbers and strings of a key, in order.
pub trait KeyVisitor {
    fn word(&mut self, word: u64);
    fn string(&mut self, bytes: &[u8]);
}

/// The most words that an `Id` has.
pub(crate) const MAX_WORDS: usize = 12;

/// The `KEY_WORDS` of a type that has to be encoded to be compared.
pub(crate) const NOT_PACKED: usize = 1 << 10;

/// Strings up to this long are held in an `Id`.
const SHORT: usize = 15;

const IS_LONG: u64 = 1 << 63;

const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

/// A key as a fixed count of words: one for a number, and two for a string.
///
/// A short string is its own bytes, padded with zeros, with its length in the last byte. A long one is a
/// hash of its bytes, then `IS_LONG` and its length. So equal keys have equal ids, and keys with equal ids
/// are equal unless they have long strings, which must then be compared.
pub(crate) struct Id {
    pub words: [u64; MAX_WORDS],
    count: usize,
    pub has_long: bool,
}

impl Id {
    #[inline(always)]
    pub fn of<K: Data>(key: &K::At<'_>) -> Id {
        let mut id = Id { words: [0; MAX_WORDS], count: 0, has_long: false };
        K::visit(key, &mut id);
        id
    }

    /// As `of`, with no call. Without `LONG` it has no loop either, and gives nothing for a key with a long string.
    ///
    /// # Safety
    /// Each string is followed by `SLACK` bytes that may be read.
    #[inline(always)]
    pub unsafe fn of_staged<K: Data, const LONG: bool>(key: &K::At<'_>) -> Option<Id> {
        let mut lengths = Lengths(0);
        K::visit(key, &mut lengths);
        if !LONG && lengths.0 > SHORT {
            return None;
        }
        let mut id = WithSlack::<LONG>(Id { words: [0; MAX_WORDS], count: 0, has_long: false });
        K::visit(key, &mut id);
        Some(id.0)
    }
}

/// Ends up at most `SHORT` if each string is.
struct Lengths(usize);

impl KeyVisitor for Lengths {
    #[inline(always)]
    fn word(&mut self, _: u64) {}

    #[inline(always)]
    fn string(&mut self, bytes: &[u8]) {
        self.0 |= bytes.len();
    }
}

/// Makes an id for `of_staged`.
struct WithSlack<const LONG: bool>(Id);

impl<const LONG: bool> KeyVisitor for WithSlack<LONG> {
    #[inline(always)]
    fn word(&mut self, word: u64) {
        self.0.word(word)
    }

    #[inline(always)]
    fn string(&mut self, bytes: &[u8]) {
        static MASKS: [[u64; 2]; SHORT + 1] = {
            let (mut masks, mut length) = ([[0; 2]; SHORT + 1], 0);
            while length <= SHORT {
                let mask = (1u128 << (8 * length)) - 1;
                masks[length] = [mask as u64, (mask >> 64) as u64];
                length += 1;
            }
            masks
        };
        if LONG && bytes.len() > SHORT {
            return self.0.string(bytes);
        }
        // SAFETY: see `of_staged`. The string is short.
        let ([low, high], mask) =
            unsafe { (block(bytes.as_ptr()), block(MASKS.as_ptr().add(bytes.len()).cast())) };
        self.word(low & mask[0]);
        self.word(high & mask[1] | (bytes.len() as u64) << 56);
    }
}

impl KeyVisitor for Id {
    #[inline(always)]
    fn word(&mut self, word: u64) {
        self.words[self.count] = word;
        self.count += 1;
    }

    #[inline(always)]
    fn string(&mut self, bytes: &[u8]) {
        if bytes.len() > SHORT {
            self.has_long = true;
            self.word(hash_long(bytes));
            return self.word(IS_LONG | bytes.len() as u64);
        }
        let [low, high] = simd::padded(bytes);
        self.word(low);
        self.word(high | (bytes.len() as u64) << 56);
    }
}

/// A word's part in the hash of an id, whose high bits are the good ones. The parts are added, so that no
/// multiplication waits for another.
#[inline(always)]
pub(crate) fn scatter(word: u64, position: usize) -> u64 {
    word.wrapping_mul(MULTIPLIER.wrapping_pow(position as u32 + 1))
}

/// Mixes one more word into the hash of a long string.
#[inline(always)]
fn mix(hash: u64, word: u64) -> u64 {
    (hash.rotate_left(29) ^ word).wrapping_mul(MULTIPLIER)
}

/// Calls `visit` with the offset of each 16 bytes of a long string. The last come first, and may overlap.
#[inline(always)]
fn each_block(long: &[u8], mut visit: impl FnMut(usize)) {
    let last = long.len() - 16;
    visit(last);
    visit(0);
    let mut at = 16;
    while at < last {
        visit(at);
        at += 16;
    }
}

/// # Safety
/// There are 16 bytes at `at`.
#[inline(always)]
unsafe fn block(at: *const u8) -> [u64; 2] {
    // The further read comes first. See `simd::touch`.
    let read = |i| unsafe { at.cast::<simd::Unaligned<u64>>().add(i).read_volatile().0 };
    let high = read(1);
    [read(0), high]
}

#[inline(always)]
fn hash_long(long: &[u8]) -> u64 {
    let (mut even, mut odd) = (0, 0);
    each_block(long, |at| {
        // SAFETY: within the string.
        let [low, high] = unsafe { block(long.as_ptr().add(at)) };
        (even, odd) = (mix(even, low), mix(odd, high));
    });
    even ^ odd.rotate_left(32)
}

/// Appends a key's long strings.
pub(crate) struct KeepLong<'v>(pub &'v mut Vec<u8>);

impl KeyVisitor for KeepLong<'_> {
    fn word(&mut self, _: u64) {}

    fn string(&mut self, bytes: &[u8]) {
        if bytes.len() > SHORT {
            self.0.extend_from_slice(bytes);
        }
    }
}

/// Compares a key's long strings with those that `KeepLong` kept.
struct CompareLong {
    kept: *const u8,
    difference: u64,
}

impl KeyVisitor for CompareLong {
    #[inline(always)]
    fn word(&mut self, _: u64) {}

    /// Goes by words: `==` would call a `memcmp` that goes byte by byte.
    #[inline(always)]
    fn string(&mut self, bytes: &[u8]) {
        if bytes.len() > SHORT {
            each_block(bytes, |at| {
                // SAFETY: both strings have this length.
                let (a, b) =
                    unsafe { (block(bytes.as_ptr().wrapping_add(at)), block(self.kept.wrapping_add(at))) };
                self.difference |= (a[0] ^ b[0]) | (a[1] ^ b[1]);
            });
            self.kept = self.kept.wrapping_add(bytes.len());
        }
    }
}

/// # Safety
/// `kept` has the long strings of a key with the same `Id`.
#[inline(always)]
pub(crate) unsafe fn same_long_strings<K: Data>(key: &K::At<'_>, kept: *const u8) -> bool {
    let mut compare = CompareLong { kept, difference: 0 };
    K::visit(key, &mut compare);
    compare.difference == 0
}
