//! The `envsubst` step. It never looks at the process's own environment.

mod from_files;

use crate::diagnostics::source::error::Error as SourceError;
use crate::diagnostics::{Diagnostic, Result};
use crate::pipeline::context::Context;
use crate::pipeline::keys::{Fields, Key, Shape};
use crate::pipeline::kind::{Kind, Outcome, Step};
use crate::pipeline::paths::files_to_rewrite;
use crate::pipeline::rewrite::{Edit, Form, Node, rewrite_file, rewrite_tree};
use crate::pipeline::stream::Stream;
use crate::pipeline::variables::{expand, is_name};
use crate::repository::Walked;
use crate::yaml::{Spelling, Value, resolve_plain, to_json};

pub(super) const KIND: Kind = Kind {
    name: "envsubst",
    summary: "Fills ${NAME} and ${NAME:-default}.",
    keys: &[
        Key::new(
            "files",
            Shape::Texts,
            "The files to rewrite. Without any, the stream is rewritten.",
        ),
        Key::new("from", Shape::Texts, "Files of NAME=value lines. Later ones win."),
        Key::new("only", Shape::Texts, "The names to fill. Any other stays as it is written."),
    ],
    settings: &[],
    read,
};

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
struct Envsubst {
    files: Vec<String>,
    from: Vec<String>,
    only: Option<Vec<String>>,
}

fn read(fields: &Fields<'_>) -> Result<Box<dyn Step>, SourceError> {
    let only = fields.texts("only");
    if let Some(name) = only.iter().flatten().find(|name| !is_name(name)) {
        let error = SourceError::new(format!("only: '{name}' is not the name of a variable"));
        let pos = fields.item("only").map(|item| item.pos).unwrap_or_default();
        return Err(error.hint("write names alone, as in [REGION, TIER]").at(pos));
    }
    Ok(Box::new(Envsubst {
        only,
        files: fields.texts("files").unwrap_or_default(),
        from: fields.texts("from").unwrap_or_default(),
    }))
}

impl Step for Envsubst {
    fn has_output(&self) -> bool {
        self.files.is_empty()
    }

    fn reads_variables(&self) -> bool {
        true
    }

    fn run(&self, context: &mut Context<'_>, stream: &Stream) -> Result<Outcome> {
        let variables = from_files::variables(&self.from, context)?;
        let limit = context.config.max_output_bytes;
        let mut budget = limit;
        let mut substitute = |text: &str| {
            let expanded = expand(text, &variables, self.only.as_deref(), budget)?;
            let size = expanded.as_ref().map_or(0, String::len);
            budget = budget.checked_sub(size).ok_or_else(|| Diagnostic::too_large(limit))?;
            Result::<_>::Ok(expanded)
        };
        for Walked { name, path } in files_to_rewrite(&self.files, context)? {
            let content = context.workspace.read(&path)?;
            // Such a file need not be YAML, or even text.
            if memchr::memchr(b'$', &content).is_none() {
                continue;
            }
            let mut is_changed = false;
            let content = rewrite_file(&name, content, &mut |scalar| {
                let Some(text) = substitute(scalar.text)? else { return Ok(None) };
                is_changed = true;
                let typed = (scalar.form == Form::Unquoted).then(|| typed(&text)).flatten();
                Ok(Some(typed.unwrap_or_else(|| text.into())))
            })?;
            if is_changed {
                context.workspace.replace(path, content);
            }
        }
        if !self.has_output() {
            context.variables_read.get_mut().extend(variables.read.take());
            return Ok(Outcome::Unchanged);
        }
        let mut output = stream.clone();
        for document in &mut output.documents {
            *document = rewrite_tree(document, stream, &mut |node| {
                let Some(text) = substitute(node.text)? else { return Ok(Edit::Keep) };
                let typed = typed(&text).filter(|_| may_change_type(node));
                Ok(Edit::Set(typed.unwrap_or_else(|| text.into())))
            })?;
        }
        context.variables_read.get_mut().extend(variables.read.take());
        Ok(Outcome::Replace(output.into()))
    }
}

/// The number or boolean that prints as exactly `text`. So `1.10`, `007` and `no` stay text.
fn typed(text: &str) -> Option<Value> {
    let value = resolve_plain(text);
    let is_typed = matches!(value, Value::Bool(_) | Value::Int(_) | Value::Float(_));
    (is_typed && to_json(&value).is_ok_and(|printed| printed == text)).then_some(value)
}

/// Whether a value in the stream was written without quotes, where more than strings are allowed.
fn may_change_type(node: &Node<'_>) -> bool {
    !node.is_key
        && node.spelling == Spelling::Plain
        && !node.keys.iter().any(|key| ONLY_STRINGS.contains(key))
}
