//! Where a search for Applications must start.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Value as Json, json};

use super::new_file::NewFile;
use super::survey::{Survey, has_applications};
use super::{as_note, note, state};
use crate::argocd::fleet::Declarations;
use crate::argocd::preview::Preview;
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::sources::git::failure;
use crate::sources::url::redact;
use crate::yaml;

const ROOT_FILE: &str = ".ytt-cmp/root.yaml";
const ROOT_HEADER: &str = "\
# The repository has templates of Applications, but not the Application that renders them, so this stands in for it.
# Make it match the one in your cluster, above all its name and its values.
";
/// Stands for a checkout that has no remote.
const OWN_URL: &str = "this-repository";
const MAX_NAMED_TEMPLATES: usize = 5;

/// The paths for `app`. None stands for the whole repository.
pub(super) fn find(
    preview: &mut Preview,
    survey: &Survey,
    files: &mut Vec<NewFile>,
) -> Result<Vec<PathBuf>> {
    let root = preview.checkouts.root.directory.clone();
    let tree = preview.checkouts.root.work_tree().map_err(failure)?;
    let has_visible = has_applications(&*tree, "");
    if root.join(ROOT_FILE).is_file() {
        let whole = has_visible.then(|| root.clone());
        return Ok(whole.into_iter().chain([root.join(ROOT_FILE)]).collect());
    }
    if has_visible {
        // Beside others, a hidden directory more often holds retired apps.
        for hidden in &survey.hidden {
            let note =
                as_note("its Applications are left out, since it is hidden").at(hidden, None);
            preview
                .report(note.hint("if Argo CD has them, list it and . as `app` in the fleet file"));
        }
        return Ok(Vec::new());
    }
    if !survey.hidden.is_empty() {
        return Ok(survey.hidden.iter().map(|hidden| root.join(hidden)).collect());
    }
    let text = stand_ins(preview, survey)?;
    if text.is_empty() {
        return Err(nothing_found(survey));
    }
    files.push(NewFile::new(ROOT_FILE, ROOT_HEADER.to_owned() + &text).write(&root)?);
    note(
        preview,
        format!("{ROOT_FILE} is a guess at your root Application; compare it with the real one"),
    );
    Ok(vec![root.join(ROOT_FILE)])
}

/// An Application for each directory of templates whose render does give others.
fn stand_ins(preview: &mut Preview, survey: &Survey) -> Result<String> {
    let url = match preview.checkouts.root.facts.remote_urls.first() {
        Some(url) => redact(url, url),
        None => preview.add_root_url(OWN_URL.into()).map(|()| OWN_URL.into())?,
    };
    let templates = survey.templates.iter();
    let sources: BTreeMap<_, _> =
        templates.filter_map(|found| Some((&found.directory, found.source.as_ref()?))).collect();
    let (state, mut texts) = (state(preview)?, Vec::new());
    for (directory, source) in sources {
        let name =
            if texts.is_empty() { "root".into() } else { format!("root-{}", texts.len() + 1) };
        let text = format!("---\n{}", yaml::to_yaml(&application(&name, &url, directory, source)));
        let mut declarations = Declarations::default();
        declarations.read(ROOT_FILE, text.as_bytes());
        let found = state.expand(declarations)?;
        found
            .failed_parents
            .iter()
            .for_each(|error| note(preview, format!("{directory}: {error}")));
        if found.fleet.applications.len() + found.fleet.sets.len() > 1 {
            texts.push(text);
        }
    }
    Ok(texts.concat())
}

fn application(name: &str, url: &str, directory: &str, source: &Json) -> Json {
    let mut source = source.clone();
    source["repoURL"] = url.into();
    source["path"] = if directory.is_empty() { "." } else { directory }.into();
    json!({
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": {"name": name, "namespace": "argocd"},
        "spec": {
            "project": "default",
            "destination": {"name": "in-cluster", "namespace": "argocd"},
            "source": source,
        },
    })
}

fn nothing_found(survey: &Survey) -> Diagnostic {
    let error = Diagnostic::public(
        Code::Setting,
        "found no Application in the repository, and wrote nothing",
    );
    let templates = survey.templates.iter().take(MAX_NAMED_TEMPLATES);
    let error = templates.fold(error, |error, template| {
        error.followed_by(format_args!("{} may make some, once it is rendered", template.file))
    });
    error.hint(format_args!(
        "save your root Application as {ROOT_FILE}, with `kubectl -n argocd get application NAME -o yaml`, and run init again"
    ))
}
