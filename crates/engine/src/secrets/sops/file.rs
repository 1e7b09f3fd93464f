//! A SOPS file in any of its formats, split into its metadata and the rest.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::memmem;
use regex::Regex;
use serde::de::IgnoredAny;
use serde_json::Value as Json;

use super::flat;
use crate::diagnostics::source::SourceFile;
use crate::encoding::without_bom;
use crate::yaml::{self, ParseOptions, Value, from_json, to_json};

/// How every encrypted value starts.
pub(super) const MARKER: &str = "ENC[AES256_GCM,";
const INI_SECTION: &str = "[sops]";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Yaml,
    Json,
    Binary,
    Dotenv,
    Ini,
}

impl Format {
    /// As sops's `--input-type`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Yaml => "yaml",
            Self::Json => "json",
            Self::Binary => "binary",
            Self::Dotenv => "dotenv",
            Self::Ini => "ini",
        }
    }
}

#[derive(Clone)]
pub(super) struct EncryptedFile {
    pub format: Format,
    /// The text without the metadata. JSON's lacks its outer braces.
    pub body: String,
    /// A dotenv file's body byte for byte, if that differs. The integrity check covers any carriage
    /// return, byte order mark or Latin-1 that was there when the file was encrypted.
    pub exact_body: Option<Vec<u8>>,
    pub metadata: Json,
    /// Of YAML and JSON.
    pub documents: Vec<Value>,
}

impl EncryptedFile {
    /// `None` if it is not a SOPS file. The content tells the format, since `--input-type` can
    /// give any format any name.
    pub fn parse(path: &str, content: &[u8]) -> Option<Self> {
        memmem::find(content, MARKER.as_bytes())?;
        let text = String::from_utf8_lossy(content);
        let is_utf8 = matches!(text, Cow::Borrowed(_));
        // Git and editors add a byte order mark and CRLF.
        let text = without_bom(&text[..]).replace("\r\n", "\n");
        let is_whole = |file: &Self| {
            (is_utf8 || file.format == Format::Dotenv)
                && ["mac", "lastmodified"].iter().any(|name| file.metadata[name].is_string())
        };
        let readers = [Self::json, Self::dotenv, Self::ini, Self::yaml];
        let mut file = readers.iter().filter_map(|read| read(&text)).find(is_whole)?;
        if file.format == Format::Dotenv {
            file.exact_body =
                exact_dotenv_body(content).filter(|body| body != file.body.as_bytes());
        }
        if let (Format::Json, [document]) = (file.format, &file.documents[..])
            && document.items().len() == 2
            && document.get("data").is_some_and(|data| data.as_str().is_some())
            && !path.ends_with(".json")
        {
            file.format = Format::Binary;
        }
        Some(file)
    }

    fn json(text: &str) -> Option<Self> {
        let whole: Json = serde_json::from_str(text).ok()?;
        // The integrity check depends on the members' order, so their text is kept.
        let (mut rest, mut members) = (text.trim_start().strip_prefix('{')?, Vec::new());
        while !rest.trim_start().starts_with('}') {
            let (key, after_key) = first_json::<String>(rest)?;
            let (IgnoredAny, after) = first_json(after_key.trim_start().strip_prefix(':')?)?;
            // Go's JSON reader matches a key whatever its case.
            if key.to_uppercase() != "SOPS" {
                members.push(&rest[..rest.len() - after.len()]);
            }
            rest = after.trim_start().trim_start_matches(',');
        }
        let (metadata, documents) = (whole["sops"].clone(), vec![from_json(&whole)]);
        Some(Self {
            format: Format::Json,
            body: members.join(","),
            exact_body: None,
            metadata,
            documents,
        })
    }

    fn dotenv(text: &str) -> Option<Self> {
        let (own, body): (Vec<_>, Vec<_>) =
            text.lines().filter(|it| !it.trim().is_empty()).partition(|it| it.starts_with("sops_"));
        let entries =
            own.iter().filter_map(|line| line["sops_".len()..].trim_end().split_once('='));
        let metadata = flat::to_tree(entries.collect())?;
        Some(Self {
            format: Format::Dotenv,
            body: body.join("\n"),
            exact_body: None,
            metadata,
            documents: Vec::new(),
        })
    }

