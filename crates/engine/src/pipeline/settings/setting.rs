//! One setting, and the ways to read it from `plugin.env` or `plugin.parameters`.

use serde_json::Value;

use super::app::App;
use crate::diagnostics::{Result, refuse};
use crate::encoding::without_bom;

/// Something that an Application can set.
#[derive(Debug)]
pub struct Setting {
    /// The name in `plugin.env`.
    pub name: &'static str,
    pub value_type: SettingType,
    /// A sentence or two of Markdown.
    pub meaning: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SettingType {
    Text,
    List,
    Boolean,
}

impl Setting {
    pub(crate) const fn new(
        name: &'static str,
        value_type: SettingType,
        meaning: &'static str,
    ) -> Self {
        Self { name, value_type, meaning }
    }

    /// The name in `plugin.parameters`.
    pub fn parameter(&self) -> String {
        self.name.to_lowercase().replace('_', "-")
    }

    /// Whether the Application gives it anything but blanks.
    pub(in crate::pipeline) fn is_set(&self, app: &App) -> bool {
        self.list(app).is_ok_and(|items| !items.is_empty())
    }

    /// An empty parameter, as Argo CD's UI saves them, does not hide the `env` entry.
    fn in_parameters<'a>(&self, app: &'a App) -> Option<&'a Value> {
        if app.parameters.is_empty() {
            return None;
        }
        let is_blank = |value: &Value| value.as_str().is_some_and(|text| text.trim().is_empty());
        let is_empty = |value: &Value| {
            value.as_array().map_or_else(|| is_blank(value), |items| items.iter().all(is_blank))
        };
        let value = app.parameters.get(&self.parameter())?;
        (!is_empty(value) || !app.env.contains_key(self.name)).then_some(value)
    }

    /// The text without a byte-order mark, and with Unix line ends. The parameter wins.
    pub(crate) fn text(&self, app: &App) -> Result<Option<String>> {
        let text = match self.in_parameters(app) {
            Some(Value::String(text)) => Some(text),
            Some(_) => refuse!(Setting, "the parameter {} takes a string", self.parameter()),
            None => app.env.get(self.name),
        };
        Ok(text.map(|text| without_bom(&text[..]).replace("\r\n", "\n")))
    }

    /// An empty one counts as absent, since an ApplicationSet fills in every entry.
    pub(crate) fn word(&self, app: &App) -> Result<Option<String>> {
        Ok(self.text(app)?.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()))
    }

    /// YAML text, without the indentation that all its lines share.
    pub(crate) fn document(&self, app: &App) -> Result<Option<String>> {
        let text = self.text(app)?.unwrap_or_default();
        let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
        let shared = text.lines().filter(|line| !line.trim().is_empty()).map(indent).min();
        let lines = text.split_inclusive('\n');
        Ok(shared.map(|shared| lines.map(|line| &line[shared.min(indent(line))..]).collect()))
    }

    pub(crate) fn flag(&self, app: &App) -> Result<bool> {
        match self.word(app)?.map(|word| word.to_lowercase()).as_deref() {
            Some("true" | "yes" | "on" | "1") => Ok(true),
            Some("false" | "no" | "off" | "0") | None => Ok(false),
            Some(other) => {
                refuse!(Setting, "{} must be true or false, not '{other:.200}'", self.name)
            }
        }
    }

    pub(crate) fn list(&self, app: &App) -> Result<Vec<String>> {
        match self.array(app) {
            Some(items) => Ok(items),
            None => Ok(trimmed(self.text(app)?.unwrap_or_default().split([',', '\n']))),
        }
    }

    /// Words, split by a shell's quoting rules and with nothing expanded.
    pub(crate) fn arguments(&self, app: &App) -> Result<Vec<String>> {
        if let Some(items) = self.array(app) {
            return Ok(items);
        }
        match shlex::split(&self.text(app)?.unwrap_or_default()) {
            Some(words) => Ok(words),
            None => refuse!(Setting, "{} has a quote that is not closed", self.name),
        }
    }

    fn array(&self, app: &App) -> Option<Vec<String>> {
        Some(trimmed(self.in_parameters(app)?.as_array()?.iter().filter_map(Value::as_str)))
    }
}

fn trimmed<'a>(items: impl Iterator<Item = &'a str>) -> Vec<String> {
    items.map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

/// Declares a constant for each setting, and `ALL`.
macro_rules! settings {
    ($($name:ident: $type:ident, $meaning:literal;)*) => {
        $(pub(in crate::pipeline) const $name: $crate::pipeline::settings::Setting = $crate::pipeline::settings::Setting::new(
            stringify!($name),
            $crate::pipeline::settings::SettingType::$type,
            $meaning,
        );)*
        pub(in crate::pipeline) const ALL: &[$crate::pipeline::settings::Setting] = &[$($name),*];
    };
}
pub(in crate::pipeline) use settings;
