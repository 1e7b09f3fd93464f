//! Kubernetes' JSONPath templates, which are not the JSONPath of RFC 9535 that crates implement.

use foldhash::HashMap;
use serde_json::Value as Json;

use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::secrets::Stored;
use crate::yaml::{Value, from_json, to_json};

const MAX_MATCHES: usize = 100_000;
const MAX_NESTED_RANGES: usize = 16;

enum Part<'t> {
    Text(String),
    Select(&'t str),
    Range(&'t str, Vec<Part<'t>>),
}

/// `template` with each `{expression}` replaced by its matches, separated by spaces.
/// Stops early, with a result longer than `limit`, rather than grow without bound.
pub(super) fn execute(template: &str, json: &Json, limit: usize) -> Result<String> {
    let (root, mut sources) = (from_json(json), Sources::default());
    add_sources(&root, json, &mut sources);
    let mut printer = Printer { out: Vec::new(), limit, matches_left: MAX_MATCHES, sources };
    printer.print(&parse(template)?, &root)?;
    Ok(String::from_utf8_lossy(&printer.out).into_owned())
}

/// The JSON that each node was read from, which has the digits of its numbers.
type Sources<'j> = HashMap<*const Value, &'j Json>;

fn add_sources<'j>(value: &Value, json: &'j Json, sources: &mut Sources<'j>) {
    sources.insert(std::ptr::from_ref(value), json);
    for (index, item) in value.items().iter().enumerate() {
        let inner = item.key.as_str().map_or_else(|| &json[index], |key| &json[key]);
        add_sources(&item.value, inner, sources);
    }
}

fn parse(template: &str) -> Result<Vec<Part<'_>>> {
    let (mut parts, mut open_ranges) = (Vec::new(), Vec::new());
    let mut rest = template;
    while let Some((text, after)) = rest.split_once('{') {
        let (action, after) = until(after, '}').ok_or_else(|| unsupported(template))?;
        parts.push(Part::Text(text.into()));
        let action = action.trim();
        if let Some(literal) = unquoted(action) {
            let text = literal.replace("\\n", "\n").replace("\\t", "\t").replace("\\\"", "\"");
            parts.push(Part::Text(text));
        } else if let Some(expression) = action.strip_prefix("range ") {
            if open_ranges.len() == MAX_NESTED_RANGES {
                refuse!(Template, "jsonPath: ranges are nested more than {MAX_NESTED_RANGES} deep");
            }
            open_ranges.push((expression.trim(), std::mem::take(&mut parts)));
        } else if action == "end" {
            let Some((expression, outer)) = open_ranges.pop() else {
                refuse!(Template, "jsonPath: an {{end}} has no range")
            };
            let body = std::mem::replace(&mut parts, outer);
            parts.push(Part::Range(expression, body));
        } else {
            parts.push(Part::Select(action));
        }
        rest = after;
    }
    if !open_ranges.is_empty() {
        refuse!(Template, "jsonPath: a range has no {{end}}");
    }
    parts.push(Part::Text(rest.into()));
    Ok(parts)
}

struct Printer<'j> {
    sources: Sources<'j>,
    out: Vec<u8>,
    limit: usize,
    /// Ranges within ranges multiply, even if they print nothing.
    matches_left: usize,
}

