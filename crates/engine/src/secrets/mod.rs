//! Secret stores, with the operator's policy and the redaction above every one of them.
//! Knows nothing of placeholders or steps.

mod policy;
mod redact;
mod store;
mod vault;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;

use self::policy::PathPolicy;
pub(crate) use self::redact::Redactor;
pub(crate) use self::store::Reference;
use self::store::Store;
pub use self::vault::VaultConfig;
pub(crate) use self::vault::is_true;
use crate::deadline::Deadline;
use crate::error::{Cause, Error, Result};
use crate::yaml::Value;

/// The operator's store, with the paths that each project may read in it. It outlives renders.
pub(crate) struct GuardedStore {
    store: Box<dyn Store>,
    policy: PathPolicy,
}

impl GuardedStore {
    /// `authorities` are trusted besides the system's, unless `config` names its own.
    pub fn vault(config: &VaultConfig, authorities: Vec<PathBuf>) -> Self {
        let client = vault::Client::new(config.connection.clone(), authorities);
        Self { store: Box::new(client), policy: config.policy.clone() }
    }
}

/// One render's access to secrets.
pub(crate) struct Secrets<'a> {
    store: Option<&'a GuardedStore>,
    project: &'a str,
    deadline: Deadline,
    /// So that a render reads each secret once.
    read: RefCell<BTreeMap<Reference, Value>>,
    pub redactor: Redactor,
}

impl<'a> Secrets<'a> {
    pub fn new(store: Option<&'a GuardedStore>, project: &'a str, deadline: Deadline) -> Self {
        Self { store, project, deadline, read: RefCell::default(), redactor: Redactor::default() }
    }

    /// One key of a secret, which is redacted from here on. `None` if the secret lacks the key.
    pub fn get(&self, reference: &Reference, key: &str) -> Result<Option<Value>> {
        let Some(GuardedStore { store, policy }) = self.store else {
            let message = "there is a placeholder, but Vault is not configured";
            return Err(Error::new(Cause::Vault, message)
                .hint("the operator sets VAULT_ADDR and AVP_AUTH_TYPE on the sidecar"));
        };
        let mut read = self.read.borrow_mut();
        if !read.contains_key(reference) {
            policy.check(&reference.path, self.project)?;
            read.insert(reference.clone(), store.read(reference, self.deadline)?);
        }
        let value = read[reference].get(key).filter(|value| **value != Value::Null);
        Ok(value.inspect(|value| self.redactor.add_stored(value)).cloned())
    }
}
