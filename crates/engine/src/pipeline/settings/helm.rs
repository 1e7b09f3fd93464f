//! The Application's settings for `helm` steps.

use super::app::App;
use super::setting::settings;
use crate::diagnostics::{Result, refuse};
use crate::pipeline::config::HelmMajorVersion;

settings! {
    HELM_CHART: Text, "The chart: a path, a name in `HELM_REPO`, or an `oci://` URL. The default is the app directory.";
    HELM_REPO: Text, "The URL of the chart's repository.";
    HELM_VERSION: Text, "The version of a chart from a repository, or a range. The default is the latest.";
    HELM_VALUES_FILES: List, "Helm values files. Later ones win.";
    HELM_VALUES: Text, "Helm values as YAML, which win over the files.";
    HELM_RELEASE_NAME: Text, "The default is the Application's name, without a `namespace_` prefix.";
    HELM_ARGS: Text, "Flags for `helm template`, such as `--set a=b --skip-tests`. Only safe ones are allowed.";
    HELM_MAJOR_VERSION: Text, "Which Helm to run, `v3` or `v4`, also for a kustomization's `helmCharts`. The default is the operator's.";
}

/// The Application's settings for `helm` steps.
#[derive(Clone, Debug, Default)]
pub struct HelmSettings {
    pub chart: Option<String>,
    pub repo: Option<String>,
    pub version: Option<String>,
    pub release_name: Option<String>,
    pub values_files: Vec<String>,
    pub values: Option<String>,
    /// Already split into words.
    pub args: Vec<String>,
    pub major_version: Option<HelmMajorVersion>,
}

impl HelmSettings {
    pub(in crate::pipeline) fn read(app: &App) -> Result<Self> {
        let major_version = match HELM_MAJOR_VERSION.word(app)? {
            Some(word) => match HelmMajorVersion::parse(&word) {
                None => refuse!(Setting, "HELM_MAJOR_VERSION must be v3 or v4, not '{word:.200}'"),
                parsed => parsed,
            },
            None => None,
        };
        Ok(Self {
            major_version,
            chart: HELM_CHART.word(app)?,
            repo: HELM_REPO.word(app)?,
            version: HELM_VERSION.word(app)?,
            release_name: HELM_RELEASE_NAME.word(app)?,
            values_files: HELM_VALUES_FILES.list(app)?,
            values: HELM_VALUES.document(app)?,
            args: HELM_ARGS.arguments(app)?,
        })
    }
}
