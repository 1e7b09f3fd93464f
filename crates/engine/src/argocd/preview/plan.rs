//! For each source of an Application: where its files are, and which plugin renders them.

use std::sync::Arc;

use super::{LocatedJob, RepoState, Runner};
use crate::argocd::definition::{self, Definition, Verdict};
use crate::argocd::fleet::{Application, Source, SourceKind};
use crate::argocd::job::{Job, JobSource, Trees};
use crate::diagnostics::{Code, Diagnostic};
use crate::sources::git::Snapshot;

/// What becomes of one source.
#[derive(Clone)]
pub enum Plan {
    Render(LocatedJob),
    /// Argo CD renders it itself, from a directory that we have.
    BuiltIn {
        tree: Arc<Snapshot>,
        source: Source,
        reason: String,
    },
    Skipped(String),
    Failed(Diagnostic),
}

/// The plans of an Application's sources.
#[derive(Default)]
pub struct Plans {
    pub sources: Vec<Plan>,
    pub warnings: Vec<Diagnostic>,
}

/// A source whose files we have, with the overrides in them applied.
pub struct Located {
    pub tree: Arc<Snapshot>,
    pub source: Source,
    pub env: Vec<(String, String)>,
}

impl Plan {
    /// Why we do not render it, unless that is a failure.
    pub fn skip_reason(&self) -> Option<&str> {
        match self {
            Self::BuiltIn { reason, .. } | Self::Skipped(reason) => Some(reason),
            Self::Render(_) | Self::Failed(_) => None,
        }
    }

    /// Whether we can tell which Applications the source makes.
    pub fn may_list_children(&self) -> bool {
        match self {
            Self::Render(_) => true,
            Self::BuiltIn { tree, source, .. } => {
                source.is_plain_directory(&**tree).is_ok_and(|is_plain| is_plain)
            }
            Self::Skipped(_) | Self::Failed(_) => false,
        }
    }
}

