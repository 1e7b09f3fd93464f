//! Git URLs, in both forms: `scheme://user@host/path` and `user@host:path`.

/// The scheme, the user and password, the host with its port, and the path.
fn parts(url: &str) -> (&str, Option<&str>, &str, &str) {
    let (scheme, (authority, path)) = match url.split_once("://") {
        Some((scheme, rest)) => (scheme, rest.split_once('/').unwrap_or((rest, ""))),
        None => ("ssh", url.split_once(':').unwrap_or(("", url))),
    };
    match authority.rsplit_once('@') {
        Some((user, host)) => (scheme, Some(user), host, path),
        None => (scheme, None, authority, path),
    }
}

/// `scheme://host:port`.
pub(crate) fn origin(url: &str) -> String {
    let (scheme, _, host, _) = parts(url);
    format!("{scheme}://{host}").to_ascii_lowercase()
}

pub(crate) fn host_name(url: &str) -> &str {
    parts(url).2.split(':').next().unwrap_or_default()
}

/// Whether `url` is the repository `prefix`, or one below it. As in Argo CD, neither case nor a
/// final `.git` matters.
pub(crate) fn is_under(url: &str, prefix: &str) -> bool {
    let path = |url| {
        let path = parts(url).3.trim_matches('/').to_ascii_lowercase();
        format!("/{}/", path.strip_suffix(".git").unwrap_or(&path)).replace("//", "/")
    };
    let climbs = path(url).replace("%2e", ".").contains("/..");
    origin(url) == origin(prefix) && !climbs && path(url).starts_with(&path(prefix))
}

/// A submodule's URL, which may be relative to that of its parent.
pub(crate) fn join(parent: &str, mut url: &str) -> String {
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
pub(crate) fn redact(text: &str, url: &str) -> String {
    match parts(url) {
        ("http" | "https", Some(login), ..) => {
            let user = login.split(':').next().unwrap_or_default();
            text.replace(&format!("{login}@"), "").replace(&format!("//{user}@"), "//")
        }
        _ => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_covers_whole_hosts_and_path_parts() {
        for (url, prefix, expected) in [
            ("https://git.example/Org/app.git", "https://GIT.example/org/app/", true),
            ("https://git.example/org/app", "https://git.example", true),
            ("git@git.example:org/app.git", "ssh://git@git.example/org", true),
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
    fn a_submodules_url_is_relative_to_the_repository() {
        assert_eq!(join("https://h/org/app.git/", "../lib.git"), "https://h/org/lib.git");
        assert_eq!(join("git@h:org/app", "./../../other/lib"), "git@h:other/lib");
        assert_eq!(join("https://h/app", "./lib"), "https://h/app/lib");
        assert_eq!(join("https://h/app", "git@i:lib"), "git@i:lib");
    }
}
