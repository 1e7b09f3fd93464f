//! Finds every reference in a kustomization and in the configuration of built-in plugins.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::mirror::Mirror;
use crate::diagnostics::{Code, Diagnostic, Result, Severity, refuse};
use crate::pipeline::stream::Stream;
use crate::repository::Found;
use crate::repository::path::{confine, join, split};
use crate::yaml::{Value, from_json, read_json, to_json};

pub(crate) const KUSTOMIZATION_FILES: [&str; 3] =
    ["kustomization.yaml", "kustomization.yml", "Kustomization"];

impl Mirror<'_, '_> {
    /// With `plugins_for`, the directory's resources configure plugins for that kustomization.
    pub(super) fn add_kustomization(
        &mut self,
        directory: &str,
        plugins_for: Option<&str>,
        is_root: bool,
    ) -> Result<()> {
        if !self.visited.insert((directory.to_owned(), plugins_for.map(str::to_owned))) {
            return Ok(());
        }
        let mut files = Vec::new();
        for name in KUSTOMIZATION_FILES {
            let found = self.workspace.find_from(directory, name)?;
            files.extend(
                found
                    .filter(|file| !file.is_directory)
                    .map(|file| (join(directory, name), file.path)),
            );
        }
        let shown = if directory.is_empty() { "." } else { directory };
        let (name, path) = match &files[..] {
            [] => refuse!(Path, "{shown} has no kustomization.yaml"),
            [file] => file,
            _ => refuse!(Path, "{shown} has more than one kustomization file"),
        };
        let mut kustomization = self.read_kustomization(name, path)?;
        let within = |error: Diagnostic| error.context(name);
        if let Some(source) = self.source.filter(|_| is_root) {
            source.edit(&mut kustomization).map_err(within)?;
        }
        self.follow(&mut kustomization, name, plugins_for).map_err(within)?;
        if let Some(stream) = self.unlisted_stream.take_if(|_| is_root) {
            let mut resources =
                match members(&mut kustomization)?.remove("resources").map(Json::take) {
                    Some(Json::Array(resources)) => resources,
                    None | Some(Json::Null) => Vec::new(),
                    Some(_) => refuse!(Tool, "{name}: resources must be a list"),
                };
            resources.insert(0, split(&stream).1.into());
            set(&mut kustomization, "resources", Some(resources.into()));
        }
        self.write_checked(name, to_json(&from_json(&kustomization))?);
        Ok(())
    }

    fn follow(
        &mut self,
        kustomization: &mut Json,
        name: &str,
        plugins_for: Option<&str>,
    ) -> Result<()> {
        let base = split(name).0;
        for (key, value) in members(kustomization)? {
            match (key.as_str(), plugins_for) {
                ("apiversion" | "kind" | "metadata", _) => {}
                ("resources" | "bases", Some(user)) => {
                    strings(value).try_for_each(|path| self.add_plugin_files(base, path, user))?;
                }
                // Anything else could turn checked configuration into some other.
                (_, Some(_)) => {
                    refuse!(Tool, "a directory of plugins may have only resources, not {key}")
                }
                ("resources" | "bases" | "components", _) => {
                    strings(value)
                        .try_for_each(|path| self.add_resource(base, path, key == "components"))?;
                }
                ("generators" | "transformers" | "validators", _) => {
                    self.add_plugins(name, value)?;
                }
                ("crds" | "configurations", _) => self.add_files(base, value)?,
                ("patchesstrategicmerge", _) => self.add_patches(base, value)?,
                ("patches" | "patchesjson6902" | "replacements" | "openapi", _)
                | ("configmapgenerator" | "secretgenerator", _) => {
                    items(value).try_for_each(|entry| {
                        self.add_inputs(base, entry, key == "secretgenerator")
                    })?;
                }
                ("helmchartinflationgenerator", _) => {
                    refuse!(Tool, "write helmCharts, not helmChartInflationGenerator")
                }
                _ => {}
            }
        }
        if plugins_for.is_none() {
            self.add_generated(kustomization, base)?;
        }
        self.add_charts(kustomization, base)
    }

    fn add_resource(
        &mut self,
        base: &str,
        reference: &mut String,
        is_component: bool,
    ) -> Result<()> {
        match self.fetcher(base, reference)? {
            Some(source) if is_component => return self.add_remote_base(source, base, reference),
            Some(source) => return self.add_remote_resource(source, base, reference),
            None => {}
        }
        match self.locate(base, reference)? {
            Some(Found { path, is_directory: true }) => self.add_kustomization(&path, None, false),
            Some(file) => self.copy(&file.path),
            None => Ok(()),
        }
    }

    fn add_files(&mut self, base: &str, paths: &mut Json) -> Result<()> {
        strings(paths).try_for_each(|path| self.add_file(base, path).map(drop))
    }

    /// Each is a path or the patch itself.
    fn add_patches(&mut self, base: &str, patches: &mut Json) -> Result<()> {
        for patch in strings(patches) {
            if !patch.contains('\n') && !patch.starts_with('{') {
                self.add_file(base, patch)?;
            } else if self.is_unrestricted
                && (patch.starts_with('/') || confine(base, &format!("./{patch}")).is_err())
            {
                // Kustomize takes a patch that it cannot parse for a path.
                refuse!(Path, "as a path, an inline patch would lead out of the repository");
            }
        }
        Ok(())
    }

