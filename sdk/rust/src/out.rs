use crate::batch::BATCH;
use crate::slots::Slots;
use crate::{Data, Encoder, Ops, output, simd, sys, table, wire};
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
    /// The route's slots if it is a table of declared folds, and otherwise null.
    slots: *mut Slots,
    ops: Ops,
}

impl<K: Data, V: Data> Routing<K, V> {
    /// # Safety
    /// The route outlives the result, and nothing else uses it meanwhile.
    pub unsafe fn new(route: Option<&mut Box<dyn Route<K, V>>>) -> Self {
        let route = route.map(|boxed| NonNull::from(&mut **boxed));
        let declared = route.and_then(|mut route| unsafe { route.as_mut() }.declared());
        let (slots, ops) = declared.unwrap_or((ptr::null_mut(), Ops::SUMS));
        Routing { route, slots, ops }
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
    pub fn emit(&mut self, key: K::At<'_>, mut value: V::At<'_>) {
        // With a route the writer never gets room, which saves the direct path a test.
        let routed = V::MERGES && K::COLUMNS + V::COLUMNS > 0 && self.writer.limit.is_null(); // saves adding up sizes
        if routed || !self.writer.has_room(K::size(&key) + V::size(&value)) {
            // SAFETY: see `new`.
            let routing = unsafe { &mut *self.routing };
            simd::touch(routing);
            if V::MERGES && table::is_packed::<K>() && !routing.slots.is_null() {
                // SAFETY: see `Routing::new`.
                match table::fold_in::<K, V>(unsafe { &mut *routing.slots }, &routing.ops, &key, value) {
                    Some(left) => value = left,
                    None => return,
                }
            }
            if let Some(mut route) = routing.route {
                // SAFETY: see `Routing::new`.
                if !unsafe { route.as_mut() }.accept(key, value) {
                    (routing.route, routing.slots) = (None, ptr::null_mut());
                }
                return;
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
    pub(crate) fn close(mut self) {
        self.writer.flush();
        // SAFETY: see `new`.
        if let Some(mut route) = unsafe { (*self.routing).route } {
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

    /// The slots and folds of a table that an `Out` can fold into by itself.
    fn declared(&mut self) -> Option<(*mut Slots, Ops)> {
        None
    }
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
