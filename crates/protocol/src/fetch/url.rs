//! Git URLs, in both forms: `scheme://user@host/path` and `user@host:path`.

/// The scheme, the user and password, the host with its port, and the path.
fn parts(url: &str) -> (&str, Option<&str>, &str, &str) {
    let (scheme, (authority, path)) = match url.split_once("://") {
        Some((scheme, rest)) => (scheme, rest.split_once('/').unwrap_or((rest, ""))),
        None => {
            // Credentials may be for `user@host` or `user@host/path`, without a colon.
            let at_slash = url.split_once('/').unwrap_or((url, ""));
            let without_colon = if at_slash.0.contains('@') { at_slash } else { ("", url) };
            ("ssh", url.split_once(':').unwrap_or(without_colon))
        }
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
    origin(url) == origin(prefix) && !climbs(url) && path(url).starts_with(&path(prefix))
}

/// Whether Argo CD takes repo-creds at `prefix` for `url`. It compares text, so the user counts and
/// the prefix may end within a name. Here it must still have the whole host name.
pub(crate) fn starts_with(url: &str, prefix: &str) -> bool {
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
    format!("/{}", parts(url).3).to_ascii_lowercase().replace("%2e", ".").contains("/..")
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
    fn a_submodules_url_is_relative_to_the_repository() {
        assert_eq!(join("https://h/org/app.git/", "../lib.git"), "https://h/org/lib.git");
        assert_eq!(join("git@h:org/app", "./../../other/lib"), "git@h:other/lib");
        assert_eq!(join("https://h/app", "./lib"), "https://h/app/lib");
        assert_eq!(join("https://h/app", "git@i:lib"), "git@i:lib");
    }
}
