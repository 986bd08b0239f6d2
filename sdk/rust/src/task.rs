//! What a job can ask of the host and tell it, besides records.

use crate::simd::SLACK;
use crate::{Data, Error, Field, Reader, Text, Value, plan, sys, wire};
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::fmt::Display;
use std::rc::Rc;

/// All that one instance knows. A native test starts a new one for each task.
#[derive(Default)]
pub(crate) struct Instance {
    task: OnceCell<Value>,
    pub plan: RefCell<plan::Plan>,
    pub named: RefCell<crate::output::Pending>,
    counters: RefCell<BTreeMap<String, BTreeMap<String, Counter>>>,
    random_streams: Cell<u64>,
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
            ask(sys::task)
        })
    }
}

#[cfg(target_family = "wasm")]
fn report_panic(panic: &std::panic::PanicHookInfo) {
    let payload = panic.payload();
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    let message = formatted.or(payload.downcast_ref().copied()).unwrap_or("panic");
    let place = panic.location().map(|at| format!(" (at {at})")).unwrap_or_default();
    report_text("panic", &format!("{}{place}", shorten(message, MAX_TEXT / 2)));
}

#[cfg(target_family = "wasm")]
type Query = unsafe extern "C" fn(*mut u8, usize) -> usize;
#[cfg(not(target_family = "wasm"))]
type Query = unsafe fn(*mut u8, usize) -> usize;

/// Calls an import that returns the size of its answer, and writes it if it fits.
fn ask(import: Query) -> Value {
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

fn report_text(key: &str, text: &str) {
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

/// Sets the line that `wasmr inspect` shows on what the job does.
pub fn about(text: &str) {
    plan::with(|plan| plan.about = text.into());
}

/// Declares a parameter, which the user sets with `-p NAME=VALUE`, and returns its value.
///
/// It is a string, an integer, an `f64` or a `bool`. The plan may depend on it, but which
/// parameters are declared may not.
///
/// ```
/// # use wasmr::{self as mr, Out, Text};
/// fn job() {
///     let word: &str = mr::required_param("word", "what to look for");
///     let invert = mr::param("invert", false, "print the other lines instead");
///     mr::lines()
///         .map(move |line, out: &mut Out<&Text, ()>| {
///             if line.contains(word) != invert {
///                 out.emit(line, ());
///             }
///             Ok(())
///         })
///         .run()
/// }
/// let result = mr::Test::new(job).param("word", "ant").input("pants\nhat").run();
/// assert_eq!(result.lines(), ["pants"]);
/// ```
pub fn param<T: Data<At<'static> = T>>(name: &str, default: T, help: &str) -> T {
    declare_param::<T>(name, Some(wire::to_value::<T>(&default)), help).unwrap_or(default)
}

/// Declares a parameter that the user must set. While the host is only asking for the plan, it may
/// return the type's default.
pub fn required_param<T: Data<At<'static> = T> + Default>(name: &str, help: &str) -> T {
    declare_param::<T>(name, None, help).unwrap_or_default()
}

fn declare_param<T: Data>(name: &str, default: Option<Value>, help: &str) -> Option<T::At<'static>> {
    let Field { kind, optional, .. } = T::field();
    let scalar = !optional && matches!(kind, "string" | "int" | "float" | "bool");
    assert!(scalar, "parameter {name} must be a string, an integer, an f64 or a bool");
    let entries = [("name", name.into()), ("type", kind.into()), ("help", help.into())];
    let entry = Value::map(entries.into_iter().chain(default.map(|value| ("default", value))));
    plan::with(|plan| plan::declare(&mut plan.params, entry));

    let given = match &instance().task()["params"][name] {
        Value::Nil => return None,
        given => wire::encode::<Value>(given).leak(),
    };
    // SAFETY: one whole value, which is never freed.
    let value = T::get(&mut unsafe { Reader::new(given.as_ptr()) });
    Some(value.unwrap_or_else(|why| fail(&format!("parameter {name}"), why)))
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

/// Describes the running task.
pub fn task() -> Task {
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
    let answer = ask(sys::position);
    Position {
        file: answer[0].as_text().unwrap_or_default().to_owned(),
        offset: answer[1].as_int().unwrap_or(0),
    }
}

/// A user counter. Adding to one costs no more than adding to a variable.
#[derive(Clone, Copy)]
pub struct Counter(pub(crate) &'static Tally);

pub(crate) struct Tally {
    pub group: String,
    pub name: String,
    unreported: Cell<i64>,
}

/// Returns the counter of this name. Look it up once, in `main`, unless the name comes from data.
///
/// ```
/// # use wasmr::{self as mr, Out, Text};
/// fn job() {
///     let blank = mr::counter("lines", "blank");
///     mr::lines()
///         .map(move |line, out: &mut Out<&Text, ()>| {
///             if line.is_empty() { blank.add(1) } else { out.emit(line, ()) }
///             Ok(())
///         })
///         .run()
/// }
/// assert_eq!(mr::Test::new(job).input("a\n\n\nb").run().counter("lines", "blank"), 2);
/// ```
pub fn counter(group: &str, name: &str) -> Counter {
    let instance = instance();
    let mut groups = instance.counters.borrow_mut();
    if let Some(known) = groups.get(group).and_then(|names| names.get(name)) {
        return *known;
    }
    let tally = Tally { group: group.into(), name: name.into(), unreported: Cell::new(0) };
    let counter = Counter(Box::leak(Box::new(tally)));
    groups.entry(group.into()).or_default().insert(name.into(), counter);
    counter
}

impl Counter {
    /// Adds `n`, which may be negative.
    #[inline(always)]
    pub fn add(self, n: i64) {
        let sum = self.0.unreported.get().checked_add(n);
        self.0.unreported.set(sum.expect("a counter overflowed"));
    }
}

pub(crate) fn report_counters() {
    let instance = instance();
    let groups = instance.counters.borrow();
    let changed = groups.values().flat_map(BTreeMap::values).filter(|c| c.0.unreported.get() != 0);
    let counts: Value = changed
        .map(|Counter(tally)| {
            Value::map([
                ("group", tally.group.as_str().into()),
                ("name", tally.name.as_str().into()),
                ("add", tally.unreported.take().into()),
            ])
        })
        .collect();
    if !counts.items().is_empty() {
        report(Value::map([("counters", counts)]));
    }
}

/// Random numbers (SplitMix64) that differ between tasks and are the same when a task is retried.
/// They are not for secrets.
#[derive(Clone, Debug)]
pub struct Random(u64);

/// Returns a new generator for this task.
///
/// ```
/// # use wasmr::{self as mr, Out};
/// fn job() {
///     let mut random = mr::random();
///     mr::range(1, 1000)
///         .map(move |n, out: &mut Out<i64, ()>| {
///             if random.float() < 0.1 {
///                 out.emit(n, ());
///             }
///             Ok(())
///         })
///         .run()
/// }
/// assert!((60..140).contains(&mr::Test::new(job).run().lines().len()));
/// ```
pub fn random() -> Random {
    let instance = instance();
    let stream = instance.random_streams.replace(instance.random_streams.get() + 1);
    Random(Random(task().seed).bits() ^ Random(!stream).bits())
}

impl Random {
    /// 64 random bits.
    #[inline]
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ z >> 31
    }

    /// A number from 0 up to, but not including, 1.
    #[inline]
    pub fn float(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// An integer from 0 up to, but not including, `n`.
    #[inline]
    pub fn below(&mut self, n: u64) -> u64 {
        ((u128::from(self.bits()) * u128::from(n)) >> 64) as u64
    }
}
