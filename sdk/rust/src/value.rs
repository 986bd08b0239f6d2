use crate::reader::Head;
use crate::{Data, Encoder, Field, Reader, Result, Text};
use std::ops::Index;

/// Any MessagePack value, for records whose shape is not known in advance. It allocates.
///
/// Indexing gives `Nil` for what is absent.
///
/// ```
/// use wasmr::Value;
///
/// let event = Value::map([("tags", Value::from_iter(["new", "paid"]))]);
/// assert_eq!(event["tags"][1].as_text().unwrap(), "paid");
/// assert_eq!(event["user"]["name"], Value::Nil);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[allow(missing_docs)]
pub enum Value {
    #[default]
    Nil,
    Bool(bool),
    /// From `i64::MIN` to `u64::MAX`.
    Int(i128),
    Float(f64),
    Text(Box<Text>),
    Array(Vec<Value>),
    Map(Vec<(Value, Value)>),
    Extension(i8, Vec<u8>),
}

impl Value {
    /// A map with string keys.
    pub fn map<'k>(entries: impl IntoIterator<Item = (&'k str, Value)>) -> Value {
        Value::Map(entries.into_iter().map(|(k, v)| (k.into(), v)).collect())
    }

    /// The integer, if this is one that fits `T`.
    pub fn as_int<T: TryFrom<i128>>(&self) -> Option<T> {
        match self {
            Value::Int(n) => T::try_from(*n).ok(),
            _ => None,
        }
    }

    /// The string, if this is one.
    pub fn as_text(&self) -> Option<&Text> {
        match self {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The items of an array; anything else has none.
    pub fn items(&self) -> &[Value] {
        match self {
            Value::Array(items) => items,
            _ => &[],
        }
    }

    /// Whether this is `Bool(true)`.
    pub fn is_true(&self) -> bool {
        matches!(self, Value::Bool(true))
    }

    /// Leaves out a map's entries that are nil, false, 0 or empty.
    pub(crate) fn without_empty(mut self) -> Value {
        let empty = [Value::Nil, false.into(), 0.into(), "".into(), Value::Array(Vec::new())];
        if let Value::Map(entries) = &mut self {
            entries.retain(|(_, value)| !empty.contains(value));
        }
        self
    }

    pub(crate) fn read(reader: &mut Reader) -> Value {
        match reader.head() {
            Head::Nil => Value::Nil,
            Head::Bool(b) => b.into(),
            Head::Int(n) => n.into(),
            Head::Uint(n) => n.into(),
            Head::Float(x) => x.into(),
            Head::Bytes(bytes) => Text::new(bytes).into(),
            Head::Array(n) => (0..n).map(|_| Value::read(reader)).collect(),
            Head::Map(n) => Value::Map((0..n).map(|_| (Value::read(reader), Value::read(reader))).collect()),
            Head::Extension(kind, bytes) => Value::Extension(kind, bytes.to_vec()),
        }
    }
}

impl Data for Value {
    type At<'a> = Value;

    fn field() -> Field {
        Field::any().set_optional()
    }

    fn size(value: &Value) -> u64 {
        let content = match value {
            Value::Text(text) => text.len() as u64,
            Value::Extension(_, bytes) => bytes.len() as u64,
            Value::Map(entries) => entries.iter().map(|(k, v)| Value::size(k) + Value::size(v)).sum(),
            _ => value.items().iter().map(Value::size).sum(),
        };
        Encoder::HEAD + content
    }

    fn put(value: &Value, encoder: &mut Encoder) {
        match value {
            Value::Nil => encoder.nil(),
            Value::Bool(b) => encoder.bool(*b),
            Value::Int(_) => match value.as_int() {
                Some(n) => encoder.int(n),
                None => encoder.uint(value.as_int().expect("a Value::Int needs more than 64 bits")),
            },
            Value::Float(x) => encoder.float(*x),
            Value::Text(text) => encoder.string(text),
            Value::Array(items) => Vec::<Value>::put(items, encoder),
            Value::Map(entries) => {
                encoder.map(entries.len());
                for (key, value) in entries {
                    Value::put(key, encoder);
                    Value::put(value, encoder);
                }
            }
            Value::Extension(kind, bytes) => encoder.extension(*kind, bytes),
        }
    }

    fn get<'a>(reader: &mut Reader<'a>) -> Result<Self::At<'a>> {
        Ok(Value::read(reader))
    }
}

impl Index<&str> for Value {
    type Output = Value;

    fn index(&self, name: &str) -> &Value {
        let Value::Map(entries) = self else { return &Value::Nil };
        let found = entries.iter().find(|(key, _)| key.as_text().is_some_and(|key| key == name));
        found.map_or(&Value::Nil, |(_, value)| value)
    }
}

impl Index<usize> for Value {
    type Output = Value;

    fn index(&self, index: usize) -> &Value {
        self.items().get(index).unwrap_or(&Value::Nil)
    }
}

macro_rules! from {
    ($($type:ty),* => |$value:ident| $make:expr) => {$(
        impl From<$type> for Value {
            fn from($value: $type) -> Value {
                $make
            }
        }
    )*};
}

from!(i32, i64, u32, u64, usize => |n| Value::Int(n as i128));
from!(bool => |b| Value::Bool(b));
from!(f64 => |x| Value::Float(x));
from!(&str, &Text, String, &String => |text| Value::Text(Text::new(&text).to_owned()));

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Value {
        Value::Array(items.into_iter().map(Into::into).collect())
    }
}
