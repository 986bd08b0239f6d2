use crate::Value;
use crate::instance::{instance, report};
use std::cell::Cell;
use std::collections::BTreeMap;

/// A user counter. Adding to one costs no more than adding to a variable.
#[derive(Clone, Copy)]
pub struct Counter(pub(crate) &'static CounterState);

pub(crate) struct CounterState {
    pub group: String,
    pub name: String,
    unreported: Cell<i64>,
}

/// Returns the counter of this name. Look it up once, in `main`, unless the name comes from data.
///
/// ```
/// # use wasmr::{self as mr, Out, Text};
/// fn job() {
///     let blank = mr::counter("lines", "blank");
///     mr::lines()
///         .map(move |line, out: &mut Out<&Text, ()>| {
///             if line.is_empty() { blank.add(1) } else { out.emit(line, ()) }
///             Ok(())
///         })
///         .run()
/// }
/// assert_eq!(mr::Test::new(job).input("a\n\n\nb").run().counter("lines", "blank"), 2);
/// ```
pub fn counter(group: &str, name: &str) -> Counter {
    let instance = instance();
    let mut groups = instance.counters.borrow_mut();
    if let Some(known) = groups.get(group).and_then(|names| names.get(name)) {
        return *known;
    }
    let state = CounterState { group: group.into(), name: name.into(), unreported: Cell::new(0) };
    let counter = Counter(Box::leak(Box::new(state)));
    groups.entry(group.into()).or_default().insert(name.into(), counter);
    counter
}

impl Counter {
    /// Adds `n`, which may be negative.
    #[inline(always)]
    pub fn add(self, n: i64) {
        let sum = self.0.unreported.get().checked_add(n);
        self.0.unreported.set(sum.expect("a counter overflowed"));
    }
}

/// Tells the host what has been added since the last call.
pub(crate) fn report_counters() {
    let instance = instance();
    let groups = instance.counters.borrow();
    let changed = groups.values().flat_map(BTreeMap::values).filter(|c| c.0.unreported.get() != 0);
    let counts: Value = changed
        .map(|Counter(state)| {
            Value::map([
                ("group", state.group.as_str().into()),
                ("name", state.name.as_str().into()),
                ("add", state.unreported.take().into()),
            ])
        })
        .collect();
    if !counts.items().is_empty() {
        report(Value::map([("counters", counts)]));
    }
}
