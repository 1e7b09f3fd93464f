//! How an object's annotations change what Argo CD does with it.

use serde_json::Value as Json;

const ARGO_CD_HOOK: &str = "argocd.argoproj.io/hook";
const HELM_HOOK: &str = "helm.sh/hook";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Ordinary,
    /// `hook: Skip`. It counts as the app's, but is not applied.
    Skipped,
    /// A sync creates it, and it is there until the next.
    LastingHook,
    /// It is there only while it runs, or after a failure.
    PassingHook,
    DeletionHook,
    /// Of a type that Argo CD does not have, such as Helm's `test`.
    UnusedHook,
}

impl Role {
    pub fn of(object: &Json) -> Self {
        let annotations = &object["metadata"]["annotations"];
        let has = |key, values: &[&str]| listed(object, key).any(|value| values.contains(&value));
        let is_helm_hook = annotations.get(HELM_HOOK).is_some_and(|value| value != "crd-install");
        let runs_in_sync = has(ARGO_CD_HOOK, &["PreSync", "Sync", "PostSync"]);
        let runs_after_failure = has(ARGO_CD_HOOK, &["SyncFail"]);
        if annotations.get(ARGO_CD_HOOK).is_none() && !is_helm_hook {
            Self::Ordinary
        } else if !runs_in_sync && runs_after_failure {
            Self::PassingHook
        } else if !runs_in_sync && has(ARGO_CD_HOOK, &["Skip"]) {
            Self::Skipped
        } else if runs_in_sync
            || has(HELM_HOOK, &["pre-install", "pre-upgrade", "post-install", "post-upgrade"])
        {
            let is_cleaned_up = has("argocd.argoproj.io/hook-delete-policy", &["HookSucceeded"])
                || has("helm.sh/hook-delete-policy", &["hook-succeeded"]);
            if is_cleaned_up { Self::PassingHook } else { Self::LastingHook }
        } else if has(ARGO_CD_HOOK, &["PreDelete", "PostDelete"])
            || has(HELM_HOOK, &["pre-delete", "post-delete"])
        {
            Self::DeletionHook
        } else {
            Self::UnusedHook
        }
    }

    pub fn is_hook(self) -> bool {
        !matches!(self, Self::Ordinary | Self::Skipped)
    }
}

/// The comma-separated values of an annotation.
pub(super) fn listed<'a>(object: &'a Json, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    object["metadata"]["annotations"][key].as_str().unwrap_or_default().split(',').map(str::trim)
}
