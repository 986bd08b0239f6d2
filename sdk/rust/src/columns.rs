//! Reads a column batch in place. docs/abi.md gives its layout.

#![allow(missing_docs)] // public only for derived code

use crate::reader::Head;
use crate::simd::{self, Unaligned};
use crate::{Data, Field, Reader, Result, Text, wire};
use std::ptr;

/// The first byte of a column batch: a map of one entry.
pub(crate) const COLUMN_BATCH: u8 = 0x81;

const VALUES: usize = 0;
const FIXED: usize = 1;
const STRINGS: usize = 2;

/// One column of a batch.
///
/// A type that has a fast way to read it uses `words` or `codes`. If that is null, the column has another
/// encoding, or has nulls that the type cannot hold, and its rows are read as MessagePack through `general`.
/// When all of a batch's columns suit their types, the methods are called with `FAST`, and test nothing.
#[derive(Clone, Copy)]
pub struct Vector {
    /// Eight bytes for each row.
    words: *const u8,
    /// Four bytes for each row: its index in `strings`.
    codes: *const u8,
    strings: *const *const [u8],
    /// If it is not null, a byte for each row that is 1 for a null.
    nulls: *const u8,
    general: *mut General,
}

#[inline(always)]
unsafe fn load<T: Copy>(at: *const u8, index: usize) -> T {
    unsafe { at.cast::<Unaligned<T>>().add(index).read().0 }
}

impl Vector {
    const EMPTY: Vector = Vector {
        words: ptr::null(),
        codes: ptr::null(),
        strings: ptr::null(),
        nulls: ptr::null(),
        general: ptr::null_mut(),
    };

    // All of these trust the caller that the batch is current and has the row.

    #[inline(always)]
    pub(crate) fn word<const FAST: bool>(self, row: usize) -> Option<u64> {
        (FAST || !self.words.is_null()).then(|| u64::from_le(unsafe { load(self.words, row) }))
    }

    #[inline(always)]
    pub(crate) fn string<'a, const FAST: bool>(self, row: usize) -> Option<&'a [u8]> {
        if !FAST && self.codes.is_null() {
            return None;
        }
        unsafe {
            let string = self.strings.add(u32::from_le(load(self.codes, row)) as usize);
            simd::touch(&*string);
            Some(&**string)
        }
    }

    #[inline(always)]
    pub(crate) fn is_null(self, row: usize) -> bool {
        !self.nulls.is_null() && unsafe { load::<u8>(self.nulls, row) } != 0
    }

    #[inline(always)]
    pub(crate) fn is_general(self) -> bool {
        self.words.is_null() && self.codes.is_null()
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
    /// What `parts.strings` points to.
    strings: Vec<*const [u8]>,
}

impl General {
    /// Finds each string, so that reading a row takes only two loads.
    fn list_strings(&mut self, ends: &[u8], bytes: &[u8]) -> *const *const [u8] {
        let mut start = 0;
        self.strings.clear();
        self.strings.extend(ends.as_chunks().0.iter().map(|&end| {
            let end = u32::from_le_bytes(end) as usize;
            let string = ptr::slice_from_raw_parts(bytes.as_ptr().wrapping_add(start), end - start);
            start = end;
            string
        }));
        self.strings.as_ptr()
    }

    /// Whether `FAST` reads of the column's type are right for this vector.
    fn is_fast(&self, vector: Vector) -> bool {
        match self.kind {
            "string" | "bytes" | "uuid" | "json" => !vector.codes.is_null(),
            "nil" | "list" | "map" | "tuple" | "any" => !self.optional, // an Option must look for nil
            _ => !vector.words.is_null(),
        }
    }

    fn seek(&mut self, row: usize) -> *const u8 {
        let (parts, to) = (self.parts, &mut self.encoded);
        to.clear();
        if parts.is_null(row) {
            wire::append::<()>(to, &());
        } else if let Some(bytes) = parts.string::<false>(row) {
            wire::append::<&Text>(to, &Text::new(bytes));
        } else if let Some(word) = parts.word::<false>(row) {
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
    /// Whether all of them may be read with `FAST`.
    pub fast: bool,
    generals: Vec<General>,
    /// 0, 1, 2 and so on: the codes of strings that have no dictionary.
    row_numbers: Vec<[u8; 4]>,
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
            strings: Vec::new(),
        });
        Columns {
            vectors: vec![Vector::EMPTY; record.fields.len()],
            fast: false,
            generals: generals.collect(),
            row_numbers: Vec::new(),
        }
    }

    /// Starts on a column batch, and returns its count of rows.
    #[inline(never)]
    pub fn open(&mut self, mut batch: Reader) -> usize {
        let number = |reader: &mut Reader| reader.int("a count").expect("a column batch is well-formed");
        batch.head();
        let rows = number(&mut batch);
        batch.head();
        self.row_numbers.extend((self.row_numbers.len() as u32..rows as u32).map(u32::to_le_bytes));
        self.fast = true;
        for (vector, general) in self.vectors.iter_mut().zip(&mut self.generals) {
            let items = batch.array().expect("a vector is an array");
            let encoding = number(&mut batch);
            let mut bins: [&[u8]; 4] = [&[]; 4];
            for bin in &mut bins[..items - 1] {
                if let Head::Bytes(bytes) = batch.head() {
                    *bin = bytes;
                }
            }
            let [nulls, first, second, third] = bins;
            let empty = Vector {
                nulls: if nulls.is_empty() { ptr::null() } else { nulls.as_ptr() },
                ..Vector::EMPTY
            };
            general.parts = match encoding {
                VALUES => empty,
                FIXED => Vector { words: first.as_ptr(), ..empty },
                STRINGS => Vector {
                    codes: self.row_numbers.as_ptr().cast(),
                    strings: general.list_strings(first, second),
                    ..empty
                },
                _ => Vector { codes: first.as_ptr(), strings: general.list_strings(second, third), ..empty },
            };
            (general.encoding, general.row, general.at) = (encoding, 0, first.as_ptr());
            let usable = if nulls.is_empty() || general.optional { general.parts } else { empty };
            self.fast &= general.is_fast(usable);
            *vector = Vector { general, ..usable };
        }
        rows
    }
}
