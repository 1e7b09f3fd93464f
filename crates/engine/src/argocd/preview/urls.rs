//! When two Git URLs name one repository.

/// The host and path, without what differs between HTTPS and SSH: scheme, user, port, `.git`, case.
pub(super) fn normalize(url: &str) -> String {
    let url = url.trim().to_lowercase();
    let (host, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
        None => url.split_once(':').filter(|_| !url.starts_with('/')).unwrap_or(("", &url)),
    };
    let host = host.rsplit('@').next().unwrap_or_default();
    let host = host.rsplit_once(':').map_or(host, |(name, _port)| name);
    let host =
        ["ssh.", "altssh.", "www."].iter().find_map(|it| host.strip_prefix(it)).unwrap_or(host);
    // Azure DevOps and Bitbucket Server add these parts to one of their two spellings.
    let is_decoration = |(at, part): &(usize, &str)| match *part {
        "" | "_git" => true,
        "v3" | "scm" => *at == 0 && path.matches('/').count() > 1,
        _ => false,
    };
    let parts =
        path.split('/').enumerate().filter(|part| !is_decoration(part)).map(|(_, part)| part);
    let joined = [host].into_iter().chain(parts).collect::<Vec<_>>().join("/");
    joined.trim_end_matches(".git").trim_end_matches('/').to_owned()
}

#[test]
fn spellings_of_one_repository_agree() {
    let groups: [&[&str]; 5] = [
        &[
            "https://github.com/Team/deploy",
            "https://user:token@github.com/team/deploy.git/",
            "git@github.com:team/deploy.git",
            "ssh://git@ssh.github.com:443/team/deploy.git",
        ],
        &["https://github.com/team/deploy-2.git"],
        &[
            "https://org@dev.azure.com/org/shop/_git/deploy",
            "git@ssh.dev.azure.com:v3/org/shop/deploy",
        ],
        &[
            "https://git.example.com/scm/shop/deploy.git",
            "ssh://git@git.example.com:7999/shop/deploy.git",
        ],
        &["file:///srv/deploy/.git", "/srv/deploy"],
    ];
    for (group, urls) in groups.iter().enumerate() {
        for (other, url) in
            groups.iter().enumerate().flat_map(|(at, it)| it.iter().map(move |url| (at, url)))
        {
            assert_eq!(
                normalize(urls[0]) == normalize(url),
                group == other,
                "{} and {url}",
                urls[0]
            );
        }
    }
}
