//! For a preview, tells a chart that cannot be had here from one that does not exist.

use std::time::Duration;

use super::source::Charts;
use crate::diagnostics::{Code, Diagnostic, Result};

/// How long a preview waits for one file from a chart server.
pub(super) const DOWNLOAD_TIME: Duration = Duration::from_secs(30);

/// How Go's HTTP client starts the message of a request that got no reply.
const NO_REPLY: [&str; 4] = ["Get \"", "Head \"", "Post \"", "dial tcp"];
/// A reply's status from a repository, then from a registry.
const STATUS_MARKS: [&str; 2] = [" : ", "status code "];
/// What Helm says of an OCI artifact that is something else than a chart.
const NOT_A_CHART: &str = "mediatype";

/// Fails if `host` is not to be asked.
pub(super) fn check(host: &str, charts: Charts<'_>) -> Result<()> {
    if charts.config.is_offline {
        let message = "it has not been downloaded before, and --offline is set";
        return Err(Diagnostic::new(Code::NotAtHand, message));
    }
    match charts.facts.is_some_and(|facts| facts.borrow().unreachable_hosts.contains(host)) {
        true => Err(Diagnostic::new(Code::NotAtHand, format!("{host} cannot be reached"))),
        false => Ok(()),
    }
}

/// `error` as [`Code::NotAtHand`], unless the server has said that there is no such chart.
pub(super) fn classified(mut error: Diagnostic, host: &str, charts: Charts<'_>) -> Diagnostic {
    let Some(facts) = charts.facts else { return error };
    let text = error.to_string();
    let has_status =
        |start: &str| STATUS_MARKS.iter().any(|mark| text.contains(&format!("{mark}{start}")));
    if error.code == Code::Deadline && charts.deadline.check().is_ok() {
        facts.borrow_mut().unreachable_hosts.insert(host.to_owned());
        let message = format!("{host} did not answer in {} s", DOWNLOAD_TIME.as_secs());
        return Diagnostic::new(Code::NotAtHand, message);
    } else if error.code == Code::BadDownload {
        // Such as a proxy's login page.
        return error.because(Code::NotAtHand);
    } else if error.code != Code::Tool {
        return error;
    } else if has_status("401") || has_status("403") || text.contains("credential not found") {
        error = error.hint("if it needs a login, add --helm-credentials");
    } else if NO_REPLY.iter().any(|start| text.contains(start)) && !has_status("") {
        facts.borrow_mut().unreachable_hosts.insert(host.to_owned());
    } else if !has_status("429") && !has_status("5") && !text.contains(NOT_A_CHART) {
        return error;
    }
    error.because(Code::NotAtHand)
}
