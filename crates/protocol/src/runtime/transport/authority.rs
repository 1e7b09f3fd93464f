//! Replaces the `:authority` of every request in a client's HTTP/2 byte stream.
//!
//! The repo-server sends the socket's percent-encoded path there, and the h2 crate resets such a
//! stream before any middleware sees it. So each header block is gathered from its frames, the
//! value is swapped for one letter, and the block is framed again. All other frames pass as they are.
//!
//! No HPACK table is needed. The new value is never longer than the old, so the server evicts no
//! entry before the client does, and since indices count from the newest entry they stay valid.

use std::collections::VecDeque;

use tokio::io::ReadBuf;

const PREFACE_BYTES: usize = 24;
const FRAME_HEADER_BYTES: usize = 9;
/// The frame size that every peer accepts.
const MAX_FRAME_BYTES: usize = 16_384;
const MAX_BLOCK_BYTES: usize = 256 << 10;

const HEADERS: u8 = 0x1;
const CONTINUATION: u8 = 0x9;

const END_STREAM: u8 = 0x1;
const END_HEADERS: u8 = 0x4;
const PADDED: u8 = 0x8;
const PRIORITY: u8 = 0x20;
const PRIORITY_BYTES: usize = 5;

const STATIC_AUTHORITY: usize = 1;
const FIRST_DYNAMIC: usize = 62;
/// The default table of 4096 bytes, at 32 bytes or more an entry.
const MAX_DYNAMIC_ENTRIES: usize = 128;
/// The Huffman code has one encoding for each string.
const HUFFMAN_AUTHORITY: &[u8] = &[0xb8, 0x3b, 0x53, 0x39, 0xec, 0x32, 0x7d, 0x7f];
const REPLACEMENT: &[u8] = b"\x01x";

/// The client broke HTTP/2's rules, which ends the connection.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("malformed HTTP/2 header block")]
pub(crate) struct Malformed;

pub(crate) struct Rewriter {
    /// Input to copy unchanged.
    passing: usize,
    /// As much of the next frame's header as has come, then of its payload if it holds headers.
    frame: Vec<u8>,
    block: Option<Block>,
    /// Output that goes before anything else.
    ready: VecDeque<u8>,
    /// For each entry of the client's table, newest first, whether its name is `:authority`.
    table: VecDeque<bool>,
    /// Set when a request starts. [`Connection`](super::Connection) clears it.
    pub saw_request: bool,
}

struct Block {
    stream: [u8; 4],
    flags: u8,
    priority: Vec<u8>,
    fields: Vec<u8>,
}

impl Rewriter {
    pub fn new() -> Self {
        let (ready, table) = Default::default();
        Self {
            passing: PREFACE_BYTES,
            frame: Vec::new(),
            block: None,
            ready,
            table,
            saw_request: false,
        }
    }

    /// Works until `output` is full or more input is needed, and moves `input` past what it used.
    pub fn advance(
        &mut self,
        input: &mut &[u8],
        output: &mut ReadBuf<'_>,
    ) -> Result<(), Malformed> {
        while output.remaining() > 0 {
            if !self.ready.is_empty() {
                let ready = self.ready.as_slices().0;
                let length = ready.len().min(output.remaining());
                output.put_slice(&ready[..length]);
                self.ready.drain(..length);
            } else if input.is_empty() {
                break;
            } else if self.passing > 0 {
                let bytes = take_up_to(input, self.passing.min(output.remaining()));
                output.put_slice(bytes);
                self.passing -= bytes.len();
            } else {
                self.gather(input)?;
            }
        }
        Ok(())
    }

    fn gather(&mut self, input: &mut &[u8]) -> Result<(), Malformed> {
        self.fill_frame(input, FRAME_HEADER_BYTES);
        let Some(&[high, middle, low, kind, flags, a, b, c, d]) = self.frame.first_chunk() else {
            return Ok(());
        };
        let length = u32::from_be_bytes([0, high, middle, low]) as usize;
        let stream = [a & 0x7f, b, c, d];
        let gathered = match (kind, &self.block) {
            (HEADERS, None) => 0,
            (CONTINUATION, Some(block)) if block.stream == stream => block.fields.len(),
            (CONTINUATION, _) | (_, Some(_)) => return Err(Malformed),
            (_, None) => {
                self.ready.extend(&self.frame);
                self.frame.clear();
                self.passing = length;
                return Ok(());
            }
        };
        if gathered + length > MAX_BLOCK_BYTES {
            return Err(Malformed);
        }
        self.fill_frame(input, FRAME_HEADER_BYTES + length);
        if self.frame.len() < FRAME_HEADER_BYTES + length {
            return Ok(());
        }
        let payload = &self.frame[FRAME_HEADER_BYTES..];
        match &mut self.block {
            Some(block) => block.fields.extend_from_slice(payload),
            None => self.block = Some(Block::open(stream, flags, payload)?),
        }
        self.frame.clear();
        match self.block.take_if(|_| flags & END_HEADERS != 0) {
            Some(block) => self.emit(block),
            None => Ok(()),
        }
    }

