//! The two kinds of file pattern in `spec.discover`.

use std::fmt;

use globset::{GlobBuilder, GlobMatcher};

/// A pattern for paths, relative to an app directory.
#[derive(Clone, Debug)]
pub struct Pattern {
    text: String,
    /// The leading parts that have no wildcard, as a path.
    pub(crate) base: String,
    pub(crate) rest: Rest,
}

/// What a [`Pattern`] asks of the paths below its base.
#[derive(Clone, Debug)]
pub(crate) enum Rest {
    /// One matcher for each further directory level.
    Levels(Vec<GlobMatcher>),
    /// One matcher for the whole of the remaining path.
    AnyDepth(GlobMatcher),
}

impl Pattern {
    /// As Go's `filepath.Glob`, which has neither `**` nor braces.
    pub(crate) fn file_name(text: &str) -> Result<Self, globset::Error> {
        let (base, rest) = split(text, &['*', '?', '[', '\\']);
        let levels = rest.iter().map(|level| matcher(&without_braces(level)));
        Ok(Self { text: text.into(), base, rest: Rest::Levels(levels.collect::<Result<_, _>>()?) })
    }

    /// With `**/` for any number of directories, and `{a,b}`.
    pub(crate) fn glob(text: &str) -> Result<Self, globset::Error> {
        let (base, rest) = split(text, &['*', '?', '[', '\\', '{']);
        let rest = match rest.as_slice() {
            [] => Rest::Levels(Vec::new()),
            // In Argo CD, a `**` that no slash follows is a plain `*`.
            [parents @ .., "**"] => Rest::AnyDepth(matcher(&[parents, &["*"]].concat().join("/"))?),
            parts => Rest::AnyDepth(matcher(&parts.join("/"))?),
        };
        Ok(Self { text: text.into(), base, rest })
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.text
    }
}

fn split<'a>(text: &'a str, wildcards: &[char]) -> (String, Vec<&'a str>) {
    let mut parts = Vec::new();
    for part in text.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." && parts.last().is_some_and(|last| *last != "..") {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    let plain = parts.iter().take_while(|part| !part.contains(wildcards)).count();
    let rest = parts.split_off(plain);
    (parts.join("/"), rest)
}

fn without_braces(level: &str) -> String {
    let mut escaped = String::new();
    let mut after_backslash = false;
    for char in level.chars() {
        if matches!(char, '{' | '}') && !after_backslash {
            escaped.push('\\');
        }
        after_backslash = char == '\\' && !after_backslash;
        escaped.push(char);
    }
    escaped
}

fn matcher(glob: &str) -> Result<GlobMatcher, globset::Error> {
    let glob = GlobBuilder::new(glob).literal_separator(true).empty_alternates(true).build()?;
    Ok(glob.compile_matcher())
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
