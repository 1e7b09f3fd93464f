//! Changes a kustomization as the `kustomize edit` commands that Argo CD runs would.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::components;
use super::images::{self, Image};
use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::pipeline::native::environment::BuildEnvironment;
use crate::pipeline::steps::kustomize::{members, set, take};
use crate::repository::Workspace;

const TARGET_KEYS: [&str; 7] =
    ["group", "version", "kind", "name", "namespace", "annotationSelector", "labelSelector"];

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Overrides {
    /// `namePrefix`, `nameSuffix` and `namespace`, if they are set.
    texts: BTreeMap<String, String>,
    images: Vec<Image>,
    replicas: BTreeMap<String, i64>,
    labels: Pairs,
    labels_without_selector: bool,
    labels_include_templates: bool,
    annotations: Pairs,
    patches: Vec<Patch>,
    components: Vec<String>,
    ignores_missing_components: bool,
}

/// Labels or annotations.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Pairs {
    values: BTreeMap<String, String>,
    is_forced: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Patch {
    path: String,
    patch: String,
    target: Option<BTreeMap<String, String>>,
    options: Option<BTreeMap<String, bool>>,
}

impl Overrides {
    pub fn new(block: &Json, environment: &BuildEnvironment<'_>) -> Result<Self> {
        let is_on = |key: &str| block[key] == true;
        let items = |key: &str| block[key].as_array().into_iter().flatten();
        let image = |entry: &Json| Image::parse(argument(&environment.expand(text(entry))?)?);
        let within = |key: &'static str| move |error: Diagnostic| error.context(key);
        let labels =
            Pairs::new(&block["commonLabels"], Some(environment), is_on("forceCommonLabels"));
        let annotations = Pairs::new(
            &block["commonAnnotations"],
            is_on("commonAnnotationsEnvsubst").then_some(environment),
            is_on("forceCommonAnnotations"),
        );
        let component = |entry| argument(text(entry)).map(str::to_owned);
        let overrides = Self {
            texts: texts(block, &["namePrefix", "nameSuffix", "namespace"]),
            images: items("images")
                .map(image)
                .collect::<Result<_>>()
                .map_err(within("kustomize.images"))?,
            replicas: items("replicas")
                .map(replica)
                .collect::<Result<_>>()
                .map_err(within("kustomize.replicas"))?,
            labels: labels.map_err(within("kustomize.commonLabels"))?,
            labels_without_selector: is_on("labelWithoutSelector"),
            labels_include_templates: is_on("labelIncludeTemplates"),
            annotations: annotations.map_err(within("kustomize.commonAnnotations"))?,
            patches: items("patches").map(Patch::new).collect(),
            components: items("components")
                .map(component)
                .collect::<Result<_>>()
                .map_err(within("kustomize.components"))?,
            ignores_missing_components: is_on("ignoreMissingComponents"),
        };
        if overrides.labels_include_templates
            && !overrides.labels_without_selector
            && !overrides.labels.values.is_empty()
        {
            refuse!(Setting, "kustomize.labelIncludeTemplates needs labelWithoutSelector");
        }
        Ok(overrides)
    }

    pub fn apply(&self, kustomization: &mut Json, workspace: &Workspace<'_>) -> Result<()> {
        let before = (!self.patches.is_empty()).then(|| kustomization.clone());
        for (key, value) in &self.texts {
            take::<String>(kustomization, key)?;
            set(kustomization, key, Some(value.as_str().into()));
        }
        if !self.images.is_empty() {
            let mut own: Vec<Json> = take(kustomization, "images")?;
            own.extend(take::<Vec<Json>>(kustomization, "imageTags")?);
            set(kustomization, "images", Some(images::merge(own, &self.images)?));
        }
        self.set_replicas(kustomization)?;
        self.add_labels(kustomization)?;
        self.annotations.add_to(kustomization, "commonAnnotations", "forceCommonAnnotations")?;
        if let Some(before) = before {
            // `kustomize edit` removes an empty key, which Argo CD's own editing trips over.
            let is_edited = before != *kustomization || !self.texts.is_empty();
            if !is_edited && before.get("patches").is_some_and(Json::is_null) {
                refuse!(Tool, "Argo CD cannot add to an empty `patches:`; remove it, or write []");
            }
            let mut patches: Vec<Json> = take(kustomization, "patches")?;
            patches.extend(self.patches.iter().map(|patch| json!(patch)));
            set(kustomization, "patches", Some(patches.into()));
        }
        let added = components::find(&self.components, self.ignores_missing_components, workspace)
            .map_err(|error| error.context("kustomize.components"))?;
        if !added.is_empty() {
            let mut all: Vec<String> = take(kustomization, "components")?;
            let mut seen: foldhash::HashSet<_> = all.iter().cloned().collect();
            all.extend(added.into_iter().filter(|component| seen.insert(component.clone())));
            set(kustomization, "components", Some(all.into()));
        }
        Ok(())
    }

