//! Folds a mapper's records by key before they leave the guest.

use crate::key::{self, Id};
use crate::out::{Route, Sink};
use crate::slots::{Layout, Slots};
use crate::{Data, Ops, Owned, Value, instance, wire};
use std::marker::PhantomData;
use std::mem;

/// The most that the slots may take, and the most that keys and values may hold besides, if the
/// instance's memory allows. Beyond this the table leaves the cache, and the host's does better.
const MAX_BYTES: usize = 4 << 20;

/// While it can grow, the table stays this sparse, so that nearly every key is in its first slot.
/// Unused slots cost no cache. At its largest it fills to a half.
const SLOTS_PER_KEY: usize = 16;

/// The host folds a single integer so fast that a table pays only while it stays in the core's own cache.
const MAX_KEYS_OF_ONE_INTEGER: usize = 12 << 10;

const FIRST_SLOTS: usize = 64;

/// A way to fold values of type `V`.
pub(crate) trait Merge<V: Data> {
    /// Folds a value into a total. It gives the value back if the total cannot take it.
    ///
    /// # Safety
    /// `total` points to a value.
    unsafe fn merge<'a>(&self, total: *mut V::At<'a>, value: V::At<'a>) -> Option<V::At<'a>>;

    /// The folds, if they are declared ones, which an `Out` can do with no call.
    fn ops(&self) -> Option<Ops> {
        None
    }
}

/// The user's own fold.
pub(crate) struct Function<F>(pub F);

impl<V: Owned, F: Fn(V, V) -> V> Merge<V> for Function<F> {
    #[inline(always)]
    unsafe fn merge<'a>(&self, total: *mut V::At<'a>, value: V::At<'a>) -> Option<V::At<'a>> {
        unsafe { total.write(self.0(total.read(), value)) };
        None
    }
}

/// Declared folds, for a `V` that `MERGES`, and so borrows nothing.
impl<V: Data> Merge<V> for Ops {
    #[inline(always)]
    unsafe fn merge<'a>(&self, total: *mut V::At<'a>, value: V::At<'a>) -> Option<V::At<'a>> {
        #[inline(always)]
        fn overflows<'a, V: Data>(total: &mut V::At<'a>, value: &V::At<'a>, ops: Ops) -> bool {
            let mut overflow = 0;
            let merged = V::merged(total, value, ops, &mut overflow);
            if overflow < 0 {
                return true;
            }
            *total = merged;
            false
        }
        // Sums alone are the commonest, and with a constant no field has to be tested.
        let overflowed = match *self {
            Ops::SUMS => overflows::<V>(unsafe { &mut *total }, &value, Ops::SUMS),
            ops => overflows::<V>(unsafe { &mut *total }, &value, ops),
        };
        overflowed.then_some(value)
    }

    fn ops(&self) -> Option<Ops> {
        Some(*self)
    }
}

/// Folds a record into its key's total, if that is found at once and can take it. Otherwise it gives the value back.
#[inline(always)]
pub(crate) fn fold_in<'a, K: Data, V: Data>(
    slots: &mut Slots,
    merge: &impl Merge<V>,
    key: &K::At<'_>,
    value: V::At<'a>,
) -> Option<V::At<'a>> {
    let Some(slot) = slots.find_first::<K, V::At<'a>>(key) else { return Some(value) };
    slots.folded += 1; // before the fold, after which its address would be checked again
    // SAFETY: the slot is not free.
    let left = unsafe { merge.merge(slot.value(), value) };
    if left.is_some() {
        slots.folded -= 1;
    }
    left
}

/// Whether keys of this type have an `Id` of their own. Others get that of their encoding.
pub(crate) const fn is_packed<K: Data>() -> bool {
    K::KEY_WORDS <= key::MAX_WORDS
}

