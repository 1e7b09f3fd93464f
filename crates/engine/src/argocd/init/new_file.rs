//! A file that is written only where there is none.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use crate::diagnostics::{Code, Diagnostic, Result};
use crate::repository::path::ancestors;

pub(super) struct NewFile {
    pub path: &'static str,
    /// What it would have held, if another file was kept. Empty if there is nothing to add to that one.
    pub text: String,
    pub is_written: bool,
}

impl NewFile {
    pub fn new(path: &'static str, text: String) -> Self {
        Self { path, text, is_written: false }
    }

    pub fn kept(path: &'static str) -> Self {
        Self::new(path, String::new())
    }

    pub fn write(self, root: &Path) -> Result<Self> {
        let (name, path) = (self.path, root.join(self.path));
        let failure = |reason| {
            Diagnostic::public(Code::Path, format!("cannot write it: {reason}")).at(name, None)
        };
        if let Some(link) = ancestors(name).skip(1).find(|parent| root.join(parent).is_symlink()) {
            return Err(failure(format!("{link} is a link")));
        }
        let created = fs::create_dir_all(path.parent().unwrap_or(root))
            .map_err(io::Error::other)
            .and_then(|()| File::create_new(&path));
        match created.and_then(|mut file| file.write_all(self.text.as_bytes())) {
            Ok(()) => Ok(Self { is_written: true, ..Self::kept(name) }),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                let mentions_us =
                    fs::read_to_string(path).is_ok_and(|text| text.contains("ytt-cmp"));
                Ok(if mentions_us { Self::kept(name) } else { self })
            }
            Err(error) => Err(failure(error.to_string())),
        }
    }
}
