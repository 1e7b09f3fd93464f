//! Reads the paths on the command line. In a diff, one inside the repository is read at each revision.

use std::fmt::Display;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::RepoState;
use crate::argocd::definition::{Definition, PluginSelection};
use crate::argocd::fleet::{Declarations, GeneratorInputs};
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::repository::path::is_yaml;
use crate::repository::{Entry, Repository};
use crate::sources::git::Snapshot;
use crate::tools::cleanup::GuardedDir;

impl RepoState<'_> {
    /// With no paths, the whole repository is searched. `other` is the other side of a diff: a path
    /// that only it has is empty here.
    pub(super) fn declarations(
        &self,
        paths: &[PathBuf],
        other: Option<&Self>,
    ) -> Result<Declarations> {
        let mut declarations = Declarations::default();
        if paths.is_empty() {
            declarations.search(&*self.tip, "");
        }
        for path in paths {
            let inside = self.inside(path);
            let is_in = |state: &Self| inside.as_ref().map_or(Ok(false), |path| state.has(path));
            if (self.options.is_compared || path.is_dir())
                && (is_in(self)? || other.map_or(Ok(false), is_in)?)
            {
                declarations.search(&*self.tip, inside.as_deref().unwrap_or_default());
            } else if path.is_dir() {
                declarations
                    .search(&Snapshot::of_directory(path, self.preview.settings.tree_limits), "");
            } else {
                declarations.read(&name_of(path), &read_file(path)?);
            }
        }
        Ok(declarations)
    }

    pub(super) fn served_plugins(&self) -> Result<Vec<Definition>> {
        let plugins = &self.preview.settings.plugins;
        let inside: Vec<_> =
            plugins.paths.iter().map(|path| self.settings_path(path)).collect::<Result<_>>()?;
        let needs_copies = inside.iter().any(Option::is_some);
        let copies = needs_copies
            .then(|| GuardedDir::create(&std::env::temp_dir(), "plugins-"))
            .transpose()
            .map_err(|error| Diagnostic::internal(error).context("--plugins"))?;
        let place = |(path, inside): (PathBuf, Option<String>)| match (&copies, inside) {
            (Some(copies), Some(inside)) => {
                self.copy_out(&inside, copies.path(), 2)
                    .map_err(|error| Diagnostic::public(Code::Path, error).context("--plugins"))?;
                Ok(copies.path().join(inside))
            }
            _ => Ok(path),
        };
        // Messages should name the repository's file, not its copy.
        let prefix = copies.as_ref().map(|it| format!("{}/", it.path().display()));
        let renamed =
            |text: &str| prefix.as_ref().map_or(text.to_owned(), |prefix| text.replace(prefix, ""));
        let paths = plugins.paths.iter().cloned().zip(inside).map(place).collect::<Result<_>>()?;
        let mut served = PluginSelection { paths, ..plugins.clone() }
            .served(&|warning| self.preview.report(warning.map_text(renamed)))
            .map_err(|error| error.map_text(renamed))?;
        served.iter_mut().for_each(|definition| definition.file = renamed(&definition.file));
        Ok(served)
    }

    pub(super) fn generator_inputs(&self) -> Result<GeneratorInputs> {
        let read = |path: &PathBuf| match self.settings_path(path)? {
            Some(inside) => Ok(self.tip.read(&inside).map_err(unreadable(&inside))?.to_vec()),
            None => read_file(path),
        };
        let mut inputs = GeneratorInputs::default();
        for path in &self.preview.settings.clusters {
            let warnings = inputs.read_clusters(&name_of(path), &read(path)?)?;
            warnings.iter().for_each(|warning| {
                self.preview.report(Diagnostic::warning(Code::Setting, warning))
            });
        }
        for path in &self.preview.settings.generator_parameters {
            inputs.read_parameters(&name_of(path), &read(path)?)?;
        }
        Ok(inputs)
    }

    /// `path` from the root, if it is below it. It need not exist on disk.
    fn inside(&self, path: &Path) -> Option<String> {
        let absolute = std::path::absolute(path).ok().filter(|_| path != "-")?;
        let resolve = |existing: &Path| {
            Some(existing.canonicalize().ok()?.join(absolute.strip_prefix(existing).ok()?))
        };
        let resolved = absolute.ancestors().find_map(resolve)?;
        let inside = resolved.strip_prefix(&self.preview.checkouts.root.directory).ok()?;
        Some(inside.to_str()?.trim_end_matches('/').to_owned())
    }

    fn has(&self, path: &str) -> Result<bool> {
        Ok(self.tip.entry(path).map_err(unreadable(path))?.is_some())
    }

    /// Where this side of a diff has a file of settings. One that it lacks is read from the disk.
    fn settings_path(&self, path: &Path) -> Result<Option<String>> {
        match self.inside(path) {
            Some(inside) if self.options.is_compared && self.has(&inside)? => Ok(Some(inside)),
            _ => Ok(None),
        }
    }

    /// Writes the YAML files at `path`, down to `levels` directories, below `destination`.
    fn copy_out(&self, path: &str, destination: &Path, levels: usize) -> io::Result<()> {
        let copy = destination.join(path);
        match self.tip.entry(path)? {
            Some(Entry::Directory) if levels > 0 => {
                std::fs::create_dir_all(copy)?;
                for name in self.tip.list(path)? {
                    let below = Path::new(path).join(name);
                    self.copy_out(&below.to_string_lossy(), destination, levels - 1)?;
                }
            }
            Some(Entry::File) => {
                std::fs::create_dir_all(copy.parent().unwrap_or(destination))?;
                std::fs::write(copy, self.tip.read(path)?)?;
            }
            Some(Entry::Link(_)) if is_yaml(path) => {
                return Err(io::Error::other(format!("{path} is a link; name its target")));
            }
            _ => {}
        }
        Ok(())
    }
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
