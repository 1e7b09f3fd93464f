//! `@ytt:regexp`: Go's syntax, on the regex crate.

mod syntax;

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;
use regex::bytes::{Captures, Regex, RegexBuilder};

use crate::source::error::{Error, Result};
use crate::ytt::runtime::{Args, Functions, Inspect, Value, Vm};

const KEPT_PATTERNS: usize = 64;

struct Pattern {
    regex: Regex,
    /// Of each group. An unnamed one's is empty.
    names: Vec<String>,
}

pub(super) const FUNCTIONS: Functions = &[
    ("match", |_, args| {
        let [pattern, text] = args.exactly()?;
        Ok(Value::new_bool(compile(pattern.expect_str()?)?.regex.is_match(text.expect_bytes()?)))
    }),
    ("replace", replace),
];

fn replace<'v>(vm: &mut Vm<'v, '_>, args: Args<'v, '_>) -> Result<Value<'v>> {
    let [pattern, text, replacement] = args.exactly()?;
    let (pattern, text) = (compile(pattern.expect_str()?)?, text.expect_bytes()?);
    let template = if replacement.is_callable() { None } else { Some(replacement.expect_bytes()?) };
    let (mut out, mut copied) = (Vec::new(), 0);
    for captures in pattern.regex.captures_iter(text) {
        let found = captures.get_match();
        // Go finds the empty string between characters, not between their bytes.
        if found.is_empty() && text.get(found.start()).is_some_and(|byte| byte & 0xc0 == 0x80) {
            continue;
        }
        let capacity = out.capacity();
        out.extend_from_slice(&text[copied..found.start()]);
        copied = found.end();
        match template {
            Some(template) => pattern.expand(&captures, template, &mut out),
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

impl Pattern {
    /// Writes `template`, with its `$1`, `$name`, `${name}` and `$$` replaced.
    fn expand(&self, captures: &Captures, mut template: &[u8], out: &mut Vec<u8>) {
        while let Some(dollar) = memchr::memchr(b'$', template) {
            out.extend_from_slice(&template[..dollar]);
            template = &template[dollar + 1..];
            let Some((name, rest)) = reference(template) else {
                out.push(b'$');
                template = template.strip_prefix(b"$").unwrap_or(template);
                continue;
            };
            template = rest;
            let group = match name.parse().ok().filter(|_| name == "0" || !name.starts_with('0')) {
                Some(number) => captures.get(number),
                None => self
                    .names
                    .iter()
                    .zip(captures.iter())
                    .find_map(|it| it.1.filter(|_| it.0 == name)),
            };
            out.extend(group.iter().flat_map(|group| group.as_bytes()));
        }
        out.extend_from_slice(template);
    }
}

/// The name at the start of what follows a `$`, and the rest.
fn reference(text: &[u8]) -> Option<(&str, &[u8])> {
    let braced = text.strip_prefix(b"{");
    let text = braced.unwrap_or(text);
    let valid = text.utf8_chunks().next()?.valid();
    let name = valid
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .next()
        .filter(|it| !it.is_empty())?;
    let rest = &text[name.len()..];
    Some((name, if braced.is_some() { rest.strip_prefix(b"}")? } else { rest }))
}

/// Compiling costs far more than matching, so recent patterns are kept.
fn compile(pattern: &str) -> Result<Rc<Pattern>> {
    thread_local! {
        static COMPILED: RefCell<HashMap<String, Rc<Pattern>>> = RefCell::default();
    }
    COMPILED.with_borrow_mut(|compiled| {
        if let Some(regex) = compiled.get(pattern) {
            return Ok(regex.clone());
        }
        let (translated, names) = syntax::translate(pattern)?;
        let regex = RegexBuilder::new(&translated).octal(true).build().map_err(|error| {
            let text = error.to_string();
            let cause = text.rsplit("error: ").next().unwrap_or_default();
            Error::new(format!("error parsing regexp: {cause}: `{pattern}`"))
        })?;
        if compiled.len() == KEPT_PATTERNS {
            compiled.clear();
        }
        Ok(compiled.entry(pattern.to_owned()).or_insert(Rc::new(Pattern { regex, names })).clone())
    })
}
