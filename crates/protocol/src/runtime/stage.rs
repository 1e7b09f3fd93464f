//! What a call is doing, for the error if it is interrupted.

use std::borrow::Cow;
use std::fmt;

use parking_lot::Mutex;

/// Words that follow "while", such as "running step 2 (helm)".
pub(crate) struct Stage(Mutex<Cow<'static, str>>);

impl Stage {
    pub fn new(text: &'static str) -> Self {
        Self(Mutex::new(text.into()))
    }

    pub fn set(&self, text: impl Into<Cow<'static, str>>) {
        *self.0.lock() = text.into();
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.lock())
    }
}
