//! The plan that `main` builds: described to the host, or searched for the one task to run.

use crate::output::Schema;
use crate::{Counter, Field, Fold, Value, counter, instance, output, sys};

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

pub(crate) struct InputPlan {
    pub name: String,
    pub settings: Vec<(&'static str, Value)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    Input(usize),
    Stage(usize),
}

pub(crate) struct StagePlan {
    pub name: String,
    /// Each with its mapper, unless that is the identity.
    pub sources: Vec<(Origin, Option<Code>)>,
    pub shuffle: Option<Shuffle>,
    pub broadcasts: Vec<usize>,
    pub repeat: Option<(usize, Option<Counter>)>,
    pub schema: Schema,
}

#[derive(Default)]
pub(crate) struct Shuffle {
    pub descending: Vec<bool>,
    pub group: usize,
    pub folds: Vec<Fold>,
    pub combiner: Option<Code>,
    pub reducer: Option<Code>,
    pub partitioner: Option<&'static str>,
    pub boundaries: Vec<Value>,
    pub reducers: usize,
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

/// Whether the host's identity mapper takes a pair in this format for a key and a value.
pub(crate) fn holds_pairs(format: &Value) -> bool {
    ["keyvalue", "sequencefile", "msgpack"].map(Value::from).contains(format)
}

pub(crate) fn columns(record: Field) -> Value {
    match record.kind {
        "tuple" => record.fields.iter().map(|f| f.describe(true)).collect(),
        _ => panic!("a row must be a tuple, such as (i64,), or a struct that derives Data"),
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
            b"map" => stage.sources.get_mut(number("source"))?.1.take(),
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
    instance::report(Value::map([("done", true.into())]));
}

impl Plan {
    fn manifest(&self, last: usize) -> Value {
        assert!(last + 1 == self.stages.len(), "call run on the last stage that main makes");
        let inputs = self.inputs.iter().map(|input| {
            let name = [("name", input.name.as_str().into())];
            Value::map(name.into_iter().chain(input.settings.iter().cloned()))
        });
        Value::map([
            ("about", self.about.as_str().into()),
            ("params", Value::Array(self.params.clone())),
            ("files", Value::Array(self.files.clone())),
            ("inputs", inputs.collect()),
            ("stages", self.stages.iter().map(|stage| self.describe(stage)).collect()),
            ("output", self.stages[last].schema.describe("")),
            ("named", self.named.iter().map(|(name, schema)| schema.describe(name)).collect()),
        ])
    }

    fn describe(&self, stage: &StagePlan) -> Value {
        let stage_name = |&i: &usize| Value::from(self.stages[i].name.as_str());
        let sources = stage.sources.iter().map(|(origin, mapper)| {
            let origin = match origin {
                Origin::Input(i) => ("input", self.inputs[*i].name.as_str().into()),
                Origin::Stage(i) => ("stage", stage_name(i)),
            };
            Value::map([origin, ("identity", mapper.is_none().into())])
        });
        let mut entries = vec![
            ("name", stage.name.as_str().into()),
            ("sources", sources.collect()),
            ("broadcasts", stage.broadcasts.iter().map(stage_name).collect()),
        ];
        entries.extend(stage.shuffle.as_ref().map(|shuffle| ("shuffle", shuffle.describe())));
        entries.extend(stage.repeat.map(|(max, counter)| {
            let (group, name) = counter.map_or(("", ""), |c| (&c.0.group, &c.0.name));
            let repeat = [("max", max.into()), ("group", group.into()), ("counter", name.into())];
            ("repeat", Value::map(repeat))
        }));
        Value::map(entries)
    }
}

impl Shuffle {
    fn describe(&self) -> Value {
        let directions = self.descending.iter().rposition(|&d| d).map_or(0, |last| last + 1);
        Value::map([
            ("descending", self.descending[..directions].iter().copied().collect()),
            ("group", self.group.into()),
            ("fold", self.folds.iter().map(|fold| fold.name()).collect()),
            ("combiner", self.combiner.is_some().into()),
            ("reducer", self.reducer.is_some().into()),
            ("partitioner", self.partitioner.unwrap_or("hash").into()),
            ("boundaries", Value::Array(self.boundaries.clone())),
            ("reducers", self.reducers.into()),
        ])
    }
}
