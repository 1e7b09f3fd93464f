//! The limits of a whole fleet, across its files, sets and apps of apps.

use std::collections::HashSet;
use std::hash::BuildHasher;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use serde_json::Value as Json;

use super::documents::invalid;
use crate::diagnostics::{Diagnostic, Result};

pub(super) const MAX_APPLICATIONS: usize = 100_000;
/// Of all manifests together, and of the parameters of one generator.
pub(super) const MAX_BYTES: usize = 200 << 20;
/// Of all templates and generators together.
const MAX_STEPS: usize = 100_000_000;
/// Making this much costs one step. Reading is four times cheaper.
pub(super) const BYTES_MADE_PER_STEP: usize = 64;
pub(super) const BYTES_READ_PER_STEP: usize = 256;

/// What a fleet has used. Once it passes a limit, every later charge fails too, so that many
/// inputs that are each too large cost no more than one.
#[derive(Debug, Default)]
pub struct Budget {
    applications: AtomicUsize,
    bytes: AtomicUsize,
    steps: AtomicUsize,
    /// The hashes of what [`Self::take_once`] has counted.
    counted: Mutex<HashSet<u64>>,
    refusal: OnceLock<Diagnostic>,
}

#[derive(Clone, Copy)]
pub(super) struct Size {
    pub applications: usize,
    pub bytes: usize,
}

impl Budget {
    /// Fails if a limit has been passed.
    pub fn check(&self) -> Result<()> {
        self.refusal.get().cloned().map_or(Ok(()), Err)
    }

    pub(super) fn take(&self, size: Size) -> Result<()> {
        self.applications.fetch_add(size.applications, Ordering::Relaxed);
        self.bytes.fetch_add(size.bytes, Ordering::Relaxed);
        self.require_room(Size { applications: 0, bytes: 0 })
    }

    /// As [`Self::take`], but a second copy of a manifest counts only by its bytes. Several apps
    /// of apps may give the same Applications.
    pub(super) fn take_once(&self, manifest: &Json, size: Size) -> Result<()> {
        let mut counted = self.counted.lock();
        let hash = counted.hasher().hash_one(manifest);
        self.take(if counted.insert(hash) { size } else { Size { applications: 0, ..size } })
    }

    /// Fails as [`Self::take`] would, but takes nothing.
    pub(super) fn require_room(&self, size: Size) -> Result<()> {
        if self.applications.load(Ordering::Relaxed) + size.applications > MAX_APPLICATIONS {
            return self.refuse(format!("a fleet may have {MAX_APPLICATIONS} Applications"));
        }
        if self.bytes.load(Ordering::Relaxed) + size.bytes > MAX_BYTES {
            return self.refuse(format!("a fleet's manifests may take {} MiB", MAX_BYTES >> 20));
        }
        self.check()
    }

    /// Fails if one generator holds too many rows of parameters, or too large ones.
    pub(super) fn allow_rows(&self, count: usize, bytes: usize) -> Result<()> {
        if count > MAX_APPLICATIONS {
            return self.refuse(format!("a generator may give {MAX_APPLICATIONS} Applications"));
        }
        if bytes > MAX_BYTES {
            let most = MAX_BYTES >> 20;
            return self.refuse(format!("a generator's parameters may take {most} MiB"));
        }
        self.check()
    }

    pub(super) fn spend(&self, steps: usize) -> Result<()> {
        if self.steps.fetch_add(steps, Ordering::Relaxed) + steps > MAX_STEPS {
            let message = format!("a fleet's templates and generators may take {MAX_STEPS} steps");
            return self.refuse(message);
        }
        self.check()
    }

    fn refuse(&self, message: String) -> Result<()> {
        let hint = "to read a part of the fleet, name its files or directories";
        Err(self.refusal.get_or_init(|| invalid(message).hint(hint)).clone())
    }
}

/// The text in `value`, and some bytes for each value and map, since those take memory too.
pub(super) fn json_bytes(value: &Json) -> usize {
    8 + match value {
        Json::String(text) => text.len(),
        Json::Array(items) => items.iter().map(json_bytes).sum(),
        Json::Object(members) => {
            64 + members.iter().map(|(key, member)| key.len() + json_bytes(member)).sum::<usize>()
        }
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::{Budget, MAX_APPLICATIONS, Size};

    #[test]
    fn copies_of_a_manifest_count_as_one_application() {
        let (budget, size) = (Budget::default(), Size { applications: MAX_APPLICATIONS, bytes: 1 });
        assert!(budget.take_once(&"a".into(), size).is_ok());
        assert!(budget.take_once(&"a".into(), size).is_ok());
        assert!(budget.take_once(&"b".into(), size).is_err());
        assert!(budget.spend(0).is_err());
    }
}
