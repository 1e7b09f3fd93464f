//! The sidecar, through its sockets.

mod bad_templates;
mod bad_uploads;
mod operations;
mod rendering;
mod soak;
mod stock;
mod workers;

use std::time::Duration;

use crate::support::client::{Client, Upload};
use crate::support::sidecar::Sidecar;
use crate::support::{assert_contains, config_map, definition};

/// Long enough that the half second before it is left for the answer.
const SHORT_DEADLINE: Duration = Duration::from_secs(5);

/// A loop in which the engine looks at the clock.
const ENDLESS_LOOP: &str =
    "#@ def spin():\n#@   while True:\n#@     x = 1\n#@   end\n#@ end\na: #@ spin()\n";

fn template(text: &str) -> Upload {
    Upload::of(&[("app.yml", text)])
}

/// A stock plugin that runs `script`.
fn shell_plugin(name: &str, script: &str) -> String {
    definition(
        name,
        &serde_json::json!({"generate": {"command": ["sh", "-c", script]}}).to_string(),
    )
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
