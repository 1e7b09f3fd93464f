//! Which plugin Argo CD would choose for an app, and why not the others.

use std::collections::HashMap;
use std::path::Path;

use serde::Serialize;
use ytt_cmp_engine::argocd::check::{PluginUse, Target};
use ytt_cmp_engine::argocd::definition::{Definition, Verdict};
use ytt_cmp_engine::diagnostics::{Code, Diagnostic, Result};
use ytt_cmp_engine::pipeline::{Steps, lock_problems};
use ytt_cmp_engine::sources::git::Disk;

use super::{Checker, KnownPlugin, SidecarSetup, SocketState};
use crate::api::inspect::{Packed, Question};

pub use ytt_cmp_engine::pipeline::STEPS_FILE;

#[derive(Serialize)]
pub struct AppChoice {
    name: String,
    path: String,
    /// The plugin that Argo CD would use.
    pub plugin: Option<String>,
    pub verdicts: Vec<PluginVerdict>,
}

#[derive(Serialize)]
pub struct PluginVerdict {
    pub plugin: String,
    pub chosen: bool,
    pub reason: String,
}

impl AppChoice {
    pub fn label(&self) -> String {
        let Self { name, path, .. } = self;
        if name.is_empty() { path.clone() } else { format!("{name} ({path})") }
    }
}

impl<'a> Checker<'a> {
    /// Returns each target that can be rendered here: with its plugin's definition, or with none if
    /// Argo CD would render it. With `lists_unclaimed`, the report says why no plugin claims one.
    pub fn check_apps<'t>(
        &mut self,
        targets: &'t [Target<'t>],
        lists_unclaimed: bool,
    ) -> Result<Vec<(&'t Target<'t>, Option<&'a Definition>)>> {
        let needs_upload = self.candidates.iter().any(|candidate| candidate.discovery.is_some());
        let (mut uploads, mut choices) = (HashMap::new(), Vec::new());
        for target in targets {
            if target.plugin_use == PluginUse::Never {
                choices.push((target, None));
                continue;
            }
            let (repo_root, root) = (&target.repo_root, target.repo_root.display());
            if needs_upload && !uploads.contains_key(repo_root) {
                let unreadable =
                    |error| Diagnostic::new(Code::Path, format!("cannot read {root}: {error}"));
                uploads.insert(repo_root, Packed::new(repo_root).map_err(unreadable)?);
            }
            let app_path = if target.app_path.is_empty() { "." } else { &target.app_path };
            let (name, path) = (target.name.clone(), app_path.to_owned());
            let mut app = AppChoice { name, path, plugin: None, verdicts: Vec::new() };
            if !repo_root.join(app_path).is_dir() {
                self.findings
                    .error(format!("{}: there is no such directory in {root}", app.label()));
                continue;
            }
            let (named, env) = (target.plugin.as_deref(), &target.env);
            let question =
                uploads.get(repo_root).map(|repository| Question { repository, app_path, env });
            self.choose(&mut app, named, question.as_ref());
            match app.verdicts.iter().position(|verdict| verdict.chosen) {
                Some(index) => {
                    self.check_choice(&app.label(), target, index);
                    choices.extend(
                        self.candidates[index].definition.map(|plugin| (target, Some(plugin))),
                    );
                }
                None if target.plugin_use == PluginUse::IfClaimed && named.is_none() => {
                    choices.push((target, None));
                    if lists_unclaimed {
                        self.findings.note(format!(
                            "no plugin claims {}, so Argo CD renders it itself",
                            app.label()
                        ));
                        self.apps.push(app);
                    }
                    continue;
                }
                None => self.findings.error(no_plugin(&app, named, &self.candidates)),
            }
            self.check_steps_file(&repo_root.join(app_path));
            self.check_lock(repo_root, app_path);
            self.apps.push(app);
        }
        Ok(choices)
    }

    pub fn check_steps_file(&mut self, directory: &Path) {
        let path = directory.join(STEPS_FILE);
        let name = path.display().to_string();
        match std::fs::read_to_string(&path).map(|text| Steps::parse(&name, &text)) {
            Ok(Ok(steps)) => self.setup.check_steps(&name, &steps, &mut self.findings),
            Ok(Err(error)) => self.findings.add(error),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
            Err(error) => self.findings.add(Diagnostic::new(Code::Path, error).at(name, None)),
        }
    }

    /// What is wrong with the steps themselves is left to [`Self::check_steps_file`].
    pub fn check_lock(&mut self, repo_root: &Path, app_path: &str) {
        let problems = lock_problems(&Disk::new(repo_root), app_path).unwrap_or_default();
        problems.into_iter().for_each(|problem| self.findings.add(problem));
    }

    /// Adds one verdict for each candidate.
    fn choose(
        &mut self,
        app: &mut AppChoice,
        named: Option<&str>,
        question: Option<&Question<'_>>,
    ) {
        for candidate in &self.candidates {
            let plugin = candidate.name.clone();
            let question = question.filter(|_| candidate.discovery.is_some());
            let (matches, mut reason) = match (named, question) {
                (Some(named), _) if named != plugin => {
                    let mut reason = format!("the app names {named}");
                    // Also report a discovery rule that would fail once the name is corrected.
                    if let Some(question) = question.filter(|_| is_version_of(named, candidate))
                        && let (false, why) = self.setup.ask(candidate, question)
                    {
                        reason += &format!(", and {why}");
                    }
                    (false, reason)
                }
                _ if candidate.state == SocketState::Silent => {
                    (false, "its socket does not answer".into())
                }
                (Some(_), None) => (true, "the app names it".into()),
                (None, None) => (false, "it has no discovery rule, so an app must name it".into()),
                (_, Some(question)) => self.setup.ask(candidate, question),
            };
            let chosen = matches && app.plugin.is_none();
            match &app.plugin {
                Some(first) if matches => {
                    reason += &format!(", but {first} is tried first");
                    let label = app.label();
                    self.findings.note(format!(
                        "both {first} and {plugin} claim {label}; name the one it needs"
                    ));
                }
                None if matches => app.plugin = Some(plugin.clone()),
                _ => {}
            }
            app.verdicts.push(PluginVerdict { plugin, chosen, reason });
        }
    }

    fn check_choice(&mut self, label: &str, target: &Target<'_>, index: usize) {
        let KnownPlugin { name, state, definition, .. } = &self.candidates[index];
        let has_sidecar = self.candidates.iter().any(|candidate| candidate.socket.is_some());
        if *state == SocketState::NoSocket && has_sidecar {
            self.findings
                .error(format!("{label} needs the plugin {name}, which no sidecar serves yet"));
        }
        if *state != SocketState::AnswersFromAnotherServer
            && let Some(plugin) = definition.filter(|plugin| plugin.steps().is_some())
            && let Err(error) =
                (self.setup.build_request)(&target.env, Some(&plugin.declared_parameters()))
        {
            self.findings.add(error.of_app(label));
        }
    }
}

