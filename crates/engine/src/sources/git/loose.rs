//! Reads small loose objects without Git. A round trip to `git cat-file` costs several times as much.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::bufread::ZlibDecoder;

use super::objects::{Object, object_id};

const MAX_BYTES: usize = 256 << 10;

/// A repository's `objects` directory.
pub(super) struct LooseObjects(PathBuf);

impl LooseObjects {
    pub fn of(git_dir: &Path) -> Self {
        // A linked work tree names the directory that it shares.
        let common = fs::read_to_string(git_dir.join("commondir")).unwrap_or_default();
        Self(git_dir.join(common.trim_end()).join("objects"))
    }

    /// None if the object is packed, large, damaged or not named by its id. Git then has the answer.
    pub fn read(&self, id: &str) -> Option<Object> {
        if !matches!(id.len(), 40 | 64) || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return None;
        }
        let file = File::open(self.0.join(&id[..2]).join(&id[2..])).ok()?;
        let mut content = BufReader::new(ZlibDecoder::new(BufReader::new(file)));
        let mut header = Vec::new();
        content.by_ref().take(32).read_until(0, &mut header).ok()?;
        let (kind, size) = str::from_utf8(&header).ok()?.strip_suffix('\0')?.split_once(' ')?;
        let mut data = vec![0; size.parse().ok().filter(|size| *size <= MAX_BYTES)?];
        content.read_exact(&mut data).ok()?;
        let is_intact = object_id(kind, &data, id.len()) == id;
        is_intact.then(|| Object {
            id: id.to_owned(),
            is_commit: kind == "commit",
            data: data.into(),
        })
    }
}
