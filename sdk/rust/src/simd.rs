//! Byte scans and short copies: simd128 where the build has it, and a portable twin.
//!
//! The vector forms load whole vectors, and so read past the end of a slice. Linear memory has no
//! holes and ends at a page boundary, so such a load is harmless when it stays within a page that
//! the slice touches. The loads are volatile, so the compiler assumes nothing about what they find.

/// How far past its end `copy` may write.
pub(crate) const SLACK: usize = 32;

#[cfg(not(all(target_arch = "wasm32", target_feature = "simd128")))]
pub(crate) use portable::*;
#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
pub(crate) use vector::*;

#[inline(always)]
pub(crate) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\x0c' | b'\r')
}

mod portable {
    /// Has bit `i` set if `bytes[i]` is part of a word, for the first 64 bytes.
    pub fn word_mask(bytes: &[u8]) -> u64 {
        let window = bytes.iter().take(64).enumerate();
        window.fold(0, |mask, (i, &b)| mask | u64::from(!super::is_space(b)) << i)
    }

    pub fn find(bytes: &[u8], wanted: u8) -> Option<usize> {
        bytes.iter().position(|&b| b == wanted)
    }

    /// Up to 16 bytes as two little-endian words, padded with zeros.
    pub fn padded(bytes: &[u8]) -> [u64; 2] {
        let word = bytes.iter().rev().fold(0, |w, &b| w << 8 | u128::from(b));
        [word as u64, (word >> 64) as u64]
    }

    /// # Safety
    /// `to` has room for the bytes and `SLACK` more, and does not overlap them.
    pub unsafe fn copy(bytes: &[u8], to: *mut u8) {
        unsafe { to.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }
    }
}

#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
mod vector {
    use super::portable;
    use std::arch::wasm32::*;

    const PAGE: usize = 1 << 16;

    /// Above this, `memory.copy` repays the call out of compiled code that wazero makes for it.
    const LONG: usize = 256;

    #[derive(Clone, Copy)]
    #[repr(C, packed)]
    struct Unaligned<T>(T);

    /// Whether `n` bytes from `at` lie in the page of the byte before `at`.
    #[inline(always)]
    fn in_page(at: *const u8, n: usize) -> bool {
        at.addr().wrapping_sub(1) % PAGE < PAGE - n
    }

    #[inline(always)]
    unsafe fn load(at: *const u8, offset: usize) -> v128 {
        unsafe { at.wrapping_add(offset).cast::<Unaligned<v128>>().read_volatile().0 }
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
        !(part(0) | part(16) | part(32) | part(48)) & valid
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
    pub fn padded(bytes: &[u8]) -> [u64; 2] {
        static KEEP: [[u8; 16]; 2] = [[0xff; 16], [0; 16]];
        debug_assert!(bytes.len() <= 16);
        if !in_page(bytes.as_ptr(), 16) {
            return rarely(|bytes, ()| portable::padded(bytes), bytes, ());
        }
        // SAFETY: within the page, and within KEEP.
        let v = unsafe { v128_and(load(bytes.as_ptr(), 0), load(KEEP.as_ptr().cast(), 16 - bytes.len())) };
        [u64x2_extract_lane::<0>(v), u64x2_extract_lane::<1>(v)]
    }

    #[inline(always)]
    pub unsafe fn copy(bytes: &[u8], to: *mut u8) {
        let (from, len) = (bytes.as_ptr(), bytes.len());
        unsafe {
            if len <= 16 {
                if in_page(from, 16) {
                    return store(to, 0, load(from, 0));
                }
            } else if len <= LONG {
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
