//! The headers that come before a tar entry whose name or link target is long, or is not ASCII.
//!
//! The tar crate splits PAX records at line feeds, so for a name that holds one it silently falls
//! back on the entry's shortened ASCII name.

use tar::EntryType;

/// What such headers say of the next entry.
#[derive(Default)]
pub struct Extensions {
    pub path: Option<Vec<u8>>,
    pub link_target: Option<Vec<u8>>,
    pub size: Option<u64>,
}

impl Extensions {
    pub fn is_header(kind: EntryType) -> bool {
        matches!(kind, EntryType::XHeader | EntryType::GNULongName | EntryType::GNULongLink)
    }

    /// Adds the content of one header. None if it is malformed.
    pub fn add(&mut self, kind: EntryType, mut data: &[u8]) -> Option<()> {
        let without_nul = || Some(data.strip_suffix(b"\0").unwrap_or(data).to_vec());
        match kind {
            EntryType::GNULongName => self.path = without_nul(),
            EntryType::GNULongLink => self.link_target = without_nul(),
            // Each record is "LENGTH KEY=VALUE\n", and its length counts all of that.
            _ => {
                while !data.is_empty() {
                    let digits = data.iter().position(|byte| *byte == b' ')?;
                    let length = str::from_utf8(&data[..digits]).ok()?.parse().ok()?;
                    let record =
                        data.split_off(..length)?.get(digits + 1..)?.strip_suffix(b"\n")?;
                    let (key, value) =
                        record.split_at(record.iter().position(|byte| *byte == b'=')?);
                    match (key, &value[1..]) {
                        (b"path", path) => self.path = Some(path.to_vec()),
                        (b"linkpath", target) => self.link_target = Some(target.to_vec()),
                        (b"size", size) => {
                            self.size = Some(str::from_utf8(size).ok()?.parse().ok()?)
                        }
                        _ => {}
                    }
                }
            }
        }
        Some(())
    }
}
