//! What a template's YAML or text becomes: instructions that build the output, between its code.

use std::ops::Range;

use smol_str::SmolStr;

use crate::yaml::{Item, Value};

#[derive(Debug)]
pub(crate) enum Directive {
    /// Adds items that have no code at or below them, sharing their subtrees. With `overrides`, an
    /// item replaces an earlier one of the same key.
    Add {
        to: Parent,
        node: u32,
        from: Value,
        items: Range<usize>,
        overrides: bool,
    },
    /// Adds one item. If it has `children`, the following directives fill them in.
    Open {
        to: Parent,
        node: u32,
        item: Item,
        children: Option<Parent>,
        overrides: bool,
    },
    /// Gives the last item its operand's value.
    SetValue,
    /// Keeps the last item's computed value under this name.
    Anchor(SmolStr),
    /// Gives the last item the value that is kept under this name.
    Alias(SmolStr),
    /// Annotates the next item with the operands.
    Annotate(SmolStr),
    /// Fails with this message.
    Refuse(Box<str>),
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

/// A collection as it is written in a template: the parent of the items that directives add.
#[derive(Clone, Debug)]
pub(crate) struct Parent {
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

/// What a file or a function builds. If it has several kinds of directive, the greatest wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum OutputKind {
    /// Nothing: it is only code.
    #[default]
    Code,
    Text,
    Yaml,
}

impl Directive {
    pub fn format(&self) -> OutputKind {
        match self {
            Self::Text(_) | Self::Print => OutputKind::Text,
            _ => OutputKind::Yaml,
        }
    }
}
