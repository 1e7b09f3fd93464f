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
pub(crate) struct ArgoCdGlob {
    expression: Regex,
    /// Whether a choice in braces varies in length and has something beside it, as in
    /// `a/{*.yaml,b.yml}`. gobwas then misses some texts that match, and this does not.
    pub may_differ: bool,
}

#[derive(PartialEq)]
enum Part {
    Text(String),
    Stars(usize),
    /// With its regular expression.
    OneCharacter(String),
    Choices(Vec<Vec<Part>>),
}

const MAX_BRACES: usize = 50;

impl ArgoCdGlob {
    /// None if the pattern is malformed. Argo CD then takes it to match nothing.
    pub fn new(pattern: &str) -> Option<Self> {
        let parts = parse(&mut pattern.chars().peekable(), 0)?;
        let expression = Regex::new(&format!("(?s)^(?:{})$", expression(&parts))).ok()?;
        Some(Self { expression, may_differ: may_differ(&parts) })
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.expression.is_match(text)
    }
}

/// Reads up to the end of the pattern, or of one choice within braces.
fn parse(rest: &mut Peekable<Chars<'_>>, braces: usize) -> Option<Vec<Part>> {
    let mut parts = Vec::new();
    while let Some(character) = rest.next_if(|next| braces == 0 || !matches!(next, ',' | '}')) {
        match character {
            '*' => parts.push(Part::Stars(1 + usize::from(rest.next_if_eq(&'*').is_some()))),
            '?' => parts.push(Part::OneCharacter(".".into())),
            '[' => parts.push(Part::OneCharacter(class(rest)?)),
            '{' if braces == MAX_BRACES => return None,
            '{' => {
                let mut choices = vec![parse(rest, braces + 1)?];
                while rest.next() == Some(',') {
                    choices.push(parse(rest, braces + 1)?);
                }
                parts.push(Part::Choices(choices));
            }
            _ => {
                let plain = if character == '\\' { rest.next() } else { Some(character) };
                match parts.last_mut() {
                    Some(Part::Text(text)) => text.extend(plain),
                    _ => parts.push(Part::Text(plain.into_iter().collect())),
                }
            }
        }
    }
    Some(parts)
}

fn expression(parts: &[Part]) -> String {
    let of_part = |part: &Part| match part {
        Part::Text(text) => regex::escape(text),
        Part::Stars(_) => ".*".into(),
        Part::OneCharacter(expression) => expression.clone(),
        Part::Choices(choices) => {
            let choices: Vec<_> = choices.iter().map(|choice| expression(choice)).collect();
            format!("(?:{})", choices.join("|"))
        }
    };
    let mut expression: String = parts.iter().map(of_part).collect();
    // gobwas tests the two ends of `a/*/b` apart, so they may overlap: that pattern matches `a/b`.
    if let [Part::Text(start), Part::Stars(_), Part::Text(end)] = parts {
        let splits = end.char_indices().map(|(at, last)| end.split_at(at + last.len_utf8()));
        for (_, remainder) in splits.filter(|(shared, _)| start.ends_with(shared)) {
            expression += &format!("|{}", regex::escape(&format!("{start}{remainder}")));
        }
    }
    expression
}

/// gobwas moves the parts that all choices share at either end out of the braces.
fn may_differ(parts: &[Part]) -> bool {
    let varies = |part: &Part| matches!(part, Part::Stars(_) | Part::Choices(_));
    parts.iter().any(|part| {
        let Part::Choices(choices) = part else { return false };
        let mut own: Vec<&[Part]> = choices.iter().map(Vec::as_slice).collect();
        while !own[0].is_empty() && own.iter().all(|choice| choice.first() == own[0].first()) {
            own.iter_mut().for_each(|choice| *choice = &choice[1..]);
        }
        while !own[0].is_empty() && own.iter().all(|choice| choice.last() == own[0].last()) {
            own.iter_mut().for_each(|choice| *choice = &choice[..choice.len() - 1]);
        }
        let has_neighbour = parts.len() > 1 || own[0].len() < choices[0].len();
        has_neighbour && own.iter().copied().flatten().any(varies)
            || choices.iter().any(|choice| may_differ(choice))
    })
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
    fn knows_the_patterns_that_gobwas_gets_wrong() {
        let may_differ = |pattern| ArgoCdGlob::new(pattern).unwrap().may_differ;
        assert!(["a/{*.yaml,b.yml}", "{*/*a*,*.yml}"].into_iter().all(may_differ));
        assert!(
            !["a/{*.yaml,*.yml}", "{a/*,b/*}", "{a/*.yaml,b.yaml}"].into_iter().any(may_differ)
        );
    }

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
