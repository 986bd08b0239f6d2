//! Cuts what a stage reads into the records of its map tasks.

use super::formats::{self, Located};
use super::{Content, File, Result, text};
use crate::Value;

/// Records, each with the name of its file.
pub(super) type Split = Vec<(String, Located)>;

const SPLITS_PER_FILE: usize = 3;

/// Splits records that come from no file.
pub(super) fn of_records(name: &str, records: impl Iterator<Item = Value>) -> Vec<Split> {
    cut(&Value::Nil, &records.enumerate().map(|record| (name.into(), record)).collect())
}

/// Splits those of a test's files that are for the manifest's `input`.
pub(super) fn of_input(input: &Value, files: &[File]) -> Result<Vec<Split>> {
    let (name, format) = (text(&input["name"]), text(&input["format"]));
    if format == "range" {
        let bound = |key: &str| input[key].as_int::<i64>().unwrap_or(0);
        return Ok(of_records("range", (bound("first")..=bound("last")).map(Value::from)));
    }
    let given = files.iter().filter(|file| file.input.as_ref().is_none_or(|i| *i == name));
    let whole: Vec<Split> = given.map(|file| read(input, file)).collect::<Result<_>>()?;
    if whole.is_empty() {
        return Err(format!("the test gives no file for input {name}"));
    }
    if format == "raw" {
        // Small files share a split, and a raw mapper has to tell them apart.
        return Ok(vec![whole.concat()]);
    }
    Ok(whole.iter().flat_map(|file| cut(input, file)).collect())
}

fn read(input: &Value, file: &File) -> Result<Split> {
    let records = match &file.content {
        Content::Bytes(bytes) => {
            formats::parse(input, bytes).map_err(|why| format!("{}: {why}", file.name))?
        }
        Content::Records(records) => records.iter().cloned().enumerate().collect(),
    };
    Ok(records.into_iter().map(|record| (file.name.clone(), record)).collect())
}

fn cut(input: &Value, file: &Split) -> Vec<Split> {
    let count = if input["unsplit"].is_true() { 1 } else { SPLITS_PER_FILE };
    let size = input["lines"].as_int().unwrap_or(file.len().div_ceil(count));
    file.chunks(size.max(1)).map(Vec::from).collect()
}
