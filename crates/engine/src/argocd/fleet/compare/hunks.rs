//! A unified diff of two YAML texts.

use similar::DiffTag;

use super::alignment;

const CONTEXT_LINES: usize = 3;
/// A heading is repeated for each hunk, so a longer one would multiply the report's size.
const MAX_HEADING_BYTES: usize = 1000;

/// A hunk is headed by the keys that lead to its first change. Line numbers would refer to no file,
/// and would make alike changes of two apps differ.
pub(super) fn unified(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| text.split_terminator('\n').collect::<Vec<_>>());
    let [mut old_outline, mut new_outline] =
        [&old, &new].map(|lines| Outline { lines, read: 0, open: Vec::new() });
    let mut out = String::new();
    for hunk in similar::group_diff_ops(alignment::operations(&old, &new), CONTEXT_LINES) {
        let mut needs_heading = !old.is_empty() && !new.is_empty();
        let mut body = String::new();
        for (tag, before, after) in hunk.iter().map(similar::DiffOp::as_tag_tuple) {
            let mut write = |sign: &str, lines: &[&str]| {
                lines.iter().for_each(|line| body.extend([sign, *line, "\n"]));
            };
            if tag == DiffTag::Equal {
                write(" ", &old[before]);
                continue;
            }
            if std::mem::take(&mut needs_heading) {
                let place = match before.is_empty() {
                    true => new_outline.keys_above(after.start),
                    false => old_outline.keys_above(before.start),
                };
                out.extend(["@@ ", if place.is_empty() { "." } else { &place }, " @@\n"]);
            }
            write("-", &old[before]);
            write("+", &new[after]);
        }
        out += &body;
    }
    out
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
