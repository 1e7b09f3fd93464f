//! The report for a terminal. The summary comes last, where the cursor is.

use super::report::{Report, Status, counted, heading, object_name};
use crate::diagnostics::printable;

const BOLD: &str = "1";
const RED: &str = "31";
const GREEN: &str = "32";
const CYAN: &str = "36";
const BOLD_RED: &str = "1;31";

pub fn write(report: &Report, has_colour: bool) -> String {
    let mut out = String::new();
    let mut line =
        |style: &str, text: &str| match (has_colour && !style.is_empty(), printable(text)) {
            (true, text) => out.extend(["\x1b[", style, "m", &text, "\x1b[0m\n"]),
            (false, text) => out.extend([&text, "\n"]),
        };
    for group in report.groups() {
        let (first, names) = (group[0], group.iter().map(|app| &*app.name).collect::<Vec<_>>());
        let style = if first.status == Status::Failed { BOLD_RED } else { BOLD };
        line(style, &format!("{}: {}", first.status.word(), names.join(", ")));
        first
            .message
            .iter()
            .flat_map(|it| it.lines())
            .for_each(|text| line("", &format!("  {text}")));
        if group.len() > 1 && !first.resources.is_empty() {
            line(
                "",
                &format!("  These {} apps change alike. This is {}:", group.len(), first.name),
            );
        }
        for resource in &first.resources {
            line(
                if resource.pruned { BOLD_RED } else { BOLD },
                &format!("  {}", heading(resource)),
            );
            for text in resource.diff.lines() {
                let styles = [('+', GREEN), ('-', RED), ('@', CYAN)];
                let style =
                    styles.iter().find(|(sign, _)| text.starts_with(*sign)).map_or("", |it| it.1);
                line(style, &format!("    {text}"));
            }
        }
        line("", "");
    }
    let pruned = report.pruned();
    if !pruned.is_empty() {
        line(BOLD_RED, &format!("{} would be pruned:", counted(pruned.len(), "object")));
        pruned
            .iter()
            .for_each(|(app, it)| line("", &format!("  {} of {}", object_name(it), app.name)));
    }
    line(BOLD, &report.summary());
    out
}
