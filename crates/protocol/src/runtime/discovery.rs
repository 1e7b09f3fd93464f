//! Whether a plugin claims an app, and why.

use std::collections::BTreeSet;
use std::sync::Arc;

use regex::Regex;
use ytt_cmp_engine::argocd::definition::{Definition, Discovery, Pattern, Rest, Verdict};
use ytt_cmp_engine::diagnostics::{Code, Result};
use ytt_cmp_engine::repository::tree::{Lookup, Node, NodeId, ROOT, Tree};

use crate::runtime::app::App;
use crate::runtime::blocking::with_tree;
use crate::runtime::memory::Account;
use crate::runtime::process::Commands;

/// What to make of a `find.command` that exits with an error, as `grep` does without a match.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OnFailure {
    /// As a plugin's server does.
    Report,
    /// As the repo-server does with that report.
    NoMatch,
}

pub(crate) async fn decide(
    definition: &Definition,
    app: &App,
    commands: &Commands,
    account: &Arc<Account>,
    on_failure: OnFailure,
) -> Result<Verdict> {
    let names = &definition.discovery_env;
    for name in names {
        if app.setting(name)?.is_some() {
            return Ok(Verdict { matches: true, reason: format!("the app sets {name}") });
        }
    }
    let unset = (!names.is_empty()).then(|| format!("the app does not set {}", names.join(" or ")));
    let Some(rule) = &definition.discovery else {
        return Ok(unset.map_or_else(Verdict::no_rule, |reason| Verdict { matches: false, reason }));
    };
    let mut verdict =
        apply(rule, app, commands, account, definition.preserve_file_mode, on_failure).await?;
    if let Some(unset) = unset.filter(|_| !verdict.matches) {
        verdict.reason = format!("{unset}, and {}", verdict.reason);
    }
    Ok(verdict)
}

/// Applies a rule as Argo CD's own server does.
async fn apply(
    rule: &Discovery,
    app: &App,
    commands: &Commands,
    account: &Arc<Account>,
    preserve_file_mode: bool,
    on_failure: OnFailure,
) -> Result<Verdict> {
    let pattern = match rule {
        Discovery::FileName(pattern) | Discovery::Glob(pattern) => pattern,
        Discovery::Command(command) => {
            let mut checkout = commands.check_out(app, account, preserve_file_mode).await?;
            let output = match (checkout.run("discover.find", command).await, checkout.exit_code) {
                // A shell's higher codes mean a missing program or a signal, which is no answer.
                (Err(error), Some(code @ 1..=125))
                    if on_failure == OnFailure::NoMatch && error.code == Code::Command =>
                {
                    return Ok(Verdict {
                        matches: false,
                        reason: format!("{rule} exited with {code}"),
                    });
                }
                (result, _) => result?.output,
            };
            let matches = !matches!(&output[..], b"" | b"\n");
            let printed = if matches { "something" } else { "nothing" };
            return Ok(Verdict { matches, reason: format!("{rule} printed {printed}") });
        }
    };
    let finds_from = |directory| {
        let pattern = pattern.clone();
        with_tree(&app.tree, move |tree| finds(&pattern, tree, directory))
    };
    if finds_from(app.directory).await? {
        return Ok(Verdict { matches: true, reason: format!("{rule} matches in {}", app.path) });
    }
    let mut reason = format!("{rule} matches nothing in the app directory {}", app.path);
    let from_root = pattern.as_str().trim_start_matches("./").trim_start_matches('/');
    if let Some(fixed) = from_root.strip_prefix(&format!("{}/", app.path.trim_end_matches('/')))
        && finds_from(ROOT).await?
    {
        reason += &format!(
            ". The pattern is relative to the app directory, not the repository: write {fixed}"
        );
    }
    Ok(Verdict { matches: false, reason })
}

fn finds(pattern: &Pattern, tree: &dyn Tree, from: NodeId) -> Result<bool> {
    match (tree.resolve(from, pattern.base.as_bytes())?, &pattern.rest) {
        (Lookup::Directory(_) | Lookup::File(_), Rest::Nothing) => Ok(true),
        (Lookup::Directory(base), Rest::Levels(levels)) => finds_by_level(levels, tree, base),
        (Lookup::Directory(base), Rest::Path { regex, max_depth }) => {
            finds_by_path(regex, *max_depth, tree, base)
        }
        _ => Ok(false),
    }
}

/// Follows links to directories.
fn finds_by_level(levels: &[Regex], tree: &dyn Tree, base: NodeId) -> Result<bool> {
    let mut directories = BTreeSet::from([base]);
    for (index, level) in levels.iter().enumerate() {
        for directory in std::mem::take(&mut directories) {
            let listing = tree.directory(directory)?;
            for name in
                listing.children.keys().filter(|name| level.is_match(&name.to_string_lossy()))
            {
                if index + 1 == levels.len() {
                    return Ok(true);
                } else if let Lookup::Directory(id) =
                    tree.resolve(directory, name.as_encoded_bytes())?
                {
                    directories.insert(id);
                }
            }
        }
    }
    Ok(false)
}

/// Follows no link.
fn finds_by_path(regex: &Regex, max_depth: usize, tree: &dyn Tree, base: NodeId) -> Result<bool> {
    let mut pending = vec![(String::new(), base, 1)];
    while let Some((prefix, directory, depth)) = pending.pop() {
        for (name, child) in &tree.directory(directory)?.children {
            let path = format!("{prefix}{}", name.display());
            match child {
                _ if regex.is_match(&path) => return Ok(true),
                Node::Directory { id, .. } if depth < max_depth => {
                    pending.push((path + "/", *id, depth + 1))
                }
                _ => {}
            }
        }
    }
    Ok(false)
}
