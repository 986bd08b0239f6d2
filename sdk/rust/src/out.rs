use crate::batch::{BATCH, Batch};
use crate::staging::{Staged, Staging};
use crate::{Data, Encoder, output, simd, sys, wire};
use std::ptr::{self, NonNull};

/// Where a mapper or a reducer puts its keys `K` and values `V`.
///
/// Name the two types on the closure's parameter: `|line, out: &mut Out<&Text, i64>|`.
pub struct Out<K: Data, V: Data> {
    // Nothing takes the address of these, so they live in registers once the closure is inlined.
    writer: Writer,
    routing: *mut Routing<K, V>,
}

/// What stands between an `Out` and the host. It is kept in memory, since each variable that a mapper's loop
/// may change costs the loop some moves.
pub(crate) struct Routing<K: Data, V: Data> {
    route: Option<NonNull<dyn Route<K, V>>>,
    staging: Staging<K, V>,
}

impl<K: Data, V: Data> Routing<K, V> {
    /// # Safety
    /// The route outlives the result, and nothing else uses it meanwhile.
    pub unsafe fn new(route: Option<&mut Box<dyn Route<K, V>>>) -> Self {
        let staging = Staging::new(route.as_ref().is_some_and(|route| route.takes_staged()));
        Routing { route: route.map(|boxed| NonNull::from(&mut **boxed)), staging }
    }

    /// Gives a record to the route, which there must be, after those that are staged.
    #[inline(always)]
    fn accept(&mut self, mut route: NonNull<dyn Route<K, V>>, key: K::At<'_>, value: V::At<'_>) {
        // SAFETY: see `new`.
        let route = unsafe { route.as_mut() };
        let staged = if Staging::<K, V>::POSSIBLE { self.staging.take() } else { &[] };
        if !staged.is_empty() {
            route.accept_staged(staged);
        }
        if !route.accept(key, value) {
            self.route = None;
            self.staging.close();
        }
    }

    #[inline(never)]
    fn fold_staged(&mut self) {
        let staged = self.staging.take();
        if let Some(mut route) = self.route.filter(|_| !staged.is_empty()) {
            // SAFETY: see `new`.
            unsafe { route.as_mut() }.accept_staged(staged);
        }
    }
}

impl<K: Data, V: Data> Out<K, V> {
    /// # Safety
    /// The buffer and the routing outlive the result, and nothing else uses them meanwhile.
    #[inline(always)]
    pub(crate) unsafe fn new(buffer: &mut Buffer, routing: &mut Routing<K, V>) -> Self {
        Out { writer: unsafe { Writer::new(buffer) }, routing: std::hint::black_box(routing) }
    }

    /// Emits one record. It is encoded at once, so it may borrow from anything.
    #[inline(always)]
    pub fn emit(&mut self, key: K::At<'_>, value: V::At<'_>) {
        // With a route the writer never gets room, which saves the direct path a test.
        let routed = K::COLUMNS + V::COLUMNS > 0 && self.writer.limit.is_null(); // saves adding up sizes
        if routed || !self.writer.has_room(K::size(&key) + V::size(&value)) {
            let routing = self.routing();
            if Staging::<K, V>::POSSIBLE && routing.staging.has_room_for(&key) {
                // SAFETY: it has room.
                return unsafe { routing.staging.push(key, value, sys::begun()) };
            }
            if let Some(route) = routing.route {
                return routing.accept(route, key, value);
            }
            self.writer.make_room(K::size(&key) + V::size(&value));
        }
        K::put(&key, &mut self.writer.encoder);
        V::put(&value, &mut self.writer.encoder);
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
        if Staging::<K, V>::POSSIBLE {
            self.routing().fold_staged();
        }
    }

    /// Names the input batch that keys may borrow from. It must be called before that batch is given up.
    #[inline(always)]
    pub(crate) fn set_batch(&mut self, batch: Batch) {
        self.fold_staged();
        self.routing().staging.set_batch(batch.at, batch.end);
    }

    #[inline(always)]
    pub(crate) fn close(mut self) {
        self.fold_staged();
        self.writer.flush();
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

/// The memory of a batch being written.
#[derive(Default)]
pub(crate) struct Buffer(Vec<u8>);

impl Buffer {
    /// Sends all before `at`, and makes room for `size` bytes.
    #[cold]
    #[inline(never)]
    fn send_and_reserve(&mut self, at: *mut u8, size: u64) {
        if !at.is_null() && at != self.0.as_mut_ptr() {
            // SAFETY: an encoder has written up to `at`.
            unsafe { sys::emit(self.0.as_ptr(), at.offset_from_unsigned(self.0.as_ptr())) }
        }
        let wanted = wire::room_for(size).max(BATCH);
        if self.0.capacity() < wanted {
            self.0 = Vec::new();
            self.0.reserve_exact(wanted);
        }
    }
}

struct Writer {
    encoder: Encoder,
    limit: *mut u8,
    buffer: *mut Buffer,
}

impl Writer {
    /// # Safety
    /// The buffer outlives the writer, which alone uses it.
    #[inline(always)]
    unsafe fn new(buffer: *mut Buffer) -> Writer {
        Writer { encoder: Encoder { at: ptr::null_mut() }, limit: ptr::null_mut(), buffer }
    }

    #[inline(always)]
    fn has_room(&self, size: u64) -> bool {
        size <= (self.limit.addr() - self.encoder.at.addr()) as u64
    }

    #[inline(always)]
    fn make_room(&mut self, size: u64) {
        // SAFETY: see `new`.
        let buffer = unsafe { &mut *self.buffer };
        buffer.send_and_reserve(self.encoder.at, size);
        self.encoder.at = buffer.0.as_mut_ptr();
        self.limit = self.encoder.at.wrapping_add(buffer.0.capacity() - simd::SLACK);
    }

    #[inline(always)]
    fn flush(&mut self) {
        self.make_room(0);
    }
}

/// A writer that owns its buffer, for a route.
pub(crate) struct Sink(Writer);

impl Sink {
    pub fn new() -> Sink {
        // SAFETY: the buffer is freed only by `drop`.
        Sink(unsafe { Writer::new(Box::into_raw(Box::default())) })
    }

    /// An encoder for one record of at most `size` bytes.
    #[inline(always)]
    pub fn encoder(&mut self, size: u64) -> &mut Encoder {
        if !self.0.has_room(size) {
            self.0.make_room(size);
        }
        &mut self.0.encoder
    }

    #[inline(always)]
    pub fn write<K: Data, V: Data>(&mut self, key: &K::At<'_>, value: &V::At<'_>) {
        let encoder = self.encoder(K::size(key) + V::size(value));
        K::put(key, encoder);
        V::put(value, encoder);
    }

    pub fn flush(&mut self) {
        self.0.flush();
    }
}

impl Drop for Sink {
    fn drop(&mut self) {
        // SAFETY: made by `Box::into_raw`.
        drop(unsafe { Box::from_raw(self.0.buffer) });
    }
}
