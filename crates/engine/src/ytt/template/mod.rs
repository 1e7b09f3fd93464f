//! Reads a file once into all that renders need of it: its documents, or code that builds them.

mod aliases;
mod comments;
mod text;
mod yaml;

use std::sync::Arc;

use super::lang::{OutputKind, Tokens};
use super::runtime::Code;
use crate::diagnostics::source::SourceFile;
use crate::diagnostics::source::error::{Error, Result};
use crate::encoding::without_bom;
use crate::yaml::{
    Bounds, Extent, Item, ParseOptions, Parsed, Warning, decode_text, override_repeated_keys, parse,
};

/// How to read a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Syntax {
    Starlark,
    Text,
    /// It is a template if `options` ask for comments and one of them is code or an annotation.
    Yaml {
        options: ParseOptions,
        ignore_unknown_comments: bool,
        implicit_map_key_overrides: bool,
        refuse_mistakes: bool,
    },
}

/// A file that has been read. It holds nothing of a render.
pub(crate) struct Template {
    pub source: Arc<SourceFile>,
    /// An error here is reported only if a render runs the file.
    pub body: Result<Compiled>,
    /// Whether it has `#@data/values-schema` documents.
    pub has_schema: Result<bool>,
    /// Whether it has `#@data/values` documents.
    pub has_values: Result<bool>,
    pub warnings: Vec<Warning>,
}

pub(crate) enum Compiled {
    Documents(Vec<Item>),
    Code(Arc<Code>, OutputKind),
}

pub(crate) const SCHEMA: &str = "data/values-schema";
pub(crate) const VALUES: &str = "data/values";

impl Template {
    /// Fails only if the file is not YAML.
    pub fn read(source: Arc<SourceFile>, syntax: Syntax) -> Result<Self> {
        let mut tokens = Tokens::new(source.pos(1));
        let (mut has_schema, mut has_values, mut warnings) = (Ok(false), Ok(false), Vec::new());
        let compile = |tokens, format| Ok(Compiled::Code(Arc::new(Code::compile(tokens)?), format));
        let body = match syntax {
            Syntax::Starlark => decode_text(&source)
                .and_then(|code| tokens.code(code, |offset| offset as u32 + 1))
                .and_then(|()| compile(tokens, OutputKind::Code)),
            Syntax::Text => text::compile(without_bom(&source.content), source.pos(1), &mut tokens)
                .and_then(|()| compile(tokens, OutputKind::Text)),
            Syntax::Yaml {
                options,
                ignore_unknown_comments,
                implicit_map_key_overrides,
                refuse_mistakes,
            } => {
                let mut parsed = parse(&source, options)?;
                warnings.append(&mut parsed.warnings);
                let aliases_of_code = std::mem::take(&mut parsed.aliases_of_code);
                let body = if first_annotation(&parsed).is_none() {
                    if parsed.repeats_keys {
                        parsed
                            .documents
                            .iter_mut()
                            .for_each(|it| override_repeated_keys(&mut it.value));
                    }
                    Ok(Compiled::Documents(parsed.documents))
                } else {
                    let commented = comments::attach(parsed, source.pos(1));
                    [has_schema, has_values] =
                        [SCHEMA, VALUES].map(|name| commented.has_documents(name));
                    let (links, about_aliases) = match refuse_mistakes {
                        true => aliases::link(&commented, &aliases_of_code),
                        false => (Vec::new(), aliases_of_code.iter().map(aliases::lost).collect()),
                    };
                    warnings.extend(about_aliases.into_iter().chain(commented.warnings()));
                    commented
                        .check_plain_comments(ignore_unknown_comments)
                        .and_then(|()| {
                            yaml::compile(
                                &commented,
                                &links,
                                implicit_map_key_overrides,
                                refuse_mistakes,
                                &mut tokens,
                            )
                        })
                        .and_then(|()| compile(tokens, OutputKind::Yaml))
                };
                match refuse_mistakes {
                    true => take_mistakes(&mut warnings, &source).and(body),
                    false => body,
                }
            }
        };
        Ok(Self { source, body, has_schema, has_values, warnings })
    }

    /// Does now what the first run would, and keeps it. That run reports any error.
    pub fn warm_up(&self) {
        match &self.body {
            Ok(Compiled::Code(code, _)) => _ = code.compile_units(),
            Ok(Compiled::Documents(documents)) => _ = Extent::of_documents(documents, Bounds::NONE),
            Err(_) => {}
        }
    }
}

/// Removes the mistakes from `warnings`, and fails with the first.
fn take_mistakes(warnings: &mut Vec<Warning>, source: &SourceFile) -> Result<()> {
    let mistakes = warnings.extract_if(.., |warning| warning.is_mistake);
    match mistakes.min_by_key(|mistake| mistake.line) {
        Some(Warning { line, text, .. }) => Err(Error::new(text).at_line(source, line)),
        None => Ok(()),
    }
}

fn first_annotation(parsed: &Parsed) -> Option<u32> {
    parsed.comments.iter().find(|it| comments::meaning(&it.text).is_templating()).map(|it| it.line)
}

/// The documents of a values file, which may hold no code or annotation.
pub(crate) fn plain_documents(
    source: &SourceFile,
    options: ParseOptions,
    refuse_mistakes: bool,
) -> Result<Vec<Item>> {
    let mut parsed = parse(source, ParseOptions { comments: true, ..options })?;
    if refuse_mistakes {
        take_mistakes(&mut parsed.warnings, source)?;
    }
    if first_annotation(&parsed).is_none() {
        return Ok(parsed.documents);
    }
    let commented = comments::attach(parsed, source.pos(1));
    match commented.first_in_document_with_value() {
        Some(line) => Err(Error::new("these values must be plain YAML, without '#@'")
            .hint("a file with #@data/values is a template: give it with the other files")
            .at_line(source, line)),
        None => Ok(commented.documents.items().to_vec()),
    }
}
