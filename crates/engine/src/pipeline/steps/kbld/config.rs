//! The documents that configure kbld: its `Config`, which is also its lock, and imgpkg's lock.

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value as Json;

use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::pipeline::objects::text;
use crate::pipeline::stream::Stream;
use crate::sources::oci::ImagesLock;
use crate::yaml::{Value, read_json, to_json};

const API_VERSION: &str = "kbld.k14s.io/v1alpha1";
/// All have the same keys.
const KINDS: [&str; 5] = ["Config", "ImageOverrides", "ImageKeys", "Sources", "ImageDestinations"];
/// In imgpkg's lock: the image as the manifests name it, and where kbld found it.
const ID_ANNOTATION: &str = "kbld.carvel.dev/id";
const ORIGINS_ANNOTATION: &str = "kbld.carvel.dev/origins";
const DEFAULT_KEY: &str = "image";

/// What all such documents say, in their order.
#[derive(Default)]
pub(super) struct KbldConfig {
    pub rules: Vec<SearchRule>,
    pub overrides: Vec<Override>,
    /// The images that kbld would build.
    pub sources: Vec<ImageMatcher>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct ConfigDocument {
    api_version: IgnoredAny,
    kind: IgnoredAny,
    metadata: IgnoredAny,
    minimum_required_version: IgnoredAny,
    destinations: IgnoredAny,
    sources: Vec<ImageMatcher>,
    overrides: Vec<Override>,
    keys: Vec<String>,
    search_rules: Vec<SearchRule>,
}

/// `image` wins if both are given.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ImageMatcher {
    pub image: String,
    pub image_repo: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Override {
    pub image: String,
    pub image_repo: String,
    pub new_image: String,
    pub preresolved: bool,
    pub tag_selection: Option<IgnoredAny>,
    pub platform_selection: Option<IgnoredAny>,
    pub origins: Vec<Json>,
    /// Old locks have it in place of `origins`, and kbld no longer reads it.
    #[serde(rename = "metas")]
    _metas: IgnoredAny,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct SearchRule {
    pub key_matcher: Option<KeyMatcher>,
    pub value_matcher: Option<ImageMatcher>,
    pub update_strategy: Option<Strategy>,
}

/// `name` wins if both are given.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct KeyMatcher {
    pub name: String,
    pub path: Vec<PathPart>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a part of a path must be a key, {index: N} or {allIndexes: true}")]
pub(super) enum PathPart {
    Key(String),
    Index {
        index: usize,
    },
    AllIndexes {
        #[serde(rename = "allIndexes")]
        _all: bool,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Strategy {
    None {},
    EntireValue {},
    Json(NestedRules),
    Yaml(NestedRules),
}

/// For the text in a string. The default rule does not apply there.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct NestedRules {
    pub search_rules: Vec<SearchRule>,
}

impl KbldConfig {
    /// Takes kbld's own documents out of `stream`.
    pub fn take_from(stream: &mut Stream) -> Result<Self> {
        let (mut config, mut keys) = (Self::default(), Vec::new());
        for document in std::mem::take(&mut stream.documents) {
            let (value, kind) = (&document.value, text(&document.value, "kind"));
            let added = match (text(value, "apiVersion"), kind) {
                (ImagesLock::API_VERSION, ImagesLock::KIND) => config.add_lock(value),
                (API_VERSION, _) if KINDS.contains(&kind) => config.add_config(value, &mut keys),
                _ => {
                    stream.documents.push(document);
                    continue;
                }
            };
            added.map_err(|error| {
                error.context(format_args!("{}: this {kind}", stream.origin(document.pos)))
            })?;
        }
        config.rules.splice(..0, keys.into_iter().map(SearchRule::of_key));
        config.rules.push(SearchRule::of_key(DEFAULT_KEY.into()));
        Ok(config)
    }

    fn add_config(&mut self, document: &Value, keys: &mut Vec<String>) -> Result<()> {
        let ConfigDocument { sources, overrides, keys: own_keys, search_rules, .. } =
            deserialize(document)?;
        for entry in &overrides {
            if entry.new_image.is_empty() || entry.image.is_empty() && entry.image_repo.is_empty() {
                refuse!(Setting, "an override needs newImage, and image or imageRepo");
            }
        }
        if own_keys.iter().any(String::is_empty) {
            refuse!(Setting, "one of its keys is empty");
        }
        search_rules.iter().try_for_each(SearchRule::check)?;
        self.sources.extend(sources);
        self.overrides.extend(overrides);
        self.rules.extend(search_rules);
        keys.extend(own_keys);
        Ok(())
    }

    fn add_lock(&mut self, document: &Value) -> Result<()> {
        for locked in deserialize::<ImagesLock>(document)?.images.into_iter().flatten() {
            let (image, digest) = locked.pin()?;
            let mut annotations = locked.annotations.unwrap_or_default();
            let Some(id) = annotations.remove(ID_ANNOTATION).filter(|id| !id.is_empty()) else {
                let message = format!("{} has no annotation {ID_ANNOTATION}", locked.image);
                return Err(Diagnostic::new(Code::Setting, message)
                    .hint("it says which image of the manifests this one replaces"));
            };
            let origins =
                annotations.get(ORIGINS_ANNOTATION).filter(|text| !text.trim().is_empty());
            let origins =
                origins.map(|text| serde_saphyr::from_str(text)).transpose().map_err(|_| {
                    Diagnostic::new(
                        Code::Setting,
                        format!("{ORIGINS_ANNOTATION} of {id} is not a list"),
                    )
                })?;
            self.overrides.push(Override {
                image: id,
                new_image: image.carvel_name(&digest),
                preresolved: true,
                origins: origins.unwrap_or_default(),
                ..Override::default()
            });
        }
        Ok(())
    }
}

impl SearchRule {
    fn of_key(name: String) -> Self {
        Self { key_matcher: Some(KeyMatcher { name, path: Vec::new() }), ..Self::default() }
    }

    fn check(&self) -> Result<()> {
        match (&self.key_matcher, &self.value_matcher) {
            (None, None) => refuse!(Setting, "a search rule needs keyMatcher or valueMatcher"),
            (Some(key), _) if key.name.is_empty() && key.path.is_empty() => {
                refuse!(Setting, "a keyMatcher needs name or path")
            }
            (_, Some(value)) if value.image.is_empty() && value.image_repo.is_empty() => {
                refuse!(Setting, "a valueMatcher needs image or imageRepo")
            }
            _ => {}
        }
        match &self.update_strategy {
            Some(Strategy::Json(nested) | Strategy::Yaml(nested)) => {
                nested.search_rules.iter().try_for_each(Self::check)
            }
            _ => Ok(()),
        }
    }
}

pub(super) fn as_json(value: &Value) -> Result<Json> {
    let text = to_json(value)?;
    read_json(text.as_bytes()).map_err(|error| Diagnostic::new(Code::Output, error))
}

/// To Go, a key whose value is null is absent.
fn deserialize<T: DeserializeOwned>(document: &Value) -> Result<T> {
    fn drop_nulls(value: &mut Json) {
        match value {
            Json::Array(items) => items.iter_mut().for_each(drop_nulls),
            Json::Object(members) => members.retain(|_, member| {
                drop_nulls(member);
                !member.is_null()
            }),
            _ => {}
        }
    }
    let mut json = as_json(document)?;
    drop_nulls(&mut json);
    serde_json::from_value(json).map_err(|error| Diagnostic::new(Code::Setting, error))
}
