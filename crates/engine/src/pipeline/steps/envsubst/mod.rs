//! The `envsubst` step. It never looks at the process's own environment.

pub(in crate::pipeline) mod expand;
mod variables;

use self::expand::expand;
use super::fields::Fields;
use crate::pipeline::error::Result;
use crate::pipeline::rewrite::{Edit, Form, Node, rewrite_file, rewrite_tree};
use crate::pipeline::run::Run;
use crate::pipeline::stream::{Stream, to_json, too_large};
use crate::yaml::{Item, Value, resolve_plain};
use crate::ytt;

pub(super) const KEYS: &[&str] = &["files", "from"];

/// Kubernetes takes only strings below these keys, and tools drop the quotes that would say so.
const ONLY_STRINGS: [&str; 10] = [
    "annotations",
    "args",
    "command",
    "data",
    "env",
    "labels",
    "matchLabels",
    "nodeSelector",
    "selector",
    "stringData",
];

#[derive(Debug)]
pub(in crate::pipeline) struct Envsubst {
    pub(super) files: Vec<String>,
    from: Vec<String>,
}

impl Envsubst {
    pub(super) fn read(body: &Item) -> Result<Self, ytt::Error> {
        let fields = Fields::of(body, "an envsubst step", KEYS)?;
        Ok(Self {
            files: fields.strings("files")?.unwrap_or_default(),
            from: fields.strings("from")?.unwrap_or_default(),
        })
    }

    pub(super) fn run(&self, run: &mut Run<'_>, stream: &Stream) -> Result<Stream> {
        let variables = variables::collect(&self.from, run)?;
        let config = run.config;
        let mut budget = config.max_output_bytes;
        let mut substitute = |text: &str| {
            let expanded = expand(text, &variables, budget)?;
            let size = expanded.as_ref().map_or(0, String::len);
            budget = budget.checked_sub(size).ok_or_else(|| too_large(config))?;
            Result::<_>::Ok(expanded)
        };
        for (name, path) in super::files_to_rewrite(&self.files, run)? {
            let content = rewrite_file(&name, run.workspace.read(&path)?, &mut |scalar| {
                let Some(text) = substitute(scalar.text)? else { return Ok(None) };
                let typed = (scalar.form == Form::Unquoted).then(|| typed(&text)).flatten();
                Ok(Some(typed.unwrap_or_else(|| text.into())))
            })?;
            run.workspace.replace(path, content);
        }
        let mut output = stream.clone();
        for document in output.documents.iter_mut().filter(|_| self.files.is_empty()) {
            *document = rewrite_tree(document, stream, &mut |node| {
                let Some(text) = substitute(node.text)? else { return Ok(Edit::Keep) };
                let typed = typed(&text).filter(|_| may_change_type(node, stream));
                Ok(Edit::Set(typed.unwrap_or_else(|| text.into())))
            })?;
        }
        Ok(output)
    }
}

/// The number or boolean that prints as exactly `text`. So `1.10`, `007` and `no` stay text.
fn typed(text: &str) -> Option<Value> {
    let value = resolve_plain(text);
    let is_typed = matches!(value, Value::Bool(_) | Value::Int(_) | Value::Float(_));
    (is_typed && to_json(&value).is_ok_and(|printed| printed == text)).then_some(value)
}

/// Whether a value in the stream was written without quotes, where more than strings are allowed.
fn may_change_type(node: &Node<'_>, stream: &Stream) -> bool {
    let is_unquoted = |line: &str| {
        line.split_once(node.text).is_some_and(|(before, _)| !before.ends_with(['"', '\'']))
    };
    !node.is_key
        && !node.keys.iter().any(|key| ONLY_STRINGS.contains(key))
        && stream.sources.location(node.pos).is_some_and(|location| is_unquoted(&location.text))
}
