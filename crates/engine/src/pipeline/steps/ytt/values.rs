//! The data values of a `ytt` step, in the order in which they apply.

use bytes::Bytes;

use super::Ytt;
use crate::diagnostics::{Result, refuse};
use crate::encoding::without_bom;
use crate::pipeline::context::Context;
use crate::pipeline::paths;
use crate::pipeline::settings::folded::unfold;
use crate::repository::path::{confine, join};
use crate::yaml::{from_json, to_json};
use crate::ytt::{Values, ValuesFormat};

/// The values file in a branch's directory.
pub(super) const BRANCH_FILE: &str = "data.yml";

#[derive(Default)]
pub(super) struct Collected {
    pub list: Vec<Values>,
    /// The resolved paths of the files among them.
    pub paths: Vec<String>,
    /// Where the optional ones that are absent would be.
    pub absent_paths: Vec<String>,
    /// The resolved path of the branch's file, which no setting names.
    pub branch_path: Option<String>,
    /// `YTT_VALUES` as it was applied.
    pub unfolded_setting: Option<String>,
}

pub(super) fn collect(step: &Ytt, context: &Context<'_>) -> Result<Collected> {
    let settings = &context.ytt;
    let mut values = Collected::default();
    for path in &step.values_files {
        values.add_path(path, context).map_err(|error| error.context("valuesFiles"))?;
    }
    if let Some(text) = &step.values {
        values.add_text("the step's values", text.clone());
    }
    for path in &settings.values_files {
        values.add_path(path, context).map_err(|error| error.context("YTT_VALUES_FILES"))?;
    }
    if let Some(text) = &settings.values {
        let text = unfold("YTT_VALUES", text)?.into_owned();
        values.add_text("YTT_VALUES", text.clone().into());
        values.unfolded_setting = Some(text);
    }
    if let Some(branch) = settings.branch.as_deref().filter(|branch| !branch.is_empty()) {
        values.add_branch(branch, context).map_err(|error| error.context("BRANCH_NAME"))?;
    }
    for single in &settings.data_values {
        let (content, format) = match &single.value {
            serde_json::Value::String(text) => (text.clone(), ValuesFormat::BySchema),
            collection => (to_json(&from_json(collection))?, ValuesFormat::Yaml),
        };
        values.list.push(Values {
            key: single.key.clone(),
            ..Values::new(&single.setting, content, format)
        });
    }
    Ok(values)
}

/// The names of the annotations in `text` that start with `data/values`.
pub(super) fn headers(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    // An indented one is text in a block scalar.
    without_bom(text).split(|&byte| byte == b'\n').filter_map(|line| {
        let line = line.strip_prefix(b"---").map_or(line, <[u8]>::trim_ascii_start);
        let name = line.strip_prefix(b"#@")?.split(u8::is_ascii_whitespace).next()?;
        name.starts_with(b"data/values").then_some(name)
    })
}

impl Collected {
    fn add_text(&mut self, name: &str, text: Bytes) {
        let format = match headers(&text).next() {
            Some(_) => ValuesFormat::TemplateDocuments,
            None => ValuesFormat::PlainDocuments,
        };
        self.list.push(Values::new(name, text, format));
    }

    fn add_path(&mut self, entry: &str, context: &Context<'_>) -> Result<()> {
        let resolved = paths::resolve(entry, context)?;
        let files = resolved.yaml_files(&context.workspace)?;
        if files.is_empty() {
            self.absent_paths.extend(confine(&context.workspace.app, &resolved.text).ok());
        }
        files.into_iter().try_for_each(|file| self.add_file(&file.name, file.path, context))
    }

    fn add_file(&mut self, given: &str, path: String, context: &Context<'_>) -> Result<()> {
        let content = context.workspace.read(&path)?;
        if context.workspace.is_output(&path) {
            self.list.push(Values::new(given, content, ValuesFormat::PlainDocuments));
        } else {
            self.add_text(given, content);
        }
        self.paths.push(path);
        Ok(())
    }

    fn add_branch(&mut self, branch: &str, context: &Context<'_>) -> Result<()> {
        if branch.starts_with('/') || branch.split('/').any(|part| matches!(part, "." | "..")) {
            refuse!(Setting, "'{branch}' is not the name of a branch");
        }
        let file = join(branch.trim_end_matches('/'), BRANCH_FILE);
        if context.workspace.find(&format!("./{file}"))?.is_some() {
            let path = context.workspace.file(&file)?;
            self.branch_path = Some(path.clone());
            return self.add_file(&file, path, context);
        }
        // Rendering the defaults instead would look like success.
        if context.workspace.find(&format!("./{branch}/data.yaml"))?.is_some() {
            refuse!(Path, "{branch}/data.yaml must be named {BRANCH_FILE}");
        }
        Ok(())
    }
}