    fn fill_frame(&mut self, input: &mut &[u8], length: usize) {
        self.frame.extend_from_slice(take_up_to(input, length.saturating_sub(self.frame.len())));
    }

    fn emit(&mut self, block: Block) -> Result<(), Malformed> {
        self.saw_request = true;
        let mut payload = block.priority;
        self.rewrite_fields(&block.fields, &mut payload)?;
        let (mut kind, mut flags, mut rest) = (HEADERS, block.flags, payload.as_slice());
        loop {
            let piece = take_up_to(&mut rest, MAX_FRAME_BYTES);
            self.ready.extend(&(piece.len() as u32).to_be_bytes()[1..]);
            self.ready.extend([kind, if rest.is_empty() { flags | END_HEADERS } else { flags }]);
            self.ready.extend(block.stream);
            self.ready.extend(piece);
            if rest.is_empty() {
                return Ok(());
            }
            (kind, flags) = (CONTINUATION, 0);
        }
    }

    fn rewrite_fields(&mut self, mut fields: &[u8], output: &mut Vec<u8>) -> Result<(), Malformed> {
        while let Some(&first) = fields.first() {
            let start = fields;
            let used = |rest: &[u8]| &start[..start.len() - rest.len()];
            let (prefix_bits, is_literal) = match first {
                0x80.. => (7, false),
                0x40.. => (6, true),
                0x20.. => (5, false),
                _ => (4, true),
            };
            let index = integer(&mut fields, prefix_bits)?;
            if !is_literal {
                output.extend_from_slice(used(fields));
                continue;
            }
            let is_authority = match index {
                0 => matches!(
                    string(&mut fields)?,
                    (false, b":authority") | (true, HUFFMAN_AUTHORITY)
                ),
                FIRST_DYNAMIC.. => self.table.get(index - FIRST_DYNAMIC) == Some(&true),
                _ => index == STATIC_AUTHORITY,
            };
            let name = used(fields);
            let (_, value) = string(&mut fields)?;
            if is_authority && !value.is_empty() {
                output.extend_from_slice(name);
                output.extend_from_slice(REPLACEMENT);
            } else {
                output.extend_from_slice(used(fields));
            }
            if prefix_bits == 6 {
                self.table.push_front(is_authority);
                self.table.truncate(MAX_DYNAMIC_ENTRIES);
            }
        }
        Ok(())
    }
}

impl Block {
    /// Padding is dropped: flow control counts only that of DATA frames.
    fn open(stream: [u8; 4], flags: u8, mut payload: &[u8]) -> Result<Self, Malformed> {
        if flags & PADDED != 0 {
            let padding = usize::from(take(&mut payload, 1)?[0]);
            payload = &payload[..payload.len().checked_sub(padding).ok_or(Malformed)?];
        }
        let priority = take(&mut payload, if flags & PRIORITY != 0 { PRIORITY_BYTES } else { 0 })?;
        let flags = flags & (END_STREAM | PRIORITY);
        Ok(Self { stream, flags, priority: priority.to_vec(), fields: payload.to_vec() })
    }
}

/// RFC 7541, section 5.1.
fn integer(input: &mut &[u8], prefix_bits: u32) -> Result<usize, Malformed> {
    let mask = (1 << prefix_bits) - 1;
    let mut value = usize::from(take(input, 1)?[0]) & mask;
    if value < mask {
        return Ok(value);
    }
    for shift in [0, 7, 14, 21] {
        let byte = take(input, 1)?[0];
        value += usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
    }
    Err(Malformed)
}

/// RFC 7541, section 5.2: whether the string is Huffman-coded, and its bytes.
fn string<'a>(input: &mut &'a [u8]) -> Result<(bool, &'a [u8]), Malformed> {
    let is_huffman = input.first().is_some_and(|first| *first >= 0x80);
    let length = integer(input, 7)?;
    Ok((is_huffman, take(input, length)?))
}

fn take<'a>(input: &mut &'a [u8], length: usize) -> Result<&'a [u8], Malformed> {
    input.split_off(..length).ok_or(Malformed)
}

fn take_up_to<'a>(input: &mut &'a [u8], length: usize) -> &'a [u8] {
    input.split_off(..length.min(input.len())).unwrap_or_default()
}
