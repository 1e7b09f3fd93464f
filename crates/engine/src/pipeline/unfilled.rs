//! Keeps a placeholder from reaching the cluster as if it were the value.
//!
//! It looks at the result, since a later step may still fill, remove or ignore what one has left.

use std::cell::LazyCell;
use std::sync::LazyLock;

use foldhash::HashSet;
use memchr::memmem;
use regex::bytes::Regex;

use super::context::Context;
use super::encoded::{decoded_parts, is_binary};
use super::objects::text;
use super::rewrite::{Edit, Node, rewrite_tree};
use super::stream::Stream;
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::encoding::decode_base64;
use crate::secrets::is_true;
use crate::yaml::Value;

const IGNORE: &str = "avp.kubernetes.io/ignore";
const PATH: &str = "avp.kubernetes.io/path";
/// How many encodings within one another are looked through.
const MAX_ENCODINGS: usize = 4;
/// What programs print for no value.
const NO_VALUE: [&str; 5] = ["<nil>", "<none>", "<null>", "<unknown>", "<unset>"];

/// A `<path:...>`, or as much of one as was written.
static WITH_PATH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)<path:(?:[^<>\n]*>|[^<>\s]*)").expect("a valid pattern"));

/// A `<KEY>` that stands as a value: alone, or after what assigns or quotes one.
static BARE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?-u)(?:^|[=:"'] ?)(<[[:alpha:]][\w.-]{2,} *(?:\|[^<>\n]*)?>)"#;
    Regex::new(pattern).expect("a valid pattern")
});

/// The error holds no secret.
pub(super) fn refuse(stream: &Stream, context: &Context<'_>) -> Result<()> {
    let has_step = context.secrets.has_filled;
    let stored = LazyCell::new(|| stored_lookalikes(context));
    for document in &stream.documents {
        let Some(object) = Object::of(&document.value, has_step) else { continue };
        let mut check = |node: &Node<'_>| {
            let is_secret_text = |written: &[u8]| has_step && stored.contains(written);
            match object.find(node, &is_secret_text) {
                Some(found) => Err(object.error(node, &found, has_step)),
                None => Ok(Edit::Keep),
            }
        };
        rewrite_tree(document, stream, &mut check)
            .map_err(|error| context.secrets.stored_so_far().redact_error(error))?;
    }
    Ok(())
}

/// An object that must have no placeholders.
struct Object<'v> {
    kind: &'v str,
    name: &'v str,
    has_path: bool,
    /// Whether a `<KEY>` in it can be meant as a placeholder.
    has_bare: bool,
}

struct Found {
    written: Vec<u8>,
    is_encoded: bool,
}

impl<'v> Object<'v> {
    fn of(object: &'v Value, has_step: bool) -> Option<Self> {
        let (kind, metadata) = (text(object, "kind"), object.get("metadata"));
        let annotation = |name| metadata?.get("annotations")?.get(name);
        let is_ignored = annotation(IGNORE).is_some_and(|flag| {
            matches!(flag, Value::Bool(true) | Value::Int(1)) || flag.as_str().is_some_and(is_true)
        });
        // An Application's values are for its own render, and a definition's text is prose.
        let is_exempt = kind == "CustomResourceDefinition"
            || kind.starts_with("Application")
                && text(object, "apiVersion").starts_with("argoproj.io/");
        let has_path = annotation(PATH).is_some();
        let has_bare = has_step || has_path;
        let name = metadata.map_or("", |metadata| text(metadata, "name"));
        let is_checked = !is_ignored && !is_exempt && (has_bare || kind == "Secret");
        is_checked.then_some(Self { kind, name, has_path, has_bare })
    }

