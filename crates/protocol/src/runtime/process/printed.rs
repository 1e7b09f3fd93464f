//! What a stock plugin's command printed, and whether that may be synced.

use bytes::Bytes;
use serde::Deserialize;
use serde::de::IgnoredAny;
use ytt_cmp_engine::diagnostics::{Code, Diagnostic, Result};
use ytt_cmp_engine::encoding::without_bom;

use crate::runtime::app::App;

pub(crate) struct Printed {
    pub output: Bytes,
    /// The end of standard error.
    pub errors: String,
}

/// A shell's pipe succeeds when an earlier stage fails, so only `errors` may say what went wrong.
pub(crate) fn refuse_empty(manifests: &[String], errors: &str, app: &App) -> Result<()> {
    if !manifests.iter().all(|manifest| is_empty_list(manifest)) || allows_empty(app)? {
        return Ok(());
    }
    let mut message =
        "the generate command printed no manifests, so Argo CD would prune the whole \
                       app\n  hint: set ALLOW_EMPTY to true if the app is meant to be empty"
            .to_owned();
    if !errors.is_empty() {
        message += &format!("\n  its standard error: {errors}");
    }
    Err(Diagnostic::new(Code::Output, message))
}

/// Accepts the same spellings of true as the steps' settings.
fn allows_empty(app: &App) -> Result<bool> {
    let word = app.setting("ALLOW_EMPTY")?.unwrap_or_default().string;
    let word = without_bom(&word[..]).trim().to_lowercase();
    Ok(matches!(word.as_str(), "true" | "yes" | "on" | "1"))
}

/// Argo CD replaces a list by its items.
fn is_empty_list(manifest: &str) -> bool {
    #[derive(Deserialize)]
    struct List {
        kind: String,
        items: Option<Vec<IgnoredAny>>,
    }
    serde_json::from_str::<List>(manifest)
        .is_ok_and(|list| list.items.map_or(list.kind == "List", |items| items.is_empty()))
}
