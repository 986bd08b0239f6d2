//! One instance of a job, and the host's side of its imports.

use crate::{Reader, Text, Value, instance, sys, wire};
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};

/// Few, so that even a small group spans batches.
pub(super) const RECORDS_PER_BATCH: usize = 3;

/// What goes into an instance, and what has come out.
#[derive(Default)]
pub(super) struct Exchange {
    pub task: Value,
    /// Each record as the run of values that it is.
    pub records: VecDeque<Vec<Value>>,
    /// A file and an offset for each record of a map.
    pub positions: Vec<(String, usize)>,
    /// The key of each group of a reduce or a combine.
    pub groups: Vec<Value>,
    pub sides: Vec<Vec<u8>>,

    pub emitted: Vec<Value>,
    pub named: Vec<(String, Vec<Value>)>,
    pub reports: Vec<Value>,
}

thread_local! {
    static EXCHANGE: RefCell<Option<Exchange>> = const { RefCell::new(None) };
    static CURSOR: Cell<u64> = const { Cell::new(0) };
}

fn with<R>(f: impl FnOnce(&mut Exchange) -> R) -> R {
    let hint = "this is a wasmr job: build it for wasm32 and submit it, or run it in a wasmr::Test";
    EXCHANGE.with_borrow_mut(|exchange| f(exchange.as_mut().expect(hint)))
}

impl Exchange {
    /// Calls `main` as a new instance.
    pub fn run(self, main: &dyn Fn()) -> Result<Exchange, String> {
        EXCHANGE.set(Some(self));
        instance::INSTANCE.take();
        sys::set_cursor(0);
        let ending = panic::catch_unwind(AssertUnwindSafe(main));
        instance::INSTANCE.take();
        let exchange = EXCHANGE.take().expect("tests do not nest");
        if let Err(payload) = ending {
            let formatted = payload.downcast_ref::<String>().map(String::as_str);
            let why = formatted.or(payload.downcast_ref().copied()).unwrap_or("panic");
            return Err(format!("{}{why}", exchange.place()));
        }
        if !exchange.reports.last().is_some_and(|report| report["done"].is_true()) {
            return Err("main returned without calling run".into());
        }
        Ok(exchange)
    }

    fn place(&self) -> String {
        let current = sys::begun().wrapping_sub(1) as usize;
        match (self.positions.get(current), self.groups.get(current)) {
            (Some((file, offset)), _) => format!("{file}, offset {offset}: "),
            (_, Some(key)) => format!("group {:?}: ", super::line(&(key.clone(), Value::Nil))),
            _ => String::new(),
        }
    }
}

pub(super) fn encode_all<'v>(values: impl IntoIterator<Item = &'v Value>) -> Vec<u8> {
    values.into_iter().flat_map(wire::encode::<Value>).collect()
}

/// Each function is as docs/abi.md describes it, and is as safe as its pointers are good.
pub(crate) mod imports {
    use super::*;
    use std::slice;

    unsafe fn answer(bytes: &[u8], ptr: *mut u8, cap: usize) -> usize {
        if bytes.len() <= cap {
            unsafe { ptr.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }
        }
        bytes.len()
    }

    unsafe fn decode_all(ptr: *const u8, len: usize) -> Vec<Value> {
        let mut reader = unsafe { Reader::new(ptr) };
        std::iter::from_fn(|| (reader.at < ptr.wrapping_add(len)).then(|| Value::read(&mut reader))).collect()
    }

    pub fn cursor_cell() -> *mut u64 {
        CURSOR.with(Cell::as_ptr)
    }

    pub unsafe fn cursor(_: *mut u64) {}

    pub unsafe fn task(ptr: *mut u8, cap: usize) -> usize {
        unsafe { answer(&with(|x| encode_all([&x.task])), ptr, cap) }
    }

    pub unsafe fn next(ptr: *mut u8, cap: usize) -> isize {
        with(|x| {
            let count = x.records.len().min(RECORDS_PER_BATCH);
            let batch = encode_all(x.records.range(..count).flatten());
            if unsafe { answer(&batch, ptr, cap) } > cap {
                return -(batch.len() as isize);
            }
            x.records.drain(..count);
            batch.len() as isize
        })
    }

    pub unsafe fn emit(ptr: *const u8, len: usize) {
        with(|x| x.emitted.extend(unsafe { decode_all(ptr, len) }))
    }

    pub unsafe fn emit_to(path: *const u8, path_len: usize, ptr: *const u8, len: usize) {
        let path = Text::new(unsafe { slice::from_raw_parts(path, path_len) }).to_string();
        with(|x| x.named.push((path, unsafe { decode_all(ptr, len) })))
    }

    pub unsafe fn report(ptr: *const u8, len: usize) {
        let report = unsafe { decode_all(ptr, len) }.remove(0);
        if let Some(why) = report["bad"].as_text().or(report["panic"].as_text()) {
            panic::resume_unwind(Box::new(why.to_string()));
        }
        if let Some(text) = report["log"].as_text() {
            eprint!("{text}");
        }
        with(|x| x.reports.push(report))
    }

    pub unsafe fn read(side: usize, offset: u64, ptr: *mut u8, cap: usize) -> usize {
        with(|x| {
            let rest = &x.sides[side][offset as usize..];
            unsafe { answer(&rest[..rest.len().min(cap)], ptr, cap) }
        })
    }

    pub unsafe fn position(ptr: *mut u8, cap: usize) -> usize {
        let current = with(|x| x.positions.get(sys::begun().wrapping_sub(1) as usize).cloned());
        let (file, offset) = current.expect("only a mapper has a position, while it has a record");
        let position = Value::Array(vec![file.as_str().into(), offset.into()]);
        unsafe { answer(&encode_all([&position]), ptr, cap) }
    }
}
