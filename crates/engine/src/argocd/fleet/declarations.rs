//! Finds Applications and ApplicationSets: in a file, in a directory, or among rendered objects.

use std::io;
use std::sync::{Arc, LazyLock};

use regex::bytes::Regex;
use serde_json::Value as Json;

use super::application::{Declaration, possible_sources, subject};
use super::documents::{self, text};
use super::shape::{self, Unknown};
use super::{Budget, notice};
use crate::diagnostics::{Diagnostic, Result, Severity};
use crate::repository::path::{is_yaml, join};
use crate::repository::{Entry, Repository, Workspace};

const API_GROUP: &str = "argoproj.io/";
const OWN_METADATA: [&str; 5] = ["name", "namespace", "labels", "annotations", "finalizers"];

static MAY_DECLARE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"kind["']?\s*:\s*["']?Application"#));
static YTT_CODE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)(^|\s)#@"));
/// `{{` or `{%` where YAML would take it for the start of a map.
static TEXT_TEMPLATE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)(^\s*|[:-] +)\{[{%]"));
static UNINDENTED_TAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^\{[{%]"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// Applications and ApplicationSets as they are written, and what was wrong with the others.
#[derive(Clone, Debug, Default)]
pub struct Declarations {
    pub(super) found: Vec<Declaration>,
    pub(super) notices: Vec<Diagnostic>,
    /// Once it is spent, nothing more is read, and [`Fleet::expand`](super::Fleet::expand) fails.
    pub(super) budget: Arc<Budget>,
}

impl Declarations {
    /// None yet. Those that are added count against `budget`.
    pub fn within(budget: &Arc<Budget>) -> Self {
        Self { found: Vec::new(), notices: Vec::new(), budget: budget.clone() }
    }

    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    /// Adds those in a file that the user named. `name` is what messages call it.
    pub fn read(&mut self, name: &str, content: &[u8]) {
        let before = (self.found.len(), self.notices.len());
        if self.budget.check().is_ok() {
            match documents::read(name, content) {
                Ok(documents) => documents
                    .into_iter()
                    .for_each(|document| self.add_document(name, document, false)),
                Err(error) => self.notices.push(notice::new(Severity::Error, name, error)),
            }
        }
        if before == (self.found.len(), self.notices.len()) {
            self.notices.push(notice::new(
                Severity::Warning,
                name,
                "it has no Application or ApplicationSet",
            ));
        }
    }

    /// Adds those at `path`, a file or a directory, if there is one.
    ///
    /// A search of a directory leaves out hidden directories, and files that are not what Argo CD
    /// would get: ytt templates, the templates of Helm charts, and patches.
    pub fn search(&mut self, repository: &dyn Repository, path: &str) {
        if let Err(error) = self.try_search(repository, path) {
            self.notices.push(notice::of_error(if path.is_empty() { "." } else { path }, error));
        }
    }

    /// Adds those among a render's [objects](crate::pipeline::Manifests::into_json), and says
    /// whether there were any. `files` has the file of each, if that is known.
    pub fn extract(&mut self, objects: &[String], files: &[String]) -> bool {
        let before = self.found.len();
        for (at, json) in objects.iter().enumerate() {
            if !json.contains("\"Application") || self.budget.check().is_err() {
                continue;
            }
            let object = serde_json::from_str(json).unwrap_or_default();
            for object in documents::objects(object).into_iter().filter(is_declaration) {
                let origin = files.get(at).cloned().unwrap_or_else(|| subject(&object));
                self.add(&origin, "", object);
            }
        }
        self.found.len() > before
    }

    fn try_search(&mut self, repository: &dyn Repository, path: &str) -> Result<()> {
        let workspace = Workspace::new(repository, "")?;
        let Some(found) = workspace.find(path)? else { return Ok(()) };
        if !found.is_directory {
            self.read(path, &workspace.read(&found.path)?);
            return Ok(());
        }
        self.search_below(repository, &found.path, "");
        Ok(())
    }

    /// Goes on past what it cannot read. `name` is empty for the directory that the user gave.
    fn search_below(&mut self, repository: &dyn Repository, path: &str, name: &str) {
        if let Err(error) = self.try_search_below(repository, path, name) {
            self.notices.push(notice::of_unreadable(path, &error));
        }
    }

    fn try_search_below(
        &mut self,
        repository: &dyn Repository,
        path: &str,
        name: &str,
    ) -> io::Result<()> {
        let entry =
            if name.is_empty() { Some(Entry::Directory) } else { repository.entry(path)? };
        match entry {
            _ if self.budget.check().is_err() => {}
            Some(Entry::File) if is_manifest(name) => self.consider(path, &repository.read(path)?),
            Some(Entry::Directory) if !name.starts_with('.') => {
                let mut names = repository.list(path)?;
                names.sort_unstable();
                let is_chart = names.iter().any(|name| name == "Chart.yaml");
                for name in names.iter().filter(|name| !(is_chart && *name == "templates")) {
                    self.search_below(repository, &join(path, name), name);
                }
            }
            // Links are left out, or their targets would be found twice.
            _ => {}
        }
        Ok(())
    }

    fn consider(&mut self, path: &str, content: &[u8]) {
        let (text, ..) = encoding_rs::UTF_8.decode(content);
        let has = |pattern: &Regex| pattern.is_match(text.as_bytes());
        if !may_declare(&text) {
            return;
        }
        // In a block scalar, such as an Application's YTT_VALUES, `#@` is only text.
        if has(&YTT_CODE) && documents::has_ytt_code(content) {
            return;
        }
        match documents::read(path, content) {
            Ok(documents) => {
                documents.into_iter().for_each(|document| self.add_document(path, document, true))
            }
            // A set has `{{` of its own, in strings and block scalars.
            Err(error)
                if has(if text.contains("ApplicationSet") {
                    &UNINDENTED_TAG
                } else {
                    &TEXT_TEMPLATE
                }) =>
            {
                let message = format!("{error}; it is taken for a template, and left out");
                self.notices.push(notice::new(Severity::Skipped, path, message));
            }
            Err(error) => self.notices.push(notice::new(Severity::Error, path, error)),
        }
    }

    fn add_document(&mut self, file: &str, (line, document): (u32, Json), is_search: bool) {
        for object in documents::objects(document).into_iter().filter(is_declaration) {
            if is_search && !is_whole(&object) {
                let message =
                    format!("line {line}: {} is taken for a patch, and left out", subject(&object));
                self.notices.push(notice::new(Severity::Warning, file, message));
            } else {
                self.add(file, &format!("line {line}: "), object);
            }
        }
    }

    fn add(&mut self, origin: &str, place: &str, mut manifest: Json) {
        let kind = text(&manifest, "kind").to_owned();
        if let Some(fields) = manifest.as_object_mut() {
            fields.retain(|key, _| !["status", "operation"].contains(&&**key));
        }
        if let Some(metadata) = manifest.get_mut("metadata").and_then(Json::as_object_mut) {
            metadata.retain(|key, _| OWN_METADATA.contains(&&**key));
        }
        // A newer Argo CD may know the field, and a change to it should show.
        let unknown = if kind == "Application" { Unknown::Keep } else { Unknown::Drop };
        match shape::conform(&mut manifest, &kind, "", unknown) {
            Ok(paths) => {
                let warning = |path: &String| {
                    notice::new(
                        Severity::Warning,
                        origin,
                        place.to_owned() + &shape::unknown_field(path),
                    )
                };
                let declaration = Declaration { manifest, lineage: vec![origin.to_owned()] };
                if self.budget.take_once(&declaration.manifest, declaration.size()).is_ok() {
                    self.notices.extend(paths.iter().map(warning));
                    self.found.push(declaration);
                }
            }
            Err(error) => {
                self.notices.push(notice::new(Severity::Error, origin, format!("{place}{error}")))
            }
        }
    }
}

/// Whether a text has the words of an Application or an ApplicationSet.
pub(in crate::argocd) fn may_declare(text: &str) -> bool {
    text.contains(API_GROUP) && MAY_DECLARE.is_match(text.as_bytes())
}

pub(in crate::argocd) fn is_manifest(name: &str) -> bool {
    is_yaml(name) || name.ends_with(".json")
}

/// Other projects have a kind called Application too.
fn is_declaration(object: &Json) -> bool {
    let api_version = text(object, "apiVersion");
    matches!(text(object, "kind"), "Application" | "ApplicationSet")
        && (api_version.is_empty() || api_version.starts_with(API_GROUP))
}

fn is_whole(object: &Json) -> bool {
    let spec = &object["spec"];
    possible_sources(spec).any(|source| source.get("repoURL").is_some())
        || spec.get("generators").is_some() && spec.get("template").is_some()
}
