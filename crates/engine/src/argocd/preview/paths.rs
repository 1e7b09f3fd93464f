//! Reads the paths on the command line. In a diff, one inside the repository is read at each revision.

use std::fmt::Display;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use bytes::Bytes;

use super::RepoState;
use crate::argocd::fleet::{Declarations, GeneratorInputs, is_manifest};
use crate::argocd::settings::{ArgoCdSettings, FLEET_FILE, FleetFileOrigin};
use crate::diagnostics::{Code, Diagnostic, Result, Severity};
use crate::repository::{Repository, Workspace};
use crate::sources::git::Snapshot;

const MAX_NOTICES: usize = 10;

impl RepoState<'_> {
    /// With no paths, the whole repository is searched. `other` is the other side of a diff: a path
    /// that only it has is empty here.
    pub(super) fn declarations(
        &self,
        paths: &[PathBuf],
        other: Option<&Self>,
    ) -> Result<Declarations> {
        let mut declarations = Declarations::default();
        // Each source's repository is searched for links in any case.
        self.tip.read_ahead(|name| paths.is_empty() && is_manifest(name));
        if paths.is_empty() {
            declarations.search(&*self.tip, "");
        }
        for path in paths {
            let inside = self.inside(path);
            let is_in =
                |state: &Self| inside.as_ref().map_or(Ok(false), |path| has(&state.tip, path));
            if (self.options.is_compared() || path.is_dir())
                && (is_in(self)? || other.map_or(Ok(false), is_in)?)
            {
                declarations.search(&*self.tip, inside.as_deref().unwrap_or_default());
            } else if path.is_dir() {
                declarations
                    .search(&Snapshot::of_directory(path, self.preview.settings.tree_limits), "");
            } else {
                declarations.read(&self.name_of(path), &read_file(path)?);
            }
        }
        Ok(declarations)
    }

    pub(super) fn argocd_settings(&self) -> Result<ArgoCdSettings> {
        let Some(path) = &self.preview.settings.argocd_cm else { return Ok(Default::default()) };
        let (name, content) = self.read_settings(path)?;
        let (settings, warnings) = ArgoCdSettings::read(&name, content)?;
        warnings.into_iter().for_each(|warning| self.preview.report(warning));
        Ok(settings)
    }

    pub(super) fn generator_inputs(&self) -> Result<GeneratorInputs> {
        let mut inputs = GeneratorInputs::default();
        for path in &self.preview.settings.clusters {
            let (name, content) = self.read_settings(path)?;
            for warning in inputs.read_clusters(&name, &content)? {
                self.preview.report(Diagnostic::warning(Code::Setting, warning));
            }
        }
        for path in &self.preview.settings.generator_parameters {
            let (name, content) = self.read_settings(path)?;
            inputs.read_parameters(&name, &content)?;
        }
        Ok(inputs)
    }

    /// The files and directories of settings that are inside the repository.
    pub(in crate::argocd) fn settings_files(&self) -> impl Iterator<Item = String> {
        let settings = &self.preview.settings;
        let lists = [&settings.clusters, &settings.generator_parameters, &settings.plugins.paths];
        let paths = lists.into_iter().flatten().chain(&settings.argocd_cm);
        let on_disk = settings.from_fleet_file.values().filter(|path| self.is_only_on_disk(path));
        let paths = paths.filter_map(|path| self.inside(path)).chain(on_disk.cloned());
        paths.chain([FLEET_FILE.to_owned()])
    }

    /// What messages call a file of settings, and its content.
    fn read_settings(&self, path: &Path) -> Result<(String, Bytes)> {
        let Some((tree, inside)) = self.find_settings(path, &self.tip)? else {
            return Ok((self.name_of(path), read_file(path)?.into()));
        };
        let workspace = Workspace::new(tree, "")?;
        let content = workspace.read(&workspace.file(&inside)?)?;
        Ok((inside, content))
    }

    /// The tree from which a path of settings is read, and the path in it. None stands for the disk.
    pub(super) fn find_settings<'a>(
        &'a self,
        path: &Path,
        tree: &'a Snapshot,
    ) -> Result<Option<(&'a Snapshot, String)>> {
        let Some(inside) = self.inside(path) else { return Ok(None) };
        let is_from_file = self.preview.settings.from_fleet_file.contains_key(path);
        if !is_from_file {
            let is_in_tree = self.options.is_compared() && has(tree, &inside)?;
            return Ok(is_in_tree.then_some((tree, inside)));
        }
        // In a diff the disk is the pull request's, so it never stands in for the fleet file's paths.
        match &self.options.base {
            Some(base) if !has(tree, &inside)? => {
                let message = format!("the head lacks it, but {FLEET_FILE} of the base names it");
                let unknown = Diagnostic::public(Code::Path, message).at(&inside, None);
                self.preview.report(unknown.with_severity(Severity::Skipped));
                Ok(Some((base, inside)))
            }
            _ => Ok(self.options.is_compared().then_some((tree, inside))),
        }
    }

    fn name_of(&self, path: &Path) -> String {
        self.preview.settings.from_fleet_file.get(path).cloned().unwrap_or_else(|| name_of(path))
    }

    fn is_only_on_disk(&self, path: &str) -> bool {
        let origin = &self.preview.settings.diff.fleet_file;
        matches!(origin, FleetFileOrigin::Disk(paths) if paths.contains(path))
    }

    /// `path` from the root, if it is below it and belongs to the revisions. It need not exist on disk.
    pub(in crate::argocd) fn inside(&self, path: &Path) -> Option<String> {
        if let Some(inside) = self.preview.settings.from_fleet_file.get(path) {
            return Some(inside.clone()).filter(|path| !self.is_only_on_disk(path));
        }
        let absolute = std::path::absolute(path).ok().filter(|_| path != "-")?;
        let resolve = |existing: &Path| {
            Some(existing.canonicalize().ok()?.join(absolute.strip_prefix(existing).ok()?))
        };
        let resolved = absolute.ancestors().find_map(resolve)?;
        let inside = resolved.strip_prefix(&self.preview.checkouts.root.directory).ok()?;
        Some(inside.to_str()?.trim_end_matches('/').to_owned())
    }
}

