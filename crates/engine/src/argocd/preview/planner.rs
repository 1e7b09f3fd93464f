//! For each source of an Application: where its files are, and what renders them.
//!
//! An error with [`Code::NotAtHand`] skips a source, and any other fails it.

use std::sync::{Arc, LazyLock};

use super::plan::{Located, Plan, Plans};
use super::{LocatedJob, RepoState, Runner};
use crate::argocd::definition::{self, Definition, Verdict};
use crate::argocd::fleet::{Application, Source, SourceKind};
use crate::argocd::job::{Job, JobSource, Trees};
use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::pipeline::native::HelmSource;
use crate::sources::git::Snapshot;

pub(super) static NO_FILES: LazyLock<Arc<Snapshot>> = LazyLock::new(|| Snapshot::empty().into());

impl RepoState<'_> {
    pub(super) fn make_plans(&self, application: &Application, runner: &Runner<'_>) -> Plans {
        let mut plans = Plans::default();
        if let Err(error) = application.check_sources(self.is_lenient(application)) {
            plans.sources.push(Plan::Failed(error));
            return plans;
        }
        for source in application.sources() {
            let job = self.plan(application, source, runner, &mut plans.warnings);
            plans.sources.push(job.map_or_else(Plan::from, Plan::Render));
        }
        plans
    }

    fn plan(
        &self,
        application: &Application,
        source: Source,
        runner: &Runner<'_>,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<LocatedJob> {
        // The repo-server checks these before it reads any overrides.
        for name in HelmSource::references(source.block("helm")) {
            if application.has_several_sources() {
                application.referenced_source(name)?;
            }
        }
        let located = match self.locate(application, source.clone(), warnings) {
            Err(error) if error.code == Code::NotAtHand => {
                return self.without_chart(application, source, error, warnings);
            }
            located => located?,
        };
        match self.plugin_job(application, &located, runner, warnings)? {
            Some(job) => Ok(job),
            None => self.native_job(application, located, runner, warnings),
        }
    }

    pub fn locate(
        &self,
        application: &Application,
        mut source: Source,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Located> {
        if source.remote_chart()?.is_some() {
            let env = self.variables(application, &source, &source.target_revision, warnings)?;
            return Ok(Located { tree: NO_FILES.clone(), source, env });
        }
        let Source { repo_url, target_revision, .. } = &source;
        let tree = match source.is_oci_artifact() {
            true => {
                let artifacts = &self.preview.checkouts.artifacts;
                artifacts.tree(repo_url, target_revision, application.project())?
            }
            false => self.tree_of(application, &source, warnings)?,
        };
        source.path = self.options.app_path.clone().unwrap_or(source.path);
        let source = source.with_overrides(&*tree, &self.instance_name(application))?;
        let revision = self.preview.settings.known.get("ARGOCD_APP_REVISION").map(String::as_str);
        let revision = revision.or(tree.commit()).or(self.commit.as_deref()).unwrap_or_default();
        let env = self.variables(application, &source, revision, warnings)?;
        Ok(Located { tree, source, env })
    }

    pub(super) fn tree_of(
        &self,
        application: &Application,
        source: &Source,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Arc<Snapshot>> {
        match self.is_lenient(application) {
            true => self.tree_leniently(source, application.project(), warnings),
            false => self.source_tree(source, application.project()),
        }
    }

    /// `ARGOCD_APP_NAME`, which has the namespace of an Application outside Argo CD's own.
    fn instance_name(&self, application: &Application) -> String {
        let namespace = application.manifest()["metadata"]["namespace"].as_str();
        match (namespace, &self.preview.settings.argocd_namespace) {
            (Some(own), Some(argocd)) if own != argocd => format!("{own}_{}", application.name()),
            _ => application.name().to_owned(),
        }
    }

    pub(super) fn variables(
        &self,
        application: &Application,
        source: &Source,
        revision: &str,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Vec<(String, String)>> {
        let mut known = self.preview.settings.known.clone();
        known.insert("ARGOCD_APP_NAME".into(), self.instance_name(application));
        known.insert("ARGOCD_APP_REVISION".into(), revision.to_owned());
        source.variables(application.manifest(), known, &mut |text| {
            warnings.push(Diagnostic::warning(Code::Setting, text))
        })
    }

    /// None if Argo CD renders the source itself.
    fn plugin_job(
        &self,
        application: &Application,
        Located { tree, source, env }: &Located,
        runner: &Runner<'_>,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Option<LocatedJob>> {
        if source.remote_chart()?.is_some() {
            return Ok(None);
        }
        let job = |plugin: &Definition| LocatedJob {
            job: Job {
                source: JobSource::of_plugin(plugin),
                path: source.path.clone(),
                env: env.clone(),
            },
            trees: Trees::only(tree.clone()),
        };
        let (kind, is_lenient) = (source.kind()?, self.is_lenient(application));
        let asks_for_a_plugin = matches!(kind, SourceKind::Plugin(_));
        let named = if let SourceKind::Plugin(name) = kind { name } else { None };
        if !self.forced.is_empty() && (asks_for_a_plugin || !application.has_several_sources()) {
            return Ok(Some(job(definition::pick(&self.forced, named)?)));
        }
        if let SourceKind::BuiltIn(_) = kind {
            return Ok(None);
        }
        if let Some(name) = named {
            let plugin = self.named_plugin(name, is_lenient, warnings)?;
            let job = job(&plugin);
            // Argo CD asks even a plugin that is named, if it has a discovery rule.
            if plugin.discovery_text().is_some()
                && let Verdict { matches: false, reason } = runner.worker.claims(&plugin, &job)?
            {
                let refusal = format!("Argo CD would refuse the plugin {name}, since {reason}");
                if !is_lenient {
                    refuse!(Setting, "{refusal}");
                }
                warnings.push(Diagnostic::warning(Code::Setting, refusal));
            }
            return Ok(Some(job));
        }
        // As with a plugin that is named, the user need not say that the sidecar has this one.
        let is_assumed = is_lenient && self.preview.settings.plugins.is_empty();
        let assumed = is_assumed.then(|| definition::bundled("ytt-auto")).flatten();
        let plugins = self.plugins.iter().chain(&assumed);
        for plugin in plugins.filter(|plugin| plugin.discovery_text().is_some()) {
            let job = job(plugin);
            if runner.worker.claims(plugin, &job)?.matches {
                return Ok(Some(job));
            }
        }
        if !asks_for_a_plugin {
            return Ok(None);
        }
        let reason = "it names no plugin, and none of ours claims it";
        if !is_lenient {
            refuse!(NotAtHand, "{reason}");
        }
        let name = definition::ALWAYS_ENABLED;
        let text =
            format!("{reason}, so the sidecar would not render it; this is what {name} gives");
        warnings.push(Diagnostic::warning(Code::Setting, text));
        Ok(Some(job(&self.named_plugin(name, true, warnings)?)))
    }

    fn named_plugin(
        &self,
        name: &str,
        is_lenient: bool,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Definition> {
        if let Some(plugin) = self.plugins.iter().find(|plugin| plugin.full_name() == name) {
            return Ok(plugin.clone());
        }
        let not_enabled = format!("the plugin {name} is not enabled; add --enable {name}");
        match (definition::bundled(name), is_lenient) {
            (Some(definition), true) => {
                if !self.preview.settings.plugins.is_empty() {
                    warnings.push(Diagnostic::warning(Code::Setting, not_enabled));
                }
                Ok(definition)
            }
            (Some(_), false) => refuse!(NotAtHand, "{not_enabled}"),
            (None, true) => Err(definition::unknown(name)),
            (None, false) => {
                refuse!(NotAtHand, "there is no plugin {name}; give its definition with --plugins")
            }
        }
    }
}
