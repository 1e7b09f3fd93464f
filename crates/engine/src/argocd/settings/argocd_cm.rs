//! The settings of `argocd-cm` that change what is rendered or compared.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::config_map;
use crate::diagnostics::{Code, Diagnostic, Result, nearest_within};
use crate::repository::glob::ArgoCdGlob;

const CUSTOMIZATIONS: &str = "resource.customizations";
const BUILD_OPTIONS: &str = "kustomize.buildOptions";
/// They decide the label or annotation that Argo CD adds to every object, which we leave out.
const TRACKING_KEYS: [&str; 3] =
    ["application.resourceTrackingMethod", "application.instanceLabelKey", "installationID"];
/// Argo CD ignores a misspelling of one of these in silence.
const HONOURED_KEYS: [&str; 9] = [
    BUILD_OPTIONS,
    CUSTOMIZATIONS,
    "helm.enable",
    "helm.valuesFileSchemes",
    "jsonnet.enable",
    "kustomize.enable",
    "resource.compareoptions",
    "resource.exclusions",
    "resource.inclusions",
];

/// The default is that of an Argo CD whose `argocd-cm` is empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArgoCdSettings {
    /// Every key as it is written.
    pub data: BTreeMap<String, String>,
    pub is_helm_enabled: bool,
    pub is_kustomize_enabled: bool,
    pub is_jsonnet_enabled: bool,
    pub values_file_schemes: Vec<String>,
    /// By `GROUP/KIND`, `KIND` or `*/*`.
    pub ignore_differences: BTreeMap<String, IgnoredFields>,
    /// The annotations of Secrets whose values are hidden.
    pub sensitive_annotations: Vec<String>,
    exclusions: Vec<ResourceFilter>,
    inclusions: Vec<ResourceFilter>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct IgnoredFields {
    pub json_pointers: Vec<String>,
    pub jq_path_expressions: Vec<String>,
    pub managed_fields_managers: Vec<String>,
}

/// An empty list matches anything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ResourceFilter {
    api_groups: Patterns,
    kinds: Vec<String>,
    clusters: Patterns,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
struct Patterns(Vec<String>, Vec<ArgoCdGlob>);

/// One entry of the older key that holds all customizations.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Customization {
    ignore_differences: Option<String>,
    known_type_fields: Vec<serde_json::Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ComparisonSettings {
    ignore_aggregated_roles: bool,
    ignore_resource_status_field: serde_json::Value,
}

impl Default for ArgoCdSettings {
    fn default() -> Self {
        let mut settings = Self::unread();
        settings.ignore_status("*/*");
        settings
    }
}

impl ArgoCdSettings {
    /// Also gives a warning for each setting that changes Argo CD's result but not ours.
    pub fn read(file: &str, content: Bytes) -> Result<(Self, Vec<Diagnostic>)> {
        let (mut settings, mut warnings) = (Self::unread(), Vec::new());
        let mut status_scope = Some("*/*");
        // In the order of the keys, so that one for a kind overrides the one for all kinds.
        for (key, (line, text)) in config_map::data(file, content)? {
            let locate = |mut problem: Diagnostic| {
                problem.message.insert_str(0, &format!("{key}: "));
                problem.at(file, Some(line))
            };
            let caveat = settings.take(&key, &text, &mut status_scope).map_err(locate)?;
            warnings.extend(caveat.map(|text| locate(Diagnostic::warning(Code::Setting, text))));
            settings.data.insert(key, text);
        }
        status_scope.into_iter().for_each(|kinds| settings.ignore_status(kinds));
        Ok((settings, warnings))
    }

    /// The options for a source's `kustomize.version`, which is empty for the default program.
    pub fn kustomize_build_options(&self, version: &str) -> Result<&str> {
        let of_version = |prefix: &str| self.data.get(&format!("{prefix}.{version}"));
        let options = if version.is_empty() {
            self.data.get(BUILD_OPTIONS)
        } else if of_version("kustomize.path").or(of_version("kustomize.version")).is_some() {
            of_version(BUILD_OPTIONS)
        } else {
            let message = format!("kustomize version {version} is not registered");
            return Err(Diagnostic::new(Code::Setting, message)
                .hint(format_args!("--argocd-cm needs the key kustomize.path.{version}")));
        };
        Ok(options.map_or("", String::as_str))
    }

