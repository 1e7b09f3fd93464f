//! The report as a comment on a pull request: a summary, then a fold for each group of apps.
//!
//! Text from the repository stands only in `<code>` with its punctuation escaped, or in a fence
//! that it cannot close. So it never becomes a link, a mention or a tag.

use super::fit;
use super::report::{AppChange, Group, Report, Status, counted, heading, object_name};
use crate::diagnostics::printable;

const MAX_NAME_CHARACTERS: usize = 120;
/// The least room that a fold is worth showing in.
const MIN_FOLD: usize = 800;
/// Kept for a sentence that says what was left out.
const RESERVE: usize = 100;

pub fn write(report: &Report, limit: usize) -> String {
    let mut out = title(report.title.as_deref());
    out += &format!("**{}**{}\n", report.summary(), report.line_summary());
    let pruned = report.pruned();
    if !pruned.is_empty() {
        let items = pruned.iter().map(|(app, resource)| {
            format!("- {} of {}\n", code(&object_name(resource)), code(&app.label))
        });
        out +=
            &format!("\n> [!WARNING]\n> {} would be pruned.\n\n", counted(pruned.len(), "object"));
        out += &listed(items, pruned.len(), limit / 8, "- and {} more\n");
    }
    // What the change does not touch gets little room, unless more is left.
    let mut lists = list(&report.unread_heading(), &report.unread_files, limit / 16);
    lists += &list(&counted(report.warnings.len(), "warning"), &report.warnings, limit / 16);
    let [touched, untouched] = report.groups();
    let room = limit.saturating_sub(out.len() + lists.len());
    let kept = folds(&untouched, room / 16).len();
    out += &folds(&touched, room.saturating_sub(kept));
    out += &lists;
    out += &folds(&untouched, limit.saturating_sub(out.len()));
    out
}

/// What a job posts when there is no report.
pub fn write_error(given_title: Option<&str>, error: &str, limit: usize) -> String {
    let start = title(given_title) + "**`ytt-cmp diff` failed, so nothing was compared.**\n\n";
    let error = fenced(&[commented(error)], limit.saturating_sub(start.len()));
    start + &error
}

fn title(text: Option<&str>) -> String {
    let is_plain =
        |character: char| !character.is_control() && !"\\`*_[]<>&#@|~$".contains(character);
    text.map(|text| format!("### {}\n\n", escaped(text, is_plain))).unwrap_or_default()
}

/// As many as fit in `room`, and the number of the other apps.
fn folds(groups: &[Group<'_>], room: usize) -> String {
    let room = room.saturating_sub(RESERVE);
    let (mut whole, mut least) = (Vec::new(), 0);
    for group in groups {
        let text = fold(group, room.max(MIN_FOLD));
        least += text.len().min(MIN_FOLD);
        if least > room {
            break;
        }
        whole.push(text);
    }
    let share = fit::equal_share(whole.iter().map(String::len), room);
    let unshown: usize = groups[whole.len()..].iter().map(Vec::len).sum();
    let cut = |(text, group): (String, &Group<'_>)| {
        if text.len() > share { fold(group, share) } else { text }
    };
    let mut out: String = whole.into_iter().zip(groups).map(cut).collect();
    if unshown > 0 {
        let apps = counted(unshown, "more app");
        out += &format!("\n{apps} did not fit here. `ytt-cmp diff` shows them all.\n");
    }
    out
}

/// At most `room` bytes, given at least [`MIN_FOLD`].
fn fold(group: &[&AppChange], room: usize) -> String {
    let first = group[0];
    let names = |room| {
        listed(group.iter().map(|app| code(&app.label) + " "), group.len(), room, "and {} more")
    };
    let (title, introduction) = match group.len() {
        1 => (names(room / 3), String::new()),
        count if first.resources.is_empty() => (format!("{count} apps"), names(room / 2) + "\n\n"),
        count => (
            format!("{count} apps alike"),
            format!("{}\n\nThe first of them:\n\n", names(room / 3)),
        ),
    };
    let mut parts: Vec<_> = first.remarks().iter().map(|remark| commented(remark)).collect();
    parts.extend(first.resources.iter().map(|resource| {
        commented(&heading(resource).replace('\n', " ")) + &printable(&resource.diff)
    }));
    let is_open = first.status <= Status::Failed && !first.was_broken;
    let summary = format!("{}: {}", first.status.word(), title.trim_end());
    details(&summary, is_open, &introduction, &parts, room)
}

fn list(summary: &str, items: &[String], room: usize) -> String {
    if items.is_empty() {
        return String::new();
    }
    let lines = items.iter().map(|item| commented(item)).collect();
    details(summary, false, "", &[lines], room)
}

fn details(
    summary: &str,
    is_open: bool,
    introduction: &str,
    parts: &[String],
    room: usize,
) -> String {
    let open = if is_open { " open" } else { "" };
    let start = format!("\n<details{open}><summary>{summary}</summary>\n\n{introduction}");
    let end = "\n</details>\n";
    [&start, &fenced(parts, room.saturating_sub(start.len() + end.len())), end].concat()
}

/// Without the `#`, a line of a message could pass for a line of the diff.
fn commented(text: &str) -> String {
    printable(text).lines().map(|line| format!("# {line}\n")).collect()
}

/// A code block of at most `room` bytes.
fn fenced(parts: &[String], room: usize) -> String {
    let fence_for = |text: &str| {
        let longest = text.split(|character| character != '`').map(str::len).max();
        "`".repeat(longest.unwrap_or(0).max(2) + 1)
    };
    let mut overhead = 0;
    loop {
        let text = fit::parts(parts, room.saturating_sub(overhead));
        let fence = fence_for(&text);
        let needed = 2 * fence.len() + "diff\n\n".len();
        if needed <= overhead || text.len() + needed <= room {
            return format!("{fence}diff\n{text}{fence}\n");
        }
        overhead = needed;
    }
}

/// As many of `items` as fit in `room`, then `more` with the number of the others for its `{}`.
fn listed(items: impl Iterator<Item = String>, count: usize, room: usize, more: &str) -> String {
    let mut out = String::new();
    for (at, item) in items.enumerate() {
        if out.len() + item.len() > room {
            return out + &more.replace("{}", &(count - at).to_string());
        }
        out += &item;
    }
    out
}

fn code(text: &str) -> String {
    let is_plain = |character: char| character.is_alphanumeric() || " -./".contains(character);
    format!("<code>{}</code>", escaped(text, is_plain))
}

fn escaped(text: &str, is_plain: impl Fn(char) -> bool) -> String {
    let escape = |character: char| match is_plain(character) {
        true => character.to_string(),
        false => format!("&#{};", u32::from(character)),
    };
    printable(text).chars().take(MAX_NAME_CHARACTERS).map(escape).collect()
}
