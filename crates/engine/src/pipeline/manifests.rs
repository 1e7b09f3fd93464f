//! The last check on a render: what Argo CD gets is Kubernetes objects, and not too many bytes.

use bytes::Bytes;
use memchr::memmem;

use super::config::Config;
use super::context::Context;
use super::stream::Stream;
use super::{ciphertext, objects};
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::yaml::{Item, Value, json, safe_as_yaml};

/// Checked Kubernetes objects.
pub struct Manifests {
    stream: Stream,
    json: Vec<String>,
    secret_values: Vec<Vec<u8>>,
}

impl Manifests {
    /// The error holds no secret.
    pub(super) fn check(
        stream: Stream,
        allow_empty: bool,
        mut context: Context<'_>,
    ) -> Result<Self> {
        let mut stream = stream.resolved();
        objects::flatten_lists(&mut stream)
            .and_then(|()| objects::review(&mut stream, context.messages))
            .map_err(|error| context.secrets.redactor.redact_error(error))?;
        context.flush();
        if stream.documents.is_empty() && !allow_empty {
            let message = "the render gave no manifests, so Argo CD would prune the whole app";
            return Err(Diagnostic::new(Code::Output, message)
                .hint("set ALLOW_EMPTY to true if the app is meant to be empty"));
        }
        let json = to_json(&stream, &["apiVersion", "kind"], context.config)
            .map_err(|error| context.secrets.redactor.redact_error(error))?;
        // The repo-server reads each manifest as YAML.
        let json: Vec<String> = json.into_iter().map(safe_as_yaml).collect();
        ciphertext::refuse(&stream, &json, &context)?;
        super::unfilled::refuse(&stream, &context)?;
        let is_lossy = |text: &str| memmem::find(text.as_bytes(), br"\ufffd").is_some();
        let lossy = stream.documents.iter().zip(&json).filter(|it| is_lossy(it.1));
        for (document, _) in lossy {
            objects::refuse_binary(document, &stream)
                .map_err(|error| context.secrets.redactor.redact_error(error))?;
        }
        context.flush();
        let redactor = context.secrets.redactor;
        Ok(Self { stream, json, secret_values: redactor.stored_values() })
    }

    /// The values that came from a secret store, wherever and however the manifests hold them.
    pub fn secret_values(&self) -> impl Iterator<Item = &[u8]> {
        self.secret_values.iter().map(Vec::as_slice)
    }

    /// One JSON object for each manifest, as Argo CD takes them.
    pub fn into_json(self) -> Vec<String> {
        self.json
    }

    /// The manifests as ytt prints them.
    pub fn to_yaml(&self) -> Result<Vec<u8>> {
        self.stream.to_yaml()
    }
}

pub(super) fn split(name: &str, yaml: Bytes, config: &Config) -> Result<Vec<String>> {
    let stream =
        Stream::parse_resolved(name, yaml, config).map_err(|it| it.because(Code::Output))?;
    stream.check_size(config)?;
    to_json(&stream, &["kind"], config)
}

fn to_json(stream: &Stream, required: &[&str], config: &Config) -> Result<Vec<String>> {
    let mut manifests = Vec::with_capacity(stream.documents.len());
    let (mut buffer, mut size) = (Vec::new(), 0);
    for document in &stream.documents {
        check_object(document, required, stream)?;
        buffer.clear();
        json::write_manifest(&document.value, &mut buffer).map_err(|error| {
            Diagnostic::from(error.at(document.pos).located(&stream.sources)).because(Code::Output)
        })?;
        size += buffer.len();
        if size > config.max_output_bytes {
            return Err(Diagnostic::too_large(config.max_output_bytes));
        }
        let text = std::str::from_utf8(&buffer);
        manifests
            .push(text.map_err(|it| Diagnostic::new(Code::Output, it.to_string()))?.to_owned());
    }
    Ok(manifests)
}

/// Says what is missing and where, but nothing of what the document holds.
fn check_object(document: &Item, required: &[&str], stream: &Stream) -> Result<()> {
    let error = |problem: String| {
        Diagnostic::new(
            Code::Output,
            format!("{}: the document {problem}", stream.origin(document.pos)),
        )
    };
    let value = &document.value;
    if !matches!(value, Value::Map(_)) {
        return Err(error(format!("is not a Kubernetes object (found: {})", value.type_name())));
    }
    let lacks = |key: &&str| value.get(key).and_then(Value::as_str).is_none_or(str::is_empty);
    match required.iter().copied().filter(lacks).collect::<Vec<_>>()[..] {
        [] => Ok(()),
        [key] => Err(error(format!("has no {key}"))),
        ref keys => {
            let error = error(format!("has no {}", keys.join(" and no ")));
            Err(match stream.is_helms(document.pos) {
                true => error,
                false => error
                    .hint("if the file is not a manifest, name the files to render in YTT_FILES"),
            })
        }
    }
}
