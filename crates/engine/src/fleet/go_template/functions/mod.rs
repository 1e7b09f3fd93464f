//! The functions of Sprig and Argo CD that templates may call. Any other is an error, as is an
//! argument for which we cannot give Go's result.

mod collections;
mod encodings;
mod language;
mod numbers;
mod strings;
mod versions;

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use gotmpl::TemplateError;

use super::values::{Map, Value, check_size};
use super::{MAX_STEPS, Result, Runtime};

/// Names separated by spaces, the number of arguments, and the code.
type Function = (&'static str, RangeInclusive<usize>, fn(&Call<'_>) -> Result<Value>);

const MANY: usize = usize::MAX;
const TABLES: [&[Function]; 6] = [
    language::FUNCTIONS,
    strings::FUNCTIONS,
    collections::FUNCTIONS,
    numbers::FUNCTIONS,
    encodings::FUNCTIONS,
    versions::FUNCTIONS,
];
/// Go's own functions that the gotmpl crate already gets right.
const OF_THE_CRATE: [&str; 10] = ["and", "or", "not", "len", "eq", "ne", "lt", "le", "gt", "ge"];

#[cfg(any(test, fuzzing))]
pub(in crate::fleet) fn names() -> impl Iterator<Item = &'static str> {
    TABLES.into_iter().flatten().flat_map(|(names, ..)| names.split(' ')).chain(OF_THE_CRATE)
}

/// The function of this name, or none if the crate's own is to be used.
pub(super) fn bind(
    name: &str,
    runtime: &Arc<Runtime>,
) -> Result<Option<impl Fn(&[Value]) -> gotmpl::Result<Value> + use<>>> {
    if OF_THE_CRATE.contains(&name) {
        return Ok(None);
    }
    let mut all = TABLES.into_iter().flatten();
    let Some((_, arity, run)) = all.find(|(names, ..)| names.split(' ').any(|it| it == name))
    else {
        return Err(format!(
            "the function {name} is not defined, or not supported; a parameter is written .{name}"
        ));
    };
    let (name, runtime) = (name.to_owned(), runtime.clone());
    let is_internal = name.starts_with('<');
    Ok(Some(move |arguments: &[Value]| {
        let call = || {
            if runtime.calls.fetch_add(1, Ordering::Relaxed) > MAX_STEPS {
                return Err(format!("it takes more than {MAX_STEPS} steps"));
            }
            if !arity.contains(&arguments.len()) {
                return Err(format!("wrong number of arguments: {}", arguments.len()));
            }
            let arguments = arguments.iter().map(|argument| runtime.maps.current(argument));
            let arguments = &arguments.collect::<Result<Vec<_>>>()?;
            let result = run(&Call { arguments, runtime: &runtime })?;
            if is_internal { Ok(result) } else { check_size(&result).map(|()| result) }
        };
        call().map_err(|why| {
            TemplateError::Exec(if is_internal { why } else { format!("{name}: {why}") })
        })
    }))
}

/// The arguments of a call, read by Go's strict types.
struct Call<'a> {
    arguments: &'a [Value],
    runtime: &'a Runtime,
}

impl<'a> Call<'a> {
    fn any(&self, at: usize) -> &'a Value {
        self.arguments.get(at).unwrap_or(&Value::Nil)
    }

    fn text(&self, at: usize) -> Result<&'a str> {
        self.any(at).as_str().ok_or_else(|| self.mistyped(at, "a string"))
    }

    fn int(&self, at: usize) -> Result<i64> {
        match self.any(at) {
            Value::Int(number) => Ok(*number),
            _ => Err(self.mistyped(at, "an int")),
        }
    }

    fn flag(&self, at: usize) -> Result<bool> {
        match self.any(at) {
            Value::Bool(flag) => Ok(*flag),
            _ => Err(self.mistyped(at, "a bool")),
        }
    }

    fn list(&self, at: usize) -> Result<&'a [Value]> {
        match self.any(at) {
            Value::List(items) => Ok(items),
            _ => Err(self.mistyped(at, "a list")),
        }
    }

    /// Sprig takes only a `map[string]any`, and nil for an empty one.
    fn map(&self, at: usize) -> Result<Arc<Map>> {
        match self.any(at) {
            Value::Map(map) if self.runtime.maps.is_of_strings(map) => Err(format!(
                "argument {} is a map[string]string, which Sprig does not take; use index",
                at + 1
            )),
            Value::Map(map) => Ok(map.clone()),
            Value::Nil => Ok(Arc::default()),
            _ => Err(self.mistyped(at, "a map")),
        }
    }

    /// The arguments from `at` on, each read by `read`.
    fn rest<T>(&self, at: usize, read: fn(&Self, usize) -> Result<T>) -> Result<Vec<T>> {
        (at..self.arguments.len()).map(|at| read(self, at)).collect()
    }

    fn mistyped(&self, at: usize, expected: &str) -> String {
        format!("argument {} must be {expected}, not {}", at + 1, self.any(at).type_name())
    }
}

fn unsupported<T>(what: &str) -> Result<T> {
    Err(format!("{what} is not supported"))
}
