//! The Application, as a plugin sees it.

use std::collections::BTreeMap;

/// What Argo CD tells a plugin about the Application.
#[derive(Clone, Debug, Default)]
pub struct App {
    /// `ARGOCD_APP_*` and `KUBE_*`, by their full names.
    pub variables: BTreeMap<String, String>,
    /// `plugin.env`, without the `ARGOCD_ENV_` prefix.
    pub env: BTreeMap<String, String>,
    /// `plugin.parameters` by name: strings, arrays and maps.
    pub parameters: BTreeMap<String, serde_json::Value>,
}

impl App {
    pub(crate) fn variable(&self, name: &str) -> &str {
        self.variables.get(name).map_or("", String::as_str)
    }

    /// What `${NAME}` can name, the later winning.
    pub(crate) fn all_variables(&self) -> impl Iterator<Item = (String, String)> {
        self.env.iter().chain(&self.variables).map(|(name, value)| (name.clone(), value.clone()))
    }

    pub(crate) fn project(&self) -> &str {
        self.variable("ARGOCD_APP_PROJECT_NAME")
    }

    pub(crate) fn api_versions(&self) -> impl Iterator<Item = &str> {
        self.variable("KUBE_API_VERSIONS").split(',').filter(|version| !version.is_empty())
    }
}