    /// Whether Argo CD leaves such objects alone in the cluster with this URL.
    pub fn is_excluded(&self, group: &str, kind: &str, cluster: &str) -> bool {
        let is_always_excluded = matches!(
            (group, kind),
            ("events.k8s.io" | "metrics.k8s.io", _)
                | ("", "Event")
                | ("coordination.k8s.io", "Lease")
        );
        let is_for_cluster = |filter: &&ResourceFilter| filter.clusters.matches(cluster);
        let matches = |filter: &ResourceFilter| {
            let is_kind = |listed: &String| listed == "*" || listed == kind;
            filter.api_groups.matches(group)
                && (filter.kinds.is_empty() || filter.kinds.iter().any(is_kind))
        };
        let mut inclusions = self.inclusions.iter().filter(is_for_cluster).peekable();
        is_always_excluded
            || self.exclusions.iter().filter(is_for_cluster).any(matches)
            || inclusions.peek().is_some() && !inclusions.any(matches)
    }

    /// A key by which the two would mark every object differently.
    pub fn tracking_difference(&self, other: &Self) -> Option<&'static str> {
        TRACKING_KEYS.into_iter().find(|key| self.data.get(*key) != other.data.get(*key))
    }

    fn unread() -> Self {
        Self {
            data: BTreeMap::new(),
            is_helm_enabled: true,
            is_kustomize_enabled: true,
            is_jsonnet_enabled: true,
            values_file_schemes: vec!["https".into(), "http".into()],
            ignore_differences: BTreeMap::new(),
            sensitive_annotations: Vec::new(),
            exclusions: Vec::new(),
            inclusions: Vec::new(),
        }
    }

    fn ignore_status(&mut self, kinds: &str) {
        let fields = self.ignore_differences.entry(kinds.to_owned()).or_default();
        fields.json_pointers.push("/status".into());
    }

    /// Returns how our result may differ from Argo CD's because of this key.
    fn take(
        &mut self,
        key: &str,
        text: &str,
        status_scope: &mut Option<&'static str>,
    ) -> Result<Option<String>> {
        const SHOWN_ANYWAY: &str = "is not applied, so a change that Argo CD would ignore may show";
        let is_enabled = matches!(text, "" | "true");
        let list = || {
            let items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
            items.map(str::to_owned).collect()
        };
        match key.splitn(4, '.').collect::<Vec<_>>()[..] {
            ["helm", "enable"] => self.is_helm_enabled = is_enabled,
            ["kustomize", "enable"] => self.is_kustomize_enabled = is_enabled,
            ["jsonnet", "enable"] => self.is_jsonnet_enabled = is_enabled,
            ["helm", "valuesFileSchemes"] => self.values_file_schemes = list(),
            ["resource", "exclusions"] => self.exclusions = embedded(text)?,
            ["resource", "inclusions"] => self.inclusions = embedded(text)?,
            ["resource", "sensitive", "mask", "annotations"] => self.sensitive_annotations = list(),
            ["resource", "compareoptions"] => {
                let options: ComparisonSettings = embedded(text)?;
                let scope = &options.ignore_resource_status_field;
                *status_scope = match scope.as_str() {
                    Some("crd") => Some("apiextensions.k8s.io/CustomResourceDefinition"),
                    Some("none" | "off" | "false") => None,
                    _ => (*scope != false).then_some("*/*"),
                };
                let caveat = format!("ignoreAggregatedRoles {SHOWN_ANYWAY}");
                return Ok(options.ignore_aggregated_roles.then_some(caveat));
            }
            ["resource", "customizations"] => {
                let mut caveat = None;
                for (kinds, entry) in embedded::<BTreeMap<String, Customization>>(text)? {
                    if let Some(fields) = entry.ignore_differences {
                        self.ignore_differences.insert(kinds, embedded(&fields)?);
                    }
                    if !entry.known_type_fields.is_empty() {
                        caveat = Some(format!("knownTypeFields {SHOWN_ANYWAY}"));
                    }
                }
                return Ok(caveat);
            }
            ["resource", "customizations", "ignoreDifferences", kinds] => {
                let kinds = match kinds.split('_').collect::<Vec<_>>()[..] {
                    ["all"] => "*/*".to_owned(),
                    [kind] if !kind.is_empty() => kind.to_owned(),
                    [group, kind] => format!("{group}/{kind}"),
                    _ => return Err(invalid("it must end in GROUP_KIND, KIND or all")),
                };
                self.ignore_differences.insert(kinds, embedded(text)?);
            }
            ["resource", "customizations", "knownTypeFields", _] => {
                return Ok(Some(format!("it {SHOWN_ANYWAY}")));
            }
            ["resource", "customizations", kind, _]
                if !["health", "useOpenLibs", "actions", "ignoreResourceUpdates"]
                    .contains(&kind) =>
            {
                return Err(invalid(format!("Argo CD has no customization {kind}")));
            }
            ["kustomize", "path" | "version", _, ..] => {
                return Ok(Some("apps that ask for this version get --kustomize-binary".into()));
            }
            ["cluster", "inClusterEnabled"] if text == "false" => {
                return Ok(Some(
                    "destinations are not checked, so apps for in-cluster show".into(),
                ));
            }
            ["configManagementPlugins"] => {
                return Ok(Some("it is not read; `ytt-cmp migrate` converts it".into()));
            }
            _ => {
                let meant = nearest_within(key, HONOURED_KEYS, |_| 2).filter(|meant| *meant != key);
                return Ok(meant.map(|meant| format!("Argo CD ignores it; did you mean {meant}?")));
            }
        }
        Ok(None)
    }
}

