//! YAML's grammar over tokens. The parser's events lack a position that we need: ytt gives an array
//! item the line of the `-`, `[` or `,` before it.

use std::borrow::Cow;

use granit_parser::ScalarStyle;
use granit_parser::TokenType::*;

use super::tokens::TokenStream;
use crate::diagnostics::source::error::{Error, Result};
use crate::yaml;
use crate::yaml::parse::Warning;
use crate::yaml::parse::builder::Builder;

const STANDARD_TAGS: &str = "tag:yaml.org,2002:";
/// The standard tags whose meaning survives.
const KNOWN_TAGS: [&str; 10] =
    ["str", "int", "float", "bool", "null", "binary", "timestamp", "map", "seq", "merge"];

/// Whether the next token is of one of these kinds.
macro_rules! sees {
    ($reader:expr, $($kind:ident)|+) => { matches!($reader.tokens.next, $($kind { .. })|+) };
}

pub(super) fn read(text: &str, builder: &mut Builder) -> Result<()> {
    let tokens = TokenStream::new(text, builder.options);
    GeneralReader { tokens, builder, tag_prefixes: Vec::new(), is_merge_key: false }.documents()
}

struct GeneralReader<'a, 'b, 's> {
    tokens: TokenStream<'a>,
    builder: &'b mut Builder<'s>,
    /// What this document's `%TAG` directives declare.
    tag_prefixes: Vec<(Cow<'a, str>, Cow<'a, str>)>,
    /// The last node read was the key `<<`.
    is_merge_key: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Item,
    /// In a block map, where an array needs no indentation.
    BlockKey,
    BlockValue,
    FlowKey,
}

