//! `generators`, `transformers` and `validators`. Only Kustomize's built-in plugins may run.

use bytes::Bytes;
use serde_json::Value as Json;

use super::kustomization::as_json;
use super::mirror::Mirror;
use crate::diagnostics::{Result, refuse};
use crate::pipeline::stream::Stream;
use crate::repository::Found;
use crate::repository::path::{join, split};
use crate::yaml::Value;

impl Mirror<'_, '_> {
    /// Each entry is a path or the configuration itself. `owner` is the kustomization's file.
    pub(super) fn add_plugins(&mut self, owner: &str, entries: &mut Json) -> Result<()> {
        let Some(entries) = entries.as_array_mut() else { return Ok(()) };
        let (base, owner_name) = split(owner);
        // Kustomize runs the inline ones first.
        entries.sort_by_key(|entry| !entry.as_str().is_some_and(is_inline));
        for entry in entries {
            match entry.as_str() {
                Some(text) if is_inline(text) => {
                    // As a file, because Kustomize takes inline text that it cannot read for a path.
                    let checked = self.check_plugins("a plugin", text.to_owned().into(), base)?;
                    let name = format!("{}.yaml", self.private_name(base)?);
                    self.write_checked(join(base, &name), &checked)?;
                    self.inline_plugins.push((name.clone(), owner_name.to_owned()));
                    *entry = name.into();
                }
                Some(path) => self.add_plugin_files(base, path, base)?,
                None => {}
            }
        }
        Ok(())
    }

    /// `user` is the directory that the plugins' own paths are relative to.
    pub(super) fn add_plugin_files(
        &mut self,
        base: &str,
        reference: &str,
        user: &str,
    ) -> Result<()> {
        match self.locate(base, reference)? {
            Some(Found { path, is_directory: true }) => {
                self.add_kustomization(&path, Some(user), false)
            }
            Some(Found { path, .. }) => {
                let checked =
                    self.check_plugins(&path, self.context.workspace.read(&path)?, user)?;
                self.write_checked(path, &checked)
            }
            None => refuse!(Path, "the configuration of a plugin must be in the repository"),
        }
    }

    /// The YAML that was checked. Scalars keep their spelling, since here `yes` is a string.
    fn check_plugins(&mut self, name: &str, text: Bytes, user: &str) -> Result<String> {
        let mut plugins = Stream::parse(name, text, self.context.config)?;
        plugins.check_size(self.context.config)?;
        self.run_ksops(&mut plugins, name, user)?;
        for value in plugins.values() {
            if has_quoted_merge_key(value) {
                refuse!(Tool, "{name}: Kustomize may or may not merge a key '<<' in quotes");
            }
            let mut plugin = as_json(value).map_err(|error| error.context(name))?;
            let kind = plugin["kind"].as_str().unwrap_or_default();
            if plugin["apiVersion"] != "builtin" || kind.ends_with("List") {
                refuse!(Tool, "{name}: only Kustomize's built-in plugins can run");
            }
            if kind == "HelmChartInflationGenerator" {
                refuse!(Tool, "{name}: write helmCharts, not a HelmChartInflationGenerator");
            }
            let is_secret = kind == "SecretGenerator";
            self.add_inputs(user, &mut plugin, is_secret).map_err(|error| error.context(name))?;
        }
        Ok(String::from_utf8_lossy(&plugins.to_yaml()?).into_owned())
    }
}

/// Makes `buildMetadata`'s annotations name the kustomization for an inline plugin.
pub(super) fn without_private_names(
    inline_plugins: &[(String, String)],
    output: Vec<u8>,
) -> Vec<u8> {
    if inline_plugins.is_empty() {
        return output;
    }
    let text = String::from_utf8_lossy(&output).into_owned();
    let renamed = inline_plugins.iter().fold(text, |text, (name, owner)| text.replace(name, owner));
    renamed.into_bytes()
}

fn is_inline(entry: &str) -> bool {
    entry.contains(['\n', '{']) || entry.contains(": ")
}

fn has_quoted_merge_key(value: &Value) -> bool {
    let items = value.items();
    items.iter().any(|item| item.key.as_str() == Some("<<") || has_quoted_merge_key(&item.value))
}
