//! The plan that `main` builds: described to the host, or searched for the one task to run.

use crate::output::Schema;
use crate::{Counter, Field, Value, counter, instance, output, sys};

/// The user's code for one step of one stage.
pub(crate) type Code = Box<dyn FnOnce()>;

#[derive(Default)]
pub(crate) struct Plan {
    pub about: String,
    pub params: Vec<Value>,
    pub files: Vec<Value>,
    pub inputs: Vec<InputPlan>,
    pub stages: Vec<StagePlan>,
    pub named: Vec<(String, Schema)>,
}

#[derive(Default)]
pub(crate) struct InputPlan {
    pub name: String,
    pub format: &'static str,
    pub columns: Vec<Field>,
    pub filters: Vec<Value>,
    pub settings: Vec<(&'static str, Value)>,
}

impl InputPlan {
    /// If the input reads rows, the parameter of their type.
    pub fn table(&self) -> Option<usize> {
        self.columns.first().filter(|column| column.kind == "row").map(|column| column.table)
    }
}

pub(crate) enum Origin {
    Input(usize),
    Stage(usize),
    Join(Box<Join>),
}

pub(crate) struct Join {
    pub kind: &'static str,
    pub left: usize,
    pub right: usize,
    pub key: Field,
}

pub(crate) struct SourcePlan {
    pub origin: Origin,
    pub mapper: Option<Code>,
    /// Whether the host may do the mapper's work.
    pub identity: bool,
}

pub(crate) struct StagePlan {
    pub name: String,
    pub sources: Vec<SourcePlan>,
    pub shuffle: Option<Shuffle>,
    pub broadcasts: Vec<usize>,
    pub repeat: Option<(usize, Option<Counter>)>,
    pub schema: Schema,
}

#[derive(Default)]
pub(crate) struct Shuffle {
    /// The types that the mappers emit.
    pub key: Field,
    pub value: Field,
    pub descending: Vec<bool>,
    pub group: usize,
    pub unordered: bool,
    pub folds: Vec<&'static str>,
    /// The type that the folds give, if it is wider than Rust's.
    pub folded: Option<Field>,
    pub quantiles: Vec<f64>,
    pub top: Option<Top>,
    pub combiner: Option<Code>,
    pub reducer: Option<Code>,
    pub partitioner: Option<&'static str>,
    pub boundaries: Vec<Value>,
    pub reducers: usize,
}

pub(crate) struct Top {
    pub n: usize,
    pub overall: bool,
    pub smallest: bool,
}

pub(crate) fn with<R>(f: impl FnOnce(&mut Plan) -> R) -> R {
    f(&mut instance::instance().plan.borrow_mut())
}

/// Adds an entry to a list of the manifest, unless it is there already.
pub(crate) fn declare(list: &mut Vec<Value>, entry: Value) {
    if !list.contains(&entry) {
        list.push(entry);
    }
}

/// Does what the host asked of this instance, for a job whose output is stage `last`.
pub(crate) fn run(last: usize) {
    let instance = instance::instance();
    let asked = instance.task();
    let step = asked["step"].as_text().unwrap_or_default();
    if step == "describe" {
        let manifest = with(|plan| plan.manifest(last));
        return instance::report(Value::map([("manifest", manifest), ("done", true.into())]));
    }
    let number = |key: &str| asked[key].as_int::<usize>().unwrap_or(0);
    let code = with(|plan| {
        let stage = plan.stages.get_mut(number("stage"))?;
        match step.as_bytes() {
            b"map" => stage.sources.get_mut(number("source"))?.mapper.take(),
            b"combine" => stage.shuffle.as_mut()?.combiner.take(),
            b"reduce" => stage.shuffle.as_mut()?.reducer.take(),
            _ => None,
        }
    });
    let code = code
        .expect("the plan lacks the step that the host asked for; main must build the same plan each time");
    sys::set_cursor(0);
    // SAFETY: the cell lives as long as the instance.
    unsafe { sys::cursor(sys::cursor_cell()) };
    code();
    output::flush();
    counter::report_counters();
    instance::report(Value::map([("used_index", instance.used_index.get().into()), ("done", true.into())]));
}

impl Plan {
    /// The name of the input whose records are `Row<TABLE>`.
    pub fn input_of_rows(&self, table: usize) -> &str {
        let mut inputs = self.inputs.iter().filter(|input| input.table() == Some(table));
        match (inputs.next(), inputs.next()) {
            (Some(only), None) => &only.name,
            _ => panic!("exactly one input must read Row<{table}>; give each its own number, as in Row<1>"),
        }
    }
}
