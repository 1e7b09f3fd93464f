//! Unpacks a tar, a tar.gz or a zip file in memory. No name or link may lead outside it.

mod extensions;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod tar_format;
#[cfg(test)]
mod tests;
mod unpacked;
mod zip_format;

use std::collections::BTreeMap;
use std::fmt::Display;

use bytes::Bytes;

pub use self::extensions::Extensions;
pub(super) use self::tar_format::{inflate, is_gzip, is_tar};
pub(super) use self::unpacked::{Member, Unpacked};
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::repository::tree::{MAX_DEPTH, TreeLimits, parts, shown};

pub const MAX_PATH_BYTES: usize = 4096;

/// Files by their clean, relative paths. A link has become a copy of what it leads to.
pub type PackageFiles = BTreeMap<String, Bytes>;

/// The files of an archive, whose first bytes tell its format.
pub fn unpack(packed: &[u8], limits: &TreeLimits) -> Result<PackageFiles> {
    let mut unpacked = Unpacked::new(limits);
    for (path, member) in read(packed, &mut unpacked)? {
        unpacked.insert(&path, member)?;
    }
    unpacked.into_files()
}

pub(super) fn is_archive(packed: &[u8]) -> bool {
    is_tar(packed) || zip_format::is_zip(packed)
}

/// The entries in their order, with their paths as written. They count against the limits of
/// `unpacked`, but are not added to it.
pub(super) fn read(packed: &[u8], unpacked: &mut Unpacked) -> Result<Vec<(String, Member)>> {
    if is_tar(packed) {
        tar_format::read(packed, &mut unpacked.budget)
    } else if zip_format::is_zip(packed) {
        zip_format::read(packed, &mut unpacked.budget)
    } else {
        Err(Diagnostic::public(Code::Tool, "it is not a tar, tar.gz or zip archive"))
    }
}

/// The parts of an entry's path, or what is wrong with it. `whole` is what a message calls the root.
pub fn entry_names<'a>(path: &'a [u8], whole: &str) -> Result<Vec<&'a [u8]>, String> {
    if path.len() > MAX_PATH_BYTES || path.contains(&0) {
        return Err("is not a valid path".into());
    }
    let names: Vec<_> = parts(path).collect();
    if path.starts_with(b"/") || names.contains(&&b".."[..]) {
        return Err(format!("leads outside the {whole}"));
    }
    if names.len() > MAX_DEPTH {
        return Err(format!("is more than {MAX_DEPTH} directories deep"));
    }
    Ok(names)
}

fn text_of(name: &[u8]) -> Result<String> {
    String::from_utf8(name.to_vec()).map_err(|_| refused(name, "is not UTF-8"))
}

fn refused(path: impl AsRef<[u8]>, why: &str) -> Diagnostic {
    Diagnostic::new(Code::Tool, format!("the archive's entry {} {why}", shown(path.as_ref())))
}

fn damaged(why: impl Display) -> Diagnostic {
    Diagnostic::new(Code::Tool, format!("the archive is damaged: {why}"))
}
