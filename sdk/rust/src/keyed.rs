//! The mapper of `key_by`. Where its records feed a join, it asks the host which keys may have a match, and
//! encodes only their records.

use crate::batch::Batch;
use crate::cells::{self, Cells};
use crate::mapper::{self, Mapper};
use crate::{Data, KeyVisitor, Out, Owned, sys};
use std::{mem, ptr};

pub(crate) fn of<T: Data + 'static, K: Owned>(key: impl Fn(&T::At<'_>) -> K + 'static) -> Mapper<K, T> {
    let records = move |(): &mut (), out: &mut Out<K, T>| {
        let mut sieve = Sieve::new::<T, K>();
        mapper::each_record::<T, K, T, true>(
            out,
            |rows, kinds, out| sieve.sift(rows, kinds, &key, out),
            |record, out| {
                out.emit(key(&record), record);
                Ok(())
            },
        )
    };
    Box::new(move |route| mapper::with_hooks(route, |_| Ok(()), records, |(), _| Ok(())))
}

struct Sieve {
    is_on: bool,
    keys: Vec<u64>,
    /// The indexes of the keys that may match.
    kept: Vec<u32>,
}

/// Takes the one number of a key.
struct Number(u64);

impl KeyVisitor for Number {
    #[inline(always)]
    fn word(&mut self, word: u64) {
        self.0 = word;
    }

    fn string(&mut self, _: &[u8]) {}
}

impl Sieve {
    fn new<T: Data, K: Data>() -> Sieve {
        let key = K::field();
        let is_integer = matches!(key.kind, "int" | "uint" | "date" | "time" | "timestamp") && !key.optional;
        // A row is read twice, which must not allocate.
        Sieve { is_on: is_integer && !mem::needs_drop::<T>(), keys: Vec::new(), kept: Vec::new() }
    }

    /// Maps the first rows of a cell batch, and returns the rest.
    #[inline(always)]
    fn sift<T: Data, K: Owned>(
        &mut self,
        rows: Batch,
        kinds: *const u8,
        key: &impl Fn(&T::At<'_>) -> K,
        out: &mut Out<K, T>,
    ) -> Batch {
        if K::KEY_WORDS != 1 || !self.is_on {
            return rows;
        }
        let row_size = cells::row_size(T::COLUMNS);
        let before = sys::begun();
        self.find_keys::<T, K>(rows, kinds, key);
        self.ask_host();
        for &index in &self.kept {
            // SAFETY: the host gives indexes of keys, each of which is a cell that a `K` was made into.
            let (key, row) = unsafe {
                let key = Cells::of_one(self.keys.as_ptr().add(index as usize));
                (key, Cells::new::<T>(rows.at.add(index as usize * row_size), kinds))
            };
            if let (Ok(key), Ok(record)) = (K::cell(key.cell(0, 1)), T::row(row)) {
                sys::set_cursor(before + u64::from(index) + 1); // a partitioner or a fold may fail
                out.emit(key, record);
            }
        }
        sys::set_cursor(before + self.keys.len() as u64);
        if self.is_on && self.kept.len() == self.keys.len() {
            out.send(); // the host may be waiting for records, to see whether its filter pays
        }
        Batch { at: rows.at.wrapping_add(self.keys.len() * row_size), end: rows.end }
    }

    /// It stops before a row that cannot be read, which is left to be reported.
    #[inline(never)]
    fn find_keys<T: Data, K: Owned>(
        &mut self,
        rows: Batch,
        kinds: *const u8,
        key: &impl Fn(&T::At<'_>) -> K,
    ) {
        let row_size = cells::row_size(T::COLUMNS);
        self.keys.clear();
        self.keys.reserve((rows.end.addr() - rows.at.addr()) / row_size);
        let (mut at, mut to, mut begun) = (rows.at, self.keys.as_mut_ptr(), sys::begun());
        while at != rows.end {
            // SAFETY: it is a row of the batch, and there is room for a key for each.
            unsafe {
                let Ok(record) = T::row(Cells::new::<T>(at, kinds)) else { break };
                begun += 1;
                sys::set_cursor(begun);
                let mut number = Number(0);
                K::visit(&key(&record), &mut number);
                ptr::write(to, number.0.to_le());
                (at, to) = (at.add(row_size), to.add(1));
            }
        }
        // SAFETY: they have just been written.
        unsafe { self.keys.set_len(to.offset_from_unsigned(self.keys.as_ptr())) }
    }

    #[inline(never)]
    fn ask_host(&mut self) {
        self.kept.clear();
        self.kept.reserve(self.keys.len());
        // SAFETY: the host writes at most an index for each key, and says how many.
        match unsafe { sys::may_match(self.keys.as_ptr(), self.keys.len(), self.kept.as_mut_ptr()) } {
            count @ 0.. => unsafe { self.kept.set_len(count as usize) },
            _ => {
                self.is_on = false;
                self.kept.extend(0..self.keys.len() as u32);
            }
        }
    }
}