impl<'a> GeneralReader<'a, '_, '_> {
    fn advance(&mut self) -> Result<granit_parser::TokenType<'a>> {
        self.tokens.advance(self.builder)
    }

    fn expected(&self, what: &str) -> Error {
        let line =
            if sees!(self, StreamEnd) { self.tokens.previous_line } else { self.tokens.line };
        self.builder.error(line, format!("invalid YAML: expected {what}"))
    }

    fn sees_boundary(&self) -> bool {
        sees!(self, DocumentStart | DocumentEnd | StreamEnd) || self.sees_directive()
    }

    fn sees_directive(&self) -> bool {
        sees!(self, VersionDirective | TagDirective | ReservedDirective)
    }

    fn documents(&mut self) -> Result<()> {
        self.advance()?;
        if self.builder.implicit_start() {
            self.document(1)?;
        }
        loop {
            while sees!(self, DocumentEnd) {
                self.advance()?;
            }
            if sees!(self, StreamEnd) {
                return Ok(());
            }
            let line = self.tokens.line;
            self.tag_prefixes.clear();
            while self.sees_directive() {
                if let TagDirective { handle, prefix, .. } = self.advance()? {
                    self.tag_prefixes.push((handle, prefix));
                }
                if !self.sees_directive() && !sees!(self, DocumentStart) {
                    return Err(self.expected("'---' after a directive"));
                }
            }
            if sees!(self, DocumentStart) {
                self.advance()?;
            }
            self.document(line)?;
        }
    }

    fn document(&mut self, line: u32) -> Result<()> {
        let value = if self.sees_boundary() { yaml::Value::Null } else { self.node(Role::Item)? };
        if !self.sees_boundary() {
            return Err(self
                .expected("'---' before another document")
                .note(
                    "found",
                    format!("more after the value that ends on line {}", self.tokens.previous_line),
                )
                .hint("check the indentation"));
        }
        self.builder.document(line, value);
        Ok(())
    }

    fn node(&mut self, role: Role) -> Result<yaml::Value> {
        let line = self.tokens.line;
        let (mut anchor, mut tag) = (None, None);
        while sees!(self, Anchor) && anchor.is_none() || sees!(self, Tag) && tag.is_none() {
            match self.advance()? {
                Anchor { name, .. } => anchor = Some(self.builder.open_anchor(line, &name)),
                Tag { handle, suffix, .. } => {
                    let full = tag.insert(self.full_tag(line, &handle, &suffix)?);
                    let name = full.strip_prefix(STANDARD_TAGS);
                    if full != "!" && !name.is_some_and(|name| KNOWN_TAGS.contains(&name)) {
                        // With nothing after it, it may be a password that starts with `!`.
                        let warning = match sees!(
                            self,
                            Scalar
                                | Anchor
                                | BlockMappingStart
                                | BlockSequenceStart
                                | FlowMappingStart
                                | FlowSequenceStart
                        ) {
                            true => format!(
                                "the tag {handle}{suffix} is dropped from its value; remove it, or quote both"
                            ),
                            false => {
                                "text after ! is a tag, and is dropped; quote it to keep it".into()
                            }
                        };
                        // A standard tag such as `!!set` only restates what its value is.
                        let is_mistake = name.is_none();
                        self.builder.warn(Warning { line, text: warning, is_mistake });
                    }
                }
                _ => {}
            }
        }
        let has_properties = anchor.is_some() || tag.is_some();
        let mut is_merge_key = false;
        let value = match &self.tokens.next {
            Scalar { style, value, .. } => {
                let plain = matches!(style, ScalarStyle::Plain { .. });
                is_merge_key = value == "<<"
                    && matches!(role, Role::BlockKey | Role::FlowKey)
                    && tag.as_deref().map_or(plain, |tag| {
                        tag == "!" || tag.strip_prefix(STANDARD_TAGS) == Some("merge")
                    });
                let plain = plain && !is_merge_key;
                let value = scalar(self.builder, line, value, plain, tag.as_deref())?;
                self.advance()?;
                value
            }
            Alias { name, .. } if !has_properties => {
                let value = self.builder.alias(line, name)?;
                self.advance()?;
                value
            }
            BlockMappingStart { .. } => self.block_map()?,
            BlockSequenceStart { .. } => self.block_array()?,
            BlockEntry { .. } if matches!(role, Role::BlockKey | Role::BlockValue) => {
                self.block_entries()?
            }
            FlowMappingStart { .. } => self.flow_map()?,
            FlowSequenceStart { .. } => self.flow_array()?,
            _ if has_properties && tag.is_none() => self.builder.missing(),
            _ if has_properties => scalar(self.builder, line, "", true, tag.as_deref())?,
            _ => return Err(self.expected("a value")),
        };
        if let Some(anchor) = anchor {
            self.builder.close_anchor(anchor, &value);
        }
        self.is_merge_key = is_merge_key;
        Ok(value)
    }

    fn full_tag(&self, line: u32, handle: &str, suffix: &str) -> Result<String> {
        let declared = self.tag_prefixes.iter().find(|(declared, _)| declared == handle);
        let prefix = match (declared, handle) {
            (Some((_, prefix)), _) => prefix,
            (None, "!!") => STANDARD_TAGS,
            (None, "" | "!") => handle,
            _ => return Err(self.builder.error(line, format!("no %TAG declares '{handle}'"))),
        };
        Ok(format!("{prefix}{suffix}"))
    }

    fn block_array(&mut self) -> Result<yaml::Value> {
        self.advance()?;
        let array = self.block_entries()?;
        if !sees!(self, BlockEnd) {
            return Err(self.expected("'-' before an array item").hint("check the indentation"));
        }
        self.advance()?;
        Ok(array)
    }

    fn block_entries(&mut self) -> Result<yaml::Value> {
        let open = self.builder.open(self.tokens.line)?;
        while sees!(self, BlockEntry) {
            let line = self.tokens.line;
            self.advance()?;
            let empty = sees!(self, BlockEntry | BlockEnd | Key | Value);
            let value = if empty { self.builder.missing() } else { self.node(Role::Item)? };
            self.builder.push(line, yaml::Value::Null, value);
        }
        Ok(self.builder.close_array(open))
    }

    fn block_map(&mut self) -> Result<yaml::Value> {
        let open = self.builder.open(self.tokens.line)?;
        self.advance()?;
        while sees!(self, Key | Value) {
            self.pair(Role::BlockKey, Role::BlockValue)?;
        }
        if !sees!(self, BlockEnd) {
            return Err(self.expected("a key").hint("check the indentation and the quotes"));
        }
        self.advance()?;
        Ok(self.builder.close_map(open))
    }

    /// Reads a map item, of which the key, the value and both of their indicators may be missing.
    fn pair(&mut self, key_role: Role, value_role: Role) -> Result<()> {
        let mut line = self.tokens.line;
        if sees!(self, Key) {
            self.advance()?;
        }
        let (mut key, mut merges) = (yaml::Value::Null, false);
        if !self.sees_nothing() {
            line = self.tokens.line;
            key = self.node(key_role)?;
            merges = self.is_merge_key;
            if key_role == Role::FlowKey && matches!(key, yaml::Value::Map(_)) {
                let warning = "`{{` starts a map in a map's key; put text in quotes";
                self.builder.warn(Warning::mistake(line, warning));
            }
        } else if key_role == Role::FlowKey {
            line = self.tokens.line;
        }
        let key_spelling = self.builder.take_spelling();
        let has_colon = sees!(self, Value);
        if has_colon {
            self.advance()?;
        }
        let has_value = has_colon && !self.sees_nothing();
        let value = if has_value { self.node(value_role)? } else { self.builder.missing() };
        if merges {
            return self.builder.merge(line, &value);
        }
        self.builder.push(line, key, value);
        self.builder.spell_key(key_spelling);
        Ok(())
    }

    fn sees_nothing(&self) -> bool {
        sees!(self, Key | Value | BlockEnd | FlowEntry | FlowMappingEnd | FlowSequenceEnd)
    }

    fn flow_array(&mut self) -> Result<yaml::Value> {
        let open = self.builder.open(self.tokens.line)?;
        loop {
            let line = self.tokens.line;
            self.advance()?;
            if sees!(self, FlowSequenceEnd) {
                break;
            }
            let value = if sees!(self, Key) {
                let pair = self.builder.open(line)?;
                self.pair(Role::FlowKey, Role::Item)?;
                self.builder.close_map(pair)
            } else {
                self.node(Role::Item)?
            };
            self.builder.push(line, yaml::Value::Null, value);
            if sees!(self, FlowSequenceEnd) {
                break;
            } else if !sees!(self, FlowEntry) {
                return Err(self.expected("',' or ']'"));
            }
        }
        self.advance()?;
        Ok(self.builder.close_array(open))
    }

    fn flow_map(&mut self) -> Result<yaml::Value> {
        let open = self.builder.open(self.tokens.line)?;
        loop {
            self.advance()?;
            if sees!(self, FlowMappingEnd) {
                break;
            } else if sees!(self, FlowEntry) {
                return Err(self.expected("a key"));
            }
            self.pair(Role::FlowKey, Role::Item)?;
            if sees!(self, FlowMappingEnd) {
                break;
            } else if !sees!(self, FlowEntry) {
                return Err(self.expected("',' or '}'"));
            }
        }
        self.advance()?;
        Ok(self.builder.close_map(open))
    }
}

fn scalar(
    builder: &mut Builder<'_>,
    line: u32,
    text: &str,
    plain: bool,
    tag: Option<&str>,
) -> Result<yaml::Value> {
    builder.quoted();
    match tag.map(|tag| tag.strip_prefix(STANDARD_TAGS)) {
        Some(Some(name)) => builder.tagged(line, name, text),
        None if plain => builder.plain(line, text),
        _ => Ok(text.into()),
    }
}
