//! The flags of `helm template` that an Application may pass. Helm itself reads no file that
//! they name, and none runs a command or reaches the network.

use crate::diagnostics::{Code, Diagnostic, Result, refuse};

const WITH_VALUE: [&str; 10] = [
    "--set",
    "--set-string",
    "--set-json",
    "--set-literal",
    "--set-file",
    "--values",
    "--show-only",
    "--namespace",
    "--kube-version",
    "--api-versions",
];
const SWITCHES: [&str; 6] = [
    "--include-crds",
    "--skip-crds",
    "--skip-tests",
    "--no-hooks",
    "--is-upgrade",
    "--skip-schema-validation",
];
const SHORT: [(&str, &str); 4] =
    [("-f", "--values"), ("-s", "--show-only"), ("-n", "--namespace"), ("-a", "--api-versions")];

#[derive(Default)]
pub(super) struct Args {
    /// Each is one argument, with its value after `=`.
    pub flags: Vec<String>,
    /// From `--values`. They are read from the repository like any other.
    pub values_files: Vec<String>,
    /// From `--set-file`: each key as Helm reads it, and its path in the repository.
    pub set_files: Vec<(String, String)>,
    pub skip_crds: bool,
}

impl Args {
    pub fn add(&mut self, words: &[String]) -> Result<()> {
        let mut words = words.iter();
        while let Some(word) = words.next() {
            if !word.starts_with('-') {
                // Not quoted: it is most likely the rest of a value, and that may be a secret.
                refuse!(Setting, "a word is not a flag; put quotes around a value that has spaces");
            }
            let is_joined = |(short, _): &(&str, _)| {
                word.strip_prefix(short)
                    .is_some_and(|it| !it.is_empty() && !it.starts_with(['=', ' ']))
            };
            let (flag, value) = match word.split_once(['=', ' ']) {
                _ if SHORT.iter().any(is_joined) => (&word[..2], Some(&word[2..])),
                Some((flag, value)) => (flag, Some(value)),
                None => (word.as_str(), None),
            };
            let flag = SHORT.iter().find(|(short, _)| *short == flag).map_or(flag, |it| it.1);
            if WITH_VALUE.contains(&flag) {
                match value.or_else(|| words.next().map(String::as_str)) {
                    None => refuse!(Setting, "{flag} needs a value"),
                    Some(names) if flag == "--values" => {
                        self.values_files.extend(names.split(',').map(str::to_owned));
                    }
                    Some(pairs) if flag == "--set-file" => self.add_set_files(pairs)?,
                    Some(value) => self.flags.push(format!("{flag}={value}")),
                }
            } else if !SWITCHES.contains(&flag) {
                let allowed = [&WITH_VALUE[..], &SWITCHES].concat().join(", ");
                return Err(Diagnostic::new(
                    Code::Setting,
                    format!("the flag {flag} is not allowed"),
                )
                .hint(format_args!("the allowed flags are {allowed}")));
            } else {
                let is_on = match value.unwrap_or("true").to_lowercase().as_str() {
                    "true" | "t" | "1" => true,
                    "false" | "f" | "0" => false,
                    _ => refuse!(Setting, "{flag} takes only true or false"),
                };
                match flag {
                    "--skip-crds" => self.skip_crds = is_on,
                    _ => self.flags.push(format!("{flag}={is_on}")),
                }
            }
        }
        Ok(())
    }

    /// Helm gets each key as it is, so none may have a bare `=` or `,` that would start a path.
    fn add_set_files(&mut self, mut pairs: &str) -> Result<()> {
        while !pairs.is_empty() {
            let (pair, rest) = split_unescaped(pairs, ',').unwrap_or((pairs, ""));
            let is_valid = |(key, path): &(&str, &str)| !key.is_empty() && !path.starts_with('{');
            let Some((key, path)) = split_unescaped(pair, '=').filter(is_valid) else {
                return Err(Diagnostic::new(
                    Code::Setting,
                    "a --set-file is not a list of KEY=PATH",
                )
                .hint("write a comma in a path as \\, and an array as a[0]=PATH,a[1]=PATH"));
            };
            self.set_files.push((key.to_owned(), path.replace("\\,", ",")));
            pairs = rest;
        }
        Ok(())
    }
}

/// Splits at the first `separator` that no backslash escapes.
fn split_unescaped(text: &str, separator: char) -> Option<(&str, &str)> {
    let mut is_escaped = false;
    text.split_once(|character| {
        let is_separator = character == separator && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        is_separator
    })
}
