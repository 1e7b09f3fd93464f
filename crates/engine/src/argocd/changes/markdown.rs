//! The report as a comment on a pull request: a summary, then a fold for each group of apps.
//!
//! Text from the repository stands only in `<code>` with its punctuation escaped, or in a fence
//! that it cannot close. So it never becomes a link, a mention or a tag.

use super::report::{AppChange, Report, Status, counted, heading, object_name};
use crate::diagnostics::printable;

const MAX_NAME_CHARACTERS: usize = 120;
/// The least room that a fold is worth showing in.
const MIN_FOLD: usize = 800;
/// Kept for the sentences that say what was left out.
const RESERVE: usize = 200;

pub fn write(report: &Report, limit: usize) -> String {
    let mut out = format!("**{}**\n", report.summary());
    let pruned = report.pruned();
    if !pruned.is_empty() {
        let items = pruned
            .iter()
            .map(|(app, it)| format!("- {} of {}\n", code(&object_name(it)), code(&app.name)));
        out +=
            &format!("\n> [!WARNING]\n> {} would be pruned.\n\n", counted(pruned.len(), "object"));
        out += &listed(items, pruned.len(), limit / 8, "- and {} more\n");
    }
    let groups = report.groups();
    let mut left = limit.saturating_sub(out.len() + RESERVE);
    let shown = groups.len().min(left / MIN_FOLD);
    // The small folds take what they need, and the large ones share the rest equally.
    let mut folds: Vec<_> = groups[..shown].iter().map(|group| fold(group, limit)).collect();
    let shown_whole = folds.iter().map(String::len).sum::<usize>() <= left;
    let mut by_size: Vec<_> = (0..shown).collect();
    by_size.sort_by_key(|at| folds[*at].len());
    for (done, at) in by_size.into_iter().enumerate().filter(|_| !shown_whole) {
        let share = left / (shown - done);
        if folds[at].len() > share {
            folds[at] = fold(&groups[at], share);
        }
        left = left.saturating_sub(folds[at].len());
    }
    out.extend(folds);
    let mut unshown = 0;
    for group in &groups[shown..] {
        match Some(fold(group, MIN_FOLD))
            .filter(|it| unshown == 0 && out.len() + it.len() + RESERVE <= limit)
        {
            Some(fold) => out += &fold,
            None => unshown += group.len(),
        }
    }
    if unshown > 0 {
        out += &format!(
            "\n{} did not fit here. `ytt-cmp diff` shows them all.\n",
            counted(unshown, "more app")
        );
    }
    out
}

/// At most `room` bytes, given at least [`MIN_FOLD`].
fn fold(group: &[&AppChange], room: usize) -> String {
    let first = group[0];
    let names = |room| {
        listed(group.iter().map(|app| code(&app.name) + " "), group.len(), room, "and {} more")
    };
    let (title, introduction) = match group.len() {
        1 => (names(room / 3), String::new()),
        count if first.resources.is_empty() => (format!("{count} apps"), names(room / 2) + "\n\n"),
        count => (
            format!("{count} apps alike"),
            format!("{}\n\nThe first of them:\n\n", names(room / 3)),
        ),
    };
    // Without the `#`, a line of a message could pass for a line of the diff.
    let mut body: String =
        first.message.iter().flat_map(|it| it.lines()).map(|line| format!("# {line}\n")).collect();
    for resource in &first.resources {
        body.extend(["# ", &heading(resource).replace('\n', " "), "\n", &resource.diff]);
    }
    let open = if first.status == Status::Failed && !first.was_broken { " open" } else { "" };
    let start = format!(
        "\n<details{open}><summary>{}: {}</summary>\n\n{introduction}",
        first.status.word(),
        title.trim_end()
    );
    let end = "\n</details>\n";
    let body = fenced(&printable(&body), room.saturating_sub(start.len() + end.len()));
    [&start, &body, end].concat()
}

/// `text` as a code block of at most `room` bytes, cut after a line if need be.
fn fenced(text: &str, room: usize) -> String {
    let fence_for = |text: &str| {
        "`".repeat(text.split(|it| it != '`').map(str::len).max().unwrap_or(0).max(2) + 1)
    };
    let overhead = |text: &str| 2 * fence_for(text).len() + "diff\n\n".len();
    let (mut kept, mut note) = (text, String::new());
    if text.len() + overhead(text) > room {
        let most = &text[..text.floor_char_boundary(room)];
        let most = &text[..text.floor_char_boundary(room.saturating_sub(overhead(most) + 40))];
        kept = &most[..most.rfind('\n').map_or(0, |at| at + 1)];
        note =
            format!("# {} did not fit\n", counted(text[kept.len()..].lines().count(), "more line"));
    }
    let fence = fence_for(kept);
    format!("{fence}diff\n{kept}{note}{fence}\n")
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
    let escape = |it: char| match it.is_alphanumeric() || " -./".contains(it) {
        true => it.to_string(),
        false => format!("&#{};", u32::from(it)),
    };
    let shortened =
        printable(text).chars().take(MAX_NAME_CHARACTERS).map(escape).collect::<String>();
    format!("<code>{shortened}</code>")
}
