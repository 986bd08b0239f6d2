#![allow(missing_docs)] // public only for derived code

use crate::Value;
use crate::plan::Plan;

/// A type as the manifest describes it, and the order that it declares for a key.
#[derive(Clone, Default)]
pub struct Field {
    pub(crate) kind: &'static str,
    pub(crate) name: String,
    pub(crate) optional: bool,
    pub(crate) fields: Vec<Field>,
    pub(crate) descending: bool,
    pub(crate) ends_group: bool,
    pub(crate) bits: u32,
    pub(crate) scale: u32,
    pub(crate) precision: u32,
    pub(crate) unit: &'static str,
    pub(crate) local: bool,
    pub(crate) layout: &'static str,
    /// Of a row: the parameter of its type.
    pub(crate) table: usize,
    /// Whether it is a decimal that Rust holds as a plain integer.
    pub(crate) in_integer: bool,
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

    /// What an attribute speaks of: the field itself, or the items of a list or a map.
    fn leaf(&mut self) -> &mut Field {
        match self.kind {
            "list" | "map" => self.fields.last_mut().expect("it has items").leaf(),
            _ => self,
        }
    }

    fn declare(mut self, attribute: &str, kinds: &[&str], change: impl FnOnce(&mut Field)) -> Field {
        let name = self.name.clone();
        let leaf = self.leaf();
        let kind = if leaf.in_integer { "int" } else { leaf.kind };
        assert!(kinds.contains(&kind), "field {name}: {attribute} is only for the types {kinds:?}");
        change(leaf);
        self
    }

    fn decimal(self, attribute: &str, digits: u32, change: impl FnOnce(&mut Field)) -> Field {
        assert!(digits <= 18, "field {}: {attribute} is at most 18 on an integer; use Decimal", self.name);
        self.declare(attribute, &["int", "uint"], |f| {
            (f.kind, f.bits, f.in_integer) = ("decimal", 0, true);
            change(f)
        })
    }

    pub fn scale(self, scale: u32) -> Field {
        self.decimal("scale", scale, |f| f.scale = scale)
    }

    pub fn precision(self, precision: u32) -> Field {
        self.decimal("precision", precision, |f| f.precision = precision)
    }

    pub fn layout(self, layout: &'static str) -> Field {
        self.declare("layout", &["date", "timestamp", "time"], |f| f.layout = layout)
    }

    pub fn uuid(self) -> Field {
        self.declare("uuid", &["string"], |f| f.kind = "uuid")
    }

    pub fn json(self) -> Field {
        self.declare("json", &["string"], |f| f.kind = "json")
    }

    pub fn desc(self) -> Field {
        Field { descending: !self.descending, ..self }
    }

    pub fn group(self) -> Field {
        Field { ends_group: true, ..self }
    }

    pub(crate) fn set_optional(self) -> Field {
        Field { optional: true, ..self }
    }

    /// Declares the widest number of its kind, as a sum needs.
    pub(crate) fn widen(&mut self) {
        self.bits = 0;
        if self.kind == "decimal" {
            self.precision = if self.in_integer { 0 } else { 38 };
        }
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
        matches!(self.kind, "float" | "any" | "row") || self.fields.iter().any(Field::may_hold_floats)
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

    pub(crate) fn describe(&self, plan: &Plan) -> Value {
        let input = if self.kind == "row" { plan.input_of_rows(self.table) } else { "" };
        Value::map([
            ("name", self.name.as_str().into()),
            ("type", self.kind.into()),
            ("optional", self.optional.into()),
            ("fields", self.fields.iter().map(|f| f.describe(plan)).collect()),
            ("bits", self.bits.into()),
            ("scale", self.scale.into()),
            ("precision", self.precision.into()),
            ("unit", self.unit.into()),
            ("local", self.local.into()),
            ("layout", self.layout.into()),
            ("input", input.into()),
        ])
        .without_empty()
    }
}
