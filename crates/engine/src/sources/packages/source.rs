//! What a `fetch` step asks for, and the pin that makes that one set of files.

use std::fmt::{self, Display};

use crate::diagnostics::{Result, refuse};
use crate::sources::oci::ImageReference;
use crate::sources::url::{self, Url};

const ARCHIVE_SUFFIXES: [&str; 3] = [".tar.gz", ".tgz", ".zip"];

/// As it is written, and checked.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum PackageSource {
    Git { url: String, revision: String },
    Image(String),
    Url(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Pin {
    /// A commit, an image's digest or a download's SHA-256.
    pub id: String,
    /// The tag that a range of versions stood for. It is only for readers.
    pub tag: Option<String>,
}

impl PackageSource {
    pub fn git(url: &str, revision: Option<&str>) -> Result<Self> {
        let Url { scheme, login, host, .. } = checked(url)?;
        let is_remote = match scheme {
            Some(scheme) => matches!(scheme, "https" | "http" | "ssh" | "git"),
            None => login.is_some_and(|user| url.starts_with(&format!("{user}@{host}:"))),
        };
        if !is_remote || !url::is_plain(url) || url.contains(['?', '#']) {
            refuse!(
                Setting,
                "git must be a plain https://, http://, ssh://, git:// or USER@HOST:PATH URL"
            );
        }
        let revision = revision.unwrap_or("HEAD");
        if revision.contains(char::is_control) {
            refuse!(Setting, "ref must be a commit, a tag, a branch or a range of versions");
        }
        Ok(Self::Git { url: url.into(), revision: revision.into() })
    }

    pub fn url(url: &str) -> Result<Self> {
        if !matches!(checked(url)?.scheme, Some("https" | "http")) || !url::is_plain(url) {
            refuse!(Setting, "url must be a plain https:// or http:// URL");
        }
        Ok(Self::Url(url.into()))
    }

    pub fn image(image: &str) -> Result<Self> {
        ImageReference::parse(image).map(|_| Self::Image(image.into()))
    }

    /// The pin that is part of it: a commit as `ref`, or an image's digest.
    pub fn own_pin(&self) -> Option<String> {
        match self {
            Self::Git { revision, .. } => self.parse_pin(revision),
            Self::Image(image) => ImageReference::parse(image).ok()?.digest,
            Self::Url(_) => None,
        }
    }

    /// In lower case. None unless `text` has the form of this source's pins.
    pub fn parse_pin(&self, text: &str) -> Option<String> {
        let (digits, length) = match self {
            Self::Git { .. } => (text, 40),
            Self::Image(_) => (text.strip_prefix("sha256:")?, 64),
            Self::Url(_) => (text, 64),
        };
        let is_pin = digits.len() == length && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_pin.then(|| text.to_ascii_lowercase())
    }

    /// Whether it is one file that is not unpacked.
    pub fn is_file(&self) -> bool {
        let Self::Url(url) = self else { return false };
        let url = url::without_query(url).to_ascii_lowercase();
        !ARCHIVE_SUFFIXES.iter().any(|suffix| url.ends_with(suffix))
    }

    /// The URL that `--allow-fetch` and Secrets are matched against.
    pub(super) fn location(&self) -> Result<String> {
        match self {
            Self::Git { url, .. } | Self::Url(url) => Ok(url.clone()),
            Self::Image(image) => Ok(ImageReference::parse(image)?.url()),
        }
    }
}

fn checked(url: &str) -> Result<Url<'_>> {
    let parts = Url::parse(url::without_query(url));
    let is_ssh = matches!(parts.scheme, None | Some("ssh"));
    if parts.login.is_some_and(|login| !is_ssh || login.contains(':')) {
        refuse!(Setting, "a URL may not hold a login: give its Secret in --git-credentials");
    }
    Ok(parts)
}

impl Display for PackageSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Git { url, revision } => write!(f, "{url} ({revision})"),
            Self::Image(text) | Self::Url(text) => f.write_str(text),
        }
    }
}

impl From<String> for Pin {
    fn from(id: String) -> Self {
        Self { id, tag: None }
    }
}

impl Display for Pin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.id)?;
        self.tag.iter().try_for_each(|tag| write!(f, " ({tag})"))
    }
}
