//! Why a request failed.

use std::fmt;

use tonic::{Code, Status};

/// An error is copied into the Application's status, and so into etcd.
const MAX_MESSAGE_BYTES: usize = 3900;

/// Why a request failed, in words for the Application's owner.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub(crate) cause: String,
    pub(crate) message: String,
    /// Whether the message may quote values, which must stay out of the log.
    pub(crate) is_private: bool,
}

impl Failure {
    /// `cause` is a metric label, so it must come from a small set.
    pub fn new(cause: &str, message: impl fmt::Display) -> Self {
        Self { is_private: true, ..Self::public(cause, message) }
    }

    pub(crate) fn public(cause: &str, message: impl fmt::Display) -> Self {
        let mut message = message.to_string();
        if message.len() > MAX_MESSAGE_BYTES {
            message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES - 3));
            message.push_str("...");
        }
        Self { cause: cause.to_owned(), message, is_private: false }
    }

    pub(crate) fn upload(message: impl fmt::Display) -> Self {
        Self::public("upload", message)
    }

    pub(crate) fn internal(message: impl fmt::Display) -> Self {
        Self::public("internal", message)
    }

    /// Says what the call was doing.
    pub(crate) fn during(self, stage: impl fmt::Display) -> Self {
        Self {
            is_private: self.is_private,
            ..Self::public(&self.cause, format!("while {stage}: {self}"))
        }
    }

    /// `flag` is the option of `serve` that sets the limit, without its dashes.
    pub(crate) fn limit(what: impl fmt::Display, flag: &str) -> Self {
        Self::public("limit", format!("{what}; to allow more, raise {}", setting(flag)))
    }
}

pub(crate) fn setting(flag: &str) -> String {
    format!("the sidecar's --{flag} (YTT_CMP_{})", flag.to_uppercase().replace('-', "_"))
}

pub(crate) fn size(bytes: usize) -> impl fmt::Display {
    bytesize::ByteSize(bytes as u64)
}

impl From<Failure> for Status {
    fn from(failure: Failure) -> Self {
        // Argo CD retries RESOURCE_EXHAUSTED, which helps only with a full queue.
        let code = match failure.cause.as_str() {
            "upload" => Code::InvalidArgument,
            "limit" => Code::FailedPrecondition,
            "queue" => Code::ResourceExhausted,
            "deadline" => Code::DeadlineExceeded,
            "worker" | "internal" => Code::Internal,
            _ => Code::Unknown,
        };
        Status::new(code, failure.message)
    }
}