    fn ini(text: &str) -> Option<Self> {
        static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
            let value = r#""""((?s).*?)"""|`([^`]*)`|(.*)"#;
            Regex::new(&format!(r"\A\s*`?([\w.:/-]+)`? *= *(?:{value})")).expect("a valid pattern")
        });
        let (before, mut rest) = text.split_once(INI_SECTION)?;
        let mut entries = Vec::new();
        while let Some(entry) = ENTRY.captures(rest) {
            let (whole, [name, value]) = entry.extract();
            entries.push((name, value.trim_end_matches(' ')));
            rest = &rest[whole.len()..];
        }
        // sops must find no metadata but what is given back to it.
        let body = Some([before, rest].concat()).filter(|body| !body.contains(INI_SECTION))?;
        let metadata = flat::to_tree(entries)?;
        Some(Self { format: Format::Ini, body, exact_body: None, metadata, documents: Vec::new() })
    }

    fn yaml(text: &str) -> Option<Self> {
        let documents = documents_of(text.as_bytes())?;
        let metadata =
            serde_json::from_str(&to_json(documents.first()?.get("sops")?).ok()?).ok()?;
        let (mut body, mut has_started, mut is_metadata) = (String::new(), false, false);
        for line in text.split_inclusive('\n') {
            is_metadata = line.starts_with("sops:") || is_metadata && line.starts_with([' ', '\n']);
            // A formatter may have put a `---` before the first document.
            if !is_metadata && (has_started || line.trim_end() != "---") {
                body.push_str(line);
                has_started |= !line.trim().is_empty() && !line.trim_start().starts_with('#');
            }
        }
        Some(Self { format: Format::Yaml, body, exact_body: None, metadata, documents })
    }

    /// The file for sops, which is to see `metadata` and no other, however it reads the rest.
    pub fn with_metadata(&self, metadata: &Json) -> Option<Vec<u8>> {
        let body = &self.body;
        let entries = || flat::from_tree(metadata).map(Vec::into_iter);
        let text = match self.format {
            // sops reads only the first document's.
            Format::Yaml => format!("sops: {}\n---\n{body}", to_json(&from_json(metadata)).ok()?),
            Format::Json | Format::Binary if body.is_empty() => format!(r#"{{"sops":{metadata}}}"#),
            Format::Json | Format::Binary => format!(r#"{{"sops":{metadata},{body}}}"#),
            Format::Dotenv => {
                let line = |(name, value): (String, String)| {
                    format!("sops_{name}={}\n", value.replace('\n', r"\n"))
                };
                let lines: String = entries()?.map(line).collect();
                let body = self.exact_body.as_deref().unwrap_or(body.as_bytes());
                return Some([body, b"\n", lines.as_bytes()].concat());
            }
            Format::Ini => {
                let lines =
                    entries()?.map(|(name, value)| format!("`{name}` = \"\"\"{value}\"\"\"\n"));
                format!("{body}\n{INI_SECTION}\n{}", lines.collect::<String>())
            }
        };
        Some(text.into())
    }

    /// The plain text, given what sops printed for [`Self::with_metadata`].
    pub fn plain_text(&self, printed: Vec<u8>) -> Option<Vec<u8>> {
        if self.format != Format::Yaml {
            return Some(printed);
        }
        // The metadata's own document is empty now, but for any comments that sops moved into it.
        let (first, rest) = str::from_utf8(&printed).ok()?.split_once("\n---\n")?;
        let comments = first.lines().filter(|line| line.starts_with('#')).flat_map(|it| [it, "\n"]);
        Some(with_document_start(comments.chain([rest]).collect::<String>().as_bytes()))
    }
}

/// `None` if the line ends were changed after encryption, since sops ends its own lines with LF.
fn exact_dotenv_body(content: &[u8]) -> Option<Vec<u8>> {
    let lines = content.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
    let (own, body): (Vec<_>, Vec<_>) = lines.partition(|line| line.starts_with(b"sops_"));
    let is_converted =
        |line: &&[u8]| line.starts_with(b"sops_lastmodified=") && line.ends_with(b"\r");
    (!own.iter().any(is_converted)).then(|| body.join(&b'\n'))
}

/// Whether this is a SOPS file as PowerShell's `>` writes one, which sops cannot read.
pub(super) fn is_utf16(content: &[u8]) -> bool {
    encoding_rs::Encoding::for_bom(content).is_some_and(|(encoding, _)| {
        encoding != encoding_rs::UTF_8 && encoding.decode(content).0.contains(MARKER)
    })
}

/// sops drops the `---` below `#@data/values`, without which ytt refuses the file.
pub(super) fn with_document_start(text: &[u8]) -> Vec<u8> {
    let (mut end, mut at) = (0, 0);
    for line in text.split_inclusive(|&byte| byte == b'\n').take_while(|it| it.starts_with(b"#")) {
        at += line.len();
        let follows = |name: &str| end > 0 && line.starts_with(name.as_bytes());
        if line.starts_with(b"#@data/values")
            || follows("#@library/")
            || follows("#@overlay/match-child")
        {
            end = at;
        }
    }
    let start: &[u8] = if end == 0 { b"" } else { b"---\n" };
    [&text[..end], start, &text[end..]].concat()
}

/// The documents of a YAML or JSON text that are not empty.
pub(super) fn documents_of(text: &[u8]) -> Option<Vec<Value>> {
    let options = ParseOptions { alias_nodes: 100_000, ..ParseOptions::default() };
    let documents = yaml::parse(&SourceFile::new("", text.to_vec()), options).ok()?.documents;
    Some(documents.into_iter().map(|it| it.value).filter(|it| *it != Value::Null).collect())
}

/// The JSON value that `text` starts with, and the text after it.
fn first_json<'t, T: serde::Deserialize<'t>>(text: &'t str) -> Option<(T, &'t str)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    Some((values.next()?.ok()?, &text[values.byte_offset()..]))
}
