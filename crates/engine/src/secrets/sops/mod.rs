//! SOPS files, decrypted by the real program with the keys of one Argo CD project.

mod age_keys;
mod ciphertext;
mod config;
mod file;
mod flat;
#[cfg(any(test, fuzzing))]
pub(super) mod fuzzing;
pub(crate) mod helm_secrets;
mod metadata;
mod program;
mod stand_ins;
mod values;

use std::cell::{Cell, RefCell};

use bytes::Bytes;

use self::file::{EncryptedFile, documents_of};
use super::Redactor;
use crate::deadline::Deadline;
use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::repository::{Decrypter, Workspace};
use crate::tools::Tools;
use crate::yaml::Value;

pub(crate) use self::ciphertext::{
    KEEP_ENCRYPTED, has_ciphertext, may_have_ciphertext, stays_encrypted,
};
pub use self::config::SopsConfig;
pub(super) use self::program::Keyring;

/// One render's decryption.
pub(crate) struct Sops<'a> {
    pub(super) keyring: &'a Keyring,
    pub(super) project: &'a str,
    pub(super) deadline: Deadline,
    pub(super) no_secrets: Cell<bool>,
    /// With a private directory of its own, which no other tool is given.
    pub(super) tools: Tools<'a>,
    pub(super) redactor: Redactor,
    /// Each file's result, by its path and ciphertext.
    pub(super) results: RefCell<indexmap::IndexMap<(String, Bytes), Result<Bytes>>>,
}

impl Decrypter for Sops<'_> {
    fn plain_text(&self, path: &str, content: Bytes) -> Result<Bytes> {
        match EncryptedFile::parse(path, &content) {
            Some(file) if !file.documents.iter().any(stays_encrypted) => {
                self.open(path, content, &file)
            }
            None if file::is_utf16(&content) => {
                refuse!(Tool, "{path} is encrypted, but was saved as UTF-16: save it as UTF-8")
            }
            _ => Ok(content),
        }
    }
}

impl Sops<'_> {
    /// The plain text of a file that has to be encrypted, whatever objects it holds.
    pub fn decrypt(&self, path: &str, content: Bytes) -> Result<Bytes> {
        let Some(file) = EncryptedFile::parse(path, &content) else {
            // An earlier step may have read it, and put its own version of the plain text there.
            if self.results.borrow().keys().any(|(known, _)| known == path) {
                return Ok(content);
            }
            refuse!(Tool, "{path} is not encrypted with SOPS: it has no metadata that can be read")
        };
        self.open(path, content, &file)
    }

    /// The top-level keys and values of an encrypted YAML or JSON file.
    pub(super) fn read_map(&self, path: &str, content: Bytes) -> Result<Value> {
        match documents_of(&self.decrypt(path, content)?).and_then(|it| it.into_iter().next()) {
            Some(map @ Value::Map(_)) => Ok(map),
            _ => refuse!(Template, "{path} does not hold a YAML or JSON map"),
        }
    }

    /// Gives stand-ins from here on, for what only needs the files' shapes.
    pub fn use_no_keys(&self) {
        self.no_secrets.set(true);
    }

    /// Why a file that was read only in case of need stayed encrypted.
    pub fn first_failure(&self) -> Option<Diagnostic> {
        self.results.borrow().values().find_map(|result| result.clone().err())
    }

    fn open(&self, path: &str, content: Bytes, file: &EncryptedFile) -> Result<Bytes> {
        let decrypt = || {
            if self.no_secrets.get() {
                return Ok(stand_ins::plain_text(file).into());
            }
            let plain = match self.run(file) {
                // An editor may have added the byte order mark or the carriage returns since.
                Err(error) if error.code == Code::Tool && file.exact_body.is_some() => {
                    self.run(&EncryptedFile { exact_body: None, ..file.clone() }).or(Err(error))
                }
                result => result,
            };
            let plain =
                plain.map_err(|error| error.context(format_args!("cannot decrypt {path}")))?;
            values::add_secrets(file, &plain, &self.redactor);
            Ok(plain.into())
        };
        self.results.borrow_mut().entry((path.to_owned(), content)).or_insert_with(decrypt).clone()
    }
}

/// For a resolved path that was named as an encrypted file.
pub(crate) fn require_step(path: &str, workspace: &Workspace<'_>) -> Result<()> {
    let hint = match workspace.decrypts_any() {
        _ if workspace.decrypts(path) => return Ok(()),
        true => "add it to the sops step's `files`",
        false => {
            "add the step `sops` before this one, or use the plugin sops-helm or sops-kustomize"
        }
    };
    Err(Diagnostic::new(Code::Setting, format!("no step decrypts {path}")).hint(hint))
}
