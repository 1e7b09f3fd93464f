//! URLs of repositories, in every form: `scheme://user@host/path`, `user@host:path` and
//! `user@host/path`. What decides who gets a credential is strict, and only [`identity`] is loose.

use percent_encoding::percent_decode_str;

use crate::repository::path;

/// The parts as they are written. A path on this machine has no host.
pub struct Url<'a> {
    pub scheme: Option<&'a str>,
    /// The user, and perhaps a password.
    pub login: Option<&'a str>,
    /// With its port.
    pub host: &'a str,
    pub path: &'a str,
}

impl<'a> Url<'a> {
    pub fn parse(url: &'a str) -> Self {
        let (scheme, rest) = url.split_once("://").map_or((None, url), |(a, b)| (Some(a), b));
        let at_slash = rest.split_once('/').unwrap_or((rest, ""));
        let (authority, path) = match rest.split_once(':') {
            _ if scheme.is_some() => at_slash,
            Some(at_colon) if !at_colon.0.contains('/') => at_colon,
            _ if at_slash.0.contains('@') => at_slash,
            _ => ("", rest),
        };
        let (login, host) =
            authority.rsplit_once('@').map_or((None, authority), |(a, b)| (Some(a), b));
        Self { scheme, login, host, path }
    }
}

/// `scheme://host:port`.
pub fn origin(url: &str) -> String {
    let Url { scheme, host, .. } = Url::parse(url);
    format!("{}://{host}", scheme.unwrap_or("ssh")).to_ascii_lowercase()
}

pub fn host_name(url: &str) -> &str {
    let host = Url::parse(url).host;
    host.rsplit_once(':').filter(|_| !host.ends_with(']')).map_or(host, |(name, _port)| name)
}

/// What all spellings of one Git repository share: the host and the path, without what differs
/// between HTTPS and SSH.
pub fn identity(url: &str) -> String {
    let url = url.trim().to_lowercase();
    let mut path: Vec<_> = Url::parse(&url).path.split('/').collect();
    // Azure DevOps and Bitbucket Server add these parts to one of their spellings.
    path.retain(|part| !matches!(*part, "" | "_git" | ".git"));
    if matches!(path[..], ["v3" | "scm", _, _, ..]) {
        path.remove(0);
    }
    let host = host_name(&url);
    let aliases = ["ssh.", "altssh.", "www."];
    let host = match host.strip_suffix(".visualstudio.com") {
        Some("vs-ssh") => "dev.azure.com".into(),
        Some(organization) => format!("dev.azure.com/{organization}"),
        None => aliases.iter().find_map(|alias| host.strip_prefix(alias)).unwrap_or(host).into(),
    };
    format!("{host}/{}", path.join("/")).trim_matches('/').trim_end_matches(".git").to_owned()
}

/// Whether `url` is `prefix` or below it, in the same case.
pub(crate) fn is_within(url: &str, prefix: &str) -> bool {
    let [inner, outer] = [url, prefix].map(|url| Url::parse(url).path.trim_matches('/'));
    origin(url) == origin(prefix) && !climbs(url) && path::is_within(inner, outer)
}

/// As [`is_within`], for Git. As in Argo CD, neither case nor a final `.git` matters.
pub fn is_under(url: &str, prefix: &str) -> bool {
    let [url, prefix] = [url, prefix].map(|url| url.trim_end_matches('/').to_ascii_lowercase());
    let [url, prefix] = [&url, &prefix].map(|url| {
        url.strip_suffix(".git").filter(|_| !Url::parse(url).path.is_empty()).unwrap_or(url)
    });
    is_within(url, prefix)
}

/// Whether Argo CD takes repo-creds at `prefix` for `url`. It compares text, so the user counts and
/// the prefix may end within a name. Here it must still have the whole host name.
pub fn starts_with(url: &str, prefix: &str) -> bool {
    let (text, start) = (normalized(url), normalized(prefix));
    // With `.git`, it is a repository's own Secret and not the start of other names.
    let is_whole = prefix.ends_with(".git");
    host_name(url).eq_ignore_ascii_case(host_name(prefix))
        && !climbs(url)
        && if is_whole { text == start } else { text.starts_with(&start) }
}

/// The form in which Argo CD compares URLs.
pub(crate) fn normalized(url: &str) -> String {
    let url = url.trim().to_lowercase();
    let url = if url.contains("://") { url } else { url.replacen(':', "/", 1) };
    let url = url.strip_prefix("ssh://").unwrap_or(&url);
    url.strip_suffix(".git").unwrap_or(url).to_owned()
}

fn climbs(url: &str) -> bool {
    format!("/{}", Url::parse(url).path).to_ascii_lowercase().replace("%2e", ".").contains("/..")
}

/// An HTTP URL without its query and its fragment. Other URLs have neither.
pub(crate) fn without_query(url: &str) -> &str {
    let is_http = url.starts_with("https://") || url.starts_with("http://");
    url.split(['?', '#']).next().filter(|_| is_http).unwrap_or(url)
}

