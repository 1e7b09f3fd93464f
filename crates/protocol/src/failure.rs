//! Why a request failed.

use std::fmt;

use tonic::{Code, Status};

/// An error is copied into the Application's status, and so into etcd.
const MAX_MESSAGE_BYTES: usize = 3900;

/// Why a request failed, in words for the Application's owner.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub(crate) cause: Cause,
    pub(crate) message: String,
    /// Whether the message may quote values, which must stay out of the log.
    pub(crate) is_private: bool,
    /// Whether a process was killed, or its files removed, from outside.
    pub(crate) is_interruption: bool,
}

/// The `cause` label of the log and the metrics. It also decides the gRPC status code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    Upload,
    Path,
    Command,
    Git,
    /// Git works, but a commit only points to the content: it is in Git LFS or in a submodule.
    KeptElsewhere,
    Limit,
    Queue,
    Deadline,
    Cancelled,
    Worker,
    Internal,
    /// A label that only the renderer knows, such as `template`.
    Renderer(String),
}

/// A flag of `serve` that sets a limit. It displays as advice on where to change it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum LimitFlag {
    Memory,
    Workers,
    Queue,
    RenderMemory,
    RenderTime,
    ArchiveSize,
    UnpackedSize,
    ArchiveEntries,
    OutputSize,
    GitCacheSize,
}

impl Failure {
    /// `cause` is a metric label, so it must come from a small set.
    pub fn new(cause: &str, message: impl fmt::Display) -> Self {
        Self::private(Cause::from_label(cause), message)
    }

    /// The `cause` label of the log and the metrics.
    pub fn label(&self) -> &str {
        self.cause.label()
    }

    /// The message may quote values, so it is logged only at the debug level.
    pub(crate) fn private(cause: Cause, message: impl fmt::Display) -> Self {
        Self { is_private: true, ..Self::public(cause, message) }
    }

    /// The message quotes no values, so it is always logged.
    pub(crate) fn public(cause: Cause, message: impl fmt::Display) -> Self {
        let mut message = message.to_string();
        if message.len() > MAX_MESSAGE_BYTES {
            message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES - 3));
            message.push_str("...");
        }
        Self { cause, message, is_private: false, is_interruption: false }
    }

    pub(crate) fn upload(message: impl fmt::Display) -> Self {
        Self::public(Cause::Upload, message)
    }

    pub(crate) fn internal(message: impl fmt::Display) -> Self {
        Self::public(Cause::Internal, message)
    }

    pub(crate) fn limit(what: impl fmt::Display, flag: LimitFlag) -> Self {
        Self::public(Cause::Limit, format!("{what}; to allow more, raise {flag}"))
    }

    /// Prefixes the message with what the call was doing.
    pub(crate) fn during(self, stage: impl fmt::Display) -> Self {
        let message = format!("while {stage}: {self}");
        let Self { cause, is_private, is_interruption, .. } = self;
        Self { is_private, is_interruption, ..Self::public(cause, message) }
    }

    pub(crate) fn interrupted_if(self, is_interruption: bool) -> Self {
        Self { is_interruption, ..self }
    }
}

/// Runs `work` once more if it is interrupted, since Argo CD caches errors.
pub(crate) async fn again_if_interrupted<T, F: Future<Output = Result<T, Failure>>>(
    work: impl Fn() -> F,
) -> Result<T, Failure> {
    match work().await {
        Err(failure) if failure.is_interruption => {
            tracing::warn!(
                cause = failure.cause.label(),
                "a render was interrupted, and starts again"
            );
        }
        result => return result,
    }
    work().await
}

impl Cause {
    pub fn label(&self) -> &str {
        match self {
            Self::Upload => "upload",
            Self::Path => "path",
            Self::Command => "command",
            Self::Git | Self::KeptElsewhere => "git",
            Self::Limit => "limit",
            Self::Queue => "queue",
            Self::Deadline => "deadline",
            Self::Cancelled => "cancelled",
            Self::Worker => "worker",
            Self::Internal => "internal",
            Self::Renderer(label) => label,
        }
    }

    fn from_label(label: &str) -> Self {
        use Cause::*;
        [Upload, Path, Command, Git, Limit, Queue, Deadline, Cancelled, Worker, Internal]
            .into_iter()
            .find(|cause| cause.label() == label)
            .unwrap_or_else(|| Renderer(label.to_owned()))
    }
}

impl fmt::Display for LimitFlag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let flag = match self {
            Self::Memory => "memory-limit",
            Self::Workers => "workers",
            Self::Queue => "max-queue",
            Self::RenderMemory => "max-render-memory",
            Self::RenderTime => "max-render-time",
            Self::ArchiveSize => "max-archive-size",
            Self::UnpackedSize => "max-unpacked-size",
            Self::ArchiveEntries => "max-archive-entries",
            Self::OutputSize => "max-output-size",
            Self::GitCacheSize => "git-cache-size",
        };
        write!(f, "the sidecar's --{flag} (YTT_CMP_{})", flag.to_uppercase().replace('-', "_"))
    }
}

pub(crate) fn size(bytes: usize) -> impl fmt::Display {
    bytesize::ByteSize(bytes as u64)
}

impl From<Failure> for Status {
    fn from(failure: Failure) -> Self {
        let code = match failure.cause {
            Cause::Upload => Code::InvalidArgument,
            Cause::Limit => Code::FailedPrecondition,
            // Argo CD retries RESOURCE_EXHAUSTED, which helps only with a full queue.
            Cause::Queue => Code::ResourceExhausted,
            Cause::Deadline => Code::DeadlineExceeded,
            Cause::Worker | Cause::Internal => Code::Internal,
            Cause::Path
            | Cause::Command
            | Cause::Git
            | Cause::KeptElsewhere
            | Cause::Cancelled
            | Cause::Renderer(_) => Code::Unknown,
        };
        Status::new(code, failure.message)
    }
}
