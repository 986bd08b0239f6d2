//! Runs a manifest's stages, in the plainest way that gives the real host's answers.

use super::host::{Exchange, encode_all};
use super::order::SortKey;
use super::shuffle::{Sorted, fold, grouped, partition};
use super::splits::{self, Split};
use super::{Outcome, Record, Result, Test, text};
use crate::{Value, plan};
use std::collections::BTreeMap;

pub(super) struct Engine<'t> {
    test: &'t Test,
    combine: bool,
    params: Value,
    manifest: Value,
    /// The parts of each stage that has run.
    stages: BTreeMap<String, Vec<Vec<Record>>>,
    outcome: Outcome,
}

/// One round of one stage.
#[derive(Clone, Copy)]
struct Round<'m> {
    stage: &'m Value,
    stage_index: usize,
    number: usize,
    reducers: usize,
}

fn pairs(values: &[Value]) -> Vec<Record> {
    values.chunks(2).map(|pair| (pair[0].clone(), pair[1].clone())).collect()
}

fn describe(test: &Test, params: &Value) -> Result<Value> {
    let task = Value::map([("step", "describe".into()), ("params", params.clone())]);
    let exchange = Exchange { task, ..Exchange::default() }.run(&test.main)?;
    Ok(exchange.reports.last().map(|report| report["manifest"].clone()).unwrap_or_default())
}

impl<'t> Engine<'t> {
    pub fn new(test: &'t Test, combine: bool) -> Result<Self> {
        let params = Value::map(test.params.iter().map(|(name, value)| (name.as_str(), value.clone())));
        let declared = &describe(test, &Value::Nil)?["params"];
        for (name, _) in &test.params {
            if !declared.items().iter().any(|param| text(&param["name"]) == *name) {
                return Err(format!("the job has no parameter {name}"));
            }
        }
        for param in declared.items() {
            let name = text(&param["name"]);
            if param["default"] == Value::Nil && params[name.as_str()] == Value::Nil {
                return Err(format!("parameter {name} must be set"));
            }
        }
        let manifest = describe(test, &params)?;
        let inputs = manifest["inputs"].items();
        for file in &test.files {
            let known = |name: &String| inputs.iter().any(|input| text(&input["name"]) == *name);
            if !file.input.as_ref().map_or(inputs.len() == 1, known) {
                return Err(format!("say which of the job's inputs {0} is for, as INPUT={0}", file.name));
            }
        }
        Ok(Engine { test, combine, params, manifest, stages: BTreeMap::new(), outcome: Outcome::default() })
    }

    pub fn has_combiner(&self) -> bool {
        self.manifest["stages"].items().iter().any(|stage| stage["shuffle"]["combiner"].is_true())
    }

    pub fn run(mut self) -> Result<Outcome> {
        for (stage_index, stage) in self.manifest["stages"].clone().items().iter().enumerate() {
            let (name, shuffle, repeat) = (text(&stage["name"]), &stage["shuffle"], &stage["repeat"]);
            let reducers = match shuffle["reducers"].as_int() {
                Some(0) => self.test.reducers,
                fixed => fixed.unwrap_or(0),
            };
            let (group, counter) = (text(&repeat["group"]), text(&repeat["counter"]));
            for number in 0..repeat["max"].as_int().unwrap_or(1) {
                let before = self.outcome.counter(&group, &counter);
                let round = Round { stage, stage_index, number, reducers };
                self.outcome.parts = self.round(round).map_err(|why| format!("{name}: {why}"))?;
                self.stages.insert(name.clone(), self.outcome.parts.clone());
                if !counter.is_empty() && self.outcome.counter(&group, &counter) == before {
                    break;
                }
            }
        }
        Ok(self.outcome)
    }

    fn round(&mut self, round: Round) -> Result<Vec<Vec<Record>>> {
        let shuffle = &round.stage["shuffle"];
        let mut mapped = Vec::new();
        for source in 0..round.stage["sources"].items().len() {
            for split in self.splits(round, source)? {
                mapped.push(self.map(round, source, mapped.len(), split)?);
            }
        }
        if round.reducers == 0 {
            return Ok(mapped.iter().map(|values| pairs(values)).collect());
        }
        let mut parts = Vec::new();
        for (index, runs) in partition(shuffle, round.reducers, &mapped)?.into_iter().enumerate() {
            // Combining at two levels shows whether the combiner can take its own output.
            let mut merged = Vec::new();
            for run in runs {
                merged.extend(self.sort_and_combine(round, index, run)?);
            }
            let merged = fold(shuffle["fold"].items(), self.sort_and_combine(round, index, merged)?)?;
            parts.push(if shuffle["reducer"].is_true() {
                pairs(&self.start(round, "reduce", 0, index, grouped(&merged, SortKey::group))?)
            } else {
                merged.into_iter().map(|(_, record)| record).collect()
            });
        }
        Ok(parts)
    }

