//! Tests of the binary that need no other program than Git.

mod apps;
mod check;
mod diff;
mod docs;
// macOS does not limit the address space.
#[cfg(target_os = "linux")]
mod fleet_limits;
mod lock;
mod migrate;
mod parameters;
mod released;
mod render;
mod schema;
mod secrets;
#[cfg(target_os = "linux")]
mod serve;
#[path = "../support/mod.rs"]
mod support;

#[test]
#[cfg(not(target_os = "linux"))]
fn serve_is_refused() {
    let output = support::fleet::run(support::files(&[]).path(), "serve", "");
    assert_eq!(output.status.code(), Some(1));
    support::assert_contains(&String::from_utf8_lossy(&output.stderr), &["runs only on Linux"]);
}
