//! MapReduce jobs for wasmr.
//!
//! `main` builds a plan and calls `run`. The host starts the program once to learn the plan, and
//! again for each task, so work belongs in the closures and not in `main` itself.
//!
//! ```
//! use wasmr::{self as mr, Out, Text};
//!
//! fn job() {
//!     mr::lines()
//!         .map(|line, out: &mut Out<&Text, i64>| {
//!             line.words().for_each(|word| out.emit(word, 1));
//!             Ok(())
//!         })
//!         .sum()
//!         .run()
//! }
//!
//! let result = mr::Test::new(job).input("to be or\nnot to be").run();
//! assert_eq!(result.sorted(), ["be\t2", "not\t1", "or\t1", "to\t2"]);
//! ```
//!
//! | Step | Type | Made by |
//! |---|---|---|
//! | Read | [`Input`] | [`lines`], [`rows`], [`csv`], [`jsonl`], [`raw`], [`range`] and others |
//! | Map | [`Mapped`] | [`Input::map`], [`Stage::map`], [`Mapped::join`] |
//! | Shuffle and reduce | [`Stage`] | [`Mapped::reduce`], [`Mapped::sum`], [`Mapped::fold`], [`Mapped::sort`] |
//!
//! Records, keys and values are [`Data`]. They borrow from the host's batch, so reading and
//! emitting them allocates nothing, and keeping one without copying it does not compile.

#![warn(missing_docs)]

#[cfg(any(test, all(feature = "allocator", target_family = "wasm", not(target_feature = "atomics"))))]
mod allocator;
mod batch;
mod cells;
mod compound;
mod condition;
mod counter;
mod data;
mod date;
mod decimal;
mod error;
mod field;
mod fold;
mod group;
mod input;
mod instance;
mod join;
mod key;
mod keyed;
mod manifest;
mod mapped;
mod mapper;
mod memo;
mod merge;
mod ones;
mod out;
mod output;
mod param;
mod plan;
mod random;
mod raw;
mod reader;
mod reduce;
mod row;
mod scalar;
mod side;
mod simd;
mod slots;
mod stage;
mod staging;
mod sys;
mod table;
mod task;
#[cfg(not(target_family = "wasm"))]
mod testing;
mod text;
mod time;
mod value;
#[cfg(test)]
mod vectors;
mod wire;

pub use condition::{Col, Condition, col};
pub use counter::{Counter, counter};
pub use data::{Data, Owned};
pub use date::Date;
pub use decimal::Decimal;
pub use error::{Error, Result};
pub use fold::Fold;
pub use group::Group;
pub use input::*;
pub use mapped::Mapped;
pub use out::{Combined, Out};
pub use output::{Format, Output, output};
pub use param::{param, required_param};
pub use random::{Random, random};
pub use raw::RawFile;
pub use row::Row;
pub use side::{Broadcast, Records, SideFile, SideReader, side_file};
pub use stage::Stage;
pub use task::{Position, Task, about, log, position, status, task};
#[cfg(not(target_family = "wasm"))]
pub use testing::{Outcome, Test};
pub use text::{Split, Text, Words};
pub use time::{LocalTimestamp, Micros, Millis, Nanos, TimeOfDay, Timestamp, Unit};
pub use value::Value;
pub use wasmr_derive::Data;

// What derived code calls.
#[doc(hidden)]
pub use {
    cells::{Cell, Cells},
    field::Field,
    fold::Ops,
    key::KeyVisitor,
    reader::Reader,
    wire::Encoder,
};
