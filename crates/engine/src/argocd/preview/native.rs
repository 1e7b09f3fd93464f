//! Makes the job for one of Argo CD's own sources, with every tree that it reads.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::plan::Located;
use super::planner::NO_FILES;
use super::{LocatedJob, RepoState, Runner};
use crate::argocd::fleet::{Application, Source, SourceKind};
use crate::argocd::job::{Job, JobSource, Trees};
use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::pipeline::native::{
    BuildEnvironment, ChartPlace, DirectorySource, HelmSource, KUSTOMIZATION_FILES,
    KustomizeSource, NativeSource, RefTarget,
};
use crate::repository::path::{confine, join, split};
use crate::repository::{Entry, Repository, Workspace};
use crate::sources::git::Snapshot;
use crate::sources::{url, version};

/// The remote bases of one source, with theirs.
const MAX_REMOTE_TREES: usize = 100;

#[derive(Clone, Copy)]
enum Tool {
    Helm,
    Kustomize,
    Directory,
}

/// The trees of a job beside its own.
#[derive(Default)]
struct NamedTrees {
    present: BTreeMap<String, Arc<Snapshot>>,
    missing: BTreeMap<String, String>,
}

impl NamedTrees {
    fn add(&mut self, name: String, tree: Result<Arc<Snapshot>>) -> Result<()> {
        match tree {
            Ok(tree) => _ = self.present.insert(name, tree),
            Err(error) if error.code == Code::NotAtHand => {
                self.missing.insert(name, error.to_string());
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn job(&self, source: NativeSource, located: &Located, project: &str) -> LocatedJob {
        let is_in_git = !Arc::ptr_eq(&located.tree, &NO_FILES);
        let job = Job {
            source: JobSource::Native { source, missing_trees: self.missing.clone() },
            path: if is_in_git { located.source.path.clone() } else { String::new() },
            // It decides which logins and keys apply.
            env: vec![("ARGOCD_APP_PROJECT_NAME".into(), project.to_owned())],
        };
        LocatedJob { job, trees: Trees { own: located.tree.clone(), named: self.present.clone() } }
    }
}

impl RepoState<'_> {
    pub(in crate::argocd) fn native_job(
        &self,
        application: &Application,
        located: Located,
        runner: &Runner<'_>,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<LocatedJob> {
        let source = &located.source;
        if let Some((url, name)) = source.remote_chart()? {
            let version = source.target_revision.clone();
            if !version::is_exact(&version)
                && source.block("helm").to_string().contains("ARGOCD_APP_REVISION")
            {
                refuse!(
                    NotAtHand,
                    "it uses ARGOCD_APP_REVISION, and its chart's version is a range"
                );
            }
            let chart = ChartPlace::Repository { url: url.into(), name: name.into(), version };
            return self.helm_job(application, &located, chart, warnings);
        }
        let variables = located.env.iter().cloned().collect();
        let mut environment = self.environment(&variables);
        match self.tool(&located)? {
            Tool::Helm => self.helm_job(application, &located, ChartPlace::AppDirectory, warnings),
            Tool::Kustomize => {
                let block = source.block("kustomize");
                let version = block["version"].as_str().unwrap_or_default();
                environment.kustomize_build_options =
                    self.argocd.kustomize_build_options(version)?;
                let source =
                    NativeSource::Kustomize(KustomizeSource::new(block, &environment)?.into());
                self.with_remote_bases(application, &located, source, runner)
            }
            Tool::Directory => {
                let source = DirectorySource::new(source.block("directory"), &environment)?;
                let source = NativeSource::Directory(source.into());
                Ok(NamedTrees::default().job(source, &located, application.project()))
            }
        }
    }

    /// For a source whose repository is not at hand. If it takes values from another source, a job
    /// still reads those, so that a change to them is known to concern the app.
    pub(super) fn without_chart(
        &self,
        application: &Application,
        source: Source,
        reason: Diagnostic,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<LocatedJob> {
        if !application.has_several_sources()
            || HelmSource::references(source.block("helm")).next().is_none()
        {
            return Err(reason);
        }
        let env = self.variables(application, &source, "", warnings)?;
        let located = Located { tree: NO_FILES.clone(), source, env };
        self.helm_job(application, &located, ChartPlace::NotAtHand(reason.to_string()), warnings)
    }

    fn environment<'a>(&'a self, variables: &'a BTreeMap<String, String>) -> BuildEnvironment<'a> {
        let mut environment = BuildEnvironment::new(variables);
        environment.is_jsonnet_enabled = self.argocd.is_jsonnet_enabled;
        environment.values_file_schemes = &self.argocd.values_file_schemes;
        environment
    }

    /// The tool that the source names, or else that its directory's files call for.
    fn tool(&self, Located { tree, source, .. }: &Located) -> Result<Tool> {
        let is_enabled = |tool: &Tool| match tool {
            Tool::Helm => self.argocd.is_helm_enabled,
            Tool::Kustomize => self.argocd.is_kustomize_enabled,
            Tool::Directory => true,
        };
        let candidates = match source.kind()? {
            SourceKind::BuiltIn("helm") => vec![Tool::Helm],
            SourceKind::BuiltIn("kustomize") => vec![Tool::Kustomize],
            SourceKind::BuiltIn(_) => Vec::new(),
            _ => tools_called_for(&**tree, &source.path)?,
        };
        Ok(candidates.into_iter().rfind(is_enabled).unwrap_or(Tool::Directory))
    }

    fn helm_job(
        &self,
        application: &Application,
        located: &Located,
        chart: ChartPlace,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<LocatedJob> {
        let block = located.source.block("helm");
        let (mut targets, mut trees) = (BTreeMap::new(), NamedTrees::default());
        // The repo-server has one checkout of each repository.
        let mut by_repository: BTreeMap<String, (String, Source)> = BTreeMap::new();
        for name in HelmSource::references(block).filter(|_| application.has_several_sources()) {
            // In an override, a name that is no source's is a variable.
            let other = application.referenced_source(name).ok();
            let Some(other) = other.filter(|_| !targets.contains_key(name)) else { continue };
            let repository = url::normalized(&other.repo_url);
            let target = if let Some((first, earlier)) = by_repository.get(&repository) {
                if earlier.target_revision != other.target_revision {
                    refuse!(Setting, "${first} and ${name} name two revisions of one repository");
                }
                RefTarget::Named(first.clone())
            } else if chart == ChartPlace::AppDirectory
                && repository == url::normalized(&located.source.repo_url)
            {
                let tree = self.tree_of(application, &other, &mut Vec::new())?;
                self.check_same_commit(name, [&tree, &located.tree])?;
                RefTarget::Own
            } else {
                trees.add(name.to_owned(), self.tree_of(application, &other, warnings))?;
                by_repository.insert(repository, (name.to_owned(), other));
                RefTarget::Named(name.to_owned())
            };
            targets.insert(name.to_owned(), target);
        }
        let variables = located.env.iter().cloned().collect();
        let source = HelmSource::new(block, chart, &targets, &self.environment(&variables))?;
        Ok(trees.job(NativeSource::Helm(source.into()), located, application.project()))
    }

    fn check_same_commit(&self, name: &str, trees: [&Arc<Snapshot>; 2]) -> Result<()> {
        let [theirs, own] = trees.map(|tree| tree.commit().or(self.commit.as_deref()));
        if Arc::ptr_eq(trees[0], trees[1]) || own.is_some() && own == theirs {
            return Ok(());
        }
        let message = format!("${name} names another revision of the chart's own repository");
        Err(Diagnostic::new(Code::Setting, message)
            .hint("Argo CD refuses that; give both sources the same targetRevision"))
    }

    /// Asks dry runs for the remote bases, since each may name more.
    fn with_remote_bases(
        &self,
        application: &Application,
        located: &Located,
        source: NativeSource,
        runner: &Runner<'_>,
    ) -> Result<LocatedJob> {
        let mut trees = NamedTrees::default();
        loop {
            let job = trees.job(source.clone(), located, application.project());
            let rendered = runner.dry_run(&job);
            if rendered.wanted_trees.is_empty() {
                return Ok(job);
            }
            if trees.present.len() + trees.missing.len() + rendered.wanted_trees.len()
                > MAX_REMOTE_TREES
            {
                refuse!(Limit, "it has more than {MAX_REMOTE_TREES} remote bases");
            }
            for wanted in &rendered.wanted_trees {
                let tree = self.remote_tree(&wanted.url, &wanted.revision, application.project());
                trees.add(wanted.name(), tree)?;
            }
        }
    }
}

/// In the order of their files' names. The repo-server takes the last.
fn tools_called_for(repository: &dyn Repository, path: &str) -> Result<Vec<Tool>> {
    let workspace = Workspace::new(repository, "")?;
    let path = confine("", path)?;
    let unreadable = |error| Diagnostic::new(Code::Path, format!("cannot read {path}: {error}"));
    let (parent, name) = split(&path);
    let Some(parent) = workspace.find(&format!("./{parent}"))? else { return Ok(Vec::new()) };
    let directory = join(&parent.path, name);
    // The repo-server does not look into a path that is itself a link.
    if !path.is_empty()
        && repository.entry(&directory).map_err(unreadable)? != Some(Entry::Directory)
    {
        return Ok(Vec::new());
    }
    let mut tools = Vec::new();
    for name in workspace.list(&directory)? {
        let tool = match &*name {
            name if name.ends_with("Chart.yaml") => Tool::Helm,
            name if KUSTOMIZATION_FILES.contains(&name) => Tool::Kustomize,
            _ => continue,
        };
        let entry = repository.entry(&join(&directory, &name)).map_err(unreadable)?;
        tools.extend((entry != Some(Entry::Directory)).then_some(tool));
    }
    Ok(tools)
}
