//! What becomes of a key's values: combiners, reducers and folds.

use crate::instance::instance;
use crate::plan::{Code, Shuffle};
use crate::table::Table;
use crate::{Combined, Data, Group, Mapped, Out, Owned, Result, Stage, group, mapper, task};

/// A way to make one value of two that the host runs itself, at native speed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fold {
    /// The sum. Integer overflow fails the job.
    Sum,
    /// The least, in key order.
    Min,
    /// The greatest, in key order.
    Max,
    /// The first in input order.
    First,
    /// The last in input order.
    Last,
}

impl Fold {
    pub(crate) fn name(self) -> &'static str {
        ["sum", "min", "max", "first", "last"][self as usize]
    }
}

impl<K: Data + 'static, V: Data + 'static> Mapped<K, V> {
    fn combining(&mut self) -> &mut Shuffle {
        let shuffle = self.shuffle();
        let first = shuffle.combiner.is_none() && shuffle.folds.is_empty();
        assert!(first, "a stage takes only one combiner or fold");
        shuffle
    }

    /// Has the host fold the values of each key into one before the reducer sees them. Give one
    /// fold for the whole value, or one for each of its fields.
    ///
    /// ```
    /// # use wasmr::{self as mr, Fold, Out, Text};
    /// fn job() {
    ///     mr::rows::<(&Text, i64)>(" ")
    ///         .map(|(name, n), out: &mut Out<&Text, (i64, i64)>| {
    ///             out.emit(name, (n, 1));
    ///             Ok(())
    ///         })
    ///         .aggregated([Fold::Sum, Fold::Sum])
    ///         .reduce(|name, group, out: &mut Out<&Text, i64>| {
    ///             let (sum, count) = group.first()?;
    ///             out.emit(name, sum / count);
    ///             Ok(())
    ///         })
    ///         .run()
    /// }
    /// assert_eq!(mr::Test::new(job).input("a 1\na 2\na 9").run().lines(), ["a\t4"]);
    /// ```
    pub fn aggregated(mut self, folds: impl IntoIterator<Item = Fold>) -> Self {
        self.combining().folds = folds.into_iter().collect();
        self
    }

    /// Adds a combiner, which replaces some of a key's values with fewer. The host may run it any
    /// number of times, or never, so the job's answer must not depend on it.
    ///
    /// ```
    /// # use wasmr::{self as mr, Group, Out};
    /// fn two_largest(group: &mut Group<(), i64>) -> Vec<i64> {
    ///     let mut values: Vec<i64> = group.values().collect();
    ///     values.sort_by(|a, b| b.cmp(a));
    ///     values.truncate(2);
    ///     values
    /// }
    ///
    /// fn job() {
    ///     mr::range(1, 50)
    ///         .map(|n, out: &mut Out<(), i64>| {
    ///             out.emit((), n);
    ///             Ok(())
    ///         })
    ///         .combine(|(), group, out| {
    ///             two_largest(group).into_iter().for_each(|n| out.emit(n));
    ///             Ok(())
    ///         })
    ///         .reduce(|(), group, out: &mut Out<i64, ()>| {
    ///             two_largest(group).into_iter().for_each(|n| out.emit(n, ()));
    ///             Ok(())
    ///         })
    ///         .run()
    /// }
    /// assert_eq!(mr::Test::new(job).run().lines(), ["50", "49"]);
    /// ```
    pub fn combine(
        mut self,
        mut combine: impl for<'a> FnMut(K::At<'a>, &mut Group<'a, K, V>, &mut Combined<V>) -> Result + 'static,
    ) -> Self {
        self.combining().combiner = Some(reducer::<K, V, u64, V, ()>(
            |_| Ok(()),
            move |(), key, group, out| combine(key, group, &mut Combined(out)),
            |(), _| Ok(()),
        ));
        self
    }

    /// Calls `reduce` with each group's first key and its records. An error that it returns makes
    /// the group a bad one.
    pub fn reduce<K2: Data + 'static, V2: Data + 'static>(
        self,
        mut reduce: impl for<'a> FnMut(K::At<'a>, &mut Group<'a, K, V>, &mut Out<K2, V2>) -> Result + 'static,
    ) -> Stage<K2, V2> {
        self.reduce_with(|_| Ok(()), move |(), key, group, out| reduce(key, group, out), |(), _| Ok(()))
    }