impl Printer<'_> {
    fn print(&mut self, parts: &[Part<'_>], current: &Value) -> Result<()> {
        for part in parts {
            match part {
                _ if self.out.len() > self.limit => break,
                Part::Text(text) => self.out.extend(text.bytes()),
                Part::Select(expression) => {
                    for (index, value) in self.require(expression, current)?.iter().enumerate() {
                        if self.out.len() > self.limit {
                            break;
                        }
                        self.out.extend((index > 0).then_some(b' '));
                        self.out.extend(match self.sources.get(&std::ptr::from_ref(*value)) {
                            Some(json) => Stored::from_json(json).text()?,
                            None => to_text(value)?,
                        });
                    }
                }
                Part::Range(expression, body) => {
                    let items = self.matches(expression, current)?;
                    if items.is_empty() {
                        // A list may be empty, but it has to be there.
                        let list = expression.rsplit_once('[').map_or(*expression, |it| it.0);
                        self.require(list.trim_end_matches(".*"), current)?;
                    }
                    items.into_iter().try_for_each(|item| self.print(body, item))?;
                }
            }
        }
        Ok(())
    }

    fn matches<'v>(&mut self, expression: &str, current: &'v Value) -> Result<Vec<&'v Value>> {
        let found = select(expression, current)?;
        self.matches_left = self.matches_left.checked_sub(found.len()).ok_or_else(too_many)?;
        Ok(found)
    }

    fn require<'v>(&mut self, expression: &str, current: &'v Value) -> Result<Vec<&'v Value>> {
        match self.matches(expression, current)? {
            none if none.is_empty() => {
                refuse!(Template, "jsonPath: nothing matches {{{expression}}}")
            }
            found => Ok(found),
        }
    }
}

fn select<'v>(expression: &str, root: &'v Value) -> Result<Vec<&'v Value>> {
    let mut found = vec![root];
    let mut rest = expression.strip_prefix(['$', '@']).unwrap_or(expression);
    while !rest.is_empty() {
        if let Some(after) = rest.strip_prefix('[') {
            let (subscript, after) = until(after, ']').ok_or_else(|| unsupported(expression))?;
            let mut matches = Vec::new();
            for member in union_members(subscript) {
                for value in &found {
                    matches.extend(subscripted(member.trim(), value)?);
                    if matches.len() > MAX_MATCHES {
                        return Err(too_many());
                    }
                }
            }
            found = matches;
            rest = after;
        } else if rest.starts_with("..") {
            let mut at = 0;
            while at < found.len().min(MAX_MATCHES) {
                found.extend(children(found[at]).filter(|child| child.is_collection()));
                at += 1;
            }
            rest = &rest[1..];
        } else {
            let (name, after) =
                field(rest.strip_prefix('.').ok_or_else(|| unsupported(expression))?);
            found = match name.as_str() {
                "" => found,
                "*" => found.into_iter().flat_map(children).collect(),
                name => found.into_iter().filter_map(|value| value.get(name)).collect(),
            };
            rest = after;
        }
        if found.len() > MAX_MATCHES {
            return Err(too_many());
        }
    }
    Ok(found)
}

fn union_members(mut subscript: &str) -> Vec<&str> {
    let mut members = Vec::new();
    while let Some((member, rest)) = until(subscript, ',') {
        members.push(member);
        subscript = rest;
    }
    members.push(subscript);
    members
}

fn subscripted<'v>(subscript: &str, value: &'v Value) -> Result<Vec<&'v Value>> {
    if let Some(key) = unquoted(subscript) {
        return Ok(value.get(&key.replace("\\.", ".")).into_iter().collect());
    }
    let items: Vec<&Value> = children(value).collect();
    if let Some(test) = subscript.strip_prefix("?(").and_then(|rest| rest.strip_suffix(')')) {
        let equal = test.split_once("==").map(|sides| (sides, true));
        let comparison = equal.or_else(|| test.split_once("!=").map(|sides| (sides, false)));
        if test.contains("?(") {
            return Err(unsupported(subscript));
        }
        let mut kept = Vec::new();
        for item in items {
            let left = select(comparison.map_or(test, |((left, _), _)| left).trim(), item)?;
            let Some(left) = left.first().map(|left| to_text(left)).transpose()? else { continue };
            let holds = comparison.is_none_or(|((_, right), wanted)| {
                (left == unquoted(right.trim()).unwrap_or(right.trim()).as_bytes()) == wanted
            });
            kept.extend(holds.then_some(item));
        }
        return Ok(kept);
    }
    let index = |text: &str, default: usize| match text.trim().parse::<isize>() {
        Ok(index) if index < 0 => Ok(items.len().checked_add_signed(index).unwrap_or(usize::MAX)),
        Ok(index) => Ok(index.unsigned_abs()),
        Err(_) if text.is_empty() => Ok(default),
        Err(_) => Err(unsupported(subscript)),
    };
    let (range, step) = match subscript.split(':').collect::<Vec<_>>()[..] {
        ["*"] => (0..items.len(), "1"),
        [at] => (index(at, 0).map(|at| at..at.saturating_add(1))?, "1"),
        [start, end] | [start, end, ""] => (index(start, 0)?..index(end, items.len())?, "1"),
        [start, end, step] => (index(start, 0)?..index(end, items.len())?, step),
        _ => return Err(unsupported(subscript)),
    };
    let Ok(step @ 1..) = step.trim().parse() else { return Err(unsupported(subscript)) };
    Ok(items.get(range).unwrap_or_default().iter().copied().step_by(step).collect())
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    value.items().iter().map(|item| &item.value)
}

