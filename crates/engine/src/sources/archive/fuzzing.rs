//! What must hold of [`unpack`] on any input.

use tar::{EntryType, Header};

use super::unpack;
use crate::repository::tree::TreeLimits;

/// An archive is refused, or has no way out and is within the limits. `bytes` are tried as the
/// archive and as the list of its entries, since every format has checksums.
pub fn package_archives(bytes: &[u8]) {
    let limits = TreeLimits { bytes: 1 << 20, entries: 1000 };
    for packed in [bytes, &tar_of(&String::from_utf8_lossy(bytes))] {
        let Ok(files) = unpack(packed, &limits) else { continue };
        let mut parts = files.keys().flat_map(|path| path.split('/'));
        assert!(parts.all(|part| !matches!(part, "" | "." | "..")));
        assert!(files.len() <= limits.entries);
        assert!(files.values().map(|content| content.len()).sum::<usize>() <= limits.bytes);
    }
}

/// A line is `PATH -> TARGET` for a link, `PATH == TARGET` for a hard link, or the path of a file
/// that holds that line.
pub(super) fn tar_of(listing: &str) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for line in listing.lines() {
        let (kind, (path, target), content) = match [" -> ", " == "].map(|by| line.split_once(by)) {
            [Some(link), _] => (EntryType::Symlink, link, ""),
            [_, Some(link)] => (EntryType::Link, link, ""),
            _ => (EntryType::Regular, (line, ""), line),
        };
        let mut header = Header::new_ustar();
        header.set_entry_type(kind);
        header.set_size(content.len() as u64);
        header.set_cksum();
        let names = [("path", path.as_bytes()), ("linkpath", target.as_bytes())];
        archive.append_pax_extensions(names).expect("memory can be written");
        archive.append(&header, content.as_bytes()).expect("memory can be written");
    }
    archive.into_inner().expect("memory can be written")
}
