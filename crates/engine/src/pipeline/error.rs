//! Why a pipeline failed.

use std::fmt::Display;

use super::redact::Secrets;
use crate::ytt;

pub(super) type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns an [`Error`] with this [`Cause`] and a formatted message from the enclosing function.
macro_rules! refuse {
    ($cause:ident, $($format:tt)*) => {
        return Err($crate::pipeline::Error::new($crate::pipeline::Cause::$cause, format!($($format)*)))
    };
}
pub(super) use refuse;

/// Leaves room under 4 KB for what the caller adds.
const MAX_MESSAGE_BYTES: usize = 3600;

/// Why a render failed, in words for the Application's owner.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    cause: Cause,
    message: String,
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
        Self { cause, message: message.into() }
    }

    pub fn cause(&self) -> Cause {
        self.cause
    }

    /// `text` is how `error` should read. A limit overrides `cause`.
    pub(super) fn of_ytt(cause: Cause, error: &ytt::Error, text: String) -> Self {
        match error.limit() {
            None => Self::new(cause, text),
            Some("deadline") => Self::late(text),
            Some("memory") => {
                Self::new(Cause::Limit, text).hint("the operator can raise --max-render-memory")
            }
            Some(limit) => Self::new(Cause::Limit, text)
                .hint(format_args!("the operator can raise --max-{}", limit.replace('_', "-"))),
        }
    }

    pub(super) fn late(message: impl Into<String>) -> Self {
        Self::new(Cause::Deadline, message)
            .hint("the operator can raise the controller's --repo-server-timeout-seconds")
    }

    /// Puts `context` and a colon before the message.
    pub(super) fn context(self, context: impl Display) -> Self {
        Self { message: format!("{context}: {}", self.message), ..self }
    }

    pub(super) fn hint(self, hint: impl Display) -> Self {
        Self { message: format!("{}\n  hint: {hint}", self.message), ..self }
    }

    pub(super) fn because(self, cause: Cause) -> Self {
        match self.cause {
            Cause::Limit | Cause::Deadline => self,
            _ => Self { cause, ..self },
        }
    }

    pub(super) fn redacted(self, secrets: &Secrets) -> Self {
        Self { message: secrets.redact(&self.message), ..self }
    }

    /// Keeps both ends of a long message: Helm puts the cause last, and ytt first.
    pub(super) fn shortened(self) -> Self {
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
impl From<ytt::Error> for Error {
    fn from(error: ytt::Error) -> Self {
        Self::of_ytt(Cause::Template, &error, format!("{error:#}"))
    }
}
