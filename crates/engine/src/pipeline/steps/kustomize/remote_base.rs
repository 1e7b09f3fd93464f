//! The URL of a remote base, as Kustomize reads it.

use percent_encoding::percent_decode_str;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RemoteBase {
    /// What Git would clone.
    pub url: String,
    /// Within the repository.
    pub path: String,
    /// Empty for the default branch.
    pub revision: String,
    /// Whether the URL says where the repository's part ends, or names a revision.
    pub is_explicit: bool,
}

impl RemoteBase {
    pub fn parse(reference: &str) -> Option<Self> {
        let (address, query) = reference.split_once('?').unwrap_or((reference, ""));
        let (host, rest) = split_host(without_prefix(address, "git::").unwrap_or(address))?;
        let nth_slash = |text: &str, number| {
            text.match_indices('/').nth(number).map_or(text.len(), |(at, _)| at)
        };
        let after = |marker: &str| rest.find(marker).map(|at| at + marker.len());
        let marked = after("_git/")
            .map(|start| start + nth_slash(&rest[start..], 0))
            .or(rest.find("//"))
            .or(after(".git"));
        // Without a marker, the repository is an owner and a name.
        let end =
            marked.or(rest.contains('/').then(|| nth_slash(rest, 1))).filter(|&end| end > 0)?;
        let revision = parameter(query, "ref").or(parameter(query, "version")).unwrap_or_default();
        Some(Self {
            url: host + &rest[..end],
            path: rest[end..].trim_start_matches('/').to_owned(),
            is_explicit: marked.is_some() || !revision.is_empty(),
            revision,
        })
    }
}

/// Whether Kustomize would fetch this, even if a directory has the same name.
pub(in crate::pipeline) fn is_remote(reference: &str) -> bool {
    let reference = reference.to_ascii_lowercase();
    let has_user = reference
        .split_once('@')
        .is_some_and(|(user, rest)| user.chars().all(is_in_user_name) && rest.contains([':', '/']));
    let prefixes = ["github.com/", "github.com:", "git::", "http:", "https:"];
    has_user
        || reference.contains("://")
        || prefixes.iter().any(|prefix| reference.starts_with(prefix))
}

pub(super) fn is_http(reference: &str) -> bool {
    ["http://", "https://"].iter().any(|scheme| without_prefix(reference, scheme).is_some())
}

/// All up to and with the separator after the host, and the rest.
fn split_host(address: &str) -> Option<(String, &str)> {
    let mut schemes = ["ssh://", "https://", "http://"].into_iter();
    let scheme = schemes.find(|scheme| without_prefix(address, scheme).is_some()).unwrap_or("");
    let rest = &address[scheme.len()..];
    let user = rest.split_inclusive('@').next().filter(|user| {
        user.starts_with(|first: char| first.is_ascii_alphabetic())
            && user.strip_suffix('@').is_some_and(|name| name.chars().all(is_in_user_name))
    });
    let (user, rest) = rest.split_at(user.map_or(0, str::len));
    let is_github =
        ["github.com/", "github.com:"].iter().any(|host| without_prefix(rest, host).is_some());
    let end = match scheme {
        "" if user.is_empty() && !is_github => return None,
        "" => rest.find(['/', ':'])?,
        _ => rest.find('/')?,
    };
    let host = match is_github {
        true if scheme == "ssh://" || !user.is_empty() => format!("{user}github.com:"),
        true => "https://github.com/".into(),
        false => format!("{scheme}{user}{}", &rest[..=end]),
    };
    Some((host, &rest[end + 1..]))
}

fn is_in_user_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '-'
}

fn without_prefix<'t>(text: &'t str, prefix: &str) -> Option<&'t str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

/// The first value of `name`, unless it is empty.
fn parameter(query: &str, name: &str) -> Option<String> {
    let mut pairs = query.split('&').filter_map(|pair| pair.split_once('='));
    let value = pairs.find(|(key, _)| *key == name)?.1.replace('+', " ");
    (!value.is_empty()).then(|| percent_decode_str(&value).decode_utf8_lossy().into_owned())
}

#[cfg(test)]
mod tests {
    use super::RemoteBase;

    #[test]
    fn splits_a_url_as_kustomize_does() {
        for (reference, expected) in [
            ("github.com/a/b/c/d?ref=v1", "https://github.com/a/b c/d v1"),
            ("GitHub.com:a/b", "https://github.com/a/b  "),
            ("git@github.com/a/b.git/c?version=v1&ref=", "git@github.com:a/b.git c v1"),
            ("ssh://git@github.com/a/b//c", "git@github.com:a/b c "),
            ("ssh://git@example.com:22/a/b/c", "ssh://git@example.com:22/a/b c "),
            ("git@example.com:a/b/c.git//d", "git@example.com:a/b/c.git d "),
            ("git::https://example.com/a//b?timeout=9&ref=x%2Fy", "https://example.com/a b x/y"),
            ("https://example.com/a/b/_git/c/d/e", "https://example.com/a/b/_git/c d/e "),
        ] {
            let RemoteBase { url, path, revision, .. } = RemoteBase::parse(reference).unwrap();
            assert_eq!([url, path, revision].join(" "), expected);
        }
        for reference in ["https://example.com/a", "example.com/a/b", "file:///a/b", "s3://a/b/c"] {
            assert_eq!(RemoteBase::parse(reference), None, "{reference}");
        }
    }
}
