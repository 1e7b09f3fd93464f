//! What Argo CD makes of documents: which are lists, which it cannot apply, and which it would
//! silently misread.

use foldhash::HashMap;

use super::stream::Stream;
use crate::diagnostics::source::Pos;
use crate::diagnostics::{Code, Diagnostic, Messages, Result};
use crate::yaml::{Item, Value};

/// Of one render's objects. Each looks up a line, and an operator reads them all.
pub(super) const MAX_WARNINGS: usize = 20;

/// The API groups of the documents that configure Carvel's own tools. No cluster has them.
const CARVEL_TOOLS: [(&str, &str); 4] = [
    ("kapp.k14s.io", "kapp"),
    ("kbld.k14s.io", "kbld"),
    ("vendir.k14s.io", "vendir"),
    ("imgpkg.carvel.dev", "imgpkg"),
];

type Warnings = Vec<(Pos, String)>;

/// Replaces each list with its items.
pub(super) fn flatten_lists(stream: &mut Stream) -> Result<()> {
    let mut objects = Vec::with_capacity(stream.documents.len());
    for document in std::mem::take(&mut stream.documents) {
        add_flattened(document, &mut objects, stream)?;
    }
    stream.documents = objects;
    Ok(())
}

/// To Argo CD, whatever has `items` is a list, whatever its kind.
fn add_flattened(document: Item, out: &mut Vec<Item>, stream: &Stream) -> Result<()> {
    let (object, kind) = (&document.value, text(&document.value, "kind"));
    let is_bare = || object.get("spec").or(object.get("status")).is_none();
    let items = match object.get("items") {
        Some(Value::Array(items)) if !kind.is_empty() => &items[..],
        Some(Value::Null) if !kind.is_empty() && is_bare() => &[],
        None if kind == "List" => &[],
        _ => {
            out.push(document);
            return Ok(());
        }
    };
    if !kind.ends_with("List") || !is_bare() {
        let problem = format!("this {kind} has items, so Argo CD would apply those and not it");
        return Err(error_at(document.pos, &problem, stream)
            .hint("Argo CD cannot apply an object with items at its top level; for a list, write `kind: List`"));
    }
    for item in items {
        let pos = item.pos.or(document.pos);
        match crate::yaml::resolved(&item.value, item.spelling) {
            Value::Null => {
                return Err(error_at(pos, &format!("an item of this {kind} is null"), stream)
                    .hint(
                        "a function without `return` gives null; to leave an item out, use `#@ if`",
                    ));
            }
            value => add_flattened(Item::new(value, pos), out, stream)?,
        }
    }
    Ok(())
}

/// Leaves out what only Carvel's tools read, and checks that each object has a name of its own.
pub(super) fn review(stream: &mut Stream, messages: &Messages) -> Result<()> {
    let mut warnings = Warnings::new();
    stream.documents.retain(|Item { value, pos, .. }| {
        let tool = CARVEL_TOOLS.iter().find(|(known, _)| *known == group(value));
        warnings.extend(tool.map(|(_, tool)| {
            (*pos, format!("this {} is left out: it configures {tool}", text(value, "kind")))
        }));
        tool.is_none()
    });
    let mut seen = HashMap::default();
    for document @ Item { value, pos, .. } in &stream.documents {
        let (kind, metadata) = (text(value, "kind"), value.get("metadata").unwrap_or(&Value::Null));
        let name = text(metadata, "name");
        if name.is_empty() {
            if !kind.is_empty() && text(metadata, "generateName").is_empty() {
                warnings.push((*pos, format!("this {kind} has no metadata.name that is a string")));
            }
            continue;
        }
        let identity = (group(value), kind, text(metadata, "namespace"), name);
        let Some(first) = seen.insert(identity, document) else { continue };
        let problem = || {
            let first = stream.origin(first.pos);
            format!("{kind} {name} is also at {first}, and Argo CD applies only the later one")
        };
        // A chart's user cannot edit it, and Argo CD's own Helm source accepts it.
        let is_the_charts = stream.is_helms(first.pos) && stream.is_helms(*pos);
        if !is_the_charts && !is_same(&first.value, value) {
            return Err(error_at(*pos, &problem(), stream)
                .hint("remove or rename one; to change an object, write an overlay or a patch"));
        }
        warnings
            .push((*pos, if warnings.len() < MAX_WARNINGS { problem() } else { String::new() }));
    }
    report(warnings, stream, messages);
    Ok(())
}

/// Equality in which the order of a map's keys does not count.
fn is_same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Map(a), Value::Map(b)) => {
            let is_in_b = |item: &Item| {
                b.get(&item.key).is_some_and(|other| is_same(&item.value, &other.value))
            };
            a.items().len() == b.items().len() && a.items().iter().all(is_in_b)
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| is_same(&a.value, &b.value))
        }
        _ => a == b,
    }
}

/// Fails at the first string in `document` that JSON cannot hold.
pub(super) fn refuse_binary(document: &Item, stream: &Stream) -> Result<()> {
    /// Its position, and the keys that lead to it from the inside out.
    fn find(item: &Item) -> Option<(Pos, Vec<&str>)> {
        let (pos, mut keys) = match (&item.key, &item.value) {
            (Value::Binary(_), _) | (_, Value::Binary(_)) => (item.pos, Vec::new()),
            (_, value) => value.items().iter().find_map(find)?,
        };
        keys.extend(item.key.as_str());
        Some((pos.or(item.pos), keys))
    }
    let Some((pos, mut keys)) = find(document) else { return Ok(()) };
    keys.reverse();
    let problem = format!("a string at {} is not UTF-8, so JSON cannot hold it", keys.join("."));
    Err(error_at(pos, &problem, stream).hint(
        "save its file as UTF-8, or encode it as base64 for a ConfigMap's binaryData or a Secret's data",
    ))
}

fn error_at(pos: Pos, problem: &str, stream: &Stream) -> Diagnostic {
    Diagnostic::new(Code::Output, format!("{}: {problem:.400}", stream.origin(pos)))
}

fn report(warnings: Warnings, stream: &Stream, messages: &Messages) {
    for (pos, warning) in warnings.iter().take(MAX_WARNINGS) {
        messages.warn(Code::Output, format_args!("{}: {warning:.400}", stream.origin(*pos)));
    }
    if warnings.len() > MAX_WARNINGS {
        messages.warn(
            Code::Output,
            format_args!("and {} more of this kind", warnings.len() - MAX_WARNINGS),
        );
    }
}

pub(super) fn text<'v>(map: &'v Value, key: &str) -> &'v str {
    map.get(key).and_then(Value::as_str).unwrap_or_default()
}

fn group(object: &Value) -> &str {
    text(object, "apiVersion").split_once('/').map_or("", |(group, _)| group)
}
