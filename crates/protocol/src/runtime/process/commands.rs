//! Runs a stock plugin's commands as Argo CD's own server does, each request in its own checkout.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use ytt_cmp_engine::argocd::definition::Command;
use ytt_cmp_engine::diagnostics::{Code, Diagnostic, LimitFlag, Result, size};
use ytt_cmp_engine::tools::cleanup::Guarded;

use super::work_dir::{TempDir, WorkDir};
use super::{Printed, ProcessGroup, tail, was_killed};
use crate::runtime::app::App;
use crate::runtime::limits::Limits;
use crate::runtime::memory::{Account, Part};
use crate::runtime::metrics::Metrics;

/// Linux's bound on one argument or variable.
const MAX_VARIABLE_BYTES: usize = 128 << 10;
const FIRST_BUFFER_BYTES: usize = 32 << 10;

pub(crate) struct Commands {
    parent: PathBuf,
    programs: Vec<(String, PathBuf)>,
    /// Made on first use, so that a sidecar without stock plugins needs nowhere to write.
    work_dir: Mutex<Option<WorkDir>>,
    limits: Arc<Limits>,
    metrics: Arc<Metrics>,
}

/// A repository on disk.
pub(crate) struct Checkout<'a> {
    /// The exit code of the last command, if it ended by itself.
    pub exit_code: Option<i32>,
    commands: &'a Commands,
    app: &'a App,
    account: &'a Account,
    search_path: OsString,
    /// Killed only when the request ends, since `generate` may use a daemon that `init` started.
    groups: Vec<(ProcessGroup, Option<Guarded>)>,
    work_dir: PathBuf,
    root: TempDir,
}

impl Commands {
    /// Checkouts go below `parent`. `programs` come first on the commands' `PATH`, by these names.
    pub fn new(
        parent: PathBuf,
        programs: Vec<(String, PathBuf)>,
        limits: Arc<Limits>,
        metrics: Arc<Metrics>,
    ) -> Self {
        Self { parent, programs, work_dir: Mutex::default(), limits, metrics }
    }

    pub fn remove_leftovers(&self) {
        WorkDir::remove_leftovers(&self.parent);
    }

    pub async fn check_out<'a>(
        &'a self,
        app: &'a App,
        account: &'a Arc<Account>,
        preserve_mode: bool,
    ) -> Result<Checkout<'a>> {
        let parent = self.parent.clone();
        let failed = move |error: io::Error| {
            Diagnostic::internal(format!(
                "cannot write the repository to {}: {error}; the sidecar needs a writable volume \
                 there, or ARGOCD_CMP_WORKDIR set to one",
                parent.display()
            ))
            .interrupted_if(error.kind() == io::ErrorKind::NotFound)
        };
        let work_dir = self.work_dir().map_err(&failed)?;
        let mut search_path = work_dir.join("bin").into_os_string();
        search_path.push(":");
        search_path.push(std::env::var_os("PATH").unwrap_or("/usr/local/bin:/usr/bin:/bin".into()));
        let (tree, limits) = (Arc::clone(&app.tree), self.limits.of_tree());
        let (writers_account, writers_dir) = (Arc::clone(account), work_dir.clone());
        let writing = tokio::task::spawn_blocking(move || {
            let root = TempDir::create(&writers_dir, "repo-").map_err(&failed)?;
            let make_room = |size| writers_account.make_room_for_file(size);
            tree.write(root.path(), preserve_mode, &limits, &make_room, failed).map(|()| root)
        });
        let root = writing.await.map_err(Diagnostic::internal)??;
        Ok(Checkout {
            exit_code: None,
            commands: self,
            app,
            account,
            search_path,
            groups: Vec::new(),
            work_dir,
            root,
        })
    }

    fn work_dir(&self) -> io::Result<PathBuf> {
        let mut work_dir = self.work_dir.lock();
        // Argo CD's own server empties ARGOCD_CMP_WORKDIR when it starts.
        if let Some(existing) = work_dir.as_ref().filter(|existing| is_intact(&existing.path)) {
            return Ok(existing.path.clone());
        }
        let created = WorkDir::create(&std::path::absolute(&self.parent)?, &self.programs)?;
        Ok(work_dir.insert(created).path.clone())
    }
}

fn is_intact(work_dir: &Path) -> bool {
    work_dir.join("bin").exists()
}

