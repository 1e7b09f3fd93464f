//! The `vault` step: argocd-vault-plugin's placeholders, filled from a secret store.

mod encoded;
mod json_path;
pub(in crate::pipeline) mod modifiers;
mod object;
pub(in crate::pipeline) mod placeholder;
mod unfilled;

use memchr::memmem;

use self::object::Object;
use crate::error::{Result, refuse};
use crate::pipeline::context::Context;
use crate::pipeline::keys::{Fields, Key, Shape};
use crate::pipeline::kind::{Kind, Outcome, Step};
use crate::pipeline::objects::flatten_lists;
use crate::pipeline::rewrite::{Form, files_to_rewrite, rewrite_file, rewrite_tree};
use crate::pipeline::stream::Stream;
use crate::repository::path::is_yaml;
use crate::source::error::Error as SourceError;

pub(super) const KIND: Kind = Kind {
    name: "vault",
    summary: "Fills argocd-vault-plugin's placeholders from the operator's secret store.",
    keys: &[Key::new(
        "files",
        Shape::Texts,
        "The files to rewrite. Without any, the stream is rewritten.",
    )],
    settings: &[],
    has_settings: |_| false,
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
        if self.has_output() {
            return Ok(Outcome::Replace(fill_objects(stream, context)?.into()));
        }
        for (name, path) in files_to_rewrite(&self.files, &context.workspace)? {
            let content = context.workspace.read(&path)?;
            let objects = (is_yaml(&name) && memmem::find(&content, b"#@").is_none())
                .then(|| Stream::parse(&name, content.clone(), context.config))
                .transpose()?
                .filter(|file| file.documents.iter().any(|it| it.value.get("kind").is_some()));
            let filled = match objects {
                Some(objects) => match fill_objects(&objects, context)? {
                    filled if filled.values().eq(objects.values()) => content,
                    filled => {
                        filled.check_size(context.config)?;
                        filled.to_yaml()?.into()
                    }
                },
                None => rewrite_file(&name, content, &mut |scalar| {
                    let only_text = scalar.form == Form::Line;
                    match scalar.form {
                        Form::Key => Ok(None),
                        _ => Object::default().fill_scalar(scalar.text, only_text, context),
                    }
                })?,
            };
            context.workspace.replace(path, filled);
        }
        Ok(Outcome::Unchanged)
    }
}

fn fill_objects(stream: &Stream, context: &Context<'_>) -> Result<Stream> {
    stream.check_size(context.config)?;
    let mut output = stream.clone();
    flatten_lists(&mut output, context.messages);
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
