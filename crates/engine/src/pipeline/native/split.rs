//! Text split into objects as Argo CD splits it, in the repo-server and in its plugin server.

use bytes::Bytes;
use serde_json::Value as Json;

use crate::diagnostics::{Diagnostic, Result, refuse};
use crate::pipeline::config::Config;
use crate::pipeline::driver::Renderer;
use crate::pipeline::manifests;

impl Renderer {
    /// Splits what a command printed: one JSON object for each document. Errors call the text `name`.
    ///
    /// ```
    /// # use ytt_cmp_engine::pipeline::{Config, Renderer};
    /// let renderer = Renderer::new(Config::new(std::env::temp_dir()));
    /// let objects = renderer.split("the output", "kind: A\n---\n---\nkind: B\n".into())?;
    /// assert_eq!(objects, [r#"{"kind":"A"}"#, r#"{"kind":"B"}"#]);
    /// # Ok::<(), ytt_cmp_engine::diagnostics::Diagnostic>(())
    /// ```
    pub fn split(&self, name: &str, output: Bytes) -> Result<Vec<String>> {
        tool_output(name, output, self.config()).map_err(Diagnostic::shortened)
    }
}

/// As [`objects`], after Argo CD has dropped one line feed from the end. That shows in a block
/// scalar that comes last.
pub(super) fn tool_output(name: &str, output: Bytes, config: &Config) -> Result<Vec<String>> {
    let end = output.len() - usize::from(output.ends_with(b"\n\n"));
    objects(name, output.slice(..end), config)
}

/// One JSON object for each document, which must have a `kind`.
pub(super) fn objects(name: &str, text: Bytes, config: &Config) -> Result<Vec<String>> {
    // Argo CD's reader ends every line with a line feed.
    let text = match text.last() {
        None | Some(b'\n') => text,
        Some(_) => [&text[..], b"\n"].concat().into(),
    };
    let (mut objects, end) = leading_json(name, &text)?;
    objects.extend(manifests::split(name, text.slice(end..), config)?);
    Ok(objects)
}

/// Text that starts with `{` may be JSON objects with nothing between them, which is not YAML.
/// They are passed on as written. Returns them, and where they end.
fn leading_json(name: &str, text: &[u8]) -> Result<(Vec<String>, usize)> {
    let (mut objects, mut end) = (Vec::new(), 0);
    if !text.trim_ascii_start().starts_with(b"{") {
        return Ok((objects, end));
    }
    let mut values = serde_json::Deserializer::from_slice(text).into_iter::<Json>();
    while let Some(Ok(value)) = values.next() {
        let written = text[end..values.byte_offset()].trim_ascii();
        end = values.byte_offset();
        if value.is_null() {
            continue;
        }
        // The repo-server refuses this too, but its error quotes the object, even a Secret.
        if value["kind"].as_str().is_none_or(str::is_empty) {
            let number = objects.len() + 1;
            refuse!(Output, "{name}: JSON value {number} is not an object with a kind");
        }
        objects.push(String::from_utf8_lossy(written).into_owned());
    }
    Ok((objects, end))
}

/// Replaces each object that has a list of `items` by them, whatever its kind, one level deep.
pub(super) fn without_lists(objects: Vec<String>) -> Result<Vec<String>> {
    let mut flat = Vec::with_capacity(objects.len());
    for text in objects {
        let parsed = text.contains("\"items\"").then(|| serde_json::from_str(&text).ok());
        let object: Json = parsed.flatten().unwrap_or_default();
        match object.get("items") {
            Some(Json::Array(items)) if items.iter().all(Json::is_object) => {
                flat.extend(items.iter().map(Json::to_string));
            }
            Some(Json::Array(_)) => {
                let kind = object["kind"].as_str().unwrap_or("list");
                refuse!(Output, "one of the items of a {kind} is not an object")
            }
            Some(Json::Null) if object.get("spec").or(object.get("status")).is_none() => {}
            _ => flat.push(text),
        }
    }
    Ok(flat)
}
