//! The apps that `check` is asked about, and whether their `manifest-generate-paths` is right.

use std::path::PathBuf;
use std::sync::Arc;

use super::Findings;
use crate::argocd::definition::Definition;
use crate::argocd::fleet::{Application, Fleet, Source, SourceKind};
use crate::argocd::job::{Job, JobSource, Trees};
use crate::argocd::preview::{Located, LocatedJob, Plan, Preview, RepoState};
use crate::diagnostics::{Result, refuse};
use crate::sources::git::Snapshot;

/// How many missed files a finding names.
const SHOWN_FILES: usize = 3;

/// One source of one app.
pub struct Target<'a> {
    /// The Application's name, if it is known.
    pub name: String,
    /// The plugin that the Application names.
    pub plugin: Option<String>,
    /// False if Argo CD may just as well render it itself.
    pub needs_plugin: bool,
    pub repo_root: PathBuf,
    /// Relative to the root.
    pub app_path: String,
    pub env: Vec<(String, String)>,
    manifest: Option<(&'a Application, Source, Arc<Snapshot>)>,
}

impl<'a> Target<'a> {
    /// The app that the `ARGOCD_*` variables describe.
    pub fn of_directory(repo_root: PathBuf, app_path: String, env: Vec<(String, String)>) -> Self {
        let name = env.iter().find(|(key, _)| key == "ARGOCD_APP_NAME");
        let name = name.map(|(_, name)| name.clone()).unwrap_or_default();
        Self { name, plugin: None, needs_plugin: true, repo_root, app_path, env, manifest: None }
    }

    /// `is_search` says that the user named a directory, whose apps need not all be a plugin's.
    pub fn of_fleet(
        fleet: &'a Fleet,
        preview: &Preview,
        state: &RepoState<'_>,
        is_search: bool,
        findings: &mut Findings,
    ) -> Result<Vec<Self>> {
        for notice in &fleet.notices {
            if notice.is_error() { findings.add(notice.clone()) } else { findings.note(notice) }
        }
        let mut targets = Vec::new();
        for application in preview.select(&fleet.applications)? {
            let (name, sources) = (application.name(), application.sources());
            let is_only_source = sources.len() == 1;
            for source in sources {
                let mut warnings = Vec::new();
                let located = state.locate(application, source, &mut warnings);
                warnings.iter().for_each(|warning| findings.note(format!("{name}: {warning}")));
                let Located { tree, source, env } = match located.map_err(Plan::from) {
                    Ok(located) => located,
                    Err(Plan::Failed(error)) => {
                        findings.add(error.of_app(name));
                        continue;
                    }
                    Err(plan) => {
                        findings.note(format!(
                            "{name} is skipped: {}",
                            plan.skip_reason().unwrap_or_default()
                        ));
                        continue;
                    }
                };
                let (plugin, needs_plugin) = match source.kind() {
                    Ok(SourceKind::Plugin(named)) => (named.map(str::to_owned), true),
                    Ok(SourceKind::Undeclared) => (None, is_only_source && !is_search),
                    Ok(_) => continue,
                    Err(error) => {
                        findings.add(error.of_app(name));
                        continue;
                    }
                };
                let checkout = preview
                    .checkouts
                    .find(&source.repo_url)
                    .map_or(&preview.checkouts.root, |(checkout, _)| checkout);
                let (name, repo_root, app_path) =
                    (name.to_owned(), checkout.directory.clone(), source.path.clone());
                let manifest = Some((application, source, tree));
                targets.push(Self {
                    name,
                    plugin,
                    needs_plugin,
                    repo_root,
                    app_path,
                    env,
                    manifest,
                });
            }
        }
        if targets.is_empty() && findings.are_only_notes() {
            refuse!(Setting, "there is no Application with a source for a plugin");
        }
        Ok(targets)
    }
}

/// Each target comes with the definition of the plugin that would render it.
pub fn check_generate_paths(
    chosen: &[(&Target<'_>, &Definition)],
    preview: &Preview,
    findings: &mut Findings,
) -> Result<()> {
    let annotated = chosen.iter().filter_map(|(target, definition)| {
        let (application, source, tree) =
            target.manifest.as_ref().filter(|(app, ..)| app.generate_paths().is_some())?;
        let (path, env) = (target.app_path.clone(), target.env.clone());
        Some((
            *application,
            source,
            LocatedJob {
                job: Job { source: JobSource::of_plugin(definition), path, env },
                trees: Trees::only(tree.clone()),
            },
        ))
    });
    let annotated: Vec<_> = annotated.collect();
    let renders = preview.renders.each("reading apps", &annotated, |(.., job), runner| {
        let has_steps = !matches!(job.job.source, JobSource::Commands { .. });
        has_steps.then(|| {
            Some(runner.dry_run(job))
                .filter(|rendered| rendered.inputs.is_some())
                .unwrap_or_else(|| runner.render(job))
        })
    })?;
    for ((application, source, _), rendered) in annotated.iter().zip(renders) {
        let name = application.name();
        let Some(rendered) = rendered else {
            findings.note(format!(
                "{name}: manifest-generate-paths is not checked, as a command may read any file"
            ));
            continue;
        };
        if let Some(error) = &rendered.error {
            findings.note(format!(
                "{name}: manifest-generate-paths is checked only up to this error: {error}"
            ));
        }
        if let Some((missed, value)) = rendered
            .inputs
            .as_ref()
            .and_then(|inputs| inputs.own.missed_by_annotation(application, source))
        {
            let mut files = missed[..missed.len().min(SHOWN_FILES)].join(", ");
            if missed.len() > SHOWN_FILES {
                files += &format!(" and {} more", missed.len() - SHOWN_FILES);
            }
            findings.warning(format!(
                "{name}: manifest-generate-paths misses {files}, so Argo CD would not notice a change there; set it to \"{value}\""
            ));
        }
    }
    Ok(())
}
