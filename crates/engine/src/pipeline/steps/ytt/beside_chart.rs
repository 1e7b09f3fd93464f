//! Which files in an app that is also a chart belong to the chart, though Helm was not given them.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::pipeline::context::Context;
use crate::repository::Walked;
use crate::repository::path::{is_yaml, join};

/// Where charts keep their tests.
const TEST_DIRECTORIES: [&str; 3] = ["ci", "tests", "unittests"];

/// Whether this is another environment's Helm values, or one of the chart's tests. Such a file is
/// known by its name, unless its text shows that it is meant for ytt.
pub(super) fn is_the_charts(Walked { name, path }: &Walked, context: &Context<'_>) -> bool {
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
        return false;
    }
    if is_values && name.contains(".lib.") {
        return false;
    }
    let text = is_yaml(name).then(|| workspace.read(path).ok()).flatten().unwrap_or_default();
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
    let marks = MARKS.iter().flat_map(|it| it.captures_iter(text));
    let marks: Vec<_> = marks.filter_map(|it| Some(it.get(1).or(it.get(2))?.as_bytes())).collect();
    let has = |mark: &str| marks.contains(&mark.as_bytes());
    let is_object = has("apiVersion") && has("kind") && has("metadata");
    if !(has("overlay/") || is_values && (has("data/values") || is_object)) {
        return true;
    }
    // It may then be a source of the values that an earlier step made for Helm.
    let is_ambiguous = is_values && tool_inputs.iter().any(|it| workspace.is_output(it));
    if is_ambiguous {
        context.messages.warn(format_args!(
            "{path} is taken for Helm's values; to apply it to the manifests, name it in `files`"
        ));
    }
    is_ambiguous
}
