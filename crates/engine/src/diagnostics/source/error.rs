//! The one error type of a render, and how it reads.

use std::fmt;

use super::{Location, Pos, SourceFile, Sources};
use crate::diagnostics::spelling::nearest;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns an [`Error`] with a formatted message from the enclosing function.
macro_rules! fail {
    ($($format:tt)*) => { return Err($crate::diagnostics::source::error::Error::new(format!($($format)*))) };
}
pub(crate) use fail;

const SHOWN_CALLERS: usize = 8;
const SHOWN_LINE_CHARS: usize = 160;

/// Why a render failed. The first line of its text has the file, the line and the cause.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

/// A field of [`TemplateLimits`](crate::ytt::TemplateLimits).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Deadline,
    CallDepth,
    Nesting,
    AliasNodes,
    Memory,
    Output,
}

#[derive(Clone, Debug, Default)]
struct Details {
    message: String,
    place: ErrorPos,
    callers: Vec<ErrorPos>,
    notes: Vec<Note>,
    limit: Option<Limit>,
    further: Vec<Error>,
}

#[derive(Clone, Debug)]
struct Note {
    label: &'static str,
    text: String,
    place: ErrorPos,
}

/// A position, with its file's name and text once they have been looked up.
#[derive(Clone, Debug, Default)]
struct ErrorPos {
    pos: Pos,
    location: Option<Location>,
}

impl From<Pos> for ErrorPos {
    fn from(pos: Pos) -> Self {
        Self { pos, location: None }
    }
}

impl Error {
    /// The cause, without its file and line.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn location(&self) -> Option<&Location> {
        self.0.place.location.as_ref()
    }

    /// The limit that the render ran into, if that is the cause.
    pub fn exceeded(&self) -> Option<Limit> {
        self.0.limit
    }

    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Details { message: message.into(), ..Details::default() }))
    }

    pub(crate) fn is_located(&self) -> bool {
        self.0.place.pos.is_known()
    }

    /// Sets the position, unless it has one already.
    pub(crate) fn at(mut self, pos: Pos) -> Self {
        if !self.0.place.pos.is_known() {
            self.0.place = pos.into();
        }
        self
    }

    /// As [`Self::at`], for callers that have no [`Sources`] to look the position up in later.
    pub(crate) fn at_line(mut self, source: &SourceFile, line: u32) -> Self {
        if !self.0.place.pos.is_known() {
            self.0.place =
                ErrorPos { pos: source.pos(line), location: Some(source.location(line)) };
        }
        self
    }

    /// Adds the next outer line of the call chain, or sets the position if there is none yet.
    pub(crate) fn called_from(mut self, pos: Pos) -> Self {
        if !self.0.place.pos.is_known() {
            return self.at(pos);
        }
        if pos.is_known() && self.0.callers.last().unwrap_or(&self.0.place).pos != pos {
            self.0.callers.push(pos.into());
        }
        self
    }

    /// Adds a line such as `found: integer` or `expected: string`.
    pub(crate) fn note(self, label: &'static str, text: impl Into<String>) -> Self {
        self.note_at(label, text, Pos::default())
    }

    /// As [`Self::note`], followed by the file and line of `pos`.
    pub(crate) fn note_at(
        mut self,
        label: &'static str,
        text: impl Into<String>,
        pos: Pos,
    ) -> Self {
        self.0.notes.push(Note { label, text: text.into(), place: pos.into() });
        self
    }

    pub(crate) fn hint(self, text: impl Into<String>) -> Self {
        self.note("hint", text)
    }

    /// Hints at the candidate that `name` is most likely a misspelling of, if there is one.
    pub(crate) fn suggest<S: AsRef<str>>(
        self,
        name: &str,
        candidates: impl IntoIterator<Item = S>,
    ) -> Self {
        match nearest(name, candidates) {
            Some(candidate) => self.hint(format!("did you mean '{}'?", candidate.as_ref())),
            None => self,
        }
    }

    /// Puts `context` and a colon before the message.
    pub(crate) fn context(mut self, context: impl fmt::Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    /// Moves the line into the message, for an error in a string such as `yaml.decode`'s argument.
    pub(crate) fn within_text(mut self) -> Self {
        let line = std::mem::take(&mut self.0.place).pos.line;
        self.context(format_args!("line {line} of the text"))
    }

    /// Records that `limit` is the cause, so that no template can catch the error.
    pub(crate) fn exceeding(mut self, limit: Limit) -> Self {
        self.0.limit = Some(limit);
        self
    }

    /// One error that reports all of `errors`, or `Ok` if there are none.
    pub(crate) fn all(errors: impl IntoIterator<Item = Error>) -> Result<()> {
        let mut errors = errors.into_iter();
        let Some(mut first) = errors.next() else { return Ok(()) };
        first.0.further.extend(errors);
        Err(first)
    }

    /// Looks up the names and texts of the error's positions.
    pub(crate) fn located(mut self, sources: &Sources) -> Self {
        let Details { place, callers, notes, further, .. } = &mut *self.0;
        let noted = notes.iter_mut().map(|note| &mut note.place);
        for place in [place].into_iter().chain(callers.iter_mut().take(SHOWN_CALLERS)).chain(noted)
        {
            if place.location.is_none() {
                place.location = sources.location(place.pos);
            }
        }
        *further = further.drain(..).map(|error| error.located(sources)).collect();
        self
    }
}

pub(crate) fn shortened(text: &str) -> String {
    match text.char_indices().nth(SHOWN_LINE_CHARS) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

/// The alternate form, `{:#}`, quotes no line of an input.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { message, place, callers, notes, further, .. } = &*self.0;
        match &place.location {
            Some(location) => write!(f, "{location}: {message}")?,
            None => f.write_str(message)?,
        }
        let quotes = !f.alternate();
        if let Some(location) =
            place.location.as_ref().filter(|found| quotes && !found.text.is_empty())
        {
            write!(f, "\n  {} | {}", location.line, shortened(&location.text))?;
        }
        for location in callers.iter().filter_map(|caller| caller.location.as_ref()) {
            write!(f, "\n  from {location}")?;
            if quotes {
                write!(f, " | {}", shortened(location.text.trim_start()))?;
            }
        }
        if callers.len() > SHOWN_CALLERS {
            write!(f, "\n  and {} more calls", callers.len() - SHOWN_CALLERS)?;
        }
        for note in notes {
            write!(f, "\n  {}: {}", note.label, note.text)?;
            if let Some(location) = &note.place.location {
                write!(f, " ({location})")?;
            }
        }
        further.iter().try_for_each(|error| f.write_str("\n").and_then(|()| error.fmt(f)))
    }
}

impl std::error::Error for Error {}
