//! A unified diff of two YAML texts.

use similar::DiffTag;

use super::alignment;
use crate::argocd::settings::DiffSettings;

/// A heading is repeated for each hunk, so a longer one would multiply the report's size.
const MAX_HEADING_BYTES: usize = 1000;

#[derive(Default)]
pub(super) struct Hunks {
    pub text: String,
    pub added_lines: usize,
    pub removed_lines: usize,
    pub ignored_lines: usize,
}

/// A line of the diff, by its number in the old text, or in the new one if it is added.
#[derive(Clone, Copy)]
enum Row {
    Equal(usize),
    Removed(usize),
    Added(usize),
}

impl Hunks {
    /// Without a `heading`, a hunk is headed by the keys that lead to its first change. Line numbers
    /// would refer to no file, and would make alike changes of two apps differ.
    pub fn add(&mut self, old: &str, new: &str, heading: Option<&str>, settings: &DiffSettings) {
        let [old, new] = [old, new].map(|text| text.split_terminator('\n').collect::<Vec<_>>());
        let [mut old_outline, mut new_outline] =
            [&old, &new].map(|lines| Outline { lines, read: 0, open: Vec::new() });
        let rows = self.rows(&old, &new, settings);
        let changes: Vec<_> =
            (0..rows.len()).filter(|at| !matches!(rows[*at], Row::Equal(_))).collect();
        let context = settings.context.min(rows.len());
        for hunk in changes.chunk_by(|before, after| after - before - 1 <= 2 * context) {
            let (first, last) = (hunk[0], hunk[hunk.len() - 1]);
            let place = match (heading, rows[first]) {
                (Some(heading), _) => Some(heading.to_owned()),
                _ if old.is_empty() || new.is_empty() => None,
                (_, Row::Added(at)) => Some(new_outline.keys_above(at)),
                (_, Row::Removed(at) | Row::Equal(at)) => Some(old_outline.keys_above(at)),
            };
            if let Some(place) = place {
                self.text.extend(["@@ ", if place.is_empty() { "." } else { &place }, " @@\n"]);
            }
            for row in &rows[first.saturating_sub(context)..rows.len().min(last + context + 1)] {
                self.text.extend(match *row {
                    Row::Equal(at) => [" ", old[at], "\n"],
                    Row::Removed(at) => ["-", old[at], "\n"],
                    Row::Added(at) => ["+", new[at], "\n"],
                });
            }
        }
    }

    /// All but the changed lines that `--ignore` matches. Counts the changed lines.
    fn rows(&mut self, old: &[&str], new: &[&str], settings: &DiffSettings) -> Vec<Row> {
        let is_shown = |line| !settings.ignore.iter().any(|pattern| pattern.is_match(line));
        let mut rows = Vec::new();
        for (tag, before, after) in
            alignment::operations(old, new).iter().map(similar::DiffOp::as_tag_tuple)
        {
            if tag == DiffTag::Equal {
                rows.extend(before.map(Row::Equal));
                continue;
            }
            let (start, changed) = (rows.len(), before.len() + after.len());
            rows.extend(before.filter(|at| is_shown(old[*at])).map(Row::Removed));
            let middle = rows.len();
            rows.extend(after.filter(|at| is_shown(new[*at])).map(Row::Added));
            self.removed_lines += middle - start;
            self.added_lines += rows.len() - middle;
            self.ignored_lines += changed - (rows.len() - start);
        }
        rows
    }
}

/// Follows the nesting of a text from its start to its end.
struct Outline<'a> {
    lines: &'a [&'a str],
    read: usize,
    /// The indentation and the key, if any, of each line that may hold the next one.
    open: Vec<(usize, Option<&'a str>)>,
}

impl Outline<'_> {
    /// The keys of the maps that hold a line, joined by dots. Ask for lines in their order.
    fn keys_above(&mut self, at: usize) -> String {
        let indentation = |line: &str| line.len() - line.trim_start_matches([' ', '-']).len();
        for line in self.lines[self.read..at].iter().filter(|line| !line.trim().is_empty()) {
            let depth = indentation(line);
            self.open.truncate(self.open.partition_point(|(outer, _)| *outer < depth));
            let opener = line[depth..].trim_end_matches(['|', '+', '-', '2', ' ']);
            self.open.push((depth, opener.strip_suffix(':')));
        }
        self.read = at;
        let depth = indentation(self.lines[at]);
        let holders = self.open.iter().take_while(|(outer, _)| *outer < depth);
        let mut bytes = 0;
        let keys = holders.filter_map(|(_, key)| *key).take_while(|key| {
            bytes += key.len() + 1;
            bytes <= MAX_HEADING_BYTES
        });
        keys.collect::<Vec<_>>().join(".")
    }
}
