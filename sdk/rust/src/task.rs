//! What a job can ask of the host and tell it, besides records.

use crate::instance::{instance, query, report_text};
use crate::{Text, plan, sys};
use std::fmt::Display;

/// Sets the line that `wasmr inspect` shows on what the job does.
pub fn about(text: &str) {
    plan::with(|plan| plan.about = text.into());
}

/// Facts about the running task.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Task {
    /// The number of the split or the partition.
    pub index: usize,
    /// The stage's partitions; 0 if it is map-only.
    pub reducers: usize,
    /// The round of a repeated stage, from 0.
    pub round: usize,
    /// The bytes that this instance may grow to.
    pub memory: u64,
    /// The same for every attempt at this split or partition.
    pub seed: u64,
}

/// Describes the running task. Its index changes as files come and go, so a mapper that calls this is
/// reused by a later run only while its index stays the same.
pub fn task() -> Task {
    instance().used_index.set(true);
    facts()
}

pub(crate) fn facts() -> Task {
    let instance = instance();
    let number = |key: &str| instance.task()[key].as_int::<u64>().unwrap_or(0);
    Task {
        index: number("index") as usize,
        reducers: number("reducers") as usize,
        round: number("round") as usize,
        memory: number("memory"),
        seed: number("seed"),
    }
}

/// Sets the text that the host shows for this task.
pub fn status(text: impl Display) {
    report_text("status", &text.to_string());
}

/// Adds a line to the task's log. On `wasm32-unknown-unknown`, `eprintln!` goes nowhere.
pub fn log(text: impl Display) {
    report_text("log", &format!("{text}\n"));
}

/// Where a record came from.
#[derive(Clone, Debug, PartialEq)]
pub struct Position {
    /// The path or URL of its file.
    pub file: Box<Text>,
    /// The offset of its first byte.
    pub offset: u64,
}

/// In a mapper, asks the host where the current record came from.
pub fn position() -> Position {
    let answer = query(sys::position);
    Position {
        file: answer[0].as_text().unwrap_or_default().to_owned(),
        offset: answer[1].as_int().unwrap_or(0),
    }
}
