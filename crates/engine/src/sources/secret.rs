//! Argo CD's repository Secrets, as Kubernetes mounts them: a directory with a file for each key.
//! They are read again and again, so that a rotated Secret needs no restart.

use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::diagnostics::{Code, Diagnostic, Result};
use crate::encoding::without_bom;

pub(super) struct MountedSecret {
    pub directory: PathBuf,
    pub url: String,
}

impl MountedSecret {
    /// The Secret at `path`, or else those in its subdirectories.
    pub fn all_at(path: &Path) -> Result<Vec<Self>> {
        let open = |directory: PathBuf| {
            let secret = Self { directory, url: String::new() };
            let url = secret.word("url")?;
            Ok((!url.is_empty()).then_some(Self { url, ..secret }))
        };
        // One of several Secrets may be named `url`.
        if !path.join("url/url").exists()
            && let Some(secret) = open(path.to_owned())?
        {
            return Ok(vec![secret]);
        }
        let entries =
            fs::read_dir(path).and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
        let mut directories: Vec<PathBuf> = empty_if_absent(entries, path)?;
        directories.retain(|directory| !directory.ends_with("lost+found"));
        directories.sort();
        directories.into_iter().filter_map(|directory| open(directory).transpose()).collect()
    }

    /// Argo CD keeps a Git login from chart repositories. A Secret without a type serves any source.
    pub fn has_type_among(&self, types: &[&str]) -> Result<bool> {
        let own = self.word("type")?.to_lowercase();
        Ok(own.is_empty() || types.contains(&&*own))
    }

    /// The only project that may use it.
    pub fn project(&self) -> Result<Option<String>> {
        Ok(Some(self.word("project")?).filter(|project| !project.is_empty()))
    }

    pub fn is_set(&self, key: &str) -> Result<bool> {
        Ok(matches!(&*self.word(key)?.to_lowercase(), "true" | "t" | "1"))
    }

    pub fn word(&self, key: &str) -> Result<String> {
        Ok(self.text(key)?.trim().to_owned())
    }

    /// Empty if the key is absent. Editors and `echo` add line ends that are no part of a value.
    pub fn text(&self, key: &str) -> Result<String> {
        let path = self.directory.join(key);
        let text = empty_if_absent(fs::read_to_string(&path), &path)?;
        Ok(without_bom(text.as_str()).replace("\r\n", "\n").trim_end_matches(['\r', '\n']).into())
    }
}

/// No other failure may pass for absence: a Secret without its `project` serves every project.
fn empty_if_absent<T: Default>(read: io::Result<T>, path: &Path) -> Result<T> {
    read.or_else(|error| match error.kind() {
        NotFound | NotADirectory => Ok(T::default()),
        _ => Err(Diagnostic::public(
            Code::Setting,
            format!("cannot read {}: {error}", path.display()),
        )),
    })
}
