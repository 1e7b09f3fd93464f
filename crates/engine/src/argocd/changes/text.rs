//! The report for a terminal.

use super::report::{AppChange, Report, Status, counted, heading, object_name};
use crate::diagnostics::printable;

const PLAIN: &str = "";
const BOLD: &str = "1";
const RED: &str = "31";
const GREEN: &str = "32";
const CYAN: &str = "36";
const BOLD_RED: &str = "1;31";
const MAX_UNREAD_FILES: usize = 100;
/// After more lines than this, the summary has left the screen and is repeated.
const SCREEN_LINES: usize = 24;

struct Writer {
    out: String,
    has_colour: bool,
}

pub fn write(report: &Report, has_colour: bool) -> String {
    let mut writer = Writer { out: String::new(), has_colour };
    let summary = report.summary() + &report.line_summary();
    report.title.iter().for_each(|title| writer.lines(BOLD, "", title));
    writer.lines(BOLD, "", &summary);
    let pruned = report.pruned();
    if !pruned.is_empty() {
        writer.lines(
            BOLD_RED,
            "",
            &format!("{} would be pruned:", counted(pruned.len(), "object")),
        );
        for (app, resource) in pruned {
            writer.lines(PLAIN, "  ", &format!("{} of {}", object_name(resource), app.label));
        }
    }
    let [touched, untouched] = report.groups();
    touched.iter().for_each(|group| writer.group(group));
    if !report.unread_files.is_empty() {
        writer.section(BOLD, &format!("{}:", report.unread_heading()));
        let (shown, others) =
            report.unread_files.split_at(report.unread_files.len().min(MAX_UNREAD_FILES));
        shown.iter().for_each(|file| writer.lines(PLAIN, "  ", file));
        if !others.is_empty() {
            writer.lines(
                PLAIN,
                "  ",
                &format!("and {} more, which --output json lists", others.len()),
            );
        }
    }
    if !report.warnings.is_empty() {
        writer.section(BOLD, &format!("{}:", counted(report.warnings.len(), "warning")));
        report.warnings.iter().for_each(|warning| writer.lines(PLAIN, "  ", warning));
    }
    untouched.iter().for_each(|group| writer.group(group));
    if writer.out.lines().count() > SCREEN_LINES {
        writer.section(BOLD, &summary);
    }
    writer.out
}

impl Writer {
    fn lines(&mut self, style: &str, indent: &str, text: &str) {
        for line in printable(text).lines() {
            match self.has_colour && style != PLAIN {
                true => self.out.extend(["\x1b[", style, "m", indent, line, "\x1b[0m\n"]),
                false => self.out.extend([indent, line, "\n"]),
            }
        }
    }

    fn section(&mut self, style: &str, heading: &str) {
        self.out.push('\n');
        self.lines(style, "", heading);
    }

    fn group(&mut self, group: &[&AppChange]) {
        let (first, names) = (group[0], group.iter().map(|app| &*app.label).collect::<Vec<_>>());
        let style = if first.status <= Status::Failed { BOLD_RED } else { BOLD };
        self.section(style, &format!("{}: {}", first.status.word(), names.join(", ")));
        first.remarks().iter().for_each(|remark| self.lines(PLAIN, "  ", remark));
        if group.len() > 1 && !first.resources.is_empty() {
            let text = format!("These {} apps change alike. This is {}:", group.len(), first.label);
            self.lines(PLAIN, "  ", &text);
        }
        for resource in &first.resources {
            self.lines(if resource.pruned { BOLD_RED } else { BOLD }, "  ", &heading(resource));
            for line in resource.diff.lines() {
                let style = match line.chars().next() {
                    Some('+') => GREEN,
                    Some('-') => RED,
                    Some('@') => CYAN,
                    _ => PLAIN,
                };
                self.lines(style, "    ", line);
            }
        }
    }
}
