//! The report for scripts.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::report::{AppChange, LineCounts, Report, Status};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<&'a str>,
    summary: Value,
    applications: &'a [AppChange],
    unread_files: &'a [String],
    warnings: &'a [String],
}

pub fn write(report: &Report) -> serde_json::Result<String> {
    let LineCounts { added, removed, ignored } = report.line_counts();
    let counts = Status::ALL.map(|status| (status.word().to_owned(), report.count(status).into()));
    let summary = json!({
        "applications": Map::from_iter(counts),
        "addedLines": added,
        "removedLines": removed,
        "ignoredLines": ignored,
        "pruned": report.pruned().len(),
    });
    let Report { title, applications, unread_files, warnings } = report;
    let document =
        Document { title: title.as_deref(), summary, applications, unread_files, warnings };
    Ok(serde_json::to_string_pretty(&document)? + "\n")
}

/// It has no `applications`, since an empty list would pass for no change.
pub fn write_error(error: &str) -> String {
    format!("{:#}\n", json!({"error": error}))
}
