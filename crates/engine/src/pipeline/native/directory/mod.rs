//! A directory of manifests: which of its files Argo CD reads.

mod documents;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::environment::BuildEnvironment;
use super::jsonnet::JsonnetOptions;
use super::split;
use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::pipeline::context::Context;
use crate::repository::Entry;
use crate::repository::glob::ArgoCdGlob;
use crate::repository::path::{is_yaml, join};

/// With this anywhere in it, a file is left out.
const SKIP_MARKER: &str = "+argocd:skip-file-rendering";
/// The default of the repo-server's `--max-combined-directory-manifests-size`.
const MAX_COMBINED_BYTES: usize = 10_000_000;
/// A much longer pattern is too large to compile, and would pass for one that matches nothing.
const MAX_PATTERN_BYTES: usize = 16 << 10;

/// A source's `directory` block.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct DirectorySource {
    recurse: bool,
    include: String,
    exclude: String,
    /// None if `argocd-cm` turns Jsonnet off.
    jsonnet: Option<JsonnetOptions>,
}

/// A file that Argo CD takes manifests from.
struct ManifestFile {
    /// From the repository's root. It may be a link.
    path: String,
    text: String,
}

impl DirectorySource {
    pub fn new(block: &Json, environment: &BuildEnvironment<'_>) -> Result<Self> {
        let text = |key: &str| block[key].as_str().unwrap_or_default().to_owned();
        for key in ["include", "exclude"] {
            if text(key).len() > MAX_PATTERN_BYTES {
                refuse!(Limit, "directory.{key} is longer than {MAX_PATTERN_BYTES} bytes");
            }
        }
        let jsonnet = || JsonnetOptions::new(&block["jsonnet"], environment);
        Ok(Self {
            recurse: block["recurse"] == true,
            include: text("include"),
            exclude: text("exclude"),
            jsonnet: environment.is_jsonnet_enabled.then(jsonnet).transpose()?,
        })
    }

    /// Adds the file of each object to `origins`.
    pub(super) fn render(
        &self,
        context: &Context<'_>,
        origins: &mut Vec<String>,
    ) -> Result<Vec<String>> {
        let (mut objects, mut size) = (Vec::new(), 0);
        for ManifestFile { path, text } in self.files(context)? {
            context.deadline.check()?;
            let found = match (path.rsplit('.').next(), &self.jsonnet) {
                (Some("jsonnet"), Some(jsonnet)) => {
                    documents::of_jsonnet(&path, jsonnet.evaluate(&path, context)?)?
                }
                (Some("jsonnet"), None) => {
                    warn(context, &path, "it is left out, since argocd-cm turns Jsonnet off");
                    continue;
                }
                (Some("json"), _) => vec![documents::of_json(&path, &text)?],
                _ => {
                    if text.starts_with("#@") || text.contains("\n#@") {
                        let message =
                            "Argo CD takes its ytt code for comments, since no plugin renders it";
                        warn(context, &path, message);
                    }
                    documents::of_yaml(&path, &text, context)?
                }
            };
            size += found.iter().map(String::len).sum::<usize>();
            if size > context.config.max_output_bytes {
                return Err(Diagnostic::too_large(context.config.max_output_bytes));
            }
            objects.extend(split::without_lists(found)?);
            origins.resize(objects.len(), path);
        }
        Ok(objects)
    }

    fn files(&self, context: &Context<'_>) -> Result<Vec<ManifestFile>> {
        let workspace = &context.workspace;
        if workspace.is_app_a_link {
            let message = "the source's path is a link, in which Argo CD finds no manifests";
            context.messages.warn(Code::Path, message);
            return Ok(Vec::new());
        }
        let is_included = matcher("include", &self.include, context);
        let is_excluded = matcher("exclude", &self.exclude, context);
        let (mut files, mut size) = (Vec::new(), 0);
        let mut pending = children("", context)?;
        while let Some(name) = pending.pop() {
            context.deadline.check()?;
            let is_manifest =
                is_yaml(&name) || name.ends_with(".json") || name.ends_with(".jsonnet");
            if !is_manifest && !self.recurse {
                continue;
            }
            let path = join(&workspace.app, &name);
            if workspace.entry(&path)? == Some(Entry::Directory) {
                if self.recurse {
                    pending.extend(children(&name, context)?);
                }
                continue;
            }
            if !is_manifest || is_excluded(&name) || !self.include.is_empty() && !is_included(&name)
            {
                continue;
            }
            let Some(content) = read(&path, context)? else { continue };
            // As Argo CD, which follows a byte order mark and replaces what is not UTF-8.
            let (text, ..) = encoding_rs::UTF_8.decode(&content);
            if text.contains(SKIP_MARKER) {
                continue;
            }
            size += if name.ends_with(".jsonnet") { 0 } else { content.len() };
            if size > MAX_COMBINED_BYTES {
                let message = "the directory's manifests are larger than Argo CD's limit of 10 MB";
                return Err(Diagnostic::new(Code::Limit, message)
                    .at(path, None)
                    .hint("split the app, or leave files out with directory.exclude"));
            }
            files.push(ManifestFile { path, text: text.into_owned() });
        }
        Ok(files)
    }
}

/// The paths within the app's subdirectory `name`, the last one first.
fn children(name: &str, context: &Context<'_>) -> Result<Vec<String>> {
    let directory = join(&context.workspace.app, name);
    let names = context.workspace.list(directory.trim_end_matches('/'))?.into_iter().rev();
    Ok(names.filter(|child| child != ".git").map(|child| join(name, &child)).collect())
}

/// None for a link that leads to no file.
fn read(path: &str, context: &Context<'_>) -> Result<Option<Bytes>> {
    let found = context.workspace.find_from("", &format!("./{path}"))?;
    let file = found.filter(|found| !found.is_directory);
    if file.is_none() {
        warn(context, path, "it is left out, since it is a link to no file");
    }
    file.map(|file| context.workspace.read(&file.path)).transpose()
}

fn matcher(key: &str, pattern: &str, context: &Context<'_>) -> impl Fn(&str) -> bool + use<> {
    let glob = (!pattern.is_empty()).then(|| ArgoCdGlob::new(pattern));
    if matches!(glob, Some(None)) {
        let message = format_args!("directory.{key} is not a valid pattern, so it matches nothing");
        context.messages.warn(Code::Setting, message);
    }
    let glob = glob.flatten();
    if glob.as_ref().is_some_and(|glob| glob.may_differ) {
        let message = format!("with directory.{key}, Argo CD may miss files that match here");
        let hint = "its glob library is unreliable where a choice in braces has a * of its own";
        context.messages.add(Diagnostic::warning(Code::Setting, message).hint(hint));
    }
    move |name| glob.as_ref().is_some_and(|glob| glob.is_match(name))
}

fn warn(context: &Context<'_>, path: &str, message: &str) {
    context.messages.add(Diagnostic::warning(Code::Path, message).at(path, None));
}
