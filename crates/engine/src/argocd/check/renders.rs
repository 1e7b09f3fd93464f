//! Renders Argo CD's own sources, and checks every app's `manifest-generate-paths`.

use std::sync::Arc;

use super::{Findings, Target};
use crate::argocd::definition::Definition;
use crate::argocd::fleet::{Application, Source};
use crate::argocd::job::{Inputs, Job, JobSource, Rendered, Trees};
use crate::argocd::preview::{Located, LocatedJob, Preview, RepoState, Runner};
use crate::diagnostics::Result;
use crate::pipeline::native::HelmSource;

/// How many missed files a finding names.
const SHOWN_FILES: usize = 3;

/// Each target comes with the plugin that would render it, or none if Argo CD would.
pub fn check_renders(
    chosen: &[(&Target<'_>, Option<&Definition>)],
    preview: &Preview,
    state: &RepoState<'_>,
    findings: &mut Findings,
) -> Result<()> {
    let by_target = preview.renders.each("reading apps", chosen, |(target, plugin), runner| {
        let mut findings = Findings::default();
        let Some((application, located)) = &target.manifest else { return findings };
        let rendered = match plugin {
            Some(_) if application.generate_paths().is_empty() => None,
            Some(plugin) => run_plugin(application.name(), located, plugin, runner, &mut findings),
            None => render_natively(application, located, state, runner, &mut findings),
        };
        if let Some(inputs) = rendered.as_ref().and_then(|rendered| rendered.inputs.as_ref()) {
            check_generate_paths(application, &located.source, inputs, &mut findings);
        }
        findings
    })?;
    findings.0.extend(by_target.into_iter().flat_map(|found| found.0));
    Ok(())
}

/// Goes only as far as it must to know the inputs.
fn run_plugin(
    name: &str,
    Located { tree, source, env }: &Located,
    plugin: &Definition,
    runner: &Runner<'_>,
    findings: &mut Findings,
) -> Option<Arc<Rendered>> {
    if plugin.steps().is_none() {
        findings.note(format!(
            "{name}: manifest-generate-paths is not checked, as a command may read any file"
        ));
        return None;
    }
    let job =
        Job { source: JobSource::of_plugin(plugin), path: source.path.clone(), env: env.clone() };
    let job = LocatedJob { job, trees: Trees::only(tree.clone()) };
    let dry_run = Some(runner.dry_run(&job)).filter(|rendered| rendered.inputs.is_some());
    let rendered = dry_run.unwrap_or_else(|| runner.render(&job));
    if let Some(error) = &rendered.error {
        findings.note(format!(
            "{name}: manifest-generate-paths is checked only up to this error: {error}"
        ));
    }
    Some(rendered)
}

fn render_natively(
    application: &Application,
    located: &Located,
    state: &RepoState<'_>,
    runner: &Runner<'_>,
    findings: &mut Findings,
) -> Option<Arc<Rendered>> {
    let (name, mut warnings) = (application.name(), Vec::new());
    let job = state.native_job(application, located.clone(), runner, &mut warnings);
    let rendered = runner.render(&job.map_err(|error| findings.add_of_source(name, error)).ok()?);
    for warning in warnings.iter().chain(rendered.warnings()) {
        findings.note(format!("{name}: {warning}"));
    }
    if let Some(error) = &rendered.error {
        findings.add_of_source(name, error.clone());
    }
    Some(rendered)
}

/// Argo CD reads the annotation once for each source, relative to that source's path, and
/// refreshes the app if any source's repository has a change there.
fn check_generate_paths(
    application: &Application,
    source: &Source,
    inputs: &Trees<Inputs>,
    findings: &mut Findings,
) {
    let references = HelmSource::references(source.block("helm"));
    let referenced: Vec<_> = references
        .filter_map(|name| {
            Some((application.referenced_source(name).ok()?, inputs.named.get(name)))
        })
        .collect();
    let sources = referenced.iter().map(|(source, inputs)| (source, *inputs));
    let sources: Vec<_> = [(source, Some(&inputs.own))].into_iter().chain(sources).collect();
    for (source, inputs) in &sources {
        let Some(inputs) = inputs else { continue };
        let Some((mut missed, value)) = inputs.missed_by_annotation(application, source) else {
            continue;
        };
        for (other, _) in sources.iter().filter(|(other, _)| other.repo_url == source.repo_url) {
            let (also_missed, _) =
                inputs.missed_by_annotation(application, other).unwrap_or_default();
            missed.retain(|file| also_missed.binary_search(file).is_ok());
        }
        if missed.is_empty() {
            continue;
        }
        let mut files = missed[..missed.len().min(SHOWN_FILES)].join(", ");
        if missed.len() > SHOWN_FILES {
            files += &format!(" and {} more", missed.len() - SHOWN_FILES);
        }
        findings.warning(format!(
            "{}: manifest-generate-paths misses {files}, so Argo CD would not notice a change there; set it to \"{value}\"",
            application.name()
        ));
    }
}
