//! The plan, as the host is told it.

use crate::Value;
use crate::plan::{InputPlan, Origin, Plan, Shuffle, StagePlan};

impl Plan {
    pub(crate) fn manifest(&self, last: usize) -> Value {
        assert!(last + 1 == self.stages.len(), "call run on the last stage that main makes");
        Value::map([
            ("about", self.about.as_str().into()),
            ("requires", self.requirements().into_iter().collect()),
            ("hides_task", true.into()), // a task that looks says so in its last report
            ("params", Value::Array(self.params.clone())),
            ("files", Value::Array(self.files.clone())),
            ("inputs", self.inputs.iter().map(|input| self.describe_input(input)).collect()),
            ("stages", self.stages.iter().map(|stage| self.describe_stage(stage)).collect()),
            ("output", self.stages[last].schema.describe("", self)),
            ("named", self.named.iter().map(|(name, schema)| schema.describe(name, self)).collect()),
        ])
    }

    /// The additions to the ABI that the plan uses. Types are always among them, as every integer declares
    /// its width and sign.
    fn requirements(&self) -> Vec<&'static str> {
        let schemas = self.stages.iter().map(|stage| &stage.schema);
        let mut schemas = schemas.chain(self.named.iter().map(|(_, schema)| schema));
        let tables =
            self.inputs.iter().any(|i| !i.filters.is_empty() || ["pattern", "avro"].contains(&i.format))
                || schemas.any(|schema| schema.needs_tables());
        let mut sources = self.stages.iter().flat_map(|stage| &stage.sources);
        let mut shuffles = self.stages.iter().flat_map(|stage| &stage.shuffle);
        // A Row stays encoded, which a cell batch would not allow.
        let reads_rows = self.inputs.iter().any(|input| input.table().is_some());
        let used = [
            ("types", true),
            ("tables", tables),
            ("joins", sources.any(|source| matches!(source.origin, Origin::Join(_)))),
            ("folds", shuffles.any(|shuffle| !shuffle.folds.is_empty() || shuffle.top.is_some())),
            ("cells", !reads_rows && self.inputs.iter().any(|input| !input.columns.is_empty())),
        ];
        used.into_iter().filter(|(_, used)| *used).map(|(name, _)| name).collect()
    }

    fn describe_input(&self, input: &InputPlan) -> Value {
        let entries = [
            ("name", input.name.as_str().into()),
            ("format", input.format.into()),
            ("columns", input.columns.iter().map(|column| column.describe(self)).collect()),
            ("where", Value::Array(input.filters.clone())),
        ];
        Value::map(entries.into_iter().chain(input.settings.iter().cloned())).without_empty()
    }

    fn stage_name(&self, index: usize) -> Value {
        self.stages[index].name.as_str().into()
    }

    fn describe_origin(&self, origin: &Origin) -> (&'static str, Value) {
        match origin {
            Origin::Input(index) => ("input", self.inputs[*index].name.as_str().into()),
            Origin::Stage(index) => ("stage", self.stage_name(*index)),
            Origin::Join(join) => {
                let entries = [
                    ("kind", join.kind.into()),
                    ("left", self.stage_name(join.left)),
                    ("right", self.stage_name(join.right)),
                    ("key", join.key.describe(self)),
                ];
                ("join", Value::map(entries))
            }
        }
    }

    fn describe_stage(&self, stage: &StagePlan) -> Value {
        let sources = stage.sources.iter();
        let sources =
            sources.map(|s| Value::map([self.describe_origin(&s.origin), ("identity", s.identity.into())]));
        let mut entries = vec![
            ("name", stage.name.as_str().into()),
            ("sources", sources.collect()),
            ("broadcasts", stage.broadcasts.iter().map(|&index| self.stage_name(index)).collect()),
        ];
        entries.extend(stage.shuffle.as_ref().map(|shuffle| ("shuffle", self.describe_shuffle(shuffle))));
        entries.extend(stage.repeat.map(|(max, counter)| {
            let (group, name) = counter.map_or(("", ""), |c| (&c.0.group, &c.0.name));
            let repeat = [("max", max.into()), ("group", group.into()), ("counter", name.into())];
            ("repeat", Value::map(repeat))
        }));
        Value::map(entries)
    }

    fn describe_shuffle(&self, shuffle: &Shuffle) -> Value {
        let directions = shuffle.descending.iter().rposition(|&d| d).map_or(0, |last| last + 1);
        let top = shuffle.top.as_ref().map(|top| {
            Value::map([
                ("n", top.n.into()),
                ("overall", top.overall.into()),
                ("smallest", top.smallest.into()),
            ])
        });
        Value::map([
            ("key", shuffle.key.describe(self)),
            ("value", shuffle.value.describe(self)),
            ("descending", shuffle.descending[..directions].iter().copied().collect()),
            ("group", shuffle.group.into()),
            ("unordered", shuffle.unordered.into()),
            ("fold", shuffle.folds.iter().copied().collect()),
            ("quantiles", shuffle.quantiles.iter().copied().collect()),
            ("top", top.unwrap_or_default()),
            ("combiner", shuffle.combiner.is_some().into()),
            ("reducer", shuffle.reducer.is_some().into()),
            ("partitioner", shuffle.partitioner.unwrap_or_default().into()),
            ("boundaries", Value::Array(shuffle.boundaries.clone())),
            ("reducers", shuffle.reducers.into()),
        ])
        .without_empty()
    }
}
