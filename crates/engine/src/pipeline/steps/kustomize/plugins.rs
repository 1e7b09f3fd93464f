//! `generators`, `transformers` and `validators`. Only Kustomize's built-in plugins may run.

use bytes::Bytes;
use serde_json::Value as Json;

use super::kustomization::as_json;
use super::mirror::Mirror;
use super::remote::shown;
use crate::diagnostics::{Result, refuse};
use crate::pipeline::stream::Stream;
use crate::repository::Found;
use crate::repository::path::{join, split};
use crate::yaml::{Item, Value, from_json};

impl Mirror<'_, '_> {
    /// Each entry is a path or the configuration itself. `owner` is the kustomization's file.
    pub(super) fn add_plugins(&mut self, owner: &str, entries: &mut Json) -> Result<()> {
        let Some(entries) = entries.as_array_mut() else { return Ok(()) };
        let (base, owner_name) = split(owner);
        // Kustomize runs the inline ones first.
        entries.sort_by_key(|entry| !entry.as_str().is_some_and(is_inline));
        for entry in entries {
            match entry {
                Json::String(text) if is_inline(text) => {
                    // As a file, because Kustomize takes inline text that it cannot read for a path.
                    let checked = self.check_plugins("a plugin", text.clone().into(), base)?;
                    *text = format!("{}.yaml", self.private_name(base)?);
                    self.write_checked(&join(base, text), checked);
                    self.staging.inline_plugins.push((text.clone(), owner_name.to_owned()));
                }
                Json::String(path) => self.add_plugin_files(base, path, base)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// `user` is the directory that the plugins' own paths are relative to.
    pub(super) fn add_plugin_files(
        &mut self,
        base: &str,
        reference: &mut String,
        user: &str,
    ) -> Result<()> {
        if let Some(source) = self.fetcher(base, reference)? {
            let name = shown(reference).to_owned();
            if let Some((path, content)) = self.add_download(source, base, reference)? {
                let checked = self.check_plugins(&name, content, user)?;
                self.write_checked(&path, checked);
            }
            return Ok(());
        }
        match self.locate(base, reference)? {
            Some(Found { path, is_directory: true }) => {
                self.add_kustomization(&path, Some(user), false)
            }
            Some(Found { path, .. }) => {
                let checked = self.check_plugins(&path, self.workspace.read(&path)?, user)?;
                self.write_checked(&path, checked);
                Ok(())
            }
            None => refuse!(Path, "the configuration of a plugin must be in the repository"),
        }
    }

    /// The YAML that was checked. Scalars keep their spelling, since here `yes` is a string.
    fn check_plugins(&mut self, name: &str, text: Bytes, user: &str) -> Result<Vec<u8>> {
        let mut plugins = Stream::parse(name, text, self.context.config)?;
        plugins.check_size(self.context.config)?;
        self.run_ksops(&mut plugins, name, user)?;
        for Item { value, .. } in &mut plugins.documents {
            if has_quoted_merge_key(value) {
                refuse!(Tool, "{name}: Kustomize may or may not merge a key '<<' in quotes");
            }
            let mut plugin = as_json(value).map_err(|error| error.context(name))?;
            let kind = plugin["kind"].as_str().unwrap_or_default();
            if plugin["apiVersion"] != "builtin" || kind.ends_with("List") {
                refuse!(Tool, "{name}: only Kustomize's built-in plugins can run");
            }
            let (is_chart, is_secret) =
                (kind == "HelmChartInflationGenerator", kind == "SecretGenerator");
            let written = plugin.clone();
            let followed = match is_chart {
                true => self.add_chart_generator(&mut plugin, user),
                false => self.add_inputs(user, &mut plugin, is_secret),
            };
            followed.map_err(|error| error.context(name))?;
            if plugin != written {
                *value = from_json(&plugin);
            }
        }
        plugins.to_yaml()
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
