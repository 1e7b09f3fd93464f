//! When a render must end, and retrying until then.

use std::time::{Duration, Instant};

use crate::diagnostics::{Diagnostic, Result};

const RETRY_PAUSES: [Duration; 2] = [Duration::from_millis(200), Duration::from_millis(800)];

/// The default never passes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Deadline(pub Option<Instant>);

impl Deadline {
    pub fn left(self) -> Duration {
        self.0.map_or(Duration::MAX, |end| end.saturating_duration_since(Instant::now()))
    }

    pub fn check(self) -> Result<()> {
        if self.left().is_zero() {
            return Err(Diagnostic::late("the render ran out of time"));
        }
        Ok(())
    }

    /// Repeats `attempt` up to twice, while its result `is_transient` and there is time.
    pub fn retry<T>(self, mut attempt: impl FnMut() -> T, is_transient: impl Fn(&T) -> bool) -> T {
        let mut pauses = RETRY_PAUSES.into_iter();
        loop {
            let result = attempt();
            match pauses.next().filter(|&pause| is_transient(&result) && pause < self.left()) {
                Some(pause) => std::thread::sleep(pause),
                None => return result,
            }
        }
    }
}
