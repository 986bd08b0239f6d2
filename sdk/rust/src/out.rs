use crate::batch::{BATCH, Batch};
use crate::staging::{Staged, Staging};
use crate::{Data, Encoder, output, simd, sys, wire};
use std::ptr::{self, NonNull};

/// Where a mapper or a reducer puts its keys `K` and values `V`.
///
/// Name the two types on the closure's parameter: `|line, out: &mut Out<&Text, i64>|`.
pub struct Out<K: Data, V: Data> {
    // Nothing takes the address of these, so they live in registers once the closure is inlined.
    encoder: Encoder,
    limit: *mut u8,
    routing: *mut Routing<K, V>,
}

/// What stands between an `Out` and the host. It is kept in memory, since each variable that a mapper's loop
/// may change costs the loop some moves.
pub(crate) struct Routing<K: Data, V: Data> {
    route: Option<NonNull<dyn Route<K, V>>>,
    staging: Staging<K, V>,
    /// Its place is kept up to date by the `Out` only around calls.
    sink: Sink,
}

impl<K: Data, V: Data> Routing<K, V> {
    /// # Safety
    /// The route outlives the result, and nothing else uses it meanwhile.
    pub unsafe fn new(route: Option<&mut Box<dyn Route<K, V>>>) -> Self {
        let staging = Staging::new(route.as_ref().is_some_and(|route| route.takes_staged()));
        Routing { route: route.map(|boxed| NonNull::from(&mut **boxed)), staging, sink: Sink::new() }
    }

    /// Takes a record for which there is no room, and returns where the `Out` writes next. The record is given away,
    /// since whatever outlives a call is kept in memory on every path.
    #[inline(never)]
    fn take(&mut self, at: *mut u8, key: K::At<'_>, value: V::At<'_>) -> *mut u8 {
        self.fold_staged();
        let Some(mut route) = self.route else {
            self.sink.encoder.at = at;
            self.sink.write::<K, V>(&key, &value);
            return self.sink.encoder.at;
        };
        // SAFETY: see `new`.
        if !unsafe { route.as_mut() }.accept(key, value) {
            self.route = None;
            self.staging.close();
        }
        at
    }

    #[inline(always)]
    fn fold_staged(&mut self) {
        if Staging::<K, V>::POSSIBLE
            && let (Some(mut route), staged @ [_, ..]) = (self.route, self.staging.take())
        {
            // SAFETY: see `new`.
            unsafe { route.as_mut() }.accept_staged(staged);
        }
    }

    #[inline(never)]
    fn set_batch(&mut self, batch: Batch) {
        self.fold_staged();
        self.staging.set_batch(batch.at, batch.end);
        if let Some(mut route) = self.route.filter(|_| batch.is_empty()) {
            // SAFETY: see `new`.
            unsafe { route.as_mut() }.end_batch();
        }
    }
}

impl<K: Data, V: Data> Out<K, V> {
    /// # Safety
    /// The routing outlives the result, and nothing else uses it meanwhile.
    #[inline(always)]
    pub(crate) unsafe fn new(routing: &mut Routing<K, V>) -> Self {
        Out {
            encoder: Encoder { at: ptr::null_mut() },
            limit: ptr::null_mut(),
            routing: std::hint::black_box(routing),
        }
    }

    /// Emits one record. It is encoded at once, so it may borrow from anything.
    #[inline(always)]
    pub fn emit(&mut self, key: K::At<'_>, value: V::At<'_>) {
        // With a route there is never room, which saves the direct path a test.
        let routed = K::COLUMNS + V::COLUMNS > 0 && self.limit.is_null(); // saves adding up sizes
        if !routed && fits(K::size(&key) + V::size(&value), self.encoder.at, self.limit) {
            K::put(&key, &mut self.encoder);
            return V::put(&value, &mut self.encoder);
        }
        let (at, routing) = (self.encoder.at, self.routing());
        if Staging::<K, V>::POSSIBLE && routing.staging.has_room_for(&key) {
            // SAFETY: it has room.
            return unsafe { routing.staging.push(key, value, sys::begun()) };
        }
        (self.encoder.at, self.limit) = (routing.take(at, key, value), routing.sink.limit);
    }

    /// Writes one record straight to `PATH/part-...` in the output directory, in the main output's
    /// format. For records of other types, see [`output`](crate::output()).
    ///
    /// ```
    /// # use wasmr::{self as mr, Out, Text};
    /// fn job() {
    ///     mr::rows::<(&Text, i64)>(" ")
    ///         .map(|(city, year), out: &mut Out<&Text, i64>| {
    ///             out.emit_to(format!("year/{year}"), city, year);
    ///             Ok(())
    ///         })
    ///         .run()
    /// }
    /// let result = mr::Test::new(job).input("Oslo 1952\nRome 1960").run();
    /// assert_eq!(result.output("year/1960"), ["Rome\t1960"]);
    /// ```
    #[inline(always)]
    pub fn emit_to(&mut self, path: impl AsRef<[u8]>, key: K::At<'_>, value: V::At<'_>) {
        output::write::<K, V>(path.as_ref(), key, value);
    }

