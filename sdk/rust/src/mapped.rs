use crate::mapper::{self, Mapper};
use crate::out::{Partitioner, Route, Sink};
use crate::output::Schema;
use crate::plan::{self, Code, Origin, Shuffle, StagePlan};
use crate::table::Table;
use crate::{Combined, Data, Group, Out, Owned, Result, Stage, group, task, wire};
use std::cell::Cell;
use std::rc::Rc;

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

/// Makes a route when a map task starts, if that task is to have one.
type Router<K, V> = Box<dyn FnOnce() -> Option<Box<dyn Route<K, V>>>>;

struct Source<K: Data, V: Data> {
    origin: Origin,
    mapper: Mapper<K, V>,
    /// The host can do the mapper's work, unless a guest partitioner must see the records.
    identity: bool,
}

/// The keys `K` and values `V` that mappers emit.
///
/// Say how they are to be ordered, partitioned and combined, then finish the stage with
/// [`reduce`](Mapped::reduce), [`fold`](Mapped::fold), [`sum`](Mapped::sum) and its kin,
/// [`sort`](Mapped::sort) or [`map_only`](Mapped::map_only).
#[must_use = "a mapper does nothing until its stage is finished and run"]
pub struct Mapped<K: Data, V: Data> {
    sources: Vec<Source<K, V>>,
    /// Absent until something is said about it.
    shuffle: Option<Shuffle>,
    router: Option<Router<K, V>>,
}

impl<K: Data + 'static, V: Data + 'static> Mapped<K, V> {
    pub(crate) fn new(origin: Origin, mapper: Mapper<K, V>) -> Self {
        Mapped { sources: vec![Source { origin, mapper, identity: false }], shuffle: None, router: None }
    }

    pub(crate) fn identity(mut self, identity: bool) -> Self {
        self.sources[0].identity = identity;
        self
    }

    fn shuffle(&mut self) -> &mut Shuffle {
        self.shuffle.get_or_insert_with(|| {
            let (descending, group) = K::field().order();
            Shuffle { descending, group, ..Shuffle::default() }
        })
    }

    fn partitioned(mut self, partitioner: &'static str) -> Self {
        let before = self.shuffle().partitioner.replace(partitioner);
        assert!(before.is_none(), "a stage takes only one of partition, total_order and boundaries");
        self
    }

    fn combining(&mut self) -> &mut Shuffle {
        let shuffle = self.shuffle();
        let first = shuffle.combiner.is_none() && shuffle.folds.is_empty();
        assert!(first, "a stage takes only one combiner or fold");
        shuffle
    }

    /// Sends the records of `other` into the same shuffle. Within a key, its values come after these.
    pub fn union(mut self, other: Mapped<K, V>) -> Self {
        assert!(other.shuffle.is_none(), "call union first, then say how to order, partition and combine");
        self.sources.extend(other.sources);
        self
    }

    /// Groups and partitions by the key's first `fields` fields, so that the rest only sort: a
    /// secondary sort. A struct can say the same with `#[mr(group)]`.
    pub fn group_by(mut self, fields: usize) -> Self {
        let available = K::field().fields.len();
        assert!(
            (1..=available).contains(&fields),
            "cannot group by {fields} fields of a key that has {available}"
        );
        self.shuffle().group = fields;
        self
    }

    /// Fixes the number of reducers, whatever `--reducers` says.
    pub fn reducers(mut self, count: usize) -> Self {
        assert!(count > 0, "a stage with no reducers is made by map_only");
        self.shuffle().reducers = count;
        self
    }

    /// Partitions by ranges that the host samples, so that the parts concatenate in key order.
    pub fn total_order(self) -> Self {
        self.partitioned("range")
    }

    /// Partitions at the given keys, which are in key order. A key equal to one goes above it.
    pub fn boundaries<'k>(mut self, keys: impl IntoIterator<Item = K::At<'k>>) -> Self {
        let boundaries: Vec<_> = keys.into_iter().map(|key| wire::to_value::<K>(&key)).collect();
        let reducers = boundaries.len() + 1;
        self.shuffle().boundaries = boundaries;
        self.total_order().reducers(reducers)
    }

    /// Partitions with `pick`, which is given a key, its value and the number of reducers, and
    /// returns a number below that.
    ///
    /// ```
    /// # use wasmr as mr;
    /// fn job() {
    ///     mr::range(1, 5).keys().partition(|n, (), _| (n % 2) as usize).reducers(2).sort().run()
    /// }
    /// let result = mr::Test::new(job).run();
    /// assert_eq!(result.parts(), [vec!["2", "4"], vec!["1", "3", "5"]]);
    /// ```
    pub fn partition(mut self, pick: impl FnMut(&K::At<'_>, &V::At<'_>, usize) -> usize + 'static) -> Self {
        self.router = Some(Box::new(|| {
            let partitions = task::task().reducers;
            Some(Box::new(Partitioner { pick, partitions, sink: Sink::new() }))
        }));
        self.partitioned("guest")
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
        if self.router.is_none() {
            self.router = Some(Box::new(|| {
                let allowed = task::instance().task()["combine"].is_true();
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

    /// The identity reducer: records pass through the shuffle, and each part is in key order.
    pub fn sort(mut self) -> Stage<K, V> {
        self.shuffle();
        self.finish()
    }

    /// Finishes the stage with no shuffle: records stay in input order.
    pub fn map_only(self) -> Stage<K, V> {
        assert!(
            self.shuffle.is_none(),
            "this stage orders, partitions or combines, so end it with sort, reduce or a fold"
        );
        self.finish()
    }

    /// Runs a job that ends with this [map-only](Mapped::map_only) stage.
    pub fn run(self) {
        self.map_only().run()
    }

    fn finish<K2: Data, V2: Data>(self) -> Stage<K2, V2> {
        let guest_partitions = self.shuffle.as_ref().is_some_and(|s| s.partitioner == Some("guest"));
        // An instance runs one mapper at most, and that one takes the router.
        let router = Rc::new(Cell::new(self.router));
        let sources = self.sources.into_iter().map(|Source { origin, mapper, identity }| {
            let router = Rc::clone(&router);
            let code: Code = Box::new(move || mapper(router.take().and_then(|make| make())));
            (origin, (!identity || guest_partitions).then_some(code))
        });
        let mut stage = StagePlan {
            name: String::new(),
            sources: sources.collect(),
            shuffle: self.shuffle,
            broadcasts: Vec::new(),
            repeat: None,
            schema: Schema::of::<K2, V2>(),
        };
        Stage::new(plan::with(|plan| {
            stage.name = format!("stage{}", plan.stages.len() + 1);
            plan.stages.push(stage);
            plan.stages.len() - 1
        }))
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
