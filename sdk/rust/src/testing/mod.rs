//! A host in memory, so that `cargo test` runs a job natively.

mod engine;
mod formats;
pub(crate) mod host;
mod order;
mod shuffle;
mod splits;
#[cfg(test)]
mod vectors;

use crate::{Data, Value, wire};
use engine::Engine;
use std::collections::BTreeMap;

type Result<T, E = String> = std::result::Result<T, E>;

type Record = (Value, Value);

fn text(value: &Value) -> String {
    value.as_text().unwrap_or_default().to_string()
}

/// Runs a job natively, where a debugger can follow it.
///
/// Like the real host, it calls the job's `main` anew for each task. To bring out mistakes that
/// small inputs hide, it cuts each file into up to three splits, uses two reducers unless the job
/// fixes their number, and ends a batch every few records. A job with a combiner runs both with and
/// without it, and fails if the answers differ by more than the rounding of floats.
///
/// ```
/// # use wasmr::{self as mr, Text};
/// // A mean of means is not the mean.
/// fn job() {
///     mr::rows::<(&Text, f64)>(" ").pairs().fold(|a, b| (a + b) / 2.0).run()
/// }
/// let failure = mr::Test::new(job).input("x 1\nx 2\nx 4\nx 8").try_run().unwrap_err();
/// assert!(failure.contains("a combiner changes the answer"));
/// ```
#[must_use]
pub struct Test {
    main: Box<dyn Fn()>,
    files: Vec<File>,
    params: Vec<(String, Value)>,
    side_files: BTreeMap<String, Vec<u8>>,
    reducers: usize,
}

struct File {
    /// Absent if the job has only one input.
    input: Option<String>,
    name: String,
    content: Content,
}

enum Content {
    Bytes(Vec<u8>),
    Records(Vec<Value>),
}

impl Test {
    /// A test of the job that `main` builds and runs.
    pub fn new(main: impl Fn() + 'static) -> Test {
        let main = Box::new(main);
        Test { main, files: Vec::new(), params: Vec::new(), side_files: BTreeMap::new(), reducers: 2 }
    }

    /// Adds a file to the job's only input.
    pub fn input(self, content: impl AsRef<[u8]>) -> Test {
        let name = format!("file{}", self.files.len() + 1);
        self.file(&name, content)
    }

    /// Adds a file with a name, which [`position`](crate::position) gives. As with `-i`,
    /// `INPUT=NAME` picks one of several inputs.
    pub fn file(self, name: &str, content: impl AsRef<[u8]>) -> Test {
        self.add(name, Content::Bytes(content.as_ref().into()))
    }

    /// As [`file`](Test::file), with records in place of bytes. This is how to test a job that reads
    /// JSON Lines, Parquet, MessagePack or SequenceFiles, which only the real host parses.
    pub fn records<'r, T: Data<At<'r> = T>>(self, name: &str, records: impl IntoIterator<Item = T>) -> Test {
        let records = records.into_iter().map(|record| wire::to_value::<T>(&record));
        self.add(name, Content::Records(records.collect()))
    }

    fn add(mut self, name: &str, content: Content) -> Test {
        let (input, name) = name.split_once('=').map_or((None, name), |(i, name)| (Some(i.into()), name));
        self.files.push(File { input, name: name.into(), content });
        self
    }

    /// Sets a parameter.
    pub fn param(mut self, name: &str, value: impl Into<Value>) -> Test {
        self.params.push((name.into(), value.into()));
        self
    }

    /// Supplies a side file.
    pub fn side_file(mut self, name: &str, content: impl AsRef<[u8]>) -> Test {
        self.side_files.insert(name.into(), content.as_ref().into());
        self
    }

    /// Sets the number of reducers, as `--reducers` does.
    pub fn reducers(mut self, count: usize) -> Test {
        assert!(count > 0, "a test needs at least one reducer");
        self.reducers = count;
        self
    }

    /// Runs the job, and panics if it fails.
    #[track_caller]
    pub fn run(self) -> Outcome {
        match self.try_run() {
            Ok(outcome) => outcome,
            Err(why) => panic!("{why}"),
        }
    }

