//! Which hosts answer. One that does not is waited for once.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::memo::Memo;
use super::not_at_hand;
use crate::diagnostics::{Diagnostic, Result};
use crate::sources::url;

/// For a list of refs, and for a file.
pub(super) const ANSWER_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Default)]
pub(super) struct Hosts(Memo<String, Arc<Mutex<Host>>>);

#[derive(Default)]
enum Host {
    #[default]
    Untried,
    Up,
    Down(Diagnostic),
}

pub(in crate::sources) enum ExchangeError {
    /// With the reason. Nothing else on that host is tried.
    HostDown(String),
    Other(Diagnostic),
}

impl From<Diagnostic> for ExchangeError {
    fn from(error: Diagnostic) -> Self {
        Self::Other(error)
    }
}

impl Hosts {
    pub fn is_down(&self, url: &str) -> bool {
        let host = self.0.get(url::origin(url::without_query(url)), Arc::default);
        matches!(*host.lock(), Host::Down(_))
    }

    /// The first exchange with a host runs alone, and the others wait for what it finds.
    pub fn contact<T>(
        &self,
        url: &str,
        exchange: impl FnOnce() -> Result<T, ExchangeError>,
    ) -> Result<T> {
        let origin = url::origin(url::without_query(url));
        let host = self.0.get(origin.clone(), Arc::default);
        let state = host.lock();
        if let Host::Down(error) = &*state {
            return Err(error.clone());
        }
        let held = matches!(*state, Host::Untried).then_some(state);
        let result = exchange();
        let mut state = held.unwrap_or_else(|| host.lock());
        if matches!(*state, Host::Untried) {
            *state = Host::Up;
        }
        result.map_err(|error| match error {
            ExchangeError::Other(error) => error,
            ExchangeError::HostDown(reason) => {
                let error = not_at_hand(format!("{origin} cannot be reached: {reason}"));
                *state = Host::Down(error.clone());
                error
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_that_is_down_is_tried_once() {
        let (hosts, tries) = (Hosts::default(), Mutex::new(0));
        let down = || {
            *tries.lock() += 1;
            Err::<(), _>(ExchangeError::HostDown("no route".into()))
        };
        std::thread::scope(|scope| {
            for url in ["https://a.test/one", "https://A.test/two", "https://user@a.test"] {
                scope.spawn(|| assert!(hosts.contact(url, down).is_err()));
            }
        });
        assert_eq!(*tries.lock(), 1);
        let refused = || Err::<(), _>(not_at_hand("no login").into());
        assert!(hosts.contact("https://b.test/private", refused).is_err());
        assert!(hosts.contact("https://b.test/public", || Ok(())).is_ok());
    }
}
