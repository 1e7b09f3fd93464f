//! A unified diff of two YAML texts.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

const CONTEXT_LINES: usize = 3;
/// After this long, the diff is still right but may not be the shortest.
const PATIENCE: Duration = Duration::from_secs(2);

/// A hunk is headed by the keys that lead to its first change. Line numbers would refer to no file,
/// and would make alike changes of two apps differ.
pub(super) fn unified(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| text.split_terminator('\n').collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(PATIENCE).diff_slices(&old, &new);
    let mut out = String::new();
    for hunk in diff.grouped_ops(CONTEXT_LINES) {
        let changes: Vec<_> =
            hunk.iter().flat_map(|operation| diff.iter_changes(operation)).collect();
        let place =
            changes.iter().find_map(|change| match (change.old_index(), change.new_index()) {
                (Some(at), None) => Some(keys_above(&old[..=at])),
                (None, Some(at)) => Some(keys_above(&new[..=at])),
                _ => None,
            });
        if !old.is_empty() && !new.is_empty() {
            out.extend(["@@ ", &place.filter(|it| !it.is_empty()).unwrap_or(".".into()), " @@\n"]);
        }
        for change in changes {
            let sign = match change.tag() {
                ChangeTag::Equal => " ",
                ChangeTag::Delete => "-",
                ChangeTag::Insert => "+",
            };
            out.extend([sign, change.value(), "\n"]);
        }
    }
    out
}

/// The keys of the maps that hold the last line, joined by dots.
fn keys_above(lines: &[&str]) -> String {
    let content = |line: &'_ str| line.len() - line.trim_start_matches([' ', '-']).len();
    let mut depth = lines.last().map_or(0, |line| content(line));
    let mut keys = Vec::new();
    for line in lines.iter().rev().filter(|line| !line.trim().is_empty()) {
        if content(line) < depth {
            depth = content(line);
            let opener = line[depth..].trim_end_matches(['|', '+', '-', '2', ' ']);
            keys.extend(opener.strip_suffix(':'));
        }
    }
    keys.reverse();
    keys.join(".")
}
