//! Reaches a registry with the project's Secret for it.

use super::PackageConfig;
use crate::deadline::Deadline;
use crate::diagnostics::Result;
use crate::sources::charts::credentials::{self, Credential};
use crate::sources::download::{Downloads, ExchangeError};
use crate::sources::oci::{ImageReference, Registry, RegistryLogin};

pub(super) fn registry_secret(
    config: &PackageConfig,
    url: &str,
    project: &str,
) -> Result<Credential> {
    let paths = [&config.helm_credentials[..], &config.git_credentials].concat();
    Ok(credentials::best(credentials::load(&paths, project)?, url))
}

/// `is_allowed` judges redirects, as for [`Registry::new`].
pub(super) fn at_registry<T>(
    downloads: &Downloads,
    image: &ImageReference,
    secret: &Credential,
    is_allowed: &dyn Fn(&str) -> bool,
    deadline: Deadline,
    exchange: impl FnOnce(&Registry<'_>) -> Result<T>,
) -> Result<T> {
    let login = RegistryLogin {
        username: secret.username.clone(),
        password: secret.password.clone(),
        is_plain_http: secret.is_plain_http,
    };
    let client = downloads.http_client().with_tls(|tls| secret.apply_to(tls));
    let registry = Registry::new(image, &login, &client, is_allowed, deadline);
    downloads.contact(&image.url(), || {
        exchange(&registry).map_err(|error| match registry.is_down() {
            true => ExchangeError::HostDown(error.message.clone()),
            false => error.into(),
        })
    })
}
