//! The parts of a manifest or an index that say where the files are. Docker's formats and OCI's
//! agree on them.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::reference::is_digest;
use super::unusable;
use crate::diagnostics::{Code, Diagnostic, Result};

pub(super) const MEDIA_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, \
    application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, */*";
const IMAGE_CONFIGS: [&str; 2] =
    ["application/vnd.oci.image.config.v1+json", "application/vnd.docker.container.image.v1+json"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Manifest {
    schema_version: u32,
    config: Option<Descriptor>,
    layers: Option<Vec<Descriptor>>,
    /// Only an index has them.
    manifests: Option<Vec<Descriptor>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Descriptor {
    #[serde(default)]
    pub media_type: String,
    pub digest: String,
    pub size: u64,
    annotations: Option<BTreeMap<String, String>>,
    platform: Option<Platform>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Platform {
    os: String,
    architecture: String,
}

impl Manifest {
    pub fn parse(text: &[u8]) -> Result<Self> {
        let manifest: Self = serde_json::from_slice(text).map_err(|_| {
            Diagnostic::public(Code::BadDownload, "the registry's answer is not a manifest")
        })?;
        if manifest.schema_version != 2 {
            return Err(unusable("its manifest is in Docker's first format").hint("push it again"));
        }
        let children = manifest.manifests.iter().flatten();
        let mut all = children.chain(&manifest.config).chain(manifest.layers());
        if !all.all(|descriptor| is_digest(&descriptor.digest)) {
            return Err(unusable("its manifest has a digest that is not SHA-256"));
        }
        Ok(manifest)
    }

    pub fn layers(&self) -> &[Descriptor] {
        self.layers.as_deref().unwrap_or_default()
    }

    pub fn config_type(&self) -> &str {
        self.config.as_ref().map_or("", |config| &config.media_type)
    }

    /// None for an artifact that is not a container image.
    pub fn image_config(&self) -> Option<&Descriptor> {
        self.config.as_ref().filter(|_| IMAGE_CONFIGS.contains(&self.config_type()))
    }

    /// What an index stands for: its only image, or as for imgpkg the one for linux/amd64. It is the
    /// same on every machine. None if this is not an index.
    pub fn chosen_child(&self) -> Result<Option<&Descriptor>> {
        let Some(children) = &self.manifests else { return Ok(None) };
        // BuildKit lists its attestations under this platform.
        let mut images: Vec<_> =
            children.iter().filter(|child| !child.is_for("unknown", "unknown")).collect();
        if images.len() > 1 {
            images.retain(|image| image.is_for("linux", "amd64"));
        }
        images.first().copied().map(Some).ok_or_else(|| {
            unusable("it is an index with no image for linux/amd64")
                .hint("name one of its images by its digest")
        })
    }
}

impl Descriptor {
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.as_ref()?.get(key).map(String::as_str).filter(|text| !text.is_empty())
    }

    fn is_for(&self, os: &str, architecture: &str) -> bool {
        self.platform.as_ref().is_some_and(|own| own.os == os && own.architecture == architecture)
    }
}
