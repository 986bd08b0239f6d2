//! Checks the SDK against the byte vectors that the host and every SDK share.

use crate::{Data, Reader, Text, Value, wire};
use std::iter::Peekable;
use std::str::Chars;

fn vectors() -> Value {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../abi/testdata/vectors.json");
    json(&mut std::fs::read_to_string(path).unwrap().chars().peekable())
}

/// Reads the JSON of that one file, which has no escapes, floats or nulls.
fn json(text: &mut Peekable<Chars>) -> Value {
    fn skip(text: &mut Peekable<Chars>) {
        while text.next_if(|c| " \n,:".contains(*c)).is_some() {}
    }
    skip(text);
    match text.next().unwrap() {
        '"' => text.take_while(|&c| c != '"').collect::<String>().as_str().into(),
        open @ ('[' | '{') => {
            let mut items = Vec::new();
            skip(text);
            while text.next_if(|c| "]}".contains(*c)).is_none() {
                items.push(json(text));
                skip(text);
            }
            let entries = || items.chunks(2).map(|pair| (pair[0].clone(), pair[1].clone())).collect();
            if open == '{' { Value::Map(entries()) } else { Value::Array(items) }
        }
        first => {
            let rest = std::iter::from_fn(|| text.next_if(char::is_ascii_alphanumeric));
            let word: String = [first].into_iter().chain(rest).collect();
            word.parse().map(Value::Int).unwrap_or_else(|_| Value::Bool(word.parse().unwrap()))
        }
    }
}

fn hex(value: &Value) -> Vec<u8> {
    let digits = value.as_text().unwrap().chunks(2);
    digits.map(|pair| u8::from_str_radix(str::from_utf8(pair).unwrap(), 16).unwrap()).collect()
}

/// Reads a value that fills `bytes`, unless it does not fit `T`.
fn read<T: Data>(bytes: &[u8]) -> Option<T::At<'_>> {
    let start = unsafe { Reader::new(bytes.as_ptr()) };
    assert_eq!(start.past(1).at, bytes.as_ptr_range().end);
    let mut reader = start;
    let value = T::get(&mut reader).ok()?;
    assert_eq!(reader.at, bytes.as_ptr_range().end);
    Some(value)
}

#[test]
fn reads_every_form_and_writes_one_of_them() {
    let vectors = vectors();
    assert!(vectors["values"].items().len() > 50);
    for vector in vectors["values"].items() {
        let forms = [&vector["msgpack"]].into_iter().chain(vector["other_forms"].items());
        let forms: Vec<_> = forms.map(hex).collect();
        let text = vector["value"].as_text().unwrap();
        for form in &forms {
            match vector["type"].as_text().unwrap().to_str().unwrap() {
                "nil" => assert_eq!(read::<Option<i64>>(form), Some(None)),
                "bool" => assert_eq!(read::<bool>(form), text.parse().ok()),
                "int" => {
                    assert_eq!(read::<i64>(form), text.parse().ok());
                    assert_eq!(read::<u64>(form), text.parse().ok());
                    assert_eq!(read::<i32>(form), text.parse().ok());
                    assert_eq!(read::<u8>(form), text.parse().ok());
                }
                "float" => {
                    let (got, want) = (read::<f64>(form).unwrap(), text.parse::<f64>().unwrap());
                    assert!(got == want || got.is_nan() && want.is_nan(), "{got} for {text}");
                }
                "string" => {
                    let want = hex(&vector["value"]);
                    assert_eq!(read::<&Text>(form), Some(Text::new(&want)));
                    assert_eq!(read::<&str>(form), str::from_utf8(&want).ok());
                }
                "tuple" => assert_eq!(read::<Vec<Value>>(form).map(|v| v.len()), text.parse().ok()),
                other => panic!("no check for {other}"),
            }
            let written = wire::encode::<Value>(&read::<Value>(form).unwrap());
            assert!(forms.contains(&written), "{written:02x?} is no form of {vector:?}");
        }
    }
}
