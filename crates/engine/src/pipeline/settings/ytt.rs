//! The Application's settings for `ytt` steps.

use super::app::App;
use super::setting::settings;
use crate::diagnostics::Result;

settings! {
    YTT_FILES: List, "Files and directories to render, as ytt's `-f`. The default is the app directory.";
    YTT_VALUES_FILES: List, "Values files. Later ones win.";
    YTT_VALUES: Text, "Values: a `#@data/values` document or plain YAML.";
    BRANCH_NAME: Text, "If the app has a directory of this name, its `data.yml` is a values file.";
    YTT_STRICT_COMMENTS: Boolean, "Makes a plain `#` comment in a template an error.";
}

/// The Application's settings for `ytt` steps.
#[derive(Clone, Debug, Default)]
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

impl YttSettings {
    pub(in crate::pipeline) fn read(app: &App) -> Result<Self> {
        Ok(Self {
            files: YTT_FILES.list(app)?,
            values_files: YTT_VALUES_FILES.list(app)?,
            values: YTT_VALUES.document(app)?,
            branch: BRANCH_NAME.text(app)?.map(|name| name.trim().to_owned()),
            data_values: Vec::new(),
            strict_comments: YTT_STRICT_COMMENTS.flag(app)?,
        })
    }
}
