//! A semaphore for each name, so that one repository or server cannot take all of something.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::Semaphore;

pub(crate) struct KeyedSemaphore {
    /// A name is forgotten once nobody holds or waits for its semaphore.
    by_name: Mutex<HashMap<String, Weak<Semaphore>>>,
    permits: usize,
}

impl KeyedSemaphore {
    pub fn new(permits: usize) -> Self {
        Self { by_name: Mutex::default(), permits: permits.clamp(1, Semaphore::MAX_PERMITS) }
    }

    pub fn get(&self, name: &str) -> Arc<Semaphore> {
        let mut by_name = self.by_name.lock();
        if let Some(share) = by_name.get(name).and_then(Weak::upgrade) {
            return share;
        }
        by_name.retain(|_, share| share.strong_count() > 0);
        let share = Arc::new(Semaphore::new(self.permits));
        by_name.insert(name.to_owned(), Arc::downgrade(&share));
        share
    }
}
