//! `kustomize.buildOptions`. The text may be a stranger's, so none of it reaches Kustomize as it is.

use serde::{Deserialize, Serialize};

use crate::diagnostics::{Result, refuse};
use crate::secrets::is_true;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct BuildOptions {
    pub enables_helm: bool,
    pub names_helm_command: bool,
    pub kube_version: String,
    pub api_versions: Vec<String>,
    /// Allows ksops generators, which are built in here. Any other plugin stays refused.
    pub enables_plugins: bool,
    pub is_unrestricted: bool,
    /// What is passed on beside those.
    pub flags: Vec<String>,
}

impl BuildOptions {
    pub fn parse(text: &str) -> Result<Self> {
        let (mut options, mut words) = (Self::default(), text.split_whitespace());
        while let Some(word) = words.next() {
            let (name, attached) = match word.split_once('=') {
                Some((name, value)) => (name, Some(value)),
                None => (word, None),
            };
            let is_on = || match attached {
                None => Ok(true),
                Some("0" | "f" | "F" | "false" | "False" | "FALSE") => Ok(false),
                Some(value) if is_true(value) => Ok(true),
                Some(_) => refuse!(Setting, "{name} must be true or false"),
            };
            let mut value = || match attached.or_else(|| words.next()) {
                Some(value) => Ok(value),
                None => refuse!(Setting, "{name} needs a value"),
            };
            match name {
                "--enable-helm" => options.enables_helm = is_on()?,
                "--enable-alpha-plugins" => options.enables_plugins = is_on()?,
                "--enable-managedby-label" => options.flags.push(format!("{name}={}", is_on()?)),
                "--helm-command" => options.names_helm_command = value()? != "helm",
                "--helm-kube-version" => options.kube_version = value()?.to_owned(),
                "--helm-api-versions" => options.api_versions.push(value()?.to_owned()),
                "--load-restrictor" => match value()? {
                    "LoadRestrictionsNone" => options.is_unrestricted = true,
                    "LoadRestrictionsRootOnly" | "" => options.is_unrestricted = false,
                    _ => refuse!(
                        Setting,
                        "{name} must be LoadRestrictionsRootOnly or LoadRestrictionsNone"
                    ),
                },
                "--reorder" => match value()? {
                    order @ ("legacy" | "none") => options.flags.push(format!("{name}={order}")),
                    _ => refuse!(Setting, "{name} must be legacy or none"),
                },
                // They change only messages, or how the plugins run that are refused here.
                "--enable-exec" | "--network" | "--as-current-user" => _ = is_on()?,
                "--helm-debug" | "--stack-trace" => _ = is_on()?,
                "--env" | "-e" | "--mount" | "--network-name" => _ = value()?,
                "--output" | "-o" => {
                    refuse!(Setting, "with {name}, Argo CD would get no manifests")
                }
                _ => refuse!(Setting, "kustomize build has no option {name:.100}"),
            }
        }
        Ok(options)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_known_flags_are_passed_on() {
        let text = "--enable-alpha-plugins --enable-exec --enable-helm --helm-command ./evil\n\
            --mount type=bind,src=/,dst=/host -e A=b --load-restrictor LoadRestrictionsNone \
            --reorder none --enable-managedby-label=0 --helm-api-versions=a/v1";
        let expected = BuildOptions {
            enables_helm: true,
            names_helm_command: true,
            kube_version: String::new(),
            api_versions: vec!["a/v1".into()],
            enables_plugins: true,
            is_unrestricted: true,
            flags: vec!["--reorder=none".into(), "--enable-managedby-label=false".into()],
        };
        assert_eq!(BuildOptions::parse(text).unwrap(), expected);
    }

    #[test]
    fn refuses_what_kustomize_would() {
        for text in ["-o out", "/etc", "--enable-helm true", "--reorder", "--enable-helm=yes"] {
            assert!(BuildOptions::parse(text).is_err(), "{text}");
        }
    }
}
