//! Downloads a chart with Helm, from a repository that the operator allows.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex::Regex;
use serde_json::json;

use super::credentials::{self, Credential, is_under};
use super::source::Charts;
use super::{archive, cache};
use crate::error::{Cause, Error, Result, refuse};
use crate::secrets::Redactor;
use crate::tools::{Call, Tools, disk_error, write_file};

/// What Helm says of a failure that a retry may fix.
const TRANSIENT_FAULTS: [&str; 8] = [
    "connection refused",
    "connection reset",
    "timeout",
    "EOF",
    "Too Many Requests",
    "Bad Gateway",
    "Service Unavailable",
    "Gateway Timeout",
];

/// The packaged chart. An empty `version` is the latest.
pub(super) fn fetch(repo: &str, name: &str, version: &str, charts: Charts<'_>) -> Result<Vec<u8>> {
    let known = credentials::load(&charts.config.credentials, charts.project)?;
    let repo = url_of(repo, &known)?;
    if !is_plain_path(name) {
        refuse!(Setting, "'{name}' is not the name of a chart in a repository");
    }
    let address = format!("{repo}/{name}");
    let allowed = &charts.config.allowed_repositories;
    if !allowed.is_empty() && !allowed.iter().any(|prefix| is_under(&repo, prefix)) {
        return Err(Error::new(
            Cause::Setting,
            format!("the chart repository {repo} is not allowed"),
        )
        .hint("the operator can add it to --helm-repos"));
    }
    if charts.tools.skips() {
        let metadata = json!({"apiVersion": "v2", "name": name, "version": version}).to_string();
        return archive::pack(&vec![("Chart.yaml".into(), metadata.into())])
            .map(Vec::from)
            .map_err(disk_error);
    }
    let matching = known.into_iter().filter(|credential| is_under(&repo, &credential.url));
    let credential =
        matching.max_by_key(|it| (it.url.len(), it.project.is_some())).unwrap_or_default();

    // A chart that took a credential is cached for that credential alone.
    let key = json!([address, version, credential]).to_string();
    let is_fixed = is_exact(version) || version.rsplit_once(", =").is_some_and(|it| is_exact(it.1));
    cache::get_or_fetch(charts.config, &key, is_fixed, charts.deadline, || {
        let attempt = || pull(&repo, name, version, &credential, charts.tools);
        let result = charts.deadline.retry(attempt, |it| it.as_ref().is_err_and(is_transient));
        result.map_err(|error| {
            let redactor = Redactor::default();
            redactor.add_text(&credential.password);
            redactor.redact_error(error).context(format_args!("cannot fetch it from {repo}"))
        })
    })
}

fn is_transient(error: &Error) -> bool {
    let message = error.to_string();
    error.cause() == Cause::Tool && TRANSIENT_FAULTS.iter().any(|it| message.contains(it))
}

/// Whether this names one version, and not a range.
pub(super) fn is_exact(version: &str) -> bool {
    static EXACT: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"^v?[0-9]+\.[0-9]+\.[0-9]+([-+][0-9A-Za-z.+-]+)?$").ok());
    EXACT.as_ref().is_some_and(|exact| exact.is_match(version))
}

/// A URL with nothing in it that could make a prefix match mean something else.
fn url_of(repo: &str, known: &[Credential]) -> Result<String> {
    if let Some(alias) = repo.strip_prefix('@').or_else(|| repo.strip_prefix("alias:")) {
        let Some(credential) = known.iter().find(|credential| credential.name == alias) else {
            refuse!(Setting, "the operator has no repository named {alias}: write its URL")
        };
        return Ok(credential.url.trim_end_matches('/').to_owned());
    }
    // Argo CD writes OCI registries with no scheme.
    let (scheme, rest) = repo.trim_end_matches('/').split_once("://").unwrap_or(("oci", repo));
    let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
    if host.contains('@') {
        refuse!(Setting, "a repository URL may not hold credentials: see --helm-credentials");
    }
    let is_host = |it: char| it.is_ascii_alphanumeric() || "-_.:[]".contains(it);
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
    let is_allowed = |it: char| it.is_ascii_alphanumeric() || "-_.~+@:=".contains(it);
    path.split('/').all(|part| !matches!(part, "" | "." | "..") && part.chars().all(is_allowed))
}