impl Checkout<'_> {
    /// Runs `command`, the definition's key `key`, in the app directory.
    pub async fn run(&mut self, key: &'static str, command: &Command) -> Result<Printed> {
        let result = self.run_once(key, command).await;
        // If files were removed meanwhile, even a successful command's output may be partial.
        if !is_intact(&self.work_dir) || result.is_err() && !self.root.path().exists() {
            let message = format!("the repository's copy was removed while the {key} command ran");
            return Err(Diagnostic::internal(message).interrupted_if(true));
        }
        result
    }

    async fn run_once(&mut self, key: &'static str, command: &Command) -> Result<Printed> {
        let Commands { limits, metrics, .. } = self.commands;
        let started = Instant::now();
        let variables = self.app.env.iter().filter(|entry| !entry.name.is_empty());
        let mut child = {
            let _spawning = ytt_cmp_engine::tools::spawn_lock();
            tokio::process::Command::new(&command.program)
                .args(&command.args)
                .envs(variables.map(|entry| (&entry.name, &entry.value)))
                .env("PATH", &self.search_path)
                .current_dir(self.root.path().join(&self.app.path))
                .stdin(Stdio::null())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .process_group(0)
                .spawn()
                .map_err(|error| self.cannot_start(key, command, &error))?
        };
        self.groups.push((ProcessGroup::of(&child), child.id().map(Guarded::group)));
        let (pid, stdout, stderr) = (child.id(), child.stdout.take(), child.stderr.take());
        let output = async {
            let mut output = Vec::new();
            if let Some(stdout) = stdout {
                let mut stdout = stdout.take((limits.output_size as u64).saturating_add(1));
                while stdout.read_buf(&mut output).await.map_err(Diagnostic::internal)? > 0 {
                    if output.len() == output.capacity() {
                        // Reserve twice: for the reallocation now, and for the worker's copy later.
                        let capacity = (2 * output.len()).max(FIRST_BUFFER_BYTES);
                        self.account.grow(Part::Output, 2 * capacity).await?;
                        output.reserve_exact(capacity - output.len());
                    }
                }
                self.account.set(Part::Output, 2 * output.len());
            }
            if output.len() > limits.output_size {
                let what =
                    format!("the {key} command printed more than {}", size(limits.output_size));
                return Err(Diagnostic::limit(what, LimitFlag::OutputSize));
            }
            Ok(output)
        };
        let ended = async {
            let status = async { child.wait().await.map_err(Diagnostic::internal) };
            tokio::try_join!(output, async { Ok(tail(stderr).await) }, status)
        };
        let watch = self.account.watch(pid, limits.render_memory);
        let ended =
            tokio::select! { ended = ended => ended, why = self.account.stopped() => Err(why) };
        let (output, errors, status) = watch.end().map_or(ended, Err)?;
        metrics.step_took(key, started.elapsed().as_secs_f64());
        self.exit_code = status.code();
        if !status.success() {
            let message =
                format!("the {key} command ({}) failed with {status}: {errors}", command.program);
            let failure = Diagnostic::new(Code::Command, message.trim_end_matches([':', ' ']));
            return Err(failure.interrupted_if(was_killed(status)));
        }
        if !errors.is_empty() {
            tracing::debug!(command = key, stderr = errors, "a command wrote to stderr");
        }
        Ok(Printed { output: output.into(), errors })
    }

    fn cannot_start(&self, key: &str, command: &Command, error: &io::Error) -> Diagnostic {
        let env = &self.app.env;
        let too_long =
            env.iter().find(|entry| entry.name.len() + entry.value.len() + 2 > MAX_VARIABLE_BYTES);
        let reason = match (
            error.kind(),
            too_long,
            env.iter().find(|entry| entry.value.contains('\0')),
        ) {
            (io::ErrorKind::ArgumentListTooLong, Some(variable), _) => format!(
                "{} is {}, and a process can be given at most {} in one variable; put it in a file",
                variable.name,
                size(variable.value.len()),
                size(MAX_VARIABLE_BYTES),
            ),
            (io::ErrorKind::InvalidInput, _, Some(variable)) => {
                format!("{} holds a NUL byte", variable.name)
            }
            (io::ErrorKind::NotFound, ..) => "the sidecar has no such program".to_owned(),
            (io::ErrorKind::PermissionDenied, ..) => {
                format!("{error}; a script in the repository needs spec.preserveFileMode")
            }
            _ => error.to_string(),
        };
        Diagnostic::public(
            Code::Command,
            format!("cannot start the {key} command ({}): {reason}", command.program),
        )
    }
}
