//! The name of an image, as Docker reads it.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

use crate::diagnostics::{Code, Diagnostic, Result};

const DOCKER_HUB: &str = "docker.io";
const DOCKER_HUB_INDEX: &str = "index.docker.io";
const DOCKER_HUB_API: &str = "registry-1.docker.io";

static GRAMMAR: LazyLock<Regex> = LazyLock::new(|| {
    let host = r"[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+|localhost|\[[0-9A-Fa-f:]+\]";
    let registry = format!("(?:{host})(?::[0-9]+)?|[A-Za-z0-9-]+:[0-9]+");
    let part = r"[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*";
    let whole = format!("^(?:({registry})/)?({part}(?:/{part})*)(?::([^@]*))?(?:@(.*))?$");
    Regex::new(&whole).expect("the pattern is valid")
});

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImageReference {
    /// A host, and perhaps a port. It is `docker.io` for a short name.
    pub registry: String,
    pub repository: String,
    pub tag: Option<String>,
    pub digest: Option<String>,
}

impl ImageReference {
    pub fn parse(text: &str) -> Result<Self> {
        let invalid = || {
            // What is before an `@` may be a password.
            let shown = if text.contains('@') { "this" } else { text };
            Diagnostic::new(Code::Setting, format!("{shown} is not the name of an image")).hint(
                "write REGISTRY/NAME:TAG or REGISTRY/NAME@sha256:DIGEST, with NAME in lower case",
            )
        };
        let parts = GRAMMAR.captures(text.trim_start_matches("oci://")).ok_or_else(invalid)?;
        let [registry, tag, digest] = [1, 3, 4].map(|at| Some(parts.get(at)?.as_str().to_owned()));
        if !tag.as_deref().is_none_or(is_tag) || !digest.as_deref().is_none_or(is_digest) {
            return Err(invalid());
        }
        let registry = registry.map(|registry| registry.to_ascii_lowercase());
        let registry =
            registry.filter(|host| host != DOCKER_HUB_INDEX).unwrap_or(DOCKER_HUB.into());
        let is_official = registry == DOCKER_HUB && !parts[2].contains('/');
        let repository = [if is_official { "library/" } else { "" }, &parts[2]].concat();
        Ok(Self { registry, repository, tag, digest })
    }

    /// `oci://REGISTRY/REPOSITORY`.
    pub fn url(&self) -> String {
        format!("oci://{}/{}", self.registry, self.repository)
    }

    /// How imgpkg and kbld write the image of this repository that has `digest`.
    pub(crate) fn carvel_name(&self, digest: &str) -> String {
        let registry = if self.registry == DOCKER_HUB { DOCKER_HUB_INDEX } else { &self.registry };
        format!("{registry}/{}@{digest}", self.repository)
    }

    pub(super) fn api_host(&self) -> &str {
        if self.registry == DOCKER_HUB { DOCKER_HUB_API } else { &self.registry }
    }
}

impl fmt::Display for ImageReference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.registry, self.repository)?;
        self.tag.iter().try_for_each(|tag| write!(f, ":{tag}"))?;
        self.digest.iter().try_for_each(|digest| write!(f, "@{digest}"))
    }
}

pub(super) fn is_tag(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte);
    (1..=128).contains(&text.len()) && !text.starts_with(['.', '-']) && text.bytes().all(is_allowed)
}

pub(super) fn is_digest(text: &str) -> bool {
    let is_hex = |digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f');
    text.strip_prefix("sha256:").is_some_and(|hex| hex.len() == 64 && hex.bytes().all(is_hex))
}

#[test]
fn names_are_read_as_docker_reads_them() {
    let digest = super::digest_of(b"");
    let read = |text: &str| ImageReference::parse(&text.replace("DIGEST", &digest)).ok();
    for (text, expected) in [
        ("web", "docker.io/library/web"),
        ("web:5000", "docker.io/library/web:5000"),
        ("team/web.v2:1.0", "docker.io/team/web.v2:1.0"),
        ("index.docker.io/web@DIGEST", "docker.io/library/web@DIGEST"),
        ("localhost/web", "localhost/web"),
        ("host:5000/a/b__c:V1@DIGEST", "host:5000/a/b__c:V1@DIGEST"),
        ("oci://Registry.Example/web", "registry.example/web"),
        ("[::1]:5000/web", "[::1]:5000/web"),
    ] {
        assert_eq!(read(text).unwrap().to_string(), expected.replace("DIGEST", &digest));
    }
    for text in "a.b/Web a.b/../c a.b/c?d a.b/c: a.b/c@sha256:1 https://a.b/c u:p@a.b/c".split(' ')
    {
        assert_eq!(read(text), None, "{text}");
    }
}
