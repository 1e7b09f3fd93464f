//! A stock plugin's output, split into manifests as Argo CD's own server splits it.

use bytes::Bytes;
use serde_json::Value;

use super::Executor;
use crate::diagnostics::{Code, Diagnostic};

const NAME: &str = "the generate command's output";

impl Executor {
    /// One JSON object for each manifest.
    pub fn split(&self, output: Bytes) -> Result<Vec<String>, Diagnostic> {
        let output = with_last_line_as_argo_cd_reads_it(output);
        let (mut manifests, rest) = leading_json(&output)?;
        manifests.extend(self.renderer.split(NAME, output.slice(rest..))?);
        Ok(manifests)
    }
}

/// Output that starts with `{` may be JSON objects with nothing between them, which is not YAML.
/// They are passed on as written. Returns them, and where they end.
fn leading_json(output: &[u8]) -> Result<(Vec<String>, usize), Diagnostic> {
    let (mut manifests, mut end) = (Vec::new(), 0);
    if !output.trim_ascii_start().starts_with(b"{") {
        return Ok((manifests, end));
    }
    let mut values = serde_json::Deserializer::from_slice(output).into_iter::<Value>();
    while let Some(Ok(value)) = values.next() {
        let text = output[end..values.byte_offset()].trim_ascii();
        end = values.byte_offset();
        if value.is_null() {
            continue;
        }
        // The repo-server refuses this too, but its error quotes the object, even a Secret.
        if value["kind"].as_str().is_none_or(str::is_empty) {
            let message =
                format!("{NAME}: JSON value {} is not an object with a kind", manifests.len() + 1);
            return Err(Diagnostic::new(Code::Output, message));
        }
        manifests.push(String::from_utf8_lossy(text).into_owned());
    }
    Ok((manifests, end))
}

/// Argo CD drops one line feed from the end, then ends every line with one. That shows in a block
/// scalar that comes last.
fn with_last_line_as_argo_cd_reads_it(output: Bytes) -> Bytes {
    match &output[..] {
        [.., b'\n', b'\n'] => output.slice(..output.len() - 1),
        [] | [.., b'\n'] => output,
        _ => [&output[..], b"\n"].concat().into(),
    }
}
