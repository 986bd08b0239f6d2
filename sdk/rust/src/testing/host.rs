//! A running `wasmr testhost`, and the imports that pass calls on to it. docs/test-host.md has the protocol.

use crate::{Reader, Text, Value, instance, simd, sys, wire};
use std::cell::{Cell, RefCell};
use std::io::{self, Read, Write};
use std::panic::{self, AssertUnwindSafe};
use std::process::{Child, Command, Stdio};
use std::rc::Rc;

pub(super) const PROTOCOL_VERSION: u32 = 1;

struct Host {
    process: Child,
    main: Rc<dyn Fn()>,
}

/// Unwinds an instance that the host has ended.
struct Aborted;

thread_local! {
    static HOST: RefCell<Option<Host>> = const { RefCell::new(None) };
    static CURSOR: Cell<u64> = const { Cell::new(0) };
    /// Whether the current instance has reported that it is done.
    static DONE: Cell<bool> = const { Cell::new(false) };
}

fn with<R>(f: impl FnOnce(&mut Host) -> R) -> R {
    let hint = "this is a wasmr job: build it for wasm32 and submit it, or run it in a wasmr::Test";
    HOST.with_borrow_mut(|host| f(host.as_mut().expect(hint)))
}

/// Has a host run a job, and returns its last message.
pub(super) fn run(main: Rc<dyn Fn()>, request: Value) -> Result<Value, String> {
    let program = std::env::var_os("WASMR").filter(|path| !path.is_empty()).unwrap_or("wasmr".into());
    let process = Command::new(&program).arg("testhost").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let hint = "tests run jobs on wasmr: put it on the PATH, or set WASMR to its absolute path";
    let process = process.map_err(|why| format!("{hint}: {}: {why}", program.display()))?;
    assert!(HOST.replace(Some(Host { process, main })).is_none(), "tests do not nest");
    let end = exchange(request);
    // Waiting closes its stdin first.
    let _ = HOST.take().map(|mut host| host.process.wait());
    end.map_err(|why| format!("{} testhost stopped: {why}", program.display()))
}

/// Reads a run of values.
pub(super) fn decode_all(bytes: &[u8]) -> Vec<Value> {
    let padded = [bytes, &[0; simd::SLACK]].concat();
    // SAFETY: the host, or an encoder, wrote whole values.
    let mut reader = unsafe { Reader::new(padded.as_ptr()) };
    let end = padded[bytes.len()..].as_ptr();
    std::iter::from_fn(|| (reader.at < end).then(|| Value::read(&mut reader))).collect()
}

fn round_trip(host: &mut Host, message: &Value) -> io::Result<Value> {
    let (Some(to), Some(from)) = (&mut host.process.stdin, &mut host.process.stdout) else {
        unreachable!("both are pipes")
    };
    let frame = wire::encode::<Value>(message);
    to.write_all(&[&(frame.len() as u32).to_le_bytes()[..], &frame].concat())?;
    let mut size = [0; 4];
    from.read_exact(&mut size)?;
    let mut answer = vec![0; u32::from_le_bytes(size) as usize];
    from.read_exact(&mut answer)?;
    Ok(decode_all(&answer).remove(0))
}

/// Sends a message and returns the answer. It runs any instances that the host asks for meanwhile.
fn exchange(mut message: Value) -> io::Result<Value> {
    loop {
        let answer = with(|host| round_trip(host, &message))?;
        if answer["do"] != "run".into() {
            return Ok(answer);
        }
        message = run_instance();
    }
}

/// Calls `main`, with the state of any waiting instance set aside, and returns the message that says how it ended.
fn run_instance() -> Value {
    let main = with(|host| Rc::clone(&host.main));
    let waiting = (instance::INSTANCE.take(), CURSOR.take(), DONE.take());
    let error = match panic::catch_unwind(AssertUnwindSafe(&*main)) {
        Ok(()) if DONE.get() => "".into(),
        Ok(()) => "main returned without calling run".into(),
        Err(payload) => instance::panic_message(&*payload).into(),
    };
    let exit = Value::map([("call", "exit".into()), ("cursor", sys::begun().into()), ("error", error)]);
    instance::INSTANCE.set(waiting.0);
    CURSOR.set(waiting.1);
    DONE.set(waiting.2);
    exit
}

fn call<const N: usize>(name: &str, arguments: [(&str, Value); N]) -> Value {
    let message = [("call", name.into()), ("cursor", sys::begun().into())].into_iter().chain(arguments);
    match exchange(Value::map(message)) {
        Ok(answer) if answer["do"] == "return".into() => answer,
        // If the host has gone, sending `exit` will find that too.
        _ => panic::resume_unwind(Box::new(Aborted)),
    }
}

/// Each function is as docs/abi.md describes it, and is as safe as its pointers are good.
pub(crate) mod imports {
    use super::*;

    /// Returns the size of an answer's data, and writes it if it fits.
    unsafe fn write(answer: &Value, ptr: *mut u8, cap: usize) -> usize {
        let bytes = answer["data"].as_text().unwrap_or_default();
        if bytes.len() <= cap {
            unsafe { ptr.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }
        }
        bytes.len()
    }

    unsafe fn text<'a>(ptr: *const u8, len: usize) -> &'a Text {
        Text::new(unsafe { std::slice::from_raw_parts(ptr, len) })
    }

    pub fn cursor_cell() -> *mut u64 {
        CURSOR.with(Cell::as_ptr)
    }

    pub unsafe fn cursor(_: *mut u64) {}

    pub unsafe fn task(ptr: *mut u8, cap: usize) -> usize {
        unsafe { write(&call("task", []), ptr, cap) }
    }

    pub unsafe fn next(ptr: *mut u8, cap: usize) -> isize {
        let answer = call("next", [("size", cap.into())]);
        (unsafe { write(&answer, ptr, cap) }) as isize - answer["need"].as_int().unwrap_or(0)
    }

    pub unsafe fn emit(ptr: *const u8, len: usize) {
        call("emit", [("data", unsafe { text(ptr, len) }.into())]);
    }

    pub unsafe fn emit_to(path: *const u8, path_len: usize, ptr: *const u8, len: usize) {
        let (path, data) = unsafe { (text(path, path_len), text(ptr, len)) };
        call("emit_to", [("path", path.into()), ("data", data.into())]);
    }

    /// It is only an offer, and saves nothing here.
    pub unsafe fn may_match(_keys: *const u64, _count: usize, _kept: *mut u32) -> isize {
        -1
    }

    pub unsafe fn report(ptr: *const u8, len: usize) {
        let data = unsafe { text(ptr, len) };
        let report = decode_all(data).remove(0);
        eprint!("{}", report["log"].as_text().unwrap_or_default());
        DONE.set(DONE.get() || report["done"].is_true());
        call("report", [("data", data.into())]);
    }

    pub unsafe fn read(side: usize, offset: u64, ptr: *mut u8, cap: usize) -> usize {
        let answer = call("read", [("side", side.into()), ("offset", offset.into()), ("size", cap.into())]);
        unsafe { write(&answer, ptr, cap) }
    }

    pub unsafe fn position(ptr: *mut u8, cap: usize) -> usize {
        unsafe { write(&call("position", []), ptr, cap) }
    }
}
