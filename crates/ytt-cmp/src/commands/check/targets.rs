//! The apps that `check` is asked about, and whether their `manifest-generate-paths` is right.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use ytt_cmp_engine::argocd::definition::Definition;
use ytt_cmp_engine::argocd::fleet::{Application, Fleet, Source, SourceKind};
use ytt_cmp_engine::argocd::job::{Job, JobSource, Trees};
use ytt_cmp_engine::argocd::preview::{Located, LocatedJob, Plan, Preview, RepoState};
use ytt_cmp_engine::sources::git::Snapshot;

use super::report::Report;
use crate::app_dir::{self, AppDir};

/// How many missed files a finding names.
const SHOWN_FILES: usize = 3;

/// One source of one app.
pub(super) struct Target<'a> {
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
    pub fn of_directory(AppDir { repo_root, path }: AppDir) -> Result<Self> {
        let (name, env) =
            (std::env::var("ARGOCD_APP_NAME").unwrap_or_default(), app_dir::variables()?);
        Ok(Self {
            name,
            plugin: None,
            needs_plugin: true,
            repo_root,
            app_path: path,
            env,
            manifest: None,
        })
    }

    /// `is_search` says that the user named a directory, whose apps need not all be a plugin's.
    pub fn of_fleet(
        fleet: &'a Fleet,
        preview: &Preview,
        state: &RepoState<'_>,
        is_search: bool,
        report: &mut Report,
    ) -> Result<Vec<Self>> {
        for notice in &fleet.notices {
            if notice.is_error() { report.error(notice) } else { report.note(notice) }
        }
        let mut targets = Vec::new();
        for application in preview.select(&fleet.applications)? {
            let (name, sources) = (application.name(), application.sources());
            let is_only_source = sources.len() == 1;
            for source in sources {
                let mut warnings = Vec::new();
                let located = state.locate(application, source, &mut warnings);
                warnings.iter().for_each(|warning| report.note(format!("{name}: {warning}")));
                let Located { tree, source, env } = match located.map_err(|plan| *plan) {
                    Ok(located) => located,
                    Err(Plan::Failed(error)) => {
                        report.error(format!("{name}: {error}"));
                        continue;
                    }
                    Err(plan) => {
                        report.note(format!(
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
                        report.error(format!("{name}: {error}"));
                        continue;
                    }
                };
                let checkout = preview
                    .checkouts
                    .find(&source.repo_url)
                    .map_or(&preview.checkouts.root, |it| it.0);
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
        ensure!(
            !targets.is_empty() || !report.ok,
            "there is no Application with a source for a plugin"
        );
        Ok(targets)
    }
}

/// Each target comes with the definition of the plugin that would render it.
pub(super) fn check_generate_paths(
    chosen: &[(&Target<'_>, &Definition)],
    preview: &Preview,
    report: &mut Report,
) -> Result<()> {
    let annotated = chosen.iter().filter_map(|(target, definition)| {
        let (application, source, tree) =
            target.manifest.as_ref().filter(|it| it.0.generate_paths().is_some())?;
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
                .filter(|it| it.inputs.is_some())
                .unwrap_or_else(|| runner.render(job))
        })
    })?;
    for ((application, source, _), rendered) in annotated.iter().zip(renders) {
        let name = application.name();
        let Some(rendered) = rendered else {
            report.note(format!(
                "{name}: manifest-generate-paths is not checked, as a command may read any file"
            ));
            continue;
        };
        if let Some(error) = &rendered.error {
            report.note(format!(
                "{name}: manifest-generate-paths is checked only up to this error: {error}"
            ));
        }
        if let Some((missed, value)) = rendered
            .inputs
            .as_ref()
            .and_then(|inputs| inputs.own.missed_by_annotation(application, source))
        {
            let more = missed
                .len()
                .checked_sub(SHOWN_FILES)
                .filter(|it| *it > 0)
                .map(|it| format!(" and {it} more"));
            let files =
                missed[..missed.len().min(SHOWN_FILES)].join(", ") + &more.unwrap_or_default();
            report.warning(format!(
                "{name}: manifest-generate-paths misses {files}, so Argo CD would not notice a change there; set it to \"{value}\""
            ));
        }
    }
    Ok(())
}
