//! The YAML that Kubernetes' library prints, for Argo CD, imgpkg and kbld. Unlike ytt's, it has keys
//! in natural order and folds long strings.

use std::cmp::Ordering;

use serde_json::Value as Json;

use super::convert::to_yaml;

const WIDTH: usize = 80;
const STEP: usize = 2;

pub(crate) fn marshal(value: &Json) -> Result<String, String> {
    let mut out = String::new();
    write(value, if is_block(value) { 0 } else { STEP }, &mut out)?;
    Ok(out)
}

fn is_block(value: &Json) -> bool {
    value.as_array().is_some_and(|items| !items.is_empty())
        || value.as_object().is_some_and(|members| !members.is_empty())
}

/// Writes `value` from the current column to the end of its last line. Its other lines start at
/// `indent`.
fn write(value: &Json, indent: usize, out: &mut String) -> Result<(), String> {
    let start_line = |is_first: bool, out: &mut String| {
        out.push_str(&" ".repeat(if is_first { 0 } else { indent }));
    };
    match value {
        Json::Array(items) if is_block(value) => {
            for (at, item) in items.iter().enumerate() {
                start_line(at == 0, out);
                out.push_str("- ");
                write(item, indent + STEP, out)?;
            }
        }
        Json::Object(members) if is_block(value) => {
            let mut members: Vec<_> = members.iter().collect();
            members.sort_by(|(a, _), (b, _)| natural_order(a, b));
            for (at, (key, member)) in members.into_iter().enumerate() {
                if key.contains('\n') || key.len() > 128 {
                    return Err("a key that is long, or has a line break, is not supported".into());
                }
                start_line(at == 0, out);
                out.push_str(to_yaml(&key.as_str().into()).trim_end());
                let inner =
                    if member.is_array() && is_block(member) { indent } else { indent + STEP };
                out.push(':');
                out.push_str(&if is_block(member) {
                    format!("\n{:inner$}", "")
                } else {
                    " ".into()
                });
                write(member, inner, out)?;
            }
        }
        _ => scalar(value, indent, out),
    }
    Ok(())
}

fn scalar(value: &Json, indent: usize, out: &mut String) {
    // The value passes through JSON text, where a whole float becomes an integer.
    let whole = value
        .as_f64()
        .filter(|number| value.is_f64() && number.fract() == 0.0 && number.abs() < 9e18);
    let printed = to_yaml(&whole.map_or_else(|| value.clone(), |number| (number as i64).into()));
    if printed.starts_with('|') {
        let deeper = " ".repeat(indent - STEP);
        for (at, line) in printed.split_inclusive('\n').enumerate() {
            out.extend([if at > 0 && line != "\n" { &deeper } else { "" }, line]);
        }
        return;
    }
    let characters: Vec<char> = printed.chars().collect();
    let (is_quoted, is_escaped) = (printed.starts_with(['"', '\'']), printed.starts_with('"'));
    let mut column = out.rsplit('\n').next().unwrap_or_default().chars().count();
    for (at, &character) in characters.iter().enumerate() {
        let is_space = |at: usize| characters.get(at) == Some(&' ');
        let is_at_an_end = is_quoted && (at == 1 || at + 3 == characters.len());
        let folds = character == ' ' && column > WIDTH && !is_at_an_end && !is_space(at - 1);
        if folds && (is_escaped || !is_space(at + 1)) {
            // A backslash keeps a space at the start of the next line.
            let escape = if is_space(at + 1) { "\\" } else { "" };
            out.push_str(&format!("\n{:indent$}{escape}", ""));
            column = indent + escape.len();
        } else {
            out.push(character);
            column += 1;
        }
    }
}

/// Runs of digits compare as numbers. Letters come after everything else.
fn natural_order(a: &str, b: &str) -> Ordering {
    let mut differences = a.char_indices().zip(b.chars()).filter(|((_, a), b)| a != b);
    let Some(((at, first), second)) = differences.next() else { return a.len().cmp(&b.len()) };
    if first.is_alphabetic() || second.is_alphabetic() {
        return (first.is_alphabetic(), first).cmp(&(second.is_alphabetic(), second));
    }
    let start = a[..at].trim_end_matches(|char: char| char.is_ascii_digit()).len();
    let number = |text: &str| {
        let digits = &text[start..][..text[start..].bytes().take_while(u8::is_ascii_digit).count()];
        (digits.parse::<u128>().unwrap_or_default(), digits.len())
    };
    number(a).cmp(&number(b)).then(first.cmp(&second))
}
