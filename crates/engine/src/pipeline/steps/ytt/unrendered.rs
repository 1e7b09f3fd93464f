//! Files that ytt takes for data, but that Argo CD or their author would take for manifests.
//! Such a file is data if a template reads it. Otherwise it is rendered, or it is an error.

use std::collections::BTreeSet;

use bytes::Bytes;
use memchr::memmem;

use super::attempt::Attempt;
use super::read_patterns::ReadPatterns;
use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::encoding::without_bom;
use crate::pipeline::context::Context;
use crate::pipeline::rewrite::may_be_manifest;
use crate::repository::path::{is_yaml, split};
use crate::yaml::{read_json, safe_as_yaml};
use crate::ytt::{File, FileType, Input};

#[derive(Default)]
pub(super) struct Unrendered {
    /// The files that no call names.
    suspects: Vec<Suspect>,
    patterns: ReadPatterns,
}

struct Suspect {
    /// Its index among the input files.
    at: usize,
    as_data: File,
    if_unread: IfUnread,
}

enum IfUnread {
    /// A JSON object, as YAML.
    Manifest(Bytes),
    Error(Diagnostic),
    Warning,
}

impl Unrendered {
    pub fn find(input: &Input, context: &Context<'_>) -> Result<Self> {
        let mut suspects = Vec::new();
        for (at, file) in input.files.iter().enumerate() {
            let if_unread = if_unread(file).unwrap_or_else(|error| Some(IfUnread::Error(error)));
            suspects.extend(if_unread.map(|if_unread| Suspect {
                at,
                as_data: file.clone(),
                if_unread,
            }));
        }
        if suspects.is_empty() {
            return Ok(Self::default());
        }
        let patterns = ReadPatterns::of(input, context)?;
        suspects.retain(|suspect| !patterns.name(&suspect.as_data.path));
        Ok(Self { suspects, patterns })
    }

    /// Call this after putting a file before the others.
    pub fn shift(&mut self) {
        self.suspects.iter_mut().for_each(|suspect| suspect.at += 1);
    }

    /// Renders with each JSON object as a manifest, and again if some turn out to be data.
    pub fn render(&self, input: &mut Input, context: &Context<'_>) -> Attempt {
        let mut manifests = Vec::new();
        for suspect @ Suspect { at, as_data, if_unread } in &self.suspects {
            if let IfUnread::Manifest(yaml) = if_unread {
                input.files[*at] = File {
                    content: yaml.clone(),
                    file_type: Some(FileType::YamlPlain),
                    for_output: as_data.for_output.or(Some(true)),
                    ..as_data.clone()
                };
                manifests.push(suspect);
            }
        }
        loop {
            let attempt = Attempt::run(input, context);
            let read = ReadFiles::of(input);
            let data: Vec<_> =
                manifests.extract_if(.., |suspect| self.is_data(suspect, &read)).collect();
            if data.is_empty() {
                return attempt;
            }
            data.into_iter().for_each(|suspect| input.files[suspect.at] = suspect.as_data.clone());
        }
    }

    fn is_data(&self, suspect: &Suspect, read: &ReadFiles) -> bool {
        let path = &suspect.as_data.path;
        // If nothing in a listed directory was read, that code did not run under these values.
        read.0.contains(path)
            || self.patterns.lists(path).any(|directory| !read.any_within(directory))
    }

