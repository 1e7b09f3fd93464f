//! What one render is asked for.

use std::collections::BTreeSet;
use std::time::Instant;

use super::settings::ytt::YTT_VALUES_FILES;
use super::settings::{App, DataValue, HelmSettings, Setting, SettingType, YttSettings};
use super::step_list::Steps;
use super::steps::KINDS;
use crate::diagnostics::Result;

const STEPS: Setting = Setting::new(
    "STEPS",
    SettingType::Text,
    "A pipeline as YAML, in place of the app's `ytt-cmp.yaml` and the plugin's steps.",
);
const ALLOW_EMPTY: Setting = Setting::new(
    "ALLOW_EMPTY",
    SettingType::Boolean,
    "Lets a render return no manifests, which makes Argo CD prune the app.",
);

/// An application and its settings. None of it needs to be checked by the caller.
#[derive(Clone, Debug, Default)]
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
    /// Set on the command line, and never in the sidecar.
    pub preview: Option<PreviewOptions>,
}

/// What a render knows of the other renders of a command.
#[derive(Clone, Debug, Default)]
pub struct PreviewOptions {
    /// The chart servers that gave no answer, and are not asked again.
    pub unreachable_hosts: BTreeSet<String>,
    /// Runs the tools even if their output is at hand, to see what they make anew.
    pub is_second_render: bool,
}

/// Data values from the command line.
#[derive(Clone, Debug, Default)]
pub struct AddedValues {
    /// As the entries of `YTT_VALUES_FILES`.
    pub files: Vec<String>,
    pub single: Vec<DataValue>,
}

impl Request {
    /// Every setting that an Application can have: those of each kind of step, then the general ones.
    pub fn settings() -> impl Iterator<Item = &'static Setting> {
        KINDS.iter().flat_map(|kind| kind.settings).chain(&[STEPS, ALLOW_EMPTY])
    }

    /// A request with the [settings](Self::settings) in `app`'s `env` and `parameters`.
    pub fn of(app: App) -> Result<Self> {
        Ok(Self {
            ytt: YttSettings::read(&app)?,
            helm: HelmSettings::read(&app)?,
            steps: STEPS.document(&app)?.map(|text| Steps::parse(STEPS.name, &text)).transpose()?,
            allow_empty: ALLOW_EMPTY.flag(&app)?,
            app,
            ..Self::default()
        })
    }

    pub(crate) fn add_values(&mut self, AddedValues { files, single }: &AddedValues) {
        self.ytt.data_values.extend_from_slice(single);
        if !files.is_empty() {
            self.ytt.values_files.extend_from_slice(files);
            // So that they are refused, as the setting is, if no step reads them.
            self.app.env.insert(YTT_VALUES_FILES.name.into(), self.ytt.values_files.join(","));
        }
    }
}
