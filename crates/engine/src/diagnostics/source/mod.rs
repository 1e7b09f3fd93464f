//! Input texts, positions in them, and errors at those positions.

pub(crate) mod error;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use bytes::Bytes;
use foldhash::HashMap;

/// A named text. Its id outlives a render, so that cached trees keep their positions.
#[derive(Debug)]
pub(crate) struct SourceFile {
    id: u32,
    pub name: String,
    pub content: Bytes,
}

impl SourceFile {
    pub fn new(name: impl Into<String>, content: impl Into<Bytes>) -> Arc<Self> {
        static NEXT_ID: AtomicU32 = AtomicU32::new(1);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Arc::new(Self { id, name: name.into(), content: content.into() })
    }

    /// The position of `line`, counted from 1.
    pub fn pos(&self, line: u32) -> Pos {
        Pos { source: self.id, line }
    }

    pub fn location(&self, line: u32) -> Location {
        let mut lines = self.content.split(|&byte| byte == b'\n');
        let text = lines.nth((line as usize).saturating_sub(1)).unwrap_or_default();
        let text = String::from_utf8_lossy(text).trim_end().to_owned();
        Location { file: self.name.clone(), line, text }
    }
}

/// A line of a [`SourceFile`]. The default is the unknown position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Pos {
    source: u32,
    pub line: u32,
}

impl Pos {
    pub fn is_known(self) -> bool {
        self.line != 0
    }

    /// This position, or `fallback` if it is unknown.
    pub fn or(self, fallback: Pos) -> Pos {
        if self.is_known() { self } else { fallback }
    }

    /// Another line of the same source.
    pub fn with_line(self, line: u32) -> Pos {
        Pos { line, ..self }
    }
}

/// A line of an input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub file: String,
    /// Counted from 1.
    pub line: u32,
    pub text: String,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// The sources that a render has read.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sources(HashMap<u32, Arc<SourceFile>>);

impl Sources {
    pub fn of(source: &Arc<SourceFile>) -> Self {
        Self(HashMap::from_iter([(source.id, source.clone())]))
    }

    pub fn add(&mut self, source: &Arc<SourceFile>) {
        self.0.entry(source.id).or_insert_with(|| source.clone());
    }

    pub fn extend(&mut self, other: &Sources) {
        other.0.values().for_each(|source| self.add(source));
    }

    pub fn get(&self, pos: Pos) -> Option<&SourceFile> {
        self.0.get(&pos.source).map(Arc::as_ref)
    }

    pub fn location(&self, pos: Pos) -> Option<Location> {
        Some(self.get(pos).filter(|_| pos.is_known())?.location(pos.line))
    }
}
