//! Puts a tree on disk, for commands.

use std::fs::{DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use super::{MakeRoom, Node, ROOT, Tree, too_large};
use crate::diagnostics::{Diagnostic, Result};
use crate::repository::tree::TreeLimits;

impl dyn Tree + '_ {
    /// Writes everything into the empty directory `root`. Nothing is written through a link, since
    /// only directories have children and every name is created anew.
    pub fn write(
        &self,
        root: &Path,
        preserve_mode: bool,
        limits: &TreeLimits,
        make_room: MakeRoom<'_>,
        cannot_write: impl Fn(io::Error) -> Diagnostic,
    ) -> Result<()> {
        let (mut pending, mut bytes_left) = (vec![(PathBuf::new(), ROOT)], limits.bytes);
        while let Some((directory, parent)) = pending.pop() {
            for (name, child) in &self.directory(parent)?.children {
                let relative = directory.join(name);
                let path = root.join(&relative);
                let written = match child {
                    Node::Directory { id, mode } => {
                        pending.push((relative, *id));
                        let mode = if preserve_mode { mode | 0o700 } else { 0o755 };
                        DirBuilder::new().mode(mode).create(path)
                    }
                    Node::File { id, mode, .. } => {
                        let content = self.content_with_room(*id, make_room)?;
                        let left = bytes_left.checked_sub(content.len());
                        bytes_left = left.ok_or_else(|| too_large(limits))?;
                        let mode = if preserve_mode { *mode } else { 0o644 };
                        let file =
                            OpenOptions::new().write(true).create_new(true).mode(mode).open(path);
                        file.and_then(|mut file| file.write_all(&content))
                    }
                    Node::Link { target } => {
                        self.check_link(
                            parent,
                            relative.as_os_str().as_bytes(),
                            target.as_bytes(),
                        )?;
                        symlink(target, path)
                    }
                };
                written.map_err(&cannot_write)?;
                // Release the reservation first, since another call may need it before the next
                // read can start.
                make_room(0)?;
            }
        }
        Ok(())
    }
}