    /// As [`reduce`](Mapped::reduce), with a state for each task: `setup` makes it and `finish`
    /// takes it. Both can emit.
    pub fn reduce_with<K2: Data + 'static, V2: Data + 'static, S>(
        mut self,
        setup: impl FnOnce(&mut Out<K2, V2>) -> Result<S> + 'static,
        reduce: impl for<'a> FnMut(&mut S, K::At<'a>, &mut Group<'a, K, V>, &mut Out<K2, V2>) -> Result + 'static,
        finish: impl FnOnce(S, &mut Out<K2, V2>) -> Result + 'static,
    ) -> Stage<K2, V2> {
        self.shuffle().reducer = Some(reducer::<K, V, K2, V2, S>(setup, reduce, finish));
        self.finish()
    }

    /// Makes one value of each group's, with a function that must be associative. It is both the
    /// combiner and the reducer, and also runs inside the mapper while keys repeat.
    ///
    /// ```
    /// # use wasmr::{self as mr, Text};
    /// fn job() {
    ///     mr::rows::<(&Text, u32)>(" ").pairs().fold(|a, b| a | b).run()
    /// }
    /// assert_eq!(mr::Test::new(job).input("x 1\nx 4\nx 5").run().lines(), ["x\t5"]);
    /// ```
    pub fn fold(mut self, fold: impl Fn(V, V) -> V + Clone + 'static) -> Stage<K, V>
    where
        V: Owned,
    {
        let (in_mapper, in_combiner) = (fold.clone(), fold.clone());
        // The table tells keys apart by their bytes, which would mix up the order of the values of 0.0 and -0.0.
        if self.router.is_none() && !K::field().may_hold_floats() {
            self.router = Some(Box::new(|| {
                let allowed = instance().task()["combine"].is_true();
                allowed.then(|| Box::new(Table::new(in_mapper, task::task().memory)) as _)
            }));
        }
        let combined = self.combine(move |_, group, out| {
            if let Some(value) = group.values().reduce(&in_combiner) {
                out.emit(value);
            }
            Ok(())
        });
        combined.reduce(move |key, group, out: &mut Out<K, V>| {
            if let Some(value) = group.values().reduce(&fold) {
                out.emit(key, value);
            }
            Ok(())
        })
    }

    /// Sums each key's values. A tuple or a struct is summed field by field.
    pub fn sum(self) -> Stage<K, V> {
        let value = V::field();
        let fields = if value.kind == "tuple" { value.fields.len() } else { 1 };
        self.aggregated(vec![Fold::Sum; fields]).sort()
    }

    /// Keeps each key's least value.
    pub fn min(self) -> Stage<K, V> {
        self.aggregated([Fold::Min]).sort()
    }

    /// Keeps each key's greatest value.
    pub fn max(self) -> Stage<K, V> {
        self.aggregated([Fold::Max]).sort()
    }

    /// Keeps each key's first value in input order.
    pub fn first(self) -> Stage<K, V> {
        self.aggregated([Fold::First]).sort()
    }

    /// Keeps each key's last value in input order.
    pub fn last(self) -> Stage<K, V> {
        self.aggregated([Fold::Last]).sort()
    }
}

fn reducer<K: Data, V: Data, K2: Data + 'static, V2: Data + 'static, S>(
    setup: impl FnOnce(&mut Out<K2, V2>) -> Result<S> + 'static,
    mut reduce: impl for<'a> FnMut(&mut S, K::At<'a>, &mut Group<'a, K, V>, &mut Out<K2, V2>) -> Result + 'static,
    finish: impl FnOnce(S, &mut Out<K2, V2>) -> Result + 'static,
) -> Code {
    Box::new(move || {
        let groups = |state: &mut S, out: &mut Out<K2, V2>| {
            group::each::<K, V>(|key, group| reduce(state, key, group, out))
        };
        mapper::with_hooks(None, setup, groups, finish)
    })
}
