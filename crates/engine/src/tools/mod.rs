//! Runs other programs: no shell, a minimal environment, a private directory and a deadline.
//! Also has the HTTP client. Knows nothing of the repository or of what the programs are for.

pub(crate) mod cache_dir;
mod call;
pub mod cleanup;
pub mod http;
mod reuse;
mod scratch;
mod servers;
mod spawning;

use std::cell::{Cell, OnceCell};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::call::Host;
use self::scratch::Scratch;
use crate::deadline::Deadline;
use crate::diagnostics::{Code, Diagnostic, Messages, Result};

pub(crate) use self::call::{Call, DRY_RUN_OUTPUT, Environment, Finished};
pub use self::reuse::OutputCache;
pub(crate) use self::reuse::find_program;
pub use self::scratch::guard;
pub(crate) use self::scratch::{disk_error, write_file};
pub use self::servers::ServerGate;
pub(crate) use self::servers::wait_for_server;
pub use self::spawning::spawn_lock;

/// The operator's settings for running programs. See [`Config`](crate::pipeline::Config).
pub(crate) struct ToolConfig {
    pub kustomize_binary: PathBuf,
    pub environment: Environment,
    pub scratch_parent: PathBuf,
    pub guard_command: Vec<OsString>,
    pub max_output_bytes: usize,
    pub output_cache: Option<Arc<dyn OutputCache>>,
    pub server_gate: Option<Arc<dyn ServerGate>>,
}

/// One of the operator's builds of a tool.
#[derive(Clone, Copy)]
pub(crate) struct Program<'a> {
    /// Its name in messages, and in its flag `--NAME-binary`.
    pub name: &'static str,
    pub binary: &'a Path,
}

/// The programs, as one render sees them.
pub(crate) struct Tools<'a> {
    config: &'a ToolConfig,
    /// The app and its project.
    owner: [&'a str; 2],
    deadline: Deadline,
    messages: &'a Messages,
    /// Made when it is first needed, since a ytt render touches no disk.
    scratch: OnceCell<Scratch>,
    /// Set for a dry run, in which Helm and Kustomize are not started. It says whether one was due.
    pub was_skipped: Option<Cell<bool>>,
    /// Whether the output cache is used, if there is one.
    pub reuses_outputs: bool,
}

impl<'a> Tools<'a> {
    pub fn new(
        config: &'a ToolConfig,
        owner: [&'a str; 2],
        deadline: Deadline,
        messages: &'a Messages,
    ) -> Self {
        let scratch = OnceCell::new();
        Self { config, owner, deadline, messages, scratch, was_skipped: None, reuses_outputs: true }
    }

    pub fn helm(&self, helm: Program<'_>) -> Result<Call<'_>> {
        self.call(helm.name, helm.binary, self.skips())
    }

    /// A Helm that is started in a dry run too.
    pub fn downloader(&self, helm: Program<'_>) -> Result<Call<'_>> {
        self.call(helm.name, helm.binary, false)
    }

    pub fn sops(&self, binary: &Path) -> Result<Call<'_>> {
        self.call("sops", binary, false)
    }

    pub fn kustomize(&self) -> Result<Call<'_>> {
        self.call("kustomize", &self.config.kustomize_binary, self.skips())
    }

    /// Runs `exchange`, which may wait for `server` and for no other.
    pub fn wait_for<T>(&self, server: &str, exchange: impl FnOnce() -> Result<T>) -> Result<T> {
        wait_for_server(self.config.server_gate.as_deref(), server, exchange)
    }

    /// Whether this is a dry run. If so, notes that a run of a tool was left out.
    pub fn skips(&self) -> bool {
        self.was_skipped.as_ref().inspect(|flag| flag.set(true)).is_some()
    }

    /// Whether a dry run has left out a run of a tool, so that the stream may be a stand-in.
    pub fn has_skipped(&self) -> bool {
        self.was_skipped.as_ref().is_some_and(Cell::get)
    }

    /// A path in the render's private directory that nothing else uses.
    pub fn fresh_path(&self, kind: &str) -> Result<PathBuf> {
        Ok(self.scratch()?.fresh(kind))
    }

    fn call(&self, name: &'static str, binary: &Path, is_skipped: bool) -> Result<Call<'_>> {
        let host = Host {
            environment: &self.config.environment,
            scratch: self.scratch()?,
            output_cache: self.config.output_cache.as_deref().filter(|_| self.reuses_outputs),
            owner: self.owner,
            deadline: self.deadline,
            messages: self.messages,
            max_output_bytes: self.config.max_output_bytes,
            is_skipped,
        };
        Ok(Call::new(name, binary, host))
    }

    fn scratch(&self) -> Result<&Scratch> {
        if let Some(scratch) = self.scratch.get() {
            return Ok(scratch);
        }
        let ToolConfig { scratch_parent, guard_command, .. } = self.config;
        let scratch = Scratch::new(scratch_parent, guard_command).map_err(|error| {
            let parent = scratch_parent.display();
            Diagnostic::new(Code::Tool, format!("cannot make a directory in {parent}: {error}"))
                .hint(
                    "Helm, Kustomize and SOPS need a writable TMPDIR, such as an emptyDir at /tmp",
                )
        })?;
        Ok(self.scratch.get_or_init(|| scratch))
    }
}
