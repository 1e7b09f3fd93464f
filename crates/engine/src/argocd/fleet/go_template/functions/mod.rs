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

use gotmpl::TemplateError;

use super::values::{Map, Value, checked_size, text, unshared_bytes};
use super::{MAX_BYTES, Result, Runtime};
use crate::argocd::fleet::budget::{BYTES_MADE_PER_STEP, BYTES_READ_PER_STEP};

pub(super) use self::encodings::Regexes;

/// Names separated by spaces, the number of arguments, and the code.
type Function = (&'static str, RangeInclusive<usize>, fn(&Call<'_>) -> Result<Value>);

const MANY: usize = usize::MAX;
/// The most bytes that one call may resolve.
const MAX_ARGUMENT_BYTES: usize = 2 * MAX_BYTES;
/// Functions that take changed maps as handles, so their cost does not depend on unread members.
const BY_REFERENCE: [&[Function]; 2] = [language::ACCESSORS, collections::FUNCTIONS];
/// Functions that need their arguments with all handles resolved.
const BY_VALUE: [&[Function]; 5] = [
    language::FUNCTIONS,
    strings::FUNCTIONS,
    numbers::FUNCTIONS,
    encodings::FUNCTIONS,
    versions::FUNCTIONS,
];
/// Go's own functions that the gotmpl crate already gets right.
const OF_THE_CRATE: [&str; 9] = ["and", "or", "not", "eq", "ne", "lt", "le", "gt", "ge"];

#[cfg(any(test, fuzzing))]
pub(in crate::argocd::fleet) fn names() -> impl Iterator<Item = &'static str> {
    let all = BY_REFERENCE.into_iter().chain(BY_VALUE).flatten();
    all.flat_map(|(names, ..)| names.split(' ')).chain(OF_THE_CRATE)
}

/// The function of this name, or none if the crate's own is to be used.
pub(super) fn bind(
    name: &str,
    runtime: &Arc<Runtime>,
) -> Result<Option<impl Fn(&[Value]) -> gotmpl::Result<Value> + use<>>> {
    if OF_THE_CRATE.contains(&name) {
        return Ok(None);
    }
    let find = |tables: &[&'static [Function]]| {
        tables.iter().copied().flatten().find(|(names, ..)| names.split(' ').any(|own| own == name))
    };
    let by_reference = find(&BY_REFERENCE);
    let is_by_reference = by_reference.is_some();
    let Some((_, arity, run)) = by_reference.or_else(|| find(&BY_VALUE)) else {
        return Err(format!(
            "the function {name} is not defined, or not supported; a parameter is written .{name}"
        ));
    };
    let (name, runtime) = (name.to_owned(), runtime.clone());
    let is_internal = name.starts_with('<');
    Ok(Some(move |arguments: &[Value]| {
        let call = || {
            if !arity.contains(&arguments.len()) {
                return Err(format!("wrong number of arguments: {}", arguments.len()));
            }
            let call = Call { arguments, runtime: &runtime };
            call.finish(match is_by_reference {
                true => run(&call)?,
                false => run(&Call { arguments: &call.whole(arguments)?, ..call })?,
            })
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

    /// What the map at `at` holds now.
    fn members(&self, at: usize) -> Result<Arc<Map>> {
        Ok(self.runtime.maps.members(&self.map(at)?))
    }

    /// `values` with the members of each changed map in place of its handle.
    fn whole(&self, values: &[Value]) -> Result<Vec<Value>> {
        let mut room = MAX_ARGUMENT_BYTES;
        let whole = values.iter().map(|value| self.runtime.maps.without_handles(value, &mut room));
        let whole = whole.collect::<Result<_>>()?;
        self.runtime.steps.read(MAX_ARGUMENT_BYTES - room)?;
        Ok(whole)
    }

    fn printed(&self, value: &Value) -> Result<String> {
        Ok(self.whole(std::slice::from_ref(value))?.iter().map(text).collect())
    }

    /// Checks a result against the limits, and charges for it.
    fn finish(&self, result: Value) -> Result<Value> {
        let Runtime { steps, maps, .. } = self.runtime;
        match unshared_bytes(&result) {
            // The crate's own functions may compare it.
            0 => steps.read(result.as_str().map_or(0, str::len))?,
            made => {
                let size = checked_size(&result)?;
                steps.spend((made / BYTES_MADE_PER_STEP).max(size / BYTES_READ_PER_STEP))?;
            }
        }
        Ok(maps.for_truth_test(result))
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
