//! A repository's refs, and which of them a `targetRevision` names.

use std::collections::BTreeMap;

use crate::sources::version::{self, Range};

/// The commit of each ref, by its full name.
pub struct Refs(BTreeMap<String, String>);

impl Refs {
    /// From what `git ls-remote` prints. An annotated tag is followed by its commit.
    pub fn parse(listing: &[u8]) -> Self {
        let listing = String::from_utf8_lossy(listing);
        let lines = listing.lines().filter_map(|line| line.split_once('\t'));
        let refs = lines.filter(|(id, _)| id.bytes().all(|letter| letter.is_ascii_hexdigit()));
        Self(refs.map(|(id, name)| (name.trim_end_matches("^{}").into(), id.into())).collect())
    }

    /// As in Argo CD, a range that has a tag comes before a branch of that name.
    pub fn resolve(&self, revision: &str) -> Option<&str> {
        let name = if revision.is_empty() { "HEAD" } else { revision };
        let mut names = ["", "refs/heads/", "refs/tags/", "refs/"].into_iter();
        let by_name = || names.find_map(|place| self.0.get(&format!("{place}{name}")));
        self.highest_tag(revision).or_else(by_name).map(String::as_str)
    }

    /// None unless `revision` is a range, and a tag is in it.
    pub(crate) fn highest_tag(&self, revision: &str) -> Option<&String> {
        self.highest_named_tag(revision).map(|(_, id)| id)
    }

    /// As [`Self::highest_tag`], with the tag's name.
    pub(crate) fn highest_named_tag(&self, revision: &str) -> Option<(&str, &String)> {
        let range = tag_range(revision)?;
        let tags =
            self.0.iter().filter_map(|(name, id)| Some((name.strip_prefix("refs/tags/")?, id)));
        let allowed = tags.filter(|(tag, _)| range.allows(tag));
        // Of equal versions, the first by name.
        allowed.rev().max_by_key(|(tag, _)| version::parse(tag))
    }
}

/// A version is the name of one tag, even if it is as short as `1.2`.
pub(crate) fn tag_range(revision: &str) -> Option<Range> {
    Range::parse(revision).filter(|_| version::parse(revision).is_none())
}

#[cfg(test)]
mod tests {
    use super::Refs;

    #[test]
    fn a_revision_is_resolved_as_in_argo_cd() {
        let listing = "a HEAD,a refs/heads/main,b refs/heads/1.x,c refs/heads/7.x,d refs/pull/1/head,\
            1 refs/tags/v1.2,2 refs/tags/v1.2.5,f refs/tags/v1.10.0,3 refs/tags/v1.10.0^{},\
            4 refs/tags/v1.11.0-rc.1,5 refs/tags/2.0.0,6 refs/tags/app/v9.0.0";
        let refs = Refs::parse(listing.replace(' ', "\t").replace(',', "\n").as_bytes());
        for (revision, expected) in [
            ("", "a"),
            ("main", "a"),
            ("refs/heads/main", "a"),
            ("pull/1/head", "d"),
            ("v1.2", "1"),
            ("1.2", ""),
            ("v1.2.*", "2"),
            ("v1.*", "3"),
            ("1.x", "3"),
            ("7.x", "c"),
            (">=1.0.0-0 <2", "4"),
            ("*", "5"),
            ("app/v9.0.0", "6"),
            ("v3.*", ""),
        ] {
            assert_eq!(refs.resolve(revision).unwrap_or_default(), expected, "{revision}");
        }
    }
}
