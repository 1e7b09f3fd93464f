//! Go's regular expressions in the regex crate's syntax.

use crate::diagnostics::source::error::{Result, fail};

/// Rewrites what the two syntaxes read differently: Go's `\d`, `\s`, `\w` and `\b` are ASCII, it
/// has `\Q...\E`, and it takes as themselves many characters that are operators here.
///
/// Go lets groups share a name, so their names are taken out and returned, one for each group.
pub(crate) fn translate(pattern: &str) -> Result<(String, Vec<String>)> {
    let mut names = vec![String::new()];
    let mut out = String::with_capacity(pattern.len() + 16);
    let mut rest = pattern;
    let mut follows_repetition = false;
    while !rest.is_empty() {
        let repetition = repetition(&mut rest)?;
        if std::mem::replace(&mut follows_repetition, repetition.is_some()) && repetition.is_some()
        {
            fail!("error parsing regexp: invalid nested repetition operator: `{pattern}`");
        }
        if let Some(repetition) = repetition {
            out += repetition;
            continue;
        }
        let Some(c) = next(&mut rest) else { break };
        match c {
            '(' if !rest.starts_with('?') || rest.starts_with("?P<") || rest.starts_with("?<") => {
                names.push(group_name(&mut rest)?.into());
                out.push('(');
            }
            '(' => {
                let length = rest.find([':', ')']).unwrap_or(rest.len());
                if !rest[1..length].chars().all(|flag| "imsU-".contains(flag)) {
                    fail!("error parsing regexp: invalid or unsupported Perl syntax: `{pattern}`");
                }
                out.extend(["(", &rest[..length]]);
                rest = &rest[length..];
            }
            '\\' if rest.starts_with('Q') => {
                let (literal, after) = rest[1..].split_once("\\E").unwrap_or((&rest[1..], ""));
                out += &regex::escape(literal);
                rest = after;
            }
            '\\' => out += &escape_sequence(&mut rest)?,
            '[' => class(&mut rest, &mut out)?,
            '{' => out += r"\{",
            other => out.push(other),
        }
    }
    Ok((out, names))
}

fn group_name<'a>(rest: &mut &'a str) -> Result<&'a str> {
    let Some(named) = rest.strip_prefix("?P<").or(rest.strip_prefix("?<")) else { return Ok("") };
    let is_name =
        |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let Some((name, after)) =
        named.split_once('>').filter(|(name, _)| !name.is_empty() && is_name(name))
    else {
        fail!("error parsing regexp: invalid named capture: `({rest}`");
    };
    *rest = after;
    Ok(name)
}

pub(crate) fn next(rest: &mut &str) -> Option<char> {
    let mut chars = rest.chars();
    let next = chars.next();
    *rest = chars.as_str();
    next
}

/// Takes the operator that `rest` starts with, such as `*`, `+?` or `{2,3}`.
fn repetition<'a>(rest: &mut &'a str) -> Result<Option<&'a str>> {
    let counts = rest.strip_prefix('{').and_then(|after| after.split_once('}'));
    let length = match counts.filter(|(counts, _)| is_repetition(counts)) {
        Some((counts, _)) => {
            let is_large =
                |count: &str| count.len() > 4 || count.parse().is_ok_and(|count: u32| count > 1000);
            if counts.split(',').any(is_large) {
                fail!("error parsing regexp: invalid repeat count: `{{{counts}}}`");
            }
            counts.len() + 2
        }
        None if rest.starts_with(['*', '+', '?']) => 1,
        None => return Ok(None),
    };
    let operator;
    (operator, *rest) = rest.split_at(length + usize::from(rest[length..].starts_with('?')));
    Ok(Some(operator))
}

fn is_repetition(counts: &str) -> bool {
    let is_count = |count: &str| {
        count.bytes().all(|byte| byte.is_ascii_digit()) && (count == "0" || !count.starts_with('0'))
    };
    let (least, most) = counts.split_once(',').unwrap_or((counts, ""));
    !least.is_empty() && is_count(least) && is_count(most)
}

