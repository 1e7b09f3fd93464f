//! `.ytt-cmp/fleet.yaml`, which holds arguments of the commands for fleets.
//!
//! Only the keys listed here can be set. None turns on secrets, or names a login or a program.

use std::collections::BTreeSet;
use std::slice;

use sha2::{Digest, Sha256};

use crate::diagnostics::source::error::Error as SourceError;
use crate::diagnostics::source::{SourceFile, Sources};
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::pipeline::keys::{Fields, Key, Shape};
use crate::repository::path::is_within;
use crate::repository::{Repository, Workspace};
use crate::yaml::{self, Item, ParseOptions, Value};

pub const FLEET_FILE: &str = ".ytt-cmp/fleet.yaml";
const FLEET_DIRECTORY: &str = ".ytt-cmp";
const VERSION: i64 = 1;
const OFF: Shape = Shape::Flag { default: false };

#[rustfmt::skip]
const KEYS: &[Key] = &[
    Key::new("version", Shape::Count, "The version of this format. There is only 1, the default."),
    Key::new("app", Shape::Texts, "The files and directories in which apps and diff look for Applications."),
    Key::new("repo", Shape::Texts, "More URLs of this repository, each as URL=."),
    Key::new("branch", Shape::Text, "The branch that the checkout stands for."),
    Key::new("clusters", Shape::Texts, "Files with Argo CD's cluster Secrets."),
    Key::new("generatorParameters", Shape::Texts, "Files with what generators that need a live service would give."),
    Key::new("argocdNamespace", Shape::Text, "Argo CD's own namespace."),
    Key::new("argocdCm", Shape::Text, "A file with the ConfigMap argocd-cm, or with argo-helm's values."),
    Key::new("kubeVersion", Shape::Text, "The clusters' version of Kubernetes."),
    Key::new("kubeApiVersions", Shape::Texts, "The API versions that the clusters serve."),
    Key::new("select", Shape::Texts, "Only the Applications whose names match one of these globs."),
    Key::new("selector", Shape::Text, "Only the Applications with these labels."),
    Key::new("enable", Shape::Texts, "The bundled plugins that the sidecar serves beside ytt."),
    Key::new("plugins", Shape::Texts, "Plugin definitions, or directories of them."),
    Key::new("offline", OFF, "Fetch nothing, and use only what is already kept."),
    Key::new("allowOobSymlinks", OFF, "The repo-server allows links that lead out of a repository."),
    Key::new("helmRepos", Shape::Texts, "The URL prefixes of the only chart repositories that may be reached."),
    Key::new("allowRemoteBases", OFF, "A plugin's kustomize step may fetch from any URL."),
    Key::new("allowUnrestrictedKustomize", OFF, "A plugin's kustomize step may set LoadRestrictionsNone."),
    Key::new("maxRenderTime", Shape::Count, "The seconds that one render may take."),
    Key::new("maxRenderMemory", Shape::Text, "The memory of one render, such as 2Gi."),
    Key::new("maxOutputSize", Shape::Text, "The most that a render may produce, such as 128Mi."),
    Key::new("maxCallDepth", Shape::Count, "Calls and loads within one another in a template."),
    Key::new("maxNesting", Shape::Count, "Maps and arrays within one another."),
    Key::new("maxAliasNodes", Shape::Count, "The nodes that the aliases of one YAML file may expand to."),
    Key::new("context", Shape::Count, "For diff: the lines around a change."),
    Key::new("ignore", Shape::Texts, "For diff: regular expressions of changed lines to leave out."),
    Key::new("title", Shape::Text, "For diff: the report's heading."),
    Key::new("skipBroken", OFF, "For diff: an app that the change leaves as broken as it was counts as skipped."),
    Key::new("maxCommentSize", Shape::Count, "For diff: the bytes that Markdown may take."),
];

const PATH_KEYS: [&str; 5] = ["app", "clusters", "generatorParameters", "argocdCm", "plugins"];

/// Flags that a repository must not be able to give itself.
const REFUSED_KEYS: [&str; 8] =
    ["secret", "credentials", "binary", "sops", "vault", "cachedir", "reporoot", "workers"];

#[derive(Debug, Default)]
pub struct FleetFile {
    pub arguments: Vec<FileArgument>,
}

/// One flag, with one value.
#[derive(Debug)]
pub struct FileArgument {
    pub key: &'static str,
    /// None for a flag that takes none.
    pub value: Option<String>,
    /// The value is a path from the root, with its links resolved. The tree has it.
    pub is_path: bool,
    pub line: u32,
}

impl FileArgument {
    /// The flag's name, without its dashes.
    pub fn flag(&self) -> String {
        let spell = |letter: char| {
            letter.is_ascii_uppercase().then_some('-').into_iter().chain(letter.to_lowercase())
        };
        self.key.chars().flat_map(spell).collect()
    }

    pub fn error(&self, message: impl std::fmt::Display) -> Diagnostic {
        let message = format!("{}: {message}", self.key);
        Diagnostic::new(Code::Setting, message).at(FLEET_FILE, Some(self.line))
    }
}

