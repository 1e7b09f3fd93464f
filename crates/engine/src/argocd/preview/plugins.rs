//! The plugins of one state of the repository.

use std::io;
use std::path::{Path, PathBuf};

use super::RepoState;
use crate::argocd::definition::{Definition, PluginSelection};
use crate::diagnostics::{Code, Diagnostic, Result, Severity};
use crate::repository::path::is_yaml;
use crate::repository::{Entry, Repository};
use crate::sources::git::Snapshot;
use crate::tools::cleanup::GuardedDir;

impl RepoState<'_> {
    pub(super) fn served_plugins(&self) -> Result<Vec<Definition>> {
        let paths = &self.preview.settings.plugins.paths;
        let served = self.plugins_in(&self.tip, paths)?;
        let has_commands = served.iter().any(|definition| definition.commands().next().is_some());
        let Some(head) = self.options.head.as_ref().filter(|_| has_commands) else {
            return Ok(served);
        };
        let base = self.options.base.as_ref().unwrap_or(&self.tip);
        // The disk must not stand in for a path that only the head has: it may hold the head's files.
        let mut trusted = Vec::new();
        for path in paths {
            if self.find_settings(path, base)?.is_some()
                || self.find_settings(path, head)?.is_none()
            {
                trusted.push(path.clone());
            }
        }
        Ok(self.with_commands_of(self.plugins_in(base, &trusted)?, served))
    }

    /// The head's definitions, but the base's wherever the head would run another command.
    fn with_commands_of(&self, base: Vec<Definition>, head: Vec<Definition>) -> Vec<Definition> {
        let trusted = |definition: Definition| {
            let name = definition.full_name();
            let old = base.iter().find(|old| old.full_name() == name);
            if definition.commands().next().is_none() || old == Some(&definition) {
                return Some(definition);
            }
            let message = format!(
                "the definition of the plugin {name} changes, and only the base's commands are run"
            );
            let unknown = Diagnostic::public(Code::Command, message).at(&definition.file, None);
            self.preview.report(unknown.with_severity(Severity::Skipped));
            old.cloned()
        };
        head.into_iter().filter_map(trusted).collect()
    }

    fn plugins_in(&self, tree: &Snapshot, paths: &[PathBuf]) -> Result<Vec<Definition>> {
        let plugins = &self.preview.settings.plugins;
        let places = paths.iter().map(|path| self.find_settings(path, tree));
        let places: Vec<_> = places.collect::<Result<_>>()?;
        let needs_copies = places.iter().any(Option::is_some);
        let copies = needs_copies
            .then(|| GuardedDir::create(&std::env::temp_dir(), "plugins-"))
            .transpose()
            .map_err(|error| Diagnostic::internal(error).context("--plugins"))?;
        let mut paths = paths.to_vec();
        for (path, place) in paths.iter_mut().zip(places) {
            if let (Some(copies), Some((tree, inside))) = (&copies, place) {
                copy_out(tree, &inside, copies.path(), 2)
                    .map_err(|error| Diagnostic::public(Code::Path, error).context("--plugins"))?;
                *path = copies.path().join(inside);
            }
        }
        // Messages should name the repository's file, not its copy.
        let prefix = copies.as_ref().map(|copies| format!("{}/", copies.path().display()));
        let renamed =
            |text: &str| prefix.as_ref().map_or(text.to_owned(), |prefix| text.replace(prefix, ""));
        let mut served = PluginSelection { paths, ..plugins.clone() }
            .served(&|warning| self.preview.report(warning.map_text(renamed)))
            .map_err(|error| error.map_text(renamed))?;
        served.iter_mut().for_each(|definition| definition.file = renamed(&definition.file));
        Ok(served)
    }
}

/// Writes the files at `path`, down to `levels` directories, below `destination`.
fn copy_out(tree: &Snapshot, path: &str, destination: &Path, levels: usize) -> io::Result<()> {
    let copy = destination.join(path);
    match tree.entry(path)? {
        Some(Entry::Directory) if levels > 0 => {
            std::fs::create_dir_all(copy)?;
            for name in tree.list(path)? {
                let below = Path::new(path).join(name);
                copy_out(tree, &below.to_string_lossy(), destination, levels - 1)?;
            }
        }
        Some(Entry::File) => {
            std::fs::create_dir_all(copy.parent().unwrap_or(destination))?;
            std::fs::write(copy, tree.read(path)?)?;
        }
        Some(Entry::Link(_)) if is_yaml(path) => {
            return Err(io::Error::other(format!("{path} is a link; name its target")));
        }
        _ => {}
    }
    Ok(())
}
