//! A file that a kustomization names by its URL. It is fetched with no login.

use std::time::Instant;

use serde_json::json;

use super::hosts::{ANSWER_TIMEOUT, ExchangeError};
use super::transfer::too_large;
use super::{Downloads, disk_failure, not_at_hand, not_kept};
use crate::deadline::Deadline;
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::sources::url::Url;
use crate::tools::http::{HttpClient, HttpError};

const MAX_FILE_BYTES: u64 = 64 << 20;
/// The first byte of what is kept.
const PRESENT: u8 = b'+';
const ABSENT: u8 = b'-';

impl Downloads {
    /// None if the server says that it has no such file.
    pub(super) fn file_content(&self, url: &str) -> Result<Option<Vec<u8>>> {
        if !matches!(Url::parse(url).scheme, Some("https" | "http")) {
            return Err(not_at_hand("only https and http URLs are fetched"));
        }
        let (cache, key) = (self.cache()?, json!(["file", url]).to_string());
        let kept = match self.settings.is_offline {
            true => cache.read(&key).ok_or_else(not_kept)?,
            false => {
                let fetched = self.hosts.contact(url, || fetch(url))?;
                if fetched.len() as u64 > cache.room() {
                    return Err(too_large());
                }
                cache.write(&key, &fetched).map_err(disk_failure)?;
                fetched
            }
        };
        Ok(kept.strip_prefix(&[PRESENT]).map(<[u8]>::to_vec))
    }
}

fn fetch(url: &str) -> Result<Vec<u8>, ExchangeError> {
    let client = HttpClient::for_downloads();
    let deadline = Deadline(Some(Instant::now() + ANSWER_TIMEOUT));
    let attempt = || client.get(url, Some(deadline.left()), MAX_FILE_BYTES);
    match deadline.retry(attempt, |result| result.as_ref().is_err_and(HttpError::is_transient)) {
        Ok(content) => Ok([&[PRESENT], &content[..]].concat()),
        Err(HttpError::Status(status @ 400..500))
            if !matches!(status, 401 | 403 | 407 | 408 | 429) =>
        {
            Ok(vec![ABSENT])
        }
        Err(HttpError::Unreachable(reason)) => Err(ExchangeError::HostDown(reason)),
        Err(error @ HttpError::TooLarge(_)) => Err(Diagnostic::new(Code::Limit, error).into()),
        Err(error @ HttpError::Invalid(_)) => Err(Diagnostic::new(Code::Setting, error).into()),
        Err(error) => Err(not_at_hand(error).into()),
    }
}
