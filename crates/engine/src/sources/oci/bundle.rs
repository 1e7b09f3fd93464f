//! `imgpkg copy` moves a bundle and its images into one repository, and leaves the bundle as it is.
//! So whoever pulls it must point its lock to the copies.

use serde_json::{Value as Json, json};

use super::images_lock::ImagesLock;
use super::manifest::Manifest;
use super::registry::Registry;
use super::unusable;
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::encoding::without_bom;
use crate::sources::archive::PackageFiles;
use crate::yaml;

const LABEL: &str = "dev.carvel.imgpkg.bundle";
const LOCK_FILE: &str = ".imgpkg/images.yml";

/// Rewrites the lock of a bundle whose repository has all of its images.
pub(super) fn relocate(
    registry: &Registry<'_>,
    digest: &str,
    manifest: &Manifest,
    files: &mut PackageFiles,
) -> Result<()> {
    let Some((text, config)) = files.get_mut(LOCK_FILE).zip(manifest.image_config()) else {
        return Ok(());
    };
    let config: Json = serde_json::from_slice(&registry.blob(config)?)
        .map_err(|_| unusable("its configuration is not JSON"))?;
    if config["config"]["Labels"].get(LABEL).is_none() {
        return Ok(());
    }
    let in_lock = |error: Diagnostic| error.because(Code::Tool).at(LOCK_FILE, None);
    let mut lock: ImagesLock = serde_saphyr::from_slice(without_bom(&text[..]))
        .map_err(|error| in_lock(unusable(error)))?;
    let mut digests = Vec::new();
    for locked in lock.images.iter_mut().flatten() {
        let (_, digest) = locked.pin().map_err(in_lock)?;
        locked.image = registry.image.carvel_name(&digest);
        digests.push(digest);
    }
    if has_all(registry, digest, &digests)? {
        let printed = yaml::marshal(&json!(lock)).map_err(|why| in_lock(unusable(why)))?;
        *text = format!("---\n{printed}").into();
    }
    Ok(())
}

fn has_all(registry: &Registry<'_>, bundle: &str, images: &[String]) -> Result<bool> {
    // `imgpkg copy` leaves this tag when it has copied them all.
    if registry.has_manifest(&format!("{}.image-locations.imgpkg", bundle.replace(':', "-")))? {
        return Ok(true);
    }
    for digest in images {
        if !registry.has_manifest(digest)? {
            return Ok(false);
        }
    }
    Ok(true)
}
