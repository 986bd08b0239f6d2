use crate::mapper::Mapper;
use crate::out::{Partitioner, Route, Sink};
use crate::output::Schema;
use crate::plan::{self, Code, Origin, Shuffle, SourcePlan, StagePlan};
use crate::{Data, Stage, task, wire};
use std::cell::Cell;
use std::rc::Rc;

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
    pub(crate) router: Option<Router<K, V>>,
}

impl<K: Data + 'static, V: Data + 'static> Mapped<K, V> {
    pub(crate) fn new(origin: Origin, mapper: Mapper<K, V>) -> Self {
        Mapped { sources: vec![Source { origin, mapper, identity: false }], shuffle: None, router: None }
    }

    pub(crate) fn identity(mut self, identity: bool) -> Self {
        self.sources[0].identity = identity;
        self
    }

    pub(crate) fn has_identity(&self) -> bool {
        self.sources.iter().any(|source| source.identity)
    }

    pub(crate) fn combining(&mut self) -> &mut Shuffle {
        let shuffle = self.shuffle();
        let first = shuffle.combiner.is_none() && shuffle.folds.is_empty();
        assert!(first, "a stage takes only one combiner or fold");
        shuffle
    }

    /// Sends the mappers' records through a table, unless a partitioner must see them.
    pub(crate) fn fold_in_mapper<R: Route<K, V> + 'static>(
        &mut self,
        table: impl FnOnce() -> Option<R> + 'static,
    ) {
        // A table tells keys apart by their bytes, which would mix up the order of the values of 0.0 and -0.0.
        if self.router.is_none() && !K::field().may_hold_floats() {
            self.router = Some(Box::new(|| table().map(|table| Box::new(table) as _)));
        }
    }

    pub(crate) fn shuffle(&mut self) -> &mut Shuffle {
        self.shuffle.get_or_insert_with(|| {
            let (descending, group) = K::field().order();
            Shuffle { key: K::field(), value: V::field(), descending, group, ..Shuffle::default() }
        })
    }

    fn partitioned(mut self, partitioner: &'static str) -> Self {
        let before = self.shuffle().partitioner.replace(partitioner);
        assert!(before.is_none(), "a stage takes only one of partition, total_order and boundaries");
        self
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
            let partitions = task::facts().reducers;
            Some(Box::new(Partitioner { pick, partitions, sink: Sink::new() }))
        }));
        self.partitioned("guest")
    }

    /// The identity reducer: records pass through the shuffle. The parts in name order are sorted as a
    /// whole, unless [`partition`](Mapped::partition) picks them.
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

    pub(crate) fn finish<K2: Data, V2: Data>(self) -> Stage<K2, V2> {
        let guest_partitions = self.shuffle.as_ref().is_some_and(|s| s.partitioner == Some("guest"));
        // An instance runs one mapper at most, and that one takes the router.
        let router = Rc::new(Cell::new(self.router));
        let sources = self.sources.into_iter().map(|Source { origin, mapper, identity }| {
            let router = Rc::clone(&router);
            let code: Code = Box::new(move || mapper(router.take().and_then(|make| make())));
            SourcePlan { origin, mapper: Some(code), identity: identity && !guest_partitions }
        });
        let mut schema = Schema::of::<K2, V2>();
        if let Some(Shuffle { folded: Some(folded), reducer: None, .. }) = &self.shuffle {
            schema.value = folded.clone();
        }
        let mut stage = StagePlan {
            name: String::new(),
            sources: sources.collect(),
            shuffle: self.shuffle,
            broadcasts: Vec::new(),
            repeat: None,
            schema,
        };
        Stage::new(plan::with(|plan| {
            stage.name = format!("stage{}", plan.stages.len() + 1);
            plan.stages.push(stage);
            plan.stages.len() - 1
        }))
    }
}
