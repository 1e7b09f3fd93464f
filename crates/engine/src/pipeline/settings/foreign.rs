//! The settings of other plugins, which an Application may still have after a move.

use super::app::App;
use super::helm;

/// Prefixes in `plugin.env`, with what to say of each.
const PREFIXES: [(&str, &str); 5] = [
    (
        "LOVELY_",
        "it is argocd-lovely-plugin's, and docs/migrating.md#from-argocd-lovely-plugin says what it becomes",
    ),
    ("AVP_", "only the operator configures secret stores"),
    ("HELM_SECRETS_", "it is helm-secrets', and only the operator configures SOPS"),
    ("HELMFILE_", "there is no Helmfile here, so write a helm step for each release"),
    ("KUSTOMIZE_", "Kustomize is configured by the keys of the kustomize step"),
];
/// `VAULT_*` as a whole would take in too many variables that are meant for `envsubst`.
const VAULT: [&str; 3] = ["VAULT_TOKEN", "VAULT_NAMESPACE", "VAULT_SKIP_VERIFY"];

/// The name of each that is set, and what to say of it.
pub(in crate::pipeline) fn find(
    app: &App,
    has_helm: bool,
) -> impl Iterator<Item = (&str, &'static str)> {
    let is_helms = |name: &str| helm::ALL.iter().any(|setting| setting.name == name);
    app.env.iter().filter(|(_, value)| !value.trim().is_empty()).filter_map(move |(name, _)| {
        let like = if VAULT.contains(&name.as_str()) { "AVP_" } else { name };
        let advice = match PREFIXES.iter().find(|(prefix, _)| like.starts_with(prefix)) {
            Some((_, advice)) => advice,
            None if has_helm && name.starts_with("HELM_") && !is_helms(name) => {
                "Helm gets no variables; use HELM_VALUES, HELM_ARGS or the step's keys"
            }
            None => return None,
        };
        Some((name.as_str(), advice))
    })
}
