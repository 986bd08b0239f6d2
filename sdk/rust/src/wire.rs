//! Writes MessagePack on the per-record path.
//!
//! It checks no bounds: an `Encoder` is only made over as much room as `Data::size` asked for.

#![allow(missing_docs)] // public only for derived code

use crate::{Data, Reader, Value, simd};

pub(crate) const NIL: u8 = 0xc0;
pub(crate) const FALSE: u8 = 0xc2;
pub(crate) const TRUE: u8 = 0xc3;
pub(crate) const FLOAT64: u8 = 0xcb;
pub(crate) const UINT64: u8 = 0xcf;
pub(crate) const INT32: u8 = 0xd2;
pub(crate) const INT64: u8 = 0xd3;
pub(crate) const STR8: u8 = 0xd9;
pub(crate) const FIXARRAY: u8 = 0x90;
pub(crate) const FIXSTR: u8 = 0xa0;

/// A nil, and the bytes that a reader may look ahead at.
pub(crate) static NILS: [u8; 8] = [NIL; 8];

// The types of the extensions that wasmr knows.
pub(crate) const EXT_WIDE: i8 = 0x70;
pub(crate) const EXT_DECIMAL: i8 = 0x71;
pub(crate) const EXT_DATE: i8 = 0x72;
pub(crate) const EXT_INSTANT: i8 = 0x73;
pub(crate) const EXT_LOCAL: i8 = 0x74;
pub(crate) const EXT_TIME: i8 = 0x75;

pub struct Encoder {
    pub(crate) at: *mut u8,
}

impl Encoder {
    /// The most that a scalar, or the header of anything else, takes.
    pub const HEAD: u64 = 9;

    #[inline(always)]
    fn fixed<const N: usize>(&mut self, bytes: [u8; N]) {
        unsafe {
            self.at.cast::<[u8; N]>().write(bytes);
            self.at = self.at.add(N);
        }
    }

    #[inline(always)]
    fn tagged<const N: usize>(&mut self, tag: u8, payload: [u8; N]) {
        // The further write comes first. See `simd::touch`.
        unsafe { self.at.add(1).cast::<[u8; N]>().write(payload) };
        self.fixed([tag]);
        self.at = unsafe { self.at.add(N) };
    }

    #[inline(always)]
    pub(crate) fn nil(&mut self) {
        self.fixed([NIL]);
    }

    #[inline(always)]
    pub(crate) fn bool(&mut self, value: bool) {
        self.fixed([FALSE + u8::from(value)]);
    }

    /// Uses three widths only: each more would be another branch to mispredict, on both sides.
    #[inline(always)]
    pub fn int(&mut self, n: i64) {
        if (n as u64) < 0x80 {
            self.fixed([n as u8]);
        } else if let Ok(n) = i32::try_from(n) {
            self.tagged(INT32, n.to_be_bytes());
        } else {
            self.tagged(INT64, n.to_be_bytes());
        }
    }

    #[inline(always)]
    pub(crate) fn uint(&mut self, n: u64) {
        match i64::try_from(n) {
            Ok(n) => self.int(n),
            Err(_) => self.tagged(UINT64, n.to_be_bytes()),
        }
    }

    /// Takes up to twice `HEAD`.
    #[inline(always)]
    pub(crate) fn int128(&mut self, n: i128) {
        if let Ok(n) = i64::try_from(n) {
            self.int(n);
        } else if let Ok(n) = u64::try_from(n) {
            self.uint(n);
        } else {
            self.fixed([0xd8, EXT_WIDE as u8]);
            self.fixed(n.to_be_bytes());
        }
    }

    /// Has a form of its own, so that 0.1 prints as 0.1.
    #[inline(always)]
    pub(crate) fn float32(&mut self, x: f32) {
        self.tagged(0xca, x.to_be_bytes());
    }

    #[inline(always)]
    pub(crate) fn float(&mut self, x: f64) {
        self.tagged(FLOAT64, x.to_be_bytes());
    }

    #[inline(always)]
    pub(crate) fn string(&mut self, bytes: &[u8]) {
        if simd::is_short(bytes, 16) {
            unsafe { simd::copy_short(bytes, self.at.add(1)) };
            self.fixed([FIXSTR + bytes.len() as u8]);
            self.at = unsafe { self.at.add(bytes.len()) };
            return;
        }
        match bytes.len() {
            n @ ..32 => self.fixed([FIXSTR + n as u8]),
            n @ ..256 => self.fixed([STR8, n as u8]),
            n => self.tagged(0xdb, (n as u32).to_be_bytes()),
        }
        unsafe {
            simd::copy(bytes, self.at);
            self.at = self.at.add(bytes.len());
        }
    }

    #[inline(always)]
    pub(crate) fn raw(&mut self, bytes: &[u8]) {
        unsafe {
            if simd::is_short(bytes, 16) {
                simd::copy_short(bytes, self.at);
            } else {
                simd::copy(bytes, self.at);
            }
            self.at = self.at.add(bytes.len());
        }
    }

    #[inline(always)]
    pub fn array(&mut self, n: usize) {
        match n {
            ..16 => self.fixed([FIXARRAY + n as u8]),
            _ => self.tagged(0xdd, (n as u32).to_be_bytes()),
        }
    }

    pub(crate) fn map(&mut self, n: usize) {
        self.tagged(0xdf, (n as u32).to_be_bytes());
    }

    pub(crate) fn extension(&mut self, kind: i8, bytes: &[u8]) {
        self.tagged(0xc9, (bytes.len() as u32).to_be_bytes());
        self.fixed(kind.to_be_bytes());
        self.raw(bytes);
    }
}

/// The capacity in which an `Encoder` can write `size` bytes.
#[inline(always)]
pub(crate) fn room_for(size: u64) -> usize {
    usize::try_from(size + simd::SLACK as u64).expect("a record is larger than memory")
}

#[inline(always)]
pub(crate) fn append<T: Data>(to: &mut Vec<u8>, value: &T::At<'_>) {
    append_with(to, T::size(value), |encoder| T::put(value, encoder));
}

/// Appends what `put` writes, which is at most `size` bytes.
#[inline(always)]
pub(crate) fn append_with(to: &mut Vec<u8>, size: u64, put: impl FnOnce(&mut Encoder)) {
    to.reserve(room_for(size));
    // SAFETY: the room has just been reserved, and the encoder fills all that it passes.
    unsafe {
        let mut encoder = Encoder { at: to.as_mut_ptr().add(to.len()) };
        put(&mut encoder);
        to.set_len(encoder.at.offset_from_unsigned(to.as_ptr()));
    }
}

pub(crate) fn encode<T: Data>(value: &T::At<'_>) -> Vec<u8> {
    let mut bytes = Vec::new();
    append::<T>(&mut bytes, value);
    bytes
}

pub(crate) fn to_value<T: Data>(value: &T::At<'_>) -> Value {
    let bytes = encode::<T>(value);
    // SAFETY: one whole value.
    Value::read(&mut unsafe { Reader::new(bytes.as_ptr()) })
}
