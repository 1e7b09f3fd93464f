//! Scalars near the borders between types and between printed styles.

use fastrand::Rng;

use super::{Case, compare, one_in, pick, yaml};

#[test]
fn yaml_scalars() {
    compare("YAML scalars", case, yaml::is_listed);
}

fn case(rng: &mut Rng) -> Case {
    let text = match rng.u8(..4) {
        0 | 1 => typed(rng),
        _ => string(rng),
    };
    let tags =
        ["!!str", "!!int", "!!float", "!!bool", "!!null", "!!binary", "!!timestamp", "!", "!x"];
    let is_bare = text.bytes().all(|byte| byte.is_ascii_graphic()) && text.len() < 200;
    let mut scalar = if is_bare && rng.bool() { text } else { quoted(&text) };
    if one_in(rng, 20) {
        scalar = format!("{} {scalar}", pick(rng, &tags));
    } else if one_in(rng, 40) {
        let groups: String =
            (0..rng.u8(..40)).map(|_| pick(rng, &["/+8A", "YWJj", "gICA"])).collect();
        scalar = format!("!!binary {groups}{}", pick(rng, &["", "/w==", "YQ==", "/x=="]));
    }
    let layouts =
        ["--- $\n", "a: $\n", "- $\n- b\n", "? $\n: [1]\n", "a:\n  b:\n  - $: $\n    c: 1\n"];
    Case::file(pick(rng, &layouts).replace('$', &scalar))
}

/// Text that is, or nearly is, a number, a date, a boolean or null.
pub fn typed(rng: &mut Rng) -> String {
    const WORDS: &[&str] = &[
        "y",
        "Y",
        "n",
        "yes",
        "NO",
        "nO",
        "on",
        "Off",
        "true",
        "False",
        "TRUE",
        "tRUE",
        "~",
        "null",
        "Null",
        "NULL",
        "nil",
        ".inf",
        "-.Inf",
        "+.INF",
        ".nan",
        ".NaN",
        "-.nan",
        "inf",
        "NaN",
        "=",
        "<<",
        "9223372036854775807",
        "9223372036854775808",
        "-9223372036854775808",
        "-9223372036854775809",
        "18446744073709551615",
        "18446744073709551616",
        "1e400",
        "4.9e-324",
        "+18446744073709551615",
        "0xFFFFFFFFFFFFFFFF",
        "-0.0",
        "0x1p-2",
    ];
    const PIECES: &[&str] = &[
        "0", "1", "7", "8", "9", "00", "12", "59", "60", "000", "123456", ".", ".", "-", "+", "_",
        "e", "E", "e-", "e+", "0x", "0o", "0b", "0X", "0B", "f", ":", ":3",
    ];
    match rng.u8(..8) {
        0 => pick(rng, WORDS).into(),
        1 => format!("{:e}", f64::from_bits(rng.u64(..))),
        2 => format!("{:?}", f64::from(rng.i32(-9999..9999)) * 10_f64.powi(rng.i32(-12..24))),
        3 => {
            let parts: [&[&str]; 7] = [
                &["2024-", "1900-", "2000-", "0000-", "202-"],
                &["1-", "02-", "2-", "12-", "13-", "00-"],
                &["1", "09", "29", "30", "31", "0"],
                &["T", "t", " ", "  "],
                &["1:2:3", "23:59:59", "24:00:00", "10:60:00", "10:00:60", "10:00"],
                &["", "", ".5", ",25", ".1234567891", "."],
                &["", "Z", "Z", "z", "+01:00", "-24:60", "+25:00", "+1", " -5"],
            ];
            let count = pick(rng, &[3, 7, 7]);
            parts[..count].iter().map(|choices| pick(rng, choices)).collect()
        }
        _ => (0..rng.u8(1..6)).map(|_| pick(rng, PIECES)).collect(),
    }
}

pub fn string(rng: &mut Rng) -> String {
    const COMMON: &[&str] = &["a", "b c", " ", " ", "\n", "\n", ":", "#", "-", "'", "1"];
    const RARE: &[&str] = &[
        "\t", "\r", "\0", "\u{7}", "\u{1b}", "\u{7f}", "\u{85}", "\u{9f}", "\u{a0}", "é",
        "\u{2028}", "\u{2029}", "\u{d7ff}", "\u{e000}", "\u{feff}", "\u{fffd}", "\u{ffff}", "😀",
        "---", "...", "?", ",", "[", "]", "{", "}", "&", "*", "!", "|", ">", "\"", "%", "@", "`",
        "\\", "<<",
    ];
    let piece = |rng: &mut Rng| match rng.u8(..60) {
        0 => "word ".repeat(rng.usize(20..30)) + "x",
        1 => "k".repeat(rng.usize(124..130)),
        2..20 => pick(rng, RARE).into(),
        _ => pick(rng, COMMON).into(),
    };
    (0..rng.u8(..6)).map(|_| piece(rng)).collect()
}

/// In double quotes, as ASCII.
pub fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|character| match character {
        ' '..='~' if !matches!(character, '"' | '\\') => character.to_string(),
        _ => format!("\\U{:08X}", u32::from(character)),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
