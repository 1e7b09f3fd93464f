//! A counter on the terminal, for work that takes long enough to need one.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

const QUIET_FOR: Duration = Duration::from_millis(500);
const INTERVAL: Duration = Duration::from_millis(100);
const CLEAR_LINE: &str = "\r\x1b[K";

/// Erases itself on drop.
pub(crate) struct Progress {
    activity: &'static str,
    total: usize,
    done: usize,
    /// `None` unless standard error is a terminal.
    next_update: Option<Instant>,
    is_shown: bool,
}

impl Progress {
    pub fn new(activity: &'static str, total: usize) -> Self {
        let next_update = io::stderr().is_terminal().then(|| Instant::now() + QUIET_FOR);
        Self { activity, total, done: 0, next_update, is_shown: false }
    }

    pub fn advance(&mut self) {
        self.done += 1;
        if self.next_update.is_some_and(|time| Instant::now() >= time) {
            let Self { activity, done, total, .. } = self;
            _ = write!(io::stderr(), "{CLEAR_LINE}{activity}: {done} of {total}");
            (self.next_update, self.is_shown) = (Some(Instant::now() + INTERVAL), true);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_shown {
            _ = write!(io::stderr(), "{CLEAR_LINE}");
        }
    }
}
