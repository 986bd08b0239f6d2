//! Runs a job natively under `cargo test`, on the real engine.

pub(crate) mod host;

use crate::plan::Plan;
use crate::{Data, Text, Value, wire};
use std::rc::Rc;

/// Runs a job's own code natively, where a debugger can follow it. A real wasmr reads, shuffles and writes:
/// the one that `$WASMR` names, or else the one on the `PATH`.
///
/// As for a plugin, the job's `main` is called anew for each task. To bring out mistakes that small inputs
/// hide, each input is cut into about three splits, there are two reducers unless the job fixes their
/// number, and a batch ends every few records. A job with a combiner runs both with and without it, and
/// fails if the answers differ by more than the rounding of floats.
///
/// ```
/// # use wasmr::{self as mr, Text};
/// // A mean of means is not the mean.
/// fn job() {
///     mr::rows::<(&Text, f64)>(" ").pairs().fold(|a, b| (a + b) / 2.0).run()
/// }
/// let failure = mr::Test::new(job).input("x 1\nx 2\nx 4\nx 8\nx 1\nx 3").try_run().unwrap_err();
/// assert!(failure.contains("combiner changes the answer"));
/// ```
#[must_use]
pub struct Test {
    main: Rc<dyn Fn()>,
    files: Vec<Value>,
    params: Vec<(Value, Value)>,
    reducers: usize,
}

const SPLITS: usize = 3;

impl Test {
    /// A test of the job that `main` builds and runs.
    pub fn new(main: impl Fn() + 'static) -> Test {
        Test { main: Rc::new(main), files: Vec::new(), params: Vec::new(), reducers: 2 }
    }

    /// Adds a file to the job's only input.
    pub fn input(self, content: impl AsRef<[u8]>) -> Test {
        let name = format!("file{}", self.files.len() + 1);
        self.file(&name, content)
    }

    /// Adds a file with a name, which [`position`](crate::position) gives, and whose suffix may name a
    /// codec. As with `-i`, `INPUT=NAME` picks one of several inputs. `=day=1/a.csv` is a file with a
    /// partition column, for the only input.
    pub fn file(self, name: &str, content: impl AsRef<[u8]>) -> Test {
        self.add(name, content.as_ref(), Value::Nil)
    }

    /// As [`file`](Test::file), with parsed records in place of bytes, whatever the input's format. For an
    /// input with a filter, `T` must have the columns that it tests.
    pub fn records<'r, T: Data<At<'r> = T>>(self, name: &str, records: impl IntoIterator<Item = T>) -> Test {
        let content: Vec<u8> = records.into_iter().flat_map(|record| wire::encode::<T>(&record)).collect();
        self.add(name, &content, T::field().describe(&Plan::default()))
    }

    fn add(mut self, name: &str, content: &[u8], parsed: Value) -> Test {
        let (input, path) = name.split_once('=').unwrap_or(("", name));
        let content = Text::new(content).into();
        let file = [("name", input.into()), ("path", path.into()), ("content", content), ("type", parsed)];
        self.files.push(Value::map(file));
        self
    }

    /// Sets a parameter.
    pub fn param(mut self, name: &str, value: impl Into<Value>) -> Test {
        let text = match value.into() {
            Value::Bool(value) => value.to_string().as_str().into(),
            Value::Int(value) => value.to_string().as_str().into(),
            Value::Float(value) => value.to_string().as_str().into(),
            text => text,
        };
        self.params.push((name.into(), text));
        self
    }

    /// Supplies a side file.
    pub fn side_file(self, name: &str, content: impl AsRef<[u8]>) -> Test {
        self.file(&format!("{name}={name}"), content)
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
        let request = Value::map([
            ("version", host::PROTOCOL_VERSION.into()),
            ("files", Value::Array(self.files)),
            ("params", Value::Map(self.params)),
            ("reducers", self.reducers.into()),
            ("splits", SPLITS.into()),
        ]);
        let end = host::run(self.main, request)?;
        match end["error"].as_text() {
            Some(why) => Err(why.to_string()),
            None => Ok(Outcome(end)),
        }
    }
}

/// What a job wrote. Its lines are what text output would hold, whichever format the job declares.
/// Records that [`partition_by`](crate::Stage::partition_by) would send to directories are among the parts.
#[derive(Debug, Default)]
pub struct Outcome(Value);

fn lines_of(part: &Value) -> Vec<String> {
    part["lines"].items().iter().map(|line| line.as_text().unwrap_or_default().to_string()).collect()
}

impl Outcome {
    fn parts_under(&self, path: &str) -> impl Iterator<Item = &Value> {
        self.0["parts"].items().iter().filter(move |part| part["path"] == path.into())
    }

    /// The main output, part after part.
    pub fn lines(&self) -> Vec<String> {
        self.output("")
    }

    /// The main output, sorted, for a job whose order depends on how keys fall into parts.
    pub fn sorted(&self) -> Vec<String> {
        let mut lines = self.lines();
        lines.sort();
        lines
    }

    /// The lines of each part.
    pub fn parts(&self) -> Vec<Vec<String>> {
        self.parts_under("").map(lines_of).collect()
    }

    /// The main output's keys and values, with their types and exact bytes.
    pub fn records(&self) -> Vec<(Value, Value)> {
        let parts = self.parts_under("").map(|part| part["records"].as_text().unwrap_or_default());
        parts
            .flat_map(|bytes| host::decode_all(bytes))
            .map(|pair| (pair[0].clone(), pair[1].clone()))
            .collect()
    }

    /// The lines written under a named output or a computed path.
    pub fn output(&self, path: &str) -> Vec<String> {
        self.parts_under(path).flat_map(lines_of).collect()
    }

    /// A user counter's total.
    pub fn counter(&self, group: &str, name: &str) -> i64 {
        let found = self.0["counters"]
            .items()
            .iter()
            .find(|c| c["group"] == group.into() && c["name"] == name.into());
        found.and_then(|counter| counter["add"].as_int()).unwrap_or(0)
    }
}