impl FleetFile {
    /// Empty if the repository has none.
    pub fn read(repository: &dyn Repository) -> Result<Self> {
        let workspace = Workspace::new(repository, "")?;
        if workspace.find(FLEET_FILE)?.is_none() {
            let misnamed = FLEET_FILE.replace(".yaml", ".yml");
            return match workspace.find(&misnamed)? {
                Some(_) => {
                    Err(Diagnostic::new(Code::Setting, "its name must end in .yaml")
                        .at(misnamed, None))
                }
                None => Ok(Self::default()),
            };
        }
        let source = SourceFile::new(FLEET_FILE, workspace.read(&workspace.file(FLEET_FILE)?)?);
        let mut arguments = parse(&source).map_err(|error| {
            Diagnostic::from(error.at(source.pos(1)).located(&Sources::of(&source)))
                .because(Code::Setting)
        })?;
        for argument in &mut arguments {
            let value = argument.value.as_deref().unwrap_or_default();
            if argument.is_path {
                let found = workspace.require(value).map_err(|error| argument.error(error))?;
                argument.value = Some(found.path);
            } else if argument.key == "repo" && !matches!(value.split_once('='), Some((_, "."))) {
                // Git would take its settings, which can name commands, from that directory.
                let error = argument.error("expected URL=., which is this repository");
                return Err(error.hint("other repositories are fetched, or given with --repo"));
            }
        }
        Ok(Self { arguments })
    }

    /// Covers the arguments, and the files that could hide apps or name commands. It fails if one of
    /// those is a directory.
    pub(in crate::argocd) fn digest(&self, repository: &dyn Repository) -> Result<String> {
        let (workspace, mut digest) = (Workspace::new(repository, "")?, Sha256::new());
        for FileArgument { key, value, is_path, .. } in &self.arguments {
            digest.update(format!("{key} {value:?}\n"));
            let path = value.as_deref().unwrap_or_default();
            if *is_path && (*key == "plugins" || is_within(path, FLEET_DIRECTORY)) {
                digest.update(Sha256::digest(workspace.read(&workspace.file(path)?)?));
            }
        }
        Ok(hex::encode(digest.finalize()))
    }

    /// The paths of a file from the disk that must be read there too, since `base` lacks them. An
    /// `app` of the repository's own is not among them: the change adds its Applications.
    pub(in crate::argocd) fn paths_lacking_in(
        &self,
        base: &dyn Repository,
    ) -> Result<BTreeSet<String>> {
        let (workspace, mut paths) = (Workspace::new(base, "")?, BTreeSet::new());
        for argument in self.arguments.iter().filter(|argument| argument.is_path) {
            let path = argument.value.clone().unwrap_or_default();
            let is_setting = argument.key != "app" || is_within(&path, FLEET_DIRECTORY);
            if is_setting && workspace.find(&path)?.is_none() {
                paths.insert(path);
            }
        }
        Ok(paths)
    }

    pub fn says_the_same_as(&self, other: &Self) -> bool {
        let [own, other] = [self, other]
            .map(|file| file.arguments.iter().map(|argument| (argument.key, &argument.value)));
        own.eq(other)
    }
}

fn parse(source: &SourceFile) -> Result<Vec<FileArgument>, SourceError> {
    let options = ParseOptions { nesting: 8, alias_nodes: 10_000, ..ParseOptions::default() };
    let documents = yaml::parse(source, options)?.documents;
    let mut documents = documents.iter().filter(|document| !document.is_empty_document());
    let Some(document) = documents.next() else { return Ok(Vec::new()) };
    if let Some(second) = documents.next() {
        return Err(SourceError::new("the settings must be in one document").at(second.pos));
    }
    // First, since a later version may have keys that are unknown here.
    document.value.items().iter().try_for_each(check_version)?;
    document.value.items().iter().try_for_each(check_is_allowed)?;
    let fields = Fields::check(document, "the file", KEYS)?;
    let mut arguments = Vec::new();
    for key in KEYS.iter().filter(|key| key.name != "version") {
        let Some(given) = fields.item(key.name) else { continue };
        let is_list = given.value.is_collection();
        for item in if is_list { given.value.items() } else { slice::from_ref(given) } {
            let value = match &item.value {
                Value::Bool(false) => continue,
                Value::Int(count) => Some(count.to_string()),
                other => other.as_str().map(str::to_owned),
            };
            let is_path = PATH_KEYS.contains(&key.name);
            arguments.push(FileArgument { key: key.name, value, is_path, line: item.pos.line });
        }
    }
    Ok(arguments)
}

fn check_version(item: &Item) -> Result<(), SourceError> {
    match item.value {
        Value::Int(version) if item.key.as_str() == Some("version") && version != VERSION => {
            let message = format!("this ytt-cmp reads version {VERSION}, not {version}");
            Err(SourceError::new(message).at(item.pos))
        }
        _ => Ok(()),
    }
}

fn check_is_allowed(item: &Item) -> Result<(), SourceError> {
    let name = item.key.as_str().unwrap_or_default();
    if REFUSED_KEYS.iter().any(|part| name.to_lowercase().contains(part)) {
        let message = format!("{name} cannot be set in this file");
        let hint = "secrets, logins, programs and the machine's resources are set only by flags";
        return Err(SourceError::new(message).hint(hint).at(item.pos));
    }
    Ok(())
}

#[test]
fn the_published_schema_is_current() {
    use crate::pipeline::json_schema::{assert_published, property};

    let mut properties = serde_json::Map::from_iter(KEYS.iter().map(property));
    properties["version"]["const"] = VERSION.into();
    let schema = serde_json::json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": FLEET_FILE,
        "description": "Arguments of the commands for fleets. Paths are relative to the repository's root.",
        "type": ["object", "null"],
        "additionalProperties": false,
        "properties": properties,
    });
    assert_published("fleet.schema.json", &schema);
}
