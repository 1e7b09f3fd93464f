//! A client's connection, with its requests made acceptable to the HTTP/2 server.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncBufRead, AsyncRead, AsyncWrite, BufReader, ReadBuf};
use tokio::net::UnixStream;
use tokio::time::Sleep;
use tonic::transport::server::Connected;

use super::authority::Rewriter;

const BUFFER_BYTES: usize = 64 << 10;

// The repo-server writes a large archive 1 KiB at a time, and waking for each write dominates the
// CPU time. So after many small reads in one request, reads pause to let the socket buffer fill.
const SMALL_READ_BYTES: usize = 8 << 10;
const SMALL_READS_BEFORE_PAUSING: usize = 64;
const PAUSE: Duration = Duration::from_micros(200);

pub(crate) struct Connection {
    socket: BufReader<UnixStream>,
    rewriter: Rewriter,
    small_reads: usize,
    was_small: bool,
    pause: Option<Pin<Box<Sleep>>>,
}

impl Connection {
    pub fn new(socket: UnixStream) -> Self {
        let socket = BufReader::with_capacity(BUFFER_BYTES, socket);
        Self { socket, rewriter: Rewriter::new(), small_reads: 0, was_small: false, pause: None }
    }

    /// Reads into the empty buffer, and says whether the client may send more.
    fn poll_refill(&mut self, context: &mut Context<'_>) -> Poll<io::Result<bool>> {
        if let Some(pause) = &mut self.pause {
            ready!(pause.as_mut().poll(context));
            self.pause = None;
        }
        let length = ready!(Pin::new(&mut self.socket).poll_fill_buf(context))?.len();
        if std::mem::take(&mut self.rewriter.saw_request) {
            self.small_reads = 0;
        }
        // Do not pause after one small read: it may end a flow-control window, so the client is
        // waiting.
        let is_small = length < SMALL_READ_BYTES;
        if std::mem::replace(&mut self.was_small, is_small) && is_small {
            self.small_reads += 1;
            if self.small_reads > SMALL_READS_BEFORE_PAUSING {
                self.pause = Some(Box::pin(tokio::time::sleep(PAUSE)));
            }
        }
        Poll::Ready(Ok(length > 0))
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        output: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        let room = output.remaining();
        loop {
            let mut input = this.socket.buffer();
            let available = input.len();
            this.rewriter
                .advance(&mut input, output)
                .map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))?;
            let used = available - input.len();
            Pin::new(&mut this.socket).consume(used);
            if room == 0 || output.remaining() < room || !ready!(this.poll_refill(context))? {
                return Poll::Ready(Ok(()));
            }
        }
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}

impl Connected for Connection {
    type ConnectInfo = ();

    fn connect_info(&self) {}
}
