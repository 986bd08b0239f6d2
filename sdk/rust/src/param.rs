use crate::instance::{fail, instance};
use crate::{Data, Field, Reader, Value, plan, wire};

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
    let kind = if kind == "uint" { "int" } else { kind };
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
