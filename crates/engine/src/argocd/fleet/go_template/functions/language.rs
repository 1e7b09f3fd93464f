//! Field access, printing, and those of Go's own functions that depend on either.

use gotmpl::MissingKey;

use super::super::adapt::{FIELD, PRINT, RANGE, STEPS};
use super::super::values::{Value, list, string, text};
use super::strings::fits;
use super::{Call, Function, MANY, Result, unsupported};

/// The crate clamps a width or a precision to this.
const MAX_WIDTH: usize = u16::MAX as usize;

pub(super) const ACCESSORS: &[Function] = &[
    (FIELD, 1..=MANY, field),
    (RANGE, 1..=1, |call| Ok(opened(call, call.any(0)))),
    (STEPS, 1..=1, |call| call.runtime.steps.spend(call.int(0)? as usize).map(|()| Value::Nil)),
    ("index", 1..=MANY, index),
    ("len", 1..=1, |call| match opened(call, call.any(0)).len() {
        Some(length) => Ok(Value::Int(length as i64)),
        None => Err(format!("a {} has no length", call.any(0).type_name())),
    }),
];

pub(super) const FUNCTIONS: &[Function] = &[
    (PRINT, 1..=1, |call| match call.any(0) {
        text @ Value::String(_) => Ok(text.clone()),
        other => Ok(string(printed(other))),
    }),
    ("print", 0..=MANY, |call| Ok(string(concatenated(call.arguments, text)))),
    ("println", 0..=MANY, |call| {
        Ok(string(call.arguments.iter().map(text).collect::<Vec<_>>().join(" ") + "\n"))
    }),
    ("printf", 1..=MANY, |call| {
        let (format, operands) = (call.text(0)?, &call.arguments[1..]);
        // For each `[`, the crate may search the rest of the format.
        call.runtime.steps.read(format.matches('[').count().saturating_mul(format.len()) / 16)?;
        fits(1, padding_and_repeats(format, operands))?;
        printf(format, operands).map(string)
    }),
    ("html", 0..=MANY, |call| Ok(escaped(call, gotmpl::html_escape))),
    ("js", 0..=MANY, |call| Ok(escaped(call, gotmpl::js_escape))),
    ("urlquery", 0..=MANY, |call| Ok(escaped(call, gotmpl::url_encode))),
];

fn printed(value: &Value) -> String {
    if matches!(value, Value::Nil) { "<no value>".into() } else { text(value) }
}

/// `value`, or the members that it has now if it is a map.
fn opened(call: &Call<'_>, value: &Value) -> Value {
    match value {
        Value::Map(map) => Value::Map(call.runtime.maps.members(map)),
        other => other.clone(),
    }
}

/// Go tells a key that is missing, whose fields are missing too, from one that holds nil.
fn field(call: &Call<'_>) -> Result<Value> {
    let mode = call.runtime.missing_key;
    let mut value = Some(call.any(0).clone()).filter(|value| !matches!(value, Value::Nil));
    for name in call.rest(1, Call::text)? {
        let missing = || format!("the map has no key \"{name}\", and missingkey=error is set");
        value = match &value {
            None if mode == MissingKey::Error => return Err(missing()),
            None => None,
            Some(Value::Map(map)) => match (call.runtime.maps.members(map).get(name), mode) {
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
        Ok(match (opened(call, &value).index(key).map_err(super::super::describe)?, &value) {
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

/// The most that widths, precisions and indexes can add to the text of a format and its operands.
fn padding_and_repeats(format: &str, operands: &[Value]) -> usize {
    let as_width = |operand: &Value| operand.as_int().unwrap_or(0).unsigned_abs() as usize;
    let widest = operands.iter().map(as_width).max().unwrap_or(0).min(MAX_WIDTH);
    let has_indexes = format.contains('[');
    let repeatable = operands.iter().filter(|_| has_indexes);
    let longest = repeatable.map(|operand| text(operand).len()).max().unwrap_or(0);
    let (mut total, mut rest) = (0_usize, format);
    while let Some((_, after)) = rest.split_once('%') {
        let length = after.bytes().take_while(|byte| b"+-# .0123456789*[]".contains(byte)).count();
        let flags = &after[..length];
        let numbers = flags.split(|character: char| !character.is_ascii_digit());
        let width = |digits: &str| digits.parse().unwrap_or(MAX_WIDTH).min(MAX_WIDTH);
        let written: usize = numbers.filter(|digits| !digits.is_empty()).map(width).sum();
        total = total.saturating_add(written + flags.matches('*').count() * widest + longest);
        rest = after[length..].strip_prefix('%').unwrap_or(&after[length..]);
    }
    total
}

/// The crate's `printf` differs from Go's for floats, lists and maps, so those are done here.
pub(super) fn printf(format: &str, operands: &[Value]) -> Result<String> {
    let is_plain = |value: &Value| {
        !matches!(value, Value::Float(_) | Value::List(_) | Value::Map(_) | Value::Function(_))
    };
    let (mut out, mut rest, mut left) = (String::new(), format, operands.iter());
    while let Some((before, after)) = rest.split_once('%') {
        let (flags, after) = after
            .split_at(after.bytes().take_while(|byte| b"+-# .0123456789".contains(byte)).count());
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
            ("", "s", Value::List(items)) if items.iter().all(|item| item.as_str().is_some()) => {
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
