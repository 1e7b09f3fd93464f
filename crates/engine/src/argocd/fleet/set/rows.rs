//! Counts the rows of parameters that one generator holds, with the generators within it.

use super::parameters::Parameters;
use crate::argocd::fleet::Budget;
use crate::argocd::fleet::budget::BYTES_MADE_PER_STEP;
use crate::argocd::fleet::go_template::unshared_map_bytes;
use crate::diagnostics::Result;

pub(super) struct Rows<'a> {
    pub budget: &'a Budget,
    /// Shared maps count once, for the first row that holds them.
    bytes: usize,
}

impl<'a> Rows<'a> {
    pub fn new(budget: &'a Budget) -> Self {
        Self { budget, bytes: 0 }
    }

    pub fn push(&mut self, rows: &mut Vec<Parameters>, row: Parameters) -> Result<()> {
        self.hold(unshared_map_bytes(&row))?;
        rows.push(row);
        self.budget.allow_rows(rows.len(), self.bytes)
    }

    pub fn hold(&mut self, bytes: usize) -> Result<()> {
        self.bytes += bytes;
        self.budget.spend(1 + bytes / BYTES_MADE_PER_STEP)?;
        self.budget.allow_rows(0, self.bytes)
    }

    pub fn discard(&mut self, row: Parameters) {
        self.bytes = self.bytes.saturating_sub(unshared_map_bytes(&row));
    }
}
