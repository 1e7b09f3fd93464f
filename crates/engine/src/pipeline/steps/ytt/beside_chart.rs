//! Which files in an app that is also a chart belong to the chart, though Helm was not given them.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::diagnostics::{Code, Diagnostic, Result};
use crate::encoding::without_bom;
use crate::pipeline::context::Context;
use crate::repository::Walked;
use crate::repository::path::{is_yaml, join};

/// Where charts keep their tests.
const TEST_DIRECTORIES: [&str; 3] = ["ci", "tests", "unittests"];

/// Whether this is another environment's Helm values, or one of the chart's tests. Such a file is
/// known by its name, unless its text shows that it is meant for ytt.
pub(super) fn is_the_charts(Walked { name, path }: &Walked, context: &Context<'_>) -> Result<bool> {
    static MARKS: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(
            r#"(?m)^\s*#@(overlay/|data/values)|(?:^|^\{|, )"?(apiVersion|kind|metadata)"?:"#,
        )
        .ok()
    });
    let is_test = name.split_once('/').is_some_and(|it| TEST_DIRECTORIES.contains(&it.0));
    let is_values = name.starts_with("values") && !name.contains('/') && is_yaml(name);
    let Context { workspace, tool_inputs, .. } = context;
    if !(is_test || is_values) || !tool_inputs.contains(&join(&workspace.app, "Chart.yaml")) {
        return Ok(false);
    }
    if is_values && name.contains(".lib.") {
        return Ok(false);
    }
    // Another environment's values may be encrypted with another key.
    let text = is_yaml(name).then(|| workspace.read_in_case(path)).transpose()?.unwrap_or_default();
    let text = without_bom(&text[..]);
    let marks = MARKS.iter().flat_map(|it| it.captures_iter(text));
    let marks: Vec<_> = marks.filter_map(|it| Some(it.get(1).or(it.get(2))?.as_bytes())).collect();
    let has = |mark: &str| marks.contains(&mark.as_bytes());
    let is_object = has("apiVersion") && has("kind") && has("metadata");
    if !(has("overlay/") || is_values && (has("data/values") || is_object)) {
        return Ok(true);
    }
    if !is_values || !tool_inputs.iter().any(|input| workspace.is_output(input)) {
        return Ok(false);
    }
    // An earlier step made Helm's values, and this may be one of their sources.
    if context.ytt_inputs.contains(path) || has("data/values") {
        return Ok(true);
    }
    let message = format!("{path} may be meant for Helm's values or for the manifests");
    Err(Diagnostic::new(Code::Setting, message).hint("name what this step reads in its `files`"))
}
