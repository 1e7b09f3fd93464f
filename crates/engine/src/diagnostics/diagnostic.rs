//! The one type of every error and warning.

use std::fmt::{self, Display};
use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};

use super::LimitFlag;
use super::source::error::{Error as SourceError, Limit};

pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// Returns an error with this [`Code`] and a formatted message from the enclosing function.
macro_rules! refuse {
    ($code:ident, $($format:tt)*) => {
        return Err($crate::diagnostics::Diagnostic::new($crate::diagnostics::Code::$code, format!($($format)*)))
    };
}
pub(crate) use refuse;

/// Leaves room under 4 KB for what the caller adds.
const MAX_MESSAGE_BYTES: usize = 3600;

/// An error, a warning or a note. It displays as `APP: CONTEXT: FILE:LINE: MESSAGE`, then its hints.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Diagnostic(Box<DiagnosticFields>);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct DiagnosticFields {
    pub code: Code,
    pub severity: Severity,
    pub message: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// Such as `Application shop` or `ApplicationSet shops`.
    pub app: Option<String>,
    pub hints: Vec<String>,
    /// What was being done, each part followed by a colon and a space.
    context: String,
    /// Whether it is sure to quote no value, so that it may be logged.
    pub is_public: bool,
    /// Whether its secrets are hidden already.
    pub(crate) is_redacted: bool,
    /// Whether a process was killed, or its files removed, from outside. Another try may succeed.
    pub is_interruption: bool,
}

/// What a diagnostic is about. It is the `cause` label of the log and the metrics.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Code {
    /// A flag, a setting, a definition or a list of steps.
    Setting,
    /// A path is missing, unreadable or outside the repository.
    Path,
    /// A template, its values or a placeholder.
    Template,
    /// Helm, Kustomize or SOPS.
    Tool,
    /// A server sent something other than what was asked for. Another try may succeed.
    BadDownload,
    Vault,
    /// The result is empty, or is not Kubernetes objects.
    Output,
    Limit,
    Deadline,
    /// The repository that Argo CD sent.
    Upload,
    /// A stock plugin's command.
    Command,
    Git,
    /// Git works, but a commit only points to the content: it is in Git LFS or in a submodule.
    KeptElsewhere,
    /// A chart or a repository cannot be had here, though Argo CD may well have it.
    NotAtHand,
    Queue,
    Cancelled,
    Worker,
    Internal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    /// The result is complete, but perhaps not what was meant.
    Warning,
    /// Argo CD would have something that cannot be known here.
    Skipped,
    Note,
}

impl Code {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Setting => "setting",
            Self::Path => "path",
            Self::Template => "template",
            Self::Tool | Self::BadDownload | Self::NotAtHand => "tool",
            Self::Vault => "vault",
            Self::Output => "output",
            Self::Limit => "limit",
            Self::Deadline => "deadline",
            Self::Upload => "upload",
            Self::Command => "command",
            Self::Git | Self::KeptElsewhere => "git",
            Self::Queue => "queue",
            Self::Cancelled => "cancelled",
            Self::Worker => "worker",
            Self::Internal => "internal",
        }
    }
}

impl Diagnostic {
    /// An error whose message may quote values.
    pub fn new(code: Code, message: impl Display) -> Self {
        Self(Box::new(DiagnosticFields {
            code,
            severity: Severity::Error,
            message: message.to_string(),
            file: None,
            line: None,
            app: None,
            hints: Vec::new(),
            context: String::new(),
            is_public: false,
            is_redacted: false,
            is_interruption: false,
        }))
    }

    /// An error whose message quotes no value.
    pub fn public(code: Code, message: impl Display) -> Self {
        Self::new(code, message).with(|fields| fields.is_public = true)
    }

    /// `message` must quote no value, since warnings are logged.
    pub fn warning(code: Code, message: impl Display) -> Self {
        Self::public(code, message).with_severity(Severity::Warning)
    }

    pub fn upload(message: impl Display) -> Self {
        Self::public(Code::Upload, message)
    }

    pub fn internal(message: impl Display) -> Self {
        Self::public(Code::Internal, message)
    }

    pub fn limit(what: impl Display, flag: LimitFlag) -> Self {
        Self::public(Code::Limit, format!("{what}; to allow more, raise {flag}"))
    }

    pub(crate) fn late(message: impl Display) -> Self {
        Self::new(Code::Deadline, message)
            .hint("the operator can raise the controller's --repo-server-timeout-seconds")
    }

    pub(crate) fn too_large(limit: usize) -> Self {
        Self::new(Code::Limit, format!("the output is larger than {limit} bytes"))
            .hint("the operator can raise --max-output-size")
    }

