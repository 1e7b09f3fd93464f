//! Sets up a repository for `diff`: works out its fleet file, tries every app, and writes the files.

mod fleet_text;
mod new_file;
mod roots;
mod sources;
mod summary;
mod survey;
mod workflow;

use std::fmt::Display;
use std::path::PathBuf;

use self::fleet_text::fleet_text;
use self::new_file::NewFile;
pub use self::summary::InitSummary;
use self::summary::Readiness;
use self::survey::{FoundPlugins, Survey};
use super::preview::{Preview, RepoState, StateOptions};
use super::settings::{FLEET_FILE, FleetFile};
use crate::diagnostics::{Code, Diagnostic, Result, Severity, refuse};
use crate::sources::git::{self, Disk};

const PLUGINS_FILE: &str = ".ytt-cmp/plugins.yaml";

pub struct InitOptions<'a> {
    /// Where the Applications are. With none, they are looked for.
    pub paths: Vec<PathBuf>,
    /// Whether definitions that run commands are used.
    pub runs_plugins: bool,
    /// The URL of ytt-cmp's own repository, or nothing.
    pub action_repository: &'a str,
}

/// What `preview` was given wins over what is found. A fleet file that exists is only tried.
pub fn set_up(preview: &mut Preview, mut options: InitOptions<'_>) -> Result<InitSummary> {
    let root = preview.checkouts.root.directory.clone();
    // First, since this fails with Git's own message if Git does.
    let tree = preview.checkouts.root.work_tree().map_err(git::failure)?;
    if preview.checkouts.root.facts.repository.is_none() || preview.checkouts.root.facts.is_bare {
        refuse!(Setting, "{} is not the root of a Git checkout", root.display());
    }
    let action = workflow::owner_and_name(options.action_repository)?;
    let mut files = Vec::new();
    let readiness = if root.join(FLEET_FILE).symlink_metadata().is_ok() {
        files.push(NewFile::kept(FLEET_FILE));
        Readiness::of(&state(preview)?, preview, &options.paths)?
    } else {
        let survey = Survey::of(&*tree)?;
        write_fleet_file(preview, &survey, &mut options, &mut files)?
    };
    files.push(workflow::write(preview, action)?);
    Ok(InitSummary { files, readiness })
}

fn write_fleet_file(
    preview: &mut Preview,
    survey: &Survey,
    options: &mut InitOptions<'_>,
    files: &mut Vec<NewFile>,
) -> Result<Readiness> {
    let root = preview.checkouts.root.directory.clone();
    adopt_settings(preview, survey);
    if options.paths.is_empty() {
        options.paths = roots::find(preview, survey, files)?;
    }
    let unused_plugins = adopt_plugins(preview, survey, options.runs_plugins, files)?;
    sources::adopt(preview, survey, &options.paths)?;
    let state = state(preview)?;
    let readiness = Readiness::of(&state, preview, &options.paths)?;
    let text = fleet_text(&state, preview, &options.paths, &unused_plugins, &readiness);
    files.push(NewFile::new(FLEET_FILE, text).write(&root)?);

    let disk = Disk::new(&root);
    match FleetFile::read(&disk)?.digest(&disk) {
        Ok(digest) => git::record_fleet_file(&root, &digest)?,
        Err(_) => note(preview, "until the base has the fleet file, give diff --local-fleet-file"),
    }
    Ok(readiness)
}

fn adopt_settings(preview: &mut Preview, survey: &Survey) {
    let root = &preview.checkouts.root.directory;
    if preview.settings.clusters.is_empty() {
        preview.settings.clusters = survey.clusters.iter().map(|path| root.join(path)).collect();
    }
    if let (None, [first, others @ ..]) = (&preview.settings.argocd_cm, &survey.argocd_cms[..]) {
        preview.settings.argocd_cm = Some(root.join(first));
        if !others.is_empty() {
            let others = others.join(", ");
            note(preview, format!("argocdCm is {first}, which has more settings than {others}"));
        }
    }
}

/// Returns the files of the definitions that are not used, since they run commands.
fn adopt_plugins(
    preview: &mut Preview,
    survey: &Survey,
    runs_plugins: bool,
    files: &mut Vec<NewFile>,
) -> Result<Vec<String>> {
    let root = preview.checkouts.root.directory.clone();
    if preview.settings.plugins.enabled.is_empty() {
        preview.settings.plugins.enabled = survey.enabled.iter().cloned().collect();
    }
    let (mut unused, mut copies) = (Vec::new(), String::new());
    let found = if preview.settings.plugins.paths.is_empty() { &survey.plugins[..] } else { &[] };
    for FoundPlugins { file, names, runs_commands, copy } in found {
        if *runs_commands && !runs_plugins {
            let message = format!(
                "these plugins run commands, so apps are rendered as if Argo CD lacked them: {}",
                names.join(", ")
            );
            let hint = "if you trust them and CI has their programs, delete the fleet file and run init --run-plugins";
            preview.report(as_note(message).at(file, None).hint(hint));
            unused.extend(copy.is_none().then(|| file.clone()));
        } else if let Some(copy) = copy {
            copies +=
                &format!("# Copied from {}. Change both together.\n{copy}", file.escape_debug());
        } else {
            preview.settings.plugins.paths.push(root.join(file));
        }
    }
    if !copies.is_empty() {
        let file = NewFile::new(PLUGINS_FILE, copies).write(&root)?;
        // One that was there already has been judged above, like any other.
        preview.settings.plugins.paths.extend(file.is_written.then(|| root.join(PLUGINS_FILE)));
        files.push(file);
    }
    Ok(unused)
}

fn state(preview: &Preview) -> Result<RepoState<'_>> {
    RepoState::of_work_tree(preview, StateOptions { expands_children: true, ..Default::default() })
}

fn as_note(message: impl Display) -> Diagnostic {
    Diagnostic::public(Code::Setting, message).with_severity(Severity::Note)
}

fn note(preview: &Preview, message: impl Display) {
    preview.report(as_note(message));
}
