//! The route of `count`.

use crate::out::{Route, Sink};
use crate::staging::Staged;
use crate::table::Table;
use crate::{Data, Ops};

/// Emits 1 in place of each value, so that a count is a sum, and the values are never encoded.
pub(crate) enum Ones<K> {
    Folded(Box<Table<K, i64, Ops>>),
    Sent(Sink),
}

impl<K: Data> Ones<K> {
    pub fn new() -> Self {
        let table = Table::new(Ops::SUMS).filter(|_| !K::field().may_hold_floats());
        table.map_or_else(|| Ones::Sent(Sink::new()), |table| Ones::Folded(Box::new(table)))
    }
}

impl<K: Data, V: Data> Route<K, V> for Ones<K> {
    fn accept(&mut self, key: K::At<'_>, _: V::At<'_>) -> bool {
        match self {
            Ones::Sent(sink) => sink.write::<K, i64>(&key, &1),
            Ones::Folded(table) => {
                if !table.accept(key, 1) {
                    *self = Ones::Sent(Sink::new());
                }
            }
        }
        true
    }

    fn takes_staged(&self) -> bool {
        true
    }

    fn accept_staged(&mut self, records: &[Staged<K, V>]) {
        match self {
            Ones::Sent(sink) => records.iter().for_each(|record| sink.write::<K, i64>(&record.key, &1)),
            Ones::Folded(table) => table.add_staged(records, |_| 1),
        }
    }

    fn end_batch(&mut self) {
        if let Ones::Folded(table) = self {
            table.end_batch();
        }
    }

    fn close(&mut self) {
        match self {
            Ones::Sent(sink) => sink.flush(),
            Ones::Folded(table) => table.close(),
        }
    }
}
