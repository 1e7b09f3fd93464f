//! The files that a change touches, and which apps read them or may.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value as Json;

use super::references::References;
use crate::argocd::fleet::{Application, Source, files, generate_paths, possible_sources};
use crate::argocd::job::Rendered;
use crate::argocd::preview::{LocatedJob, Preview};
use crate::diagnostics::Result;
use crate::repository::path::{ancestors, confine, join};
use crate::sources::git::{Snapshot, changed_paths};

pub(super) struct ChangedFiles<'a> {
    preview: &'a Preview,
    tips: [&'a Arc<Snapshot>; 2],
    references: [References<'a>; 2],
    paths: BTreeSet<String>,
    unread: Mutex<BTreeSet<String>>,
}

impl<'a> ChangedFiles<'a> {
    pub fn between(preview: &'a Preview, tips: [&'a Arc<Snapshot>; 2]) -> Result<Self> {
        let (root, limits) = (&preview.checkouts.root.directory, &preview.settings.tree_limits);
        let paths = changed_paths(root, tips[0], tips[1], limits)?;
        let references = tips.map(|tip| References::new(tip));
        Ok(Self { preview, tips, references, unread: Mutex::new(paths.clone()), paths })
    }

    /// Those that no call below has found.
    pub fn unread(&self) -> Vec<String> {
        self.unread.lock().iter().cloned().collect()
    }

    /// The path of `file`, or of its submodule, if that changed. It then counts as read.
    pub fn read(&self, file: &str) -> Option<&str> {
        let changed = ancestors(file).find_map(|path| self.paths.get(path))?;
        self.unread.lock().remove(changed);
        Some(changed)
    }

    /// As [`Self::read`], for all that is at or below `path`.
    pub fn read_below(&self, path: &str) -> Option<&str> {
        let prefix = if path.is_empty() { String::new() } else { format!("{path}/") };
        self.read_matching(&prefix, |_| true).or(self.read(path))
    }

    /// A changed file that the render read.
    pub fn read_by(&self, job: &LocatedJob, rendered: &Rendered) -> Option<&str> {
        let is_tip = |tree: &Arc<Snapshot>| self.tips.iter().any(|tip| Arc::ptr_eq(tip, tree));
        let trees = job.trees.iter().zip(rendered.inputs.as_ref()?.iter());
        let files = trees.filter(|(tree, _)| is_tip(tree)).flat_map(|(_, inputs)| inputs.files());
        files.filter_map(|file| self.read(file)).min()
    }

    /// The overrides in a source's directory are read before its render.
    pub fn read_overrides(&self, source: &Source) {
        if let Ok(directory) = confine("", &source.path) {
            self.read_matching(&join(&directory, ".argocd-source"), |_| true);
        }
    }

    /// A changed file that a source may read, for all that its Application says.
    pub fn named_by(&self, application: &Application, source: &Source) -> Option<&str> {
        self.named_in(&application.manifest()["metadata"], &|key| source.block(key))
    }

    /// As [`Self::named_by`], for any Application that the templates within `set` could make.
    pub fn named_by_templates(&self, set: &Json) -> Option<&str> {
        let (metadata, spec) = (&set["template"]["metadata"], &set["template"]["spec"]);
        let own = possible_sources(spec)
            .filter_map(|source| self.named_in(metadata, &|key| &source[key]));
        let members = set.as_object().into_iter().flat_map(|members| members.values());
        let nested = members.chain(set.as_array().into_iter().flatten());
        own.chain(nested.filter_map(|value| self.named_by_templates(value))).min()
    }

    fn named_in<'j>(&self, metadata: &Json, field: &dyn Fn(&str) -> &'j Json) -> Option<&str> {
        let text = |key| field(key).as_str().unwrap_or_default();
        let (path, helm) = (text("path"), field("helm"));
        let list = |key: &str| helm[key].as_array().into_iter().flatten();
        let named = list("valueFiles").chain(list("fileParameters").map(|entry| &entry["path"]));
        let (referenced, relative): (Vec<_>, Vec<_>) =
            named.filter_map(Json::as_str).partition(|file| file.starts_with('$'));
        let referenced = referenced.into_iter().filter_map(|file| Some(file.split_once('/')?.1));
        let mut patterns: Vec<_> = referenced.filter_map(|file| confine("", file).ok()).collect();

        let checkouts = &self.preview.checkouts;
        let is_root = checkouts.find(text("repoURL")).ok().map(|(_, is_root)| is_root);
        let revision = text("targetRevision");
        let is_pinned = is_root.is_some_and(|is_root| {
            !is_root || !checkouts.root.is_default(revision) && !revision.contains("{{")
        });
        let mut entries = generate_paths(metadata);
        let has_files = !path.is_empty() || !field("plugin").is_null();
        if has_files && text("chart").is_empty() {
            entries.extend(relative.into_iter().chain(["."]));
            if let (false, Ok(directory)) = (is_pinned, confine("", &format!("./{path}"))) {
                let referenced =
                    self.references.iter().flat_map(|tip| tip.reachable_from(&directory));
                patterns.extend(referenced.filter(|_| is_root.is_some() || !directory.is_empty()));
            }
        } else {
            entries.retain(|entry| entry.starts_with('/'));
        }
        let from_root = |entry: &&str| match entry.strip_prefix('/') {
            Some(absolute) => confine("", absolute).ok(),
            None => confine("", &format!("./{path}/{entry}")).ok(),
        };
        // An unknown URL may be that of a fork's origin, but then every change would be below its root.
        let says_where = |pattern: &String| is_root.is_some() || !fixed_start(pattern).is_empty();
        patterns
            .extend(entries.iter().filter(|_| !is_pinned).filter_map(from_root).filter(says_where));
        patterns.iter().filter_map(|pattern| self.read_pattern(pattern)).min()
    }

    fn read_pattern(&self, pattern: &str) -> Option<&str> {
        let start = fixed_start(pattern);
        if start == pattern {
            return self.read_below(pattern);
        }
        // A variable or a set's parameter may stand for anything.
        let glob = files::go_pattern(pattern)
            .filter(|_| !pattern.contains(['{', '$']) && !pattern.contains("**"));
        let matches = |file: &str| {
            glob.as_ref().is_none_or(|glob| ancestors(file).any(|path| glob.is_match(path)))
        };
        self.read_matching(start, matches)
    }

    fn read_matching(&self, prefix: &str, matches: impl Fn(&str) -> bool) -> Option<&str> {
        let from_prefix = (Bound::Included(prefix), Bound::Unbounded);
        let is_wanted = |paths: &BTreeSet<String>| -> Vec<String> {
            let below =
                paths.range::<str, _>(from_prefix).take_while(|path| path.starts_with(prefix));
            below.filter(|path| matches(path)).cloned().collect()
        };
        let mut unread = self.unread.lock();
        is_wanted(&unread).iter().for_each(|path| _ = unread.remove(path));
        let below = self.paths.range::<str, _>(from_prefix).map(String::as_str);
        below.take_while(|path| path.starts_with(prefix)).find(|path| matches(path))
    }
}

/// What stands before the first wildcard, variable or parameter.
fn fixed_start(pattern: &str) -> &str {
    &pattern[..pattern.find(['*', '?', '[', '{', '$']).unwrap_or(pattern.len())]
}
