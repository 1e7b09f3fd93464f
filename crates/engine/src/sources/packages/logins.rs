//! What a project's Secrets give for a source.

use std::num::NonZero;
use std::sync::Arc;
use std::time::{Duration, Instant};

use lru::LruCache;
use parking_lot::Mutex;
use serde::Serialize;

use super::PackageConfig;
use super::images::registry_secret;
use super::source::PackageSource;
use crate::diagnostics::Result;
use crate::sources::charts::credentials::Credential;
use crate::sources::git::Credentials;
use crate::sources::url;

/// Reading the Secrets costs as much as a third of a small render. Kubernetes takes far longer than
/// this to update a mounted one.
const MAX_AGE: Duration = Duration::from_secs(1);
const MAX_LOGINS: NonZero<usize> = NonZero::new(256).unwrap();

/// One of the two is empty.
#[derive(Default, Serialize)]
pub(super) struct PackageLogin {
    /// For Git and for URLs: each set to try.
    pub choices: Vec<Credentials>,
    pub registry: Credential,
}

/// The logins that were read last, by location and project.
pub(super) struct RecentLogins(Mutex<LruCache<[String; 2], TimedLogin>>);

type TimedLogin = (Instant, Arc<PackageLogin>);

impl RecentLogins {
    pub fn new() -> Self {
        Self(Mutex::new(LruCache::new(MAX_LOGINS)))
    }

    pub fn get(
        &self,
        config: &PackageConfig,
        source: &PackageSource,
        location: &str,
        project: &str,
    ) -> Result<Arc<PackageLogin>> {
        let key = [location, project].map(str::to_owned);
        if let Some((_, login)) = self.0.lock().get(&key).filter(|(at, _)| at.elapsed() < MAX_AGE) {
            return Ok(login.clone());
        }
        let (read_at, place) = (Instant::now(), url::without_query(location));
        let mut login = PackageLogin::default();
        if let PackageSource::Image(_) = source {
            login.registry = registry_secret(config, place, project)?;
        } else {
            login.choices = Credentials::choices(&config.git_credentials, place, project)?;
        }
        let login = Arc::new(login);
        self.0.lock().put(key, (read_at, login.clone()));
        Ok(login)
    }
}