fn pull(
    repo: &str,
    name: &str,
    version: &str,
    credential: &Credential,
    tools: &Tools<'_>,
) -> Result<Vec<u8>> {
    let home = tools.fresh_path("pull")?;
    let charts = home.join("charts");
    std::fs::create_dir_all(&charts).map_err(disk_error)?;
    let mut helm = networked(&home, tools)?;
    helm.command.arg("pull");
    // Passwords go in files: a command line is visible to the whole node.
    if let Some(location) = repo.strip_prefix("oci://") {
        let host = location.split('/').next().unwrap_or_default();
        let host = if host.ends_with("docker.io") { "https://index.docker.io/v1/" } else { host };
        let auth = STANDARD.encode(format!("{}:{}", credential.username, credential.password));
        if !credential.password.is_empty() {
            let config = json!({"auths": {host: {"auth": auth}}}).to_string();
            write_file(&home.join("registry.json"), config.as_bytes())?;
        }
        helm.command.arg(format!("{repo}/{name}"));
        let files = [
            ("ca-file", &credential.ca_file),
            ("cert-file", &credential.cert_file),
            ("key-file", &credential.key_file),
        ];
        files.iter().filter(|it| !it.1.is_empty()).for_each(|(flag, file)| helm.option(flag, file));
        if credential.insecure_skip_tls_verify {
            helm.command.arg("--insecure-skip-tls-verify");
        }
    } else {
        let entry =
            Credential { name: "repo".into(), url: repo.into(), ..credential.clone() }.helm_entry();
        write_file(
            &home.join("repositories.yaml"),
            json!({"repositories": [entry]}).to_string().as_bytes(),
        )?;
        update_index(&home, tools)?;
        helm.command.arg(format!("repo/{name}"));
    }
    helm.option("destination", &charts);
    if !version.is_empty() {
        helm.option("version", version);
    }
    let finished = helm.finish()?;
    let chart: Option<PathBuf> =
        std::fs::read_dir(&charts).map_err(disk_error)?.flatten().map(|it| it.path()).next();
    let chart = match chart.filter(|_| finished.status.success()) {
        Some(path) => std::fs::read(path).map_err(disk_error),
        None if version.contains(", =") => Err(Error::new(Cause::Tool, finished.stderr)
            .hint("if Chart.lock is out of date, run `helm dependency update`")),
        None => Err(Error::new(Cause::Tool, finished.stderr)),
    };
    // An index can be far larger than any chart.
    _ = std::fs::remove_dir_all(&home);
    chart
}

fn update_index(home: &Path, tools: &Tools<'_>) -> Result<()> {
    let mut helm = networked(home, tools)?;
    helm.command.args(["repo", "update"]);
    let finished = helm.finish()?;
    // The reason is on standard output, and Helm 3 exits with 0 after printing it.
    match String::from_utf8_lossy(&finished.stdout).split_once("Unable to get an update") {
        Some((_, rest)) => refuse!(Tool, "{}", rest.lines().nth(1).unwrap_or(rest).trim()),
        None if finished.status.success() => Ok(()),
        None => refuse!(Tool, "{}", finished.stderr),
    }
}

fn networked<'t>(home: &Path, tools: &'t Tools<'_>) -> Result<Call<'t>> {
    let mut helm = tools.helm()?;
    helm.allow_network();
    helm.command.env("HOME", home);
    helm.command.env("HELM_REPOSITORY_CONFIG", home.join("repositories.yaml"));
    helm.command.env("HELM_REGISTRY_CONFIG", home.join("registry.json"));
    Ok(helm)
}
