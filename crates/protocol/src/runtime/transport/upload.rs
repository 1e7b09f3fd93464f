//! The stream of messages that carries an app: its metadata, then the archive in pieces.

use std::error::Error;

use bytes::Bytes;
use tonic::Streaming;
use ytt_cmp_engine::diagnostics::{Code, Diagnostic, Result};

use crate::runtime::messages::app_stream_request::Request;
use crate::runtime::messages::{AppStreamRequest, ManifestRequestMetadata};

pub(crate) struct Upload(Streaming<AppStreamRequest>);

impl Upload {
    pub fn new(stream: Streaming<AppStreamRequest>) -> Self {
        Self(stream)
    }

    pub async fn metadata(&mut self) -> Result<ManifestRequestMetadata> {
        match self.next().await?.and_then(|message| message.request) {
            Some(Request::Metadata(metadata)) => Ok(metadata),
            _ => Err(Diagnostic::upload("the upload does not start with its metadata")),
        }
    }

    /// The next piece of the archive, or none at its end.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>> {
        match self.next().await?.map(|message| message.request) {
            None => Ok(None),
            Some(Some(Request::File(file))) => Ok(Some(file.chunk)),
            Some(_) => Err(Diagnostic::upload(
                "the upload has metadata or an empty message within its archive",
            )),
        }
    }

    /// Reads to the end. A client that is answered while it still sends reports only `EOF`.
    pub async fn drain(&mut self) {
        while let Ok(Some(_)) = self.0.message().await {}
    }

    async fn next(&mut self) -> Result<Option<AppStreamRequest>> {
        self.0.message().await.map_err(|status| match status.code() {
            _ if let Some(refusal) =
                status.source().and_then(|cause| cause.downcast_ref::<Diagnostic>()) =>
            {
                refusal.clone()
            }
            tonic::Code::OutOfRange | tonic::Code::ResourceExhausted => Diagnostic::public(
                Code::Limit,
                format!(
                    "a message of the upload is too large ({}); to allow more, raise the sidecar's \
                     ARGOCD_GRPC_MAX_SIZE_MB",
                    status.message()
                ),
            ),
            _ => Diagnostic::upload(format!("the upload broke off: {}", status.message())),
        })
    }
}
