//! Field access, printing, and those of Go's own functions that depend on either.

use gotmpl::MissingKey;

use super::super::adapt::{FIELD, PRINT};
use super::super::values::{Value, list, string, text};
use super::{Call, Function, MANY, Result, unsupported};

pub(super) const FUNCTIONS: &[Function] = &[
    (FIELD, 1..=MANY, field),
    (PRINT, 1..=1, |call| Ok(string(printed(call.any(0))))),
    ("index", 1..=MANY, index),
    ("print", 0..=MANY, |call| Ok(string(concatenated(call.arguments, text)))),
    ("println", 0..=MANY, |call| {
        Ok(string(call.arguments.iter().map(text).collect::<Vec<_>>().join(" ") + "\n"))
    }),
    ("printf", 1..=MANY, |call| printf(call.text(0)?, &call.arguments[1..]).map(string)),
    ("html", 0..=MANY, |call| Ok(escaped(call, gotmpl::html_escape))),
    ("js", 0..=MANY, |call| Ok(escaped(call, gotmpl::js_escape))),
    ("urlquery", 0..=MANY, |call| Ok(escaped(call, gotmpl::url_encode))),
];

fn printed(value: &Value) -> String {
    if matches!(value, Value::Nil) { "<no value>".into() } else { text(value) }
}

/// Go tells a key that is missing, whose fields are missing too, from one that holds nil.
fn field(call: &Call<'_>) -> Result<Value> {
    let mode = call.runtime.missing_key;
    let mut value = Some(call.any(0).clone()).filter(|it| !matches!(it, Value::Nil));
    for name in call.rest(1, Call::text)? {
        let missing = || format!("the map has no key \"{name}\", and missingkey=error is set");
        value = match &value {
            None if mode == MissingKey::Error => return Err(missing()),
            None => None,
            Some(Value::Map(map)) => match (map.get(name), mode) {
                (Some(member), _) => Some(member.clone()),
                (None, MissingKey::Error) => return Err(missing()),
                (None, MissingKey::ZeroValue) if call.runtime.maps.is_of_strings(map) => {
                    Some(string(""))
                }
                (None, MissingKey::ZeroValue) => Some(Value::Nil),
                (None, _) => None,
            },
            Some(Value::Function(method)) => {
                Some(method(&[string(name)]).map_err(super::super::describe)?)
            }
            Some(other) => return Err(format!("cannot read .{name} of a {}", other.type_name())),
        };
    }
    Ok(value.unwrap_or(Value::Nil))
}

fn index(call: &Call<'_>) -> Result<Value> {
    if matches!(call.any(0), Value::Nil) {
        return Err("cannot index nil".into());
    }
    call.arguments[1..].iter().try_fold(call.any(0).clone(), |value, key| {
        Ok(match (value.index(key).map_err(super::super::describe)?, &value) {
            (Value::Nil, Value::Map(map)) if call.runtime.maps.is_of_strings(map) => string(""),
            (member, _) => member,
        })
    })
}

/// Go's `fmt.Sprint`, which puts a space between two operands if neither is a string.
fn concatenated(values: &[Value], print: fn(&Value) -> String) -> String {
    let mut out = String::new();
    for (at, value) in values.iter().enumerate() {
        if at > 0 && value.as_str().or(values[at - 1].as_str()).is_none() {
            out.push(' ');
        }
        out += &print(value);
    }
    out
}

fn escaped(call: &Call<'_>, escape: fn(&str) -> String) -> Value {
    string(escape(&concatenated(call.arguments, printed)))
}

/// The crate's `printf` differs from Go's for floats, lists and maps, so those are done here.
pub(super) fn printf(format: &str, operands: &[Value]) -> Result<String> {
    let is_plain = |value: &Value| {
        !matches!(value, Value::Float(_) | Value::List(_) | Value::Map(_) | Value::Function(_))
    };
    let (mut out, mut rest, mut left) = (String::new(), format, operands.iter());
    while let Some((before, after)) = rest.split_once('%') {
        let (flags, after) =
            after.split_at(after.bytes().take_while(|it| b"+-# .0123456789".contains(it)).count());
        let (verb, after) = after.split_at(after.ceil_char_boundary(1));
        (out, rest) = (out + before, after);
        if verb == "%" {
            out.push('%');
            continue;
        }
        // After any of these, verbs and operands no longer pair up.
        let Some(operand) = left.next().filter(|_| !matches!(verb, "*" | "[" | "")) else { break };
        let plain = |operand: Value| plain_printf(&format!("%{flags}{verb}"), &[operand]);
        out += &match (flags, verb, operand) {
            (_, "T", _) => return unsupported("%T"),
            (_, "v", _) if flags.contains('#') => return unsupported("%#v"),
            _ if is_plain(operand) => plain(operand.clone())?,
            (_, "e" | "E" | "f" | "F" | "g" | "G", Value::Float(_)) => plain(operand.clone())?,
            ("", "v", _) | ("", "s", Value::Function(_)) => text(operand),
            ("", "s", Value::List(items)) if items.iter().all(|it| it.as_str().is_some()) => {
                text(operand)
            }
            ("", "d" | "s" | "q" | "t", Value::Float(_)) => {
                format!("%!{verb}(float64={})", text(operand))
            }
            _ => return unsupported(&format!("%{flags}{verb} for a {}", operand.type_name())),
        };
        if left.len() == 0 && !rest.replace("%%", "").contains('%') {
            return Ok(out + &rest.replace("%%", "%"));
        }
    }
    match operands.iter().all(is_plain) {
        true => plain_printf(format, operands),
        false => unsupported("a format that does not have one verb for each float, list and map"),
    }
}

fn plain_printf(format: &str, operands: &[Value]) -> Result<String> {
    let indexes: String = (0..=operands.len()).map(|at| format!(" (index . {at})")).collect();
    let data = list([string(format)].into_iter().chain(operands.iter().cloned()));
    gotmpl::execute(&format!("{{{{printf{indexes}}}}}"), &data).map_err(super::super::describe)
}
