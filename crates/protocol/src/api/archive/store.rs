//! Receives archives, and keeps them by their verified checksum.

use std::collections::HashMap;
use std::num::NonZero;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use lru::LruCache;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use ytt_cmp_engine::diagnostics::{Diagnostic, LimitFlag, Result, size};

use super::read::{read, unpacked_bound};
use super::{Archive, Contents};
use crate::runtime::limits::Limits;
use crate::runtime::memory::{Account, Budget, Kept, Part};
use crate::runtime::messages::ManifestRequestMetadata;
use crate::runtime::metrics::Metrics;
use crate::runtime::transport::{STALLED_AFTER, Upload};

/// The apps of one commit are rendered in a burst, after which the memory is better given back.
const KEEP_FOR: Duration = Duration::from_secs(120);
const MAX_KEPT: NonZero<usize> = NonZero::new(256).unwrap();

pub(crate) struct Store {
    limits: Arc<Limits>,
    metrics: Arc<Metrics>,
    budget: Arc<Budget>,
    unpack_locks: Mutex<HashMap<(String, Contents), Arc<UnpackLock>>>,
    kept: Mutex<LruCache<u64, (Arc<Archive>, Instant)>>,
}

/// Held while an archive is received and unpacked, so that other uploads of it reuse the result.
#[derive(Default)]
struct UnpackLock {
    archive: tokio::sync::Mutex<Weak<Archive>>,
    /// When the holder last got a chunk. None unless it is waiting for the next.
    last_chunk: Mutex<Option<Instant>>,
}

impl UnpackLock {
    /// None if the holder's upload has stalled, or the holder may be waiting for `account`'s memory.
    async fn acquire(
        &self,
        account: &Account,
    ) -> Option<tokio::sync::MutexGuard<'_, Weak<Archive>>> {
        let stalled = async {
            let large_since = (!account.is_small()).then(Instant::now);
            let since = || large_since.or(*self.last_chunk.lock());
            while since().is_none_or(|time| time.elapsed() < STALLED_AFTER) {
                tokio::time::sleep(STALLED_AFTER / 4).await;
            }
        };
        tokio::select! { biased; guard = self.archive.lock() => Some(guard), () = stalled => None }
    }
}

impl Store {
    pub fn new(limits: Arc<Limits>, budget: Arc<Budget>, metrics: Arc<Metrics>) -> Self {
        let kept = Mutex::new(LruCache::new(MAX_KEPT));
        Self { unpack_locks: Mutex::default(), kept, limits, budget, metrics }
    }

