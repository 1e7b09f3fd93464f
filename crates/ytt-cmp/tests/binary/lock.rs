//! `fetch` steps and their lock, as far as they need no server.

use crate::support::fleet;

#[test]
fn cases() {
    fleet::run_cases("lock.txt");
}
