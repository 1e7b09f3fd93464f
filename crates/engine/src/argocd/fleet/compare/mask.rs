//! Hides secret values in two versions of an object, and still shows which of them changed.

use std::cell::RefCell;

use foldhash::{HashMap, HashSet};
use serde_json::Value as Json;

use super::generated::GENERATED;
use super::objects::Objects;
use crate::argocd::fleet::documents::members;
use crate::encoding::decode_base64;
use crate::secrets::{Redactor, SharedSecrets};
use crate::yaml;

const HIDDEN: &str = "[redacted]";
/// A Secret's shorter values are hidden only there and in inline Helm values. Elsewhere, they are
/// ordinary words.
const MIN_COPIED_LENGTH: usize = 6;
/// A string this long is searched by itself, and only once.
const LONG: usize = 512;
/// kubectl copies a whole Secret into this annotation.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

pub(super) struct Mask {
    /// Knows the values from secret stores.
    stored: Redactor,
    /// Also knows the values of the app's Secrets, which a template may have put elsewhere too.
    all: Redactor,
    /// What `all` made of each long string.
    redacted: RefCell<HashMap<String, String>>,
    /// The annotations that argocd-cm says to hide.
    sensitive: Vec<String>,
    /// The values of Secrets that are too short for `all`.
    short: HashSet<String>,
}

/// Where in an object a value stands.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Other,
    HelmValues,
    Secret,
}

impl Mask {
    /// Both versions are given, since a value may be known as a secret in only one.
    pub fn new<'a>(
        renders: impl Iterator<Item = &'a Objects>,
        shared: &SharedSecrets,
        sensitive: Vec<String>,
    ) -> Self {
        let [stored, all] = [shared; 2].map(Redactor::sharing);
        let (redacted, short) = Default::default();
        let mut mask = Self { stored, all, redacted, sensitive, short };
        for objects in renders {
            for value in objects.secret_values.iter().map(|value| yaml::Value::from_bytes(value)) {
                mask.stored.add_stored(&value);
                mask.all.add_stored(&value);
            }
            let candidates = objects.possible_secrets();
            for object in candidates.filter_map(|json| serde_json::from_str::<Json>(json).ok()) {
                for text in secret_texts(&object) {
                    if text.len() >= MIN_COPIED_LENGTH {
                        mask.all.add_text(&text);
                    } else if text.len() > 1 && !["true", "false"].contains(&&*text) {
                        mask.short.insert(text);
                    }
                }
            }
        }
        mask
    }

    /// A name, or a key.
    pub fn label(&self, text: &str) -> String {
        self.stored.redact(text)
    }

    pub fn redact(&self, text: &str) -> String {
        self.all.redact(text)
    }

    /// Both objects with their secrets hidden. A hidden value that differs is marked in the second.
    pub fn hide(&self, objects: [Option<&Json>; 2]) -> [Option<Json>; 2] {
        let [old, new] = objects;
        // One search of all the short strings is far quicker than one of each string.
        let mut whole = String::new();
        objects.into_iter().flatten().for_each(|object| gather_text(object, &mut whole));
        let has_secrets = self.all.redact(&whole) != whole;
        let hidden = |value, other| self.hidden(value, other, Place::Other, has_secrets);
        [
            old.map(|old| hidden(old, &Json::Null)),
            new.map(|new| hidden(new, old.unwrap_or(&Json::Null))),
        ]
    }

    fn without_short_values(&self, text: &str) -> String {
        let is_edge = |character: char| character.is_whitespace() || "\"',[]{}".contains(character);
        let parts = text.split_inclusive(is_edge).flat_map(|part| {
            let (word, edge) = part.split_at(part.trim_end_matches(is_edge).len());
            [if self.short.contains(word) { HIDDEN } else { word }, edge]
        });
        parts.collect()
    }

    /// `old` is what stood in the same place before, or null.
    fn hidden(&self, value: &Json, old: &Json, place: Place, has_secrets: bool) -> Json {
        let scalar = |value: &Json| match value {
            _ if value == GENERATED => value.clone(),
            _ if place == Place::Secret => HIDDEN.into(),
            Json::String(text) if place == Place::HelmValues => {
                self.without_short_values(&self.all.redact(text)).into()
            }
            Json::Number(number)
                if place == Place::HelmValues && self.short.contains(&number.to_string()) =>
            {
                HIDDEN.into()
            }
            Json::String(text) if text.len() >= LONG => {
                let mut redacted = self.redacted.borrow_mut();
                let shown = redacted.entry(text.clone()).or_insert_with(|| self.all.redact(text));
                shown.as_str().into()
            }
            Json::String(text) if has_secrets => self.all.redact(text).into(),
            Json::Number(number)
                if has_secrets && self.all.redact(&number.to_string()).contains(HIDDEN) =>
            {
                HIDDEN.into()
            }
            other => other.clone(),
        };
        match value {
            Json::Object(fields) => {
                let member = |(key, member): (&String, _)| {
                    let holds_values =
                        value["kind"] == "Secret" && ["data", "stringData"].contains(&&**key);
                    let is_secret =
                        holds_values || key == LAST_APPLIED || self.sensitive.contains(key);
                    let place = place.max(match &**key {
                        _ if is_secret => Place::Secret,
                        "helm" if value.get("repoURL").is_some() => Place::HelmValues,
                        _ => Place::Other,
                    });
                    let shown_key = if has_secrets { self.label(key) } else { key.clone() };
                    (shown_key, self.hidden(member, &old[key], place, has_secrets))
                };
                fields.iter().map(member).collect()
            }
            Json::Array(items) => {
                let item = |(at, item)| self.hidden(item, &old[at], place, has_secrets);
                items.iter().enumerate().map(item).collect()
            }
            _ => match scalar(value) {
                Json::String(shown) if old != value && !old.is_null() && scalar(old) == *shown => {
                    marked(&shown).into()
                }
                shown => shown,
            },
        }
    }
}

/// Says that what is hidden in `text` has changed. Of several hidden parts, we do not know which.
fn marked(text: &str) -> String {
    if text.matches(HIDDEN).count() == 1 {
        return text.replace(HIDDEN, &format!("{HIDDEN} (changed)"));
    }
    let (body, line_ends) = text.split_at(text.trim_end_matches('\n').len());
    format!("{body} (a redacted part changed){line_ends}")
}

/// The values of a Secret, decoded. The redactor finds their base64 too.
fn secret_texts(object: &Json) -> Vec<String> {
    let values = |key| {
        members(&object[key])
            .filter(|_| object["kind"] == "Secret")
            .filter_map(|(_, value)| value.as_str())
    };
    let decoded =
        values("data").filter_map(|text| String::from_utf8(decode_base64(text.as_bytes())?).ok());
    decoded.chain(values("stringData").map(str::to_owned)).collect()
}

fn gather_text(value: &Json, out: &mut String) {
    match value {
        Json::Object(fields) => {
            for (key, member) in fields {
                out.extend([key, "\n"]);
                gather_text(member, out);
            }
        }
        Json::Array(items) => items.iter().for_each(|item| gather_text(item, out)),
        Json::String(text) if text.len() >= LONG => {}
        Json::String(text) => out.extend([text, "\n"]),
        other => out.extend([&other.to_string(), "\n"]),
    }
}
