//! The entries of a tar file, which may be gzipped.

use std::io::{self, Read};

use bytes::Bytes;
use flate2::bufread::GzDecoder;
use tar::EntryType;

use super::unpacked::{Budget, Member};
use super::{Extensions, damaged, refused, text_of};
use crate::diagnostics::Result;

const BLOCK: usize = 512;
const MAGIC_OFFSET: usize = 257;

pub(crate) fn is_gzip(packed: &[u8]) -> bool {
    packed.starts_with(&[0x1f, 0x8b])
}

pub(crate) fn is_tar(packed: &[u8]) -> bool {
    let is_empty = packed.starts_with(&[0; BLOCK]);
    let has_magic = packed.get(MAGIC_OFFSET..).is_some_and(|rest| rest.starts_with(b"ustar"));
    is_gzip(packed) || has_magic || is_empty
}

pub(super) fn read(packed: &[u8], budget: &mut Budget) -> Result<Vec<(String, Member)>> {
    let plain = match is_gzip(packed) {
        true => inflate(packed, budget.bytes_left()).map_err(damaged)?,
        false => Some(Bytes::copy_from_slice(packed)),
    };
    let plain = plain.ok_or_else(|| budget.too_large())?;
    budget.spend_bytes(plain.len())?;
    let (mut members, mut extensions) = (Vec::new(), Extensions::default());
    // The tar reader's errors quote the bytes that it could not read.
    let not_tar = |_| damaged("it has no tar header where one belongs");
    for entry in tar::Archive::new(&plain[..]).entries().map_err(not_tar)?.raw(true) {
        let entry = entry.map_err(not_tar)?;
        let (kind, start) = (entry.header().entry_type(), entry.raw_file_position());
        let end = start.saturating_add(entry.size());
        if end > plain.len() as u64 {
            return Err(damaged("it is cut short"));
        }
        let data = plain.slice(start as usize..end as usize);
        if kind == EntryType::XGlobalHeader {
            continue;
        } else if Extensions::is_header(kind) {
            extensions
                .add(kind, &data)
                .ok_or_else(|| damaged("an extended header is malformed"))?;
            continue;
        }
        let Extensions { path, link_target, size } = std::mem::take(&mut extensions);
        if size.is_some_and(|size| size != entry.size()) {
            return Err(damaged("an entry has two sizes"));
        }
        let path = text_of(&path.map_or(entry.path_bytes(), Into::into))?;
        let target = link_target.map(Into::into).or(entry.link_name_bytes()).unwrap_or_default();
        budget.spend_entry(&path)?;
        let member = match kind {
            EntryType::Directory => Member::Directory,
            EntryType::Regular if path.ends_with('/') => Member::Directory,
            EntryType::Regular => Member::File(data),
            EntryType::Symlink => Member::Link(text_of(&target)?),
            EntryType::Link => Member::HardLink(text_of(&target)?),
            _ => return Err(refused(path, "is not a file, a directory or a link")),
        };
        members.push((path, member));
    }
    Ok(members)
}

/// None if it is larger than `limit`. Stops at whatever follows the last gzip member: some tar
/// programs pad their output.
pub(crate) fn inflate(mut packed: &[u8], limit: u64) -> io::Result<Option<Bytes>> {
    let mut plain = Vec::new();
    loop {
        let room = (limit - plain.len() as u64).saturating_add(1);
        GzDecoder::new(&mut packed).take(room).read_to_end(&mut plain)?;
        if plain.len() as u64 > limit {
            return Ok(None);
        } else if !is_gzip(packed) {
            return Ok(Some(plain.into()));
        }
    }
}
