//! Why a render failed.

use std::fmt::Display;

use crate::source::error::{Error as SourceError, Limit};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns an [`Error`] with this [`Cause`] and a formatted message from the enclosing function.
macro_rules! refuse {
    ($cause:ident, $($format:tt)*) => {
        return Err($crate::error::Error::new($crate::error::Cause::$cause, format!($($format)*)))
    };
}
pub(crate) use refuse;

/// Leaves room under 4 KB for what the caller adds.
const MAX_MESSAGE_BYTES: usize = 3600;

/// Why a render failed, in words for the Application's owner.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    cause: Cause,
    message: String,
    /// Set by one who knows which secrets the message can hold, and has hidden those.
    pub(crate) is_redacted: bool,
    is_interruption: bool,
}

/// The kinds of failure, for metrics.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// A setting or a list of steps is wrong.
    Setting,
    /// A path is missing, unreadable or outside the repository.
    Path,
    /// A template, its values or a placeholder is wrong.
    Template,
    /// Helm or Kustomize failed.
    Tool,
    Vault,
    /// The result is empty, or is not Kubernetes objects.
    Output,
    Limit,
    Deadline,
}

impl Cause {
    /// A metric label.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Setting => "setting",
            Self::Path => "path",
            Self::Template => "template",
            Self::Tool => "tool",
            Self::Vault => "vault",
            Self::Output => "output",
            Self::Limit => "limit",
            Self::Deadline => "deadline",
        }
    }
}

impl Error {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, message: message.into(), is_redacted: false, is_interruption: false }
    }

    pub fn cause(&self) -> Cause {
        self.cause
    }

    /// Marks whether a tool was killed, or its files removed, from outside.
    pub(crate) fn interrupted_if(self, is_interruption: bool) -> Self {
        Self { is_interruption, ..self }
    }

    /// Whether the same render may well succeed if it starts again.
    pub(crate) fn is_interruption(&self) -> bool {
        self.is_interruption
    }

    /// `text` is how `error` should read. A limit overrides `cause`.
    pub(crate) fn of_source(cause: Cause, error: &SourceError, text: String) -> Self {
        let flag = match error.exceeded() {
            None => return Self::new(cause, text),
            Some(Limit::Deadline) => return Self::late(text),
            Some(Limit::CallDepth) => "--max-call-depth",
            Some(Limit::Nesting) => "--max-nesting",
            Some(Limit::AliasNodes) => "--max-alias-nodes",
            Some(Limit::Memory) => "--max-render-memory",
            Some(Limit::Output) => "--max-output-size",
        };
        Self::new(Cause::Limit, text).hint(format_args!("the operator can raise {flag}"))
    }

    pub(crate) fn late(message: impl Into<String>) -> Self {
        Self::new(Cause::Deadline, message)
            .hint("the operator can raise the controller's --repo-server-timeout-seconds")
    }

    /// Puts `context` and a colon before the message.
    pub(crate) fn context(self, context: impl Display) -> Self {
        Self { message: format!("{context}: {}", self.message), ..self }
    }

    pub(crate) fn hint(self, hint: impl Display) -> Self {
        Self { message: format!("{}\n  hint: {hint}", self.message), ..self }
    }

    /// Changes the cause, unless it is a limit or the deadline.
    pub(crate) fn because(self, cause: Cause) -> Self {
        match self.cause {
            Cause::Limit | Cause::Deadline => self,
            _ => Self { cause, ..self },
        }
    }

    pub(crate) fn too_large(limit: usize) -> Self {
        Self::new(Cause::Limit, format!("the output is larger than {limit} bytes"))
            .hint("the operator can raise --max-output-size")
    }

    pub(crate) fn map_message(self, change: impl FnOnce(&str) -> String) -> Self {
        Self { message: change(&self.message), ..self }
    }

    /// Keeps both ends of a long message: Helm puts the cause last, and ytt first.
    pub(crate) fn shortened(self) -> Self {
        let text = &self.message;
        if text.len() <= MAX_MESSAGE_BYTES {
            return self;
        }
        let head = text.floor_char_boundary(MAX_MESSAGE_BYTES * 2 / 3);
        let tail = text.ceil_char_boundary(text.len() - MAX_MESSAGE_BYTES / 4);
        let message =
            format!("{}\n[{} bytes left out]\n{}", &text[..head], tail - head, &text[tail..]);
        Self { message, ..self }
    }
}

/// Quotes no line of an input, since any line may be a Secret's.
impl From<SourceError> for Error {
    fn from(error: SourceError) -> Self {
        Self::of_source(Cause::Template, &error, format!("{error:#}"))
    }
}
