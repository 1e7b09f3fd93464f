//! The stores that are files: mounted Secrets, and the repository's own SOPS files.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::policy::PathPolicy;
use super::store::{Reference, Store};
use crate::deadline::Deadline;
use crate::error::{Cause, Error, Result, refuse};
use crate::source::Pos;
use crate::yaml::{Item, Value};

/// The store of `AVP_TYPE=directory` or `AVP_TYPE=sops`, and what may be read in it.
#[derive(Clone)]
pub struct FileStoreConfig {
    /// `None` for SOPS files.
    pub(super) directory: Option<Directory>,
    pub(super) policy: PathPolicy,
}

impl FileStoreConfig {
    /// `None` unless `AVP_TYPE` names such a store. `paths` are `PROJECT=PREFIX` rules for the
    /// secrets in `directory`. The error has a line for each problem.
    pub fn from_variables(
        variable: &dyn Fn(&str) -> Option<String>,
        directory: Option<&Path>,
        paths: &[String],
    ) -> Result<Option<Self>> {
        let get = |name| variable(name).map(|it| it.trim().to_owned()).filter(|it| !it.is_empty());
        let (directory, paths) = match (get("AVP_TYPE").as_deref(), directory) {
            (Some("directory"), Some(path)) => {
                match fs::read_dir(path).and(std::path::absolute(path)) {
                    Ok(path) => (Some(Directory(path)), paths),
                    Err(error) => refuse!(Setting, "--secret-dir: {}: {error}", path.display()),
                }
            }
            (Some("directory"), None) => refuse!(Setting, "AVP_TYPE=directory needs --secret-dir"),
            (_, Some(_)) => refuse!(Setting, "--secret-dir needs AVP_TYPE=directory"),
            // A project's keys say which files it can read.
            (Some("sops"), None) => (None, &[][..]),
            (_, None) => return Ok(None),
        };
        let mut problems = Vec::new();
        let policy = PathPolicy::new(get("AVP_PATH_VALIDATION").as_deref(), paths, &mut problems);
        if !problems.is_empty() {
            refuse!(Setting, "{}", problems.join("\n"));
        }
        Ok(Some(Self { directory, policy }))
    }
}

/// Has a directory for each secret, with a file for each key. Nothing is kept between renders.
#[derive(Clone)]
pub(super) struct Directory(PathBuf);

impl Store for Directory {
    fn read(&self, Reference { path, .. }: &Reference, _: Deadline) -> Result<Value> {
        // The kubelet keeps a volume's real files, of this version and the last, under such names.
        if path.split('/').any(|part| part.starts_with("..")) {
            refuse!(Vault, "'{path}' is not the name of a secret");
        }
        self.keys(path).map_err(|error| {
            let message = match error.kind() {
                ErrorKind::NotFound | ErrorKind::NotADirectory => {
                    format!("no secret {path} is mounted")
                }
                _ => format!("cannot read the mounted secret {path}: {error}"),
            };
            Error::new(Cause::Vault, message)
        })
    }
}

impl Directory {
    fn keys(&self, name: &str) -> io::Result<Value> {
        let root = self.0.canonicalize()?;
        // Through this link all keys are of one version, even while the Secret is being rotated.
        let secret = root.join(name);
        let secret = secret.join("..data").canonicalize().unwrap_or(secret);
        let mut keys = Vec::new();
        for entry in fs::read_dir(secret)? {
            let entry = entry?;
            let file =
                entry.path().canonicalize().ok().filter(|it| it.starts_with(&root) && it.is_file());
            if let (Some(file), Ok(key)) = (file, entry.file_name().into_string()) {
                keys.push(Item::keyed(key, Value::from_bytes(&fs::read(file)?), Pos::default()));
            }
        }
        Ok(Value::map(keys))
    }
}