/// What follows a backslash.
fn escape_sequence(rest: &mut &str) -> Result<String> {
    let Some(c) = next(rest) else {
        fail!("error parsing regexp: trailing backslash at end of expression")
    };
    let length = match (c, rest.find('}')) {
        ('p' | 'P' | 'x', Some(close)) if rest.starts_with('{') => close + 1,
        ('p' | 'P', _) => 1,
        ('x', _) => 2,
        ('0'..='7', _) => {
            rest.bytes().take(2).take_while(|byte| matches!(byte, b'0'..=b'7')).count()
        }
        _ => 0,
    };
    let argument;
    (argument, *rest) = rest.split_at_checked(length).unwrap_or((rest, ""));
    Ok(match c {
        'd' => "[0-9]".into(),
        'D' => "[^0-9]".into(),
        's' => r"[\t\n\f\r ]".into(),
        'S' => r"[^\t\n\f\r ]".into(),
        'w' => "[0-9A-Za-z_]".into(),
        'W' => "[^0-9A-Za-z_]".into(),
        'b' | 'B' => format!(r"(?-u:\{c})"),
        'p' if argument.starts_with("{^") => format!(r"\P{{{}", &argument[2..]),
        'P' if argument.starts_with("{^") => format!(r"\p{{{}", &argument[2..]),
        'a' | 'f' | 'n' | 'r' | 't' | 'v' | 'A' | 'z' | 'p' | 'P' | 'x' | '0' => {
            format!(r"\{c}{argument}")
        }
        '1'..='7' if !argument.is_empty() => format!(r"\{c}{argument}"),
        _ if c.is_ascii() && !c.is_ascii_alphanumeric() => literal(c),
        _ => fail!("error parsing regexp: invalid escape sequence: `\\{c}`"),
    })
}

pub(crate) fn literal(c: char) -> String {
    if c.is_ascii_alphanumeric() { c.into() } else { format!(r"\x{{{:x}}}", u32::from(c)) }
}

/// What follows a `[`.
fn class(rest: &mut &str, out: &mut String) -> Result<()> {
    out.push('[');
    if rest.starts_with('^') {
        out.extend(next(rest));
    }
    let member = |rest: &mut &str| match next(rest) {
        Some('\\') => escape_sequence(rest),
        Some(c) => Ok(literal(c)),
        None => fail!("error parsing regexp: missing closing ]"),
    };
    loop {
        let named = rest.strip_prefix("[:").and_then(|named| named.split_once(":]"));
        if let Some((name, after)) = named {
            out.extend(["[:", name, ":]"]);
            *rest = after;
        } else {
            let first = member(rest)?;
            *out += &first;
            let is_set =
                first.starts_with(['[', '(']) || first.to_ascii_lowercase().starts_with(r"\p");
            if !is_set && rest.starts_with('-') && !rest.starts_with("-]") {
                out.extend(next(rest));
                *out += &member(rest)?;
            }
        }
        if rest.starts_with(']') {
            out.extend(next(rest));
            return Ok(());
        }
    }
}

/// Writes `template` with its `$1`, `$name`, `${name}` and `$$` replaced, as Go does. `names` are
/// from [`translate`], and `group` gives the text of a group by its number.
pub(crate) fn expand<'t>(
    mut template: &[u8],
    names: &[String],
    group: impl Fn(usize) -> Option<&'t [u8]>,
    out: &mut Vec<u8>,
) {
    while let Some(dollar) = memchr::memchr(b'$', template) {
        out.extend_from_slice(&template[..dollar]);
        template = &template[dollar + 1..];
        let Some((name, rest)) = reference(template) else {
            out.push(b'$');
            template = template.strip_prefix(b"$").unwrap_or(template);
            continue;
        };
        template = rest;
        let text = match name.parse().ok().filter(|_| name == "0" || !name.starts_with('0')) {
            Some(number) => group(number),
            None => (0..names.len()).filter(|index| names[*index] == name).find_map(&group),
        };
        out.extend_from_slice(text.unwrap_or_default());
    }
    out.extend_from_slice(template);
}

/// The name at the start of what follows a `$`, and the rest.
fn reference(text: &[u8]) -> Option<(&str, &[u8])> {
    let braced = text.strip_prefix(b"{");
    let text = braced.unwrap_or(text);
    let valid = text.utf8_chunks().next()?.valid();
    let name = valid
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .next()
        .filter(|name| !name.is_empty())?;
    let rest = &text[name.len()..];
    Some((name, if braced.is_some() { rest.strip_prefix(b"}")? } else { rest }))
}
