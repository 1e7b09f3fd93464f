//! What Argo CD makes of documents: which are lists, which it cannot apply, and which it would
//! silently misread.

use foldhash::HashMap;

use super::stream::Stream;
use crate::messages::Messages;
use crate::source::Pos;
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
pub(super) fn flatten_lists(stream: &mut Stream, messages: &Messages) {
    let mut warnings = Warnings::new();
    for document in std::mem::take(&mut stream.documents) {
        add_flattened(document, &mut stream.documents, &mut warnings);
    }
    report(warnings, stream, messages);
}

/// To Argo CD, whatever has `items` is a list, whatever its kind.
fn add_flattened(document: Item, out: &mut Vec<Item>, warnings: &mut Warnings) {
    let (object, kind) = (&document.value, text(&document.value, "kind"));
    let is_bare = || object.get("spec").or(object.get("status")).is_none();
    let items = match object.get("items") {
        Some(Value::Array(items)) if !kind.is_empty() => &items[..],
        Some(Value::Null) if !kind.is_empty() && is_bare() => &[],
        None if kind == "List" => &[],
        _ => return out.push(document),
    };
    if !kind.ends_with("List") || !is_bare() {
        let problem = "has items, so Argo CD takes it for a list and applies only those";
        warnings.push((document.pos, format!("this {kind} {problem}")));
    }
    for item in items {
        let pos = item.pos.or(document.pos);
        match crate::yaml::resolved(&item.value, item.spelling) {
            Value::Null => warnings.push((pos, format!("an item of this {kind} is null"))),
            value => add_flattened(Item::new(value, pos), out, warnings),
        }
    }
}

/// Leaves out what only Carvel's tools read, and warns of objects that will not sync as written.
pub(super) fn review(stream: &mut Stream, messages: &Messages) {
    let mut warnings = Warnings::new();
    stream.documents.retain(|Item { value, pos, .. }| {
        let tool = CARVEL_TOOLS.iter().find(|(known, _)| *known == group(value));
        warnings.extend(tool.map(|(_, tool)| {
            (*pos, format!("this {} is left out: it configures {tool}", text(value, "kind")))
        }));
        tool.is_none()
    });
    let mut seen = HashMap::default();
    for Item { value, pos, .. } in &stream.documents {
        let (kind, metadata) = (text(value, "kind"), value.get("metadata").unwrap_or(&Value::Null));
        let name = text(metadata, "name");
        if name.is_empty() {
            if !kind.is_empty() && text(metadata, "generateName").is_empty() {
                warnings.push((*pos, format!("this {kind} has no metadata.name that is a string")));
            }
        } else if let Some(first) =
            seen.insert((group(value), kind, text(metadata, "namespace"), name), *pos)
        {
            let first =
                if warnings.len() < MAX_WARNINGS { stream.origin(first) } else { "".into() };
            let problem = format!("is also at {first}, and Argo CD applies only the later one");
            warnings.push((*pos, format!("{kind} {name} {problem}")));
        }
    }
    report(warnings, stream, messages);
}

/// Warns of the first string in `document` that JSON cannot hold.
pub(super) fn warn_of_binary(document: &Item, stream: &Stream, messages: &Messages) {
    fn find(item: &Item) -> Option<Pos> {
        match (&item.key, &item.value) {
            (Value::Binary(_), _) | (_, Value::Binary(_)) => Some(item.pos),
            (_, value) => Some(value.items().iter().find_map(find)?.or(item.pos)),
        }
    }
    if let Some(pos) = find(document) {
        let problem = "a string is not UTF-8, and reaches Argo CD with U+FFFD for each such byte";
        messages.warn(format_args!("{}: {problem}; encode it as base64", stream.origin(pos)));
    }
}

fn report(warnings: Warnings, stream: &Stream, messages: &Messages) {
    for (pos, warning) in warnings.iter().take(MAX_WARNINGS) {
        messages.warn(format_args!("{}: {warning:.400}", stream.origin(*pos)));
    }
    if warnings.len() > MAX_WARNINGS {
        messages.warn(format_args!("and {} more of this kind", warnings.len() - MAX_WARNINGS));
    }
}

fn text<'v>(map: &'v Value, key: &str) -> &'v str {
    map.get(key).and_then(Value::as_str).unwrap_or_default()
}

fn group(object: &Value) -> &str {
    text(object, "apiVersion").split_once('/').map_or("", |(group, _)| group)
}
