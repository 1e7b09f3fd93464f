//! Puts an archive on disk, for commands.

use std::fs::{DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, symlink};
use std::path::Path;

use super::{Archive, Node, ROOT};

impl Archive {
    /// Writes everything into the empty directory `root`. Nothing is written through a link, since
    /// only directories have children and every name is created anew.
    pub fn write(&self, root: &Path, preserve_mode: bool) -> io::Result<()> {
        let mut pending = vec![(root.to_owned(), ROOT)];
        while let Some((directory, id)) = pending.pop() {
            for (name, child) in self.children(id) {
                let path = directory.join(name);
                match self.node(child) {
                    Node::Directory { mode, .. } => {
                        let mode = if preserve_mode { mode | 0o700 } else { 0o755 };
                        DirBuilder::new().mode(mode).create(&path)?;
                        pending.push((path, child));
                    }
                    Node::File { content, mode } => {
                        let mode = if preserve_mode { *mode } else { 0o644 };
                        let mut options = OpenOptions::new();
                        options
                            .write(true)
                            .create_new(true)
                            .mode(mode)
                            .open(path)?
                            .write_all(content)?;
                    }
                    Node::Link { target } => symlink(target, path)?,
                }
            }
        }
        Ok(())
    }
}
