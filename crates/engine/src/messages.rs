//! Warnings, and what templates and tools print.

use std::cell::RefCell;
use std::fmt::Display;

const WARNING: &str = "warning: ";

/// Whether a message is a warning. Those of the ytt engine start with a capital, as ytt's do.
pub(crate) fn is_warning(text: &str) -> bool {
    text.get(..WARNING.len()).is_some_and(|start| start.eq_ignore_ascii_case(WARNING))
}

/// Holds a render's messages until the driver has redacted them.
#[derive(Default)]
pub(crate) struct Messages(RefCell<Vec<String>>);

impl Messages {
    /// What a template or a tool printed. It may hold values, so it never passes for a warning.
    pub fn say(&self, text: impl Display) {
        let text = text.to_string();
        self.0.borrow_mut().push(if is_warning(&text) { format!(" {text}") } else { text });
    }

    /// `text` must quote no value, since it is logged.
    pub fn warn(&self, text: impl Display) {
        let text = text.to_string();
        self.0.borrow_mut().push(if is_warning(&text) { text } else { format!("{WARNING}{text}") });
    }

    pub fn take(&self) -> Vec<String> {
        self.0.take()
    }
}
