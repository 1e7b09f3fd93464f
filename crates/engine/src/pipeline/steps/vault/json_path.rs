//! Kubernetes' JSONPath templates, which are not the JSONPath of RFC 9535 that crates implement.

use super::modifiers::to_text;
use crate::pipeline::error::{Result, refuse};
use crate::pipeline::{Cause, Error};
use crate::ytt::yaml::Value;

const MAX_MATCHES: usize = 100_000;

/// `template` with each `{expression}` replaced by its matches, separated by spaces.
pub(super) fn execute(template: &str, root: &Value, limit: usize) -> Result<String> {
    let mut out = Vec::new();
    let mut rest = template;
    while let Some((text, after)) = rest.split_once('{').filter(|_| out.len() <= limit) {
        let (expression, after) = until(after, '}').ok_or_else(|| unsupported(template))?;
        out.extend(text.bytes());
        match unquoted(expression.trim()) {
            Some(literal) => out.extend(literal.replace("\\n", "\n").replace("\\t", "\t").bytes()),
            None => {
                let matches = select(expression.trim(), root)?;
                if matches.is_empty() {
                    refuse!(Template, "jsonPath: nothing matches {{{expression}}}");
                }
                let texts = matches.into_iter().map(to_text).collect::<Result<Vec<_>>>()?;
                out.extend(texts.join(&b' '));
            }
        }
        rest = after;
    }
    out.extend(rest.bytes());
    Ok(String::from_utf8_lossy(&out).into_owned())
}

fn select<'v>(expression: &str, root: &'v Value) -> Result<Vec<&'v Value>> {
    let mut found = vec![root];
    let mut rest = expression.strip_prefix(['$', '@']).unwrap_or(expression);
    while !rest.is_empty() {
        if let Some(after) = rest.strip_prefix('[') {
            let (subscript, after) = until(after, ']').ok_or_else(|| unsupported(expression))?;
            let matches = found.iter().map(|value| subscripted(subscript.trim(), value));
            found = matches.collect::<Result<Vec<_>>>()?.concat();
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
            refuse!(Limit, "jsonPath: more than {MAX_MATCHES} matches");
        }
    }
    Ok(found)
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
    let range = match subscript.split_once(':') {
        _ if subscript == "*" => 0..items.len(),
        Some((start, end)) => index(start, 0)?..index(end, items.len())?,
        None => index(subscript, 0).map(|at| at..at.saturating_add(1))?,
    };
    Ok(items.get(range).unwrap_or_default().to_vec())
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
    let (at, _) = text.char_indices().find(|&(_, character)| {
        match quote {
            Some(open) if open == character => quote = None,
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

fn unsupported(text: &str) -> Error {
    Error::new(Cause::Template, format!("jsonPath: cannot read '{text}'"))
        .hint("fields, indexes, slices, *, .. and filters with == or != are supported")
}

#[cfg(test)]
mod tests {
    use crate::pipeline::stream::from_json;

    #[test]
    fn selects_as_kubectl_does() {
        let root = from_json(&serde_json::json!({
            "user": "ada", "a.b": 1, "x-y": {"z": true},
            "hosts": [{"name": "a", "port": 1}, {"name": "b", "port": 2}],
        }));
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
            ("{range .hosts[*]}{.name}{end}", None),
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