impl SidecarSetup {
    /// Whether a plugin claims the app, and why. Other servers answer without a reason, so for
    /// them it is worked out from the definition.
    fn ask(&self, candidate: &KnownPlugin<'_>, question: &Question<'_>) -> (bool, String) {
        let ask_locally =
            |plugin| question.ask_locally(plugin, &self.work_dir, &self.provided_programs);
        let local = || candidate.definition.map(ask_locally);
        let verdict = match candidate.socket.as_ref().map(|socket| socket.claims(question)) {
            Some(Ok(live)) if candidate.state != SocketState::Answers => {
                let explained =
                    local().and_then(Result::ok).filter(|own| own.matches == live.matches);
                Some(Ok(explained.unwrap_or(live)))
            }
            live => live.or_else(local),
        };
        match verdict {
            Some(Ok(Verdict { matches, reason })) => (matches, reason),
            Some(Err(error)) => (false, format!("its discovery failed: {error}")),
            None => (false, "it has neither a socket nor a definition".into()),
        }
    }
}

fn no_plugin(app: &AppChoice, named: Option<&str>, candidates: &[KnownPlugin<'_>]) -> String {
    let label = app.label();
    let names = candidates.iter().map(|plugin| &*plugin.name).collect::<Vec<_>>().join(", ");
    let Some(named) = named else {
        return format!(
            "no plugin claims {label}; correct a discovery rule, or set plugin.name to one of {names}"
        );
    };
    if let Some(verdict) = app.verdicts.iter().find(|verdict| verdict.plugin == named) {
        let reason = &verdict.reason;
        return format!(
            "{label} names the plugin {named}, but Argo CD still asks it for a match, and {reason}"
        );
    }
    match candidates.iter().find(|candidate| is_version_of(named, candidate)) {
        Some(KnownPlugin { name, .. }) => format!(
            "{label} names the plugin {named}, but a plugin with spec.version has it in its name: \
             set plugin.name to {name}, or remove spec.version"
        ),
        None => format!("{label} names the plugin {named}, but the plugins are {names}"),
    }
}

fn is_version_of(name: &str, candidate: &KnownPlugin<'_>) -> bool {
    if let Some(definition) = candidate.definition {
        return definition.name == name;
    }
    let version = candidate.name.strip_prefix(name).and_then(|rest| rest.strip_prefix('-'));
    version.is_some_and(|version| {
        version.trim_start_matches('v').starts_with(|char: char| char.is_ascii_digit())
    })
}
