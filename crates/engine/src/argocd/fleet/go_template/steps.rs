//! The work of one execution of a template. Bytes count too, so it bounds the memory as well.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::Result;
use crate::argocd::fleet::budget::{BYTES_MADE_PER_STEP, BYTES_READ_PER_STEP};

pub(super) const MAX_STEPS: usize = 1_000_000;

#[derive(Default)]
pub(super) struct Steps(AtomicUsize);

impl Steps {
    pub fn spend(&self, steps: usize) -> Result<()> {
        let steps = steps.min(MAX_STEPS + 1);
        match self.0.fetch_add(steps, Ordering::Relaxed) + steps > MAX_STEPS {
            true => Err(format!("it takes more than {MAX_STEPS} steps")),
            false => Ok(()),
        }
    }

    pub fn make(&self, bytes: usize) -> Result<()> {
        self.spend(bytes / BYTES_MADE_PER_STEP)
    }

    pub fn read(&self, bytes: usize) -> Result<()> {
        self.spend(bytes / BYTES_READ_PER_STEP)
    }

    /// Returns the count, and resets it.
    pub fn take(&self) -> usize {
        self.0.swap(0, Ordering::Relaxed)
    }
}