    /// The files that a patch, a generator or a plugin reads.
    pub(super) fn add_inputs(
        &mut self,
        base: &str,
        entry: &mut Json,
        is_secret: bool,
    ) -> Result<()> {
        if entry.is_string() {
            return self.add_patches(base, entry);
        }
        for (key, value) in members(entry)? {
            match key.as_str() {
                "env" | "envs" if is_secret => {
                    for reference in strings(value) {
                        let path = self.add_file(base, reference)?;
                        let staged = path.map(|path| self.staged_path(&path));
                        self.staging.secret_env_files.extend(staged);
                    }
                }
                "path" | "env" | "envs" | "targetfilepath" => self.add_files(base, value)?,
                "files" => {
                    for source in strings(value) {
                        let mut path = source.split_off(source.find('=').map_or(0, |at| at + 1));
                        self.add_file(base, &mut path)?;
                        source.push_str(&path);
                    }
                }
                // They may be a Secret's, and Kustomize lists them all if one is wrong.
                "literals" => {
                    for literal in strings(value) {
                        let value = literal.split_once('=').map_or(&**literal, |(_, value)| value);
                        self.context.secrets.redactor.add_text(value);
                    }
                }
                "paths" => self.add_patches(base, value)?,
                "replacements" => {
                    items(value).try_for_each(|entry| self.add_inputs(base, entry, false))?
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Kustomize reads UTF-16 too, and only the first document.
    fn read_kustomization(&self, name: &str, path: &str) -> Result<Json> {
        let content = self.workspace.read(path)?;
        let text = match encoding_rs::UTF_8.decode(&content) {
            (text, _, false) => text.into_owned().into(),
            _ => content.clone(),
        };
        let stream = Stream::parse_resolved(name, text, self.context.config)?;
        stream.check_size(self.context.config)?;
        if let Some(second) = stream.documents.get(1) {
            let error =
                Diagnostic::public(Code::Tool, "Kustomize would read only the first document")
                    .at(name, Some(second.pos.line))
                    .hint("merge the documents, or remove this one");
            match self.source {
                Some(_) => self.context.messages.add(error.with_severity(Severity::Warning)),
                None => return Err(error),
            }
        }
        match stream.values().next() {
            Some(first) => as_json(first).map_err(|error| error.context(name)),
            None => Ok(Json::Object(Default::default())),
        }
    }

    /// A name in `directory` that no reference can have used, and that is not given out again.
    pub(super) fn private_name(&mut self, directory: &str) -> Result<String> {
        loop {
            let name = format!(".ytt-cmp-{}", self.staging.private_names);
            self.staging.private_names += 1;
            let find = |name: &str| self.workspace.find_from(directory, name);
            if find(&name)?.is_none() && find(&format!("{name}.yaml"))?.is_none() {
                return Ok(name);
            }
        }
    }
}

pub(super) fn as_json(value: &Value) -> Result<Json> {
    read_json(to_json(value)?.as_bytes()).map_err(|error| Diagnostic::new(Code::Tool, error))
}

/// Go matches keys whatever their case, and by Unicode's rules.
fn fold(key: &str) -> String {
    key.to_uppercase().to_lowercase()
}

/// An object's members by their lower-case keys.
pub(in crate::pipeline) fn members(object: &mut Json) -> Result<BTreeMap<String, &mut Json>> {
    let mut members = BTreeMap::new();
    if !object.is_object() && !object.is_null() {
        refuse!(Tool, "expected a map");
    }
    for (key, value) in object.as_object_mut().into_iter().flatten() {
        if members.insert(fold(key), value).is_some() {
            refuse!(Tool, "the key {key} is there twice");
        }
    }
    Ok(members)
}

/// Sets or removes a member, however its key was spelled.
pub(in crate::pipeline) fn set(object: &mut Json, key: &str, value: Option<Json>) {
    if let Some(members) = object.as_object_mut() {
        members.retain(|other, _| fold(other) != fold(key));
        members.extend(value.map(|value| (key.to_owned(), value)));
    }
}

/// Removes a member, however its key is spelled. One that is absent or null gives the default.
pub(in crate::pipeline) fn take<T: DeserializeOwned + Default>(
    object: &mut Json,
    key: &str,
) -> Result<T> {
    let value = members(object)?.remove(&key.to_lowercase()).map(Json::take).unwrap_or_default();
    set(object, key, None);
    match serde_json::from_value::<Option<T>>(value) {
        Ok(value) => Ok(value.unwrap_or_default()),
        Err(_) => refuse!(Tool, "{key} has a value of the wrong type"),
    }
}

/// The items of an array, or the value itself.
pub(super) fn items(value: &mut Json) -> impl Iterator<Item = &mut Json> {
    match value {
        Json::Array(items) => items.iter_mut(),
        other => std::slice::from_mut(other).iter_mut(),
    }
}

fn strings(value: &mut Json) -> impl Iterator<Item = &mut String> {
    items(value).filter_map(|item| match item {
        Json::String(text) if !text.is_empty() => Some(text),
        _ => None,
    })
}
