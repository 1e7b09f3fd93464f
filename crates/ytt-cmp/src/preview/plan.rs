//! For each source of an Application: where its files are, and which plugin renders them.

use std::sync::Arc;

use ytt_cmp_engine::fleet::{Application, Source, SourceKind};
use ytt_cmp_protocol::definition::Definition;

use super::{RepoState, Runner, Tree};
use crate::plugins;

/// What becomes of one source.
#[derive(Clone)]
pub(crate) enum Plan {
    Render(Job),
    /// Argo CD renders it itself, from a directory that we have.
    BuiltIn {
        tree: Arc<Tree>,
        source: Source,
        reason: String,
    },
    Skipped(String),
    Failed(String),
}

#[derive(Clone)]
pub(crate) struct Job {
    pub plugin: Arc<Plugin>,
    pub tree: Arc<Tree>,
    pub path: String,
    pub env: Vec<(String, String)>,
}

pub(crate) struct Plugin {
    pub definition: Definition,
    /// Equal for two definitions that render alike.
    pub fingerprint: Arc<str>,
}

/// The plans of an Application's sources.
#[derive(Default)]
pub(crate) struct Plans {
    pub sources: Vec<Plan>,
    pub warnings: Vec<String>,
}

/// A source whose files we have, with the overrides in them applied.
pub(crate) struct Located {
    pub tree: Arc<Tree>,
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

impl Plugin {
    pub fn new(definition: Definition) -> Arc<Self> {
        let what_counts = (
            &definition.generator,
            definition.declared_parameters(),
            definition.preserve_file_mode,
        );
        Arc::new(Self { fingerprint: format!("{what_counts:?}").into(), definition })
    }
}

impl RepoState<'_> {
    pub(super) fn make_plans(&self, application: &Application, runner: &Runner<'_>) -> Plans {
        let (mut plans, sources) = (Plans::default(), application.sources());
        if sources.is_empty() {
            plans.sources.push(Plan::Failed("it has no source".into()));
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
        warnings: &mut Vec<String>,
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

        let mut known = self.preview.known.clone();
        let mut name = application.name().to_owned();
        let namespace = application.manifest()["metadata"]["namespace"].as_str();
        if let (Some(own), Some(argocd)) = (namespace, &self.preview.args.argocd_namespace)
            && own != argocd
        {
            name = format!("{own}_{name}");
            known.insert("ARGOCD_APP_NAME".into(), name.clone());
        }
        let commit = tree.snapshot.commit().map(str::to_owned).or_else(|| self.commit.clone());
        known.entry("ARGOCD_APP_REVISION".into()).or_insert(commit.unwrap_or_default());
        let source = source
            .with_overrides(&*tree, &name)
            .map_err(|error| Plan::Failed(error.to_string()))?;
        let env = source.variables(application, &known, &mut |warning| warnings.push(warning));
        Ok(Located { tree, source, env: env.map_err(|error| Plan::Failed(error.to_string()))? })
    }

    fn choose(
        &self,
        Located { tree, source, env }: Located,
        is_lenient: bool,
        is_only_source: bool,
        runner: &Runner<'_>,
        warnings: &mut Vec<String>,
    ) -> Result<Plan, Box<Plan>> {
        let job = |plugin: &Arc<Plugin>| Job {
            plugin: plugin.clone(),
            tree: tree.clone(),
            path: source.path.clone(),
            env: env.clone(),
        };
        let built_in =
            |reason: String| Plan::BuiltIn { tree: tree.clone(), source: source.clone(), reason };
        let kind = source.kind().map_err(|error| Plan::Failed(error.to_string()))?;
        let named = if let SourceKind::Plugin(name) = kind { name } else { None };
        let is_for_a_plugin = is_only_source || matches!(kind, SourceKind::Plugin(_));
        if is_for_a_plugin && !self.forced.is_empty() {
            let chosen = plugins::pick(&self.forced, |it| &it.definition, named);
            return Ok(Plan::Render(job(chosen.map_err(|error| Plan::Failed(error.to_string()))?)));
        }
        if let SourceKind::BuiltIn(field) = kind {
            return Ok(built_in(format!("Argo CD renders it itself, as its source has {field}")));
        }
        if let Some(name) = named {
            let job = job(&self.named_plugin(name, is_lenient, warnings)?);
            // Argo CD asks even a plugin that is named, if it has a discovery rule.
            if job.plugin.definition.discovery_text().is_some()
                && let (false, why) = runner.claims(&job).map_err(Plan::Failed)?
            {
                let refusal = format!("Argo CD would refuse the plugin {name}, since {why}");
                if !is_lenient {
                    return Ok(Plan::Failed(refusal));
                }
                warnings.push(refusal);
            }
            return Ok(Plan::Render(job));
        }
        // As with a plugin that is named, the user need not say that the sidecar has this one.
        let is_assumed = is_lenient && !self.preview.args.plugins.is_set();
        let assumed = is_assumed.then(|| plugins::bundled("ytt-auto")).flatten().map(Plugin::new);
        for plugin in self
            .plugins
            .iter()
            .chain(&assumed)
            .filter(|it| it.definition.discovery_text().is_some())
        {
            if runner.claims(&job(plugin)).map_err(Plan::Failed)?.0 {
                return Ok(Plan::Render(job(plugin)));
            }
        }
        let reason = "it names no plugin, and none of ours claims it";
        if is_lenient && is_for_a_plugin {
            let name = plugins::ALWAYS_ENABLED;
            warnings.push(format!(
                "{reason}, so the sidecar would not render it; this is what {name} gives"
            ));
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
        warnings: &mut Vec<String>,
    ) -> Result<Arc<Plugin>, Box<Plan>> {
        if let Some(plugin) = self.plugins.iter().find(|it| it.definition.full_name() == name) {
            return Ok(plugin.clone());
        }
        let not_enabled = format!("the plugin {name} is not enabled; add --enable {name}");
        Err(Box::new(match (plugins::bundled(name), is_lenient) {
            (Some(definition), true) => {
                warnings.extend(self.preview.args.plugins.is_set().then_some(not_enabled));
                return Ok(Plugin::new(definition));
            }
            (Some(_), false) => Plan::Skipped(not_enabled),
            (None, true) => Plan::Failed(plugins::unknown(name)),
            (None, false) => Plan::Skipped(format!(
                "there is no plugin {name}; give its definition with --plugins"
            )),
        }))
    }
}
