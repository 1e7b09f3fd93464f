//! The stores that are files: mounted Secrets, and the repository's own SOPS files.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::policy::PathPolicy;
use super::store::{Reference, Secret, Store};
use crate::deadline::Deadline;
use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::yaml::Value;

/// How often a mounted secret is read while it is being rotated.
const MAX_ATTEMPTS: usize = 3;

/// The store of `AVP_TYPE=directory` or `AVP_TYPE=sops`, and what may be read in it.
#[derive(Clone)]
pub struct FileStoreConfig {
    /// `None` for SOPS files.
    pub(super) directory: Option<Directory>,
    pub(super) policy: PathPolicy,
}

impl FileStoreConfig {
    /// Whether any project may read any mounted secret. SOPS files are guarded by their keys.
    pub fn is_unguarded(&self) -> bool {
        self.directory.is_some() && self.policy.is_empty()
    }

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
    fn read(&self, Reference { path, .. }: &Reference, _: Deadline) -> Result<Secret> {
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
            Diagnostic::new(Code::Vault, message)
        })
    }
}

impl Directory {
    fn keys(&self, name: &str) -> io::Result<Secret> {
        let root = self.0.canonicalize()?;
        let secret = root.join(name);
        // Through this link all keys are of one version, even while the Secret is being rotated.
        let version =
            || Ok::<_, io::Error>(resolve(&secret.join("..data"))?.unwrap_or(secret.clone()));
        for _ in 0..MAX_ATTEMPTS {
            let directory = version()?;
            let keys = files_of(&directory, &root);
            // Otherwise the kubelet may have been deleting the files.
            if version()? == directory {
                return keys;
            }
        }
        Err(io::Error::other("it keeps changing"))
    }
}

/// Leaves out the links that lead nowhere, or out of `root`.
fn files_of(directory: &Path, root: &Path) -> io::Result<Secret> {
    let mut keys = Secret::new();
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        let file = resolve(&entry.path())?.filter(|file| file.starts_with(root));
        if let (Some(file), Ok(key)) = (file, entry.file_name().into_string())
            && file.metadata()?.is_file()
        {
            keys.insert(key, Value::from_bytes(&fs::read(file)?).into());
        }
    }
    Ok(keys)
}

/// `None` only if nothing is there.
fn resolve(path: &Path) -> io::Result<Option<PathBuf>> {
    match path.canonicalize() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
