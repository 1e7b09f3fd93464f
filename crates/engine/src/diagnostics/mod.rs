//! Errors and warnings. Each is a [`Diagnostic`], and each output is a small renderer of it.

mod diagnostic;
mod limit_flag;
mod messages;
pub(crate) mod source;
mod spelling;

use std::borrow::Cow;

pub(crate) use diagnostic::refuse;
pub use diagnostic::{Code, Diagnostic, Result, Severity};
pub use limit_flag::{LimitFlag, size};
pub use messages::Message;
pub(crate) use messages::Messages;
pub use spelling::{nearest, nearest_within};

/// `text` with escapes for control characters, with which a repository could drive a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe =
        |character: char| character.is_control() && character != '\n' && character != '\t';
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let escape = |character: char| {
        if is_unsafe(character) {
            character.escape_default().collect()
        } else {
            character.to_string()
        }
    };
    text.chars().map(escape).collect()
}
