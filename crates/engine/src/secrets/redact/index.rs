//! Finds pieces of any number of secrets in time that depends only on the text.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use foldhash::quality::RandomState;
use foldhash::{HashMap, HashSet};

/// No piece is longer.
pub(super) const MAX_RUN: usize = 16;
/// go-yaml's errors quote this much of a long value, and then `...`.
const QUOTED_START: usize = 7;
/// A shorter secret turns up by chance: within words, and in whatever is decoded.
const DISTINCTIVE: usize = 4;

/// A set of lengths up to [`MAX_RUN`], one bit for each.
type Lengths = u32;

#[derive(Default)]
pub(super) struct Index {
    /// Secrets with their run lengths. Most renders print nothing, and never index them.
    pending: Vec<(Vec<u8>, usize)>,
    hasher: RandomState,
    /// Hashes of the pieces to hide.
    pieces: HashSet<u64>,
    /// The lengths of the pieces that start so. It rules out most places with one look-up.
    by_start: HashMap<u32, Lengths>,
    /// Those of the pieces that are not distinctive.
    short_lengths: Lengths,
}

impl Index {
    /// Any `run` bytes of the secret are to be hidden, or all of it if it is shorter.
    pub fn add(&mut self, secret: &[u8], run: usize) {
        self.pending.push((secret.to_vec(), run.min(MAX_RUN)));
    }

    /// Call before [`Self::find`].
    pub fn prepare(&mut self) {
        for (whole, run) in std::mem::take(&mut self.pending) {
            for secret in BTreeSet::from([&whole[..], whole.trim_ascii()]) {
                secret.windows(run.min(secret.len()).max(1)).for_each(|piece| self.insert(piece));
                let encoded = STANDARD.encode(&secret[..secret.len().min(QUOTED_START)]);
                if secret.len() < DISTINCTIVE {
                    self.insert(encoded.as_bytes());
                } else if secret.len() >= QUOTED_START {
                    self.insert(&encoded.as_bytes()[..QUOTED_START]);
                    self.insert(&[&secret[..QUOTED_START], b"..."].concat());
                }
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    /// `is_original` is false for a text that was decoded from another.
    pub fn find(&self, text: &[u8], is_original: bool, hide: &mut dyn FnMut(Range<usize>)) {
        let is_piece = |piece: &[u8]| self.pieces.contains(&self.hasher.hash_one(piece));
        for (at, start) in text.array_windows::<DISTINCTIVE>().enumerate() {
            let Some(&lengths) = self.by_start.get(&u32::from_ne_bytes(*start)) else { continue };
            let candidates = each(lengths).filter_map(|length| text.get(at..at + length));
            for piece in candidates.filter(|piece| is_piece(piece)) {
                let is_cut = piece.len() == QUOTED_START + 3 && piece.ends_with(b"...");
                hide(at..at + if is_cut { QUOTED_START } else { piece.len() });
            }
        }
        let is_word = |at: usize| text.get(at).is_some_and(u8::is_ascii_alphanumeric);
        for length in each(if is_original { self.short_lengths } else { 0 }) {
            for (at, piece) in text.windows(length).enumerate() {
                if !is_word(at.wrapping_sub(1)) && !is_word(at + length) && is_piece(piece) {
                    hide(at..at + length);
                }
            }
        }
    }

    fn insert(&mut self, piece: &[u8]) {
        let lengths = match piece.first_chunk::<DISTINCTIVE>() {
            Some(start) => self.by_start.entry(u32::from_ne_bytes(*start)).or_default(),
            None if piece.is_empty() => return,
            None => &mut self.short_lengths,
        };
        *lengths |= 1 << piece.len();
        self.pieces.insert(self.hasher.hash_one(piece));
    }
}

fn each(mut lengths: Lengths) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let shortest = (lengths != 0).then_some(lengths.trailing_zeros())?;
        lengths ^= 1 << shortest;
        Some(shortest as usize)
    })
}
