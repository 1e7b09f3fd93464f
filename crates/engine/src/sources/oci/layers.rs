//! From layers to files: as oras pulls an artifact, or as a container runtime stacks an image.

use super::manifest::{Descriptor, Manifest};
use crate::diagnostics::{Code, Diagnostic, Result, size};
use crate::repository::path::{join, split};
use crate::repository::tree::TreeLimits;
use crate::sources::archive::{self, Member, PackageFiles, Unpacked};

const TITLE: &str = "org.opencontainers.image.title";
/// oras sets it on a directory.
const UNPACK: &str = "io.deis.oras.content.unpack";
/// Layers of these types are not files.
const WITHOUT_FILES: [&str; 2] =
    ["application/vnd.oci.empty.v1+json", "application/vnd.cncf.helm.chart.provenance.v1.prov"];
const MAX_LAYERS: usize = 1000;
const WHITEOUT: &str = ".wh.";
const OPAQUE_WHITEOUT: &str = ".wh..wh..opq";

pub(super) fn unpack(
    manifest: &Manifest,
    limits: &TreeLimits,
    download: &dyn Fn(&Descriptor) -> Result<Vec<u8>>,
) -> Result<PackageFiles> {
    check_size(manifest, limits)?;
    let (mut unpacked, is_image) = (Unpacked::new(limits), manifest.image_config().is_some());
    for (number, layer) in (1..).zip(manifest.layers()) {
        let title = layer.annotation(TITLE);
        if title.is_none() && WITHOUT_FILES.contains(&&*layer.media_type) {
            continue;
        }
        let blob = download(layer)?;
        let is_packed =
            layer.annotation(UNPACK) == Some("true") || is_image && archive::is_archive(&blob);
        let added = match title {
            Some(title) if !is_packed => unpacked.insert(title, Member::File(blob.into())),
            _ => add_archive(&blob, is_image, &mut unpacked),
        };
        added.map_err(|error| error.context(format_args!("layer {number}")))?;
    }
    unpacked.into_files()
}

/// Before anything is downloaded.
pub(super) fn check_size(manifest: &Manifest, limits: &TreeLimits) -> Result<()> {
    let blobs = manifest.layers().iter().chain(manifest.image_config());
    let bytes = blobs.fold(0, |sum: u64, blob| sum.saturating_add(blob.size));
    let message = if manifest.layers().len() > MAX_LAYERS {
        format!("it has more than {MAX_LAYERS} layers")
    } else if bytes > limits.bytes as u64 {
        format!("its layers are larger than {}", size(limits.bytes))
    } else {
        return Ok(());
    };
    Err(Diagnostic::public(Code::Limit, message))
}

fn add_archive(packed: &[u8], is_image: bool, unpacked: &mut Unpacked) -> Result<()> {
    let mut added = Vec::new();
    // A whiteout hides only what earlier layers have, wherever it is in its own.
    for (path, member) in archive::read(packed, unpacked)? {
        if !is_image {
            added.push((path, member));
            continue;
        }
        // Old versions of imgpkg wrote backslashes on Windows, and some builders start at `/`.
        let path = path.replace('\\', "/").trim_start_matches('/').to_owned();
        let (directory, name) = split(&path);
        match name.strip_prefix(WHITEOUT) {
            _ if name == OPAQUE_WHITEOUT => unpacked.remove_below(directory)?,
            Some(hidden) => unpacked.remove(&join(directory, hidden))?,
            None => added.push((path, member)),
        }
    }
    added.into_iter().try_for_each(|(path, member)| unpacked.insert(&path, member))
}