    /// Reads the rest of `upload`. Every byte is checked against its checksum, also when the
    /// archive is already here: naming a checksum is no proof of having the repository.
    pub async fn receive(
        &self,
        upload: &mut Upload,
        metadata: &ManifestRequestMetadata,
        contents: Contents,
        account: &Arc<Account>,
        deadline: Instant,
    ) -> Result<Arc<Archive>> {
        let length = self.checked_length(metadata.size)?;
        let checksum = metadata.checksum.to_ascii_lowercase();
        let slot =
            Arc::clone(self.unpack_locks.lock().entry((checksum.clone(), contents)).or_default());
        let (unpack_lock, mut slot) = (&slot, slot.acquire(account).await);
        let holds_lock = slot.is_some();
        let report_chunk = |time| {
            if holds_lock {
                *unpack_lock.last_chunk.lock() = time;
            }
        };
        report_chunk(None);
        let archive = match slot.as_ref().and_then(|slot| slot.upgrade()) {
            Some(archive) => {
                drop(slot);
                archive.memory.iter().for_each(|memory| account.uses(memory));
                let mut verifier = Verifier::new(&checksum, length);
                while let Some(chunk) = upload.chunk().await? {
                    verifier.add(&chunk)?;
                }
                verifier.finish()?;
                self.metrics.archive_hits.inc();
                archive
            }
            None => {
                let verifier = Verifier::new(&checksum, length);
                let packed = collect(upload, verifier, account, report_chunk).await;
                report_chunk(None);
                let archive = self.unpack(packed?, contents, account, deadline).await?;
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
        self.kept.lock().retain(|_, (_, used)| used.elapsed() < KEEP_FOR);
        self.unpack_locks.lock().retain(|_, slot| {
            Arc::strong_count(slot) > 1
                || slot.archive.try_lock().is_ok_and(|archive| archive.strong_count() > 0)
        });
    }

    /// Drops about `bytes` of the archives that no call uses, and says how many it dropped.
    pub fn evict(&self, bytes: usize) -> usize {
        let (mut kept, mut freed) = (self.kept.lock(), 0);
        let oldest_first = kept.iter().rev().map(|(_, (archive, _))| archive);
        let unused: Vec<_> = oldest_first
            .filter(|archive| !archive.memory.as_ref().is_some_and(Kept::is_in_use))
            .map(|archive| archive.id)
            .collect();
        for id in unused {
            if freed < bytes {
                freed += kept.pop(&id).map_or(0, |(archive, _)| archive.size);
            }
        }
        freed
    }

    fn checked_length(&self, stated: i64) -> Result<usize> {
        match usize::try_from(stated) {
            Ok(length) if length <= self.limits.archive_size => Ok(length),
            Ok(length) => {
                let (length, limit) = (size(length), size(self.limits.archive_size));
                let what =
                    format!("the repository's archive is {length}, and the limit is {limit}");
                Err(Diagnostic::limit(what, LimitFlag::ArchiveSize))
            }
            Err(_) => {
                Err(Diagnostic::upload(format!("the upload states a size of {stated} bytes")))
            }
        }
    }

    async fn unpack(
        &self,
        packed: Vec<u8>,
        contents: Contents,
        account: &Arc<Account>,
        deadline: Instant,
    ) -> Result<Arc<Archive>> {
        account.grow(Part::Upload, packed.len() + unpacked_bound(&packed, &self.limits)).await?;
        let (limits, budget) = (Arc::clone(&self.limits), Arc::clone(&self.budget));
        // The task cannot be cancelled, so it keeps the account open.
        let (account, gauge) = (Arc::clone(account), self.metrics.archive_memory.clone());
        let unpacking = tokio::task::spawn_blocking(move || {
            let mut archive = read(&packed, contents, &limits, deadline)?;
            drop(packed);
            account.uses(archive.memory.insert(budget.keep(archive.size, gauge)));
            account.set(Part::Upload, 0);
            Ok(Arc::new(archive))
        });
        unpacking.await.map_err(Diagnostic::internal)?
    }

    fn keep(&self, archive: &Arc<Archive>) {
        let capacity = self.limits.archive_cache_size;
        if archive.size <= capacity {
            let mut kept = self.kept.lock();
            kept.put(archive.id, (Arc::clone(archive), Instant::now()));
            while kept.iter().map(|(_, (archive, _))| archive.size).sum::<usize>() > capacity {
                kept.pop_lru();
            }
        }
    }
}

/// The whole of `upload`. `report_chunk` is told when each chunk comes.
async fn collect(
    upload: &mut Upload,
    mut verifier: Verifier<'_>,
    account: &Account,
    report_chunk: impl Fn(Option<Instant>),
) -> Result<Vec<u8>> {
    let length = verifier.length;
    account.grow(Part::Upload, length).await?;
    let mut packed = Vec::with_capacity(length);
    loop {
        report_chunk(Some(Instant::now()));
        let chunk = match tokio::time::timeout(STALLED_AFTER, upload.chunk()).await {
            Ok(chunk) => chunk?,
            Err(_) => {
                // Pages that were never written take no memory.
                account.set(Part::Upload, packed.len());
                let chunk = upload.chunk().await?;
                account.grow(Part::Upload, length).await?;
                chunk
            }
        };
        let Some(chunk) = chunk else { return verifier.finish().map(|()| packed) };
        verifier.add(&chunk)?;
        packed.extend_from_slice(&chunk);
    }
}

/// Checks an upload against the size and the checksum that it states.
struct Verifier<'a> {
    checksum: &'a str,
    length: usize,
    hash: Sha256,
    received: usize,
}

impl<'a> Verifier<'a> {
    fn new(checksum: &'a str, length: usize) -> Self {
        Self { checksum, length, hash: Sha256::new(), received: 0 }
    }

    fn add(&mut self, chunk: &[u8]) -> Result<()> {
        self.received += chunk.len();
        if self.received > self.length {
            let length = self.length;
            return Err(Diagnostic::upload(format!(
                "the upload is longer than its stated size, {length} bytes"
            )));
        }
        self.hash.update(chunk);
        Ok(())
    }

    fn finish(self) -> Result<()> {
        let Self { checksum, length, hash, received } = self;
        if received < length {
            return Err(Diagnostic::upload(format!(
                "the upload ended after {received} bytes of its stated size, {length}"
            )));
        }
        if hex::encode(hash.finalize()) != checksum {
            return Err(Diagnostic::upload("the upload does not match its checksum"));
        }
        Ok(())
    }
}
