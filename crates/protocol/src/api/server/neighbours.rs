//! Other sidecars' plugins in the socket directory.
//!
//! The exclusions that `--fetch-repositories` needs apply to every sidecar of the repo-server. The
//! others get no files, so their apps would be pruned.

use std::path::PathBuf;

use parking_lot::Mutex;

use super::sockets;
use crate::api::inspect;

pub(super) struct Neighbours {
    directory: PathBuf,
    own_sockets: Mutex<Vec<PathBuf>>,
    /// The result of the last scan, if there was one.
    found: Mutex<Option<Vec<String>>>,
}

impl Neighbours {
    pub fn new(directory: PathBuf) -> Self {
        Self { directory, own_sockets: Mutex::default(), found: Mutex::default() }
    }

    pub fn set_own_sockets(&self, paths: Vec<PathBuf>) {
        *self.own_sockets.lock() = paths;
    }

    /// Whether no other plugin answers. Logs each change. If it cannot tell, the last answer stands.
    pub fn are_absent(&self) -> bool {
        let mut found = self.found.lock();
        match self.answering() {
            Ok(names) if found.as_ref() == Some(&names) => {}
            Ok(names) => {
                if !names.is_empty() {
                    tracing::error!(
                        plugins = names.join(", "),
                        "not ready: with --fetch-repositories another sidecar's plugins get no \
                         files, and their apps would be pruned; move their definitions into this \
                         sidecar and remove theirs, or turn --fetch-repositories off"
                    );
                } else if found.is_some() {
                    tracing::info!("no other sidecar answers any more");
                }
                *found = Some(names);
            }
            Err(error) => tracing::warn!(%error, "cannot look for other sidecars"),
        }
        found.as_ref().is_some_and(Vec::is_empty)
    }

    fn answering(&self) -> std::io::Result<Vec<String>> {
        let own = self.own_sockets.lock();
        let mut names = Vec::new();
        for socket in inspect::sockets(&self.directory)? {
            let is_other = !own.contains(&socket.path)
                && match sockets::answers(&socket.path) {
                    // Another user owns it, and the repo-server may be able to connect.
                    Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => true,
                    result => result?,
                };
            names.extend(is_other.then_some(socket.name));
        }
        Ok(names)
    }
}
