//! Opens a memory account for each call, and counts its messages against it.
//!
//! tonic buffers a whole message before a service sees it, and a reply after the service has
//! returned. So this works one layer down, on the HTTP bodies.

use std::convert::Infallible;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures_util::stream;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::{BoxFuture, Service, http};
use tonic::server::NamedService;
use ytt_cmp_engine::diagnostics::Diagnostic;

use super::STALLED_AFTER;
use crate::runtime::limits::Limits;
use crate::runtime::memory::{Account, Budget, Part};
use crate::runtime::status::status;

/// A connection's read and write buffers, and its task.
pub(crate) const CONNECTION_BYTES: usize = 64 << 10;
/// A message is held as it came, and again decoded.
pub(crate) const COPIES: usize = 2;
/// A message up to this size fits the connection's buffers.
const SMALL_MESSAGE: usize = 16 << 10;

/// Puts an `Arc<Account>` into each request's extensions.
#[derive(Clone)]
pub(crate) struct Metered<S> {
    pub service: S,
    pub budget: Arc<Budget>,
    pub limits: Arc<Limits>,
}

impl<S: NamedService> NamedService for Metered<S> {
    const NAME: &'static str = S::NAME;
}

impl<S> Service<http::Request<Body>> for Metered<S>
where
    S: Service<http::Request<Body>, Response = http::Response<Body>, Error = Infallible>,
    S::Future: Send + 'static,
{
    type Response = http::Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<Self::Response, Infallible>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        self.service.poll_ready(context)
    }

    fn call(&mut self, mut request: http::Request<Body>) -> Self::Future {
        let account = Arc::new(Account::open(&self.budget));
        request.extensions_mut().insert(Arc::clone(&account));
        let request = request.map(|body| {
            let incoming = Incoming {
                body,
                refusal: account.connect(CONNECTION_BYTES + self.limits.window()).err(),
                account: Arc::clone(&account),
                framing: Framing::default(),
                largest: SMALL_MESSAGE,
                max_length: self.limits.message_size,
            };
            let frames = stream::try_unfold(incoming, |mut incoming| async move {
                Ok::<_, Status>(incoming.next().await?.map(|frame| (frame, incoming)))
            });
            Body::new(StreamBody::new(frames))
        });
        let response = self.service.call(request);
        Box::pin(async move { Ok(response.await?.map(|body| outgoing(body, account))) })
    }
}

/// A request's body, which is not read on while its next message does not fit the budget.
struct Incoming {
    body: Body,
    account: Arc<Account>,
    refusal: Option<Diagnostic>,
    framing: Framing,
    /// The longest message that there is room for.
    largest: usize,
    max_length: usize,
}

impl Incoming {
    async fn next(&mut self) -> Result<Option<Frame<Bytes>>, Status> {
        while let Some(frame) = self.read().await.transpose()? {
            let length = frame.data_ref().map_or(0, |data| self.framing.longest_in(data));
            // tonic refuses a message over the limit, so it needs no room.
            if self.refusal.is_none() && length > self.largest && length <= self.max_length {
                self.refusal = self.account.grow(Part::Messages, COPIES * length).await.err();
                self.largest = length;
            }
            // A client that is answered while it still sends reports only `EOF`.
            if self.refusal.is_none() {
                return Ok(Some(frame));
            }
        }
        let Some(refusal) = self.refusal.take() else { return Ok(None) };
        let mut status = status(refusal.clone());
        status.set_source(Arc::new(refusal));
        Err(status)
    }

    async fn read(&mut self) -> Option<Result<Frame<Bytes>, Status>> {
        if let Ok(frame) = tokio::time::timeout(STALLED_AFTER, self.body.frame()).await {
            return frame;
        }
        let _blocked = self.account.blocked();
        self.body.frame().await
    }
}

/// Follows gRPC's messages through a stream: a flag, a length of four bytes, and that many more.
#[derive(Default)]
pub(crate) struct Framing {
    header: [u8; 5],
    header_length: usize,
    body_left: usize,
}

impl Framing {
    /// The length of the longest message whose header ends in `data`, which is the stream's next.
    pub fn longest_in(&mut self, mut data: &[u8]) -> usize {
        let mut longest = 0;
        loop {
            let skipped = self.body_left.min(data.len());
            self.body_left -= skipped;
            let Some((byte, rest)) = data[skipped..].split_first() else { return longest };
            (self.header[self.header_length], data) = (*byte, rest);
            self.header_length = (self.header_length + 1) % self.header.len();
            if self.header_length == 0 {
                let [_, length @ ..] = self.header;
                self.body_left = u32::from_be_bytes(length) as usize;
                longest = longest.max(self.body_left);
            }
        }
    }
}

/// A response's body, which keeps the account open until its last byte has been written.
fn outgoing(body: Body, account: Arc<Account>) -> Body {
    struct Counted(Bytes, #[expect(dead_code, reason = "held for its destructor")] Arc<Account>);

    impl AsRef<[u8]> for Counted {
        fn as_ref(&self) -> &[u8] {
            &self.0
        }
    }

    Body::new(body.map_frame(move |frame| {
        frame.map_data(|data| {
            account.replying(data.len());
            Bytes::from_owner(Counted(data, Arc::clone(&account)))
        })
    }))
}

#[test]
fn lengths_are_found_wherever_the_stream_is_cut() {
    let message =
        |length: u32| [&[0], &length.to_be_bytes()[..], &vec![255; length as usize]].concat();
    let stream = [message(3), message(0), message(300), message(7)].concat();
    (0..=u8::MAX).for_each(|cut| crate::fuzzing::message_lengths(&stream, cut));
}
