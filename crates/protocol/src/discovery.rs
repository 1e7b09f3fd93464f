//! Whether a plugin claims an app, and why.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::app::{App, variable};
use crate::archive::{Archive, Lookup, Node, NodeId, ROOT};
use crate::definition::{Definition, Discovery, Pattern, Rest, parameters_from_json};
use crate::process::Commands;
use crate::{Failure, Parameter};

/// Whether a plugin claims an app.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verdict {
    pub matches: bool,
    pub reason: String,
}

impl Verdict {
    pub(crate) fn no_rule() -> Self {
        Self { matches: false, reason: "it has no discovery rule, so an app must name it".into() }
    }
}

pub(crate) async fn decide(
    definition: &Definition,
    app: &App,
    commands: &Commands,
) -> Result<Verdict, Failure> {
    let names = &definition.discovery_env;
    if let Some(name) = names.iter().find(|name| is_set(app, name)) {
        return Ok(Verdict { matches: true, reason: format!("the app sets {name}") });
    }
    let unset = (!names.is_empty()).then(|| format!("the app does not set {}", names.join(" or ")));
    let Some(rule) = &definition.discovery else {
        return Ok(unset.map_or_else(Verdict::no_rule, |reason| Verdict { matches: false, reason }));
    };
    let mut verdict = apply(rule, app, commands, definition.preserve_file_mode).await?;
    if let Some(unset) = unset.filter(|_| !verdict.matches) {
        verdict.reason = format!("{unset}, and {}", verdict.reason);
    }
    Ok(verdict)
}

/// In `plugin.env`, or in `plugin.parameters` in lower case with dashes.
fn is_set(app: &App, name: &str) -> bool {
    let parameters = variable(&app.env, "ARGOCD_APP_PARAMETERS");
    let (parameters, as_parameter) =
        (parameters_from_json(parameters.as_bytes()), name.to_lowercase().replace('_', "-"));
    let has_value =
        |it: &Parameter| !(it.string.is_empty() && it.array.is_empty() && it.map.is_empty());
    !variable(&app.env, &format!("ARGOCD_ENV_{name}")).is_empty()
        || parameters.iter().flatten().any(|it| it.name == as_parameter && has_value(it))
}

/// Applies a rule as Argo CD's own server does.
async fn apply(
    rule: &Discovery,
    app: &App,
    commands: &Commands,
    preserve_file_mode: bool,
) -> Result<Verdict, Failure> {
    let pattern = match rule {
        Discovery::FileName(pattern) | Discovery::Glob(pattern) => pattern,
        Discovery::Command(command) => {
            let mut checkout = commands.check_out(app, preserve_file_mode).await?;
            let output = checkout.run("discover.find", command).await?;
            let matches = !matches!(output.as_slice(), b"" | b"\n");
            let printed = if matches { "something" } else { "nothing" };
            return Ok(Verdict { matches, reason: format!("{rule} printed {printed}") });
        }
    };
    if finds(pattern, &app.archive, app.directory) {
        return Ok(Verdict { matches: true, reason: format!("{rule} matches in {}", app.path) });
    }
    let mut reason = format!("{rule} matches nothing in the app directory {}", app.path);
    if finds(pattern, &app.archive, ROOT) {
        let from_root = pattern.as_str().trim_start_matches("./").trim_start_matches('/');
        if let Some(fixed) = from_root.strip_prefix(&format!("{}/", app.path.trim_end_matches('/')))
        {
            reason += &format!(
                ". The pattern is relative to the app directory, not the repository: write {fixed}"
            );
        }
    }
    Ok(Verdict { matches: false, reason })
}

fn finds(pattern: &Pattern, archive: &Archive, from: NodeId) -> bool {
    let follow = |from, path: &[u8]| match archive.resolve(from, path) {
        Lookup::Found(node) => Some(node),
        Lookup::Missing | Lookup::Outside => None,
    };
    let Some(base) = follow(from, pattern.base.as_bytes()) else { return false };
    match &pattern.rest {
        Rest::Levels(levels) => {
            let Some((last, parents)) = levels.split_last() else { return true };
            let mut directories = BTreeSet::from([base]);
            for level in parents {
                let below = directories.iter().flat_map(|&directory| {
                    let names =
                        archive.children(directory).filter(|(name, _)| level.is_match(name));
                    names.filter_map(move |(name, _)| follow(directory, name.as_encoded_bytes()))
                });
                directories = below.collect();
            }
            directories
                .iter()
                .flat_map(|it| archive.children(*it))
                .any(|(name, _)| last.is_match(name))
        }
        Rest::AnyDepth(matcher) => {
            let mut pending = vec![(PathBuf::new(), base)];
            while let Some((path, directory)) = pending.pop() {
                for (name, child) in archive.children(directory) {
                    let path = path.join(name);
                    if matcher.is_match(&path) {
                        return true;
                    }
                    if let Node::Directory { .. } = archive.node(child) {
                        pending.push((path, child));
                    }
                }
            }
            false
        }
    }
}
