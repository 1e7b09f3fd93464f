//! Which paths of a store each Argo CD project may read.

use regex::Regex;

use crate::diagnostics::{Code, Diagnostic, Result, refuse};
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
        let mut rules = project_rules(rules, "--vault-paths", "PREFIX", problems);
        for (_, prefix) in &mut rules {
            *prefix = prefix.trim_end_matches('*').trim_matches('/').to_owned();
        }
        Self { pattern, rules }
    }

    /// Whether any project may read any path.
    pub fn is_empty(&self) -> bool {
        self.pattern.is_none() && self.rules.is_empty()
    }

    pub fn check(&self, path: &str, project: &str) -> Result<()> {
        self.check_spelling(path, path)?;
        self.check_project(path, project)
    }

    /// For a file of the repository, which may be above the app.
    pub fn check_file(&self, path: &str) -> Result<()> {
        self.check_spelling(path, path.trim_start_matches("./").trim_start_matches("../"))
    }

    /// `names` is the part of `path` that must lead straight down.
    fn check_spelling(&self, path: &str, names: &str) -> Result<()> {
        if names.split('/').any(|part| matches!(part, "" | "." | "..")) {
            refuse!(Vault, "'{path}' is not a plain path");
        }
        if self.pattern.as_ref().is_some_and(|pattern| !pattern.is_match(path)) {
            refuse!(Vault, "{path} is not allowed by AVP_PATH_VALIDATION");
        }
        Ok(())
    }

    pub fn check_project(&self, path: &str, project: &str) -> Result<()> {
        let needs_project =
            |(owner, prefix): &(String, String)| owner != "*" || prefix.contains("{project}");
        let allows = |rule @ (owner, prefix): &(String, String)| {
            (owner == "*" || owner == project)
                && !(project.is_empty() && needs_project(rule))
                && is_within(path, &prefix.replace("{project}", project))
        };
        if self.rules.is_empty() || self.rules.iter().any(allows) {
            return Ok(());
        }
        let message = match project {
            "" if self.rules.iter().any(needs_project) => return Err(no_project("--vault-paths")),
            "" => format!("no project may read {path}"),
            _ => format!("the project '{project}' may not read {path}"),
        };
        Err(Diagnostic::new(Code::Vault, message).hint("the operator can add it to --vault-paths"))
    }
}

/// Why the rules in `flag` cannot be applied.
pub(super) fn no_project(flag: &str) -> Diagnostic {
    let message = format!("{flag} has rules for projects, but the request names no project");
    Diagnostic::new(Code::Setting, message)
        .hint("Argo CD sends it as ARGOCD_APP_PROJECT_NAME, but only from version 3.0")
}

/// Splits the `PROJECT=WHAT` rules of `flag`. Adds a line to `problems` for each mistake.
pub(super) fn project_rules(
    rules: &[String],
    flag: &str,
    what: &str,
    problems: &mut Vec<String>,
) -> Vec<(String, String)> {
    let mut split = Vec::new();
    for rule in rules {
        match rule.split_once('=').map(|(project, value)| (project.trim(), value.trim())) {
            Some((project, value)) if !project.is_empty() && !value.is_empty() => {
                split.push((project.to_owned(), value.to_owned()));
            }
            _ => problems.push(format!("{flag}: '{rule}' is not PROJECT={what}")),
        }
    }
    split
}

/// Whether `name` is one part of a path or a URL, which leads nowhere else.
pub(super) fn is_plain_name(name: &str) -> bool {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "-_.".contains(it);
    !name.is_empty() && !name.starts_with('.') && name.chars().all(is_plain)
}
