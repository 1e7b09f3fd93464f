//! Secret stores and SOPS files, with the operator's policy and the redaction above them all.
//! Knows nothing of placeholders or steps.

mod files;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
mod policy;
mod redact;
pub(crate) mod sops;
pub(crate) mod stand_in;
mod store;
mod vault;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use self::policy::PathPolicy;
use self::sops::{Keyring, Sops};
use self::store::{Secret, Store};
use crate::deadline::Deadline;
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::repository::Workspace;
use crate::tools::Tools;
use crate::yaml::{Item, Value};

pub use self::files::FileStoreConfig;
pub(crate) use self::redact::Redactor;
pub use self::redact::SharedSecrets;
pub use self::sops::SopsConfig;
pub(crate) use self::store::{Reference, Stored};
pub use self::vault::VaultConfig;
pub(crate) use self::vault::is_true;

/// The operator's settings for secrets. See [`Config`](crate::pipeline::Config).
pub(crate) struct SecretConfig {
    pub vault: Option<VaultConfig>,
    pub file_store: Option<FileStoreConfig>,
    pub sops: SopsConfig,
    pub sops_binary: PathBuf,
    /// Trusted for Vault besides the system's, unless it has its own.
    pub authorities: Vec<PathBuf>,
    pub no_secrets: bool,
}

/// Where secrets come from, with what each project may read. It outlives renders.
pub(crate) struct SecretSources {
    placeholders: Option<(Backend, PathPolicy)>,
    keyring: Keyring,
    no_secrets: bool,
}

/// What fills placeholders.
enum Backend {
    Vault(Box<dyn Store>),
    Directory(Box<dyn Store>),
    SopsFiles,
}

impl SecretSources {
    pub fn new(config: SecretConfig) -> Self {
        let SecretConfig { vault, file_store, sops, sops_binary, authorities, no_secrets } = config;
        let vault = vault.map(|VaultConfig { connection, policy }| {
            (Backend::Vault(Box::new(vault::Client::new(connection, authorities.clone()))), policy)
        });
        let files = file_store.map(|FileStoreConfig { directory, policy }| {
            (directory.map_or(Backend::SopsFiles, |it| Backend::Directory(Box::new(it))), policy)
        });
        let keyring = Keyring::new(sops_binary, sops, authorities);
        Self { placeholders: files.or(vault), keyring, no_secrets }
    }
}

/// The secret values that a render had read at some point.
pub(crate) struct StoredSoFar(Vec<Vec<u8>>);

impl StoredSoFar {
    /// Hides these values, and keeps any others from being hidden later.
    pub fn redact_error(&self, error: Diagnostic) -> Diagnostic {
        let redactor = Redactor::default();
        self.0.iter().for_each(|value| redactor.add_stored(&Value::from_bytes(value)));
        let mut error = redactor.redact_error(error);
        error.is_redacted = true;
        error
    }
}

/// One render's access to secrets.
pub(crate) struct Secrets<'a> {
    sources: &'a SecretSources,
    /// So that a render reads each secret once.
    read: RefCell<BTreeMap<Reference, Secret>>,
    pub sops: Rc<Sops<'a>>,
    pub redactor: Redactor,
    /// Whether a step has set out to fill placeholders.
    pub has_filled: bool,
}

impl<'a> Secrets<'a> {
    pub fn new(
        sources: &'a SecretSources,
        project: &'a str,
        deadline: Deadline,
        tools: Tools<'a>,
    ) -> Self {
        let redactor = Redactor::default();
        let sops = Sops {
            keyring: &sources.keyring,
            project,
            deadline,
            no_secrets: sources.no_secrets.into(),
            tools,
            redactor: redactor.clone(),
            results: RefCell::default(),
        };
        Self { sources, read: RefCell::default(), sops: Rc::new(sops), redactor, has_filled: false }
    }

    /// Whether placeholders name files of the repository.
    pub fn are_in_repository(&self) -> bool {
        matches!(self.sources.placeholders, Some((Backend::SopsFiles, _)))
    }

    pub fn are_files(&self) -> bool {
        matches!(self.sources.placeholders, Some((Backend::SopsFiles | Backend::Directory(_), _)))
    }

    /// Redacts a value that is, or was made from, a secret. A stand-in is to be seen.
    pub fn remember(&self, stored: &Stored) {
        if !self.sources.no_secrets {
            self.redactor.add_stored(&stored.value);
            if let Some(text) = &stored.exact_text {
                self.redactor.add_stored(&text.as_str().into());
            }
        }
    }

    /// For messages that quote placeholders. Those are in Git, so only a value that has been read
    /// by now can have become part of one.
    pub fn stored_so_far(&self) -> StoredSoFar {
        StoredSoFar(self.redactor.stored_values())
    }

    /// One key of a secret, which is redacted from here on. `None` if the secret lacks the key.
    pub fn get(
        &self,
        reference: &Reference,
        key: &str,
        workspace: &Workspace<'_>,
    ) -> Result<Option<Stored>> {
        let mut read = self.read.borrow_mut();
        if !read.contains_key(reference) {
            let Some(secret) = self.fetch(reference, workspace)? else {
                let Reference { path, version, .. } = reference;
                let origin = format!("{path}#{key}#{}", version.as_deref().unwrap_or_default());
                return Ok(Some(Value::from(stand_in::text(origin.as_bytes())).into()));
            };
            read.insert(reference.clone(), secret);
        }
        let secret = &read[reference];
        let value = secret.get(key).filter(|stored| stored.value != Value::Null);
        let has = |outer: &str, inner| {
            secret.get(outer).is_some_and(|map| map.value.get(inner).is_some())
        };
        // `remove-missing` would drop a key that is there.
        if value.is_none() && has("data", key) && has("metadata", "created_time") {
            let message = format!("{} is a KV version 2 secret, but is read as 1", reference.path);
            return Err(Diagnostic::new(Code::Vault, message)
                .hint("set the annotation avp.kubernetes.io/kv-version to \"2\""));
        }
        Ok(value.inspect(|value| self.remember(value)).cloned())
    }

    /// `None` if the store is not to be asked.
    fn fetch(&self, reference: &Reference, workspace: &Workspace<'_>) -> Result<Option<Secret>> {
        let (path, no_secrets) = (&reference.path, self.sources.no_secrets);
        match &self.sources.placeholders {
            Some((Backend::SopsFiles, policy)) => {
                policy.check_file(path)?;
                let file = workspace.file(path)?;
                let map = self.sops.read_map(&file, workspace.read_undecrypted(&file)?)?;
                let entry =
                    |item: &Item| Some((item.key.as_str()?.to_owned(), item.value.clone().into()));
                Ok(Some(map.items().iter().filter_map(entry).collect()))
            }
            Some((backend @ (Backend::Vault(store) | Backend::Directory(store)), policy)) => {
                policy.check(path, self.sops.project)?;
                let read = || store.read(reference, self.sops.deadline);
                match backend {
                    _ if no_secrets => Ok(None),
                    Backend::Vault(_) => self.sops.tools.wait_for("Vault", read).map(Some),
                    _ => read().map(Some),
                }
            }
            None if no_secrets => Ok(None),
            None => Err(Diagnostic::new(
                Code::Vault,
                "there is a placeholder, but Vault is not configured",
            )
            .hint("the operator sets VAULT_ADDR and AVP_AUTH_TYPE, or AVP_TYPE, on the sidecar")),
        }
    }
}