    /// Judges the files that the last render did not read.
    pub fn check(&self, input: &Input, context: &Context<'_>) -> Result<()> {
        let read = ReadFiles::of(input);
        let is_object = |suspect: &&Suspect| matches!(suspect.if_unread, IfUnread::Manifest(_));
        let objects = self.suspects.iter().filter(is_object).map(|suspect| &suspect.as_data.path);
        let with_data: BTreeSet<_> =
            objects.filter(|path| read.0.contains(*path)).map(|path| split(path).0).collect();
        for suspect in self.suspects.iter().filter(|suspect| !self.is_data(suspect, &read)) {
            let shown = suspect.as_data.shown_path();
            let doubt = match &suspect.if_unread {
                IfUnread::Error(error) => return Err(error.clone()),
                IfUnread::Warning => {
                    context.messages.warn(Code::Setting, unused(&suspect.as_data));
                    continue;
                }
                IfUnread::Manifest(_) if with_data.contains(split(&suspect.as_data.path).0) => {
                    "a template reads a file like it by a computed name"
                }
                IfUnread::Manifest(_) if self.patterns.chart_computes_names => {
                    "the chart reads files by computed names"
                }
                IfUnread::Manifest(_) => continue,
            };
            let message = format!("{shown} may be a manifest or data, since {doubt}");
            return Err(Diagnostic::new(Code::Setting, message)
                .hint("say which in the step's fileMarks: type=data, or type=yaml-plain"));
        }
        Ok(())
    }
}

/// The paths of the files that the last render read.
struct ReadFiles(BTreeSet<String>);

impl ReadFiles {
    fn of(input: &Input) -> Self {
        Self(input.usage.reads().files.iter().map(|&at| input.files[at].path.clone()).collect())
    }

    fn any_within(&self, directory: &str) -> bool {
        self.0.range(directory.to_owned()..).next().is_some_and(|path| path.starts_with(directory))
    }
}

fn unused(file: &File) -> String {
    let shown = file.shown_path();
    format!(
        "{shown} is unused: manifests come from .yaml, .yml and .json files, and no template reads it"
    )
}

/// `None` if the file is plainly data, or ytt knows what to do with it.
fn if_unread(file: &File) -> Result<Option<IfUnread>> {
    let path = &file.path;
    if file.file_type.is_some() || path.split('/').any(|part| part == "_ytt_lib") {
        return Ok(None);
    }
    if path.ends_with(".json") {
        return if may_be_manifest(&file.content) { read_manifest(file) } else { Ok(None) };
    }
    let has_key = |key: &str| {
        file.content
            .split(|&byte| byte == b'\n')
            .any(|line| without_bom(line).starts_with(key.as_bytes()))
    };
    let is_miscased = !is_yaml(path) && is_yaml(&path.to_ascii_lowercase());
    let holds_objects = if path.ends_with(".jsonnet") {
        true
    } else if is_miscased {
        has_key("apiVersion:") || has_key("#@")
    } else if path.ends_with(".txt") && !path.ends_with(".lib.txt") {
        // Without code, it is more likely a record of some output.
        has_key("apiVersion:") && memmem::find(&file.content, b"(@").is_some()
    } else {
        return Ok(None);
    };
    match holds_objects {
        true => Err(Diagnostic::new(Code::Setting, unused(file)).hint(
            "make it a .yaml file; to leave it out, mark it type=data in the step's fileMarks",
        )),
        false => Ok(Some(IfUnread::Warning)),
    }
}

fn read_manifest(file: &File) -> Result<Option<IfUnread>> {
    let shown = file.shown_path();
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&file.content);
    if is_damaged {
        refuse!(Template, "{shown}: the text is not valid UTF-8; save the file as UTF-8");
    }
    let json = match read_json(text.as_bytes()) {
        Ok(json) => json,
        Err(error) => refuse!(Template, "{shown}:{}: invalid JSON: {error}", error.line()),
    };
    let is_object =
        |json: &serde_json::Value| json["apiVersion"].is_string() && json["kind"].is_string();
    if json.as_array().is_some_and(|items| items.iter().any(is_object)) {
        refuse!(Template, "{shown}:1: put an array of objects in a List's items");
    }
    if is_object(&json) {
        return Ok(Some(IfUnread::Manifest(safe_as_yaml(text.into_owned()).into())));
    }
    if json["apiVersion"].is_string() && json["metadata"].is_object() {
        return Err(Diagnostic::new(Code::Output, format!("{shown}:1: the document has no kind"))
            .hint("if it is not a manifest, mark it type=data in the step's fileMarks"));
    }
    Ok(None)
}
