//! Gets a chart from a repository that the operator allows, or from the cache.

use serde_json::json;

use super::archive::{self, Files, MAX_UNPACKED_BYTES};
use super::cache::{self, Download};
use super::credentials::{self, Credential, with_scheme};
use super::index;
use super::pull::Remote;
use super::reach;
use super::source::Charts;
use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::secrets::Redactor;
use crate::sources::url::Url;
use crate::sources::version;

/// What Helm says of a failure that a retry may fix.
const TRANSIENT_FAULTS: [&str; 8] = [
    "connection refused",
    "connection reset",
    "timeout",
    "EOF",
    // The status from a repository, then from a registry. Its reason phrase may be missing.
    " : 429",
    " : 5",
    "status code 429",
    "status code 5",
];

/// The chart's files. An empty `version` is the latest.
pub(super) fn fetch(repo: &str, name: &str, version: &str, charts: Charts<'_>) -> Result<Files> {
    let Some(facts) = charts.facts else { return get(repo, name, version, charts) };
    match get(repo, name, version, charts) {
        Ok(files) => {
            facts.borrow_mut().add_download(&files);
            Ok(files)
        }
        // Go on, so that a dry run still records what later steps read.
        Err(error)
            if error.code != Code::Setting
                && !charts.needs_charts_in_dry_run
                && charts.tools.skips() =>
        {
            facts.borrow_mut().may_make_applications = true;
            Ok(stand_in(name, version))
        }
        Err(error) => Err(error),
    }
}

fn stand_in(name: &str, version: &str) -> Files {
    let metadata = json!({"apiVersion": "v2", "name": name, "version": version}).to_string();
    [("Chart.yaml".into(), metadata.into())].into()
}

fn get(repo: &str, name: &str, version: &str, charts: Charts<'_>) -> Result<Files> {
    let known = credentials::load(&charts.config.credentials, charts.project)?;
    let repo = url_of(repo, &known)?;
    if !is_plain_path(name) {
        refuse!(Setting, "'{name}' is not the name of a chart in a repository");
    }
    let address = format!("{repo}/{name}");
    // In a registry each chart is a repository of its own, which the operator may name.
    let scope = match repo.starts_with("oci://") {
        true => format!("{repo}/{}", name.split([':', '@']).next().unwrap_or(name)),
        false => repo.clone(),
    };
    if !credentials::is_allowed(&scope, &charts.config.allowed_repositories) {
        return Err(Diagnostic::new(
            Code::Setting,
            format!("the chart repository {repo} is not allowed"),
        )
        .hint("the operator can add it to --helm-repos"));
    }
    // A preview downloads in a dry run too, since the chart may make Applications.
    if charts.facts.is_none() && charts.tools.skips() {
        return Ok(stand_in(name, version));
    }
    let credential = credentials::best(known, &scope);
    let remote = Remote { url: &repo, credential: &credential, charts };

    // A chart that took a credential is cached for that credential alone.
    let key = json!([address, version, credential]).to_string();
    let kind = if version::is_exact(version) { Download::Version } else { Download::Range };
    let unpack = |packed: &[u8]| {
        archive::unpack(packed, &mut { MAX_UNPACKED_BYTES }).map_err(|error| {
            Diagnostic::new(
                Code::BadDownload,
                format!("the download is not a packaged chart: {error}"),
            )
        })
    };
    if let Some(files) = cache::get(charts.config, (kind, &key), unpack, |_| true) {
        return files;
    }
    let attempt = || {
        let download = || download(&remote, name, version);
        cache::fetch_once(charts.config, (kind, &key), charts.deadline, download, unpack)
    };
    let attempts =
        || charts.deadline.retry(attempt, |result| result.as_ref().is_err_and(is_transient));
    let host = repo.split('/').nth(2).unwrap_or_default();
    let server = format!("the chart server {host}");
    let result = reach::check(host, charts).and_then(|()| charts.tools.wait_for(&server, attempts));
    result.map_err(|error| {
        let error = reach::classified(error, host, charts);
        let redactor = Redactor::default();
        redactor.add_text(&credential.password);
        let is_http = error.to_string().contains("HTTP response to HTTPS client");
        let error =
            redactor.redact_error(error).context(format_args!("cannot fetch it from {repo}"));
        match is_http && repo.starts_with("oci://") {
            true => {
                error.hint("the operator can set insecureOCIForceHttp in the registry's Secret")
            }
            false => error,
        }
    })
}

fn download(remote: &Remote<'_>, name: &str, version: &str) -> Result<Vec<u8>> {
    if remote.url.starts_with("oci://") {
        return remote.pull_from_registry(name, version);
    }
    let Charts { config, deadline, .. } = remote.charts;
    let key = json!([remote.url, remote.credential]).to_string();
    // A cached index that lacks the version is fetched again, so a new release is seen at once.
    let is_outdated = |error: &Diagnostic| {
        error.code == Code::BadDownload
            || error.code == Code::Tool && !is_transient(error) && !error.is_interruption
    };
    let pull = |index: &[u8]| {
        // Such as a page about maintenance. Helm would say that the chart does not exist.
        if !index::is_index(index) {
            refuse!(BadDownload, "the server's reply for index.yaml is not an index of charts");
        }
        remote.pull_listed(index::narrowed(index, name).as_deref().unwrap_or(index), name, version)
    };
    match cache::get(config, (Download::Index, &key), pull, is_outdated) {
        Some(result) => result,
        None => cache::fetch_once(
            config,
            (Download::Index, &key),
            deadline,
            || remote.pull_index(),
            pull,
        ),
    }
}

fn is_transient(error: &Diagnostic) -> bool {
    let is_said = |fault: &&str| error.message.contains(fault);
    error.code == Code::BadDownload
        || error.code == Code::Tool && TRANSIENT_FAULTS.iter().any(is_said)
}

/// The URL in a normal form. Refuses anything that could defeat a prefix match.
fn url_of(repo: &str, known: &[Credential]) -> Result<String> {
    if let Some(alias) = repo.strip_prefix('@').or_else(|| repo.strip_prefix("alias:")) {
        let Some(credential) = known.iter().find(|credential| credential.name == alias) else {
            refuse!(NotAtHand, "the operator has no repository named {alias}: write its URL")
        };
        return Ok(credential.url.trim_end_matches('/').to_owned());
    }
    let repo = with_scheme(repo);
    let Url { scheme, login, host, path } = Url::parse(repo.trim_end_matches('/'));
    let scheme = scheme.unwrap_or_default();
    if login.is_some() {
        refuse!(Setting, "a repository URL may not hold credentials: see --helm-credentials");
    }
    let is_host = |char: char| char.is_ascii_alphanumeric() || "-_.:[]".contains(char);
    if !matches!(scheme, "http" | "https" | "oci")
        || host.is_empty()
        || !host.chars().all(is_host)
        || !(path.is_empty() || is_plain_path(path.trim_end_matches('/')))
    {
        refuse!(Setting, "the chart repository must be a plain https://, http:// or oci:// URL");
    }
    Ok(format!("{scheme}://{}/{path}", host.to_ascii_lowercase()).trim_end_matches('/').to_owned())
}

fn is_plain_path(path: &str) -> bool {
    let path = path.to_ascii_lowercase().replace("%2f", "/").replace("%20", "_");
    let is_allowed = |char: char| char.is_ascii_alphanumeric() || "-_.~+@:=".contains(char);
    path.split('/').all(|part| !matches!(part, "" | "." | "..") && part.chars().all(is_allowed))
}
