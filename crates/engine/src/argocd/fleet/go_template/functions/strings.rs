//! Functions of strings and paths.

use std::collections::BTreeSet;

use super::super::values::{MEMBER_BYTES, VALUE_BYTES, Value, list, string, text};
use super::super::{MAX_BYTES, too_large};
use super::language::printf;
use super::{Call, Function, MANY, Result, unsupported};
use crate::argocd::fleet::names::normalize;
use crate::repository::path::clean;

pub(super) const FUNCTIONS: &[Function] = &[
    ("toString", 1..=1, |call| Ok(string(text(call.any(0))))),
    ("lower", 1..=1, |call| Ok(string(recased(call.text(0)?, char::to_lowercase)))),
    ("upper", 1..=1, |call| Ok(string(recased(call.text(0)?, char::to_uppercase)))),
    ("title", 1..=1, |call| title(call.text(0)?)),
    ("kebabcase", 1..=1, |call| separated(call.text(0)?, '-')),
    ("snakecase", 1..=1, |call| separated(call.text(0)?, '_')),
    ("camelcase", 1..=1, |call| camel_case(call.text(0)?)),
    ("trim", 1..=1, |call| Ok(string(call.text(0)?.trim()))),
    ("trimAll trimall", 2..=2, |call| {
        let cut: BTreeSet<_> = call.text(0)?.chars().collect();
        Ok(string(call.text(1)?.trim_matches(|character| cut.contains(&character))))
    }),
    ("trimPrefix", 2..=2, |call| {
        Ok(string(call.text(1)?.strip_prefix(call.text(0)?).unwrap_or(call.text(1)?)))
    }),
    ("trimSuffix", 2..=2, |call| {
        Ok(string(call.text(1)?.strip_suffix(call.text(0)?).unwrap_or(call.text(1)?)))
    }),
    ("nospace", 1..=1, |call| Ok(string(ascii(call.text(0)?)?.replace(char::is_whitespace, "")))),
    ("contains", 2..=2, |call| Ok(Value::Bool(call.text(1)?.contains(call.text(0)?)))),
    ("hasPrefix", 2..=2, |call| Ok(Value::Bool(call.text(1)?.starts_with(call.text(0)?)))),
    ("hasSuffix", 2..=2, |call| Ok(Value::Bool(call.text(1)?.ends_with(call.text(0)?)))),
    ("replace", 3..=3, |call| {
        let (old, new, text) = (call.text(0)?, call.text(1)?, call.text(2)?);
        fits(text.matches(old).count() as i64, new.len())?;
        Ok(string(text.replace(old, new)))
    }),
    ("repeat", 2..=2, |call| {
        Ok(string(call.text(1)?.repeat(fits(call.int(0)?, call.text(1)?.len())?)))
    }),
    ("trunc", 2..=2, |call| {
        let (count, length) = (call.int(0)?, call.text(1)?.len() as i64);
        let (start, end) =
            if count < 0 { ((length + count).max(0), length) } else { (0, count.min(length)) };
        bytes_between(call.text(1)?, start, end)
    }),
    ("substr", 3..=3, |call| {
        let (start, end, length) = (call.int(0)?, call.int(1)?, call.text(2)?.len() as i64);
        let is_open = start >= 0 && !(0..=length).contains(&end);
        bytes_between(call.text(2)?, start.max(0), if is_open { length } else { end })
    }),
    ("abbrev", 2..=2, |call| {
        let (width, text) = (call.int(0)?, call.text(1)?);
        if width < 4 || text.len() as i64 <= width {
            return Ok(string(text));
        }
        Ok(string(format!("{}...", &ascii(text)?[..width as usize - 3])))
    }),
    ("indent", 2..=2, |call| indented(call).map(string)),
    ("nindent", 2..=2, |call| Ok(string(format!("\n{}", indented(call)?)))),
    ("quote", 0..=MANY, |call| each(call, |text| printf("%q", &[string(text)]))),
    ("squote", 0..=MANY, |call| each(call, |text| Ok(format!("'{text}'")))),
    ("cat", 0..=MANY, |call| each(call, Ok)),
    ("plural", 3..=3, |call| Ok(string(call.text(usize::from(call.int(2)? != 1))?))),
    ("splitList", 2..=2, |call| {
        Ok(list(split(call.text(1)?, call.text(0)?, -1, VALUE_BYTES)?.into_iter().map(string)))
    }),
    ("split", 2..=2, |call| numbered(call, call.text(1)?, -1)),
    ("splitn", 3..=3, |call| numbered(call, call.text(2)?, call.int(1)?)),
    ("normalize", 1..=1, |call| Ok(string(normalize(call.text(0)?)))),
    ("slugify", 1..=3, slugify),
    ("clean osClean", 1..=1, |call| Ok(string(clean(call.text(0)?)))),
    ("dir osDir", 1..=1, |call| {
        Ok(string(clean(call.text(0)?.trim_end_matches(|char| char != '/'))))
    }),
    ("base osBase", 1..=1, |call| {
        let path = call.text(0)?;
        let name = path.rsplit('/').find(|part| !part.is_empty());
        Ok(string(name.unwrap_or(if path.is_empty() { "." } else { "/" })))
    }),
    ("ext osExt", 1..=1, |call| {
        let name = call.text(0)?.rsplit('/').next().unwrap_or_default();
        Ok(string(name.rfind('.').map_or("", |dot| &name[dot..])))
    }),
    ("isAbs osIsAbs", 1..=1, |call| Ok(Value::Bool(call.text(0)?.starts_with('/')))),
];