    #[inline(always)]
    fn routing(&mut self) -> &mut Routing<K, V> {
        // SAFETY: see `new`.
        let routing = unsafe { &mut *self.routing };
        simd::touch(routing);
        routing
    }

    #[inline(always)]
    pub(crate) fn fold_staged(&mut self) {
        self.routing().fold_staged();
    }

    /// Names the input batch that keys may borrow from. It must be called before that batch is given up.
    #[inline(always)]
    pub(crate) fn set_batch(&mut self, batch: Batch) {
        self.routing().set_batch(batch);
    }

    /// Sends the records that have been encoded.
    #[inline(always)]
    pub(crate) fn send(&mut self) {
        self.routing().sink.encoder.at = self.encoder.at;
        self.routing().sink.flush();
        self.encoder.at = self.routing().sink.encoder.at;
    }

    #[inline(always)]
    pub(crate) fn close(mut self) {
        self.fold_staged();
        self.send();
        if let Some(mut route) = self.routing().route {
            // SAFETY: see `Routing::new`.
            unsafe { route.as_mut() }.close();
        }
    }
}

/// Where a combiner puts the values that replace those of its group.
pub struct Combined<'o, V: Data>(pub(crate) &'o mut Out<u64, V>);

impl<V: Data> Combined<'_, V> {
    /// Emits one value under the group's key.
    #[inline(always)]
    pub fn emit(&mut self, value: V::At<'_>) {
        self.0.emit(sys::begun(), value);
    }
}

/// What stands between a mapper and the host, if anything does.
pub(crate) trait Route<K: Data, V: Data> {
    /// Takes a record. It returns false if it has closed, and later ones should go straight to the host.
    fn accept(&mut self, key: K::At<'_>, value: V::At<'_>) -> bool;

    fn close(&mut self);

    fn takes_staged(&self) -> bool {
        false
    }

    /// Takes records, if `takes_staged`. It does not close.
    fn accept_staged(&mut self, _records: &[Staged<K, V>]) {}

    /// Says that the input batch which staged keys borrow from is given up.
    fn end_batch(&mut self) {}
}

/// Puts each record's partition before it.
pub(crate) struct Partitioner<F> {
    pub pick: F,
    pub partitions: usize,
    pub sink: Sink,
}

impl<K: Data, V: Data, F> Route<K, V> for Partitioner<F>
where
    F: FnMut(&K::At<'_>, &V::At<'_>, usize) -> usize,
{
    fn accept(&mut self, key: K::At<'_>, value: V::At<'_>) -> bool {
        let (partition, count) = ((self.pick)(&key, &value, self.partitions), self.partitions);
        assert!(
            partition < count,
            "the partitioner chose part {partition}, but the stage has {count} reducers"
        );
        let encoder = self.sink.encoder(Encoder::HEAD + K::size(&key) + V::size(&value));
        encoder.int(partition as i64);
        K::put(&key, encoder);
        V::put(&value, encoder);
        true
    }

    fn close(&mut self) {
        self.sink.flush();
    }
}

#[inline(always)]
fn fits(size: u64, at: *mut u8, limit: *mut u8) -> bool {
    size <= (limit.addr() - at.addr()) as u64
}

/// A batch being written. Until it first needs room, it has no memory and its pointers are null.
pub(crate) struct Sink {
    encoder: Encoder,
    limit: *mut u8,
    buffer: Vec<u8>,
}

impl Sink {
    pub fn new() -> Sink {
        Sink { encoder: Encoder { at: ptr::null_mut() }, limit: ptr::null_mut(), buffer: Vec::new() }
    }

    /// An encoder for one record of at most `size` bytes.
    #[inline(always)]
    pub fn encoder(&mut self, size: u64) -> &mut Encoder {
        if !fits(size, self.encoder.at, self.limit) {
            self.make_room(size);
        }
        &mut self.encoder
    }

    #[inline(always)]
    pub fn write<K: Data, V: Data>(&mut self, key: &K::At<'_>, value: &V::At<'_>) {
        let encoder = self.encoder(K::size(key) + V::size(value));
        K::put(key, encoder);
        V::put(value, encoder);
    }

    #[cold]
    #[inline(never)]
    fn make_room(&mut self, size: u64) {
        self.flush();
        let wanted = wire::room_for(size).max(BATCH);
        if self.buffer.capacity() < wanted {
            self.buffer = Vec::new(); // freed first, so that the two are never held together
            self.buffer.reserve_exact(wanted);
        }
        self.encoder.at = self.buffer.as_mut_ptr();
        self.limit = self.encoder.at.wrapping_add(self.buffer.capacity() - simd::SLACK);
    }

    /// Sends what has been written.
    pub fn flush(&mut self) {
        let start = self.buffer.as_mut_ptr();
        if !self.limit.is_null() && self.encoder.at != start {
            // SAFETY: the encoder has written from the start up to its place.
            unsafe { sys::emit(start, self.encoder.at.offset_from_unsigned(start)) };
            self.encoder.at = start;
        }
    }
}
