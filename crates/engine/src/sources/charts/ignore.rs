//! `.helmignore`, which looks like `.gitignore` but has rules of its own.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::encoding::without_bom;

pub(super) const IGNORE_FILE: &str = ".helmignore";

#[derive(Default)]
pub(super) struct Rules {
    globs: GlobSet,
    /// One for each glob.
    rules: Vec<Rule>,
}

struct Rule {
    /// A leading `!`. It restores nothing: Helm leaves out all that the rest does not match.
    is_negated: bool,
    /// A trailing `/`.
    needs_directory: bool,
}

impl Rules {
    /// Errors call the file `path`.
    pub fn parse(path: &str, content: &[u8]) -> Result<Self> {
        let text = String::from_utf8_lossy(content);
        let (mut globs, mut rules) = (GlobSetBuilder::new(), Vec::new());
        for (number, line) in (1..).zip(without_bom(&text[..]).lines().map(str::trim)) {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            if line.contains("**") {
                refuse!(Tool, "{path}:{number}: Helm does not support **");
            }
            let pattern = line.strip_prefix('!').unwrap_or(line);
            let rule = Rule { is_negated: pattern != line, needs_directory: line.ends_with('/') };
            let pattern = pattern.strip_suffix('/').unwrap_or(pattern);
            let glob = match pattern.contains('/') {
                true => as_glob(pattern.strip_prefix('/').unwrap_or(pattern)),
                false => format!("**/{}", as_glob(pattern)),
            };
            match GlobBuilder::new(&glob).literal_separator(true).build() {
                Ok(glob) => _ = globs.add(glob),
                Err(error) => refuse!(Tool, "{path}:{number}: {}", error.kind()),
            }
            rules.push(rule);
        }
        let globs = globs
            .build()
            .map_err(|error| Diagnostic::new(Code::Tool, format!("{path}: {error}")))?;
        Ok(Self { globs, rules })
    }

    /// `path` is from the chart's root.
    pub fn ignore(&self, path: &str, is_directory: bool) -> bool {
        let matched = self.globs.matches(path);
        let applies = |(index, rule): (usize, &Rule)| {
            rule.is_negated != (matched.contains(&index) && (!rule.needs_directory || is_directory))
        };
        // Helm's one built-in rule.
        path.starts_with("templates/.") || self.rules.iter().enumerate().any(applies)
    }
}

/// In Go's patterns braces are plain text, and only `^` negates a class.
fn as_glob(pattern: &str) -> String {
    let (mut glob, mut characters, mut in_class) = (String::new(), pattern.chars(), false);
    while let Some(character) = characters.next() {
        match character {
            '\\' if in_class => glob.extend(characters.next()),
            '\\' => glob.extend(['\\'].into_iter().chain(characters.next())),
            '{' | '}' if !in_class => glob.extend(['\\', character]),
            // No path holds a NUL.
            '!' if in_class && glob.ends_with('[') => glob.push_str("\0!"),
            _ => {
                in_class = character == '[' || in_class && character != ']';
                glob.push(character);
            }
        }
    }
    // `**/` alone would match every path.
    if glob.is_empty() { "\0".into() } else { glob }
}
