//! Recovers values that were pasted under `>`, which joins every run of unindented lines with
//! spaces. Recovery only turns spaces back into line breaks, and only where nothing else could
//! have been written. A key that holds an unquoted space is not considered.

use std::borrow::Cow;
use std::collections::HashMap;

use crate::diagnostics::source::SourceFile;
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::encoding::without_bom;
use crate::yaml::{self, ParseOptions};

/// YAML's own limit, which keeps the search for a quoted key short.
const MAX_KEY_BYTES: usize = 1024;

/// `text` as it was before folding, or as it is if it was not folded.
pub(in crate::pipeline) fn unfold<'t>(setting: &str, text: &'t str) -> Result<Cow<'t, str>> {
    let unindented = |line: &&str| line.starts_with(|it: char| !it.is_whitespace());
    let lines: Vec<&str> = text.split('\n').collect();
    let has_neighbours = lines.windows(2).any(|pair| pair.iter().all(unindented));
    let is_header = |line: &&str| line.starts_with("#@") && words(line).contains(&"---");
    let has_folded_header = lines.iter().any(is_header);
    // Folding would have joined these two, had there been no blank line between them.
    let has_own_header = lines.windows(2).any(|it| it[0] == "#@data/values" && it[1] == "---");
    if has_own_header && !has_folded_header {
        return Ok(text.into());
    }
    let ambiguous = |number: usize, why: &str| {
        let message = format!("{setting}:{number}: the text looks folded by `>`, and {why}");
        Diagnostic::new(Code::Setting, message)
            .hint("write `value: |` in the Application, not `value: >`")
    };
    let as_written = parse(setting, text);
    if as_written.is_ok() && !has_folded_header {
        // Valid as it is, but a comment would have swallowed the lines after it.
        let is_content =
            |line: &&&str| !line.trim_start().starts_with('#') && !line.trim().is_empty();
        let starts_indented = lines.iter().find(is_content).is_some_and(|it| it.starts_with(' '));
        let mut numbered = (1..).zip(&lines).filter(|(_, line)| unindented(line));
        return match numbered
            .find(|(_, line)| comment_hides_key(line, has_neighbours, starts_indented))
        {
            Some((number, _)) => Err(ambiguous(number, "a comment may have swallowed a key")
                .hint("with `|` already, take the colon out of the comment")),
            None => Ok(text.into()),
        };
    }

    let mut out = text.as_bytes().to_vec();
    let mut start = 0;
    for (number, line) in (1..).zip(&lines) {
        if unindented(line) {
            for at in breaks(line).map_err(|why| ambiguous(number, why))? {
                out[start + at] = b'\n';
            }
        }
        start += line.len() + 1;
    }
    let out = String::from_utf8_lossy(&out).into_owned();
    match (parse(setting, &out), as_written) {
        (Ok(false), _) => Ok(out.into()),
        (Ok(true), Err(error)) | (Err(error), _) if out == text => Err(error),
        (Ok(true), _) => Err(ambiguous(1, "unfolding it would repeat a key")),
        (Err(error), _) => Err(error.hint("if the text is under `value: >`, write `value: |`")),
    }
}

/// Refuses `text` if a comment holds a top-level key of one of `defaults`, which `text` does not set.
/// Valid YAML may have come from `>` too, and only the app's own keys tell such a comment from prose.
pub(in crate::pipeline) fn refuse_swallowed_keys<'d>(
    setting: &str,
    text: &str,
    defaults: impl Iterator<Item = &'d [u8]>,
) -> Result<()> {
    let mut suspects = HashMap::new();
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.starts_with([' ', '\t']))
    {
        let words = words(line);
        let Some(at) = words.iter().position(|word| word.starts_with('#')) else { continue };
        let is_mark = words[at].trim_start_matches(['#', '!']).is_empty();
        // A key that starts the comment was commented out.
        let rest = words[at + 1..].iter().skip_while(|word| **word == "-").skip(is_mark.into());
        if !words[at].starts_with("#@") {
            suspects.extend(rest.filter(|word| is_key(word)).map(|key| (key.as_bytes(), number)));
        }
    }
    first_words(text.as_bytes()).for_each(|key| _ = suspects.remove(key));
    if suspects.is_empty() {
        return Ok(());
    }
    let Some(number) = defaults.flat_map(first_words).find_map(|key| suspects.get(key)) else {
        return Ok(());
    };
    let message =
        format!("{setting}:{number}: a comment has swallowed a key, as happens under `>`");
    Err(Diagnostic::new(Code::Setting, message)
        .hint("write `value: |` in the Application, not `value: >`")
        .hint("with `|` already, take the colon out of the comment"))
}

