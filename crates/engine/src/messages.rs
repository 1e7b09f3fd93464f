//! Warnings, and what templates and tools print.

use std::cell::RefCell;
use std::fmt::Display;

/// Holds a render's messages until the driver has redacted them.
#[derive(Default)]
pub(crate) struct Messages(RefCell<Vec<String>>);

impl Messages {
    pub fn say(&self, text: impl Display) {
        self.0.borrow_mut().push(text.to_string());
    }

    pub fn warn(&self, text: impl Display) {
        self.say(format_args!("warning: {text}"));
    }

    pub fn take(&self) -> Vec<String> {
        self.0.take()
    }
}
