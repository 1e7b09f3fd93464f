//! What `kustomize edit set image` does.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::pipeline::steps::kustomize::{members, take};

/// In place of a name, a tag or a digest, it keeps the kustomization's.
const KEEP: &str = "*";

/// An entry of a kustomization's `images`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Image {
    name: String,
    new_name: String,
    new_tag: String,
    digest: String,
    tag_suffix: String,
}

impl Image {
    /// `[OLD=]NAME[:TAG][@DIGEST]`.
    pub fn parse(text: &str) -> Result<Self> {
        let (old, image) = text.split_once('=').unwrap_or(("", text));
        // A colon before the first slash is a port's.
        let (host, rest) = image.split_at(image.find('/').unwrap_or(0));
        let (rest, digest) = rest.split_once('@').unwrap_or((rest, ""));
        let (path, tag) = rest.split_once(':').unwrap_or((rest, ""));
        let name = format!("{host}{path}");
        if name == text {
            return Err(Diagnostic::new(Code::Setting, format!("'{text}' changes nothing"))
                .hint("write NAME:TAG, NAME@DIGEST or OLD=NEW"));
        }
        let (name, new_name) = if old.is_empty() { (name, "".into()) } else { (old.into(), name) };
        Ok(Self { name, new_name, new_tag: tag.into(), digest: digest.into(), ..Self::default() })
    }

    fn read(mut entry: Json) -> Result<Self> {
        let image = Self {
            name: take(&mut entry, "name")?,
            new_name: take(&mut entry, "newName")?,
            new_tag: take(&mut entry, "newTag")?,
            digest: take(&mut entry, "digest")?,
            tag_suffix: take(&mut entry, "tagSuffix")?,
        };
        match members(&mut entry)?.keys().next() {
            Some(key) => refuse!(Tool, "an image has no key {key}"),
            None => Ok(image),
        }
    }

    fn keep_from(&mut self, other: &Self) {
        let own = [&mut self.new_name, &mut self.new_tag, &mut self.digest];
        for (part, kept) in own.into_iter().zip([&other.new_name, &other.new_tag, &other.digest]) {
            if part == KEEP {
                part.clone_from(kept);
                self.tag_suffix.clear();
            }
        }
    }
}

/// An override replaces the whole entry of its name. The result has each name once, in order.
pub(super) fn merge(own: Vec<Json>, overrides: &[Image]) -> Result<Json> {
    let mut all: BTreeMap<_, _> =
        overrides.iter().map(|image| (image.name.clone(), image.clone())).collect();
    for entry in own {
        let image = Image::read(entry).map_err(|error| error.context("images"))?;
        all.entry(image.name.clone()).and_modify(|known| known.keep_from(&image)).or_insert(image);
    }
    all.values_mut().for_each(|image| image.keep_from(&Image::default()));
    Ok(all.values().map(|image| json!(image)).collect())
}
