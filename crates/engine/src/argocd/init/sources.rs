//! The settings that the apps' sources show: the repository's other URLs, and bundled plugins.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde_json::Value as Json;

use super::survey::Survey;
use super::{as_note, state};
use crate::argocd::definition::{self, ALWAYS_ENABLED};
use crate::argocd::fleet::documents::{descendants, items, text};
use crate::argocd::fleet::{Application, Fleet};
use crate::argocd::preview::Preview;
use crate::diagnostics::Result;
use crate::repository::path::{ancestors, confine, split};
use crate::repository::{Repository, Workspace};
use crate::sources::url::{identity, redact};

/// Repeats until nothing is new, since each setting can bring more apps to light.
pub(super) fn adopt(preview: &mut Preview, survey: &Survey, paths: &[PathBuf]) -> Result<()> {
    loop {
        let state = state(preview)?;
        let fleet = state.search(paths)?.fleet;
        let members = fleet.applications.iter().chain(&fleet.sets);
        let values = members.flat_map(|member| descendants(&member.manifest()["spec"]));
        let sources: Vec<_> = values.filter(|value| value["repoURL"].is_string()).collect();
        let urls = own_urls(preview, &*state.tip, &sources)?;
        let plugins = bundled_plugins(preview, survey, &sources);
        if urls.is_empty() && plugins.is_empty() {
            note_unrendered_templates(preview, survey, &fleet);
            return Ok(());
        }
        drop(state);
        preview.settings.plugins.enabled.extend(plugins);
        urls.into_iter().try_for_each(|url| preview.add_root_url(url))?;
    }
}

/// The URLs that are not the checkout's remotes, and yet must be this repository, as in a fork.
fn own_urls(preview: &Preview, tree: &dyn Repository, sources: &[&Json]) -> Result<Vec<String>> {
    let (checkouts, workspace) = (&preview.checkouts, Workspace::new(tree, "")?);
    let mut by_repository: BTreeMap<_, (&str, BTreeSet<_>)> = BTreeMap::new();
    for source in sources {
        let url = text(source, "repoURL");
        let is_known = checkouts.find(url).is_ok() && !checkouts.is_assumed_root(url);
        if !is_known && !url.contains(['{', '=']) {
            let (_, paths) = by_repository.entry(identity(url)).or_insert((url, BTreeSet::new()));
            paths.extend(fixed_paths(source));
        }
    }
    let mut urls = Vec::new();
    for (url, paths) in by_repository.into_values() {
        let here = paths.iter().filter(|path| matches!(workspace.find(path), Ok(Some(_)))).count();
        let shown = redact(url, url);
        if here * 2 <= paths.len() || identity(&shown) != identity(url) {
            continue;
        }
        // Two repositories may well have the same directories, so those alone do not decide.
        if checkouts.root.has_name_of(url) || checkouts.root.facts.remote_urls.is_empty() {
            urls.push(shown);
        } else {
            let note = as_note(format!("the apps of {shown} have paths that are here too"));
            preview.report(note.hint(format_args!(
                "if it is this repository, add `repo: [{shown}=.]` to the fleet file"
            )));
        }
    }
    Ok(urls)
}

/// The paths of a source or a git generator, each up to the directory of its first pattern or parameter.
fn fixed_paths(source: &Json) -> impl Iterator<Item = String> {
    let holders =
        items(&source["directories"]).iter().chain(items(&source["files"])).chain([source]);
    let paths = holders.map(|holder| text(holder, "path"));
    let fixed =
        paths.map(|path| path.find(['*', '?', '[', '{']).map_or(path, |end| split(&path[..end]).0));
    fixed.filter_map(|path| confine("", path).ok()).filter(|path| !path.is_empty())
}

/// Those that apps name, unless the repository has its own of that name.
fn bundled_plugins(preview: &Preview, survey: &Survey, sources: &[&Json]) -> Vec<String> {
    let enabled = &preview.settings.plugins.enabled;
    let is_wanted = |name: &&str| {
        *name != ALWAYS_ENABLED
            && !enabled.iter().any(|enabled| enabled == name)
            && !survey.defines_plugin(name)
            && definition::bundled(name).is_some()
    };
    let names: BTreeSet<_> = sources.iter().map(|source| text(source, "plugin.name")).collect();
    names.into_iter().filter(is_wanted).map(str::to_owned).collect()
}

/// Their Applications would be missing from every report.
fn note_unrendered_templates(preview: &Preview, survey: &Survey, fleet: &Fleet) {
    let sources = fleet.applications.iter().flat_map(Application::sources);
    let sources = sources.filter(|source| source.block("chart").is_null());
    let rendered: BTreeSet<_> =
        sources.filter_map(|source| confine("", &source.path).ok()).collect();
    for template in survey.templates.iter().filter(|template| template.source.is_some()) {
        let mut parents = ancestors(&template.directory).chain([""]);
        if !parents.any(|parent| rendered.contains(parent)) {
            let note = as_note("it makes Applications, but is the path of no app that was found");
            let hint = "if an Application outside the repository renders it, save that as .ytt-cmp/root.yaml, and list it and . as `app` in the fleet file";
            let directory = if template.directory.is_empty() { "." } else { &template.directory };
            preview.report(note.at(directory, None).hint(hint));
        }
    }
}
