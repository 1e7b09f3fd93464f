//! The format of `ytt-cmp.lock`: a pin for each source that an app's steps do not pin themselves.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::source::{PackageSource, Pin};
use crate::diagnostics::source::error::Error as SourceError;
use crate::diagnostics::source::{Pos, SourceFile, Sources};
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::repository::Workspace;
use crate::repository::path::join;
use crate::yaml::{self, Item, ParseOptions, Value};

pub(crate) const LOCK_FILE: &str = "ytt-cmp.lock";
const VERSION: i64 = 1;
const HEADER: &str = "# Written by `ytt-cmp lock`. Commit it with ytt-cmp.yaml.\n";

#[derive(Default, PartialEq)]
pub(crate) struct LockFile {
    pub pins: BTreeMap<PackageSource, Pin>,
}

impl LockFile {
    /// The app's lock, which is empty if it has none.
    pub fn of_app(workspace: &Workspace<'_>) -> Result<Self> {
        if workspace.find(LOCK_FILE)?.is_none() {
            return Ok(Self::default());
        }
        let text = workspace.read_undecrypted(&workspace.file(LOCK_FILE)?)?;
        Self::parse(&join(&workspace.app, LOCK_FILE), text)
    }

    fn parse(name: &str, text: Bytes) -> Result<Self> {
        let file = SourceFile::new(name, text);
        read(&file).map(|pins| Self { pins }).map_err(|error| {
            Diagnostic::from(error.at(file.pos(1)).located(&Sources::of(&file)))
                .because(Code::Setting)
                .hint("to pin everything anew, delete the file and run `ytt-cmp lock`")
        })
    }

    pub fn to_text(&self) -> Result<Vec<u8>> {
        let keyed = |key: &str, value| Item::keyed(key, value, Pos::default());
        let entry = |(source, pin): (&PackageSource, &Pin)| {
            let mut fields = match source {
                PackageSource::Git { url, revision } => vec![("git", url), ("ref", revision)],
                PackageSource::Image(image) => vec![("image", image)],
                PackageSource::Url(url) => vec![("url", url)],
            };
            fields.push((pin_key(source), &pin.id));
            fields.extend(pin.tag.iter().map(|tag| ("tag", tag)));
            let fields = fields.into_iter().map(|(key, text)| keyed(key, text.as_str().into()));
            Item::new(Value::map(fields.collect()), Pos::default())
        };
        let packages = Value::array(self.pins.iter().map(entry).collect());
        let top = vec![keyed("version", Value::Int(VERSION)), keyed("packages", packages)];
        let mut text = HEADER.into();
        yaml::emit(&Value::map(top), &mut text)?;
        Ok(text)
    }
}

fn pin_key(source: &PackageSource) -> &'static str {
    match source {
        PackageSource::Git { .. } => "commit",
        PackageSource::Image(_) => "digest",
        PackageSource::Url(_) => "sha256",
    }
}

fn read(file: &SourceFile) -> Result<BTreeMap<PackageSource, Pin>, SourceError> {
    let options = ParseOptions { nesting: 8, alias_nodes: 10_000, ..ParseOptions::default() };
    let mut documents = yaml::parse(file, options)?.documents;
    documents.retain(|document| !document.is_empty_document());
    let [top] = &documents[..] else { return Err(SourceError::new("a lock is one YAML document")) };
    match top.value.get("version") {
        Some(Value::Int(VERSION)) => check_keys(top, &["version", "packages"])?,
        Some(Value::Int(later)) if *later > VERSION => {
            let message = format!("this ytt-cmp reads locks of version {VERSION}, not {later}");
            return Err(SourceError::new(message).hint("upgrade ytt-cmp").at(top.pos));
        }
        _ => return Err(SourceError::new(format!("version must be {VERSION}")).at(top.pos)),
    }
    let Some(Value::Array(entries)) = top.value.get("packages") else {
        return Err(SourceError::new("packages must be a list").at(top.pos));
    };
    let mut pins = BTreeMap::new();
    for entry in entries.iter() {
        let (source, pin) = read_entry(entry).map_err(|error| error.at(entry.pos))?;
        if pins.insert(source.clone(), pin).is_some() {
            return Err(SourceError::new(format!("{source} is pinned twice")).at(entry.pos));
        }
    }
    Ok(pins)
}

fn read_entry(entry: &Item) -> Result<(PackageSource, Pin), SourceError> {
    let text = |key| entry.value.get(key).and_then(Value::as_str).map(str::to_owned);
    let (source, keys): (_, &[_]) = match ["git", "ref", "image", "url"].map(text) {
        [Some(url), Some(revision), ..] => {
            (PackageSource::Git { url, revision }, &["git", "ref", "commit", "tag"])
        }
        [_, _, Some(image), _] => (PackageSource::Image(image), &["image", "digest"]),
        [.., Some(url)] => (PackageSource::Url(url), &["url", "sha256"]),
        _ => return Err(SourceError::new("an entry needs git and ref, image, or url, as strings")),
    };
    check_keys(entry, keys)?;
    let key = pin_key(&source);
    let id = text(key).and_then(|id| source.parse_pin(&id));
    let id = id.ok_or_else(|| SourceError::new(format!("the entry has no whole {key}")))?;
    Ok((source, Pin { id, tag: text("tag") }))
}

fn check_keys(map: &Item, keys: &[&str]) -> Result<(), SourceError> {
    let mut left = keys.to_vec();
    for item in map.value.items() {
        let Some(at) = left.iter().position(|key| item.key.as_str() == Some(key)) else {
            let error = SourceError::new("this key is unknown or repeated");
            return Err(error.note("expected", keys.join(", ")).at(item.pos));
        };
        left.swap_remove(at);
    }
    Ok(())
}