/// What each line has before its first blank: a top-level key with its colon, if there is one.
fn first_words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = without_bom(text).split(|byte| *byte == b'\n');
    lines.filter_map(|line| line.split(u8::is_ascii_whitespace).next())
}

/// Whether the text repeats a key, if it is YAML at all.
fn parse(setting: &str, text: &str) -> Result<bool> {
    let parsed = yaml::parse(&SourceFile::new(setting, text.to_owned()), ParseOptions::default());
    Ok(parsed.map_err(|error| Diagnostic::from(error).because(Code::Setting))?.repeats_keys)
}

/// If the content `starts_indented`, its parent key may be the end of a comment.
fn comment_hides_key(line: &str, has_neighbours: bool, starts_indented: bool) -> bool {
    let words = words(line);
    let Some(at) = words.iter().position(|word| word.starts_with('#')) else { return false };
    let comment = &words[at..];
    let is_orphaning = starts_indented && comment.last().is_some_and(|word| is_key(word));
    let is_code = comment[0].starts_with("#@") && at > 0;
    // The first word may be a key that was commented out, or a label such as `TODO:`.
    let first = if matches!(comment[0], "#" | "#!") { 2 } else { 1 };
    is_orphaning
        || !has_neighbours
            && comment.iter().skip(first).any(|word| is_key(word))
            && !(is_code && comment.contains(&"lambda"))
}

/// The offsets of the spaces in an unindented line that were line breaks, or why that is unclear.
fn breaks(line: &str) -> Result<Vec<usize>, &'static str> {
    let words = words(line);
    let mut breaks = Vec::new();
    let (mut at, mut after_value) = (0, false);
    while let Some(&word) = words.get(at) {
        if at > 0 {
            let offset = word.as_ptr().addr() - line.as_ptr().addr() - 1;
            // Of several spaces, the first ones trailed the line before.
            if line.as_bytes()[offset] != b' ' {
                return Err("a tab separates two of its lines");
            }
            breaks.push(offset);
        }
        let rest = &words[at..];
        at += if word == "---" {
            1 + usize::from(rest.get(1) == Some(&"#@data/values") && rest.get(2) != Some(&"---"))
        } else if word.starts_with('#') {
            comment_length(rest, after_value)?
        } else {
            entry_length(rest)?
        };
        after_value = word != "---" && !word.starts_with('#');
    }
    Ok(breaks)
}

/// How many words a comment or an annotation on a line of its own takes.
fn comment_length(words: &[&str], after_value: bool) -> Result<usize, &'static str> {
    let ends = |word: &&str| *word == "---" || word.starts_with("#@") || is_key(word);
    let length = 1 + words[1..].iter().position(ends).unwrap_or(words.len() - 1);
    let is_annotation = words[0].starts_with("#@") && words[0] != "#@";
    match words.get(length) {
        _ if after_value && !words[0].starts_with("#@data/") => {
            Err("a comment or an annotation may belong to the line before it or after it")
        }
        _ if words[..length].contains(&"lambda") || words[..length].contains(&"-") => {
            Err("it is unclear where a comment ends")
        }
        Some(next) if is_key(next) && !is_annotation => Err("it is unclear where a comment ends"),
        _ => Ok(length),
    }
}