    /// The result has each name once, in order.
    fn set_replicas(&self, kustomization: &mut Json) -> Result<()> {
        if self.replicas.is_empty() {
            return Ok(());
        }
        let entry =
            |(name, count): (&String, _)| (name.clone(), json!({"name": name, "count": count}));
        let mut all: BTreeMap<_, _> = self.replicas.iter().map(entry).collect();
        for mut own in take::<Vec<Json>>(kustomization, "replicas")? {
            let name = members(&mut own)?.get("name").map(|name| text(name).to_owned());
            all.entry(name.unwrap_or_default()).or_insert(own);
        }
        set(kustomization, "replicas", Some(all.into_values().collect()));
        Ok(())
    }

    /// Labels without a selector join the first entry of `labels` that has the same options.
    fn add_labels(&self, kustomization: &mut Json) -> Result<()> {
        const FORCE: &str = "forceCommonLabels";
        if !self.labels_without_selector || self.labels.values.is_empty() {
            return self.labels.add_to(kustomization, "commonLabels", FORCE);
        }
        let mut entries: Vec<Json> = take(kustomization, "labels")?;
        let is_alike = |entry: &mut Json| {
            let fields = members(entry).unwrap_or_default();
            let is_on = |key: &str| fields.get(key).is_some_and(|value| **value == true);
            !is_on("includeselectors") && is_on("includetemplates") == self.labels_include_templates
        };
        let at = entries.iter_mut().position(is_alike).unwrap_or_else(|| {
            entries.push(json!({"includeTemplates": self.labels_include_templates}));
            entries.len() - 1
        });
        self.labels.add_to(&mut entries[at], "pairs", FORCE)?;
        set(kustomization, "labels", Some(entries.into()));
        Ok(())
    }
}

impl Pairs {
    /// Argo CD writes each as `key:value`, and Kustomize splits that at its first colon.
    fn new(
        map: &Json,
        environment: Option<&BuildEnvironment<'_>>,
        is_forced: bool,
    ) -> Result<Self> {
        let mut values = BTreeMap::new();
        for (key, value) in map.as_object().into_iter().flatten() {
            let expanded =
                environment.map(|environment| environment.expand(text(value))).transpose()?;
            let pair = format!("{}:{}", argument(key)?, expanded.as_deref().unwrap_or(text(value)));
            let Some((key, value)) = pair.split_once(':').filter(|(key, _)| !key.is_empty()) else {
                refuse!(Setting, "a key is empty, or starts with a colon");
            };
            let unquoted = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
            values.insert(key.to_owned(), unquoted.unwrap_or(value).to_owned());
        }
        Ok(Self { values, is_forced })
    }

    /// Adds them to the map at `key`. `force` is the field that lets them replace its values.
    fn add_to(&self, owner: &mut Json, key: &str, force: &str) -> Result<()> {
        if self.values.is_empty() {
            return Ok(());
        }
        let mut all: BTreeMap<String, Option<String>> = take(owner, key)?;
        for (name, value) in &self.values {
            if all.insert(name.clone(), Some(value.clone())).is_some() && !self.is_forced {
                return Err(Diagnostic::new(Code::Setting, format!("{key} has {name} already"))
                    .hint(format_args!("to replace it, set the source's kustomize.{force}")));
            }
        }
        set(owner, key, Some(json!(all)));
        Ok(())
    }
}

impl Patch {
    fn new(entry: &Json) -> Self {
        let option = |(name, value): (&String, &Json)| (name.clone(), *value == true);
        Self {
            path: text(&entry["path"]).to_owned(),
            patch: text(&entry["patch"]).to_owned(),
            target: entry["target"].is_object().then(|| texts(&entry["target"], &TARGET_KEYS)),
            options: entry["options"]
                .as_object()
                .map(|options| options.iter().map(option).collect()),
        }
    }
}

fn replica(entry: &Json) -> Result<(String, i64)> {
    let (name, count) = (argument(text(&entry["name"]))?, &entry["count"]);
    let count = match count {
        Json::Null => Some(0),
        Json::String(digits) => digits.parse().ok(),
        number => number.as_i64(),
    };
    match count {
        _ if name.contains('=') => refuse!(Setting, "the name {name} has a ="),
        Some(count) => Ok((name.to_owned(), count)),
        None => refuse!(Setting, "the count of {name} must be a whole number"),
    }
}

/// Argo CD passes `text` to `kustomize edit` with no `--` before it.
fn argument(text: &str) -> Result<&str> {
    if text.starts_with('-') {
        refuse!(Setting, "Kustomize would take {text} for a flag");
    }
    Ok(text)
}

/// Those of `keys` that are set.
fn texts(object: &Json, keys: &[&str]) -> BTreeMap<String, String> {
    let pairs = keys.iter().map(|&key| (key.to_owned(), text(&object[key]).to_owned()));
    pairs.filter(|(_, value)| !value.is_empty()).collect()
}

fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}