impl RepoState<'_> {
    pub(super) fn make_plans(&self, application: &Application, runner: &Runner<'_>) -> Plans {
        let (mut plans, sources) = (Plans::default(), application.sources());
        if sources.is_empty() {
            plans.sources.push(Plan::Failed(Diagnostic::new(Code::Setting, "it has no source")));
        }
        let is_only_source = application.manifest()["spec"].get("sources").is_none();
        for source in sources {
            let plan = self.locate(application, source, &mut plans.warnings).and_then(|located| {
                let is_lenient = self.is_lenient(application);
                self.choose(located, is_lenient, is_only_source, runner, &mut plans.warnings)
            });
            plans.sources.push(plan.unwrap_or_else(|plan| *plan));
        }
        plans
    }

    /// The error says why there is nothing to render.
    pub fn locate(
        &self,
        application: &Application,
        mut source: Source,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Located, Box<Plan>> {
        if matches!(source.kind(), Ok(SourceKind::BuiltIn("chart"))) {
            return Err(
                Plan::Skipped("Argo CD renders it itself, from a chart repository".into()).into()
            );
        }
        let tree = match self.is_lenient(application) {
            true => self.tree_leniently(&source, warnings),
            false => self.tree(&source.repo_url, &source.target_revision),
        };
        let tree = tree.map_err(Plan::Skipped)?;
        source.path = self.options.app_path.clone().unwrap_or(source.path);

        let mut known = self.preview.settings.known.clone();
        let mut name = application.name().to_owned();
        let namespace = application.manifest()["metadata"]["namespace"].as_str();
        if let (Some(own), Some(argocd)) = (namespace, &self.preview.settings.argocd_namespace)
            && own != argocd
        {
            name = format!("{own}_{name}");
            known.insert("ARGOCD_APP_NAME".into(), name.clone());
        }
        let commit = tree.commit().map(str::to_owned).or_else(|| self.commit.clone());
        known.entry("ARGOCD_APP_REVISION".into()).or_insert(commit.unwrap_or_default());
        let source = source.with_overrides(&*tree, &name).map_err(Plan::Failed)?;
        let env = source.variables(application.manifest(), &known, &mut |text| {
            warnings.push(Diagnostic::warning(Code::Setting, text))
        });
        Ok(Located { tree, source, env: env.map_err(Plan::Failed)? })
    }

    fn choose(
        &self,
        Located { tree, source, env }: Located,
        is_lenient: bool,
        is_only_source: bool,
        runner: &Runner<'_>,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Plan, Box<Plan>> {
        let job = |plugin: &Definition| LocatedJob {
            job: Job {
                source: JobSource::of_plugin(plugin),
                path: source.path.clone(),
                env: env.clone(),
            },
            trees: Trees::only(tree.clone()),
        };
        let built_in =
            |reason: String| Plan::BuiltIn { tree: tree.clone(), source: source.clone(), reason };
        let kind = source.kind().map_err(Plan::Failed)?;
        let named = if let SourceKind::Plugin(name) = kind { name } else { None };
        let is_for_a_plugin = is_only_source || matches!(kind, SourceKind::Plugin(_));
        if is_for_a_plugin && !self.forced.is_empty() {
            let chosen = definition::pick(&self.forced, named);
            return Ok(Plan::Render(job(chosen.map_err(Plan::Failed)?)));
        }
        if let SourceKind::BuiltIn(field) = kind {
            return Ok(built_in(format!("Argo CD renders it itself, as its source has {field}")));
        }
        if let Some(name) = named {
            let plugin = self.named_plugin(name, is_lenient, warnings)?;
            let job = job(&plugin);
            // Argo CD asks even a plugin that is named, if it has a discovery rule.
            if plugin.discovery_text().is_some()
                && let Verdict { matches: false, reason } =
                    runner.worker.claims(&plugin, &job).map_err(Plan::Failed)?
            {
                let refusal = format!("Argo CD would refuse the plugin {name}, since {reason}");
                if !is_lenient {
                    return Ok(Plan::Failed(Diagnostic::new(Code::Setting, refusal)));
                }
                warnings.push(Diagnostic::warning(Code::Setting, refusal));
            }
            return Ok(Plan::Render(job));
        }
        // As with a plugin that is named, the user need not say that the sidecar has this one.
        let is_assumed = is_lenient && self.preview.settings.plugins.is_empty();
        let assumed = is_assumed.then(|| definition::bundled("ytt-auto")).flatten();
        for plugin in
            self.plugins.iter().chain(&assumed).filter(|plugin| plugin.discovery_text().is_some())
        {
            if runner.worker.claims(plugin, &job(plugin)).map_err(Plan::Failed)?.matches {
                return Ok(Plan::Render(job(plugin)));
            }
        }
        let reason = "it names no plugin, and none of ours claims it";
        if is_lenient && is_for_a_plugin {
            let name = definition::ALWAYS_ENABLED;
            let text =
                format!("{reason}, so the sidecar would not render it; this is what {name} gives");
            warnings.push(Diagnostic::warning(Code::Setting, text));
            return Ok(Plan::Render(job(&self.named_plugin(name, true, warnings)?)));
        }
        Ok(if kind == SourceKind::Undeclared {
            built_in(reason.into())
        } else {
            Plan::Skipped(reason.into())
        })
    }

    fn named_plugin(
        &self,
        name: &str,
        is_lenient: bool,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Definition, Box<Plan>> {
        if let Some(plugin) = self.plugins.iter().find(|plugin| plugin.full_name() == name) {
            return Ok(plugin.clone());
        }
        let not_enabled = format!("the plugin {name} is not enabled; add --enable {name}");
        Err(Box::new(match (definition::bundled(name), is_lenient) {
            (Some(definition), true) => {
                if !self.preview.settings.plugins.is_empty() {
                    warnings.push(Diagnostic::warning(Code::Setting, not_enabled));
                }
                return Ok(definition);
            }
            (Some(_), false) => Plan::Skipped(not_enabled),
            (None, true) => Plan::Failed(definition::unknown(name)),
            (None, false) => Plan::Skipped(format!(
                "there is no plugin {name}; give its definition with --plugins"
            )),
        }))
    }
}