/// How many words a map item or an array item takes.
fn entry_length(words: &[&str]) -> Result<usize, &'static str> {
    let dashes = words.iter().take_while(|word| **word == "-").count();
    if dashes > 1 {
        return Err("`- -` may be one array item or two");
    }
    let mut at = dashes + usize::from(words.get(dashes).is_some_and(|word| is_key(word)));
    if at == 0 {
        return Ok(words.len());
    }
    at += words[at..].iter().take_while(|word| word.starts_with(['&', '!'])).count();
    let Some(&first) = words.get(at) else { return Ok(at) };
    if is_key(first) {
        return Err("a key with no value may be null, or part of the text after it");
    }
    if first == "-" {
        return if dashes == 0 { Ok(at) } else { Err("a `-` may start an item or be text") };
    }
    let is_plain = !first.starts_with(['"', '\'', '[', '{', '#', '*']);
    if !first.starts_with('#') {
        at += 1;
    }
    while let Some(&word) = words.get(at).filter(|word| !is_key(word)) {
        if word.starts_with('#') {
            let rest = &words[at..];
            return match rest.iter().any(|word| is_key(word) || matches!(*word, "-" | "---")) {
                false => Ok(words.len()),
                true if word.starts_with("#@data/") => Ok(at),
                true => Err("it is unclear where a comment ends"),
            };
        }
        if !is_plain {
            break;
        }
        if word == "---" || word == "-" && dashes > 0 {
            return Err("a `-` may start a line or be text");
        }
        if word.contains(": ") {
            return Err("it is unclear where a value ends");
        }
        at += 1;
    }
    Ok(at)
}

fn is_key(word: &str) -> bool {
    word.len() > 1 && word.ends_with(':') && !word.starts_with('#')
}

/// Splits at blanks, but keeps quoted and bracketed text whole where a key or a value starts with
/// it, and in code.
fn words(line: &str) -> Vec<&str> {
    let mut words: Vec<&str> = Vec::new();
    let mut rest = line.trim_start_matches([' ', '\t']);
    let mut in_code = false;
    while !rest.is_empty() {
        let starts_node = words.last().is_none_or(|last| {
            is_key(last) || matches!(*last, "-" | "---") || last.starts_with(['&', '!'])
        });
        let plain = rest.find([' ', '\t']).unwrap_or(rest.len());
        let length = if in_code || starts_node && rest.starts_with(['"', '\'', '[', '{']) {
            grouped_length(rest)
        } else if rest.starts_with(['"', '\'']) {
            // In the middle of a plain value, a quote is text unless it opens the next key.
            let key = &rest[..grouped_length(&rest[..rest.floor_char_boundary(MAX_KEY_BYTES)])];
            if key.ends_with("\":") || key.ends_with("':") { key.len() } else { plain }
        } else {
            plain
        };
        let word = &rest[..length];
        in_code = word.starts_with("#@") || in_code && word != "---" && !is_key(word);
        words.push(word);
        rest = rest[length..].trim_start_matches([' ', '\t']);
    }
    words
}

/// The length of `text` up to the first blank outside quotes and brackets.
fn grouped_length(text: &str) -> usize {
    let (mut depth, mut quote, mut escaped, mut previous) = (0usize, None, false, ' ');
    for (at, character) in text.char_indices() {
        match (quote, character) {
            (Some(_), _) if escaped => escaped = false,
            (Some('"'), '\\') => escaped = true,
            (Some(open), _) if open == character => quote = None,
            (Some(_), _) => {}
            (None, '"' | '\'') if !previous.is_alphanumeric() => quote = Some(character),
            (None, '[' | '{' | '(') => depth += 1,
            (None, ']' | '}' | ')') => depth = depth.saturating_sub(1),
            (None, ' ' | '\t') if depth == 0 => return at,
            (None, _) => {}
        }
        previous = character;
    }
    text.len()
}
