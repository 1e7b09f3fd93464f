//! Makes the references of a values schema that we do not follow accept any value.
//!
//! Below `not`, `if` or `oneOf`, a match can refuse values that the real target would have let
//! through. So where such a keyword depends on one of these references, it is weakened.

use std::collections::{HashMap, HashSet};

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

use super::schema::REFERENCES;

/// What such a reference is rewritten to. It stays a reference, since old drafts ignore its siblings.
pub(super) const TARGET: &str = "#/x-unfollowed";
/// The keywords whose keys are names, and not keywords.
const MAPS: [&str; 6] =
    ["properties", "patternProperties", "definitions", "$defs", "dependencies", "dependentSchemas"];

pub(super) fn accept_anything(schema: &mut Value) {
    let uncertain = uncertain_places(schema);
    weaken(schema, "", false, &uncertain);
    if let Some(root) = schema.as_object_mut() {
        root.insert(TARGET["#/".len()..].into(), json!({}));
    }
}

/// The JSON pointers of all that holds such a reference, or refers to something that does.
fn uncertain_places(schema: &Value) -> HashSet<String> {
    let mut referrers = HashMap::new();
    find_references(schema, "", &mut referrers);
    let (mut uncertain, mut pending) = (HashSet::new(), vec![TARGET[1..].to_owned()]);
    while let Some(place) = pending.pop() {
        if uncertain.insert(place.clone()) {
            pending.extend(referrers.remove(&place).into_iter().flatten());
            // The target is no part of the root that holds it.
            let parent = place.rsplit_once('/').filter(|_| place != TARGET[1..]);
            pending.extend(parent.map(|(parent, _)| parent.to_owned()));
        }
    }
    uncertain
}

/// Adds the place of each reference under the pointer of its target.
fn find_references(value: &Value, place: &str, referrers: &mut HashMap<String, Vec<String>>) {
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        find_references(item, &format!("{place}/{index}"), referrers);
    }
    for (key, member) in value.as_object().into_iter().flatten() {
        let fragment = member.as_str().and_then(|target| target.strip_prefix('#'));
        match fragment.filter(|_| REFERENCES.contains(&key.as_str())) {
            Some(fragment) => {
                // An anchor may name any place.
                let is_anchor = !fragment.is_empty() && !fragment.starts_with('/');
                let target = percent_decode_str(if is_anchor { &TARGET[1..] } else { fragment });
                referrers.entry(target.decode_utf8_lossy().into()).or_default().push(place.into());
            }
            None => find_references(member, &below(place, key), referrers),
        }
    }
}

fn weaken(value: &mut Value, place: &str, is_map: bool, uncertain: &HashSet<String>) {
    match value {
        _ if !uncertain.contains(place) => {}
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                weaken(item, &format!("{place}/{index}"), false, uncertain);
            }
        }
        Value::Object(members) => {
            for (key, member) in members.iter_mut() {
                weaken(
                    member,
                    &below(place, key),
                    !is_map && MAPS.contains(&key.as_str()),
                    uncertain,
                );
            }
            if !is_map {
                weaken_keywords(members, |key| uncertain.contains(&below(place, key)));
            }
        }
        _ => {}
    }
}

fn weaken_keywords(members: &mut Map<String, Value>, is_uncertain: impl Fn(&str) -> bool) {
    let mut in_place = ["allOf", "anyOf", "oneOf", "if", "then", "else", "dependentSchemas"].iter();
    // The real target may have evaluated more.
    let may_evaluate = in_place.any(|key| is_uncertain(key))
        || REFERENCES.iter().any(|key| members.contains_key(*key));
    members.retain(|key, _| match key.as_str() {
        "not" => !is_uncertain("not"),
        "if" | "then" | "else" => !is_uncertain("if"),
        "maxContains" => !is_uncertain("contains"),
        "unevaluatedProperties" | "unevaluatedItems" => !may_evaluate,
        _ => true,
    });
    if is_uncertain("oneOf")
        && let Some(choices) = members.remove("oneOf")
        && let Some(all) = members.entry("allOf").or_insert_with(|| json!([])).as_array_mut()
    {
        all.push(json!({"anyOf": choices}));
    }
}

fn below(place: &str, key: &str) -> String {
    format!("{place}/{}", key.replace('~', "~0").replace('/', "~1"))
}
