//! The apps that `check` is asked about.

use std::path::PathBuf;

use super::Findings;
use crate::argocd::fleet::{Application, Fleet, SourceKind};
use crate::argocd::preview::{Located, Preview, RepoState};
use crate::diagnostics::{Result, refuse};

/// Whether a source is for a plugin.
#[derive(Clone, Copy, PartialEq)]
pub enum PluginUse {
    Required,
    /// It names no renderer, so Argo CD renders it unless a plugin claims it.
    IfClaimed,
    Never,
}

/// One source of one app.
pub struct Target<'a> {
    /// The Application's name, if it is known.
    pub name: String,
    /// The plugin that the Application names.
    pub plugin: Option<String>,
    pub plugin_use: PluginUse,
    pub repo_root: PathBuf,
    /// Relative to the root.
    pub app_path: String,
    pub env: Vec<(String, String)>,
    pub(super) manifest: Option<(&'a Application, Located)>,
}

impl<'a> Target<'a> {
    /// The app that the `ARGOCD_*` variables describe.
    pub fn of_directory(repo_root: PathBuf, app_path: String, env: Vec<(String, String)>) -> Self {
        let name = env.iter().find(|(key, _)| key == "ARGOCD_APP_NAME");
        let name = name.map(|(_, name)| name.clone()).unwrap_or_default();
        Self {
            name,
            plugin: None,
            plugin_use: PluginUse::Required,
            repo_root,
            app_path,
            env,
            manifest: None,
        }
    }

    pub fn of_fleet(
        fleet: &'a Fleet,
        preview: &Preview,
        state: &RepoState<'_>,
        findings: &mut Findings,
    ) -> Result<Vec<Self>> {
        for notice in &fleet.notices {
            if notice.is_error() { findings.add(notice.clone()) } else { findings.note(notice) }
        }
        let mut targets = Vec::new();
        for application in preview.select(&fleet.applications)? {
            let name = application.name();
            if let Err(error) = application.check_sources(state.is_lenient(application)) {
                findings.add_of_source(name, error);
                continue;
            }
            for source in application.sources() {
                let mut warnings = Vec::new();
                let located = state.locate(application, source, &mut warnings);
                warnings.iter().for_each(|warning| findings.note(format!("{name}: {warning}")));
                let located = located.and_then(|located| {
                    let (plugin, plugin_use) = match located.source.kind()? {
                        SourceKind::Plugin(named) => {
                            (named.map(str::to_owned), PluginUse::Required)
                        }
                        SourceKind::Undeclared => (None, PluginUse::IfClaimed),
                        SourceKind::BuiltIn(_) => (None, PluginUse::Never),
                    };
                    Ok((located, plugin, plugin_use))
                });
                let Ok((located, plugin, plugin_use)) =
                    located.map_err(|error| findings.add_of_source(name, error))
                else {
                    continue;
                };
                let checkout = preview
                    .checkouts
                    .find(&located.source.repo_url)
                    .map_or(&preview.checkouts.root, |(checkout, _)| checkout);
                targets.push(Self {
                    name: name.to_owned(),
                    plugin,
                    plugin_use,
                    repo_root: checkout.directory.clone(),
                    app_path: located.source.path.clone(),
                    env: located.env.clone(),
                    manifest: Some((application, located)),
                });
            }
        }
        if targets.is_empty() && findings.are_only_notes() {
            refuse!(Setting, "there is no Application with a source that is at hand");
        }
        Ok(targets)
    }
}
