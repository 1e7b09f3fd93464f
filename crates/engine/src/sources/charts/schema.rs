//! Keeps `values.schema.json` from leading Helm to the sidecar's files or to any host.

use std::collections::BTreeMap;

use iri_string::types::{IriAbsoluteStr, IriReferenceStr};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Map, Value, json};

use super::chart::{Chart, within_subchart};
use super::unfollowed;
use crate::diagnostics::{Code, Messages};
use crate::encoding::without_bom;

pub(super) const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];
/// `id` is draft 4's spelling.
const IDENTIFIERS: [&str; 2] = ["$id", "id"];
/// What Helm resolves references against in a schema with no `$id`.
const DEFAULT_BASE: &str = "file:///values.schema.json";
/// The meta-schemas that Helm has built in.
const DRAFTS: [&str; 5] = ["draft-04", "draft-06", "draft-07", "draft/2019-09", "draft/2020-12"];

pub(super) fn confine_all(chart: &mut Chart, messages: &Messages) {
    let is_schema = |path: &&String| within_subchart(path) == Some("values.schema.json");
    for path in chart.files.keys().filter(is_schema).cloned().collect::<Vec<_>>() {
        let content = &chart.files[&path];
        let text = without_bom(&content[..]).trim_ascii();
        let shown = chart.shown(&path);
        let confined =
            match serde_json::from_slice(text) {
                _ if text.is_empty() => continue,
                Ok(schema) if has_only_fragments(&schema) => continue,
                Ok(mut schema) => {
                    if confine(&mut schema) {
                        unfollowed::accept_anything(&mut schema);
                        messages.warn(Code::Tool, format_args!(
                        "{shown} refers to other files, so those references accept any value"
                    ));
                    }
                    schema
                }
                // No values meet this, so Helm fails only where it would have read the file.
                Err(error) => json!({"const": format!("{shown} is not valid JSON: {error}")}),
            };
        chart.files.insert(path, confined.to_string().into());
    }
}

pub(super) fn has_only_fragments(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().all(has_only_fragments),
        Value::Object(members) => members.iter().all(|(key, value)| match value.as_str() {
            Some(target) if REFERENCES.contains(&key.as_str()) => target.starts_with('#'),
            Some(url) if key == "$schema" => is_dialect(url),
            _ => has_only_fragments(value),
        }),
        _ => true,
    }
}

fn is_dialect(url: &str) -> bool {
    at_json_schema_org(url).is_some()
}

fn at_json_schema_org(url: &str) -> Option<&str> {
    ["http://json-schema.org/", "https://json-schema.org/"]
        .iter()
        .find_map(|prefix| url.strip_prefix(prefix))
}

/// Rewrites each reference to one of the schema's own `$id`s as a pointer from its root, so that
/// Helm is left nothing to resolve otherwise than we did. One that leads elsewhere becomes
/// [`unfollowed::TARGET`]. Returns whether there was such a one.
fn confine(schema: &mut Value) -> bool {
    let mut pointers = BTreeMap::from([(DEFAULT_BASE.to_owned(), String::new())]);
    visit(schema, DEFAULT_BASE, "", &mut |_, base, pointer| {
        // A base first applies at the object that declares it.
        pointers.entry(base.to_owned()).or_insert_with(|| pointer.to_owned());
    });
    let mut has_unfollowed = false;
    visit(schema, DEFAULT_BASE, "", &mut |members, base, pointer| {
        if members
            .get("$schema")
            .and_then(Value::as_str)
            .is_some_and(|address| !is_dialect(address))
        {
            members.remove("$schema");
        }
        if pointers.get(base).is_some_and(|declared| declared == pointer) {
            members
                .retain(|key, value| !(IDENTIFIERS.contains(&key.as_str()) && value.is_string()));
        }
        for key in REFERENCES {
            let Some(Value::String(target)) = members.get_mut(key) else { continue };
            let (address, fragment) = target.split_once('#').unwrap_or((target, ""));
            let draft = at_json_schema_org(address).and_then(|rest| rest.strip_suffix("/schema"));
            if draft.is_some_and(|draft| DRAFTS.contains(&draft)) {
                continue;
            }
            let Some(pointer) = resolve(base, address).and_then(|full| pointers.get(&full)) else {
                (*target, has_unfollowed) = (unfollowed::TARGET.to_owned(), true);
                continue;
            };
            let is_anchor = !fragment.is_empty() && !fragment.starts_with('/');
            *target = format!("#{}{fragment}", if is_anchor { "" } else { pointer });
        }
    });
    has_unfollowed
}

/// Gets an object, the address that its references start from, and its JSON pointer.
type Visitor<'a> = dyn FnMut(&mut Map<String, Value>, &str, &str) + 'a;

fn visit(value: &mut Value, base: &str, pointer: &str, visitor: &mut Visitor<'_>) {
    match value {
        Value::Array(items) => (0..).zip(items).for_each(|(index, item): (usize, _)| {
            visit(item, base, &format!("{pointer}/{index}"), visitor)
        }),
        Value::Object(members) => {
            let id = IDENTIFIERS.iter().find_map(|key| members.get(*key)?.as_str());
            // A bare `id` is more often data than draft 4's keyword.
            let id = id.filter(|id| members.contains_key("$id") || id.contains("://"));
            let own = id.and_then(|id| resolve(base, id.split('#').next()?));
            let base = own.as_deref().unwrap_or(base);
            visitor(members, base, pointer);
            members.iter_mut().for_each(|(key, member)| {
                let token = key.replace('~', "~0").replace('/', "~1");
                let token = utf8_percent_encode(&token, NON_ALPHANUMERIC);
                visit(member, base, &format!("{pointer}/{token}"), visitor)
            })
        }
        _ => {}
    }
}

fn resolve(base: &str, address: &str) -> Option<String> {
    let base = IriAbsoluteStr::new(base).ok()?;
    Some(IriReferenceStr::new(address).ok()?.resolve_against(base).to_string())
}
