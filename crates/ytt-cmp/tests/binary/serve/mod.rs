//! The sidecar, through its sockets.

mod bad_templates;
mod bad_uploads;
mod memory;
mod operations;
mod rendering;
mod stock;
mod workers;

use std::time::Duration;

use crate::support::client::{Client, Upload};
use crate::support::sidecar::Sidecar;
use crate::support::{ENDLESS_LOOP, assert_contains, config_map, definition, shell_plugin};

/// Long enough that the half second before it is left for the answer.
const SHORT_DEADLINE: Duration = Duration::from_secs(5);

fn template(text: &str) -> Upload {
    Upload::of(&[("app.yml", text)])
}

#[track_caller]
fn assert_renders(sidecar: &Sidecar) {
    assert_eq!(sidecar.client("ytt").names(&template(&config_map("#@ 'go' + 'od'"))), ["good"]);
}

/// The error has these parts, and the next render succeeds.
#[track_caller]
fn assert_refused(sidecar: &Sidecar, client: &Client, upload: &Upload, parts: &[&str]) -> String {
    let message = client.generate(upload).unwrap_err().message().to_owned();
    assert_contains(&message, parts);
    assert!(message.len() < 4096);
    assert!(!message.contains(sidecar.path("").to_str().unwrap()), "shows our paths: {message}");
    assert_renders(sidecar);
    message
}
