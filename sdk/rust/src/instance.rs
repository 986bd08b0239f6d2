//! The state of one run of `main`, and its messages to and from the host.

use crate::simd::SLACK;
use crate::{Counter, Error, Reader, Text, Value, plan, sys, wire};
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

/// All that one instance knows. A native test starts a new one for each task.
#[derive(Default)]
pub(crate) struct Instance {
    task: OnceCell<Value>,
    pub plan: RefCell<plan::Plan>,
    pub named: RefCell<crate::output::Pending>,
    pub counters: RefCell<BTreeMap<String, BTreeMap<String, Counter>>>,
    pub random_streams: Cell<u64>,
    pub getters: RefCell<Vec<crate::row::Getter>>,
    /// Whether the job's code has seen the task's index.
    pub used_index: Cell<bool>,
}

thread_local! {
    pub(crate) static INSTANCE: RefCell<Rc<Instance>> = RefCell::default();
}

pub(crate) fn instance() -> Rc<Instance> {
    let instance = INSTANCE.with_borrow(Rc::clone);
    instance.task();
    instance
}

impl Instance {
    /// The host's task message.
    pub fn task(&self) -> &Value {
        self.task.get_or_init(|| {
            #[cfg(target_family = "wasm")]
            std::panic::set_hook(Box::new(report_panic));
            query(sys::task)
        })
    }
}

pub(crate) fn panic_message(payload: &(dyn std::any::Any + Send)) -> &str {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    formatted.or(payload.downcast_ref().copied()).unwrap_or("panic")
}

#[cfg(target_family = "wasm")]
fn report_panic(panic: &std::panic::PanicHookInfo) {
    let message = panic_message(panic.payload());
    let place = panic.location().map(|at| format!(" (at {at})")).unwrap_or_default();
    report_text("panic", &format!("{}{place}", shorten(message, MAX_TEXT / 2)));
}

#[cfg(target_family = "wasm")]
type Query = unsafe extern "C" fn(*mut u8, usize) -> usize;
#[cfg(not(target_family = "wasm"))]
type Query = unsafe fn(*mut u8, usize) -> usize;

/// Calls an import that returns the size of its answer, and writes it if it fits.
pub(crate) fn query(import: Query) -> Value {
    let mut buffer = Vec::<u8>::with_capacity(512);
    // SAFETY: the host writes one whole value, within the capacity.
    unsafe {
        while let size = import(buffer.as_mut_ptr(), buffer.capacity() - SLACK)
            && size + SLACK > buffer.capacity()
        {
            buffer.reserve(size + SLACK);
        }
        Value::read(&mut Reader::new(buffer.as_ptr()))
    }
}

pub(crate) fn report(message: Value) {
    let bytes = wire::encode::<Value>(&message);
    // SAFETY: the host only reads.
    unsafe { sys::report(bytes.as_ptr(), bytes.len()) }
}

/// Keeps a report well within the host's limit.
const MAX_TEXT: usize = 64 << 10;

fn shorten(text: &str, max: usize) -> &Text {
    &Text::new(text)[..text.len().min(max)]
}

pub(crate) fn report_text(key: &str, text: &str) {
    report(Value::map([(key, shorten(text, MAX_TEXT).into())]));
}

/// Reports a bad record or group. It returns if the host is skipping them.
#[cold]
#[inline(never)]
pub(crate) fn bad(why: Error) {
    // An empty reason would read as no report at all.
    let message = why.message();
    report_text("bad", if message.is_empty() { "an error with no message" } else { message });
}

/// Ends the task for an error that no record is to blame for.
#[cold]
pub(crate) fn fail(hook: &str, why: Error) -> ! {
    report_text("panic", &format!("{hook}: {}", why.message()));
    unreachable!("the host ends an instance that reports a panic")
}
