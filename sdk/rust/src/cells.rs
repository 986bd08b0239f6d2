//! Reads a cell batch in place. docs/abi.md gives its layout.

#![allow(missing_docs)] // public only for derived code

use crate::batch::Batch;
use crate::simd::{self, Unaligned};
use crate::{Data, Encoder, Field, Reader, Result, wire};
use std::slice;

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

/// What all the rows of a batch share.
#[derive(Clone, Copy)]
pub(crate) struct Head {
    pub kinds: *const u8,
    /// Whether every column has the kind that its type reads best. Its cells are then read with `FAST`, which
    /// tests no kind.
    pub fast: bool,
}

/// Returns the head of a cell batch, and its rows.
#[inline(never)]
pub(crate) fn open(mut batch: Reader, record: &Field) -> (Head, Batch) {
    let whole = "a cell batch is well-formed";
    batch.head();
    let rows: usize = batch.int("a count").expect(whole);
    batch.head();
    let (kinds, at) = (batch.bytes().expect(whole), batch.bytes().expect(whole).as_ptr());
    let fast = record.fields.iter().zip(kinds).all(|(field, kind)| suits(field, kind & !NULLABLE));
    (
        Head { kinds: kinds.as_ptr(), fast },
        Batch { at, end: at.wrapping_add(rows * row_size(record.fields.len())) },
    )
}

fn suits(field: &Field, kind: u8) -> bool {
    match field.kind {
        "nil" | "list" | "map" | "tuple" | "any" => true, // which look at the kind for themselves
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
    fn flagged_kind(self) -> u8 {
        // SAFETY: there is one for each column.
        unsafe { self.row.kinds.add(self.column).read() }
    }

    #[inline(always)]
    fn kind(self) -> u8 {
        self.flagged_kind() & !NULLABLE
    }

    #[inline(always)]
    fn span<'a>(self) -> &'a [u8] {
        let (offset, length) = (u32::from_le(self.load(0)), u32::from_le(self.load(4)));
        // SAFETY: the host wrote these bytes in the batch.
        unsafe { slice::from_raw_parts(self.row.at.add(offset as usize), length as usize) }
    }

    #[inline(always)]
    pub(crate) fn string<'a, const FAST: bool>(self) -> Option<&'a [u8]> {
        (FAST || self.kind() == STRING).then(|| self.span())
    }

    /// Only for a column that is optional.
    #[inline(always)]
    pub(crate) fn is_null(self) -> bool {
        // SAFETY: within the row.
        unsafe { self.row.at.add(CELL_SIZE * self.columns + self.column).read() != 0 }
    }

    /// Whether a cell of any column holds nothing.
    fn holds_null(self) -> bool {
        self.flagged_kind() & NULLABLE != 0 && self.is_null()
    }

    /// Makes a value of the cell's number with `make`, or else reads the cell as MessagePack.
    #[inline(always)]
    pub(crate) fn number<'a, T: Data, const FAST: bool>(
        self,
        make: impl FnOnce(u64) -> Option<T::At<'a>>,
    ) -> Result<T::At<'a>> {
        if !FAST && self.kind() >= STRING {
            return self.read::<T>();
        }
        // The compiler must see that this is always an error, or it would keep the row's other fields in memory.
        let refuse = || self.read::<T>().err().unwrap_or_else(|| "the number does not fit".into());
        make(u64::from_le(self.load(0))).ok_or_else(refuse)
    }

    /// Reads the cell as MessagePack. A type that can be made of a string must see to that by itself.
    #[inline(always)]
    pub(crate) fn read<'a, T: Data>(self) -> Result<T::At<'a>> {
        // The parts are passed one by one, so that the caller keeps none of them in memory.
        #[inline(never)]
        fn read<'a, T: Data>(
            at: *const u8,
            kinds: *const u8,
            column: usize,
            columns: usize,
        ) -> Result<T::At<'a>> {
            let cell = Cells { at, kinds }.cell(column, columns);
            let mut scalar = [wire::NIL; Encoder::HEAD as usize + simd::SLACK];
            let (mut encoder, word) = (Encoder { at: scalar.as_mut_ptr() }, u64::from_le(cell.load(0)));
            match cell.kind() {
                _ if cell.holds_null() => {}
                INT => encoder.int(word as i64),
                UINT => encoder.uint(word),
                FLOAT => encoder.float(f64::from_bits(word)),
                BOOL => encoder.bool(word != 0),
                // SAFETY: one whole value, in the batch.
                VALUE => return T::get(&mut unsafe { Reader::new(cell.span().as_ptr()) }),
                _ => return Err("expected no string, found one".into()),
            }
            // SAFETY: one whole value, from which there is nothing to borrow.
            T::get(&mut unsafe { Reader::new(scalar.as_ptr()) })
        }
        read::<T>(self.row.at, self.row.kinds, self.column, self.columns)
    }
}
