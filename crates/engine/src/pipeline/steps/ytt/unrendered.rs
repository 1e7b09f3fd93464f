//! Files that ytt takes for data, but that Argo CD or their author would take for manifests.

use std::sync::LazyLock;

use memchr::memmem;
use regex::bytes::Regex;

use super::files::Loaded;
use crate::error::{Result, refuse};
use crate::pipeline::context::Context;
use crate::pipeline::rewrite::may_be_manifest;
use crate::repository::path::{is_yaml, join, split};
use crate::yaml::{read_json, safe_as_yaml};
use crate::ytt::{FileType, Values};

/// Makes a manifest of each JSON object that no template can read, and warns of other such files.
///
/// This goes by the templates' text, not by what a render reads: a file that is read under one
/// set of values must not become a manifest under another.
pub(super) fn settle(files: &mut [Loaded], values: &[Values], context: &Context<'_>) -> Result<()> {
    let suspects: Vec<usize> = (0..files.len()).filter(|&at| is_suspect(&files[at])).collect();
    if suspects.is_empty() {
        return Ok(());
    }
    let readers = Readers::of(files, values, context)?;
    for at in suspects {
        let loaded = &mut files[at];
        let shown = loaded.file.shown_path();
        let is_json = loaded.file.path.ends_with(".json");
        match readers.reach(&loaded.file.path) {
            Reach::Read => {}
            Reach::Possible if is_json => context.messages.warn(format_args!(
                "{shown} is taken for data, since a template reads files by computed names; \
                 say what it is with fileMarks: type=yaml-plain or type=data"
            )),
            Reach::Possible => {}
            Reach::None if is_json => mark_as_manifest(loaded, context)?,
            Reach::None => context.messages.warn(format_args!(
                "{shown} is unused: manifests come from .yaml, .yml and .json files, \
                 and no template reads it"
            )),
        }
    }
    Ok(())
}

fn is_suspect(Loaded { file, .. }: &Loaded) -> bool {
    let path = &file.path;
    if file.file_type.is_some() || path.split('/').any(|part| part == "_ytt_lib") {
        return false;
    }
    if path.ends_with(".json") {
        return may_be_manifest(&file.content);
    }
    let is_miscased = !is_yaml(path) && is_yaml(&path.to_ascii_lowercase());
    let is_text = path.ends_with(".txt") && !path.ends_with(".lib.txt");
    is_miscased || is_text || path.ends_with(".jsonnet")
}

fn mark_as_manifest(Loaded { file, .. }: &mut Loaded, context: &Context<'_>) -> Result<()> {
    let (text, ..) = encoding_rs::UTF_8.decode(&file.content);
    let json = match read_json(text.as_bytes()) {
        Ok(json) => json,
        Err(error) => {
            refuse!(Template, "{}:{}: invalid JSON: {error}", file.shown_path(), error.line())
        }
    };
    let is_object = |it: &serde_json::Value| it["apiVersion"].is_string() && it["kind"].is_string();
    if json.as_array().is_some_and(|items| items.iter().any(is_object)) {
        refuse!(Template, "{}:1: put an array of objects in a List's items", file.shown_path());
    }
    if is_object(&json) {
        file.content = safe_as_yaml(text.into_owned()).into();
        (file.file_type, file.for_output) =
            (Some(FileType::YamlPlain), file.for_output.or(Some(true)));
    } else if json["apiVersion"].is_string() {
        context.messages.warn(format_args!("{} is unused: it has no kind", file.shown_path()));
    }
    Ok(())
}

enum Reach {
    /// Its name, or a directory that holds it, is written where it is read.
    Read,
    Possible,
    None,
}

/// What the step's templates, and those of a chart in the app directory, can read.
#[derive(Default)]
struct Readers {
    /// The texts in which a name may be written.
    texts: Vec<bytes::Bytes>,
    /// The arguments of `data.list`.
    listed: Vec<String>,
    reads: bool,
    /// Whether some read has a name that neither a literal nor such a list gives.
    computes_names: bool,
}

impl Readers {
    fn of(files: &[Loaded], values: &[Values], context: &Context<'_>) -> Result<Self> {
        static CALL: LazyLock<Option<Regex>> = LazyLock::new(|| {
            Regex::new(r#"(?-u)\.(read|list)\b(?:\(\s*(?:"([^"]*)"|'([^']*)')\s*\)|\()"#).ok()
        });
        let mut readers = Self::default();
        readers.texts.extend(values.iter().map(|values| values.content.clone()));
        let is_code =
            |path: &str| is_yaml(path) || path.ends_with(".star") || path.ends_with(".txt");
        for Loaded { file, .. } in files {
            if !is_code(&file.path) && file.file_type.is_none() {
                continue;
            }
            readers.texts.push(file.content.clone());
            if memmem::find(&file.content, b"@ytt:data").is_none() {
                continue;
            }
            let (mut is_computed, mut lists) = (false, false);
            for call in CALL.iter().flat_map(|call| call.captures_iter(&file.content)) {
                let literal = call.get(2).or(call.get(3));
                match literal.map(|it| String::from_utf8_lossy(it.as_bytes())) {
                    Some(directory) if &call[1] == b"list" => {
                        lists = true;
                        readers.listed.push(directory.trim_matches('/').to_owned());
                    }
                    None if &call[1] == b"list" => readers.computes_names = true,
                    literal => is_computed |= literal.is_none(),
                }
                readers.reads = true;
            }
            readers.computes_names |= is_computed && !lists;
        }
        readers.add_chart(context)?;
        Ok(readers)
    }

    fn add_chart(&mut self, context: &Context<'_>) -> Result<()> {
        let workspace = &context.workspace;
        if context.tool_inputs.contains(&join(&workspace.app, "Chart.yaml"))
            && let Some(templates) = workspace.find("templates")?.filter(|it| it.is_directory)
        {
            for file in workspace.walk(&templates.path, &|_, _| true)? {
                let text = workspace.read(&file.path)?;
                if memmem::find(&text, b".Files").is_some() {
                    (self.reads, self.computes_names) = (true, true);
                    self.texts.push(text);
                }
            }
        }
        Ok(())
    }

    fn reach(&self, path: &str) -> Reach {
        let is_listed = |directory: &String| {
            directory.is_empty() || format!("/{path}").contains(&format!("/{directory}/"))
        };
        let name = split(path).1;
        let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.".contains(byte);
        let is_named = |text: &bytes::Bytes| {
            memmem::find_iter(text, name).any(|at| !text[..at].last().is_some_and(is_part))
        };
        // A text template is loaded, not read.
        let may_be_used = self.reads || path.ends_with(".txt");
        if may_be_used && (self.listed.iter().any(is_listed) || self.texts.iter().any(is_named)) {
            Reach::Read
        } else if self.computes_names {
            Reach::Possible
        } else {
            Reach::None
        }
    }
}
