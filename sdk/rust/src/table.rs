//! Folds a mapper's records by key before they leave the guest.

use crate::key::{self, Id};
use crate::memo::Memo;
use crate::merge::Merge;
use crate::out::{Route, Sink};
use crate::slots::{Layout, Slot, Slots};
use crate::staging::Staged;
use crate::{Data, Value, instance, simd, sys, wire};
use std::marker::PhantomData;
use std::{mem, ptr};

/// The most that the slots may take, and the most that keys and values may hold besides, if the
/// instance's memory allows. Beyond this the table leaves the cache, and the host's does better.
const MAX_BYTES: usize = 4 << 20;

/// Once each key has had `FOLDS_PER_KEY` records on average, the table is kept this sparse while it can grow, so that
/// nearly every key is in its first slot. Unused slots cost no cache. Until then, and at its largest, it fills to a half.
const SLOTS_PER_KEY: usize = 16;
const FOLDS_PER_KEY: u64 = 16;

/// The host folds a single integer so fast that a table pays only while it stays in the core's own cache.
const MAX_KEYS_OF_ONE_INTEGER: usize = 12 << 10;

const FIRST_SLOTS: usize = 64;

/// Folds records up to the first whose slot is not found or whose total cannot take it, and counts them. Nearly all
/// records pass through this loop, which makes no call.
#[inline(never)]
fn fold_found<K: Data, W: Data, V: Data, M: Merge<V>>(
    records: &[Staged<K, W>],
    value_of: impl Fn(&Staged<K, W>) -> V::At<'static>,
    merge: M,
    find: impl Fn(&K::At<'static>) -> Option<Slot<K, V::At<'static>>>,
) -> usize {
    let range = records.as_ptr_range();
    let mut at = range.start;
    while at != range.end {
        // SAFETY: it is one of the records.
        let record = unsafe { &*at };
        simd::touch(record);
        let Some(slot) = find(&record.key) else { break };
        if M::IS_CODE {
            sys::set_cursor(record.cursor);
        }
        // SAFETY: a slot that is found has a value.
        if unsafe { merge.merge(slot.value(), value_of(record)) }.is_some() {
            break;
        }
        at = simd::step(at, size_of::<Staged<K, W>>());
    }
    // SAFETY: both are in `records`.
    unsafe { at.offset_from_unsigned(range.start) }
}

/// Whether keys of this type have an `Id` of their own. Others get that of their encoding.
const fn is_packed<K: Data>() -> bool {
    K::KEY_WORDS <= key::MAX_WORDS
}

/// When the table is full it is emptied, and if keys did not repeat it is then given up. The values of
/// a key leave in their order. `V` borrows nothing.
pub(crate) struct Table<K, V, M> {
    slots: Slots,
    memo: Memo<K>,
    merge: M,
    /// An estimate of what values hold outside their slots.
    held: u64,
    max_bytes: usize,
    given_up: bool,
    encoded_key: Vec<u8>,
    sink: Sink,
    types: PhantomData<(K, V)>,
}

type Encoded = &'static [u8];

impl<K: Data, V: Data, M: Merge<V>> Table<K, V, M> {
    /// Returns a table, if the task allows one.
    pub fn new(merge: M) -> Option<Self> {
        let instance = instance::instance();
        let task = instance.task();
        // The size decides which floats are rounded together, so for them it must not follow the memory.
        let memory = task["memory"].as_int::<u64>().filter(|_| !V::field().may_hold_floats());
        let slots = match is_packed::<K>() {
            true => Slots::new::<K, V::At<'_>>,
            false => Slots::new::<Encoded, V::At<'_>>,
        };
        task["combine"].is_true().then(|| Table {
            slots: slots(FIRST_SLOTS),
            memo: Memo::new(),
            merge,
            held: 0,
            max_bytes: memory.map_or(MAX_BYTES, |bytes| (bytes / 16).min(MAX_BYTES as u64) as usize),
            given_up: false,
            encoded_key: Vec::new(),
            sink: Sink::new(),
            types: PhantomData,
        })
    }

    /// Folds staged records, whose values `value_of` gives.
    #[inline(always)]
    pub fn add_staged<W: Data>(
        &mut self,
        mut records: &[Staged<K, W>],
        value_of: impl Fn(&Staged<K, W>) -> V::At<'static> + Copy,
    ) {
        let cursor = sys::begun();
        loop {
            let known = match self.merge.only_sums() {
                _ if self.given_up => 0,
                true => self.fold_known::<W, true>(records, value_of),
                false => self.fold_known::<W, false>(records, value_of),
            };
            self.slots.folded += known as u64;
            self.memo.hits += known;
            let Some((record, rest)) = records[known..].split_first() else { break };
            sys::set_cursor(record.cursor);
            // SAFETY: a staged key owns nothing.
            self.add_any(unsafe { ptr::read(&record.key) }, value_of(record));
            if self.memo.is_on() {
                self.remember(&record.key);
            }
            records = rest;
        }
        sys::set_cursor(cursor);
    }

    #[inline(never)]
    fn remember(&mut self, key: &K::At<'_>) {
        let index = self.slots.index();
        if let (slot, true) = index.find::<K, V::At<'_>>(key, &Id::of::<K>(key)) {
            self.memo.remember(key, index.offset_of(&slot));
        }
    }

    /// Folds records up to the first whose slot is not found at once, and counts them.
    #[inline(always)]
    fn fold_known<W: Data, const SUMS: bool>(
        &mut self,
        records: &[Staged<K, W>],
        value_of: impl Fn(&Staged<K, W>) -> V::At<'static>,
    ) -> usize {
        let (index, memo, merge) = (self.slots.index(), self.memo.lookup(), self.merge.by_value::<SUMS>());
        // SAFETY, of both ids: the strings of a staged key may be read past their ends.
        if self.memo.is_on() {
            fold_found::<K, W, V, _>(records, value_of, merge, move |key| {
                Some(index.at_offset(memo.find::<K>(key)?))
            })
        } else if self.slots.has_long_strings || !self.is_sparse() {
            fold_found::<K, W, V, _>(records, value_of, merge, move |key| {
                let (slot, found) = index.find(key, &unsafe { Id::of_staged::<K, true>(key) }?);
                found.then_some(slot)
            })
        } else {
            fold_found::<K, W, V, _>(records, value_of, merge, move |key| {
                index.find_first(key, &unsafe { Id::of_staged::<K, false>(key) }?)
            })
        }
    }

    #[inline(never)]
    fn add_any(&mut self, key: K::At<'_>, value: V::At<'_>) {
        if self.given_up {
            self.sink.write::<K, V>(&key, &value);
        } else if is_packed::<K>() {
            self.add::<K>(&key, &key, value);
        } else {
            let mut encoded = mem::take(&mut self.encoded_key);
            encoded.clear();
            wire::append::<K>(&mut encoded, &key);
            self.add::<Encoded>(&key, &encoded.as_slice(), value);
            self.encoded_key = encoded;
        }
    }

    /// The slots know the key as `known`, of type `Q`.
    #[inline(always)]
    fn add<'a, Q: Data>(&mut self, key: &K::At<'_>, known: &Q::At<'_>, value: V::At<'a>) {
        if mem::needs_drop::<V>() {
            // A fold may build a collection out of all that it is given.
            self.held += V::size(&value);
        }
        let id = Id::of::<Q>(known);
        let (slot, found) = self.slots.index().find::<Q, V::At<'a>>(known, &id);
        if !found {
            return self.insert::<Q>(key, known, value);
        }
        // SAFETY: the slot is not free.
        match unsafe { self.merge.merge(slot.value(), value) } {
            // The host's sums are wider, so it takes over the total so far.
            Some(value) => self.sink.write::<K, V>(key, &unsafe { slot.value().replace(value) }),
            None => self.slots.folded += 1,
        }
        if mem::needs_drop::<V>() {
            self.make_room::<Q>();
        }
    }

    /// It finds the slot again, which keeps the path for a known key short.
    #[inline(never)]
    fn insert<'a, Q: Data>(&mut self, key: &K::At<'_>, known: &Q::At<'_>, value: V::At<'a>) {
        let id = Id::of::<Q>(known);
        let (slot, _) = self.slots.index().find::<Q, V::At<'a>>(known, &id);
        self.slots.fill(&slot, (known, &id), value, |to| wire::append::<K>(to, key));
        self.make_room::<Q>();
    }

    fn is_sparse(&self) -> bool {
        self.slots.used * SLOTS_PER_KEY <= self.slots.count
    }

    fn keys_repeat(&self) -> bool {
        self.slots.folded >= FOLDS_PER_KEY * self.slots.used as u64
    }

    /// When the table is emptied depends on its keys alone, and not on how sparse it has been made.
    #[inline(always)]
    fn make_room<Q: Data>(&mut self) {
        let Slots { count, used, .. } = self.slots;
        let is_full = 2 * used > count;
        let holds_too_much = self.held + self.slots.key_bytes() as u64 > self.max_bytes as u64;
        if V::COLUMNS == 0 && !M::IS_CODE && used > MAX_KEYS_OF_ONE_INTEGER {
            self.given_up = !self.keys_repeat();
            self.drain::<Q>();
        } else if holds_too_much || is_full && !self.try_to_grow::<Q>() {
            self.given_up = self.slots.folded < used as u64 / 2;
            self.drain::<Q>();
        }
    }

    #[inline(never)]
    fn try_to_grow<Q: Data>(&mut self) -> bool {
        let count = 2 * self.slots.count;
        let fits = count * Layout::<Q, V::At<'_>>::SIZE <= self.max_bytes;
        if fits {
            self.slots.grow::<Q, V::At<'_>>(count);
            self.memo.forget();
        }
        fits
    }

    #[cold]
    fn drain<Q: Data>(&mut self) {
        self.slots.drain::<Q, V::At<'_>>(|key, value| {
            let encoder = self.sink.encoder(key.len() as u64 + V::size(&value));
            encoder.raw(key);
            V::put(&value, encoder);
        });
        self.held = 0;
        self.memo.forget();
        if self.slots.folded > 0 {
            instance::report(Value::map([("folded", mem::take(&mut self.slots.folded).into())]));
        }
    }
}

impl<K: Data, V: Data, M: Merge<V>> Route<K, V> for Table<K, V, M> {
    fn accept(&mut self, key: K::At<'_>, value: V::At<'_>) -> bool {
        self.add_any(key, value);
        if self.given_up {
            self.sink.flush();
        }
        !self.given_up
    }

    fn takes_staged(&self) -> bool {
        true
    }

    fn accept_staged(&mut self, records: &[Staged<K, V>]) {
        // SAFETY: a staged value owns nothing, and a `V` borrows nothing.
        self.add_staged(records, |record| unsafe { record.value.assume_init_read() });
    }

    fn end_batch(&mut self) {
        self.memo.end_batch();
        if is_packed::<K>() && !self.is_sparse() && self.keys_repeat() {
            self.try_to_grow::<K>();
        }
    }

    fn close(&mut self) {
        if is_packed::<K>() {
            self.drain::<K>();
        } else {
            self.drain::<Encoded>();
        }
        self.sink.flush();
    }
}