    /// `text` is how `error` should read. A limit overrides `code`.
    pub(crate) fn of_source(code: Code, error: &SourceError, text: String) -> Self {
        let after = |place| text.strip_prefix(&format!("{place}: ")).map(|rest| (place, rest));
        let located = match error.location().and_then(after) {
            Some((place, rest)) => Self::new(code, rest).at(&place.file, Some(place.line)),
            None => Self::new(code, &text),
        };
        let flag = match error.exceeded() {
            None => return located,
            Some(Limit::Deadline) => return Self::late(text),
            Some(Limit::CallDepth) => "--max-call-depth",
            Some(Limit::Nesting) => "--max-nesting",
            Some(Limit::AliasNodes) => "--max-alias-nodes",
            Some(Limit::Memory) => "--max-render-memory",
            Some(Limit::Output) => "--max-output-size",
        };
        located.because(Code::Limit).hint(format_args!("the operator can raise {flag}"))
    }

    fn with(mut self, change: impl FnOnce(&mut DiagnosticFields)) -> Self {
        change(&mut self.0);
        self
    }

    pub fn with_severity(self, severity: Severity) -> Self {
        self.with(|fields| fields.severity = severity)
    }

    pub fn at(self, file: impl Display, line: Option<u32>) -> Self {
        self.with(|fields| (fields.file, fields.line) = (Some(file.to_string()), line))
    }

    pub fn of_app(self, app: impl Display) -> Self {
        self.with(|fields| fields.app = Some(app.to_string()))
    }

    /// Puts `context` and a colon before the place and the message.
    pub fn context(self, context: impl Display) -> Self {
        self.with(|fields| fields.context.insert_str(0, &format!("{context}: ")))
    }

    /// Says what a call was doing.
    pub fn during(self, stage: impl Display) -> Self {
        self.context(format_args!("while {stage}"))
    }

    pub fn hint(self, hint: impl Display) -> Self {
        self.with(|fields| fields.hints.push(hint.to_string()))
    }

    /// Changes the code, unless it is a limit or the deadline.
    pub fn because(self, code: Code) -> Self {
        match self.code {
            Code::Limit | Code::Deadline => self,
            _ => self.with(|fields| fields.code = code),
        }
    }

    pub fn interrupted_if(self, is_interruption: bool) -> Self {
        self.with(|fields| fields.is_interruption = is_interruption)
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Changes each of its texts, as redaction must.
    pub fn map_text(self, change: impl Fn(&str) -> String) -> Self {
        self.with(|DiagnosticFields { message, file, hints, context, .. }| {
            let texts = [message, context].into_iter().chain(file).chain(hints);
            texts.for_each(|text| *text = change(text));
        })
    }

    /// Adds a line after all of its text.
    pub fn followed_by(self, line: impl Display) -> Self {
        self.with(|DiagnosticFields { message, hints, .. }| {
            *hints.last_mut().unwrap_or(message) += &format!("\n  {line}");
        })
    }

    /// Keeps both ends of a long message: Helm puts the cause last, and ytt first.
    pub(crate) fn shortened(self) -> Self {
        let text = self.to_string();
        if text.len() <= MAX_MESSAGE_BYTES {
            return self;
        }
        let head = text.floor_char_boundary(MAX_MESSAGE_BYTES * 2 / 3);
        let tail = text.ceil_char_boundary(text.len() - MAX_MESSAGE_BYTES / 4);
        let message =
            format!("{}\n[{} bytes left out]\n{}", &text[..head], tail - head, &text[tail..]);
        Self::new(self.code, message)
            .with_severity(self.severity)
            .interrupted_if(self.is_interruption)
    }
}

impl Deref for Diagnostic {
    type Target = DiagnosticFields;

    fn deref(&self) -> &DiagnosticFields {
        &self.0
    }
}

impl DerefMut for Diagnostic {
    fn deref_mut(&mut self) -> &mut DiagnosticFields {
        &mut self.0
    }
}

impl Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.app.iter().try_for_each(|app| write!(f, "{app}: "))?;
        f.write_str(&self.0.context)?;
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{file}:{line}: ")?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, _) => {}
        }
        f.write_str(&self.message)?;
        self.hints.iter().try_for_each(|hint| write!(f, "\n  hint: {hint}"))
    }
}

impl Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Skipped => "skipped",
            Self::Note => "note",
        })
    }
}

impl std::error::Error for Diagnostic {}

/// Quotes no line of an input, since any line may be a Secret's.
impl From<SourceError> for Diagnostic {
    fn from(error: SourceError) -> Self {
        Self::of_source(Code::Template, &error, format!("{error:#}"))
    }
}
