//! A package's files, and the form in which they are kept on disk.

use std::collections::BTreeSet;

use bytes::Bytes;

use crate::diagnostics::{Diagnostic, Result, refuse};
use crate::sources::archive::PackageFiles;

pub(super) struct Contents {
    /// A lone file has the empty path.
    pub files: PackageFiles,
    /// The URLs that the download led to. Only a project that may fetch from them all gets it.
    pub places: BTreeSet<String>,
}

/// The places, and each file's path and length.
type Header = (BTreeSet<String>, Vec<(String, usize)>);

impl Contents {
    /// The file or the directory at `path`.
    pub fn part(self, path: &str) -> Result<Self> {
        if path.is_empty() {
            return Ok(self);
        }
        let within = |(name, content): (&String, &Bytes)| {
            let rest = name.strip_prefix(path)?;
            let rest = if rest.is_empty() { rest } else { rest.strip_prefix('/')? };
            Some((rest.to_owned(), content.clone()))
        };
        let files: PackageFiles = self.files.iter().filter_map(within).collect();
        if files.is_empty() {
            let top = self.files.keys().filter_map(|name| name.split('/').next());
            let top: Vec<_> = BTreeSet::from_iter(top).into_iter().take(5).collect();
            refuse!(Path, "it has no {path}; its top level has {top:?}");
        }
        Ok(Self { files, ..self })
    }

    /// A line of JSON, and then each file.
    pub fn pack(&self) -> Result<Vec<u8>> {
        let lengths: Vec<_> = self.files.iter().map(|(path, file)| (path, file.len())).collect();
        let mut packed =
            serde_json::to_vec(&(&self.places, lengths)).map_err(Diagnostic::internal)?;
        packed.push(b'\n');
        self.files.values().for_each(|file| packed.extend_from_slice(file));
        Ok(packed)
    }

    /// Each file is a copy, since the cache of templates may keep one for longer than the rest.
    pub fn unpack(packed: &[u8]) -> Option<Self> {
        let (header, mut rest) = packed.split_at(memchr::memchr(b'\n', packed)? + 1);
        let (places, lengths): Header = serde_json::from_slice(header).ok()?;
        let file = |(path, length)| Some((path, Bytes::copy_from_slice(rest.split_off(..length)?)));
        Some(Self { places, files: lengths.into_iter().map(file).collect::<Option<_>>()? })
    }
}
