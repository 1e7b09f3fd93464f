//! A diagnostic as gRPC's error.

use tonic::Status;
use ytt_cmp_engine::diagnostics::{Code, Diagnostic};

/// An error is copied into the Application's status, and so into etcd.
const MAX_MESSAGE_BYTES: usize = 3900;

pub(crate) fn status(error: Diagnostic) -> Status {
    let code = match error.code {
        Code::Upload => tonic::Code::InvalidArgument,
        Code::Limit => tonic::Code::FailedPrecondition,
        // Argo CD retries RESOURCE_EXHAUSTED, which helps only with a full queue.
        Code::Queue => tonic::Code::ResourceExhausted,
        Code::Deadline => tonic::Code::DeadlineExceeded,
        Code::Worker | Code::Internal => tonic::Code::Internal,
        _ => tonic::Code::Unknown,
    };
    Status::new(code, truncated(&error))
}

pub(crate) fn truncated(error: &Diagnostic) -> String {
    let mut text = error.to_string();
    if text.len() > MAX_MESSAGE_BYTES {
        text.truncate(text.floor_char_boundary(MAX_MESSAGE_BYTES - 3));
        text.push_str("...");
    }
    text
}