/// Whether Git, SSH and any server take `url` for the same host and directories as we do, so that
/// comparing it with a prefix means something.
pub(crate) fn is_plain(url: &str) -> bool {
    let Url { scheme, login, host, path } = Url::parse(without_query(url));
    let is_word = |word: &str, others: &str| {
        word.starts_with(|first| first != '-')
            && word.chars().all(|char| char.is_ascii_alphanumeric() || others.contains(char))
    };
    // Git takes `@[HOST]` for the host of an SSH URL, even in its path.
    let (may_have_login, forbidden) = match scheme {
        Some("https" | "http") => (false, "\\"),
        Some("git" | "oci") => (false, "\\[]"),
        Some("ssh") | None => (true, "\\[]"),
        Some(_) => return false,
    };
    let is_plain_path = |path: String| {
        !path.contains(|char: char| char.is_control() || forbidden.contains(char))
            && !path.split('/').any(|part| part.starts_with(".."))
    };
    is_word(host, "-_.:[]")
        && login.is_none_or(|user| may_have_login && is_word(user, "-_."))
        && !url.contains(char::is_whitespace)
        && fully_decoded(path).is_some_and(is_plain_path)
}

/// A proxy and the server behind it may each decode a path.
fn fully_decoded(path: &str) -> Option<String> {
    let decode = |path: &str| percent_decode_str(path).decode_utf8().ok().map(String::from);
    let twice = decode(&decode(path)?)?;
    decode(&twice).filter(|thrice| *thrice == twice)
}

/// A submodule's URL, which may be relative to that of its parent.
pub fn join(parent: &str, mut url: &str) -> String {
    if !url.starts_with("./") && !url.starts_with("../") {
        return url.to_owned();
    }
    let (mut base, mut separator) = (parent.trim_end_matches('/'), "/");
    loop {
        if let Some(rest) = url.strip_prefix("./") {
            url = rest;
        } else if let Some(rest) = url.strip_prefix("../")
            && let Some(end) = base.rfind(['/', ':'])
        {
            (url, separator, base) = (rest, &base[end..=end], &base[..end]);
        } else {
            return format!("{base}{separator}{url}");
        }
    }
}

/// `text` without the user and password of `url`. A token may be either.
pub fn redact(text: &str, url: &str) -> String {
    match Url::parse(url) {
        Url { scheme: Some("http" | "https"), login: Some(login), .. } => {
            let user = login.split(':').next().unwrap_or_default();
            text.replace(&format!("{login}@"), "").replace(&format!("//{user}@"), "//")
        }
        _ => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_prefix_covers_whole_hosts_and_path_parts() {
        for (url, prefix, expected) in [
            ("https://git.example/Org/app.git", "https://GIT.example/org/app/", true),
            ("https://git.example/org/app", "https://git.example", true),
            ("git@git.example:org/app.git", "ssh://git@git.example/org", true),
            ("git@git.example:org/app.git", "git@git.example", true),
            ("git@git.example:org/app.git", "git@git.example/org", true),
            ("git@git.example.org:app.git", "git@git.example", false),
            ("https://git.example/org-two/app", "https://git.example/org", false),
            ("https://git.example/org/%2E%2e/app", "https://git.example/org", false),
            ("https://git.example.org/app", "https://git.example", false),
            ("https://git.example@other.example/app", "https://git.example", false),
            ("https://git.example:8443/app", "https://git.example", false),
            ("http://git.example/app", "https://git.example", false),
        ] {
            assert_eq!(is_under(url, prefix), expected, "{url} under {prefix}");
        }
    }

    #[test]
    fn argo_cds_prefix_is_text_on_the_same_host() {
        for (url, prefix, expected) in [
            ("https://git.example/org/team-a.git", "https://git.example/Org/team-", true),
            ("https://git.example/org/app", "https://git.example/org/app.git", true),
            ("ssh://git@git.example:2222/org/app", "git@git.example", true),
            ("ssh://git@git.example/org/app", "git@git.example:", true),
            ("ssh://bob@git.example/org/app", "alice@git.example:org", false),
            ("https://git.example/org/app-two", "https://git.example/org/app.git", false),
            ("https://git.example/org/../app", "https://git.example/org", false),
            ("https://git.example.org/app", "https://git.example", false),
            ("https://git.example@other.example/app", "https://git.example", false),
        ] {
            assert_eq!(starts_with(url, prefix), expected, "{url} starts with {prefix}");
        }
    }

    #[test]
    fn spellings_of_one_repository_agree() {
        let groups = [
            "https://github.com/Team/deploy https://user:token@github.com/team/deploy.git/ \
             git@github.com:team/deploy.git git@github.com/team/deploy git@github.com:/team/deploy \
             github.com/team/deploy ssh://git@ssh.github.com:443/team/deploy.git",
            "https://github.com/team/deploy-2.git",
            "https://org@dev.azure.com/org/shop/_git/deploy git@ssh.dev.azure.com:v3/org/shop/deploy \
             https://org.visualstudio.com/shop/_git/deploy org@vs-ssh.visualstudio.com:v3/org/shop/deploy",
            "https://git.example.com/scm/shop/deploy.git ssh://git@git.example.com:7999/shop/deploy.git",
            "https://[2001:db8::1]/deploy ssh://git@[2001:db8::1]:22/deploy",
            "https://[2001:db8::2]/deploy",
            "file:///srv/deploy/.git /srv/deploy",
        ];
        let identities = groups.map(|urls| BTreeSet::from_iter(urls.split(' ').map(identity)));
        assert!(identities.iter().all(|group| group.len() == 1), "{identities:?}");
        assert_eq!(BTreeSet::from(identities).len(), groups.len());
    }

    #[test]
    fn a_submodules_url_is_relative_to_the_repository() {
        assert_eq!(join("https://h/org/app.git/", "../lib.git"), "https://h/org/lib.git");
        assert_eq!(join("git@h:org/app", "./../../other/lib"), "git@h:other/lib");
        assert_eq!(join("https://h/app", "./lib"), "https://h/app/lib");
        assert_eq!(join("https://h/app", "git@i:lib"), "git@i:lib");
    }
}
