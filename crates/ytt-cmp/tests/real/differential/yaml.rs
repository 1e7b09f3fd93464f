//! Documents in every layout: as written, with slips of the pen, and with annotations.

use fastrand::Rng;

use super::{Case, Mismatch, compare, one_in, pick, scalars};

#[test]
fn yaml_documents() {
    compare("YAML documents", |rng| Case::file(stream(rng, false)), is_listed);
}

#[test]
fn yaml_documents_with_slips() {
    compare("YAML documents with slips", with_slips, is_listed);
}

#[test]
fn yaml_templates() {
    compare("YAML templates", |rng| Case::file(stream(rng, true)), is_listed);
}

pub fn is_listed(mismatch: &Mismatch) -> bool {
    let text = &mismatch.case.0[0].1;
    if let Err(error) = &mismatch.ours {
        return error.contains("':' indicator") && [":]", ":}"].iter().any(|it| error.contains(it));
    }
    let Some(error) = mismatch.refusal() else {
        // ytt prints its own fields for the items of an array that is part of a key.
        let has_fields = |text: &str| text.contains("? ") && text.contains("  line: ");
        return mismatch.ytt.as_deref().is_ok_and(has_fields);
    };
    let overrides_merged_key = error.contains("not be specified again") && text.contains("<<");
    let is_header = |line: &str| line.trim_start().starts_with(['|', '>']);
    let has_outdented_header =
        error.contains("did not find expected") && text.lines().any(is_header);
    overrides_merged_key
        || has_outdented_header
        || (error.contains("Unmarshaling YAML") && is_yaml_1_2(text))
}

/// Overlooks the habits that only ytt allows, which may share a file with what it refuses.
fn is_yaml_1_2(text: &str) -> bool {
    const HABITS: &[(&str, &str)] = &[
        ("\\'", "''"),
        (":]", "x]"),
        (":}", "x}"),
        (":,", "x,"),
        ("-]", "x]"),
        ("-}", "x}"),
        ("-,", "x,"),
        ("\"#", "\" #"),
        ("'#", "' #"),
        ("]#", "] #"),
        ("}#", "} #"),
        ("[#", "[ #"),
        ("{#", "{ #"),
        (",#", ", #"),
        (">#", "> #"),
        ("|#", "| #"),
        ("!#!", "!x"),
    ];
    let progress = |text: &str| {
        granit_parser::Parser::new_from_str(text).position(|it| it.is_err()).unwrap_or(usize::MAX)
    };
    let mut best = text.to_owned();
    for (habit, standard) in HABITS.iter().chain(HABITS) {
        let changed = best.replace(habit, standard);
        if progress(&changed) >= progress(&best) {
            best = changed;
        }
    }
    progress(&best) == usize::MAX
}

fn with_slips(rng: &mut Rng) -> Case {
    let mut text: Vec<char> = stream(rng, false).chars().collect();
    for _ in 0..rng.u8(1..3) {
        let at = rng.usize(..=text.len());
        if at < text.len() && one_in(rng, 3) {
            text.remove(at);
        } else {
            text.insert(at, pick(rng, b"   \n\n\t#:-?,[]{}&*!|>'\"\\%x").into());
        }
    }
    Case::file(text.into_iter().collect())
}

fn stream(rng: &mut Rng, is_template: bool) -> String {
    let mut writer = Writer { rng, is_template, text: String::new(), anchors: Vec::new(), keys: 0 };
    for index in 0..pick(writer.rng, &[1, 1, 1, 2, 3]) {
        writer.anchors.clear();
        if index > 0 || writer.rng.bool() {
            writer.before_item(0);
            writer.text.push_str("---");
            writer.value(None, 3);
        } else {
            writer.block(0, 3, false);
        }
    }
    let Writer { rng, text, .. } = writer;
    match rng.u8(..12) {
        // This also sends the file to the general reader.
        0..4 => text + "...\n",
        4 => text.replace('\n', "\r\n"),
        5 => text.trim_end().into(),
        _ => text,
    }
}

struct Writer<'a> {
    rng: &'a mut Rng,
    is_template: bool,
    text: String,
    /// For each anchor, named by its index, whether it is a map.
    anchors: Vec<bool>,
    keys: u32,
}