impl Patterns {
    fn matches(&self, text: &str) -> bool {
        self.0.is_empty() || self.1.iter().any(|glob| glob.is_match(text))
    }
}

impl TryFrom<Vec<String>> for Patterns {
    type Error = String;

    fn try_from(texts: Vec<String>) -> Result<Self, Self::Error> {
        let glob =
            |text: &String| ArgoCdGlob::new(text).ok_or(format!("{text} is not a valid glob"));
        let globs = texts.iter().map(glob).collect::<Result<_, _>>()?;
        Ok(Self(texts, globs))
    }
}

impl PartialEq for Patterns {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Eq for Patterns {}

/// The YAML in a value.
fn embedded<T: DeserializeOwned + Default>(text: &str) -> Result<T> {
    let options = serde_saphyr::options! { with_snippet: false };
    let documents: Vec<serde_json::Value> =
        serde_saphyr::from_str_multiple_with_options(text, options).map_err(invalid)?;
    let mut value = documents.into_iter().next().unwrap_or_default();
    drop_nulls(&mut value);
    Ok(serde_json::from_value::<Option<T>>(value).map_err(invalid)?.unwrap_or_default())
}

/// Go takes a null for a field that is absent.
fn drop_nulls(value: &mut serde_json::Value) {
    match value {
        serde_json::Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        serde_json::Value::Object(members) => {
            members.retain(|_, member| !member.is_null());
            members.values_mut().for_each(drop_nulls);
        }
        _ => {}
    }
}

fn invalid(message: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new(Code::Setting, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<(ArgoCdSettings, Vec<Diagnostic>)> {
        ArgoCdSettings::read("cm.yaml", text.to_owned().into())
    }

    fn with_data(data: &str) -> Result<(ArgoCdSettings, Vec<Diagnostic>)> {
        read(&format!("kind: ConfigMap\nmetadata: {{name: argocd-cm}}\ndata: {{{data}}}\n"))
    }

    #[test]
    fn it_is_found_among_manifests_and_in_values() {
        let data = "{helm.enable: false, kustomize.buildOptions: --enable-helm}";
        let map = format!("{{kind: ConfigMap, metadata: {{name: argocd-cm}}, data: {data}}}");
        let other = "{kind: ConfigMap, metadata: {name: other}, data: {jsonnet.enable: 'false'}}";
        for text in [
            format!("\u{feff}---\r\n---\r\n{map}\r\n---\r\n{other}\r\n"),
            format!("{{kind: List, items: [{other}, {map}]}}"),
            format!("configs: {{cm: {data}}}"),
            format!("argo-cd: {{configs: {{cm: {data}}}}}"),
        ] {
            let (settings, warnings) = read(&text).unwrap();
            let units =
                [0xfeff].into_iter().chain(text.trim_start_matches('\u{feff}').encode_utf16());
            let wide = units.flat_map(u16::to_le_bytes).collect();
            assert_eq!(ArgoCdSettings::read("cm.yaml", wide).unwrap().0, settings);
            assert!(!settings.is_helm_enabled && settings.is_jsonnet_enabled, "{text}");
            assert_eq!(settings.kustomize_build_options(""), Ok("--enable-helm"));
            assert_eq!(warnings, []);
        }
        assert!(read(other).unwrap_err().to_string().starts_with("cm.yaml:1: there is no"));
        assert_eq!(with_data("").unwrap().0, ArgoCdSettings::default());
    }

    #[test]
    fn inclusions_count_only_for_their_clusters() {
        let (settings, _) = with_data(
            r#"resource.exclusions: '[{apiGroups: ["*.cilium.io", ""], kinds: [Endpoints], clusters: }]',
               resource.inclusions: '[{apiGroups: [apps], kinds: ["*"], clusters: ["https://edge*"]}]'"#,
        )
        .unwrap();
        for (group, kind, cluster, is_excluded) in [
            ("", "Endpoints", "https://hub", true),
            ("a.cilium.io", "Endpoints", "https://hub", true),
            ("cilium.io", "Endpoints", "https://hub", false),
            ("coordination.k8s.io", "Lease", "https://hub", true),
            ("", "Pod", "https://edge.example.com/1", true),
            ("apps", "Deployment", "https://edge.example.com/1", false),
        ] {
            assert_eq!(settings.is_excluded(group, kind, cluster), is_excluded, "{group} {kind}");
        }
    }

    #[test]
    fn a_key_for_one_kind_overrides_the_key_for_all() {
        let (settings, _) = with_data(
            r#"resource.customizations: '{apps/Deployment: {ignoreDifferences: "jsonPointers: [/a]"}, Pod: {ignoreDifferences: "jsonPointers: [/b]"}}',
               resource.customizations.ignoreDifferences.apps_Deployment: 'jsonPointers: [/c]',
               resource.customizations.ignoreDifferences.all: 'jsonPointers: [/d]',
               resource.compareoptions: 'ignoreResourceStatusField: off'"#,
        )
        .unwrap();
        let pointers = |kinds: &str| settings.ignore_differences[kinds].json_pointers.join(" ");
        assert_eq!(["apps/Deployment", "Pod", "*/*"].map(pointers), ["/c", "/b", "/d"]);
    }

    #[test]
    fn what_is_wrong_or_not_applied_is_named_with_its_line() {
        for data in [
            "resource.exclusions: 'kinds: [A]'",
            "resource.exclusions: [a]",
            "resource.customizations.ignoredifferences.all: ''",
            "resource.customizations.ignoreDifferences.a_b_c: ''",
        ] {
            let error = with_data(data).unwrap_err().to_string();
            assert!(error.starts_with("cm.yaml:3: resource."), "{error}");
        }
        for data in [
            "kustomize.buildoptions: a",
            "kustomize.path.v5.0.0: /bin/kustomize",
            "resource.customizations.knownTypeFields.a_B: '[]'",
            "resource.compareoptions: 'ignoreAggregatedRoles: true'",
        ] {
            assert_eq!(with_data(data).unwrap().1[0].line, Some(3), "{data}");
        }
        assert_eq!(with_data("exec.enabled: true, url: a, admin.enabled: false").unwrap().1, []);
    }
}
