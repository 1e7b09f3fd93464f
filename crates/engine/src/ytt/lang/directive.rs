//! What a template's YAML or text becomes: instructions that build the output, between its code.

use std::ops::Range;

use smol_str::SmolStr;

use crate::yaml::{Item, Value};

#[derive(Debug)]
pub(crate) enum Directive {
    /// Adds items that have no code at or below them, sharing their subtrees. With `overrides`, an
    /// item replaces an earlier one of the same key.
    Add {
        to: Shape,
        node: u32,
        from: Value,
        items: Range<usize>,
        overrides: bool,
    },
    /// Adds one item. If it has `children`, the following directives fill them in.
    Open {
        to: Shape,
        node: u32,
        item: Item,
        children: Option<Shape>,
        overrides: bool,
    },
    /// Gives the last item its operand's value.
    SetValue,
    /// Annotates the next item with the operands.
    Annotate(SmolStr),
    /// Starts a templated string within YAML.
    BeginText,
    /// Ends a templated string, as the last item's value.
    EndTextAsValue,
    /// Ends a templated string, as the next item's key.
    EndTextAsKey,
    Text(Box<[u8]>),
    /// Appends its operand to the text.
    Print,
}

/// A collection in a template.
#[derive(Clone, Debug)]
pub(crate) struct Shape {
    pub collection: Collection,
    /// The nodes within it at any depth, which are numbered in the order of the file.
    pub nodes: Range<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Collection {
    Documents,
    Map,
    Array,
}

/// What a file or a function builds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Format {
    /// Nothing: it is only code.
    #[default]
    Code,
    Text,
    Yaml,
}

impl Directive {
    pub fn format(&self) -> Format {
        match self {
            Self::Text(_) | Self::Print => Format::Text,
            _ => Format::Yaml,
        }
    }
}
