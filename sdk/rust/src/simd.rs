//! Byte scans and short copies: simd128 where the build has it, and a portable twin.
//!
//! The vector forms load whole vectors, and so read past the end of a slice. Linear memory has no
//! holes and ends at a page boundary, so such a load is harmless when it stays within a page that
//! the slice touches. The loads are volatile, so the compiler assumes nothing about what they find.

/// How far past the end of its data an `Encoder` may write, or a `Reader` look.
pub(crate) const SLACK: usize = 32;

#[cfg(not(all(target_arch = "wasm32", target_feature = "simd128")))]
pub(crate) use portable::*;
#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
pub(crate) use vector::*;

#[derive(Clone, Copy)]
#[repr(C, packed)]
pub(crate) struct Unaligned<T>(pub T);

#[inline(always)]
pub(crate) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\x0c' | b'\r')
}

/// Reads the last byte of a value. wazero checks the bounds of every access, unless it has checked a
/// further one from the same pointer, so this one check stands for those of all the fields.
#[inline(always)]
pub(crate) fn touch<T>(value: &T) {
    if cfg!(target_family = "wasm") && size_of::<T>() > 0 {
        let last = std::ptr::from_ref(value).cast::<std::mem::MaybeUninit<u8>>();
        // SAFETY: within the value.
        unsafe { last.add(size_of::<T>() - 1).read_volatile() };
    }
}

/// Steps a loop's pointer, which is aligned to 8 bytes, by a multiple of 8. The mask changes nothing. It keeps the
/// compiler from counting with an index, after which it would add each field's offset by itself, and wazero
/// would check the bounds of each.
#[inline(always)]
pub(crate) fn step<T>(at: *const T, bytes: usize) -> *const T {
    at.map_addr(|address| (address + bytes) & !7)
}

#[allow(dead_code)] // the vector forms fall back on only some of these
mod portable {
    /// Whether the bytes number at most `max`, which is at most 16. It may say no when they do.
    pub fn is_short(bytes: &[u8], max: usize) -> bool {
        bytes.len() <= max
    }

    /// Has bit `i` set if `bytes[i]` is part of a word, for the first 64 bytes.
    pub fn word_mask(bytes: &[u8]) -> u64 {
        let window = bytes.iter().take(64).enumerate();
        window.fold(0, |mask, (i, &b)| mask | u64::from(!super::is_space(b)) << i)
    }

    pub fn is_ascii(bytes: &[u8]) -> bool {
        bytes.is_ascii()
    }

    pub fn find(bytes: &[u8], wanted: u8) -> Option<usize> {
        bytes.iter().position(|&b| b == wanted)
    }

    /// Up to 15 bytes as two little-endian words, padded with zeros.
    pub fn padded(bytes: &[u8]) -> [u64; 2] {
        let word = bytes.iter().rev().fold(0, |w, &b| w << 8 | u128::from(b));
        [word as u64, (word >> 64) as u64]
    }

    /// Adds each of `count` numbers to its total, unless one of the sums would overflow.
    ///
    /// # Safety
    /// Both point to that many.
    pub unsafe fn add_all(totals: *mut i64, numbers: *const i64, count: usize) -> bool {
        let sum = |i| unsafe { totals.add(i).read().checked_add(numbers.add(i).read()) };
        let fits = (0..count).all(|i| sum(i).is_some());
        if fits {
            (0..count).for_each(|i| unsafe { *totals.add(i) += *numbers.add(i) });
        }
        fits
    }

    /// # Safety
    /// `to` has room for the bytes and `SLACK` more, and does not overlap them.
    pub unsafe fn copy(bytes: &[u8], to: *mut u8) {
        unsafe { to.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }
    }

    /// As `copy`, for bytes that `is_short` has accepted.
    pub unsafe fn copy_short(bytes: &[u8], to: *mut u8) {
        unsafe { copy(bytes, to) }
    }
}

#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
mod vector {
    use super::{Unaligned, portable};
    use std::arch::wasm32::*;

    const PAGE: usize = 1 << 16;

    /// Above this, `memory.copy` repays the call out of compiled code that wazero makes for it.
    const LONG: usize = 256;

    /// `PAGE` if `n` bytes from `at` leave the page of the byte before `at`, and otherwise 0.
    #[inline(always)]
    fn crossing(at: *const u8, n: usize) -> usize {
        (at.addr().wrapping_sub(1) ^ at.addr().wrapping_add(n - 1)) & PAGE
    }

    #[inline(always)]
    fn in_page(at: *const u8, n: usize) -> bool {
        crossing(at, n) == 0
    }

    /// Also makes sure, in the same branch, that one load can fetch them.
    #[inline(always)]
    pub fn is_short(bytes: &[u8], max: usize) -> bool {
        bytes.len() | crossing(bytes.as_ptr(), 16) <= max
    }

    #[inline(always)]
    unsafe fn load(at: *const u8, offset: usize) -> v128 {
        unsafe { at.add(offset).cast::<Unaligned<v128>>().read_volatile().0 }
    }

