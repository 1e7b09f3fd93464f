//! A counter on the terminal, for work that takes long enough to need one.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

const QUIET_FOR: Duration = Duration::from_millis(500);
const INTERVAL: Duration = Duration::from_millis(100);
const CLEAR_LINE: &str = "\r\x1b[K";

/// Erases itself on drop.
pub(crate) struct Progress {
    activity: &'static str,
    total: usize,
    is_terminal: bool,
    state: Mutex<State>,
}

struct State {
    done: usize,
    next_update: Instant,
    is_shown: bool,
}

impl Progress {
    pub fn new(activity: &'static str, total: usize) -> Self {
        let state = State { done: 0, next_update: Instant::now() + QUIET_FOR, is_shown: false };
        Self { activity, total, is_terminal: io::stderr().is_terminal(), state: state.into() }
    }

    pub fn advance(&self) {
        let mut state = self.state.lock();
        state.done += 1;
        if self.is_terminal && Instant::now() >= state.next_update {
            _ = write!(
                io::stderr(),
                "{CLEAR_LINE}{}: {} of {}",
                self.activity,
                state.done,
                self.total
            );
            (state.next_update, state.is_shown) = (Instant::now() + INTERVAL, true);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.state.lock().is_shown {
            _ = write!(io::stderr(), "{CLEAR_LINE}");
        }
    }
}
