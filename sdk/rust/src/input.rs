use crate::plan::{self, InputPlan, Origin};
use crate::raw::each_file;
use crate::{Condition, Data, Mapped, Out, Owned, RawFile, Result, Text, Value, keyed, mapper};
use std::marker::PhantomData;

/// Files that the user gives with `-i`, cut into records of type `T` by the host.
///
/// It is `Copy`, so several stages can read it.
pub struct Input<T> {
    index: usize,
    record: PhantomData<T>,
}

impl<T> Clone for Input<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Input<T> {}

/// Marks the input of [`raw`](crate::raw()).
pub enum Raw {}

fn input<T>(format: &'static str) -> Input<T> {
    let index = plan::with(|plan| {
        let index = plan.inputs.len();
        let name = if index == 0 { "input".into() } else { format!("input{}", index + 1) };
        plan.inputs.push(InputPlan { name, format, ..InputPlan::default() });
        index
    });
    Input { index, record: PhantomData }
}

fn table<T: Data>(format: &'static str) -> Input<T> {
    let record = T::field();
    let columns = match record.kind {
        "tuple" => record.fields,
        "row" => vec![record],
        _ => panic!("a row must be a tuple, such as (i64,), a struct that derives Data, or a Row"),
    };
    input(format).change(|input| input.columns = columns)
}

fn table_or_values<T: Data>(format: &'static str) -> Input<T> {
    if matches!(T::field().kind, "tuple" | "row") { table(format) } else { input(format) }
}

/// Lines, without their endings.
pub fn lines() -> Input<&'static Text> {
    input("lines")
}

/// Lines, each cut in two at its first tab or other [separator](Input::separator).
pub fn key_values() -> Input<(&'static Text, &'static Text)> {
    input("keyvalue")
}

/// Records of `length` bytes.
pub fn fixed(length: usize) -> Input<&'static Text> {
    input("fixed").set("length", length)
}

/// Each file as one record. [`position`](crate::position) gives its name.
pub fn whole_files() -> Input<&'static Text> {
    input("whole")
}

/// Each file as a stream of bytes, for a job that brings its own parser.
///
/// ```
/// # use wasmr::{self as mr, Out};
/// fn job() {
///     mr::raw()
///         .map(|file, out: &mut Out<(), u64>| {
///             out.emit((), std::io::copy(file, &mut std::io::sink())?);
///             Ok(())
///         })
///         .run()
/// }
/// let result = mr::Test::new(job).input("four").input("").input("seven..").run();
/// assert_eq!(result.lines(), ["4", "0", "7"]);
/// ```
pub fn raw() -> Input<Raw> {
    input("raw")
}

/// Lines of fields between separators, with no quoting and no header, read by position into a
/// tuple or a struct.
pub fn rows<T: Data>(separator: &str) -> Input<T> {
    table("rows").separator(separator)
}

/// CSV, read into a struct by the names in its header.
pub fn csv<T: Data>() -> Input<T> {
    table("csv")
}

/// As [`csv`], with tabs.
pub fn tsv<T: Data>() -> Input<T> {
    table("tsv")
}

/// JSON Lines, read into a struct by name, or whole into a [`Value`].
pub fn jsonl<T: Data>() -> Input<T> {
    table_or_values("jsonl")
}

/// Parquet, read into a struct by name, or whole into a [`Row`](crate::Row) or a [`Value`].
pub fn parquet<T: Data>() -> Input<T> {
    table_or_values("parquet")
}

/// As [`parquet`], for Avro container files.
pub fn avro<T: Data>() -> Input<T> {
    table_or_values("avro")
}

/// Lines, read into a struct by the named groups of a regular expression in RE2's syntax. The host matches
/// and converts. A line that does not match is a bad record.
pub fn pattern<T: Data>(expression: &str) -> Input<T> {
    table("pattern").set("pattern", expression)
}

/// MessagePack values. Another job's output holds `(key, value)` pairs.
pub fn msgpack<T: Data>() -> Input<T> {
    input("msgpack")
}

/// Hadoop's SequenceFiles.
pub fn sequence_file<K: Data, V: Data>() -> Input<(K, V)> {
    input("sequencefile")
}

/// The integers from `first` to `last`, both included. It needs no files.
pub fn range(first: i64, last: i64) -> Input<i64> {
    input("range").set("first", first).set("last", last)
}

impl<T> Input<T> {
    fn change(self, change: impl FnOnce(&mut InputPlan)) -> Self {
        plan::with(|plan| change(&mut plan.inputs[self.index]));
        self
    }

    fn set(self, key: &'static str, value: impl Into<Value>) -> Self {
        self.change(|input| {
            input.settings.retain(|(known, _)| *known != key);
            input.settings.push((key, value.into()));
        })
    }

    /// Whether the host's identity mapper takes a record for a key and a value.
    fn holds_pairs(self) -> bool {
        plan::with(|plan| matches!(plan.inputs[self.index].format, "keyvalue" | "sequencefile" | "msgpack"))
    }

    /// Names the input, for `-i NAME=PATH`.
    pub fn named(self, name: &str) -> Self {
        self.change(|input| input.name = name.into())
    }

