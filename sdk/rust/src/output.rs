//! Output formats, and outputs besides the main one.

use crate::batch::BATCH;
use crate::{Data, Field, Value, instance, plan, sys, wire};
use std::collections::BTreeMap;
use std::marker::PhantomData;

/// The format of an output's files.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    /// Fields between tabs. The default.
    Text,
    /// CSV with a header.
    Csv,
    /// JSON Lines.
    Jsonl,
    /// MessagePack, which loses nothing and can be another job's input.
    Msgpack,
    /// Hadoop's SequenceFile.
    SequenceFile,
    /// Parquet.
    Parquet,
    /// Avro container files.
    Avro,
}

pub(crate) struct Schema {
    pub format: Format,
    pub lazy: bool,
    pub partition_by: Value,
    key: Field,
    pub value: Field,
}

impl Schema {
    pub fn of<K: Data, V: Data>() -> Schema {
        Schema {
            format: Format::Text,
            lazy: false,
            partition_by: Value::Nil,
            key: K::field(),
            value: V::field(),
        }
    }

    pub fn name_columns(&mut self, names: &[&str]) {
        fn collect<'f>(field: &'f mut Field, columns: &mut Vec<&'f mut Field>) {
            match field.kind {
                "tuple" => field.fields.iter_mut().for_each(|f| collect(f, columns)),
                "nil" => {}
                _ => columns.push(field),
            }
        }
        let mut columns = Vec::new();
        collect(&mut self.key, &mut columns);
        collect(&mut self.value, &mut columns);
        let (given, needed) = (names.len(), columns.len());
        assert!(given == needed, "{given} names were given for an output of {needed} columns");
        for (column, name) in columns.into_iter().zip(names) {
            column.name = name.to_string();
        }
    }

    pub fn needs_tables(&self) -> bool {
        self.format == Format::Avro || self.partition_by != Value::Nil
    }

    pub fn describe(&self, name: &str, plan: &plan::Plan) -> Value {
        let format =
            ["text", "csv", "jsonl", "msgpack", "sequencefile", "parquet", "avro"][self.format as usize];
        Value::map([
            ("name", name.into()),
            ("format", format.into()),
            ("lazy", self.lazy.into()),
            ("key", self.key.describe(plan)),
            ("value", self.value.describe(plan)),
            ("partition_by", self.partition_by.clone()),
        ])
    }
}

/// A named output: a directory in the job's output, with its own types and format.
pub struct Output<K, V> {
    name: &'static str,
    index: usize,
    types: PhantomData<(K, V)>,
}

impl<K, V> Clone for Output<K, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, V> Copy for Output<K, V> {}

/// Declares a named output, which any mapper or reducer can write to.
///
/// ```
/// # use wasmr::{self as mr, Out, Text};
/// fn job() {
///     let errors = mr::output::<&Text, ()>("errors");
///     mr::lines()
///         .map(move |line, out: &mut Out<i64, ()>| {
///             match line.parse() {
///                 Ok(n) => out.emit(n, ()),
///                 Err(_) => errors.emit(line, ()),
///             }
///             Ok(())
///         })
///         .run()
/// }
/// let result = mr::Test::new(job).input("1\ntwo\n3").run();
/// assert_eq!(result.lines(), ["1", "3"]);
/// assert_eq!(result.output("errors"), ["two"]);
/// ```
pub fn output<K: Data, V: Data>(name: &str) -> Output<K, V> {
    let index = plan::with(|plan| {
        plan.named.push((name.into(), Schema::of::<K, V>()));
        plan.named.len() - 1
    });
    Output { name: name.to_string().leak(), index, types: PhantomData }
}

impl<K: Data, V: Data> Output<K, V> {
    fn set(self, change: impl FnOnce(&mut Schema)) -> Self {
        plan::with(|plan| change(&mut plan.named[self.index].1));
        self
    }

    /// Sets the format.
    pub fn format(self, format: Format) -> Self {
        self.set(|schema| schema.format = format)
    }

    /// Names the columns, as [`Stage::columns`](crate::Stage::columns) does.
    pub fn columns(self, names: &[&str]) -> Self {
        self.set(|schema| schema.name_columns(names))
    }

    /// Writes Hive-style directories, as [`Stage::partition_by`](crate::Stage::partition_by) does.
    pub fn partition_by(self, columns: &[&str]) -> Self {
        self.set(|schema| schema.partition_by = columns.iter().copied().collect())
    }

    /// Writes one record to `NAME/part-...`.
    pub fn emit(self, key: K::At<'_>, value: V::At<'_>) {
        write::<K, V>(self.name.as_bytes(), key, value);
    }

    /// Writes one record to `NAME/PATH/part-...`.
    pub fn emit_to(self, path: impl AsRef<[u8]>, key: K::At<'_>, value: V::At<'_>) {
        write::<K, V>(&[self.name.as_bytes(), b"/", path.as_ref()].concat(), key, value);
    }
}

/// Records that wait to be sent, by path.
#[derive(Default)]
pub(crate) struct Pending {
    paths: BTreeMap<Vec<u8>, Vec<u8>>,
    bytes: usize,
}

#[inline(never)]
pub(crate) fn write<K: Data, V: Data>(path: &[u8], key: K::At<'_>, value: V::At<'_>) {
    let instance = instance::instance();
    let pending = &mut *instance.named.borrow_mut();
    let records = match pending.paths.get_mut(path) {
        Some(records) => records,
        None => {
            pending.bytes += path.len();
            pending.paths.entry(path.into()).or_default()
        }
    };
    let before = records.len();
    wire::append::<K>(records, &key);
    wire::append::<V>(records, &value);
    pending.bytes += records.len() - before;
    if pending.bytes > 4 * BATCH {
        pending.send();
    }
}

impl Pending {
    fn send(&mut self) {
        for (path, records) in std::mem::take(self).paths {
            // SAFETY: the host only reads.
            unsafe { sys::emit_to(path.as_ptr(), path.len(), records.as_ptr(), records.len()) }
        }
    }
}

pub(crate) fn flush() {
    instance::instance().named.borrow_mut().send();
}
