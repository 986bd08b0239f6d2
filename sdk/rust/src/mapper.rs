//! The life of a task's user code, and the loop over a mapper's records.

use crate::batch::{Batch, BatchReader};
use crate::columns::{COLUMN_BATCH, Columns};
use crate::out::{Buffer, Route, Routing};
use crate::plan::Origin;
use crate::{Data, Out, Result, Vector, instance, simd, sys};
use std::hint::black_box;
use std::mem::MaybeUninit;
use std::{ptr, slice};

/// A mapper, waiting to learn where its records go.
pub(crate) type Mapper<K, V> = Box<dyn FnOnce(Option<Box<dyn Route<K, V>>>)>;

/// Runs the set-up hook, `records`, and the finish hook.
#[inline(always)]
pub(crate) fn with_hooks<K: Data, V: Data, S>(
    mut route: Option<Box<dyn Route<K, V>>>,
    setup: impl FnOnce(&mut Out<K, V>) -> Result<S>,
    records: impl FnOnce(&mut S, &mut Out<K, V>),
    finish: impl FnOnce(S, &mut Out<K, V>) -> Result,
) {
    let mut buffer = Buffer::default();
    // SAFETY: all live to the end of this function, and user code only borrows `out`.
    let mut routing = unsafe { Routing::new(route.as_mut()) };
    let mut out = unsafe { Out::new(&mut buffer, &mut routing) };
    let mut state = setup(&mut out).unwrap_or_else(|why| instance::fail("set-up", why));
    records(&mut state, &mut out);
    sys::begin_finish();
    finish(state, &mut out).unwrap_or_else(|why| instance::fail("finish", why));
    out.close();
}

/// Only the records of an `INPUT` may come in column batches.
pub(crate) fn of<T: Data, K: Data + 'static, V: Data + 'static, S, const INPUT: bool>(
    setup: impl FnOnce(&mut Out<K, V>) -> Result<S> + 'static,
    mut map: impl FnMut(&mut S, T::At<'_>, &mut Out<K, V>) -> Result + 'static,
    finish: impl FnOnce(S, &mut Out<K, V>) -> Result + 'static,
) -> Mapper<K, V> {
    Box::new(move |route| {
        with_hooks(
            route,
            setup,
            |state, out| each_record::<T, INPUT>(|record| map(state, record, out)),
            finish,
        )
    })
}

/// `map` is called from one place only, which is what makes the compiler inline it at any size.
#[inline(always)]
fn each_record<T: Data, const INPUT: bool>(mut map: impl FnMut(T::At<'_>) -> Result) {
    let takes_columns = INPUT && T::COLUMNS > 0 && takes_columns();
    let mut columns = Columns::new(&T::field());
    let (mut batches, mut begun) =
        (if takes_columns { BatchReader::for_columns() } else { BatchReader::default() }, 0);
    loop {
        let mut batch = batches.next(ptr::null());
        if batch.is_empty() {
            return;
        }
        let mut vectors: *const Vector = ptr::null();
        // SAFETY: `map` cannot keep a record.
        if takes_columns && unsafe { batch.reader() }.peek() == COLUMN_BATCH {
            // The batch's two pointers now count rows, so that the loop has no more variables to keep.
            let rows = columns.open(unsafe { batch.reader() });
            batch = Batch { at: ptr::null(), end: ptr::without_provenance(rows) };
            vectors = columns.vectors.as_ptr();
        }
        let fast = columns.fast;
        while !batch.is_empty() {
            // SAFETY: as above, and there is a vector for each column.
            let record = if INPUT && T::COLUMNS > 0 && !vectors.is_null() {
                let (row, vectors) = (batch.at.addr(), unsafe { slice::from_raw_parts(vectors, T::COLUMNS) });
                batch.at = batch.at.wrapping_add(1);
                if fast {
                    simd::touch(&vectors[T::COLUMNS - 1]);
                    T::row::<true>(vectors, row)
                } else {
                    any_row::<T>(vectors, row)
                }
            } else {
                unsafe { take_record::<T>(&mut batch) }
            };
            begun += 1;
            sys::set_cursor(begun);
            let outcome = match record {
                Ok(record) => map(record),
                Err(why) => Err(why),
            };
            if let Err(why) = outcome {
                instance::bad(why);
            }
        }
    }
}

#[inline(always)]
fn any_row<'a, T: Data>(vectors: &[Vector], row: usize) -> Result<T::At<'a>> {
    #[inline(never)]
    fn read<'a, T: Data>(vectors: &[Vector], row: usize, to: &mut MaybeUninit<Result<T::At<'a>>>) {
        to.write(T::row::<false>(vectors, row));
    }
    // If the call wrote straight into the mapper's record, every record would pass through memory.
    let mut record = MaybeUninit::uninit();
    read::<T>(vectors, row, black_box(&mut record));
    // SAFETY: it has just been written.
    unsafe { record.assume_init_read() }
}

/// Whether this task's input has columns. A MessagePack input has none, and its records may be maps.
fn takes_columns() -> bool {
    let instance = instance::instance();
    let number = |key: &str| instance.task()[key].as_int::<usize>().unwrap_or(0);
    let plan = instance.plan.borrow();
    let origin = &plan.stages[number("stage")].sources[number("source")].origin;
    matches!(origin, Origin::Input(index) if !plan.inputs[*index].columns.is_empty())
}

/// # Safety
/// As for `Batch::reader`.
#[inline(always)]
unsafe fn take_record<'a, T: Data>(batch: &mut Batch) -> Result<T::At<'a>> {
    let start = unsafe { batch.reader() };
    let mut reader = start;
    let record = T::get(&mut reader);
    batch.at = if record.is_ok() { reader.at } else { start.past(1).at };
    record
}
