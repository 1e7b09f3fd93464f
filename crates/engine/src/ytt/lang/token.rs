//! The tokens of ytt's Starlark dialect.

use num_bigint::BigInt;
use smol_str::SmolStr;

use crate::yaml;

#[derive(Debug, PartialEq)]
pub(super) enum Token {
    Name(SmolStr),
    Constant(yaml::Value),
    BigInt(Box<BigInt>),
    /// A keyword or punctuation.
    Symbol(&'static str),
    Newline,
    /// Followed by its operands and a `Newline`.
    Directive(usize),
    EndOfFile,
}

pub(super) const KEYWORDS: [&str; 31] = [
    "if", "end", "for", "in", "def", "return", "load", "else", "elif", "and", "or", "not",
    "lambda", "break", "continue", "while", "pass", "as", "class", "del", "except", "finally",
    "from", "global", "import", "is", "nonlocal", "raise", "try", "with", "yield",
];

impl Token {
    /// What an error calls the token.
    pub fn describe(&self) -> String {
        match self {
            Self::Name(name) => format!("'{name}'"),
            Self::Constant(value) => format!("a literal {}", value.type_name()),
            Self::BigInt(_) => "a literal integer".into(),
            Self::Symbol(symbol) => format!("'{symbol}'"),
            Self::Newline => "the end of the line".into(),
            Self::Directive(_) => "the template's output".into(),
            Self::EndOfFile => "the end of the file".into(),
        }
    }

    pub fn is_keyword(&self) -> bool {
        matches!(self, Self::Symbol(symbol) if KEYWORDS.contains(symbol))
    }
}
