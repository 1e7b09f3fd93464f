//! Gives a preview its workers, its progress counter and standard error.

use std::ffi::OsString;

use ytt_cmp_engine::argocd::preview::{Host, Worker};
use ytt_cmp_engine::diagnostics::Diagnostic;
use ytt_cmp_protocol::{Limits, LocalSidecar};

use crate::progress::Progress;
use crate::{output, paths};

pub(crate) struct Terminal {
    pub limits: Limits,
    /// The flags that workers need beside those of this process.
    pub added_flags: Vec<OsString>,
}

impl Host for Terminal {
    fn workers(&self) -> usize {
        self.limits.workers
    }

    fn start_worker(&self) -> Result<Box<dyn Worker>, Diagnostic> {
        let start = || {
            let (command, programs) =
                (paths::worker_command(&self.added_flags)?, paths::provided_programs()?);
            anyhow::Ok(LocalSidecar::new(
                self.limits.clone(),
                command,
                paths::work_dir(),
                programs,
            )?)
        };
        Ok(Box::new(start().map_err(|error| Diagnostic::internal(format!("{error:#}")))?))
    }

    fn progress(&self, activity: &'static str, total: usize) -> Box<dyn Fn() + Sync> {
        let progress = parking_lot::Mutex::new(Progress::new(activity, total));
        Box::new(move || progress.lock().advance())
    }

    fn report(&self, diagnostic: &Diagnostic) {
        output::report(diagnostic);
    }
}
