//! The settings of other plugins, which an Application may still have after a move.

use super::app::App;

/// Prefixes in `plugin.env`, with what to say of each.
const PREFIXES: [(&str, &str); 5] = [
    ("LOVELY_", "it is argocd-lovely-plugin's, and docs/lovely-and-avp.md says what it becomes"),
    ("AVP_", "only the operator configures secret stores"),
    ("HELM_SECRETS_", "it is helm-secrets', and only the operator configures SOPS"),
    ("HELMFILE_", "there is no Helmfile here, so write a helm step for each release"),
    ("KUSTOMIZE_", "Kustomize is configured by the keys of the kustomize step"),
];
/// `VAULT_*` as a whole would take in too many variables that are meant for `envsubst`.
const VAULT: [&str; 3] = ["VAULT_TOKEN", "VAULT_NAMESPACE", "VAULT_SKIP_VERIFY"];

/// The name of each that is set, and what to say of it.
pub(in crate::pipeline) fn find(app: &App) -> impl Iterator<Item = (&str, &'static str)> {
    app.env.iter().filter(|(_, value)| !value.trim().is_empty()).filter_map(|(name, _)| {
        let like = if VAULT.contains(&name.as_str()) { "AVP_" } else { name };
        let (_, advice) = PREFIXES.iter().find(|(prefix, _)| like.starts_with(prefix))?;
        Some((name.as_str(), *advice))
    })
}
