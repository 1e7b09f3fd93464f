//! `--allow-fetch`: the places from which each Argo CD project may fetch packages.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;

use super::url::{self, Url};
use crate::diagnostics::{Code, Diagnostic, Result, refuse};

/// The default allows none.
#[derive(Debug, Default)]
pub struct AllowedPlaces(Vec<Rule>);

#[derive(Debug)]
struct Rule {
    /// None for every project.
    project: Option<String>,
    prefix: String,
}

/// Judges each URL that one project's download leads to, and remembers them.
#[derive(Default)]
pub(super) struct PlaceCheck {
    /// None allows any.
    allowed: Option<Arc<AllowedPlaces>>,
    project: String,
    visited: Mutex<BTreeSet<String>>,
}

impl AllowedPlaces {
    /// Each rule is `[PROJECT=]PREFIX`.
    pub fn parse(rules: &[String]) -> Result<Self> {
        rules.iter().map(|rule| Rule::parse(rule)).collect::<Result<_>>().map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn check(&self, place: &str, project: &str) -> Result<()> {
        let is_plain = url::is_plain(place);
        let covering = || self.0.iter().filter(|rule| is_plain && rule.covers(place));
        if covering().any(|rule| rule.project.as_ref().is_none_or(|only| only == project)) {
            return Ok(());
        }
        let place = url::redact(place, place);
        let error = |message: String| Diagnostic::new(Code::Setting, message);
        Err(match project {
            "" if covering().next().is_some() => {
                error(format!("--allow-fetch opens {place} to some projects, but none is named"))
                    .hint("Argo CD sends it as ARGOCD_APP_PROJECT_NAME, but only from version 3.0")
            }
            "" => error(format!("nothing may be fetched from {place}"))
                .hint("the operator can add it to --allow-fetch"),
            _ => error(format!("the project '{project}' may not fetch from {place}"))
                .hint("the operator can add it to --allow-fetch"),
        })
    }
}

impl Rule {
    fn parse(rule: &str) -> Result<Self> {
        let split = rule.split_once('=').filter(|(project, _)| !project.contains(['/', ':']));
        let (project, prefix) = split.map_or(("*", rule), |(a, b)| (a.trim(), b.trim()));
        // As in Argo CD's Secrets, a registry needs no scheme.
        let is_registry = !prefix.contains("://") && !prefix.contains('@');
        let prefix = if is_registry { format!("oci://{prefix}") } else { prefix.to_owned() };
        if project.is_empty() || !url::is_plain(&prefix) || prefix.contains(['*', '?', '#']) {
            refuse!(
                Setting,
                "--allow-fetch: '{}' is not [PROJECT=]PREFIX, with a prefix such as \
                 https://git.example.com/team, git@git.example.com:team or registry.example.com/team",
                url::redact(rule, &prefix)
            );
        }
        Ok(Self { project: (project != "*").then(|| project.to_owned()), prefix })
    }

    fn covers(&self, place: &str) -> bool {
        // Over SSH, a path may be relative to the user's home.
        let user = Url::parse(&self.prefix).login;
        url::is_within(place, &self.prefix) && (user.is_none() || user == Url::parse(place).login)
    }
}

impl PlaceCheck {
    pub fn new(allowed: Option<Arc<AllowedPlaces>>, project: &str) -> Self {
        Self { allowed, project: project.to_owned(), visited: Mutex::default() }
    }

    /// Call it before `url` is asked for anything.
    pub fn visit(&self, url: &str) -> Result<()> {
        let place = url::without_query(url);
        self.check(place)?;
        self.visited.lock().insert(place.to_owned());
        Ok(())
    }

    pub fn check(&self, url: &str) -> Result<()> {
        let check =
            |allowed: &Arc<AllowedPlaces>| allowed.check(url::without_query(url), &self.project);
        self.allowed.as_ref().map_or(Ok(()), check)
    }

    pub fn visited(&self) -> BTreeSet<String> {
        self.visited.lock().clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(rule: &str, url: &str, project: &str) -> bool {
        let allowed = AllowedPlaces::parse(&[rule.to_owned()]).unwrap();
        PlaceCheck::new(Some(allowed.into()), project).check(url).is_ok()
    }

    #[test]
    fn a_prefix_ends_at_a_slash_however_the_url_is_spelled() {
        let rule = "https://git.example/team";
        for rest in ["", "/", "/lib.git", "/a%2Fb/raw?ref=../x", "/a%20b.yaml"] {
            assert!(allows(rule, &format!("{rule}{rest}"), ""), "{rest}");
        }
        assert!(allows(rule, "https://GIT.example/team/lib", ""));
        for rest in [
            "-two/lib",
            ".git",
            "%2Flib",
            "/../other",
            "/..;/other",
            "/%2e%2E/other",
            "/a%2F..%2F..%2Fother",
            "/%252e%252e/other",
            "/a\\..\\..\\other",
            "/a%5C..%5C..%5Cother",
            "/%c0%ae%c0%ae/other",
            "/.\t./other",
        ] {
            assert!(!allows(rule, &format!("{rule}{rest}"), ""), "{rest}");
        }
        for url in [
            "https://git.example/Team/lib",
            "http://git.example/team/lib",
            "oci://git.example/team/lib",
            "https://git.example:8443/team/lib",
            "https://git.example.org/team/lib",
            "https://git.example@other.example/team/lib",
            "https://other.example?@git.example/team/lib",
            "https://other.example\\@git.example/team/lib",
            "https://user@git.example/team/lib",
        ] {
            assert!(!allows(rule, url, ""), "{url}");
        }
    }

    #[test]
    fn rules_for_ssh_registries_and_projects() {
        for (rule, url, project, expected) in [
            ("git@git.example:team", "ssh://git@git.example/team/lib", "", true),
            ("git@git.example", "git@git.example:team/lib", "", true),
            ("git@git.example:team", "root@git.example:team/lib", "", false),
            ("git@git.example:team", "git@git.example:team/a?/../../b", "", false),
            ("ssh://git.example/team", "ssh://git.example/team/a@[other.example]/b", "", false),
            ("registry.example:5000/team/", "oci://registry.example:5000/team/shop", "", true),
            ("registry.example/team", "https://registry.example/team/shop", "", false),
            ("shop=https://a.example", "https://a.example/x", "shop", true),
            ("shop=https://a.example", "https://a.example/x", "bank", false),
            ("shop=https://a.example", "https://a.example/x", "", false),
            ("*=https://a.example", "https://a.example/x", "", true),
            ("https://a.example/k=v", "https://a.example/k=v/x", "bank", true),
        ] {
            assert_eq!(allows(rule, url, project), expected, "{rule} {url} {project}");
        }
    }

    #[test]
    fn a_rule_that_would_not_mean_what_it_says_is_refused() {
        for rule in
            ["*", "shop=", "=https://a.example", "https://a.example/*", "file:///srv", "/srv"]
        {
            assert!(AllowedPlaces::parse(&[rule.to_owned()]).is_err(), "{rule}");
        }
    }
}
