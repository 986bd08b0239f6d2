//! Reads a cell batch in place. docs/abi.md gives its layout.

#![allow(missing_docs)] // public only for derived code

use crate::batch::Batch;
use crate::simd::{self, Unaligned};
use crate::{Data, Encoder, Field, Reader, Result, wire};
use std::{ptr, slice};

/// The first byte of a cell batch: a map of one entry.
pub(crate) const CELL_BATCH: u8 = 0x81;

// The kinds of cell.
const INT: u8 = 0;
const UINT: u8 = 1;
const FLOAT: u8 = 2;
const BOOL: u8 = 3;
const STRING: u8 = 4;
const VALUE: u8 = 5;
const NULLABLE: u8 = 0x80;

const CELL_SIZE: usize = 8;

pub(crate) const fn row_size(columns: usize) -> usize {
    CELL_SIZE * columns + columns.next_multiple_of(8)
}

/// An opened cell batch.
pub(crate) struct Opened {
    /// All that the records may borrow from.
    pub whole: Batch,
    pub rows: Batch,
    /// Null if the rows have been made into MessagePack records.
    pub kinds: *const u8,
}

/// Opens a cell batch of `record`s. A type trusts its cell to be of the kind that it usually is. If one is not, as
/// for a very large decimal, the whole batch is written to `spare` as records.
///
/// # Safety
/// As for `Batch::reader`.
#[inline(never)]
pub(crate) unsafe fn open(whole: Batch, record: &Field, spare: &mut Vec<u8>) -> Opened {
    let (mut reader, sound) = (unsafe { whole.reader() }, "a cell batch is well-formed");
    reader.head();
    let count: usize = reader.int("a count").expect(sound);
    reader.head();
    let (kinds, at) = (reader.bytes().expect(sound), reader.bytes().expect(sound).as_ptr());
    let columns = record.fields.len();
    if record.fields.iter().zip(kinds).all(|(field, kind)| suits(field, kind & !NULLABLE)) {
        let rows = Batch { at, end: at.wrapping_add(count * row_size(columns)) };
        return Opened { whole, rows, kinds: kinds.as_ptr() };
    }
    spare.clear();
    for index in 0..count {
        let row = Cells { at: at.wrapping_add(index * row_size(columns)), kinds: kinds.as_ptr() };
        let cells = (0..columns).map(|column| row.cell(column, columns));
        let size = Encoder::HEAD + cells.clone().map(Cell::size).sum::<u64>();
        wire::append_with(spare, size, |encoder| {
            encoder.array(columns);
            cells.for_each(|cell| cell.put(encoder));
        });
    }
    let rows = Batch { at: spare.as_ptr(), end: spare.as_ptr_range().end };
    Opened { whole: rows, rows, kinds: ptr::null() }
}

fn suits(field: &Field, kind: u8) -> bool {
    match field.kind {
        "nil" => true,
        "list" | "map" | "tuple" | "any" => kind == VALUE,
        "string" | "bytes" | "uuid" | "json" => kind == STRING,
        _ => kind < STRING,
    }
}

/// One row of the current batch.
#[derive(Clone, Copy)]
pub struct Cells {
    at: *const u8,
    kinds: *const u8,
}

impl Cells {
    /// # Safety
    /// `at` is a row of `T` in a batch with these kinds. The batch outlasts all that is read from the row.
    #[inline(always)]
    pub(crate) unsafe fn new<T: Data>(at: *const u8, kinds: *const u8) -> Cells {
        simd::touch(unsafe { &*at.add(row_size(T::COLUMNS).saturating_sub(1)) });
        Cells { at, kinds }
    }

    /// # Safety
    /// `at` is a number, which is read as an integer that is not optional.
    #[inline(always)]
    pub(crate) unsafe fn of_one(at: *const u64) -> Cells {
        Cells { at: at.cast(), kinds: &INT }
    }

    #[inline(always)]
    pub fn cell(self, column: usize, columns: usize) -> Cell {
        Cell { row: self, column, columns }
    }
}

/// One column of a row.
#[derive(Clone, Copy)]
pub struct Cell {
    row: Cells,
    column: usize,
    columns: usize,
}

impl Cell {
    #[inline(always)]
    fn load<T: Copy>(self, offset: usize) -> T {
        // SAFETY: within the row.
        unsafe { self.row.at.add(CELL_SIZE * self.column + offset).cast::<Unaligned<T>>().read().0 }
    }

    #[inline(always)]
    fn word(self) -> u64 {
        u64::from_le(self.load(0))
    }

    /// Returns the cell's kind, or nothing if it is null.
    #[inline(always)]
    fn kind(self) -> Option<u8> {
        // SAFETY: there is one for each column.
        let flagged = unsafe { self.row.kinds.add(self.column).read() };
        (flagged & NULLABLE == 0 || !self.is_null()).then_some(flagged & !NULLABLE)
    }

    /// Only for a column that is optional.
    #[inline(always)]
    pub(crate) fn is_null(self) -> bool {
        // SAFETY: within the row.
        unsafe { self.row.at.add(CELL_SIZE * self.columns + self.column).read() != 0 }
    }

    /// Only for a string or a value.
    #[inline(always)]
    pub(crate) fn bytes<'a>(self) -> &'a [u8] {
        let (offset, length) = (u32::from_le(self.load(0)), u32::from_le(self.load(4)));
        // SAFETY: the host wrote these bytes in the batch.
        unsafe { slice::from_raw_parts(self.row.at.add(offset as usize), length as usize) }
    }

    /// Only for a number. If `make` refuses it, the error is that of the same number in a record.
    #[inline(always)]
    pub(crate) fn number<'a, T: Data>(
        self,
        make: impl FnOnce(u64) -> Option<T::At<'a>>,
    ) -> Result<T::At<'a>> {
        // The parts are passed one by one, so that the caller keeps none of them in memory.
        #[cold]
        #[inline(never)]
        fn refusal<T: Data>(at: *const u8, kinds: *const u8, column: usize, columns: usize) -> crate::Error {
            let (cell, mut encoded) = (Cells { at, kinds }.cell(column, columns), Vec::new());
            wire::append_with(&mut encoded, cell.size(), |encoder| cell.put(encoder));
            // SAFETY: one whole value.
            let error = T::get(&mut unsafe { Reader::new(encoded.as_ptr()) }).err();
            error.unwrap_or_else(|| "the number does not fit".into())
        }
        make(self.word()).ok_or_else(|| refusal::<T>(self.row.at, self.row.kinds, self.column, self.columns))
    }

    /// Only for a value.
    #[inline(always)]
    pub(crate) fn value<'a, T: Data>(self) -> Result<T::At<'a>> {
        let at = self.kind().map_or(wire::NILS.as_ptr(), |_| self.bytes().as_ptr());
        // SAFETY: one whole value, and the bytes that a reader may look ahead at.
        T::get(&mut unsafe { Reader::new(at) })
    }

    /// An upper bound on what `put` writes.
    fn size(self) -> u64 {
        Encoder::HEAD + if self.kind() >= Some(STRING) { self.bytes().len() as u64 } else { 0 }
    }

    fn put(self, encoder: &mut Encoder) {
        match self.kind() {
            None => encoder.nil(),
            Some(INT) => encoder.int(self.word() as i64),
            Some(UINT) => encoder.uint(self.word()),
            Some(FLOAT) => encoder.float(f64::from_bits(self.word())),
            Some(BOOL) => encoder.bool(self.word() != 0),
            Some(STRING) => encoder.string(self.bytes()),
            Some(_) => encoder.raw(self.bytes()),
        }
    }
}
