//! Reads a column batch in place. docs/abi.md gives its layout.

#![allow(missing_docs)] // public only for derived code

use crate::reader::Head;
use crate::simd::Unaligned;
use crate::{Data, Field, Reader, Result, Text, wire};
use std::{ptr, slice};

/// The first byte of a column batch: a map of one entry.
pub(crate) const COLUMN_BATCH: u8 = 0x81;

const VALUES: usize = 0;
const FIXED: usize = 1;
const STRINGS: usize = 2;

/// One column of a batch.
///
/// A type that has a fast way to read it looks at `words` or `ends`. If that is null, the column has
/// another encoding, or has nulls that the type cannot hold, and its rows are read as MessagePack through
/// `general`.
#[derive(Clone, Copy)]
pub struct Vector {
    /// Eight bytes for each row.
    words: *const u8,
    /// Each string's end within `bytes`.
    ends: *const u8,
    bytes: *const u8,
    /// For a dictionary, each row's string. If it is null, the strings are the rows.
    codes: *const u8,
    /// If it is not null, a byte for each row that is 1 for a null.
    nulls: *const u8,
    general: *mut General,
}

#[inline(always)]
unsafe fn load<T: Copy>(at: *const u8, index: usize) -> T {
    unsafe { at.cast::<Unaligned<T>>().add(index).read().0 }
}

impl Vector {
    pub(crate) const EMPTY: Vector = Vector {
        words: ptr::null(),
        ends: ptr::null(),
        bytes: ptr::null(),
        codes: ptr::null(),
        nulls: ptr::null(),
        general: ptr::null_mut(),
    };

    // All of these trust the caller that the batch is current and has the row.

    #[inline(always)]
    pub(crate) fn word(self, row: usize) -> Option<u64> {
        (!self.words.is_null()).then(|| u64::from_le(unsafe { load(self.words, row) }))
    }

    #[inline(always)]
    pub(crate) fn string<'a>(self, row: usize) -> Option<&'a [u8]> {
        if self.ends.is_null() {
            return None;
        }
        unsafe {
            let index = if self.codes.is_null() { row } else { u32::from_le(load(self.codes, row)) as usize };
            // One load gets this end and the one before. Before the first lies the head of the bin.
            let both = u64::from_le(load(self.ends.add(4 * index).sub(4), 0));
            let start = if index == 0 { 0 } else { both as u32 as usize };
            Some(slice::from_raw_parts(self.bytes.add(start), (both >> 32) as usize - start))
        }
    }

    #[inline(always)]
    pub(crate) fn is_null(self, row: usize) -> bool {
        !self.nulls.is_null() && unsafe { load::<u8>(self.nulls, row) } != 0
    }

    #[inline(always)]
    pub(crate) fn is_general(self) -> bool {
        self.words.is_null() && self.ends.is_null()
    }

    /// Reads a row of any encoding. What it borrows lasts until the column's next row is read.
    #[inline(always)]
    pub(crate) fn read<'a, T: Data>(self, row: usize) -> Result<T::At<'a>> {
        #[inline(never)]
        fn read<'a, T: Data>(general: &mut General, row: usize) -> Result<T::At<'a>> {
            // SAFETY: it is one whole value.
            let mut reader = unsafe { Reader::new(general.seek(row)) };
            let value = T::get(&mut reader)?;
            if general.encoding == VALUES && !general.parts.is_null(row) {
                (general.row, general.at) = (row + 1, reader.at);
            }
            Ok(value)
        }
        read::<T>(unsafe { &mut *self.general }, row)
    }
}

/// Gives any column's rows as MessagePack. They must be asked for in order.
struct General {
    kind: &'static str,
    optional: bool,
    encoding: usize,
    parts: Vector,
    /// For `VALUES`: a row, and where its value is.
    row: usize,
    at: *const u8,
    /// For other encodings: the last row asked for.
    encoded: Vec<u8>,
}

impl General {
    fn seek(&mut self, row: usize) -> *const u8 {
        let (parts, to) = (self.parts, &mut self.encoded);
        to.clear();
        if parts.is_null(row) {
            wire::append::<()>(to, &());
        } else if let Some(bytes) = parts.string(row) {
            wire::append::<&Text>(to, &Text::new(bytes));
        } else if let Some(word) = parts.word(row) {
            match self.kind {
                "float" => wire::append::<f64>(to, &f64::from_bits(word)),
                "bool" => wire::append::<bool>(to, &(word != 0)),
                "uint" => wire::append::<u64>(to, &word),
                _ => wire::append::<i64>(to, &(word as i64)),
            }
        } else {
            if self.row < row {
                // SAFETY: the bin has a value for each row.
                self.at = unsafe { Reader::new(self.at) }.past(row - self.row).at;
                self.row = row;
            }
            return self.at;
        }
        to.as_ptr()
    }
}

/// The columns of the current batch.
pub(crate) struct Columns {
    pub vectors: Vec<Vector>,
    generals: Vec<General>,
}

impl Columns {
    pub fn new(record: &Field) -> Columns {
        let generals = record.fields.iter().map(|field| General {
            kind: field.kind,
            optional: field.optional,
            encoding: VALUES,
            parts: Vector::EMPTY,
            row: 0,
            at: ptr::null(),
            encoded: Vec::new(),
        });
        Columns { vectors: vec![Vector::EMPTY; record.fields.len()], generals: generals.collect() }
    }

    /// Starts on a column batch, and returns its count of rows.
    #[inline(never)]
    pub fn open(&mut self, mut batch: Reader) -> usize {
        let number = |reader: &mut Reader| reader.int("a count").expect("a column batch is well-formed");
        batch.head();
        let rows = number(&mut batch);
        batch.head();
        for (vector, general) in self.vectors.iter_mut().zip(&mut self.generals) {
            let items = batch.array().expect("a vector is an array");
            let encoding = number(&mut batch);
            let mut bins = [ptr::null(); 4];
            for bin in &mut bins[..items - 1] {
                if let Head::Bytes(bytes) = batch.head() {
                    *bin = bytes.as_ptr();
                }
            }
            let [nulls, first, second, third] = bins;
            let empty = Vector { nulls, ..Vector::EMPTY };
            general.parts = match encoding {
                VALUES => empty,
                FIXED => Vector { words: first, ..empty },
                STRINGS => Vector { ends: first, bytes: second, ..empty },
                _ => Vector { codes: first, ends: second, bytes: third, ..empty },
            };
            (general.encoding, general.row, general.at) = (encoding, 0, first);
            let fast = if nulls.is_null() || general.optional { general.parts } else { empty };
            *vector = Vector { general, ..fast };
        }
        rows
    }
}
