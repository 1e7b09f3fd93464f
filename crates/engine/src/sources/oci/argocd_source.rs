//! An Application's `oci://` source. Argo CD has its own rules for the revision and for the layers.

use bytes::Bytes;

use super::layers::check_size;
use super::manifest::Descriptor;
use super::reference::{is_digest, is_tag};
use super::registry::Registry;
use super::unusable;
use crate::diagnostics::{Result, refuse};
use crate::repository::tree::TreeLimits;
use crate::sources::archive::{self, PackageFiles};
use crate::sources::git::tag_range;
use crate::sources::version;

const CHART_CONFIG: &str = "application/vnd.cncf.helm.config.v1+json";
const CHART_LAYER: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";
/// The default of the repo-server's `--oci-layer-media-types`.
const USUAL_LAYERS: [&str; 3] = [
    "application/vnd.oci.image.layer.v1.tar",
    "application/vnd.oci.image.layer.v1.tar+gzip",
    CHART_LAYER,
];
const MAX_LAYERS: usize = 10;

impl Registry<'_> {
    /// The digest for a `targetRevision`: a digest, a tag, or else a range of versions.
    pub fn resolve_revision(&self, revision: &str) -> Result<String> {
        let is_name = is_digest(revision) || is_tag(revision);
        let Some(range) = tag_range(revision).filter(|_| !revision.is_empty()) else {
            if !is_name {
                refuse!(Setting, "targetRevision must be a tag, a digest or a range of versions");
            }
            return Ok(self.manifest(revision)?.0);
        };
        if is_name && self.has_manifest(revision)? {
            return Ok(self.manifest(revision)?.0);
        }
        // A tag cannot hold a `+`, so Helm writes `_`.
        let versions = self.tags()?.into_iter().map(|tag| tag.replace('_', "+"));
        let allowed = versions.filter(|tag| range.allows(tag));
        match allowed.rev().max_by_key(|tag| version::parse(tag)) {
            Some(tag) if is_tag(&tag) => Ok(self.manifest(&tag)?.0),
            Some(tag) => {
                refuse!(Setting, "the highest version is {tag}, and Argo CD cannot pull it")
            }
            None => refuse!(Setting, "it has no tag in {revision}"),
        }
    }

    /// What the repo-server would unpack.
    pub fn pull_source(&self, digest: &str, limits: &TreeLimits) -> Result<PackageFiles> {
        let manifest = self.manifest(digest)?.1;
        let is_content = |layer: &&Descriptor| match manifest.config_type() {
            CHART_CONFIG => layer.media_type == CHART_LAYER,
            _ => ["tar", "tar+gzip", "tar.gzip"].iter().any(|end| layer.media_type.ends_with(end)),
        };
        let layer = match manifest.layers().iter().filter(is_content).collect::<Vec<_>>()[..] {
            [layer] if manifest.layers().len() <= MAX_LAYERS => layer,
            _ => refuse!(
                Setting,
                "Argo CD needs one layer that is an archive, of at most {MAX_LAYERS}"
            ),
        };
        if !USUAL_LAYERS.contains(&&*layer.media_type) {
            let why = "its layer has a type that only --oci-layer-media-types lets Argo CD read";
            return Err(unusable(why));
        }
        check_size(&manifest, limits)?;
        let packed = self.blob(layer)?;
        if layer.media_type.ends_with("gzip") != archive::is_gzip(&packed)
            || !archive::is_tar(&packed)
        {
            refuse!(Setting, "its layer is not the {} that Argo CD takes it for", layer.media_type);
        }
        let files = archive::unpack(&packed, limits)?;
        if layer.media_type == CHART_LAYER { without_top_directory(files) } else { Ok(files) }
    }
}

fn without_top_directory(files: PackageFiles) -> Result<PackageFiles> {
    let top = files.keys().next().and_then(|path| path.split_inclusive('/').next());
    let top = top.filter(|top| top.ends_with('/')).unwrap_or("/");
    let below = |(path, content): (&String, &Bytes)| {
        Some((path.strip_prefix(top)?.to_owned(), content.clone()))
    };
    match files.iter().map(below).collect() {
        Some(files) => Ok(files),
        None => refuse!(Setting, "the chart is not in one directory"),
    }
}