/// When the table is full it is emptied, and if keys did not repeat it is then given up. The values of
/// a key leave in their order. `V` borrows nothing.
pub(crate) struct Table<K, V, M> {
    slots: Slots,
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
            merge,
            held: 0,
            max_bytes: memory.map_or(MAX_BYTES, |bytes| (bytes / 16).min(MAX_BYTES as u64) as usize),
            given_up: false,
            encoded_key: Vec::new(),
            sink: Sink::new(),
            types: PhantomData,
        })
    }

    #[inline(never)]
    fn accept_any(&mut self, key: K::At<'_>, value: V::At<'_>) -> bool {
        if is_packed::<K>() {
            self.add::<K>(&key, &key, value);
        } else {
            let mut encoded = mem::take(&mut self.encoded_key);
            encoded.clear();
            wire::append::<K>(&mut encoded, &key);
            self.add::<Encoded>(&key, &encoded.as_slice(), value);
            self.encoded_key = encoded;
        }
        if self.given_up {
            self.sink.flush();
        }
        !self.given_up
    }

    /// The slots know the key as `known`, of type `Q`.
    #[inline(always)]
    fn add<'a, Q: Data>(&mut self, key: &K::At<'_>, known: &Q::At<'_>, value: V::At<'a>) {
        if mem::needs_drop::<V>() {
            // A fold may build a collection out of all that it is given.
            self.held += V::size(&value);
        }
        let id = Id::of::<Q>(known);
        let (slot, found) = self.slots.find::<Q, V::At<'a>>(known, &id);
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
        let (slot, _) = self.slots.find::<Q, V::At<'a>>(known, &id);
        self.slots.fill(&slot, (known, &id), value, |to| wire::append::<K>(to, key));
        self.make_room::<Q>();
    }

    #[inline(always)]
    fn make_room<Q: Data>(&mut self) {
        let Slots { count, used, .. } = self.slots;
        if V::COLUMNS == 0 && self.merge.ops().is_some() && used > MAX_KEYS_OF_ONE_INTEGER {
            self.given_up = self.slots.folded < 16 * used as u64;
            self.drain::<Q>();
        } else if used * SLOTS_PER_KEY > count && 2 * count * Layout::<Q, V::At<'_>>::SIZE <= self.max_bytes {
            self.slots.grow::<Q, V::At<'_>>(2 * count);
        } else if 2 * used > count || self.held + self.slots.key_bytes() as u64 > self.max_bytes as u64 {
            self.given_up = self.slots.folded < used as u64 / 2;
            self.drain::<Q>();
        }
    }

    #[cold]
    fn drain<Q: Data>(&mut self) {
        self.slots.drain::<Q, V::At<'_>>(|key, value| {
            let encoder = self.sink.encoder(key.len() as u64 + V::size(&value));
            encoder.raw(key);
            V::put(&value, encoder);
        });
        self.held = 0;
        if self.slots.folded > 0 {
            instance::report(Value::map([("folded", mem::take(&mut self.slots.folded).into())]));
        }
    }
}

impl<K: Data, V: Data, M: Merge<V>> Route<K, V> for Table<K, V, M> {
    #[inline(always)]
    fn accept(&mut self, key: K::At<'_>, mut value: V::At<'_>) -> bool {
        if is_packed::<K>() && !mem::needs_drop::<V>() && self.merge.ops().is_none() {
            match fold_in::<K, V>(&mut self.slots, &self.merge, &key, value) {
                Some(left) => value = left,
                None => return true,
            }
        }
        self.accept_any(key, value)
    }

    fn close(&mut self) {
        if is_packed::<K>() {
            self.drain::<K>();
        } else {
            self.drain::<Encoded>();
        }
        self.sink.flush();
    }

    fn declared(&mut self) -> Option<(*mut Slots, Ops)> {
        Some((&raw mut self.slots, self.merge.ops()?))
    }
}

/// Emits 1 in place of each value, so that a count is a sum, and the values are never encoded.
pub(crate) struct Ones<K> {
    table: Option<Table<K, i64, Ops>>,
    sink: Sink,
}

impl<K: Data> Ones<K> {
    pub fn new() -> Self {
        let table = Table::new(Ops::SUMS).filter(|_| !K::field().may_hold_floats());
        Ones { table, sink: Sink::new() }
    }
}

impl<K: Data, V: Data> Route<K, V> for Ones<K> {
    fn accept(&mut self, key: K::At<'_>, _: V::At<'_>) -> bool {
        let Some(table) = &mut self.table else {
            self.sink.write::<K, i64>(&key, &1);
            return true;
        };
        let folded = is_packed::<K>() && fold_in::<K, i64>(&mut table.slots, &Ops::SUMS, &key, 1).is_none();
        if !folded && !table.accept_any(key, 1) {
            self.table = None;
        }
        true
    }

    fn close(&mut self) {
        self.table.iter_mut().for_each(Route::close);
        self.sink.flush();
    }
}
