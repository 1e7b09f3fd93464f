//! What one render is asked for.

use std::collections::BTreeMap;
use std::time::Instant;

use super::Steps;

/// An application and its settings. None of it needs to be checked by the caller.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Request {
    /// The app directory, relative to the repository's root.
    pub app_path: String,
    /// The Application's own steps, which come before the app's `ytt-cmp.yaml`.
    pub steps: Option<Steps>,
    /// The steps for an app that names none of its own.
    pub plugin_steps: Steps,
    pub app: App,
    pub ytt: YttSettings,
    pub helm: HelmSettings,
    pub allow_empty: bool,
    /// Asks for the events that explain a render.
    pub explain: bool,
    pub deadline: Option<Instant>,
}

/// What Argo CD tells a plugin about the Application.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct App {
    /// `ARGOCD_APP_*` and `KUBE_*`, by their full names.
    pub variables: BTreeMap<String, String>,
    /// `plugin.env`, without the `ARGOCD_ENV_` prefix.
    pub env: BTreeMap<String, String>,
    /// `plugin.parameters` by name: strings, arrays and maps.
    pub parameters: BTreeMap<String, serde_json::Value>,
}

impl App {
    pub(super) fn variable(&self, name: &str) -> &str {
        self.variables.get(name).map_or("", String::as_str)
    }

    pub(super) fn project(&self) -> &str {
        self.variable("ARGOCD_APP_PROJECT_NAME")
    }

    pub(super) fn api_versions(&self) -> impl Iterator<Item = &str> {
        self.variable("KUBE_API_VERSIONS").split(',').filter(|version| !version.is_empty())
    }
}

/// The Application's settings for `ytt` steps.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct YttSettings {
    pub files: Vec<String>,
    pub values_files: Vec<String>,
    pub values: Option<String>,
    /// An empty name picks no directory, but still marks the app as having branch directories.
    pub branch: Option<String>,
    /// Single values, the later winning.
    pub data_values: Vec<DataValue>,
    pub strict_comments: bool,
}

/// One data value.
#[derive(Clone, Debug)]
pub struct DataValue {
    /// What errors call the value.
    pub setting: String,
    pub key: Vec<String>,
    /// A string is converted to the schema's type. An array or a map is taken as it is.
    pub value: serde_json::Value,
}

/// The Application's settings for `helm` steps.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct HelmSettings {
    pub chart: Option<String>,
    pub repo: Option<String>,
    pub version: Option<String>,
    pub release_name: Option<String>,
    pub values_files: Vec<String>,
    pub values: Option<String>,
    /// Already split into words.
    pub args: Vec<String>,
}
