//! Reads MessagePack on the per-record path.
//!
//! It checks no bounds: a `Reader` is only made over whole values, from the host or from an `Encoder`. Rare
//! forms are read out of line, by functions that take it by value so that it can stay in a register.

#![allow(missing_docs)] // public only for derived code

use crate::wire::{FALSE, FIXARRAY, FIXSTR, FLOAT64, INT32, INT64, NIL, STR8, TRUE, UINT64};
use crate::{Error, Result, simd};
use std::marker::PhantomData;

/// A scalar, or the start of an array or a map.
pub(crate) enum Head<'a> {
    Nil,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Float(f64),
    Bytes(&'a [u8]),
    Array(usize),
    Map(usize),
    Extension(i8, &'a [u8]),
}

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub(crate) at: *const u8,
    batch: PhantomData<&'a [u8]>,
}

impl<'a> Reader<'a> {
    /// # Safety
    /// `at` starts as many whole values as will be read, and they do not change for `'a`.
    /// The buffer goes on for `SLACK` bytes after them.
    #[inline(always)]
    pub(crate) unsafe fn new(at: *const u8) -> Self {
        Reader { at, batch: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn peek(&self) -> u8 {
        if cfg!(target_family = "wasm") {
            // Wide, so that wazero's bounds check covers a payload too. See `simd::touch`.
            return unsafe { self.at.cast::<simd::Unaligned<u64>>().read_volatile().0 as u8 };
        }
        unsafe { self.at.read() }
    }

    #[inline(always)]
    pub(crate) fn take(&mut self, n: usize) -> &'a [u8] {
        let bytes = unsafe { std::slice::from_raw_parts(self.at, n) };
        self.at = unsafe { self.at.add(n) };
        bytes
    }

    #[inline(always)]
    fn fixed<const N: usize>(&mut self) -> [u8; N] {
        unsafe { self.take(N).as_ptr().cast::<[u8; N]>().read() }
    }

    /// The `N` bytes after the tag.
    #[inline(always)]
    fn payload<const N: usize>(&mut self) -> [u8; N] {
        self.take(1);
        self.fixed()
    }

    /// A length of 1, 2 or 4 bytes.
    #[inline(always)]
    fn length(&mut self, log_width: u8) -> usize {
        match log_width {
            0 => self.take(1)[0].into(),
            1 => u16::from_be_bytes(self.fixed()).into(),
            _ => u32::from_be_bytes(self.fixed()) as usize,
        }
    }

    #[inline(always)]
    pub(crate) fn head(&mut self) -> Head<'a> {
        let [tag] = self.fixed();
        match tag {
            0..=0x7f | 0xe0.. => Head::Int((tag as i8).into()),
            0x80..=0x8f => Head::Map((tag & 15).into()),
            0x90..=0x9f => Head::Array((tag & 15).into()),
            0xa0..=0xbf => Head::Bytes(self.take((tag & 31).into())),
            NIL | 0xc1 => Head::Nil,
            FALSE | TRUE => Head::Bool(tag == TRUE),
            0xc4..=0xc6 | 0xd9..=0xdb => {
                let n = self.length(tag - if tag < STR8 { 0xc4 } else { STR8 });
                Head::Bytes(self.take(n))
            }
            0xc7..=0xc9 | 0xd4..=0xd8 => {
                let n = if tag < 0xd4 { self.length(tag - 0xc7) } else { 1 << (tag - 0xd4) };
                Head::Extension(i8::from_be_bytes(self.fixed()), self.take(n))
            }
            0xca => Head::Float(f32::from_be_bytes(self.fixed()).into()),
            FLOAT64 => Head::Float(f64::from_be_bytes(self.fixed())),
            0xcc => Head::Int(u8::from_be_bytes(self.fixed()).into()),
            0xcd => Head::Int(u16::from_be_bytes(self.fixed()).into()),
            0xce => Head::Int(u32::from_be_bytes(self.fixed()).into()),
            UINT64 => Head::Uint(u64::from_be_bytes(self.fixed())),
            0xd0 => Head::Int(i8::from_be_bytes(self.fixed()).into()),
            0xd1 => Head::Int(i16::from_be_bytes(self.fixed()).into()),
            INT32 => Head::Int(i32::from_be_bytes(self.fixed()).into()),
            INT64 => Head::Int(i64::from_be_bytes(self.fixed())),
            0xdc | 0xdd => Head::Array(self.length(tag - 0xdb)),
            0xde | 0xdf => Head::Map(self.length(tag - 0xdd)),
        }
    }

    /// Returns the reader that follows the next `count` values.
    #[inline(never)]
    pub(crate) fn past(mut self, mut count: usize) -> Self {
        while count > 0 {
            count -= 1;
            match self.head() {
                Head::Array(n) => count += n,
                Head::Map(n) => count += 2 * n,
                _ => {}
            }
        }
        self
    }

    /// The error for a value that is not what was `wanted`.
    #[cold]
    #[inline(never)]
    pub fn mismatch(mut self, wanted: &str) -> Error {
        let found = match self.head() {
            Head::Nil => "nil".into(),
            Head::Bool(b) => b.to_string(),
            Head::Int(n) => n.to_string(),
            Head::Uint(n) => n.to_string(),
            Head::Float(_) => "a float".into(),
            Head::Bytes(_) => "a string".into(),
            Head::Array(n) => format!("an array of {n}"),
            Head::Map(_) => "a map".into(),
            Head::Extension(..) => "an extension".into(),
        };
        format!("expected {wanted}, found {found}").into()
    }

