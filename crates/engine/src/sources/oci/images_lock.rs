//! imgpkg's `ImagesLock`: the images of a bundle, by digest.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::reference::ImageReference;
use crate::diagnostics::{Code, Diagnostic, Result};

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct ImagesLock {
    api_version: String,
    kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub images: Option<Vec<LockedImage>>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LockedImage {
    pub image: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub annotations: Option<BTreeMap<String, String>>,
}

impl ImagesLock {
    pub const API_VERSION: &str = "imgpkg.carvel.dev/v1alpha1";
    pub const KIND: &str = "ImagesLock";
}

impl LockedImage {
    /// Its repository and its digest.
    pub fn pin(&self) -> Result<(ImageReference, String)> {
        let mut image = ImageReference::parse(&self.image)?;
        let unpinned = || Diagnostic::new(Code::Setting, format!("{} has no digest", self.image));
        let digest = image.digest.take().ok_or_else(unpinned)?;
        Ok((image, digest))
    }
}
