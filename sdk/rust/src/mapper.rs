//! The life of a task's user code, and the loop over a mapper's records.

use crate::feed::Feed;
use crate::out::{Buffer, Route};
use crate::{Data, Out, Result, instance, sys};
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
    let mut buffer = Buffer::default();
    // SAFETY: both live to the end of this function, and user code only borrows `out`.
    let mut out = unsafe { Out::new(&mut buffer, route.as_mut()) };
    let mut state = setup(&mut out).unwrap_or_else(|why| instance::fail("set-up", why));
    records(&mut state, &mut out);
    sys::begin_finish();
    finish(state, &mut out).unwrap_or_else(|why| instance::fail("finish", why));
    out.close();
}

pub(crate) fn of<T: Data, K: Data + 'static, V: Data + 'static, S>(
    setup: impl FnOnce(&mut Out<K, V>) -> Result<S> + 'static,
    mut map: impl FnMut(&mut S, T::At<'_>, &mut Out<K, V>) -> Result + 'static,
    finish: impl FnOnce(S, &mut Out<K, V>) -> Result + 'static,
) -> Mapper<K, V> {
    Box::new(move |route| {
        with_hooks(route, setup, |state, out| each_record::<T>(|record| map(state, record, out)), finish)
    })
}

/// `map` is called from one place only, which is what makes the compiler inline it at any size.
#[inline(always)]
fn each_record<T: Data>(mut map: impl FnMut(T::At<'_>) -> Result) {
    let (mut feed, mut begun) = (Feed::default(), 0);
    loop {
        let mut batch = feed.next(ptr::null());
        if batch.is_empty() {
            return;
        }
        while !batch.is_empty() {
            begun += 1;
            sys::set_cursor(begun);
            // SAFETY: `map` cannot keep the record.
            let start = unsafe { batch.reader() };
            let mut reader = start;
            let outcome = match T::get(&mut reader) {
                Ok(record) => map(record),
                Err(why) => {
                    reader = start.past(1);
                    Err(why)
                }
            };
            batch.at = reader.at;
            if let Err(why) = outcome {
                instance::bad(why);
            }
        }
    }
}
