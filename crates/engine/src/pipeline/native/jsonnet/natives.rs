//! The functions that `library.libsonnet` calls. Each has one argument.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use rsjsonnet_lang::program::{Program, Value};

use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::pipeline::config::Config;
use crate::pipeline::context::Context;
use crate::pipeline::stream::Stream;
use crate::yaml::{read_json, to_json};

const NAMES: [&str; 9] = [
    "hasTime",
    "fits",
    "withGoNumbers",
    "withGoEscapes",
    "conversions",
    "trimmed",
    "lowerCase",
    "withoutRepeatedKeys",
    "yamlAsJson",
];
/// About what an array's item takes, with its value.
const ITEM_BYTES: usize = 64;

pub(super) fn register(program: &mut Program<'_>) {
    let parameter = program.intern_str("value");
    for name in NAMES {
        program.register_native_func(program.intern_str(name), &[parameter]);
    }
}

pub(super) fn call<'p>(
    program: &mut Program<'p>,
    name: &str,
    argument: &Value<'p>,
    context: &Context<'_>,
) -> Result<Value<'p>> {
    match (name, argument.to_string()) {
        ("hasTime", _) => context.deadline.check().map(|()| Value::bool(true)),
        ("fits", _) => {
            let limit = context.config.limits.memory / ITEM_BYTES;
            if argument.as_number().is_some_and(|count| count > limit as f64) {
                return Err(Diagnostic::new(Code::Limit, format!("more than {limit} items"))
                    .hint("the operator can raise --max-render-memory"));
            }
            Ok(Value::bool(true))
        }
        ("withGoNumbers", Some(text)) => Ok(Value::string(&with_go_numbers(&text))),
        ("conversions", Some(format)) => {
            let named = conversions(&format).into_iter();
            let fields: Vec<_> =
                named.map(|(key, conversion)| (program.intern_str(&key), conversion)).collect();
            Ok(program.make_object(&fields))
        }
        ("withGoEscapes", Some(text)) => Ok(Value::string(&with_go_escapes(&text))),
        ("trimmed", Some(text)) => Ok(Value::string(text.trim())),
        ("lowerCase", Some(text)) => Ok(Value::string(&text.to_lowercase())),
        ("withoutRepeatedKeys", Some(text)) => {
            Ok(Value::string(&read_json(text.as_bytes()).map_or(text, |json| json.to_string())))
        }
        ("yamlAsJson", Some(text)) => Ok(Value::string(&yaml_as_json(&text, context.config)?)),
        _ => refuse!(Template, "expected a string"),
    }
}

/// JSON, or text like it, with each number as go-jsonnet prints it: a whole one with all of its
/// digits, and a fraction as `%.17g`.
pub(super) fn with_go_numbers(text: &str) -> String {
    static STRING_OR_NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""(?:[^"\\]|\\.)*"|(?:^|[ \[])-?([0-9]+\.[0-9]+|[0-9]{16,})"#)
            .expect("it is valid")
    });
    let respell = |found: &Captures<'_>| {
        let digits = found.get(1).map_or("", |digits| digits.as_str());
        let before = &found[0][..found[0].len() - digits.len()];
        before.to_owned() + &digits.parse().map(go_number).unwrap_or_default()
    };
    STRING_OR_NUMBER.replace_all(text, respell).into_owned()
}

fn go_number(number: f64) -> String {
    if number.fract() == 0.0 {
        return format!("{number:.0}");
    }
    let trimmed = |digits: &str| digits.trim_end_matches('0').trim_end_matches('.').to_owned();
    let scientific = format!("{number:.16e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or_default();
    match exponent.parse::<i32>().unwrap_or_default() {
        exponent @ ..-4 => format!("{}e-{:02}", trimmed(digits), -exponent),
        exponent => trimmed(&format!("{number:.*}", (16 - exponent) as usize)),
    }
}

/// JSON with the escapes of Go's encoder: none for U+007F to U+009F, and one for each line separator.
fn with_go_escapes(json: &str) -> String {
    static ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\\\|\\u00([789][0-9a-f])").expect("it is valid"));
    let unescape = |found: &Captures<'_>| {
        let code = found.get(1).and_then(|digits| u8::from_str_radix(digits.as_str(), 16).ok());
        code.map_or_else(|| found[0].to_owned(), |code| char::from(code).into())
    };
    ESCAPE.replace_all(json, unescape).replace('\u{2028}', r"\u2028").replace('\u{2029}', r"\u2029")
}

/// How a format prints each value: `"s"` for `%s`, the number of decimals for `%f`, and else null.
/// The keys are `#0`, `#1` and so on, or `(name`. A name that is printed in two ways gets null.
fn conversions<'p>(format: &str) -> Vec<(String, Value<'p>)> {
    static CONVERSION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?s)%(\([^)]*\))?[-#0 +]*(\*|[0-9]*)(?:\.(\*|[0-9]*))?[hlL]?(.)")
            .expect("it is valid")
    });
    #[derive(Clone, Copy, PartialEq)]
    enum Conversion {
        Text,
        Decimals(u8),
        Other,
    }
    let (mut found, mut index) = (std::collections::BTreeMap::new(), 0);
    for parts in CONVERSION.captures_iter(format) {
        let precision = parts.get(3).map(|digits| digits.as_str());
        index += usize::from(&parts[2] == "*") + usize::from(precision == Some("*"));
        let conversion = match (&parts[4], precision) {
            ("%", _) => continue,
            ("s", _) => Conversion::Text,
            ("f" | "F", None) => Conversion::Decimals(6),
            ("f" | "F", Some("")) => Conversion::Decimals(0),
            ("f" | "F", Some(digits)) => {
                digits.parse().map_or(Conversion::Other, Conversion::Decimals)
            }
            _ => Conversion::Other,
        };
        let name = parts.get(1).map(|name| name.as_str().trim_end_matches(')').to_owned());
        let known = found.entry(name.unwrap_or_else(|| format!("#{index}"))).or_insert(conversion);
        if *known != conversion {
            *known = Conversion::Other;
        }
        index += 1;
    }
    let as_value = |conversion| match conversion {
        Conversion::Text => Value::string("s"),
        Conversion::Decimals(count) => Value::number(count.into()),
        Conversion::Other => Value::null(),
    };
    found.into_iter().map(|(key, conversion)| (key, as_value(conversion))).collect()
}

/// go-jsonnet reads YAML 1.1, and gives an array for any text with a line of `---`.
fn yaml_as_json(text: &str, config: &Config) -> Result<String> {
    let (mut pieces, mut is_stream) = (vec![String::new()], false);
    for line in text.lines() {
        let is_separator = line.trim_end() == "---";
        is_stream |= is_separator;
        match pieces.last_mut() {
            Some(piece) if !is_separator || piece.is_empty() => piece.extend([line, "\n"]),
            _ => pieces.push(String::new()),
        }
    }
    let convert = |piece: String| {
        let stream = Stream::parse_resolved("the text", piece, config)?;
        stream.check_size(config)?;
        Ok(stream.values().next().map_or(Ok("null".into()), to_json)?)
    };
    let documents = pieces.into_iter().filter(|piece| !piece.is_empty()).map(convert);
    let documents = documents.collect::<Result<Vec<String>>>().map_err(|error| {
        Diagnostic::new(error.code, format!("std.parseYaml: {error}")).because(Code::Template)
    })?;
    let joined = documents.join(",");
    Ok(if is_stream { format!("[{joined}]") } else { joined })
}
