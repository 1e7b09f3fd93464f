//! Finds every reference in a kustomization and in the configuration of built-in plugins.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::mirror::Mirror;
use crate::error::{Cause, Error, Result, refuse};
use crate::pipeline::stream::Stream;
use crate::repository::Found;
use crate::repository::path::{join, split};
use crate::yaml::{Value, from_json, to_json};

const NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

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
        for name in NAMES {
            let found = self.context.workspace.find_from(directory, name)?;
            files.extend(
                found.filter(|it| !it.is_directory).map(|it| (join(directory, name), it.path)),
            );
        }
        let shown = if directory.is_empty() { "." } else { directory };
        let (name, path) = match &files[..] {
            [] => refuse!(Path, "{shown} has no kustomization.yaml"),
            [file] => file,
            _ => refuse!(Path, "{shown} has more than one kustomization file"),
        };
        let mut documents = self.documents(name, self.context.workspace.read(path)?)?;
        if documents.len() > 1 {
            refuse!(Tool, "{name} must be one document");
        }
        let mut kustomization = documents.pop().unwrap_or_else(|| Json::Object(Default::default()));
        self.follow(&mut kustomization, directory, plugins_for).map_err(|it| it.context(name))?;
        if let Some(stream) = self.unlisted_stream.take_if(|_| is_root) {
            let mut resources = members(&mut kustomization)?.remove("resources").map(Json::take);
            let mut resources = resources
                .as_mut()
                .and_then(Json::as_array_mut)
                .map(std::mem::take)
                .unwrap_or_default();
            resources.insert(0, split(&stream).1.into());
            set(&mut kustomization, "resources", Some(resources.into()));
        }
        self.write_checked(name.clone(), &to_json(&from_json(&kustomization))?)
    }

    fn follow(
        &mut self,
        kustomization: &mut Json,
        base: &str,
        plugins_for: Option<&str>,
    ) -> Result<()> {
        for (key, value) in members(kustomization)? {
            match (key.as_str(), plugins_for) {
                ("apiversion" | "kind" | "metadata", _) => {}
                ("resources" | "bases", Some(user)) => {
                    strings(value).try_for_each(|it| self.add_plugin_files(base, it, user))?;
                }
                // Anything else could turn checked configuration into some other.
                (_, Some(_)) => {
                    refuse!(Tool, "a directory of plugins may have only resources, not {key}")
                }
                ("resources" | "bases" | "components", _) => {
                    strings(value).try_for_each(|it| self.add_resource(base, it))?;
                }
                ("generators" | "transformers" | "validators", _) => {
                    items(value).try_for_each(|entry| self.add_plugin_entry(base, entry))?;
                }
                ("crds" | "configurations", _) => {
                    strings(value).try_for_each(|it| self.add_file(base, it))?
                }
                ("patchesstrategicmerge", _) => self.add_patches(base, value)?,
                ("patches" | "patchesjson6902" | "replacements" | "openapi", _)
                | ("configmapgenerator" | "secretgenerator", _) => {
                    items(value).try_for_each(|entry| self.add_inputs(base, entry))?;
                }
                ("helmchartinflationgenerator", _) => {
                    refuse!(Tool, "write helmCharts, not helmChartInflationGenerator")
                }
                _ => {}
            }
        }
        self.add_charts(kustomization, base)
    }

    fn add_resource(&mut self, base: &str, reference: &str) -> Result<()> {
        match self.locate(base, reference)? {
            Some(Found { path, is_directory: true }) => self.add_kustomization(&path, None, false),
            Some(file) => self.copy(file.path),
            None => Ok(()),
        }
    }

    /// Each is a path or the patch itself.
    fn add_patches(&mut self, base: &str, patches: &Json) -> Result<()> {
        let is_path = |text: &&str| !text.contains('\n') && !text.starts_with('{');
        strings(patches).filter(is_path).try_for_each(|path| self.add_file(base, path))
    }

    /// The files that a patch, a generator or a plugin reads.
    fn add_inputs(&mut self, base: &str, entry: &mut Json) -> Result<()> {
        if entry.is_string() {
            return self.add_patches(base, entry);
        }
        for (key, value) in members(entry)? {
            match key.as_str() {
                "path" | "env" | "envs" | "targetfilepath" => {
                    strings(value).try_for_each(|path| self.add_file(base, path))?;
                }
                "files" => strings(value).try_for_each(|source| {
                    self.add_file(base, source.split_once('=').map_or(source, |(_, path)| path))
                })?,
                // They may be a Secret's, and Kustomize lists them all if one is wrong.
                "literals" => strings(value).for_each(|it| {
                    self.context
                        .secrets
                        .redactor
                        .add_text(it.split_once('=').map_or(it, |(_, value)| value));
                }),
                "paths" => self.add_patches(base, value)?,
                "replacements" => items(value).try_for_each(|it| self.add_inputs(base, it))?,
                _ => {}
            }
        }
        Ok(())
    }

    /// An entry is a path or the configuration itself, which becomes a file so that it stays one.
    fn add_plugin_entry(&mut self, base: &str, entry: &mut Json) -> Result<()> {
        let Some(text) = entry.as_str() else { return Ok(()) };
        if !text.contains(['\n', '{']) && !text.contains(": ") {
            return self.add_plugin_files(base, text, base);
        }
        let configuration = self.check_plugins("a plugin", text.to_owned().into(), base)?;
        let name = format!("{}.yaml", self.private_name(base)?);
        self.write_checked(join(base, &name), &configuration)?;
        *entry = name.into();
        Ok(())
    }

    fn add_plugin_files(&mut self, base: &str, reference: &str, user: &str) -> Result<()> {
        match self.locate(base, reference)? {
            Some(Found { path, is_directory: true }) => {
                self.add_kustomization(&path, Some(user), false)
            }
            Some(Found { path, .. }) => {
                let configuration =
                    self.check_plugins(&path, self.context.workspace.read(&path)?, user)?;
                self.write_checked(path, &configuration)
            }
            None => refuse!(Path, "the configuration of a plugin must be in the repository"),
        }
    }

    fn check_plugins(&mut self, name: &str, text: bytes::Bytes, user: &str) -> Result<String> {
        let mut checked = Vec::new();
        for mut plugin in self.documents(name, text)? {
            let kind = plugin["kind"].as_str().unwrap_or_default();
            if plugin["apiVersion"] != "builtin" || kind.ends_with("List") {
                refuse!(Tool, "{name}: only Kustomize's built-in plugins can run");
            }
            if kind == "HelmChartInflationGenerator" {
                refuse!(Tool, "{name}: write helmCharts, not a HelmChartInflationGenerator");
            }
            self.add_inputs(user, &mut plugin).map_err(|error| error.context(name))?;
            checked.push(to_json(&from_json(&plugin))?);
        }
        Ok(checked.join("\n---\n"))
    }

    fn documents(&self, name: &str, text: bytes::Bytes) -> Result<Vec<Json>> {
        let stream = Stream::parse_resolved(name, text, self.context.config)?;
        stream.check_size(self.context.config)?;
        let convert = |value: &Value| {
            serde_json::from_str(&to_json(value)?)
                .map_err(|it| Error::new(Cause::Tool, it.to_string()))
        };
        let documents = stream.documents.iter().map(|document| convert(&document.value));
        documents.collect::<Result<_>>().map_err(|error| error.context(name))
    }

    /// A name in `directory` that no reference can have used.
    pub(super) fn private_name(&self, directory: &str) -> Result<String> {
        let mut number = 0;
        loop {
            let name = format!(".ytt-cmp-{number}");
            let is_taken = |name: &str| {
                let on_disk = self.root.join(directory).join(name).symlink_metadata().is_ok();
                Result::<bool>::Ok(
                    on_disk || self.context.workspace.find_from(directory, name)?.is_some(),
                )
            };
            if !is_taken(&name)? && !is_taken(&format!("{name}.yaml"))? {
                return Ok(name);
            }
            number += 1;
        }
    }
}

/// Go matches keys whatever their case, and by Unicode's rules.
fn fold(key: &str) -> String {
    key.to_uppercase().to_lowercase()
}

/// An object's members by their lower-case keys.
pub(super) fn members(object: &mut Json) -> Result<BTreeMap<String, &mut Json>> {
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
pub(super) fn set(object: &mut Json, key: &str, value: Option<Json>) {
    if let Some(members) = object.as_object_mut() {
        members.retain(|other, _| fold(other) != fold(key));
        members.extend(value.map(|value| (key.to_owned(), value)));
    }
}

/// The items of an array, or the value itself.
pub(super) fn items(value: &mut Json) -> impl Iterator<Item = &mut Json> {
    match value {
        Json::Array(items) => items.iter_mut(),
        other => std::slice::from_mut(other).iter_mut(),
    }
}

fn strings(value: &Json) -> impl Iterator<Item = &str> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(Json::as_str).filter(|text| !text.is_empty())
}
