//! Packaged charts, read and written in memory.

use std::collections::BTreeMap;
use std::io;

use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::sources::archive::inflate;

/// A chart's files, by their paths from its root.
pub(super) type Files = BTreeMap<String, Bytes>;

/// Helm's own limit on a chart, here shared with the charts packed inside it.
pub(super) const MAX_UNPACKED_BYTES: u64 = 100 << 20;

/// The files of a `.tgz`. Takes what it unpacks from `budget`.
pub(super) fn unpack(packed: &[u8], budget: &mut u64) -> io::Result<Files> {
    let too_large = || io::Error::other("it unpacks to more than 100 MiB");
    let plain = inflate(packed, *budget)?.ok_or_else(too_large)?;
    *budget -= plain.len() as u64;
    let mut files = Files::new();
    for entry in tar::Archive::new(&plain[..]).entries()? {
        let entry = entry?;
        let kind = entry.header().entry_type();
        if kind.is_dir() || kind.is_pax_global_extensions() {
            continue;
        }
        let path = String::from_utf8_lossy(&entry.path_bytes()).replace('\\', "/");
        let parts: Vec<_> =
            path.split('/').skip(1).filter(|part| !matches!(*part, "" | ".")).collect();
        if parts.is_empty() || parts.contains(&"..") {
            return Err(io::Error::other(format!("its entry {path} is outside the chart")));
        }
        // As for Helm, a link is an empty file.
        let start = entry.raw_file_position();
        let end = start.saturating_add(entry.size());
        if end > plain.len() as u64 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        files.insert(parts.join("/"), plain.slice(start as usize..end as usize));
    }
    if !files.contains_key("Chart.yaml") {
        return Err(io::Error::other("it has no Chart.yaml"));
    }
    Ok(files)
}

/// The same files always give the same bytes.
pub(super) fn pack(files: &Files) -> io::Result<Vec<u8>> {
    // Helm prints CRDs in the archive's order, so it is that of a walk through directories.
    let mut files: Vec<_> = files.iter().collect();
    files.sort_by(|a, b| a.0.split('/').cmp(b.0.split('/')));
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::none()));
    for (path, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_mode(0o644);
        archive.append_data(&mut header, format!("chart/{path}"), &content[..])?;
    }
    archive.into_inner()?.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn padding_is_accepted_and_damage_is_not() {
        let files = Files::from([("Chart.yaml".into(), "name: a".into())]);
        let packed = pack(&files).unwrap();
        let read = |packed: &[u8]| unpack(packed, &mut MAX_UNPACKED_BYTES.clone()).ok();
        assert_eq!(read(&[&packed[..], &[0; 100]].concat()), Some(files));

        let mut flipped = packed.clone();
        flipped[packed.len() / 2] ^= 1;
        let no_chart = pack(&Files::new()).unwrap();
        for damaged in [&flipped, &packed[..packed.len() - 1], b"", b"<html>", &no_chart] {
            assert_eq!(read(damaged), None);
        }
    }
}
