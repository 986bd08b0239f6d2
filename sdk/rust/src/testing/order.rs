//! The key order, the hash partition and the folds of docs/abi.md.

use crate::Value;

/// The order that a manifest's `shuffle` declares.
pub(super) struct Order<'m>(pub &'m Value);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SortKey {
    pub bytes: Vec<u8>,
    group: usize,
}

impl SortKey {
    pub fn group(&self) -> &[u8] {
        &self.bytes[..self.group]
    }

    pub fn partition(&self, partitions: usize) -> usize {
        let crc = !self.group().iter().fold(!0u32, |crc, &byte| {
            (0..8).fold(crc ^ u32::from(byte), |c, _| (c >> 1) ^ ((c & 1) * 0x82f6_3b78))
        });
        ((u64::from(crc.wrapping_mul(0x9e37_79b1)) * partitions as u64) >> 32) as usize
    }
}

impl Order<'_> {
    pub fn key(&self, key: &Value) -> Result<SortKey, String> {
        let descending = |field: usize| self.0["descending"][field].is_true();
        let directed = |field: usize, value| -> Result<Vec<u8>, String> {
            let mask = if descending(field) { 0xff } else { 0 };
            Ok(field_bytes(value)?.iter().map(|byte| byte ^ mask).collect())
        };
        let mut group = None;
        let bytes = match key {
            Value::Text(text) if !descending(0) => [&[0x40], text.as_bytes()].concat(),
            Value::Array(fields) => {
                let mut bytes = vec![0x50];
                for (i, field) in fields.iter().enumerate() {
                    bytes.extend(directed(i, field)?);
                    if self.0["group"].as_int() == Some(i + 1) {
                        group = Some(bytes.len());
                    }
                }
                bytes.push(0);
                bytes
            }
            _ => directed(0, key)?,
        };
        Ok(SortKey { group: group.unwrap_or(bytes.len()), bytes })
    }
}

fn field_bytes(value: &Value) -> Result<Vec<u8>, String> {
    let tagged = |tag: u8, rest: &[u8]| [&[tag], rest].concat();
    Ok(match value {
        Value::Nil => vec![2],
        Value::Bool(b) => vec![3 + u8::from(*b)],
        &Value::Int(n) => {
            let width = 16 - n.max(!n).leading_zeros() as u8 / 8;
            let tag = if n < 0 { 0x18 - width } else { 0x19 + width };
            tagged(tag, &n.to_be_bytes()[16 - usize::from(width)..])
        }
        &Value::Float(x) => {
            let bits = if x.is_nan() { 0x7ff8 << 48 } else { x.to_bits() };
            tagged(0x30, &(if x < 0.0 { !bits } else { bits | 1 << 63 }).to_be_bytes())
        }
        Value::Text(text) => {
            let escaped = text.iter().flat_map(|&b| if b < 2 { vec![1, b + 1] } else { vec![b] });
            [0x40].into_iter().chain(escaped).chain([0]).collect()
        }
        Value::Array(fields) => {
            let fields: Vec<_> = fields.iter().map(field_bytes).collect::<Result<_, _>>()?;
            tagged(0x50, &[fields.concat(), vec![0]].concat())
        }
        Value::Map(_) | Value::Extension(..) => return Err("a key cannot hold a map or an extension".into()),
    })
}

/// Applies one fold to whole values, or several to their fields.
pub(super) fn fold(folds: &[Value], a: &Value, b: &Value) -> Result<Value, String> {
    let [only] = folds else {
        if a.items().len() != folds.len() || b.items().len() != folds.len() {
            return Err(format!("{0} folds need values of {0} fields", folds.len()));
        }
        return (0..folds.len()).map(|i| fold(&folds[i..=i], &a[i], &b[i])).collect();
    };
    let second = match (only.as_text().unwrap_or_default().as_bytes(), a, b) {
        (b"sum", Value::Int(a), Value::Int(b)) => {
            return i64::try_from(a + b).map(Value::from).map_err(|_| "a sum overflows".into());
        }
        (b"sum", Value::Float(a), Value::Float(b)) => return Ok((a + b).into()),
        (b"sum", ..) => return Err("only numbers can be summed".into()),
        (b"min", ..) => field_bytes(b)? < field_bytes(a)?,
        (b"max", ..) => field_bytes(b)? > field_bytes(a)?,
        (name, ..) => name == b"last",
    };
    Ok(if second { b } else { a }.clone())
}
