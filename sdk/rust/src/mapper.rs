//! The life of a task's user code, and the loop over a mapper's records.

use crate::batch::{Batch, BatchReader};
use crate::cells::{self, CELL_BATCH};
use crate::out::{Route, Routing};
use crate::plan::Origin;
use crate::{Cells, Data, Out, Result, instance, sys};
use std::ptr;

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
    // SAFETY: both live to the end of this function, and user code only borrows `out`.
    let mut routing = unsafe { Routing::new(route.as_mut()) };
    let mut out = unsafe { Out::new(&mut routing) };
    let mut state = setup(&mut out).unwrap_or_else(|why| instance::fail("set-up", why));
    records(&mut state, &mut out);
    sys::begin_finish();
    finish(state, &mut out).unwrap_or_else(|why| instance::fail("finish", why));
    out.close();
}

/// Only the records of an `INPUT` may come in cell batches.
pub(crate) fn of<T: Data, K: Data + 'static, V: Data + 'static, S, const INPUT: bool>(
    setup: impl FnOnce(&mut Out<K, V>) -> Result<S> + 'static,
    mut map: impl FnMut(&mut S, T::At<'_>, &mut Out<K, V>) -> Result + 'static,
    finish: impl FnOnce(S, &mut Out<K, V>) -> Result + 'static,
) -> Mapper<K, V> {
    Box::new(move |route| {
        let records = |state: &mut S, out: &mut Out<K, V>| {
            each_record::<T, K, V, INPUT>(out, |rows, _, _| rows, |record, out| map(state, record, out))
        };
        with_hooks(route, setup, records, finish)
    })
}

/// `map` is called from one place only, which is what makes the compiler inline it at any size.
///
/// `map_rows` is first offered each cell batch, with its kinds. It may map the first
/// rows by itself, and returns the rest.
#[inline(always)]
pub(crate) fn each_record<T: Data, K: Data, V: Data, const INPUT: bool>(
    out: &mut Out<K, V>,
    mut map_rows: impl FnMut(Batch, *const u8, &mut Out<K, V>) -> Batch,
    mut map: impl FnMut(T::At<'_>, &mut Out<K, V>) -> Result,
) {
    let may_have_cells = INPUT && T::COLUMNS > 0;
    let takes_cells = may_have_cells && takes_cells();
    let (field, mut spare) = (T::field(), Vec::new());
    let mut batches = if takes_cells { BatchReader::for_cells() } else { BatchReader::default() };
    loop {
        out.set_batch(Batch::EMPTY);
        let mut batch = batches.next(ptr::null());
        if batch.is_empty() {
            return;
        }
        // SAFETY: `map` cannot keep a record.
        let (mut whole, mut kinds) = (batch, ptr::null());
        if takes_cells && unsafe { batch.reader() }.peek() == CELL_BATCH {
            cells::Opened { whole, rows: batch, kinds } = unsafe { cells::open(batch, &field, &mut spare) };
        }
        out.set_batch(whole);
        if !kinds.is_null() {
            batch = map_rows(batch, kinds, out);
        }
        let mut begun = sys::begun();
        while !batch.is_empty() {
            // SAFETY: as above.
            let record = if may_have_cells && !kinds.is_null() {
                T::row(unsafe { take_row::<T>(&mut batch, kinds) })
            } else {
                unsafe { take_record::<T>(&mut batch) }
            };
            begun += 1;
            sys::set_cursor(begun);
            let outcome = match record {
                Ok(record) => map(record, out),
                Err(why) => Err(why),
            };
            if let Err(why) = outcome {
                out.fold_staged(); // in case an earlier record is bad too
                instance::bad(why);
            }
        }
    }
}

/// Whether this task's input has columns. A MessagePack input has none, and its records may be maps.
fn takes_cells() -> bool {
    let instance = instance::instance();
    let number = |key: &str| instance.task()[key].as_int::<usize>().unwrap_or(0);
    let plan = instance.plan.borrow();
    let origin = &plan.stages[number("stage")].sources[number("source")].origin;
    matches!(origin, Origin::Input(index) if !plan.inputs[*index].columns.is_empty())
}

/// # Safety
/// As for `Cells::new`.
#[inline(always)]
unsafe fn take_row<T: Data>(batch: &mut Batch, kinds: *const u8) -> Cells {
    let at = batch.at;
    batch.at = at.wrapping_add(cells::row_size(T::COLUMNS));
    unsafe { Cells::new::<T>(at, kinds) }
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
