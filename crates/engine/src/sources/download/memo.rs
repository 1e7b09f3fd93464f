//! Answers that are worked out once, however many threads ask.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

pub(in crate::sources) struct Memo<K, V>(Mutex<HashMap<K, Arc<OnceLock<V>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    /// Only those who ask for the same key wait for `answer`.
    pub fn get(&self, key: K, answer: impl FnOnce() -> V) -> V {
        let slot = Arc::clone(self.0.lock().entry(key).or_default());
        slot.get_or_init(answer).clone()
    }

    pub fn answers(&self) -> Vec<V> {
        self.0.lock().values().filter_map(|slot| slot.get().cloned()).collect()
    }
}
