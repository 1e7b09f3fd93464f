//! The `vault` step: argocd-vault-plugin's placeholders, filled from a secret store.

mod json_path;
pub(in crate::pipeline) mod modifiers;
mod object;
pub(in crate::pipeline) mod placeholder;

use bytes::Bytes;
use memchr::memmem;

use self::object::Object;
use crate::diagnostics::source::error::Error as SourceError;
use crate::diagnostics::{Result, refuse};
use crate::pipeline::context::Context;
use crate::pipeline::keys::{Fields, Key, Shape};
use crate::pipeline::kind::{Kind, Outcome, Step};
use crate::pipeline::objects::flatten_lists;
use crate::pipeline::paths::files_to_rewrite;
use crate::pipeline::rewrite::{Form, rewrite_file, rewrite_tree};
use crate::pipeline::stream::Stream;
use crate::repository::Walked;
use crate::repository::path::is_yaml;

pub(super) const KIND: Kind = Kind {
    name: "vault",
    summary: "Fills argocd-vault-plugin's placeholders from the operator's secret store.",
    keys: &[Key::new(
        "files",
        Shape::Texts,
        "The files to rewrite. Without any, the stream is rewritten.",
    )],
    settings: &[],
    read,
};

#[derive(Debug)]
struct Vault {
    files: Vec<String>,
}

fn read(fields: &Fields<'_>) -> Result<Box<dyn Step>, SourceError> {
    Ok(Box::new(Vault { files: fields.texts("files").unwrap_or_default() }))
}

impl Step for Vault {
    fn has_output(&self) -> bool {
        self.files.is_empty()
    }

    fn run(&self, context: &mut Context<'_>, stream: &Stream) -> Result<Outcome> {
        if context.tools.has_skipped() && context.secrets.are_in_repository() {
            refuse!(Tool, "a dry run cannot know which files the placeholders name");
        }
        context.secrets.has_filled = true;
        let mut files = Vec::new();
        for Walked { name, path } in files_to_rewrite(&self.files, context)? {
            files.push((name, context.workspace.read(&path)?, path));
        }
        // From here on, errors quote placeholders but never the values that they bring.
        let earlier = context.secrets.stored_so_far();
        let redact = |error| earlier.redact_error(error);
        if self.has_output() {
            return Ok(Outcome::Replace(fill_objects(stream, context).map_err(redact)?.into()));
        }
        for (name, content, path) in files {
            let filled = fill_file(&name, content, context).map_err(redact)?;
            context.workspace.replace(path, filled);
        }
        Ok(Outcome::Unchanged)
    }
}

fn fill_file(name: &str, content: Bytes, context: &Context<'_>) -> Result<Bytes> {
    let objects = (is_yaml(name) && memmem::find(&content, b"#@").is_none())
        .then(|| Stream::parse(name, content.clone(), context.config))
        .transpose()?
        .filter(|file| file.values().any(|object| object.get("kind").is_some()));
    let Some(objects) = objects else {
        return rewrite_file(name, content, &mut |scalar| match scalar.form {
            Form::Key => Ok(None),
            form => Object::default().fill_scalar(scalar.text, form == Form::Line, context),
        });
    };
    let filled = fill_objects(&objects, context)?;
    if filled.values().eq(objects.values()) {
        return Ok(content);
    }
    filled.check_size(context.config)?;
    Ok(filled.to_yaml()?.into())
}

fn fill_objects(stream: &Stream, context: &Context<'_>) -> Result<Stream> {
    stream.check_size(context.config)?;
    let mut output = stream.clone();
    flatten_lists(&mut output)?;
    for document in &mut output.documents {
        let object =
            Object::of(&document.value).map_err(|it| it.context(stream.origin(document.pos)))?;
        if let Some(object) = object {
            *document = rewrite_tree(document, stream, &mut |node| {
                object.edit(node, context).map_err(|error| error.context(object.describe(node)))
            })?;
        }
    }
    Ok(output)
}
