//! What `check` found, as text and as JSON.

use std::fmt;

use serde::Serialize;

use crate::output::table;

#[derive(Serialize)]
pub(super) struct Report {
    /// Whether there are only notes among the findings.
    pub ok: bool,
    pub plugins: Vec<Plugin>,
    pub apps: Vec<App>,
    findings: Vec<Finding>,
}

#[derive(Serialize)]
pub(super) struct Plugin {
    /// As an Application must write it.
    pub name: String,
    pub state: State,
    pub discovery: Option<String>,
    pub socket: Option<String>,
    pub definition: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum State {
    Answers,
    AnswersFromAnotherServer,
    Silent,
    NoSocket,
}

#[derive(Serialize)]
pub(super) struct App {
    pub name: String,
    pub path: String,
    /// The plugin that Argo CD would use.
    pub plugin: Option<String>,
    pub verdicts: Vec<Verdict>,
}

#[derive(Serialize)]
pub(super) struct Verdict {
    pub plugin: String,
    pub chosen: bool,
    pub reason: String,
}

#[derive(PartialEq, Serialize)]
struct Finding {
    severity: &'static str,
    message: String,
}

impl Report {
    pub fn new() -> Self {
        Self { ok: true, plugins: Vec::new(), apps: Vec::new(), findings: Vec::new() }
    }

    /// Something that will fail.
    pub fn error(&mut self, message: impl fmt::Display) {
        self.ok = false;
        self.add("error", message);
    }

    /// Something that does not do what it seems to.
    pub fn warning(&mut self, message: impl fmt::Display) {
        self.ok = false;
        self.add("warning", message);
    }

    pub fn note(&mut self, message: impl fmt::Display) {
        self.add("note", message);
    }

    fn add(&mut self, severity: &'static str, message: impl fmt::Display) {
        let finding = Finding { severity, message: message.to_string() };
        if !self.findings.contains(&finding) {
            self.findings.push(finding);
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.plugins.iter().map(|plugin| {
            let state = match plugin.state {
                State::Answers => "answers",
                State::AnswersFromAnotherServer => "answers (another server)",
                State::Silent => "does not answer",
                State::NoSocket => "no socket",
            };
            let (discovery, definition) =
                (plugin.discovery.as_deref(), plugin.definition.as_deref());
            [plugin.name.as_str(), state, discovery.unwrap_or("off"), definition.unwrap_or("-")]
        });
        let header = ["NAME", "STATE", "DISCOVERY", "DEFINITION"];
        f.write_str(&table("", &[header].into_iter().chain(rows).collect::<Vec<_>>()))?;
        for app in &self.apps {
            let choice = app.plugin.as_deref().unwrap_or("no plugin");
            writeln!(f, "\nArgo CD would use {choice} for {}:", app.label())?;
            let rows = app
                .verdicts
                .iter()
                .map(|it| [it.plugin.as_str(), if it.chosen { "yes" } else { "no" }, &it.reason]);
            f.write_str(&table("  ", &rows.collect::<Vec<_>>()))?;
        }
        writeln!(f)?;
        for Finding { severity, message } in &self.findings {
            writeln!(f, "{severity}: {message}")?;
        }
        if self.ok { writeln!(f, "No problems found.") } else { Ok(()) }
    }
}

impl App {
    pub fn label(&self) -> String {
        if self.name.is_empty() {
            self.path.clone()
        } else {
            format!("{} ({})", self.name, self.path)
        }
    }
}