/// `count`, if that many copies of `size` bytes are within the limit.
pub(super) fn fits(count: i64, size: usize) -> Result<usize> {
    let count = usize::try_from(count).map_err(|_| "the count is negative")?;
    if count.saturating_mul(size) > MAX_BYTES { Err(too_large()) } else { Ok(count) }
}

fn ascii(text: &str) -> Result<&str> {
    if text.is_ascii() { Ok(text) } else { unsupported("text that is not ASCII") }
}

/// Go maps each character to one character, so `ß` has no upper case.
fn recased<I: ExactSizeIterator<Item = char>>(text: &str, convert: fn(char) -> I) -> String {
    let one = |character| match (character, convert(character)) {
        (_, mut converted) if converted.len() == 1 || character == 'İ' => converted.next(),
        _ => Some(character),
    };
    text.chars().filter_map(one).collect()
}

fn title(text: &str) -> Result<Value> {
    let is_separator = |char: char| {
        char.is_whitespace() || char.is_ascii() && !char.is_ascii_alphanumeric() && char != '_'
    };
    let words = text.split_inclusive(is_separator).map(|word| {
        let (first, rest) = word.split_at(word.ceil_char_boundary(1));
        recased(first, char::to_uppercase) + rest
    });
    Ok(string(words.collect::<String>()))
}

/// `myHTTPServer` becomes `my-http-server`. Sprig's rules around digits are intricate, so digits are
/// supported only where they end a word or stand alone.
fn separated(text: &str, separator: char) -> Result<Value> {
    let characters: Vec<char> = ascii(text)?.chars().collect();
    let is_separator = |char: char| char == '-' || char == '_' || char.is_whitespace();
    let mut out = String::new();
    for (at, &this) in characters.iter().enumerate() {
        let before = at.checked_sub(1).map_or('-', |at| characters[at]);
        let after = characters.get(at + 1).copied().unwrap_or('-');
        let is_plain = this.is_ascii_alphanumeric() || is_separator(this) || "./:".contains(this);
        if !is_plain || this.is_ascii_digit() && after.is_ascii_alphabetic() {
            return unsupported(&format!("text with {this}{after} in it"));
        }
        let starts_word = before.is_ascii_lowercase()
            || before.is_ascii_uppercase() && after.is_ascii_lowercase();
        if this.is_ascii_uppercase() && starts_word {
            out.push(separator);
        }
        out.push(if is_separator(this) { separator } else { this.to_ascii_lowercase() });
    }
    Ok(string(out))
}

fn camel_case(text: &str) -> Result<Value> {
    let is_plain = |word: &&str| {
        !word.is_empty()
            && word.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
    };
    let words: Vec<_> = text.split(['-', '_', ' ']).collect();
    if !words.iter().all(is_plain) {
        return unsupported("anything but lower-case words with one separator between them");
    }
    Ok(string(words.iter().map(|word| word[..1].to_uppercase() + &word[1..]).collect::<String>()))
}

fn bytes_between(text: &str, start: i64, end: i64) -> Result<Value> {
    let part = usize::try_from(end).ok().and_then(|end| text.get(start as usize..end));
    part.map(string).ok_or(format!("[{start}:{end}] is out of range, or splits a character"))
}

fn indented(call: &Call<'_>) -> Result<String> {
    let text = call.text(1)?;
    let pad = " ".repeat(fits(call.int(0)?, text.matches('\n').count() + 1)?);
    Ok(format!("{pad}{}", text.replace('\n', &format!("\n{pad}"))))
}

/// The arguments that are not nil, each through `convert`, with spaces between them.
fn each(call: &Call<'_>, convert: fn(String) -> Result<String>) -> Result<Value> {
    let present = call.arguments.iter().filter(|value| !matches!(value, Value::Nil));
    Ok(string(present.map(|value| convert(text(value))).collect::<Result<Vec<_>>>()?.join(" ")))
}

/// Go's `strings.SplitN`. A negative `most` is no limit, and an empty separator gives characters.
/// Each part will take `part_bytes` beside its text.
fn split<'a>(text: &'a str, separator: &str, most: i64, part_bytes: usize) -> Result<Vec<&'a str>> {
    let most = usize::try_from(most).unwrap_or(usize::MAX).min(MAX_BYTES / part_bytes + 1);
    let parts: Vec<_> = match separator {
        "" => text.splitn(most + 1, "").filter(|part| !part.is_empty()).take(most).collect(),
        _ => text.splitn(most, separator).collect(),
    };
    fits(parts.len() as i64, part_bytes).map(|_| parts)
}

fn numbered(call: &Call<'_>, text: &str, most: i64) -> Result<Value> {
    let parts = split(text, call.text(0)?, most, MEMBER_BYTES)?.into_iter().enumerate();
    Ok(call.runtime.maps.of_strings(parts.map(|(at, part)| (format!("_{at}"), part))))
}

/// `slugify [LENGTH [BY_WORDS]] TEXT`.
fn slugify(call: &Call<'_>) -> Result<Value> {
    let last = call.arguments.len() - 1;
    let length = if last > 0 { call.int(0)? } else { 50 };
    let by_words = last < 2 || call.flag(1)?;
    let name = normalize(call.text(last)?);
    let limit = usize::try_from(length).ok().filter(|length| *length > 0).unwrap_or(usize::MAX);
    let slug = |text: &str| {
        text.split(['-', '.']).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
    };
    if !by_words {
        return Ok(string(slug(&name[..limit.min(name.len())])));
    }
    let slug = slug(&name);
    if slug.len() <= limit {
        return Ok(string(slug));
    }
    Ok(string(&slug[..slug[..=limit].rfind('-').unwrap_or(limit)]))
}
