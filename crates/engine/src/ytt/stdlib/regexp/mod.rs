//! `@ytt:regexp`: Go's syntax, on the regex crate's engines.

mod pattern;

use regex_automata::Input;
use regex_automata::util::iter::Searcher;

use self::pattern::Pattern;
use crate::diagnostics::source::error::Result;
use crate::go_regex::expand;
use crate::ytt::runtime::{Args, Functions, Value, Vm};

pub(super) const FUNCTIONS: Functions = &[
    ("match", |_, args| {
        let [pattern, text] = args.exactly()?;
        let (pattern, text) = (pattern.expect_str()?, text.expect_bytes()?);
        Ok(Value::Bool(Pattern::for_text(pattern, text)?.is_some_and(|found| found.is_match(text))))
    }),
    ("replace", replace),
];

fn replace(vm: &mut Vm, args: Args) -> Result<Value> {
    let [pattern, text, replacement] = args.exactly()?;
    let (pattern, text) = (pattern.expect_str()?, text.expect_bytes()?);
    let pattern = Pattern::for_text(pattern, text)?;
    let template = if replacement.is_callable() { None } else { Some(replacement.expect_bytes()?) };
    let Some(pattern) = pattern else { return Ok(Value::string(text)) };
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
            Some(template) => {
                let group = |index| captures.get_group(index).map(|span| &text[span.range()]);
                expand(template, &pattern.names, group, &mut out);
            }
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
