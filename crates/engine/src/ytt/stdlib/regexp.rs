//! `@ytt:regexp`: Go's syntax, on the regex crate.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;
use regex::bytes::{Regex, RegexBuilder};

use crate::ytt::error::{Error, Result, fail};
use crate::ytt::runtime::{Args, Functions, Inspect, Value, Vm};

const KEPT_PATTERNS: usize = 64;

pub(super) const FUNCTIONS: Functions = &[
    ("match", |_, args| {
        let [pattern, text] = args.exactly()?;
        Ok(Value::new_bool(compile(pattern.expect_str()?)?.is_match(text.expect_bytes()?)))
    }),
    ("replace", replace),
];

fn replace<'v>(vm: &mut Vm<'v, '_>, args: Args<'v, '_>) -> Result<Value<'v>> {
    let [pattern, text, replacement] = args.exactly()?;
    let (regex, text) = (compile(pattern.expect_str()?)?, text.expect_bytes()?);
    let template = if replacement.is_callable() { None } else { Some(replacement.expect_bytes()?) };
    let (mut out, mut copied) = (Vec::new(), 0);
    for captures in regex.captures_iter(text) {
        let found = captures.get_match();
        // Go finds the empty string between characters, not between their bytes.
        if found.is_empty() && text.get(found.start()).is_some_and(|byte| byte & 0xc0 == 0x80) {
            continue;
        }
        let capacity = out.capacity();
        out.extend_from_slice(&text[copied..found.start()]);
        copied = found.end();
        match template {
            Some(template) => captures.expand(template, &mut out),
            None => {
                let found = vm.string(found.as_bytes());
                out.extend_from_slice(vm.call(replacement, &[found])?.expect_bytes()?);
            }
        }
        vm.reserve(if out.capacity() > capacity { 2 * out.capacity() } else { 0 })?;
        vm.tick()?;
    }
    out.extend_from_slice(&text[copied..]);
    Ok(vm.string(&out))
}

/// Compiling costs far more than matching, so recent patterns are kept.
fn compile(pattern: &str) -> Result<Rc<Regex>> {
    thread_local! {
        static COMPILED: RefCell<HashMap<String, Rc<Regex>>> = RefCell::default();
    }
    COMPILED.with_borrow_mut(|compiled| {
        if let Some(regex) = compiled.get(pattern) {
            return Ok(regex.clone());
        }
        let regex =
            RegexBuilder::new(&translate(pattern)?).octal(true).build().map_err(|error| {
                let text = error.to_string();
                let cause = text.rsplit("error: ").next().unwrap_or_default();
                Error::new(format!("error parsing regexp: {cause}: `{pattern}`"))
            })?;
        if compiled.len() == KEPT_PATTERNS {
            compiled.clear();
        }
        Ok(compiled.entry(pattern.to_owned()).or_insert(Rc::new(regex)).clone())
    })
}

/// Rewrites what the two syntaxes read differently: Go's `\d`, `\s`, `\w` and `\b` are ASCII, it
/// has `\Q...\E`, and it takes as themselves many characters that are operators here.
fn translate(pattern: &str) -> Result<String> {
    let mut out = String::with_capacity(pattern.len() + 16);
    let mut rest = pattern;
    while let Some(c) = next(&mut rest) {
        match c {
            '\\' if rest.starts_with('Q') => {
                let (literal, after) = rest[1..].split_once("\\E").unwrap_or((&rest[1..], ""));
                out += &regex::escape(literal);
                rest = after;
            }
            '\\' => out += &escape_sequence(&mut rest)?,
            '[' => class(&mut rest, &mut out)?,
            '{' => match rest.split_once('}').filter(|(counts, _)| is_repetition(counts)) {
                Some((counts, after)) => {
                    out.extend(["{", counts, "}"]);
                    rest = after;
                }
                None => out += r"\{",
            },
            other => out.push(other),
        }
    }
    Ok(out)
}

fn next(rest: &mut &str) -> Option<char> {
    let mut chars = rest.chars();
    let next = chars.next();
    *rest = chars.as_str();
    next
}

fn is_repetition(counts: &str) -> bool {
    let is_count = |count: &str| {
        count.bytes().all(|it| it.is_ascii_digit()) && (count == "0" || !count.starts_with('0'))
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
        ('0'..='7', _) => rest.bytes().take(2).take_while(|it| matches!(it, b'0'..=b'7')).count(),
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

fn literal(c: char) -> String {
    format!(r"\x{{{:x}}}", u32::from(c))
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
