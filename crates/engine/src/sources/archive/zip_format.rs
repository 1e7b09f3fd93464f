//! The entries of a zip file.

use std::io::Read;

use flate2::bufread::DeflateDecoder;
use rawzip::{CompressionMethod, ZipArchive};

use super::unpacked::{Budget, Member};
use super::{damaged, refused, text_of};
use crate::diagnostics::Result;

pub(super) fn is_zip(packed: &[u8]) -> bool {
    packed.starts_with(b"PK\x03\x04") || packed.starts_with(b"PK\x05\x06")
}

pub(super) fn read(packed: &[u8], budget: &mut Budget) -> Result<Vec<(String, Member)>> {
    let archive = ZipArchive::from_slice(packed).map_err(damaged)?;
    let (mut members, mut packed_left) = (Vec::new(), packed.len());
    for header in archive.entries() {
        let header = header.map_err(damaged)?;
        // PowerShell writes backslashes.
        let path = text_of(header.file_path().as_bytes())?.replace('\\', "/");
        budget.spend_entry(&path)?;
        if path.ends_with('/') {
            members.push((path, Member::Directory));
            continue;
        }
        let entry = archive.get_entry(header.wayfinder()).map_err(damaged)?;
        let data = entry.data();
        packed_left =
            packed_left.checked_sub(data.len()).ok_or_else(|| damaged("its entries overlap"))?;
        let plain: Box<dyn Read> = match header.compression_method() {
            _ if header.flags().is_encrypted() => return Err(refused(path, "is encrypted")),
            CompressionMethod::STORE => Box::new(data),
            CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(data)),
            _ => return Err(refused(path, "is compressed with something other than deflate")),
        };
        let mut content = Vec::new();
        let mut verified =
            entry.verifying_reader(plain).take(budget.bytes_left().saturating_add(1));
        verified.read_to_end(&mut content).map_err(damaged)?;
        budget.spend_bytes(content.len())?;
        members.push(match header.mode().is_symlink() {
            true => (path, Member::Link(text_of(&content)?)),
            false => (path, Member::File(content.into())),
        });
    }
    Ok(members)
}
