//! The operator's keys: who has which, and which of a file's keys may be tried.

use std::io::ErrorKind;

use super::age_keys::{AgeKeys, SSH_KEY_VARIABLE};
use super::metadata::{AGE, AZURE, KEY_TYPES, MasterKey, VAULT};
use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::secrets::policy::{is_plain_name, no_project, project_rules};
use crate::secrets::vault::VaultConfig;

/// The hosts of Azure's own key vaults, in each of its clouds.
const AZURE_HOSTS: [&str; 4] =
    [".vault.azure.net", ".managedhsm.azure.net", ".vault.azure.cn", ".vault.usgovcloudapi.net"];

/// The keys that SOPS files are decrypted with. The default has none.
#[derive(Clone, Default)]
pub struct SopsConfig {
    /// Projects with their files of age keys.
    age_key_files: Vec<(String, String)>,
    /// `SOPS_AGE_KEY`.
    age_key: String,
    /// `None` allows only age.
    key_types: Option<Vec<String>>,
    /// Those that the allowed key types need.
    variables: Vec<(String, String)>,
    pub(super) vault: Option<VaultConfig>,
}

impl SopsConfig {
    /// Whether any project may use any of Vault's transit keys.
    pub fn is_unguarded(&self) -> bool {
        self.vault.as_ref().is_some_and(VaultConfig::is_unguarded)
    }

    /// `variables` is the operator's environment. `age_keys` are `PROJECT=FILE` rules, which replace
    /// sops's own variables for keys. `key_types` are named as in a file's metadata, and
    /// `vault_paths` limit the transit keys. The error has a line for each problem.
    pub fn from_variables(
        variables: &[(String, String)],
        age_keys: &[String],
        key_types: &[String],
        vault_paths: &[String],
    ) -> Result<Self> {
        let get = |name: &str| {
            variables.iter().find(|it| it.0 == name && !it.1.is_empty()).map(|it| it.1.clone())
        };
        let (mut config, mut problems) = (Self::default(), Vec::new());
        config.age_key_files = project_rules(age_keys, "--sops-age-keys", "FILE", &mut problems);
        for (_, file) in config.age_key_files.iter().filter(|it| !it.1.contains("{project}")) {
            if let Err(error) = AgeKeys::default().add_file(file) {
                problems.push(format!("--sops-age-keys: {file}: {error}"));
            }
        }
        if age_keys.is_empty() {
            let files = ["SOPS_AGE_KEY_FILE", SSH_KEY_VARIABLE].into_iter().filter_map(get);
            config.age_key_files.extend(files.map(|file| ("*".into(), file)));
            config.age_key = get("SOPS_AGE_KEY").unwrap_or_default();
        }

        for name in key_types {
            let Some(kind) = KEY_TYPES.iter().find(|kind| kind.name == name) else {
                let known = KEY_TYPES.map(|kind| kind.name).join(", ");
                problems.push(format!("--sops-key-types: there is no '{name}'; there are {known}"));
                continue;
            };
            let own = variables
                .iter()
                .filter(|it| kind.variables.iter().any(|start| it.0.starts_with(start)));
            config.variables.extend(own.cloned());
        }
        config.key_types = (!key_types.is_empty()).then(|| key_types.to_vec());
        if config.allows(VAULT) {
            // Placeholders may have another store.
            let variable = |name: &str| get(name).filter(|_| name != "AVP_TYPE");
            match VaultConfig::from_variables(&variable, vault_paths) {
                Ok(None) => {
                    problems.push(format!("--sops-key-types: {VAULT} needs VAULT_ADDR and a login"))
                }
                Ok(vault) => config.vault = vault,
                Err(error) => problems.push(error.to_string()),
            }
        }
        if !problems.is_empty() {
            refuse!(Setting, "{}", problems.join("\n"));
        }
        Ok(config)
    }

    /// The project's age keys. They are read each time, so a rotated file needs no restart.
    pub(super) fn age_keys(&self, project: &str) -> AgeKeys {
        let mut keys = AgeKeys { text: self.age_key.clone(), ..AgeKeys::default() };
        for (owner, pattern) in &self.age_key_files {
            let is_templated = pattern.contains("{project}");
            if !(owner == "*" || owner == project) || is_templated && !is_plain_name(project) {
                continue;
            }
            let file = pattern.replace("{project}", project);
            match keys.add_file(&file) {
                Ok(()) => {}
                Err(error) if is_templated && error.kind() == ErrorKind::NotFound => {}
                Err(error) => {
                    keys.problems.push(format!("cannot read the age keys in {file}: {error}"))
                }
            }
        }
        keys
    }

    /// Why `key` may not be tried for this project, if so.
    pub(super) fn objection(&self, key: &MasterKey, project: &str) -> Option<String> {
        match (key.kind.name, &self.vault) {
            (name, _) if !self.allows(name) => Some(format!("--sops-key-types lacks {name}")),
            (VAULT, Some(vault)) => {
                // sops would send the sidecar's token to any address, and to any path there.
                if key.field("vault_address").trim_end_matches('/') != vault.address() {
                    return Some("the address is not VAULT_ADDR".into());
                }
                let [engine, name] = ["engine_path", "key_name"].map(|it| key.field(it));
                let is_internal =
                    matches!(engine.split('/').next(), Some("auth" | "sys" | "identity"));
                if is_internal || !engine.split('/').chain([name]).all(is_plain_name) {
                    return Some("it is not the path of a transit key".into());
                }
                let allowed =
                    vault.policy.check_project(&format!("{engine}/decrypt/{name}"), project);
                allowed.err().map(|error| error.to_string().replace("\n  hint:", ";"))
            }
            (AZURE, _) => {
                let host = key.field("vault_url").trim_end_matches('/').strip_prefix("https://");
                let is_azure =
                    |host| is_plain_name(host) && AZURE_HOSTS.iter().any(|it| host.ends_with(it));
                (!host.is_some_and(is_azure)).then(|| "the address is not Azure's".into())
            }
            _ => None,
        }
    }

    /// The variables that sops needs for these keys, and no others.
    pub(super) fn variables_for(&self, keys: &[&MasterKey]) -> Vec<(String, String)> {
        let starts = || keys.iter().flat_map(|key| key.kind.variables);
        self.variables
            .iter()
            .filter(|it| starts().any(|start| it.0.starts_with(start)))
            .cloned()
            .collect()
    }

    /// The error for a file that no key opened. `recipients` has a line for each of its keys.
    pub(super) fn no_key(&self, project: &str, recipients: &str) -> Diagnostic {
        let has_rules =
            self.age_key_files.iter().any(|it| it.0 != "*" || it.1.contains("{project}"));
        let error = |problem: String| {
            Diagnostic::new(Code::Setting, format!("{problem}. Its recipients:{recipients}"))
        };
        match (has_rules, project) {
            (true, "") => {
                error("there is no key for it".into()).followed_by(no_project("--sops-age-keys"))
            }
            (true, _) => error(format!("the project '{project}' has no key for it")).hint(
                "encrypt it to the project's key, which the operator names in --sops-age-keys",
            ),
            (false, _) => error("there is no key for it".into()).hint(
                "keys come from SOPS_AGE_KEY_FILE or --sops-age-keys; render has --no-secrets",
            ),
        }
    }

    fn allows(&self, name: &str) -> bool {
        self.key_types.as_ref().map_or(name == AGE, |names| names.iter().any(|it| it == name))
    }
}
