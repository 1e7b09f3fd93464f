//! What an image becomes: what the first override for it says, or itself if it has a digest.

use foldhash::HashMap;
use serde_json::{Value as Json, json};

use super::config::{ImageMatcher, Override};
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::sources::oci::ImageReference;
use crate::yaml;

const HOW_TO_LOCK: &str = "write a lock with `kbld --imgpkg-lock-output` and name it in files, \
    or give the image's digest";

pub(super) struct Images<'a> {
    overrides: &'a [Override],
    /// The place of the first override for each image, and for each repository.
    by_image: HashMap<&'a str, usize>,
    by_repository: HashMap<&'a str, usize>,
    sources: &'a [ImageMatcher],
}

pub(super) struct Pinned<'a> {
    pub url: String,
    /// What the lock says of it. None if it had its digest already.
    origins: Option<&'a [Json]>,
}

impl<'a> Images<'a> {
    pub fn new(overrides: &'a [Override], sources: &'a [ImageMatcher]) -> Self {
        let (mut by_image, mut by_repository) = (HashMap::default(), HashMap::default());
        for (at, entry) in overrides.iter().enumerate().rev() {
            match entry.image.is_empty() {
                true => by_repository.insert(&*entry.image_repo, at),
                false => by_image.insert(&*entry.image, at),
            };
        }
        Self { overrides, by_image, by_repository, sources }
    }

    pub fn pin(&self, image: &str) -> Result<Pinned<'a>> {
        let places = [self.by_image.get(image), self.by_repository.get(repository_of(image))];
        let entry = places.into_iter().flatten().min().map(|&at| &self.overrides[at]);
        let refusal = |why: &str| {
            Diagnostic::new(Code::Setting, format!("the image {image:?} {why}")).hint(HOW_TO_LOCK)
        };
        let url = match entry {
            None => image,
            Some(Override { preresolved: true, new_image, origins, .. }) => {
                return Ok(Pinned { url: new_image.clone(), origins: Some(origins) });
            }
            Some(Override { tag_selection: None, platform_selection: None, new_image, .. }) => {
                new_image
            }
            Some(_) => return Err(refusal("has an override that only a registry can resolve")),
        };
        if self.sources.iter().any(|source| source.matches(url)) {
            return Err(refusal("is in no lock, and this step does not build it"));
        }
        let reference = ImageReference::parse(url).ok();
        match reference.and_then(|named| Some(named.carvel_name(named.digest.as_ref()?))) {
            Some(url) => Ok(Pinned { url, origins: None }),
            None if entry.is_none() => Err(refusal("is in no lock, and has no digest")),
            None => Err(refusal(&format!("is overridden with {url:?}, which has no digest"))
                .hint("the first override wins; to put a lock first, write files: [LOCK, \"-\"]")),
        }
    }
}

impl ImageMatcher {
    pub fn matches(&self, image: &str) -> bool {
        match self.image.is_empty() {
            true => self.image_repo == repository_of(image),
            false => self.image == image,
        }
    }
}

/// Without its tag and digest, and otherwise as it is written.
fn repository_of(image: &str) -> &str {
    let with_digest = image.split_once('@').filter(|(_, digest)| digest.contains(':'));
    let name = with_digest.map_or(image, |(name, _)| name);
    let is_in_tag = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte);
    match name.rsplit_once(':') {
        Some((repository, tag)) if !tag.is_empty() && tag.bytes().all(is_in_tag) => repository,
        _ => name,
    }
}

/// The value of `kbld.k14s.io/images` for an object with these images.
pub(super) fn annotation(mut images: Vec<Pinned<'_>>) -> Result<String> {
    images.sort_by(|a, b| a.url.cmp(&b.url));
    let mut entries: Vec<Json> = Vec::new();
    for Pinned { url, origins } in images {
        let Some(mut origins) = origins.map(<[Json]>::to_vec) else { continue };
        if !origins.iter().any(|origin| origin["preresolved"]["url"] == url) {
            origins.push(json!({"preresolved": {"url": url}}));
        }
        let entry = json!({"url": url, "origins": origins});
        let mut with_this_url = entries.iter().rev().take_while(|other| other["url"] == url);
        if !with_this_url.any(|other| *other == entry) {
            entries.push(entry);
        }
    }
    let list = if entries.is_empty() { Json::Null } else { entries.into() };
    yaml::marshal(&list).map_err(|why| Diagnostic::new(Code::Setting, why))
}
