//! The user's code for a key's values: combiners, reducers and folds.

use crate::merge::Function;
use crate::plan::Code;
use crate::table::Table;
use crate::{Combined, Data, Group, Mapped, Out, Owned, Result, Stage, group, mapper};

impl<K: Data + 'static, V: Data + 'static> Mapped<K, V> {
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
    /// Floats round, so their result depends on which values are folded first. The splits alone decide that.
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
        self.fold_in_mapper(|| Table::new(Function(in_mapper)));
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
