//! helm-secrets' names for values files: `secrets://FILE`, `secrets://?OPTIONAL`,
//! `secrets://sops!FILE` and `secrets+age-import://KEY?FILE`.

use crate::diagnostics::{Code, Messages, Result, refuse};

/// The path in the name of a values file, which is the whole name unless it has such a scheme.
pub(crate) fn plain_name(name: &str) -> &str {
    let path = match name.split_once("://") {
        Some(("secrets", path)) => path.trim_start_matches('?'),
        Some((scheme, rest)) if scheme.starts_with("secrets+") => {
            rest.rsplit('?').next().unwrap_or(rest)
        }
        _ => return name,
    };
    path.strip_prefix("sops!").unwrap_or(path)
}

/// Whether a name that has such a scheme says that its file may be absent.
pub(crate) fn is_optional(name: &str) -> bool {
    name.split_once("://").is_some_and(|(_, rest)| rest.starts_with('?') || rest.contains("??"))
}

/// For a name that has such a scheme: refuses those that do more than decrypt with SOPS.
pub(crate) fn check_scheme(name: &str, messages: &Messages) -> Result<()> {
    let (scheme, path) = (name.split("://").next().unwrap_or_default(), plain_name(name));
    if scheme.contains("-import") {
        let message =
            format!("the key in {scheme}:// is unused: the project's keys decrypt {path}");
        messages.warn(Code::Setting, message);
    } else if scheme != "secrets" {
        refuse!(Setting, "{scheme}:// is not supported: write secrets://FILE");
    }
    Ok(())
}
