use crate::batch::{Batch, BatchReader};
use crate::{Data, Error, Owned, Reader, Result, instance, sys};
use std::marker::PhantomData;
use std::ptr;

// The mark before each record.
const SAME_KEY: u8 = 0;
const NEW_KEY: u8 = 1;

/// The records of one group, streamed in key order, and those of one key in input order.
///
/// A group may be far larger than memory, so a borrowed key or value lasts only until the next is
/// taken. The exceptions are the key that the reducer is given and [`first`](Group::first). What a
/// reducer does not take is passed over.
///
/// ```
/// use wasmr::{self as mr, Out, Text};
///
/// // Each runner's two best times, by secondary sort.
/// fn job() {
///     mr::rows::<(&Text, u32)>(" ")
///         .keys()
///         .group_by(1)
///         .reduce(|(runner, _), group, out: &mut Out<&Text, u32>| {
///             for _ in 0..2 {
///                 if let Some((_, time)) = group.next_key() {
///                     out.emit(runner, time);
///                 }
///             }
///             Ok(())
///         })
///         .run()
/// }
///
/// let result = mr::Test::new(job).input("ann 62\nbo 70\nann 58\nann 60").run();
/// assert_eq!(result.sorted(), ["ann\t58", "ann\t60", "bo\t70"]);
/// ```
pub struct Group<'a, K: Data, V: Data> {
    batch: Batch,
    /// The group's first record, whose batch is kept until the group ends.
    start: *const u8,
    /// The key of the last record taken.
    key: *const u8,
    source: *mut Source,
    types: PhantomData<(&'a [u8], K, V)>,
}

/// What the per-record path needs rarely.
#[derive(Default)]
struct Source {
    batches: BatchReader,
    /// Why a record of this group did not fit the reducer's types.
    fault: Option<Error>,
}

impl<'a, K: Data, V: Data> Group<'a, K, V> {
    /// Takes the next value with its own full key, which differs within a group under secondary sort.
    #[inline(always)]
    #[allow(clippy::should_implement_trait)] // an iterator's items cannot borrow from it
    pub fn next(&mut self) -> Option<(K::At<'_>, V::At<'_>)> {
        let (mark, start) = self.record()?;
        let mut reader = start;
        if mark == NEW_KEY {
            self.key = start.at;
        }
        // SAFETY: a batch never starts with SAME_KEY, so the key is in this one.
        let mut key_reader = unsafe { Reader::new(self.key) };
        let key = self.check(K::get(&mut key_reader))?;
        if mark == NEW_KEY {
            reader = key_reader;
        }
        let value = self.check(V::get(&mut reader))?;
        self.batch.at = reader.at;
        Some((key, value))
    }

    /// Takes the next record, for its key alone.
    #[inline(always)]
    pub fn next_key(&mut self) -> Option<K::At<'_>> {
        Some(self.next()?.0)
    }

    /// Takes the next record, for its value alone.
    #[inline(always)]
    pub fn next_value(&mut self) -> Option<V::At<'_>> {
        let (mark, mut reader) = self.record()?;
        if mark == NEW_KEY {
            self.key = reader.at;
            self.check(K::get(&mut reader))?;
        }
        let value = self.check(V::get(&mut reader))?;
        self.batch.at = reader.at;
        Some(value)
    }

    /// The group's first value, which can be held while the rest are taken, as a join needs. If it
    /// had not been taken yet, it now has.
    #[inline(always)]
    pub fn first(&mut self) -> Result<V::At<'a>> {
        // SAFETY: the first batch is kept for `'a`.
        let mut reader = unsafe { Reader::new(self.start.add(1)) };
        K::get(&mut reader)?;
        let value = V::get(&mut reader)?;
        if self.batch.at == self.start {
            self.batch.at = reader.at;
        }
        Ok(value)
    }

    /// The remaining values as an iterator, for values that borrow nothing.
    #[inline(always)]
    pub fn values(&mut self) -> impl Iterator<Item = V>
    where
        V: Owned,
    {
        Values(self)
    }

    /// The mark of the group's next record, and a reader of what follows it.
    #[inline(always)]
    fn record<'r>(&mut self) -> Option<(u8, Reader<'r>)> {
        if self.batch.is_empty() {
            // SAFETY: the source outlives the group.
            self.batch = unsafe { (*self.source).batches.next(self.start) };
            if self.batch.is_empty() {
                return None;
            }
        }
        // SAFETY: callers tie `'r` to a borrow of the group.
        let mut reader = unsafe { self.batch.reader() };
        let mark = reader.peek();
        reader.take(1);
        (mark <= NEW_KEY).then_some((mark, reader))
    }

    /// Ends the iteration at a record of the wrong type. The group is reported when the reducer returns.
    #[inline(always)]
    fn check<T>(&self, read: Result<T>) -> Option<T> {
        #[cold]
        #[inline(never)]
        fn note(source: &mut Source, why: Error) {
            source.fault.get_or_insert(why);
        }
        // SAFETY: the source outlives the group.
        read.map_err(|why| note(unsafe { &mut *self.source }, why)).ok()
    }
}

struct Values<'g, 'a, K: Data, V: Data>(&'g mut Group<'a, K, V>);

impl<K: Data, V: Owned> Iterator for Values<'_, '_, K, V> {
    type Item = V;

    #[inline(always)]
    fn next(&mut self) -> Option<V> {
        self.0.next_value()
    }
}

/// Calls `reduce` for each group that the host has.
#[inline(always)]
pub(crate) fn each<K: Data, V: Data>(
    mut reduce: impl for<'a> FnMut(K::At<'a>, &mut Group<'a, K, V>) -> Result,
) {
    let (mut owner, mut begun) = (Source::default(), 0);
    let source = &raw mut owner;
    // SAFETY: `source` is only used through this pointer, and batches hold whole records.
    unsafe {
        let mut batch = (*source).batches.next(ptr::null());
        while !batch.is_empty() {
            begun += 1;
            sys::set_cursor(begun);
            let (start, key) = (batch.at, batch.at.add(1));
            // The group's own first mark must not read as the start of the next group.
            start.cast_mut().write(NEW_KEY);
            let mut group = Group { batch, start, key, source, types: PhantomData };
            let outcome = match K::get(&mut Reader::new(key)) {
                Ok(key) => reduce(key, &mut group),
                Err(why) => Err(why),
            };
            if outcome.is_err() || (*source).fault.is_some() {
                report(&mut *source, outcome);
            }
            while let Some((mark, reader)) = group.record() {
                group.batch.at = reader.past(if mark == SAME_KEY { 1 } else { 2 }).at;
            }
            batch = group.batch;
        }
    }
}

#[cold]
#[inline(never)]
fn report(source: &mut Source, outcome: Result) {
    if let Some(why) = source.fault.take().or(outcome.err()) {
        instance::bad(why);
    }
}
