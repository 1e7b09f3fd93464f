//! `@ytt:regexp`: Go's syntax, on the regex crate's engines.

mod pattern;

use regex_automata::Input;
use regex_automata::util::captures::Captures;
use regex_automata::util::iter::Searcher;

use self::pattern::Pattern;
use crate::diagnostics::source::error::Result;
use crate::ytt::runtime::{Args, Functions, Value, Vm};

pub(super) const FUNCTIONS: Functions = &[
    ("match", |_, args| {
        let [pattern, text] = args.exactly()?;
        Ok(Value::Bool(Pattern::get(pattern.expect_str()?)?.is_match(text.expect_bytes()?)))
    }),
    ("replace", replace),
];

fn replace(vm: &mut Vm, args: Args) -> Result<Value> {
    let [pattern, text, replacement] = args.exactly()?;
    let (pattern, text) = (Pattern::get(pattern.expect_str()?)?, text.expect_bytes()?);
    let template = if replacement.is_callable() { None } else { Some(replacement.expect_bytes()?) };
    let (mut out, mut copied) = (Vec::new(), 0);
    let (mut searcher, mut captures) = (Searcher::new(Input::new(text)), pattern.create_captures());
    while let Some(found) = searcher.advance(|input| {
        pattern.search(input, &mut captures);
        Ok(captures.get_match())
    }) {
        // Go finds the empty string between characters, not between their bytes.
        if found.is_empty() && text.get(found.start()).is_some_and(|byte| byte & 0xc0 == 0x80) {
            continue;
        }
        let capacity = out.capacity();
        out.extend_from_slice(&text[copied..found.start()]);
        copied = found.end();
        match template {
            Some(template) => expand(&pattern.names, &captures, text, template, &mut out),
            None => {
                let found = Value::string(&text[found.range()]);
                out.extend_from_slice(vm.call(replacement, &[found])?.expect_bytes()?);
            }
        }
        vm.reserve(if out.capacity() > capacity { 2 * out.capacity() } else { 0 })?;
        vm.tick()?;
    }
    out.extend_from_slice(&text[copied..]);
    Ok(Value::owned_string(out))
}

/// Writes `template`, with its `$1`, `$name`, `${name}` and `$$` replaced by groups of `text`.
fn expand(
    names: &[String],
    captures: &Captures,
    text: &[u8],
    mut template: &[u8],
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
        let group = match name.parse().ok().filter(|_| name == "0" || !name.starts_with('0')) {
            Some(number) => captures.get_group(number),
            None => names.iter().zip(captures.iter()).find_map(|it| it.1.filter(|_| it.0 == name)),
        };
        out.extend_from_slice(group.map_or(&[], |group| &text[group.range()]));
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
        .filter(|it| !it.is_empty())?;
    let rest = &text[name.len()..];
    Some((name, if braced.is_some() { rest.strip_prefix(b"}")? } else { rest }))
}
