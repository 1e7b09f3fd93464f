//! The tree. Collections are shared and copied on write, so a clone costs the same at any size.

use std::hash::{Hash, Hasher};
use std::num::NonZeroU32;
use std::sync::Arc;

use smol_str::SmolStr;

use super::Map;
use crate::diagnostics::source::Pos;

#[derive(Clone, Debug, Default)]
pub(crate) enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    /// Only for integers above `i64::MAX`.
    Uint(u64),
    Float(f64),
    Str(SmolStr),
    /// A string that is not valid UTF-8.
    Binary(Arc<[u8]>),
    Map(Arc<Map>),
    Array(Arc<Vec<Item>>),
    /// A document set. Printing one inside a document is an error.
    Documents(Arc<Vec<Item>>),
}

/// A map item, an array item or a document. Only a map item has a key.
#[derive(Clone, Debug, Default)]
pub(crate) struct Item {
    pub key: Value,
    pub value: Value,
    pub pos: Pos,
    pub annotations: Option<AnnotationsId>,
    pub origin: Origin,
    pub key_spelling: Spelling,
    /// That of the value.
    pub spelling: Spelling,
}

/// How a scalar was written. Only `parse_as_written` gives the last two, and printing keeps them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Spelling {
    /// Computed, or in any style that was not recorded.
    #[default]
    Unknown,
    /// With no quotes and no tag.
    Plain,
    /// In quotes, as a block or with a tag.
    Quoted,
    /// Plain, and not as ytt would print it, such as `yes`, `1.10` or `~`. The value is that text,
    /// or null if nothing was written.
    Unresolved,
}

impl Spelling {
    #[inline]
    pub fn is_kept(self) -> bool {
        matches!(self, Self::Quoted | Self::Unresolved)
    }
}

/// The id of an item's evaluated annotations in the running render. Parsed trees have none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct AnnotationsId(pub NonZeroU32);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Origin {
    #[default]
    Written,
    /// A map item that `<<` brought in.
    Merged,
    /// An item whose value is a Starlark collection, which ytt prints even if it is empty.
    Computed,
}

impl Item {
    /// An array item or a document.
    pub fn new(value: Value, pos: Pos) -> Self {
        Self { value, pos, ..Self::default() }
    }

    pub fn keyed(key: impl Into<Value>, value: Value, pos: Pos) -> Self {
        Self { key: key.into(), value, pos, ..Self::default() }
    }

    /// Whether ytt leaves this document out of its output.
    pub fn is_empty_document(&self) -> bool {
        match &self.value {
            Value::Null => true,
            Value::Map(_) | Value::Array(_) => {
                self.value.items().is_empty() && self.origin != Origin::Computed
            }
            _ => false,
        }
    }
}

impl Value {
    pub fn from_bytes(bytes: &[u8]) -> Self {
        match std::str::from_utf8(bytes) {
            Ok(text) => text.into(),
            Err(_) => Self::Binary(bytes.into()),
        }
    }

    pub fn map(items: Vec<Item>) -> Self {
        Self::Map(Arc::new(items.into()))
    }

    pub fn array(items: Vec<Item>) -> Self {
        Self::Array(Arc::new(items))
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Str(text) => Some(text),
            _ => None,
        }
    }

    /// The bytes of any string.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Str(text) => Some(text.as_bytes()),
            Self::Binary(bytes) => Some(bytes),
            _ => None,
        }
    }

    pub fn is_collection(&self) -> bool {
        matches!(self, Self::Map(_) | Self::Array(_) | Self::Documents(_))
    }

    /// The items of a collection; a scalar has none.
    pub fn items(&self) -> &[Item] {
        match self {
            Self::Map(map) => map.items(),
            Self::Array(items) | Self::Documents(items) => items,
            _ => &[],
        }
    }

    /// The items of a collection, copied first if they are shared.
    pub fn items_mut(&mut self) -> Option<&mut Vec<Item>> {
        match self {
            Self::Map(map) => Some(Arc::make_mut(map).items_mut()),
            Self::Array(items) | Self::Documents(items) => Some(Arc::make_mut(items)),
            _ => None,
        }
    }

    pub fn into_items(mut self) -> Vec<Item> {
        self.items_mut().map(std::mem::take).unwrap_or_default()
    }

    /// The value of a map's string key.
    pub fn get(&self, key: &str) -> Option<&Value> {
        match self {
            Self::Map(map) => map.get_str(key).map(|item| &item.value),
            _ => None,
        }
    }

    /// ytt's name for this kind of value.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "boolean",
            Self::Int(_) | Self::Uint(_) => "integer",
            Self::Float(_) => "float",
            Self::Str(_) | Self::Binary(_) => "string",
            Self::Map(_) => "map",
            Self::Array(_) => "array",
            Self::Documents(_) => "document set",
        }
    }
}

/// Same type and content, in the same order. Positions and annotations do not count.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Str(a), Self::Str(b)) => a == b,
            (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Uint(a), Self::Uint(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a == b,
            (Self::Binary(a), Self::Binary(b)) => a == b,
            (Self::Map(_), Self::Map(_))
            | (Self::Array(_), Self::Array(_))
            | (Self::Documents(_), Self::Documents(_)) => {
                let (a, b) = (self.items(), other.items());
                a.len() == b.len()
                    && a.iter().zip(b).all(|(a, b)| a.key == b.key && a.value == b.value)
            }
            _ => false,
        }
    }
}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Str(text) => text.as_str().hash(state),
            Self::Null => {}
            Self::Bool(flag) => flag.hash(state),
            Self::Int(number) => number.hash(state),
            Self::Uint(number) => number.hash(state),
            // 0.0 and -0.0 are equal, so they must hash alike. Adding zero turns -0.0 into 0.0.
            Self::Float(number) => (number + 0.0).to_bits().hash(state),
            Self::Binary(bytes) => bytes.hash(state),
            Self::Map(_) | Self::Array(_) | Self::Documents(_) => self.items().len().hash(state),
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Str(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Str(text.into())
    }
}
