//! Warnings, and what templates and tools print.

use std::cell::RefCell;
use std::fmt::Display;

use serde::{Deserialize, Serialize};

use super::{Code, Diagnostic};

/// Something that a render says beside its result.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Message {
    Diagnostic(Diagnostic),
    /// What a template or a tool printed. Unlike a warning, it may hold values.
    Printed(String),
}

/// Holds a render's messages until the driver has redacted them.
#[derive(Default)]
pub(crate) struct Messages(RefCell<Vec<Message>>);

impl Messages {
    pub fn say(&self, text: impl Display) {
        self.0.borrow_mut().push(Message::Printed(text.to_string()));
    }

    /// `text` must quote no value, since it is logged.
    pub fn warn(&self, code: Code, text: impl Display) {
        self.add(Diagnostic::warning(code, text));
    }

    pub fn add(&self, warning: Diagnostic) {
        self.0.borrow_mut().push(Message::Diagnostic(warning));
    }

    pub fn take(&self) -> Vec<Message> {
        self.0.take()
    }
}