    /// The manifest's entry for the input that a source reads, unless it reads a stage.
    fn input_of(&self, source: &Value) -> Option<&Value> {
        self.manifest["inputs"].items().iter().find(|input| input["name"] == source["input"])
    }

    fn splits(&self, round: Round, source: usize) -> Result<Vec<Split>> {
        let from = &round.stage["sources"][source];
        if let Some(input) = self.input_of(from) {
            return splits::of_input(input, &self.test.files);
        }
        let name = text(if round.number > 0 && source == 0 { &round.stage["name"] } else { &from["stage"] });
        let records = self.stages[&name].concat().into_iter().map(|(k, v)| Value::Array(vec![k, v]));
        Ok(splits::of_records(&name, records))
    }

    fn map(&mut self, round: Round, source: usize, index: usize, split: Split) -> Result<Vec<Value>> {
        let from = &round.stage["sources"][source];
        if from["identity"].is_true() {
            let holds_pairs = self.input_of(from).is_none_or(|input| plan::holds_pairs(&input["format"]));
            let emitted = split.into_iter().flat_map(|(_, (_, record))| match record {
                Value::Array(pair) if holds_pairs && pair.len() == 2 => pair,
                other => vec![other, Value::Nil],
            });
            return Ok(emitted.collect());
        }
        let (positions, records) =
            split.into_iter().map(|(file, (at, record))| ((file, at), vec![record])).unzip();
        self.start(round, "map", source, index, Exchange { positions, records, ..Exchange::default() })
    }

    fn sort_and_combine(&mut self, round: Round, index: usize, mut records: Sorted) -> Result<Sorted> {
        records.sort_by(|a, b| a.0.cmp(&b.0));
        if !self.combine || !round.stage["shuffle"]["combiner"].is_true() {
            return Ok(records);
        }
        let emitted = self.start(round, "combine", 0, index, grouped(&records, |key| &key.bytes))?;
        records.dedup_by(|a, b| a.0 == b.0);
        let combined = pairs(&emitted).into_iter().map(|(cursor, value)| {
            let (sort_key, (key, _)) =
                &records[cursor.as_int::<usize>().expect("the SDK emits a cursor") - 1];
            (sort_key.clone(), (key.clone(), value))
        });
        Ok(combined.collect())
    }

    /// Runs an instance, and returns the values that it emitted.
    fn start(
        &mut self,
        round: Round,
        step: &str,
        source: usize,
        index: usize,
        mut exchange: Exchange,
    ) -> Result<Vec<Value>> {
        let mut sides = Vec::new();
        let mut add_side = |name: &Value, broadcast: bool, bytes: Vec<u8>| {
            sides.push(Value::map([
                ("name", name.clone()),
                ("broadcast", broadcast.into()),
                ("size", bytes.len().into()),
            ]));
            exchange.sides.push(bytes);
        };
        for name in self.manifest["files"].items().iter().map(|file| &file["name"]) {
            let missing = || format!("the test gives no side file {}", text(name));
            add_side(name, false, self.test.side_files.get(&text(name)).ok_or_else(missing)?.clone());
        }
        for name in round.stage["broadcasts"].items() {
            add_side(
                name,
                true,
                encode_all(self.stages[&text(name)].iter().flatten().flat_map(|(k, v)| [k, v])),
            );
        }
        let seed =
            [round.stage_index, round.number, step.len(), index].iter().fold(0, |s, &n| s << 16 ^ n as u64);
        exchange.task = Value::map([
            ("step", step.into()),
            ("stage", round.stage_index.into()),
            ("source", source.into()),
            ("round", round.number.into()),
            ("index", index.into()),
            ("reducers", round.reducers.into()),
            ("combine", self.combine.into()),
            ("params", self.params.clone()),
            ("sides", Value::Array(sides)),
            ("memory", (256 << 20).into()),
            ("seed", seed.into()),
        ]);
        let exchange = exchange.run(&self.test.main).map_err(|why| format!("{step} {index}: {why}"))?;
        for (path, values) in exchange.named {
            self.outcome.named.entry(path).or_default().extend(pairs(&values));
        }
        for count in exchange.reports.iter().flat_map(|report| report["counters"].items()) {
            let total =
                self.outcome.counters.entry((text(&count["group"]), text(&count["name"]))).or_default();
            *total += count["add"].as_int().unwrap_or(0);
        }
        Ok(exchange.emitted)
    }
}
