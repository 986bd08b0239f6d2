use crate::plan::{self, Origin, StagePlan};
use crate::{Broadcast, Counter, Data, Format, Mapped, Out, Result, mapper};
use std::marker::PhantomData;

/// A finished stage, whose output is keys `K` and values `V`. [`run`](Stage::run) it as the job's
/// last, or map it into another.
///
/// It is `Copy`, so several stages can read it.
pub struct Stage<K, V> {
    pub(crate) index: usize,
    types: PhantomData<(K, V)>,
}

impl<K, V> Clone for Stage<K, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, V> Copy for Stage<K, V> {}

impl<K, V> Stage<K, V> {
    pub(crate) fn new(index: usize) -> Self {
        Stage { index, types: PhantomData }
    }

    fn set(self, change: impl FnOnce(&mut StagePlan)) -> Self {
        plan::with(|plan| change(&mut plan.stages[self.index]));
        self
    }

    /// Names the stage in progress lines, reports and errors.
    pub fn named(self, name: &str) -> Self {
        self.set(|stage| stage.name = name.into())
    }

    /// Makes the stage's whole output readable by later stages that say they are
    /// [`using`](Stage::using) it. It has to fit in their memory.
    pub fn broadcast(self) -> Broadcast<K, V> {
        Broadcast::new(self.index)
    }

    /// Lets this stage's mappers and reducers load a broadcast.
    pub fn using<BK, BV>(self, broadcast: Broadcast<BK, BV>) -> Self {
        assert!(broadcast.stage < self.index, "a stage can only use the broadcast of an earlier one");
        self.set(|stage| stage.broadcasts.push(broadcast.stage))
    }

    /// Runs the stage `rounds` times. After the first, it reads its own last output in place of
    /// its first source, which must be a stage with the same types.
    pub fn repeat(self, rounds: usize) -> Self {
        self.set(|stage| stage.repeat = Some((rounds, None)))
    }

    /// As [`repeat`](Stage::repeat), but stops early after a round that adds nothing to `changed`.
    ///
    /// ```
    /// # use wasmr::{self as mr, Out};
    /// fn job() {
    ///     let halved = mr::counter("numbers", "halved");
    ///     let numbers = mr::range(10, 12).keys().map_only();
    ///     numbers
    ///         .map(move |(n, ()), out: &mut Out<i64, ()>| {
    ///             halved.add((n % 2 == 0).into());
    ///             out.emit(if n % 2 == 0 { n / 2 } else { n }, ());
    ///             Ok(())
    ///         })
    ///         .map_only()
    ///         .repeat_while(halved, 64)
    ///         .run()
    /// }
    /// assert_eq!(mr::Test::new(job).run().lines(), ["5", "11", "3"]);
    /// ```
    pub fn repeat_while(self, changed: Counter, max_rounds: usize) -> Self {
        self.set(|stage| stage.repeat = Some((max_rounds, Some(changed))))
    }

    /// Sets the output's format, unless the user gives `--format`.
    pub fn format(self, format: Format) -> Self {
        self.set(|stage| stage.schema.format = format)
    }

    /// Names the output's columns: the key's fields, then the value's, with none for `()`.
    /// Without it, they are named after the fields of structs.
    pub fn columns(self, names: &[&str]) -> Self {
        self.set(|stage| stage.schema.name_columns(names))
    }

    /// Writes each record under Hive-style directories such as `year=2024/`, one for each of these columns,
    /// outermost first. The files then leave those columns out.
    pub fn partition_by(self, columns: &[&str]) -> Self {
        self.set(|stage| stage.schema.partition_by = columns.iter().copied().collect())
    }

    /// Writes no file for a part that has no records.
    pub fn lazy(self) -> Self {
        self.set(|stage| stage.schema.lazy = true)
    }

    /// Runs the job whose output is this stage's. Call it once, at the end of `main`.
    pub fn run(self) {
        plan::run(self.index)
    }
}

impl<K: Data + 'static, V: Data + 'static> Stage<K, V> {
    /// Starts another stage, which calls `map` for each of this one's records.
    pub fn map<K2: Data + 'static, V2: Data + 'static>(
        self,
        mut map: impl for<'a> FnMut((K::At<'a>, V::At<'a>), &mut Out<K2, V2>) -> Result + 'static,
    ) -> Mapped<K2, V2> {
        self.map_with(|_| Ok(()), move |(), record, out| map(record, out), |(), _| Ok(()))
    }

    /// As [`map`](Stage::map), with a state for each task: `setup` makes it and `finish` takes it.
    pub fn map_with<K2: Data + 'static, V2: Data + 'static, S>(
        self,
        setup: impl FnOnce(&mut Out<K2, V2>) -> Result<S> + 'static,
        mut map: impl for<'a> FnMut(&mut S, (K::At<'a>, V::At<'a>), &mut Out<K2, V2>) -> Result + 'static,
        finish: impl FnOnce(S, &mut Out<K2, V2>) -> Result + 'static,
    ) -> Mapped<K2, V2> {
        let mapper = mapper::of::<(K, V), K2, V2, S, false>(
            setup,
            move |state, record, out| map(state, record, out),
            finish,
        );
        Mapped::new(Origin::Stage(self.index), mapper)
    }

    /// Starts another stage with the identity mapper.
    pub fn pairs(self) -> Mapped<K, V> {
        self.map(|(key, value), out: &mut Out<K, V>| {
            out.emit(key, value);
            Ok(())
        })
        .identity(true)
    }
}
