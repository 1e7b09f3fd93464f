//! Patterns for paths, in the dialects of Go, Git and Argo CD.

use std::iter::Peekable;
use std::str::Chars;

use globset::{GlobBuilder, GlobSet};
use regex::Regex;

/// Go's `path.Match`: `*` stays within one level. None if the pattern is malformed.
pub(crate) fn go_pattern(pattern: &str) -> Option<GlobSet> {
    // In Go only `^` negates a class, so this `!` is a member of it.
    matcher(&pattern.replace("[!", "[\0!"), true)
}

/// The wildcards of a Git pathspec: `*` crosses directories.
pub(crate) fn git_pattern(pattern: &str) -> Option<GlobSet> {
    matcher(pattern, false)
}

/// Neither syntax has braces, nor a special meaning for `**`.
fn matcher(pattern: &str, stays_in_level: bool) -> Option<GlobSet> {
    let mut plain = String::new();
    for character in pattern.chars() {
        match character {
            '*' if plain.ends_with('*') && !plain.ends_with("\\*") => {}
            '{' | '}' if !plain.ends_with('\\') => plain.extend(['\\', character]),
            _ => plain.push(character),
        }
    }
    let glob = GlobBuilder::new(&plain).literal_separator(stays_in_level).build();
    // A lone glob's matcher panics if it is too large, where a set's is an error.
    glob.and_then(|glob| GlobSet::new([glob])).ok()
}

/// A pattern of gobwas/glob with no separators: `*` and `**` both match any text, slashes too.
#[derive(Clone, Debug)]
pub(crate) struct ArgoCdGlob(Regex);

const ANY_TEXT: &str = ".*";
const MAX_BRACES: usize = 50;

impl ArgoCdGlob {
    /// None if the pattern is malformed. Argo CD then takes it to match nothing.
    pub fn new(pattern: &str) -> Option<Self> {
        let expression = sequence(&mut pattern.chars().peekable(), 0)?;
        Regex::new(&format!("(?s)^{expression}$")).ok().map(Self)
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.0.is_match(text)
    }
}

/// A regular expression for all up to the end of the pattern, or of one choice within braces.
fn sequence(rest: &mut Peekable<Chars<'_>>, braces: usize) -> Option<String> {
    let (mut expression, mut texts, mut has_only_stars) =
        (String::new(), vec![String::new()], true);
    while let Some(character) = rest.next_if(|next| braces == 0 || !matches!(next, ',' | '}')) {
        has_only_stars &= !matches!(character, '?' | '[' | '{');
        match character {
            '*' => {
                rest.next_if_eq(&'*');
                texts.push(String::new());
                expression += ANY_TEXT;
            }
            '?' => expression.push('.'),
            '[' => expression += &class(rest)?,
            '{' if braces == MAX_BRACES => return None,
            '{' => {
                let mut choices = vec![sequence(rest, braces + 1)?];
                while rest.next() == Some(',') {
                    choices.push(sequence(rest, braces + 1)?);
                }
                expression += &format!("(?:{})", choices.join("|"));
            }
            _ => {
                let plain = if character == '\\' { rest.next() } else { Some(character) };
                texts.last_mut()?.extend(plain);
                expression.extend(plain.map(escaped));
            }
        }
    }
    // It tests the two ends of `a/*/b` apart, so they may overlap: that pattern matches `a/b`.
    if let ([start, end], true) = (&texts[..], has_only_stars) {
        let overlapping = end.char_indices().map(|(at, last)| end.split_at(at + last.len_utf8()));
        for (_, remainder) in overlapping.filter(|(shared, _)| start.ends_with(shared)) {
            expression += &format!("|{}", regex::escape(&format!("{start}{remainder}")));
        }
    }
    Some(format!("(?:{expression})"))
}

/// After its `[`: either one range or a list of characters.
fn class(rest: &mut Peekable<Chars<'_>>) -> Option<String> {
    let mut class = if rest.next_if_eq(&'!').is_some() { "[^" } else { "[" }.to_owned();
    if rest.clone().nth(1) == Some('-') {
        let (low, high) = (rest.next()?, rest.nth(1)?);
        class += &format!("{}-{}", escaped(low), escaped(high));
    } else {
        while let Some(character) = rest.next_if(|next| *next != ']') {
            class += &escaped(if character == '\\' { rest.next()? } else { character });
        }
    }
    (rest.next()? == ']' && !class.trim_start_matches(['[', '^']).is_empty()).then(|| class + "]")
}

fn escaped(character: char) -> String {
    regex::escape(character.encode_utf8(&mut [0; 4]))
}

#[cfg(test)]
mod tests {
    use super::ArgoCdGlob;

    #[test]
    fn argo_cds_globs_match_as_gobwas_does() {
        for (pattern, text, expected) in [
            ("*.yaml", "sub/deep/a.yaml", Some(true)),
            ("**/*.yaml", "a.yaml", Some(false)),
            ("**/*.yaml", "sub/a.yaml", Some(true)),
            ("sub/**/a.yaml", "sub/a.yaml", Some(true)),
            ("sub/**/*.yaml", "sub/a.yaml", Some(false)),
            ("{a.yaml,sub/*}", "sub/b.json", Some(true)),
            ("{a.yaml, b.yaml}", "b.yaml", Some(false)),
            ("{a,{b,c}}.yaml", "c.yaml", Some(true)),
            ("{a.yaml,b.yaml", "b.yaml", Some(true)),
            ("a.yaml,b.yaml", "a.yaml", Some(false)),
            ("a?b.yaml", "a/b.yaml", Some(true)),
            ("[!a-c].yaml", "d.yaml", Some(true)),
            ("[^a].yaml", "a.yaml", Some(true)),
            (r"\*.yaml", "a.yaml", Some(false)),
            ("[a-cx-z].yaml", "a.yaml", None),
            ("[c-a].yaml", "a.yaml", None),
            ("[].yaml", "a.yaml", None),
            ("[a", "a", None),
        ] {
            let found = ArgoCdGlob::new(pattern).map(|glob| glob.is_match(text));
            assert_eq!(found, expected, "{pattern} on {text}");
        }
    }
}