    /// Keeps the rows that meet a condition, which starts with [`col`](crate::col). The host tests it, and
    /// skips the directories, row groups and pages that cannot hold such a row.
    pub fn filter(self, condition: Condition) -> Self {
        self.change(|input| input.filters.push(condition.0))
    }

    /// Sets what ends a record, in place of a line ending.
    pub fn delimiter(self, delimiter: impl AsRef<[u8]>) -> Self {
        self.set("delimiter", Text::new(&delimiter))
    }

    /// Sets what ends a field.
    pub fn separator(self, separator: impl AsRef<[u8]>) -> Self {
        self.set("separator", Text::new(&separator))
    }

    /// Reads CSV or TSV that has no header, by position.
    pub fn no_header(self) -> Self {
        self.set("no_header", true)
    }

    /// Gives each map task this many lines.
    pub fn lines_per_task(self, lines: u64) -> Self {
        self.set("lines", lines)
    }

    /// Gives all of a file to one map task.
    pub fn unsplit(self) -> Self {
        self.set("unsplit", true)
    }
}

impl<T: Data + 'static> Input<T> {
    /// Calls `map` for each record. An error that it returns makes the record a bad one.
    pub fn map<K: Data + 'static, V: Data + 'static>(
        self,
        mut map: impl FnMut(T::At<'_>, &mut Out<K, V>) -> Result + 'static,
    ) -> Mapped<K, V> {
        self.map_with(|_| Ok(()), move |(), record, out| map(record, out), |(), _| Ok(()))
    }

    /// As [`map`](Input::map), with a state for each task: `setup` makes it and `finish` takes it.
    /// Both can emit.
    ///
    /// ```
    /// # use wasmr::{self as mr, Out};
    /// // The longest line, with one record from each task.
    /// fn job() {
    ///     mr::lines()
    ///         .map_with(
    ///             |_: &mut Out<(), usize>| Ok(0),
    ///             |longest, line, _| {
    ///                 *longest = line.len().max(*longest);
    ///                 Ok(())
    ///             },
    ///             |longest, out| {
    ///                 out.emit((), longest);
    ///                 Ok(())
    ///             },
    ///         )
    ///         .max()
    ///         .run()
    /// }
    /// assert_eq!(mr::Test::new(job).input("a\nthree\nof").run().lines(), ["5"]);
    /// ```
    pub fn map_with<K: Data + 'static, V: Data + 'static, S>(
        self,
        setup: impl FnOnce(&mut Out<K, V>) -> Result<S> + 'static,
        map: impl FnMut(&mut S, T::At<'_>, &mut Out<K, V>) -> Result + 'static,
        finish: impl FnOnce(S, &mut Out<K, V>) -> Result + 'static,
    ) -> Mapped<K, V> {
        Mapped::new(Origin::Input(self.index), mapper::of::<T, K, V, S, true>(setup, map, finish))
    }

    /// Pairs each record with a key, for a join or a shuffle. For a key that borrows, use [`map`](Input::map).
    pub fn key_by<K: Owned>(self, key: impl Fn(&T::At<'_>) -> K + 'static) -> Mapped<K, T> {
        Mapped::new(Origin::Input(self.index), keyed::of(key))
    }

    /// The identity mapper: each record is a key, with no value.
    pub fn keys(self) -> Mapped<T, ()> {
        self.map(|record, out: &mut Out<T, ()>| {
            out.emit(record, ());
            Ok(())
        })
        .identity(!self.holds_pairs())
    }
}

impl<K: Data + 'static, V: Data + 'static> Input<(K, V)> {
    /// The identity mapper for pairs: each record is a key and a value.
    pub fn pairs(self) -> Mapped<K, V> {
        self.map(|(key, value), out: &mut Out<K, V>| {
            out.emit(key, value);
            Ok(())
        })
        .identity(self.holds_pairs())
    }
}

impl Input<Raw> {
    /// Calls `map` for each file.
    pub fn map<K: Data + 'static, V: Data + 'static>(
        self,
        mut map: impl FnMut(&mut RawFile, &mut Out<K, V>) -> Result + 'static,
    ) -> Mapped<K, V> {
        self.map_with(|_| Ok(()), move |(), file, out| map(file, out), |(), _| Ok(()))
    }

    /// As `map`, with a state for each task: `setup` makes it and `finish` takes it.
    pub fn map_with<K: Data + 'static, V: Data + 'static, S>(
        self,
        setup: impl FnOnce(&mut Out<K, V>) -> Result<S> + 'static,
        mut map: impl FnMut(&mut S, &mut RawFile, &mut Out<K, V>) -> Result + 'static,
        finish: impl FnOnce(S, &mut Out<K, V>) -> Result + 'static,
    ) -> Mapped<K, V> {
        let files = move |state: &mut S, out: &mut Out<K, V>| each_file(|file| map(state, file, out));
        let mapper = Box::new(move |route| mapper::with_hooks(route, setup, files, finish));
        Mapped::new(Origin::Input(self.index), mapper)
    }
}
