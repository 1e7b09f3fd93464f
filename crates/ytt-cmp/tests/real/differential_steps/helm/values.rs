//! Values that YAML readers disagree on, saved as editors save them.

use fastrand::Rng;

use super::super::{one_in, pick};

#[rustfmt::skip]
const SCALARS: &[&str] = &[
    "yes", "No", "on", "OFF", "y", "n", "~", "null", "Null", "", "true", "False", "'yes'", "\"on\"",
    "0", "-0", "007", "08", "0o17", "0x1F", "0b101", "1_000", "+12", "1:30", "12345678901",
    "9007199254740993", "18446744073709551615", "123456789012345678901234", "1.10", "1.0", "1e3",
    "1.5e-7", "1E+21", ".5", "5.", "-0.0", "0.1234567890123456789", "1234e567", "'1.10'", "\"007\"",
    "'1e3'", "'0o17'", "'1_000'", "'1:30'", "'~'", "''", "2026-01-02", "2026-01-02T03:04:05Z",
    "'2026-01-02'", "1.2.3", "=", "'<<'", "a b", "a#b", "'a: b'", "' padded '", "$HOME", "'${A}'",
    "\"tab\\there\"", "\"two\\nlines\\n\"", "\" lead\\n\\n\"", "\"\\u00e9\\U0001F600\"", "é",
    "\"\\u2028\\x85\"", "\"\\e[0m\"", "'{{ x }}'", "'#@ text'", "<a&b>", "!!str 12", "!!float 1",
    "!!int '3'", "!!binary aGk=", "[]", "{}", "[a, 1.0, no, ~]", "{a: on, 1: 2}",
];
const KEYS: &[&str] =
    &["a", "b", "c", "a", "b", "on", "n", "'y'", "1", "1.10", "0x10", "a.b", "two words", "é"];
const BLOCKS: &[&str] = &["|", "|-", "|+", ">", ">-"];

/// A block map, with `keys` among its own.
pub fn map(rng: &mut Rng, keys: &[&str], indent: usize) -> String {
    let (margin, mut text) = (" ".repeat(indent), String::new());
    let mut used = Vec::new();
    for _ in 0..rng.usize(1..6) {
        let key =
            if !keys.is_empty() && one_in(rng, 3) { pick(rng, keys) } else { pick(rng, KEYS) };
        if used.contains(&key) && !one_in(rng, 4) {
            continue;
        }
        used.push(key);
        let value = match rng.u8(..12) {
            _ if keys.contains(&key) => format!("\n{}", map(rng, &[], indent + 2)),
            0 | 1 if indent < 8 => format!("\n{}", map(rng, &[], indent + 2)),
            2 => (0..3).fold("\n".into(), |text, _| format!("{text}{margin}- {}\n", scalar(rng))),
            3 => format!(" {}\n{margin}  one # two\n\n{margin}   three\n\n", pick(rng, BLOCKS)),
            4 => format!(
                " {{x: &it {{p: {}, q: 1}}, z: {{<<: *it, q: 2}}}}\n",
                pick(rng, &SCALARS[..9])
            ),
            _ => format!(" {}\n", scalar(rng)),
        };
        text += &format!("{margin}{key}:{value}");
    }
    text
}

pub fn scalar(rng: &mut Rng) -> &'static str {
    pick(rng, SCALARS)
}

pub fn saved(rng: &mut Rng, text: &str) -> String {
    match rng.u8(..12) {
        0 => format!("\u{feff}{text}"),
        1 => text.replace('\n', "\r\n"),
        2 => format!("---\n{text}---\n"),
        3 => format!("# A comment.\n---\n{text}...\n"),
        _ => text.to_owned(),
    }
}
