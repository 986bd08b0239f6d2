#![allow(missing_docs)] // public only for derived code

use crate::Value;

/// A type as the manifest describes it, and the order that it declares for a key.
#[derive(Clone, Default)]
pub struct Field {
    pub(crate) kind: &'static str,
    pub(crate) name: String,
    pub(crate) optional: bool,
    pub(crate) fields: Vec<Field>,
    pub(crate) descending: bool,
    pub(crate) ends_group: bool,
    scale: Option<u32>,
}

impl Field {
    pub(crate) fn of(kind: &'static str) -> Field {
        Field { kind, ..Field::default() }
    }

    pub fn any() -> Field {
        Field::of("any")
    }

    pub fn tuple(fields: Vec<Field>) -> Field {
        Field { fields, ..Field::of("tuple") }
    }

    pub fn name(self, name: &str) -> Field {
        Field { name: name.into(), ..self }
    }

    pub fn scale(self, scale: u32) -> Field {
        assert!(self.kind == "int", "field {}: only an integer can have a scale", self.name);
        Field { scale: Some(scale), ..self }
    }

    pub fn desc(self) -> Field {
        Field { descending: !self.descending, ..self }
    }

    pub fn group(self) -> Field {
        Field { ends_group: true, ..self }
    }

    pub(crate) fn set_optional(mut self) -> Field {
        self.optional = true;
        self
    }

    /// The direction of each field of a key, and how many of them make a group.
    pub(crate) fn order(&self) -> (Vec<bool>, usize) {
        if self.kind != "tuple" {
            self.refuse_nested_order();
            return (vec![self.descending], 0);
        }
        self.fields.iter().for_each(Field::refuse_nested_order);
        let descending = self.fields.iter().map(|f| f.descending != self.descending);
        let last_grouped = self.fields.iter().rposition(|f| f.ends_group);
        (descending.collect(), last_grouped.map_or(0, |i| i + 1))
    }

    pub(crate) fn may_hold_floats(&self) -> bool {
        matches!(self.kind, "float" | "any") || self.fields.iter().any(Field::may_hold_floats)
    }

    fn refuse_nested_order(&self) {
        for field in &self.fields {
            let plain = !field.descending && !field.ends_group;
            assert!(
                plain,
                "only a key's own fields can be descending or end its group, not those nested in them"
            );
            field.refuse_nested_order();
        }
    }

    /// A scale tells the host how to read a `column`. Anywhere else the field is a plain integer.
    pub(crate) fn describe(&self, column: bool) -> Value {
        let scale = self.scale.filter(|_| column);
        Value::map([
            ("name", self.name.as_str().into()),
            ("type", scale.map_or(self.kind, |_| "decimal").into()),
            ("optional", self.optional.into()),
            ("scale", scale.unwrap_or(0).into()),
            ("fields", self.fields.iter().map(|f| f.describe(column)).collect()),
        ])
    }
}