/// The error for a search of `paths` that found nothing. `notices` may say why.
pub fn no_applications(paths: &[PathBuf], notices: &[Diagnostic]) -> Diagnostic {
    let places: Vec<_> = paths.iter().map(|path| name_of(path)).collect();
    let places = if places.is_empty() { "the repository".into() } else { places.join(", ") };
    let error = Diagnostic::public(Code::Setting, format!("found no Application in {places}"));
    let error =
        notices.iter().take(MAX_NOTICES).fold(error, |error, notice| error.followed_by(notice));
    error.hint(format_args!(
        "a search leaves out hidden directories, ignored files and templates; name the \
         Applications with --app, or as `app` in {FLEET_FILE}, which `ytt-cmp init` writes"
    ))
}

fn has(tree: &Snapshot, path: &str) -> Result<bool> {
    Ok(tree.entry(path).map_err(unreadable(path))?.is_some())
}

fn unreadable(what: impl Display) -> impl Fn(io::Error) -> Diagnostic {
    move |error| Diagnostic::public(Code::Path, format!("cannot read {what}: {error}"))
}

fn name_of(path: &Path) -> String {
    if path == "-" { "standard input".into() } else { path.display().to_string() }
}

/// `-` is standard input, which is kept, since a diff reads it for each side.
fn read_file(path: &Path) -> Result<Vec<u8>> {
    static STDIN: OnceLock<Result<Vec<u8>>> = OnceLock::new();
    if path != "-" {
        return std::fs::read(path).map_err(unreadable(path.display()));
    }
    let read = || {
        let mut content = Vec::new();
        let result = io::stdin().read_to_end(&mut content);
        result.map(|_| content).map_err(unreadable("standard input"))
    };
    STDIN.get_or_init(read).clone()
}
