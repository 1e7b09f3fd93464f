//! What the charts of a render say of it, which the repository's own files may not show.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::archive::Files;
use crate::encoding::hex;

/// No Application or ApplicationSet can be written without this key.
pub(crate) static NAMES_A_REPOSITORY: LazyLock<Regex> = LazyLock::new(|| pattern("(?i-u)repoURL"));
/// The template functions that give another result on each call.
static RANDOM: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?-u)\b(rand(Alpha|Ascii|Numeric|Bytes|Int)|gen(CA|SelfSignedCert|SignedCert|PrivateKey)",
        r"|uuidv4|htpasswd|bcrypt|encryptAES|shuffle)"
    ))
});
/// `now` or `ago` in a template's action, where what follows tells them from words of a comment.
static CLOCK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?-u)\{\{[^}]*\b(now|ago)(\s*[|)"$]|\s*-?\}\}|\.[A-Z]|\s+[(.])"#));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ChartFacts {
    /// A hash of each chart that came from a server or from the cache.
    pub downloads: BTreeSet<String>,
    /// The servers that gave no answer.
    pub unreachable_hosts: BTreeSet<String>,
    /// Whether a tool fetched something itself, such as a remote base of the `kustomize` step.
    pub has_unseen_inputs: bool,
    pub may_make_applications: bool,
    pub may_use_random: bool,
    pub may_use_clock: bool,
}

impl ChartFacts {
    /// Notes what a chart's file, or a values file that `tpl` may run, could do.
    pub(crate) fn add_file(&mut self, path: &str, content: &[u8]) {
        if path.ends_with(".md") || path.ends_with("NOTES.txt") {
            return;
        }
        self.may_make_applications =
            self.may_make_applications || NAMES_A_REPOSITORY.is_match(content);
        if memchr::memmem::find(content, b"{{").is_some() {
            self.may_use_random = self.may_use_random || RANDOM.is_match(content);
            self.may_use_clock = self.may_use_clock || CLOCK.is_match(content);
        }
    }

    pub(super) fn add_download(&mut self, files: &Files) {
        let mut hash = Sha256::new();
        for part in files.iter().flat_map(|(path, content)| [path.as_bytes(), content]) {
            hash.update(part.len().to_le_bytes());
            hash.update(part);
        }
        self.downloads.insert(hex(hash.finalize()));
    }
}

#[cfg(test)]
mod tests {
    use super::ChartFacts;

    #[test]
    fn tells_calls_from_prose() {
        for (text, expected) in [
            ("{{ randAlphaNum 5 }}", (true, false)),
            ("{{- $ca := genCA \"a\" 1 }}", (true, false)),
            ("{{ now | unixEpoch }}", (false, true)),
            ("{{ date \"2006\" now -}}", (false, true)),
            ("{{ dateInZone \"2006\" (now) \"UTC\" }}", (false, true)),
            ("{{/* for now this is known */}} now }}", (false, false)),
            ("{{ .Values.operandInterval }}", (false, false)),
        ] {
            let mut facts = ChartFacts::default();
            facts.add_file("templates/a.yaml", text.as_bytes());
            assert_eq!((facts.may_use_random, facts.may_use_clock), expected, "{text}");
        }
    }
}
