//! A file at a URL.

use serde_json::json;

use super::{Downloads, not_at_hand, not_kept, with_first_accepted};
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::sources::git::Credentials;
use crate::sources::url::Url;

const MAX_FILE_BYTES: u64 = 64 << 20;
/// The first byte of what is kept.
const PRESENT: u8 = b'+';
const ABSENT: u8 = b'-';

impl Downloads {
    /// A file that a kustomization names. It is fetched with no login.
    /// None if the server says that it has no such file.
    pub(super) fn file_content(&self, url: &str) -> Result<Option<Vec<u8>>> {
        if !matches!(Url::parse(url).scheme, Some("https" | "http")) {
            return Err(not_at_hand("only https and http URLs are fetched"));
        }
        let key = json!(["file", url]).to_string();
        let kept = match self.settings.is_offline {
            true => self.read(&key).ok_or_else(not_kept)?,
            false => {
                let get = || self.get(url, &Credentials::default(), MAX_FILE_BYTES);
                let content = self.contact(url, get)?.content()?;
                let fetched = content.map_or(vec![ABSENT], |file| [&[PRESENT], &file[..]].concat());
                self.write(&key, &fetched)?;
                fetched
            }
        };
        Ok(kept.strip_prefix(&[PRESENT]).map(<[u8]>::to_vec))
    }

    /// A package's file, which the caller verifies and keeps.
    pub(in crate::sources) fn content(
        &self,
        url: &str,
        choices: &[Credentials],
        max_bytes: u64,
    ) -> Result<Vec<u8>> {
        with_first_accepted(choices, |credentials| {
            let reply = self.contact(url, || self.get(url, credentials, max_bytes))?;
            let status = reply.status;
            let absent = || Diagnostic::new(Code::Setting, format!("http status: {status}"));
            reply.content().and_then(|content| content.ok_or_else(absent)).map_err(|error| {
                match status {
                    401 | 403 | 404 => {
                        error.hint("a private file needs its Secret in --git-credentials")
                    }
                    _ => error,
                }
            })
        })
    }
}
