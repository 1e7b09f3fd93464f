//! The objects in one file of a directory source, each as JSON.

use serde::de::IgnoredAny;
use serde_json::Value as Json;

use crate::diagnostics::{Code, Diagnostic, Result};
use crate::pipeline::config::Config;
use crate::pipeline::context::Context;
use crate::pipeline::native::split;
use crate::yaml::{from_json, read_json, to_json};

const LEAVE_OUT: &str = "if the file is not a manifest, leave it out with directory.exclude";

/// The file must be one object. The repo-server passes one on that has no kind, and then the
/// controller refuses the app.
pub(super) fn of_json(path: &str, text: &str) -> Result<String> {
    let value = read_json(text.as_bytes()).map_err(|error| {
        let message = error.to_string();
        let problem = message.split(" at line ").next().unwrap_or_default();
        Diagnostic::new(Code::Output, format!("the file is not one JSON value: {problem}"))
            .at(path, u32::try_from(error.line()).ok())
    });
    value.and_then(|value| object(path, &value)).map_err(|error| error.hint(LEAVE_OUT))
}

/// `value` is an object, or an array of objects and nulls.
pub(super) fn of_jsonnet(path: &str, value: Json) -> Result<Vec<String>> {
    let values = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
    let objects = values.iter().filter(|value| !value.is_null()).map(|value| object(path, value));
    let hint = "the result must be an object or a flat array of them; name a library .libsonnet";
    objects.collect::<Result<_>>().map_err(|error| error.hint(hint))
}

fn object(path: &str, value: &Json) -> Result<String> {
    if !has_kind(value) {
        return Err(Diagnostic::new(Code::Output, "expected an object with a kind").at(path, None));
    }
    to_json(&from_json(value)).map_err(|error| Diagnostic::from(error).at(path, None))
}

fn has_kind(value: &Json) -> bool {
    value["kind"].as_str().is_some_and(|kind| !kind.is_empty())
}

/// A file whose first document is not an object is skipped whole, unless it looks like a manifest.
pub(super) fn of_yaml(path: &str, text: &str, context: &Context<'_>) -> Result<Vec<String>> {
    let mut objects = Vec::new();
    let Err(error) = read_documents(path, text, context, &mut objects) else { return Ok(objects) };
    let looks_like_a_manifest =
        ["apiVersion:", "kind:", "metadata:"].iter().all(|key| text.contains(key));
    if looks_like_a_manifest || !objects.is_empty() || error.code == Code::Limit {
        return Err(error);
    }
    if text.contains("apiVersion") && text.contains("kind") {
        let message = "Argo CD skips this file: it does not start with a valid object";
        context.messages.add(Diagnostic::warning(Code::Output, message).at(path, None));
    }
    Ok(objects)
}

/// Argo CD cuts the text at each line that starts with `---`, before any parser sees it.
fn read_documents(
    path: &str,
    text: &str,
    context: &Context<'_>,
    objects: &mut Vec<String>,
) -> Result<()> {
    let (mut piece, mut lines_before) = (String::new(), 0);
    let (mut has_ended, mut has_warned) = (false, false);
    // A `---` that ends no text stays at the start of the next piece, and opens a document there.
    let mut is_opened = false;
    for (number, line) in (1..).zip(text.lines()) {
        let is_blank = |rest: &str| matches!(rest.trim_start().chars().next(), None | Some('#'));
        if let Some(rest) = line.strip_prefix("---") {
            if !is_blank(rest) {
                let message = "Argo CD allows only a comment after `---`";
                return Err(Diagnostic::new(Code::Output, message).at(path, Some(number)));
            }
            is_opened = piece.is_empty() && !is_opened;
            read_piece(path, &std::mem::take(&mut piece), lines_before, context.config, objects)?;
            (lines_before, has_ended) = (number, false);
        } else if is_opened && piece.is_empty() && line.starts_with('%') {
            // A directive ends that empty document, and Argo CD reads only the first of a piece.
            has_ended = true;
        } else if !has_ended {
            piece.extend([line, "\n"]);
            has_ended = line.strip_prefix("...").is_some_and(is_blank);
        } else if !is_blank(line) && !std::mem::replace(&mut has_warned, true) {
            let message = "Argo CD ignores what follows `...`, up to the next `---`";
            context.messages.add(Diagnostic::warning(Code::Output, message).at(path, Some(number)));
        }
    }
    read_piece(path, &piece, lines_before, context.config, objects)
}

fn read_piece(
    path: &str,
    mut piece: &str,
    mut lines_before: u32,
    config: &Config,
    objects: &mut Vec<String>,
) -> Result<()> {
    // A file that starts with JSON may have several values with nothing between them.
    let is_first = lines_before == 0;
    while is_first && piece.trim_start().starts_with('{') {
        let mut values = serde_json::Deserializer::from_str(piece).into_iter::<IgnoredAny>();
        let Some(Ok(_)) = values.next() else { break };
        let (value, rest) = piece.split_at(values.byte_offset());
        objects.push(of_json(path, value)?);
        lines_before += value.matches('\n').count() as u32;
        piece = rest;
    }
    let split = |text: String| split::objects(path, text.into(), config);
    // Padding each piece would take quadratic time, and only an error needs its line.
    let found = split(piece.to_owned()).map_err(|error| match lines_before as usize {
        0 => error,
        lines => split(format!("{}---\n{piece}", "\n".repeat(lines - 1))).err().unwrap_or(error),
    })?;
    objects.extend(found);
    Ok(())
}
