//! Decides where a call's files come from: its upload, or a commit that the sidecar fetches.
//!
//! With `--fetch-repositories`, the repo-server is told to exclude everything but the root's hidden
//! entries and `.git/HEAD`. Such an upload is a *stub*, and must never be rendered.

use std::sync::Arc;

use ytt_cmp_engine::diagnostics::{Diagnostic, Result};
use ytt_cmp_engine::repository::tree::{self, Lookup, ROOT, Tree};

use super::call::Call;
use crate::api::archive::{Contents, Store};
use crate::runtime::app::variable;
use crate::runtime::messages::ManifestRequestMetadata;
use crate::runtime::transport::Upload;

const EXCLUSIONS: &str = "the repo-server's ARGOCD_REPO_SERVER_PLUGIN_TAR_EXCLUSIONS";

pub(super) enum Origin {
    Upload(Arc<dyn Tree>),
    /// The commit's full id.
    Commit(String),
}

/// Reads the rest of `upload`, unless it fails.
pub(super) async fn decide(
    upload: &mut Upload,
    metadata: &ManifestRequestMetadata,
    fetches: bool,
    store: &Store,
    contents: Contents,
    call: &Call<'_>,
) -> Result<Origin> {
    let revision = variable(&metadata.env, "ARGOCD_APP_REVISION").to_ascii_lowercase();
    let has_url = !variable(&metadata.env, "ARGOCD_APP_SOURCE_REPO_URL").is_empty();
    if fetches && has_url && is_commit_id(&revision) {
        upload.drain().await;
        return Ok(Origin::Commit(revision));
    }
    let tree: Arc<dyn Tree> =
        store.receive(upload, metadata, contents, &call.caller.account, call.deadline()).await?;
    if !is_stub(&*tree, &metadata.app_rel_path, fetches)? {
        return Ok(Origin::Upload(tree));
    } else if !fetches {
        return Err(Diagnostic::upload(format!(
            "the upload has only the repository's hidden files, because of {EXCLUSIONS}; start \
             the sidecar with --fetch-repositories (YTT_CMP_FETCH_REPOSITORIES), or remove those \
             exclusions"
        )));
    }
    // A call for parameters has no revision, and an app with several sources may have a short one.
    match checked_out_commit(&*tree)?.filter(|head| has_url && head.starts_with(&revision)) {
        Some(head) => Ok(Origin::Commit(head)),
        None => Err(Diagnostic::upload(format!(
            "{EXCLUSIONS} left the files out of the upload, and the sidecar cannot fetch them, \
             since the request is not for a Git commit. Local files (`argocd app diff --local`) \
             and chart or OCI sources need a repo-server without those exclusions"
        ))),
    }
}

/// The app's directory from the repository's root. The upload's root is a subdirectory if the
/// repo-server has `--plugin-use-manifest-generate-paths`.
pub(super) fn path_in_repository(metadata: &ManifestRequestMetadata) -> String {
    let mut parts = Vec::new();
    for part in variable(&metadata.env, "ARGOCD_APP_SOURCE_PATH").split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    if parts.is_empty() { metadata.app_rel_path.clone() } else { parts.join("/") }
}

fn is_commit_id(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// A repository may really have only hidden entries, with its app in one of them. The rest of
/// `.git` shows that nothing was excluded.
fn is_stub(tree: &dyn Tree, app_path: &str, expects_stubs: bool) -> Result<bool> {
    let root = tree.directory(ROOT)?;
    let has = |path: &[u8]| Ok::<_, Diagnostic>(tree.resolve(ROOT, path)? != Lookup::Missing);
    if root.children.is_empty()
        || root.children.keys().any(|name| !name.as_encoded_bytes().starts_with(b"."))
        || has(b".git/config")?
    {
        return Ok(false);
    }
    let is_app_hidden =
        tree::parts(app_path.as_bytes()).next().is_some_and(|first| first.starts_with(b"."));
    Ok(expects_stubs || has(b".git/HEAD")? || !is_app_hidden)
}

/// The repo-server checks a commit out by its id, so `HEAD` is detached.
fn checked_out_commit(tree: &dyn Tree) -> Result<Option<String>> {
    let Lookup::File(head) = tree.resolve(ROOT, b".git/HEAD")? else { return Ok(None) };
    let head = String::from_utf8_lossy(&tree.content(head)?).trim().to_owned();
    Ok(is_commit_id(&head).then_some(head))
}
