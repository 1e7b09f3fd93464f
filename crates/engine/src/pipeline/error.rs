//! Why a pipeline failed.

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
}
