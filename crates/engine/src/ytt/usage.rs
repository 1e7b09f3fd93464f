//! What a render's templates read.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

/// A clone records into the same place.
#[derive(Clone, Default)]
pub(crate) struct Usage(Arc<Mutex<Reads>>);

#[derive(Default)]
pub(crate) struct Reads {
    /// The indexes of the input files that `data.read` was given.
    pub files: BTreeSet<usize>,
    /// Whether any file loaded `@ytt:data`, which is the only way to the data values.
    pub has_loaded_data: bool,
    /// The keys that were looked up in a host module's maps.
    pub host_keys: BTreeSet<String>,
}

impl Usage {
    pub fn reads(&self) -> MutexGuard<'_, Reads> {
        self.0.lock()
    }
}