    /// Reads a value in any of its forms, out of line.
    #[inline(always)]
    pub(crate) fn any_form<T>(
        &mut self,
        wanted: &str,
        pick: impl FnOnce(Head<'a>) -> Option<T>,
    ) -> Result<T> {
        #[cold]
        #[inline(never)]
        fn read<'a, T>(
            mut r: Reader<'a>,
            pick: impl FnOnce(Head<'a>) -> Option<T>,
        ) -> Option<(T, Reader<'a>)> {
            pick(r.head()).map(|value| (value, r))
        }
        let Some((value, rest)) = read(*self, pick) else {
            return Err(self.mismatch(wanted));
        };
        *self = rest;
        Ok(value)
    }

    #[inline(always)]
    pub(crate) fn nil(&mut self) -> bool {
        // Not `take(found.into())`: rustc 1.96 loses a comparison that is both cast and branched on.
        if self.peek() != NIL {
            return false;
        }
        self.take(1);
        true
    }

    #[inline(always)]
    pub(crate) fn bool(&mut self) -> Result<bool> {
        match self.peek() {
            FALSE | TRUE => Ok(self.fixed() == [TRUE]),
            _ => Err(self.mismatch("true or false")),
        }
    }

    #[inline(always)]
    pub(crate) fn int<T: TryFrom<i64> + TryFrom<u64>>(&mut self, wanted: &str) -> Result<T> {
        self.int_or(wanted, |head| match head {
            Head::Int(n) => n.try_into().ok(),
            Head::Uint(n) => n.try_into().ok(),
            _ => None,
        })
    }

    /// Reads an integer in one of its usual forms, and leaves all else to `other`.
    #[inline(always)]
    pub(crate) fn int_or<T: TryFrom<i64>>(
        &mut self,
        wanted: &str,
        other: impl FnOnce(Head<'a>) -> Option<T>,
    ) -> Result<T> {
        let start = *self;
        let tag = self.peek();
        // Each arm narrows for itself, which for most types takes no test at all.
        let fit = |n: i64| n.try_into().map_err(|_| start.mismatch(wanted));
        if tag == INT32 {
            fit(i32::from_be_bytes(self.payload()).into())
        } else if tag < 0x80 {
            self.take(1);
            fit(tag.into())
        } else if tag == INT64 {
            fit(i64::from_be_bytes(self.payload()))
        } else {
            self.any_form(wanted, other)
        }
    }

    #[inline(always)]
    pub(crate) fn float(&mut self) -> Result<f64> {
        if self.peek() == FLOAT64 {
            return Ok(f64::from_be_bytes(self.payload()));
        }
        self.any_form("a number", |head| match head {
            Head::Float(x) => Some(x),
            Head::Int(n) => Some(n as f64),
            Head::Uint(n) => Some(n as f64),
            _ => None,
        })
    }

    #[inline(always)]
    pub(crate) fn bytes(&mut self) -> Result<&'a [u8]> {
        let tag = self.peek();
        let short = usize::from(tag).wrapping_sub(FIXSTR.into());
        if short < 32 {
            self.take(1);
            return Ok(self.take(short));
        }
        if tag == STR8 {
            let [n] = self.payload();
            return Ok(self.take(n.into()));
        }
        self.any_form("a string", |head| match head {
            Head::Bytes(bytes) => Some(bytes),
            _ => None,
        })
    }

    #[inline(always)]
    pub(crate) fn array(&mut self) -> Result<usize> {
        let short = usize::from(self.peek()).wrapping_sub(FIXARRAY.into());
        if short < 16 {
            self.take(1);
            return Ok(short);
        }
        self.any_form("an array", |head| match head {
            Head::Array(n) => Some(n),
            _ => None,
        })
    }

    /// Reads the start of a map. Nil is an empty one.
    pub(crate) fn map(&mut self) -> Result<usize> {
        self.any_form("a map", |head| match head {
            Head::Map(n) => Some(n),
            Head::Nil => Some(0),
            _ => None,
        })
    }

    /// Reads the start of an array of exactly `fields` values.
    #[inline(always)]
    pub fn tuple(&mut self, fields: usize) -> Result {
        #[cold]
        #[inline(never)]
        fn any_width(start: Reader<'_>, fields: usize) -> Result<Reader<'_>> {
            let mut rest = start;
            match rest.head() {
                Head::Array(n) if n == fields => Ok(rest),
                _ => Err(start.mismatch(&format!("{fields} fields"))),
            }
        }
        if fields < 16 && self.peek() == FIXARRAY + fields as u8 {
            self.take(1);
        } else {
            *self = any_width(*self, fields)?;
        }
        Ok(())
    }

    /// Reads the start of an enum: its variant's number, and its array's length.
    #[inline(always)]
    pub fn variant(&mut self) -> Result<(usize, usize)> {
        match self.array()? {
            0 => Ok((0, 0)),
            n => Ok((self.int("a variant's number")?, n)),
        }
    }
}
