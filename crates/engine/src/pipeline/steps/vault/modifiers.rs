//! What can follow a `|` in a placeholder. No error here quotes the value.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha256};

use super::json_path;
use crate::diagnostics::source::SourceFile;
use crate::diagnostics::source::error::Error as SourceError;
use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::encoding::{decode_base64, hex};
use crate::secrets::{Stored, stand_in};
use crate::yaml::{self, ParseOptions, Value};

const NAMES: [&str; 7] =
    ["base64encode", "base64decode", "jsonPath", "jsonParse", "yamlParse", "indent", "sha256sum"];
const MAX_INDENT: usize = 1000;

/// A stand-in has nothing to decode or parse, so those modifiers give another stand-in.
pub(super) fn apply_to_stand_in(modifier: &str, value: &Stored, limit: usize) -> Result<Stored> {
    let text = value.text()?;
    match parse(modifier)?.0 {
        "base64decode" | "jsonPath" | "jsonParse" if stand_in::is_text(&text) => {
            Ok(Value::from(stand_in::text(&[&text, modifier.as_bytes()].concat())).into())
        }
        _ => apply(modifier, value, limit),
    }
}

/// A modifier's name and its argument.
fn parse(modifier: &str) -> Result<(&str, &str)> {
    let (name, argument) = modifier.split_once(char::is_whitespace).unwrap_or((modifier, ""));
    if !NAMES.contains(&name) {
        let error = SourceError::new(format!("there is no modifier '{name}'"));
        return Err(error.note("expected", NAMES.join(", ")).suggest(name, NAMES).into());
    }
    if matches!(name, "jsonPath" | "indent") == argument.is_empty() {
        refuse!(
            Template,
            "{name} takes {} argument",
            if argument.is_empty() { "an" } else { "no" }
        );
    }
    Ok((name, argument))
}

/// `limit` bounds the result, since a chain of modifiers can grow it exponentially.
pub(in crate::pipeline) fn apply(modifier: &str, value: &Stored, limit: usize) -> Result<Stored> {
    let (name, argument) = parse(modifier)?;
    let is_not =
        |what: &str| Diagnostic::new(Code::Template, format!("{name}: the value is not {what}"));
    let parse_json = |text| yaml::read_json(text).map_err(|_| is_not("JSON"));
    let text = value.text()?;
    let result: Value = match name {
        "base64encode" => STANDARD.encode(text).into(),
        "base64decode" => Value::from_bytes(&decode_base64(&text).ok_or_else(|| is_not("base64"))?),
        "sha256sum" => hex(Sha256::digest(text)).into(),
        "jsonParse" => return Ok(Stored::from_json(&parse_json(&text)?)),
        "jsonPath" => json_path::execute(argument.trim(), &parse_json(&text)?, limit)?.into(),
        "yamlParse" => {
            let options = ParseOptions { alias_nodes: 100_000, ..ParseOptions::default() };
            let parsed =
                yaml::parse(&SourceFile::new("", text), options).map_err(|_| is_not("YAML"))?;
            let mut documents = parsed.documents.into_iter().map(|document| document.value);
            let mut value = documents.find(|value| *value != Value::Null).unwrap_or_default();
            yaml::override_repeated_keys(&mut value);
            value
        }
        _ => match argument.trim().parse() {
            Ok(width @ 0..=MAX_INDENT) => {
                indent(str::from_utf8(&text).map_err(|_| is_not("UTF-8"))?, width).into()
            }
            _ => refuse!(Template, "indent takes a number up to {MAX_INDENT}"),
        },
    };
    if result.as_bytes().is_some_and(|text| text.len() > limit) {
        refuse!(Limit, "{name}: the value grows beyond --max-output-size");
    }
    Ok(result.into())
}

/// As argocd-vault-plugin: lines are trimmed, empty ones dropped, and all but the first indented.
fn indent(text: &str, width: usize) -> String {
    let mut lines = text.split('\n');
    let mut out = lines.next().unwrap_or_default().trim().to_owned();
    for line in lines.filter(|line| !line.is_empty()) {
        out.extend(["\n", &" ".repeat(width), line.trim()]);
    }
    if text.ends_with('\n') {
        out.push('\n');
    }
    out
}