    /// Runs the job, and returns why if it fails.
    pub fn try_run(self) -> Result<Outcome, String> {
        let plain = Engine::new(&self, false)?;
        let has_combiner = plain.has_combiner();
        let plain = plain.run()?;
        if has_combiner {
            plain.check_same(&Engine::new(&self, true)?.run()?)?;
        }
        Ok(plain)
    }
}

/// What a job wrote. Records read as text output prints them: fields between tabs.
#[derive(Debug, Default)]
pub struct Outcome {
    parts: Vec<Vec<Record>>,
    named: BTreeMap<String, Vec<Record>>,
    counters: BTreeMap<(String, String), i64>,
}

impl Outcome {
    /// The main output, part after part.
    pub fn lines(&self) -> Vec<String> {
        self.parts().concat()
    }

    /// The main output, sorted, for a job whose order depends on how keys fall into parts.
    pub fn sorted(&self) -> Vec<String> {
        let mut lines = self.lines();
        lines.sort();
        lines
    }

    /// The lines of each part.
    pub fn parts(&self) -> Vec<Vec<String>> {
        self.parts.iter().map(|part| part.iter().map(line).collect()).collect()
    }

    /// The main output's keys and values, with their types and exact bytes.
    pub fn records(&self) -> Vec<(Value, Value)> {
        self.parts.concat()
    }

    /// The lines written under a named output or a computed path.
    pub fn output(&self, path: &str) -> Vec<String> {
        self.named.get(path).into_iter().flatten().map(line).collect()
    }

    /// A user counter's total.
    pub fn counter(&self, group: &str, name: &str) -> i64 {
        self.counters.get(&(group.into(), name.into())).copied().unwrap_or(0)
    }

    fn all_records(&self) -> impl Iterator<Item = &Record> {
        self.parts.iter().chain(self.named.values()).flatten()
    }

    fn check_same(&self, combined: &Outcome) -> Result<(), String> {
        let (mut plain, mut combined) = (self.all_records(), combined.all_records());
        loop {
            match (plain.next(), combined.next()) {
                (None, None) => return Ok(()),
                (Some(a), Some(b)) if close(&a.0, &b.0) && close(&a.1, &b.1) => {}
                (a, b) => {
                    let [a, b] = [a, b].map(|r| r.map_or("nothing".into(), |r| format!("{:?}", line(r))));
                    return Err(format!("a combiner changes the answer: {a} without it, {b} with it"));
                }
            }
        }
    }
}

fn close(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Float(x), Value::Float(y)) if x.is_finite() && y.is_finite() => {
            (x - y).abs() <= 1e-9 * x.abs().max(y.abs()).max(1e-3)
        }
        (Value::Float(x), Value::Float(y)) => x == y || x.is_nan() && y.is_nan(),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| close(a, b)),
        _ => a == b,
    }
}

fn line((key, value): &Record) -> String {
    fn flatten(value: &Value, fields: &mut Vec<String>) {
        match value {
            Value::Nil => fields.push(String::new()),
            Value::Bool(b) => fields.push(b.to_string()),
            Value::Int(n) => fields.push(n.to_string()),
            Value::Float(x) => fields.push(float(*x)),
            Value::Text(text) => fields.push(text.to_string()),
            Value::Array(items) if items.is_empty() => fields.push(String::new()),
            Value::Array(items) => items.iter().for_each(|item| flatten(item, fields)),
            other => fields.push(format!("{other:?}")),
        }
    }
    let mut fields = Vec::new();
    for side in [key, value].into_iter().filter(|side| **side != Value::Nil) {
        flatten(side, &mut fields);
    }
    fields.join("\t")
}

/// Prints a float as docs/output.md says.
fn float(x: f64) -> String {
    let scientific = format!("{x:e}");
    let Some((digits, exponent)) = scientific.split_once('e') else {
        return scientific.replace("inf", "Infinity");
    };
    match exponent.parse().unwrap_or(0) {
        -6..21 if x.fract() == 0.0 => format!("{x}.0"),
        -6..21 => x.to_string(),
        exponent => format!("{digits}e{exponent:+03}"),
    }
}