/// A field's name, in which `\.` is a dot, and what follows it.
fn field(text: &str) -> (String, &str) {
    let ends = |(at, it): &(usize, char)| matches!(it, '.' | '[') && !text[..*at].ends_with('\\');
    let end = text.char_indices().find(ends).map_or(text.len(), |(at, _)| at);
    (text[..end].replace('\\', ""), &text[end..])
}

/// Splits at the first `close` outside quotes.
fn until(text: &str, close: char) -> Option<(&str, &str)> {
    let mut quote = None;
    let (at, _) = text.char_indices().find(|&(at, character)| {
        match quote {
            Some(open) if open == character && !text[..at].ends_with('\\') => quote = None,
            None if matches!(character, '"' | '\'') => quote = Some(character),
            _ => {}
        }
        quote.is_none() && character == close
    })?;
    Some((&text[..at], &text[at + 1..]))
}

fn unquoted(text: &str) -> Option<&str> {
    ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
}

fn too_many() -> Diagnostic {
    Diagnostic::new(Code::Limit, format!("jsonPath: more than {MAX_MATCHES} matches"))
}

fn unsupported(text: &str) -> Diagnostic {
    Diagnostic::new(Code::Template, format!("jsonPath: cannot read '{text}'")).hint(
        "fields, indexes, slices, unions, *, .., range and filters with == or != are supported",
    )
}

/// A string as it is, and anything else as JSON.
pub(super) fn to_text(value: &Value) -> Result<Vec<u8>> {
    match value.as_bytes() {
        Some(text) => Ok(text.to_vec()),
        None => Ok(to_json(value)?.into_bytes()),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn selects_as_kubectl_does() {
        let root = serde_json::json!({
            "user": "ada", "a.b": 1, "x-y": {"z": true},
            "hosts": [{"name": "a", "port": 1}, {"name": "b", "port": 2}],
        });
        for (template, expected) in [
            ("{.user}{':'}{.hosts[0].port}", Some("ada:1")),
            ("u={$.user}", Some("u=ada")),
            (r"{.a\.b} {['a.b']}", Some("1 1")),
            ("{.x-y}", Some(r#"{"z":true}"#)),
            ("{.hosts[*].name}", Some("a b")),
            ("{.hosts[-1].name}{.hosts[:1].name}", Some("ba")),
            ("{..port}", Some("1 2")),
            (r#"{.hosts[?(@.name=="b")].port}"#, Some("2")),
            ("{.nothing}", None),
            ("{.hosts[2]}", None),
            ("{.hosts[1,0].name} {.hosts[0]['name','port']}", Some("b a a 1")),
            ("{.hosts[::2].name}", Some("a")),
            ("{.hosts[::0].name}", None),
            (r#"{range .hosts[*]}{.name}{"\"="}{@.port},{end}"#, Some(r#"a"=1,b"=2,"#)),
            ("{range .hosts[0:-1:1]}{range .port}{@}{end}{end}", Some("1")),
            ("[{range .hosts[1:1]}x{end}]", Some("[]")),
            ("{range .nothing[*]}x{end}", None),
            ("{range .hosts[*]}x", None),
            ("{end}", None),
            ("{.user", None),
        ] {
            assert_eq!(
                super::execute(template, &root, 1000).ok().as_deref(),
                expected,
                "{template}"
            );
        }
    }
}
