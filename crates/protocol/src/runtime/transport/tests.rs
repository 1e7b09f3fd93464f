use super::Connection;
use crate::fuzzing::{header_rewrite, rewrite};

use tokio::io::AsyncWriteExt;

const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
const SOCKET: &[u8] = b"plugins%2Fytt.sock";
/// `:method: POST`, `:scheme: http` and `:path: /`.
const REQUEST: &[u8] = &[0x83, 0x86, 0x84];

fn frame(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    [&(payload.len() as u32).to_be_bytes()[1..], &[kind, flags], &stream.to_be_bytes(), payload]
        .concat()
}

fn integer(first: u8, prefix_bits: u32, value: usize) -> Vec<u8> {
    let mask = (1 << prefix_bits) - 1;
    let mut bytes = vec![first | value.min(mask) as u8];
    if let Some(mut rest) = value.checked_sub(mask) {
        while rest >= 0x80 {
            bytes.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        bytes.push(rest as u8);
    }
    bytes
}

fn string(bytes: &[u8]) -> Vec<u8> {
    [&integer(0, 7, bytes.len()), bytes].concat()
}

/// Sends `block` in a random way: padded or not, with a priority or not, in any number of frames.
fn random_frames(random: &mut fastrand::Rng, stream: u32, mut block: &[u8]) -> Vec<u8> {
    let mut piece = |random: &mut fastrand::Rng| {
        let length = if random.bool() { block.len() } else { random.usize(..=block.len()) };
        (block.split_off(..length).unwrap(), if block.is_empty() { 0x4 } else { 0 })
    };
    let (first, mut end) = piece(random);
    let (mut flags, mut payload) = (0x1 | end, first.to_vec());
    if random.bool() {
        flags |= 0x20;
        payload.splice(..0, [0, 0, 0, 0, 9]);
    }
    if random.bool() {
        let padding = random.u8(..);
        flags |= 0x8;
        payload = [&[padding], payload.as_slice(), &vec![0; padding.into()]].concat();
    }
    let mut frames = frame(0x1, flags, stream, &payload);
    while end == 0 {
        let next;
        (next, end) = piece(random);
        frames.extend(frame(0x9, end, stream, next));
    }
    frames
}

/// A client's HPACK encoder, which picks at random among the ways to send a field.
#[derive(Default)]
struct Encoder {
    table: std::collections::VecDeque<(Vec<u8>, Vec<u8>)>,
}

impl Encoder {
    fn field(&mut self, random: &mut fastrand::Rng, name: &[u8], value: &[u8]) -> Vec<u8> {
        if let Some(index) = self
            .table
            .iter()
            .position(|(known_name, known_value)| *known_name == name && *known_value == value)
        {
            return integer(0x80, 7, 62 + index);
        }
        let (first, bits) = [(0x40, 6), (0x40, 6), (0x00, 4), (0x10, 4)][random.usize(..4)];
        let dynamic = self.table.iter().rposition(|(known_name, _)| *known_name == name);
        let mut field = match (random.u8(..4), dynamic) {
            (0, Some(index)) => integer(first, bits, 62 + index),
            (1, _) if name == b":authority" => integer(first, bits, 1),
            (2, _) if name == b":authority" => {
                vec![first, 0x88, 0xb8, 0x3b, 0x53, 0x39, 0xec, 0x32, 0x7d, 0x7f]
            }
            _ => [vec![first], string(name)].concat(),
        };
        field.extend(string(value));
        if first == 0x40 {
            self.table.push_front((name.into(), value.into()));
            while self
                .table
                .iter()
                .map(|(name, value)| 32 + name.len() + value.len())
                .sum::<usize>()
                > 4096
            {
                self.table.pop_back();
            }
        }
        field
    }
}

/// The real HTTP/2 server must see every other header intact, while the table fills and evicts.
#[tokio::test]
async fn the_server_accepts_any_encoding_of_the_authority() {
    for seed in 0..50 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut client, socket) = tokio::net::UnixStream::pair().unwrap();
        let mut encoder = Encoder::default();
        client.write_all(&[PREFACE, &frame(0x4, 0, 0, &[])].concat()).await.unwrap();
        let mut server = h2::server::handshake(Connection::new(socket)).await.unwrap();
        for stream in (1..80).step_by(2) {
            let authority = SOCKET.repeat([1, 2, 40, 230][random.usize(..4)]);
            let note = random.alphabetic().to_string().repeat([1, 300][random.usize(..2)]);
            let mut block = REQUEST.to_vec();
            block.extend(encoder.field(&mut random, b":authority", &authority));
            block.extend(encoder.field(&mut random, b"note", note.as_bytes()));
            block.extend(encoder.field(&mut random, b"te", b"trailers"));
            let frames = random_frames(&mut random, stream, &block);
            header_rewrite(&frames, random.u8(..));
            client.write_all(&frames).await.unwrap();
            let (request, _) = server.accept().await.unwrap().unwrap();
            assert_eq!(request.uri(), "http://x/", "seed {seed}");
            assert_eq!(request.headers()["note"], note, "seed {seed}");
            assert_eq!(request.headers()["te"], "trailers", "seed {seed}");
            assert!(request.body().is_end_stream());
            // Empties the socket of the server's replies.
            let _ = client.try_read(&mut [0; 4096]);
        }
    }
}

#[test]
fn other_frames_pass_unchanged() {
    let headers_as_data = frame(0x1, 0x4, 1, &[&[0x41], string(SOCKET).as_slice()].concat());
    let input = [
        PREFACE,
        &frame(0x0, 0, 1, &headers_as_data),
        &frame(0x6, 0, 0, &[1; 8]),
        &frame(0x0, 1, 1, &[]),
    ];
    assert_eq!(rewrite(&input.concat(), 5, 7), (input.concat(), true));
}

#[test]
fn a_large_block_is_framed_again() {
    let field = [&[0x00], string(b"a").as_slice(), &string(&[b'v'; 20_000])].concat();
    let (output, _) = rewrite(&[PREFACE, &frame(0x1, 0x5, 1, &field)].concat(), 999, 999);
    let (first, second) = field.split_at(16_384);
    assert_eq!(output, [PREFACE, &frame(0x1, 0x1, 1, first), &frame(0x9, 0x4, 1, second)].concat());
}

#[test]
fn malformed_blocks_end_the_connection() {
    let open = frame(0x1, 0, 1, REQUEST);
    for frames in [
        frame(0x9, 0x4, 1, REQUEST),
        [open.clone(), frame(0x9, 0x4, 3, &[])].concat(),
        [open.clone(), frame(0x0, 0, 1, b"data")].concat(),
        [open, frame(0x9, 0, 1, &[0x83; 16_000]).repeat(20)].concat(),
        frame(0x1, 0xc, 1, &[9, 0x83]),
        frame(0x1, 0x24, 1, &[0, 0]),
        frame(0x1, 0x4, 1, &[0x41, 5, b'a']),
        frame(0x1, 0x4, 1, &[0xff; 8]),
    ] {
        assert!(!rewrite(&[PREFACE, &frames].concat(), 4096, 4096).1);
    }
}

#[test]
fn damaged_frames_never_panic() {
    for seed in 0..3000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let block =
            [REQUEST, &Encoder::default().field(&mut random, b":authority", SOCKET)].concat();
        let mut frames =
            [random_frames(&mut random, 1, &block), frame(0x0, 1, 1, b"data")].concat();
        for _ in 0..random.usize(1..4) {
            let position = random.usize(..frames.len().min(48));
            frames[position] = random.u8(..);
        }
        header_rewrite(&frames, random.u8(..));
    }
}