    #[inline(always)]
    unsafe fn store(at: *mut u8, offset: usize, bytes: v128) {
        unsafe { at.add(offset).cast::<v128>().write_unaligned(bytes) }
    }

    /// Keeps a rare call out of the hot loop.
    #[cold]
    #[inline(never)]
    fn rarely<A, B, R>(f: impl FnOnce(A, B) -> R, a: A, b: B) -> R {
        f(a, b)
    }

    #[inline(always)]
    pub fn word_mask(bytes: &[u8]) -> u64 {
        let at = bytes.as_ptr();
        if !in_page(at, 64) {
            return rarely(|bytes, ()| portable::word_mask(bytes), bytes, ());
        }
        // Each kind of space sits at the index of its own low four bits.
        let spaces = u8x16(b' ', 0, 0, 0, 0, 0, 0, 0, 0, 9, 10, 0, 12, 13, 0, 0);
        let low = u8x16_splat(15);
        let part = |offset: usize| {
            // SAFETY: within the page.
            let v = unsafe { load(at, offset) };
            u64::from(u8x16_bitmask(u8x16_eq(u8x16_swizzle(spaces, v128_and(v, low)), v))) << offset
        };
        let valid = if bytes.len() < 64 { !(!0 << bytes.len()) } else { !0 };
        // The furthest load comes first, so that wazero checks no other.
        !(part(48) | part(32) | part(16) | part(0)) & valid
    }

    #[inline(always)]
    pub fn find(bytes: &[u8], wanted: u8) -> Option<usize> {
        let mut i = 0;
        while i < bytes.len() {
            let at = bytes.as_ptr().wrapping_add(i);
            if !in_page(at, 16) {
                return rarely(portable::find, &bytes[i..], wanted).map(|found| i + found);
            }
            // SAFETY: within the page.
            let hits = u8x16_bitmask(u8x16_eq(unsafe { load(at, 0) }, u8x16_splat(wanted)));
            if hits != 0 {
                let found = i + hits.trailing_zeros() as usize;
                return (found < bytes.len()).then_some(found);
            }
            i += 16;
        }
        None
    }

    #[inline(always)]
    pub fn is_ascii(bytes: &[u8]) -> bool {
        let (at, len) = (bytes.as_ptr(), bytes.len());
        if len < 16 {
            let [low, high] = padded(bytes);
            return (low | high) & 0x8080_8080_8080_8080 == 0;
        }
        // SAFETY: within the bytes.
        let all = unsafe { (0..len / 16).fold(load(at, len - 16), |all, i| v128_or(all, load(at, 16 * i))) };
        u8x16_bitmask(all) == 0
    }

    #[inline(always)]
    pub fn padded(bytes: &[u8]) -> [u64; 2] {
        if !is_short(bytes, 15) {
            return rarely(|bytes, ()| portable::padded(bytes), bytes, ());
        }
        // SAFETY: within the page. Words are ready sooner than the lanes of a vector would be.
        let word = |i| unsafe { bytes.as_ptr().cast::<Unaligned<u64>>().add(i).read_volatile().0 };
        let (high, low, length) = (word(1), word(0), bytes.len() as u64);
        let partial = 1u64.wrapping_shl(8 * length as u32) - 1;
        let has_both = (length >> 3).wrapping_neg();
        [low & (partial | has_both), high & partial & has_both]
    }

    /// In vectors the sums leave the other registers free.
    #[inline(always)]
    pub unsafe fn add_all(totals: *mut i64, numbers: *const i64, count: usize) -> bool {
        let pair = |at: *const i64, i: usize| unsafe {
            if i + 1 < count { v128_load(at.add(i).cast()) } else { v128_load64_zero(at.add(i).cast()) }
        };
        let sum = |i| i64x2_add(pair(totals, i), pair(numbers, i));
        let overflow = |i| v128_and(v128_xor(pair(totals, i), sum(i)), v128_xor(pair(numbers, i), sum(i)));
        let pairs = (0..count).step_by(2);
        if i64x2_bitmask(pairs.clone().fold(i64x2_splat(0), |all, i| v128_or(all, overflow(i)))) != 0 {
            return false;
        }
        for i in pairs {
            unsafe {
                match i + 1 < count {
                    true => v128_store(totals.add(i).cast(), sum(i)),
                    false => v128_store64_lane::<0>(sum(i), totals.add(i).cast()),
                }
            }
        }
        true
    }

    #[inline(always)]
    pub unsafe fn copy_short(bytes: &[u8], to: *mut u8) {
        unsafe { store(to, 0, load(bytes.as_ptr(), 0)) }
    }

    #[inline(always)]
    pub unsafe fn copy(bytes: &[u8], to: *mut u8) {
        let (from, len) = (bytes.as_ptr(), bytes.len());
        unsafe {
            if (16..=LONG).contains(&len) {
                let mut i = 0;
                while i < len - 16 {
                    store(to, i, load(from, i));
                    i += 16;
                }
                return store(to, len - 16, load(from, len - 16));
            }
            rarely(|bytes, to| portable::copy(bytes, to), bytes, to)
        }
    }
}
