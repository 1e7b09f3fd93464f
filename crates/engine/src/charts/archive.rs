//! Packaged charts, read and written in memory.

use std::io::{self, Read};

use bytes::Bytes;
use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;

/// A chart's files, by their paths from its root.
pub(super) type Files = Vec<(String, Bytes)>;

/// Helm's own limit on a chart, here shared with the charts packed inside it.
pub(super) const MAX_UNPACKED_BYTES: u64 = 100 << 20;

/// The regular files of a `.tgz`. Takes what it unpacks from `budget`.
pub(super) fn unpack(packed: &[u8], budget: &mut u64) -> io::Result<Files> {
    let mut plain = Vec::new();
    MultiGzDecoder::new(packed).take(*budget + 1).read_to_end(&mut plain)?;
    let left = budget.checked_sub(plain.len() as u64);
    *budget = left.ok_or_else(|| io::Error::other("it unpacks to more than 100 MiB"))?;
    let plain = Bytes::from(plain);
    let mut files = Files::new();
    for entry in tar::Archive::new(&plain[..]).entries()? {
        let entry = entry?;
        if !entry.header().entry_type().is_file() {
            continue;
        }
        let path = String::from_utf8_lossy(&entry.path_bytes()).replace('\\', "/");
        let parts: Vec<_> = path.split('/').skip(1).filter(|it| !matches!(*it, "" | ".")).collect();
        if parts.is_empty() || parts.contains(&"..") {
            return Err(io::Error::other(format!("its entry {path} is outside the chart")));
        }
        let start = entry.raw_file_position();
        let end = start.saturating_add(entry.size());
        if end > plain.len() as u64 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        files.push((parts.join("/"), plain.slice(start as usize..end as usize)));
    }
    Ok(files)
}

pub(super) fn pack(files: &Files) -> io::Result<Bytes> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::none()));
    for (path, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_mode(0o644);
        archive.append_data(&mut header, format!("chart/{path}"), &content[..])?;
    }
    Ok(archive.into_inner()?.finish()?.into())
}
