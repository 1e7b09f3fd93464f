//! Finds pieces of any number of secrets in time that depends only on the text.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use foldhash::HashSet;
use foldhash::quality::RandomState;

/// go-yaml's errors quote this much of a long value, and then `...`.
const QUOTED_START: usize = 7;
/// A shorter secret turns up by chance: within words, and in whatever is decoded.
const DISTINCTIVE: usize = 4;

#[derive(Default)]
pub(super) struct Index {
    /// Secrets with their run lengths. Most renders print nothing, and never index them.
    pending: Vec<(Vec<u8>, usize)>,
    hasher: RandomState,
    /// Hashes of the pieces to hide.
    pieces: HashSet<u64>,
    lengths: BTreeSet<usize>,
}

impl Index {
    /// Any `run` bytes of the secret are to be hidden, or all of it if it is shorter.
    pub fn add(&mut self, secret: &[u8], run: usize) {
        self.pending.push((secret.to_vec(), run));
    }

    /// Call before [`Self::find`]. False if there is nothing to find.
    pub fn prepare(&mut self) -> bool {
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
        !self.pieces.is_empty()
    }

    /// `is_original` is false for a text that was decoded from another.
    pub fn find(&self, text: &[u8], is_original: bool, hide: &mut dyn FnMut(Range<usize>)) {
        let is_word = |at: usize| text.get(at).is_some_and(u8::is_ascii_alphanumeric);
        for &length in self.lengths.range(if is_original { 1 } else { DISTINCTIVE }..) {
            for (at, piece) in text.windows(length).enumerate() {
                let end = at + length;
                let is_apart = || !is_word(at.wrapping_sub(1)) && !is_word(end);
                if (length >= DISTINCTIVE || is_apart())
                    && self.pieces.contains(&self.hasher.hash_one(piece))
                {
                    let is_cut = length == QUOTED_START + 3 && piece.ends_with(b"...");
                    hide(at..if is_cut { at + QUOTED_START } else { end });
                }
            }
        }
    }

    fn insert(&mut self, piece: &[u8]) {
        self.pieces.insert(self.hasher.hash_one(piece));
        self.lengths.insert(piece.len());
    }
}
