//! Receives archives, and keeps them by their verified checksum.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};

use super::budget::Budget;
use super::read::unpacked_bound;
use super::{Archive, Contents, read};
use crate::failure::{LimitFlag, size};
use crate::metrics::Metrics;
use crate::transport::Upload;
use crate::{Failure, Limits, lock};

/// The apps of one commit are rendered in a burst, after which the memory is better given back.
const KEEP_FOR: Duration = Duration::from_secs(120);
const MAX_KEPT: usize = 256;
/// After this long without a chunk, other uploads of the same archive stop waiting for this one.
const STALLED_AFTER: Duration = Duration::from_secs(1);

pub(crate) struct Store {
    limits: Arc<Limits>,
    metrics: Arc<Metrics>,
    packed: Arc<Budget>,
    unpacked: Arc<Budget>,
    unpack_locks: Mutex<HashMap<(String, Contents), Arc<UnpackLock>>>,
    /// The least recently used comes first.
    kept: Mutex<VecDeque<(Arc<Archive>, Instant)>>,
}

/// Held while an archive is received and unpacked, so that other uploads of it reuse the result.
#[derive(Default)]
struct UnpackLock {
    archive: tokio::sync::Mutex<Weak<Archive>>,
    /// When the holder last got a chunk. None unless it is waiting for the next.
    last_chunk: Mutex<Option<Instant>>,
}

impl UnpackLock {
    /// None if the holder's upload has stalled.
    async fn acquire(&self) -> Option<tokio::sync::MutexGuard<'_, Weak<Archive>>> {
        let stalled = async {
            while lock(&self.last_chunk).is_none_or(|time| time.elapsed() < STALLED_AFTER) {
                tokio::time::sleep(STALLED_AFTER / 4).await;
            }
        };
        tokio::select! { biased; guard = self.archive.lock() => Some(guard), () = stalled => None }
    }
}

impl Store {
    pub fn new(limits: Arc<Limits>, metrics: Arc<Metrics>) -> Self {
        // A quarter more, so that one archive of the maximum size does not block all others.
        let with_room = |bytes: usize| bytes.saturating_add(bytes / 4);
        Self {
            packed: Budget::new(with_room(limits.archive_size)),
            unpacked: Budget::new(with_room(limits.unpacked_size).max(limits.archive_cache_size)),
            unpack_locks: Mutex::default(),
            kept: Mutex::default(),
            limits,
            metrics,
        }
    }

    /// Reads the rest of `upload`. Every byte is checked against `checksum`, also when the archive
    /// is already here: naming a checksum is no proof of having the repository.
    pub async fn receive(
        &self,
        upload: &mut Upload,
        checksum: &str,
        stated_size: i64,
        contents: Contents,
        deadline: Instant,
    ) -> Result<Arc<Archive>, Failure> {
        let length = self.checked_length(stated_size)?;
        let checksum = checksum.to_ascii_lowercase();
        let slot =
            Arc::clone(lock(&self.unpack_locks).entry((checksum.clone(), contents)).or_default());
        let (unpack_lock, mut slot) = (&slot, slot.acquire().await);
        let holds_lock = slot.is_some();
        let report_chunk = |time| {
            if holds_lock {
                *lock(&unpack_lock.last_chunk) = time;
            }
        };
        report_chunk(None);
        let archive = match slot.as_ref().and_then(|slot| slot.upgrade()) {
            Some(archive) => {
                drop(slot);
                verify(upload, &checksum, length, |_| {}).await?;
                self.metrics.archive_hits.inc();
                archive
            }
            None => {
                let archive = self
                    .unpack(upload, &checksum, length, contents, deadline, report_chunk)
                    .await?;
                if let Some(slot) = &mut slot {
                    **slot = Arc::downgrade(&archive);
                }
                self.metrics.archive_misses.inc();
                archive
            }
        };
        self.metrics.archive_bytes.observe(length as f64);
        self.keep(&archive);
        Ok(archive)
    }

    /// Drops what has not been used for a while.
    pub fn maintain(&self) {
        lock(&self.kept).retain(|(_, used)| used.elapsed() < KEEP_FOR);
        lock(&self.unpack_locks).retain(|_, slot| {
            Arc::strong_count(slot) > 1
                || slot.archive.try_lock().is_ok_and(|it| it.strong_count() > 0)
        });
        self.metrics.archive_memory.set(self.unpacked.used() as i64);
    }

    fn checked_length(&self, stated: i64) -> Result<usize, Failure> {
        match usize::try_from(stated) {
            Ok(length) if length <= self.limits.archive_size => Ok(length),
            Ok(length) => {
                let (length, limit) = (size(length), size(self.limits.archive_size));
                let what =
                    format!("the repository's archive is {length}, and the limit is {limit}");
                Err(Failure::limit(what, LimitFlag::ArchiveSize))
            }
            Err(_) => Err(Failure::upload(format!("the upload states a size of {stated} bytes"))),
        }
    }

    async fn unpack(
        &self,
        upload: &mut Upload,
        checksum: &str,
        length: usize,
        contents: Contents,
        deadline: Instant,
        report_chunk: impl Fn(Option<Instant>),
    ) -> Result<Arc<Archive>, Failure> {
        let packed_reservation = self.packed.reserve(length, || false).await;
        let mut packed = Vec::with_capacity(length);
        report_chunk(Some(Instant::now()));
        let keep = |chunk: &[u8]| {
            packed.extend_from_slice(chunk);
            report_chunk(Some(Instant::now()));
        };
        let verified = verify(upload, checksum, length, keep).await;
        report_chunk(None);
        verified?;
        let evict = || lock(&self.kept).pop_front().is_some();
        let mut reservation =
            self.unpacked.reserve(unpacked_bound(&packed, &self.limits), evict).await;
        let limits = Arc::clone(&self.limits);
        let unpacking = tokio::task::spawn_blocking(move || {
            let _held_until_done = packed_reservation;
            let mut archive = read(&packed, contents, &limits, deadline)?;
            reservation.resize(archive.size);
            archive.reservation = Some(reservation);
            Ok(Arc::new(archive))
        });
        unpacking.await.map_err(Failure::internal)?
    }

    fn keep(&self, archive: &Arc<Archive>) {
        let capacity = self.limits.archive_cache_size;
        if archive.size <= capacity {
            let mut kept = lock(&self.kept);
            kept.retain(|(other, _)| other.id != archive.id);
            kept.push_back((Arc::clone(archive), Instant::now()));
            let mut total: usize = kept.iter().map(|(archive, _)| archive.size).sum();
            while total > capacity || kept.len() > MAX_KEPT {
                total -= kept.pop_front().map_or(total, |(oldest, _)| oldest.size);
            }
            self.unpacked.wake();
        }
        self.metrics.archive_memory.set(self.unpacked.used() as i64);
    }
}

async fn verify(
    upload: &mut Upload,
    checksum: &str,
    length: usize,
    mut keep: impl FnMut(&[u8]),
) -> Result<(), Failure> {
    let (mut hash, mut received) = (Sha256::new(), 0);
    while let Some(chunk) = upload.chunk().await? {
        received += chunk.len();
        if received > length {
            return Err(Failure::upload(format!(
                "the upload is longer than its stated size, {length} bytes"
            )));
        }
        hash.update(&chunk);
        keep(&chunk);
    }
    if received < length {
        return Err(Failure::upload(format!(
            "the upload ended after {received} bytes of its stated size, {length}"
        )));
    }
    if hex::encode(hash.finalize()) != checksum {
        return Err(Failure::upload("the upload does not match its checksum"));
    }
    Ok(())
}
