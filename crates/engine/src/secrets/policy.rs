//! Which paths of a store each Argo CD project may read.

use regex::Regex;

use crate::error::{Cause, Error, Result, refuse};
use crate::repository::path::is_within;

#[derive(Clone)]
pub(super) struct PathPolicy {
    /// `AVP_PATH_VALIDATION`.
    pattern: Option<Regex>,
    /// Projects with the prefixes that they may read. With none, any may read any.
    rules: Vec<(String, String)>,
}

impl PathPolicy {
    /// `rules` are `PROJECT=PREFIX`. Adds a line to `problems` for each mistake.
    pub fn new(pattern: Option<&str>, rules: &[String], problems: &mut Vec<String>) -> Self {
        let pattern = pattern.and_then(|pattern| {
            Regex::new(pattern)
                .map_err(|it| problems.push(format!("AVP_PATH_VALIDATION: {it}")))
                .ok()
        });
        let mut policy = Self { pattern, rules: Vec::new() };
        for rule in rules {
            match rule.split_once('=').map(|(project, prefix)| (project.trim(), prefix.trim())) {
                Some((project, prefix)) if !project.is_empty() && !prefix.is_empty() => {
                    let prefix = prefix.trim_end_matches('*').trim_matches('/');
                    policy.rules.push((project.to_owned(), prefix.to_owned()));
                }
                _ => problems.push(format!("--vault-paths: '{rule}' is not PROJECT=PREFIX")),
            }
        }
        policy
    }

    pub fn check(&self, path: &str, project: &str) -> Result<()> {
        if path.split('/').any(|part| matches!(part, "" | "." | "..")) {
            refuse!(Vault, "'{path}' is not a plain path in Vault");
        }
        if self.pattern.as_ref().is_some_and(|pattern| !pattern.is_match(path)) {
            refuse!(Vault, "{path} is not allowed by AVP_PATH_VALIDATION");
        }
        if !self.rules.is_empty() && project.is_empty() {
            return Err(no_project("--vault-paths"));
        }
        let allows = |(owner, prefix): &(String, String)| {
            (owner == "*" || owner == project)
                && is_within(path, &prefix.replace("{project}", project))
        };
        if !self.rules.is_empty() && !self.rules.iter().any(allows) {
            let message = format!("the project '{project}' may not read {path}");
            return Err(
                Error::new(Cause::Vault, message).hint("the operator can add it to --vault-paths")
            );
        }
        Ok(())
    }
}

/// Why the rules in `flag` cannot be applied.
pub(super) fn no_project(flag: &str) -> Error {
    let message = format!("{flag} has rules for projects, but the request names no project");
    Error::new(Cause::Setting, message)
        .hint("Argo CD sends it as ARGOCD_APP_PROJECT_NAME, but only from version 3.0")
}