impl Writer<'_> {
    fn add(&mut self, choices: &[&str]) {
        self.text.push_str(pick(self.rng, choices));
    }

    fn pad(&mut self, indent: usize) {
        self.text.push_str(&" ".repeat(indent));
    }

    fn end_line(&mut self) {
        self.add(&["\n", "\n", "\n", "\n", "\n", "\n", " \n", " #! note\n", "\n\n"]);
        if one_in(self.rng, 40) {
            self.text.insert(self.text.len() - 1, '\t');
        }
    }

    /// Writes what goes above an item, and returns whether `#@ end` must follow the item.
    fn before_item(&mut self, indent: usize) -> bool {
        if one_in(self.rng, 10) {
            let indent = self.rng.usize(..indent + 3);
            self.pad(indent);
            self.text.push_str("#! note\n");
        }
        if !self.is_template || !one_in(self.rng, 5) {
            return false;
        }
        let short =
            ["#@ if/end True:", "#@ if/end False:", "#@ for/end i in range(1):", "#@ x = 1"];
        let long = ["#@ if True:", "#@ if False:", "#@ for i in range(1):"];
        let needs_end = indent > 0 && self.rng.bool();
        self.pad(indent);
        self.add(if needs_end { &long } else { &short });
        self.text.push('\n');
        needs_end
    }

    /// A block collection. With `inline`, its first item continues the line.
    fn block(&mut self, indent: usize, depth: u8, inline: bool) -> bool {
        let is_map = !one_in(self.rng, 3);
        self.items(is_map, indent, depth, inline);
        is_map
    }

    fn items(&mut self, is_map: bool, indent: usize, depth: u8, inline: bool) {
        for index in 0..self.rng.u8(1..4) {
            let mut needs_end = false;
            if index > 0 || !inline {
                needs_end = self.before_item(indent);
                self.pad(indent);
            }
            let merged = self.anchors.iter().position(|&is_map| is_map);
            if !is_map {
                self.text.push('-');
                self.item_value(indent, depth);
            } else if let Some(anchor) = merged.filter(|_| one_in(self.rng, 4)) {
                self.text.push_str(&format!("<<: *a{anchor}\n"));
            } else if one_in(self.rng, 40) {
                self.text.push_str("? ");
                self.key();
                self.end_line();
                self.pad(indent);
                self.text.push(':');
                self.item_value(indent, depth);
            } else {
                self.key();
                self.add(&[":", ":", ":", ":", " :"]);
                self.map_value(indent, depth);
            }
            if needs_end {
                self.text.push_str("#@ end\n");
            }
        }
    }

    fn key(&mut self) {
        self.keys += 1;
        if one_in(self.rng, 8) {
            return self
                .add(&["y", "1", "1.0", "~", "'a b'", "\"\"", "a:b", "-a", "é", "k1", "k2"]);
        }
        self.text.push_str(&format!("k{}", self.keys));
    }

    fn item_value(&mut self, indent: usize, depth: u8) {
        if depth > 0 && one_in(self.rng, 3) {
            let gap = self.rng.usize(1..3);
            self.pad(gap);
            self.block(indent + 1 + gap, depth - 1, true);
        } else {
            self.value(Some(indent), depth);
        }
    }

    fn map_value(&mut self, indent: usize, depth: u8) {
        if depth > 0 && one_in(self.rng, 8) {
            self.end_line();
            self.items(false, indent, depth - 1, false);
        } else {
            self.value(Some(indent), depth);
        }
    }

    /// What follows `key:`, `-` or `---`, to the end of its last line.
    fn value(&mut self, parent: Option<usize>, depth: u8) {
        let inner = parent.map_or(0, |indent| indent + self.rng.usize(1..4));
        if !self.anchors.is_empty() && one_in(self.rng, 6) {
            self.text.push_str(&format!(" *a{}", self.rng.usize(..self.anchors.len())));
            return self.end_line();
        }
        let anchor_at = self.text.len();
        if one_in(self.rng, 40) {
            self.add(&[" !x", " !!str", " !<tag:x>", " !"]);
        }
        let mut is_map = false;
        match self.rng.u8(..12) {
            0..4 if depth > 0 => {
                self.end_line();
                is_map = self.block(inner, depth - 1, false);
            }
            4 => self.block_scalar(parent.unwrap_or(0)),
            5 => self.end_line(),
            6 | 7 => {
                self.text.push(' ');
                self.flow(inner, 2);
                self.end_line();
            }
            8 | 9 if self.is_template => {
                self.add(&[
                    " #@ 1 + 1\n",
                    " #@ 'a'\n",
                    " #@ [1, {}]\n",
                    " #@ {'b': None}\n",
                    " #@ []\n",
                ]);
            }
            _ => {
                self.text.push(' ');
                self.scalar(inner, false);
                self.end_line();
            }
        }
        if one_in(self.rng, 6) {
            self.text.insert_str(anchor_at, &format!(" &a{}", self.anchors.len()));
            self.anchors.push(is_map);
        }
    }

    fn scalar(&mut self, indent: usize, in_flow: bool) {
        let (quote, words): (_, &[&str]) = match self.rng.u8(..8) {
            0 => return self.text.push_str(&scalars::quoted(&scalars::string(self.rng))),
            1 => return self.text.push_str(&scalars::typed(self.rng)),
            2 => ("'", &["a", "''", "\"", "\\n", " ", "#", ": ", "\t", "é"]),
            3 => {
                ("\"", &["a", "'", "\\\"", "\\n", "\\ ", "\\'", "\\\n ", " ", "#", "\\x41", "\\e"])
            }
            _ if in_flow => ("", &["a", "b c", "a:b", "x#y", "-1", "no", "é", "a'"]),
            _ => ("", &["a", "b c", "a:b", "x#y", "-1", "no", "é", "a, [b]", "?x", ":y", "a\tb"]),
        };
        self.text.push_str(quote);
        for index in 0..pick(self.rng, &[1, 1, 1, 2, 3]) {
            if index > 0 && self.rng.bool() {
                self.add(&["\n", "\n", " \n", "\n\n", "\n \n\n"]);
                self.pad(indent + 1);
            }
            self.add(words);
        }
        self.text.push_str(quote);
    }

    fn block_scalar(&mut self, parent: usize) {
        let step = self.rng.usize(1..4);
        self.add(&[" |", " >"]);
        self.add(&["", "", "-", "+"]);
        let states_step = one_in(self.rng, 5);
        if states_step {
            self.text.push_str(&step.to_string());
        }
        self.add(&["\n", "\n", "\n", " #@ 1\n", "\n\n"]);
        for index in 0..self.rng.u8(..5) {
            self.pad(parent + step);
            if index == 0 && !states_step {
                self.text.push_str("first\n");
            } else {
                self.add(&[
                    "a b\n", "a\n", "\n", "  c\n", "#@ d\n", "e: f \n", "\tg\n", " \n", "h\n\n",
                ]);
            }
        }
    }

    fn flow(&mut self, indent: usize, depth: u8) {
        let is_map = self.rng.bool();
        self.text.push(if is_map { '{' } else { '[' });
        let count = self.rng.u8(..4);
        for index in 0..count {
            self.flow_gap(indent);
            if is_map || one_in(self.rng, 15) {
                self.key();
                self.text.push_str(": ");
            }
            match self.rng.u8(..8) {
                0 | 1 if depth > 0 => self.flow(indent, depth - 1),
                2 if !self.anchors.is_empty() => self.text.push_str("*a0"),
                3 if is_map => {}
                _ => self.scalar(indent, true),
            }
            if index + 1 < count || one_in(self.rng, 8) {
                self.text.push(',');
            }
        }
        self.flow_gap(indent);
        self.text.push(if is_map { '}' } else { ']' });
    }

    fn flow_gap(&mut self, indent: usize) {
        if !one_in(self.rng, 5) {
            return self.add(&["", " "]);
        }
        if self.is_template && one_in(self.rng, 4) {
            self.text.push_str(" #@ 7\n");
        } else {
            self.end_line();
        }
        let indent = self.rng.usize(..indent + 3);
        self.pad(indent);
    }
}
