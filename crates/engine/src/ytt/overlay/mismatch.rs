//! Says what an overlay looked for, and what came closest.

use super::matchers::{Matcher, at_path, is_subset, leaves};
use crate::diagnostics::source::error::{Error, shortened};
use crate::yaml::{self, Item, Value};

const SHOWN_MATCHES: usize = 5;

pub(super) fn explain(
    left: &Value,
    item: &Item,
    matcher: Option<&Matcher>,
    matches: &[usize],
    expected: &str,
) -> Error {
    let what = match left {
        Value::Documents(_) => "document",
        Value::Map(_) => "map item",
        _ => "array item",
    };
    let mut error = Error::new(match (matcher, matches.len()) {
        (None, 0) if matches!(left, Value::Map(_)) => {
            format!("there is no key {} to overlay", brief(&item.key))
        }
        (_, 1) => format!("this overlay matches 1 {what}, but expects {expected}"),
        (_, count) => format!("this overlay matches {count} {what}s, but expects {expected}"),
    });
    if let Some(matcher) = matcher {
        error = error.note("looked for", describe(matcher, item));
    }
    for &at in matches.iter().take(SHOWN_MATCHES) {
        error = error.note_at("matched", identity(&left.items()[at], at), left.items()[at].pos);
    }
    if !matches.is_empty() {
        return error.hint("change by=..., or allow any number of matches with expects=\"0+\"");
    }
    let wanted = match matcher {
        Some(Matcher::Subset(expected)) => Some(expected.clone()),
        Some(Matcher::MapKey(key)) => item
            .value
            .get(key)
            .map(|it| Value::map(vec![Item::keyed(key.as_str(), it.clone(), item.pos)])),
        _ => None,
    };
    if let Some((text, closest)) = wanted.and_then(|wanted| closest(left, &wanted)) {
        error = error.note_at("closest", text, closest.pos);
    }
    if let (None, Some(key)) = (matcher, item.key.as_str()) {
        error = error.suggest(key, left.items().iter().filter_map(|item| item.key.as_str()));
    }
    match left {
        Value::Documents(_) => {
            error.hint("to allow no match, add expects=\"0+\" to @overlay/match")
        }
        _ => error.hint("to add it, annotate it with #@overlay/match missing_ok=True"),
    }
}

fn brief(value: &Value) -> String {
    let mut text = Vec::new();
    let style = yaml::json::Style { escape_html: false, ..Default::default() };
    match yaml::json::write(value, style, &mut text) {
        Ok(()) => shortened(&String::from_utf8_lossy(&text)),
        Err(_) => value.type_name().into(),
    }
}

fn describe(matcher: &Matcher, item: &Item) -> String {
    let joined = |matchers: &[Matcher], word| {
        format!("({})", matchers.iter().map(|it| describe(it, item)).collect::<Vec<_>>().join(word))
    };
    match matcher {
        Matcher::All => "anything".into(),
        Matcher::Index(index) => format!("index {index}"),
        Matcher::MapKey(key) => {
            format!("{key}: {}", item.value.get(key).map(brief).unwrap_or_default())
        }
        Matcher::Subset(expected) => brief(expected),
        Matcher::And(matchers) => joined(matchers, " and "),
        Matcher::Or(matchers) => joined(matchers, " or "),
        Matcher::Not(matcher) => format!("not {}", describe(matcher, item)),
        Matcher::Function(_) => "what the function in by=... accepts".into(),
    }
}

/// Names an item by its kind and name, its key or its index. Other values may be secret.
pub(super) fn identity(item: &Item, at: usize) -> String {
    let value = &item.value;
    let name = value.get("metadata").unwrap_or(value).get("name");
    let parts: Vec<&str> =
        [value.get("kind"), name].into_iter().flatten().filter_map(Value::as_str).collect();
    match &item.key {
        _ if !parts.is_empty() => parts.join(" "),
        Value::Str(key) => key.to_string(),
        _ => format!("index {at}"),
    }
}

/// The item that is most like `wanted`, and how it differs.
fn closest<'a>(collection: &'a Value, wanted: &Value) -> Option<(String, &'a Item)> {
    let leaves = leaves(wanted);
    let likeness = |item: &Item| -> f64 {
        let of_leaf = |(path, leaf): &(_, &Value)| match (at_path(&item.value, path), leaf) {
            (Some(found), _) if is_subset(leaf, found) => 1.0,
            (Some(Value::Str(found)), Value::Str(leaf)) if found.len().max(leaf.len()) < 256 => {
                0.1 + 0.8 * strsim::normalized_levenshtein(found, leaf)
            }
            (found, _) => 0.1 * f64::from(u8::from(found.is_some())),
        };
        leaves.iter().map(of_leaf).sum()
    };
    let scored =
        collection.items().iter().enumerate().rev().map(|(at, item)| (likeness(item), at, item));
    let (_, at, item) = scored.filter(|it| it.0 > 0.0).max_by(|a, b| a.0.total_cmp(&b.0))?;
    let (path, _) = leaves
        .iter()
        .find(|(path, leaf)| !at_path(&item.value, path).is_some_and(|it| is_subset(leaf, it)))?;
    let difference = match at_path(&item.value, path) {
        _ if path.is_empty() => "which is another value".into(),
        Some(_) => format!("whose {} differs", path.join(".")),
        None => format!("which has no {}", path.join(".")),
    };
    Some((format!("{}, {difference}", identity(item, at)), item))
}
