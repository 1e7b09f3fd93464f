//! Keeps one child process from inheriting the pipes of another.

use parking_lot::{Mutex, MutexGuard};

/// Hold this while making a child's pipes or sockets and starting it, if other threads may start one.
///
/// macOS marks a new pipe close-on-exec in a second step. A child that starts in between keeps the
/// pipe open, and its reader then waits for ever.
pub fn spawn_lock() -> Option<MutexGuard<'static, ()>> {
    static LOCK: Mutex<()> = Mutex::new(());
    cfg!(target_os = "macos").then(|| LOCK.lock())
}