    fn find(&self, node: &Node<'_>, is_secret_text: &dyn Fn(&[u8]) -> bool) -> Option<Found> {
        let (is_in_secret, text) = (self.kind == "Secret", node.text.as_bytes());
        let may_be_base64 = is_in_secret || node.keys.first() == Some(&"binaryData");
        let decoded = may_be_base64.then(|| decode_base64(text)).flatten();
        let text = decoded.as_deref().unwrap_or(text);
        let trimmed = text.trim_ascii();
        let is_whole = |written: &[u8]| written == trimmed;

        let mut found = None;
        each_reading(text, 0, &mut |reading, depth| {
            let mut all = WITH_PATH.find_iter(reading).map(|written| written.as_bytes());
            // Flask and Django write a part of a route as `<path:name>`.
            let is_meant = |written: &[u8]| {
                is_in_secret || is_whole(written) || written.iter().any(|byte| b"#/".contains(byte))
            };
            if found.is_none() {
                let written = all.find(|written| is_meant(written) && !is_secret_text(written));
                found = written.map(|text| Found { written: text.to_vec(), is_encoded: depth > 0 });
            }
        });
        if found.is_some() || !self.has_bare || node.is_key || !text.contains(&b'<') {
            return found;
        }
        if is_binary(text) || memmem::find(text, b"</").is_some() {
            return None;
        }
        let lines = text.split(|&byte| byte == b'\n');
        let settings = lines.filter(|line| !line.trim_ascii_start().starts_with(b"#"));
        let written = settings.flat_map(bare_placeholders).find(|written| {
            (is_in_secret && node.keys.first() != Some(&"metadata") || is_whole(written))
                && !NO_VALUE.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(written))
                && !is_secret_text(written)
        })?;
        Some(Found { written: written.to_vec(), is_encoded: false })
    }

    fn error(&self, node: &Node<'_>, found: &Found, has_step: bool) -> Diagnostic {
        let written = String::from_utf8_lossy(&found.written);
        let has_path = written.starts_with("<path:");
        let remedy: String = if !has_step {
            "add the step `vault` after the one that makes this object".into()
        } else if node.is_key {
            "a placeholder in a key is never filled: move it to a value".into()
        } else if has_path && !(written.contains('#') && written.ends_with('>')) {
            "write it as <path:PATH#KEY>".into()
        } else if !has_path && !self.has_path {
            format!("give the object the annotation {PATH}, or write <path:PATH#KEY>")
        } else if found.is_encoded {
            "name the values file in the vault step's `files`, to fill it before it is encoded"
                .into()
        } else {
            "add a `vault` step without `files` after the one that makes this object".into()
        };
        let subject = format!("{} {}", self.kind, self.name);
        let place = [subject.trim_end(), &node.keys.join(".")].join(", ");
        let place = place.trim_end_matches([',', ' ']);
        let message =
            format!("{place}: {written:.200} is not filled, and would be synced as it is");
        Diagnostic::new(Code::Output, message).hint(remedy).hint(format_args!(
            "if that is meant, give the object the annotation {IGNORE}: \"true\""
        ))
    }
}

fn bare_placeholders(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    BARE.captures_iter(text).filter_map(|found| Some(found.get(1)?.as_bytes()))
}

/// Visits `text`, and what is encoded in it if that may have a `<path:`.
fn each_reading(text: &[u8], depth: usize, visit: &mut dyn FnMut(&[u8], usize)) {
    visit(text, depth);
    if depth < MAX_ENCODINGS {
        decoded_parts(text).for_each(|part| each_reading(&part, depth + 1, visit));
    }
}

/// What looks like a placeholder in the values that stores and encrypted files gave.
fn stored_lookalikes(context: &Context<'_>) -> HashSet<Vec<u8>> {
    static ANY: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)<[^<>\n]*>").expect("a valid pattern"));
    let mut found = HashSet::default();
    for value in context.secrets.redactor.stored_values() {
        for text in [decode_base64(&value), Some(value)].into_iter().flatten() {
            each_reading(&text, 0, &mut |reading, _| {
                let all = ANY.find_iter(reading).chain(WITH_PATH.find_iter(reading));
                found.extend(all.map(|written| written.as_bytes().to_vec()));
            });
        }
    }
    found
}
