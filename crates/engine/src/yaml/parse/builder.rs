//! Gives syntax its meaning: scalars, anchors, merge keys and limits.
#![expect(clippy::mutable_key_type, reason = "a map's lazy index is not part of its hash")]

use foldhash::{HashMap, HashSet};
use smol_str::SmolStr;

use super::{AliasOfCode, Comment, DESCRIPTIVE_ANNOTATIONS, ParseOptions, Parsed, Warning};
use crate::diagnostics::source::SourceFile;
use crate::diagnostics::source::error::{Error, Limit, Result};
use crate::yaml::resolve::{resolve_plain, resolve_strictly, resolve_tagged};
use crate::yaml::spelling::as_written;
use crate::yaml::{Item, Origin, Spelling, Value, bad_merge};

pub(super) struct Builder<'a> {
    source: &'a SourceFile,
    pub options: ParseOptions,
    /// Whether to keep every scalar's spelling.
    pub as_written: bool,
    /// That of the node that was read last, until an item takes it.
    spelling: Spelling,
    parsed: Parsed,
    /// The items of all open collections, so that each is allocated once, at its final size.
    items: Vec<Item>,
    last_item_line: u32,
    depth: usize,
    /// The greatest depth since the innermost open anchor began.
    deepest: usize,
    /// A long string counts by its size, so that its aliases cannot fill the memory on output.
    nodes: usize,
    alias_nodes: usize,
    open_anchors: usize,
    /// `None` while the anchor's node is being read.
    anchors: HashMap<SmolStr, Option<Anchored>>,
    aliases: Vec<Alias>,
}

struct Alias {
    line: u32,
    name: SmolStr,
    anchor_lines: (u32, u32),
    is_null: bool,
}

struct Anchored {
    value: Value,
    spelling: Spelling,
    nodes: usize,
    height: usize,
    lines: (u32, u32),
}

pub(super) struct OpenAnchor {
    name: SmolStr,
    line: u32,
    nodes: usize,
    deepest: usize,
}

/// Where an open collection's items begin.
pub(super) struct Open(usize);

impl<'a> Builder<'a> {
    pub fn new(source: &'a SourceFile, options: ParseOptions, implicit_start: bool) -> Self {
        Self {
            source,
            options,
            as_written: false,
            spelling: Spelling::Unknown,
            parsed: Parsed { implicit_start, ..Parsed::default() },
            items: Vec::new(),
            last_item_line: 0,
            depth: 0,
            deepest: 0,
            nodes: 0,
            alias_nodes: 0,
            open_anchors: 0,
            anchors: HashMap::default(),
            aliases: Vec::new(),
        }
    }

    pub fn implicit_start(&self) -> bool {
        self.parsed.implicit_start
    }

    #[cold]
    pub fn error(&self, line: u32, message: impl Into<String>) -> Error {
        Error::new(message).at_line(self.source, line)
    }

    #[cold]
    pub fn too_deep(&self, line: u32) -> Error {
        let limit = self.options.nesting;
        self.error(line, format!("maps and arrays are nested more than {limit} deep"))
            .exceeding(Limit::Nesting)
    }

    #[cold]
    pub fn warn(&mut self, warning: Warning) {
        self.parsed.warnings.push(warning);
    }

    pub fn comment(&mut self, line: u32, text: &str) {
        let document = self.parsed.documents.len() as u32;
        self.parsed.comments.push(Comment { line, text: text.into(), document });
    }

    pub fn document(&mut self, line: u32, value: Value) {
        self.anchors.clear();
        let spelling = self.take_spelling();
        self.parsed.documents.push(Item { spelling, ..Item::new(value, self.source.pos(line)) });
    }

    /// An unquoted scalar without a tag.
    #[inline]
    pub fn plain(&mut self, line: u32, text: &str) -> Result<Value> {
        if self.as_written {
            let value;
            (value, self.spelling) = as_written(text);
            return Ok(value);
        }
        self.spelling = Spelling::Plain;
        self.resolve(line, text)
    }

    /// Notes that the scalar being read is not plain.
    pub fn quoted(&mut self) {
        self.spelling = if self.as_written { Spelling::Quoted } else { Spelling::Unknown };
    }

    /// The value of an item that has none written.
    pub fn missing(&mut self) -> Value {
        self.spelling = if self.as_written { Spelling::Unresolved } else { Spelling::Unknown };
        Value::Null
    }

    #[inline]
    pub fn take_spelling(&mut self) -> Spelling {
        std::mem::take(&mut self.spelling)
    }

    /// What an unquoted scalar means.
    #[inline]
    pub fn resolve(&self, line: u32, text: &str) -> Result<Value> {
        if self.options.strict {
            return resolve_strictly(text).map_err(|error| error.at_line(self.source, line));
        }
        Ok(resolve_plain(text))
    }

    /// A scalar with the tag `!!name`.
    pub fn tagged(&self, line: u32, name: &str, text: &str) -> Result<Value> {
        resolve_tagged(name, text).map_err(|error| error.at_line(self.source, line))
    }

    #[inline]
    pub fn open(&mut self, line: u32) -> Result<Open> {
        self.depth += 1;
        self.deepest = self.deepest.max(self.depth);
        if self.depth > self.options.nesting {
            return Err(self.too_deep(line));
        }
        Ok(Open(self.items.len()))
    }

    #[inline]
    pub fn push(&mut self, line: u32, key: Value, value: Value) {
        self.last_item_line = self.last_item_line.max(line);
        let spelling = self.take_spelling();
        self.items.push(Item { spelling, ..Item::keyed(key, value, self.source.pos(line)) });
    }

    /// Sets how the key of the item that was pushed last was written.
    pub fn spell_key(&mut self, spelling: Spelling) {
        if let Some(item) = self.items.last_mut().filter(|_| spelling.is_kept()) {
            item.key_spelling = spelling;
        }
    }

    /// Adds the items that `<<: value` stands for. Among several maps, the first to have a key wins.
    pub fn merge(&mut self, line: u32, value: &Value) -> Result<()> {
        let maps = match value {
            Value::Array(items) => items.iter().map(|item| &item.value).collect(),
            _ => vec![value],
        };
        let mut earlier = HashSet::default();
        for map in &maps {
            if !matches!(map, Value::Map(_)) {
                return Err(bad_merge(map).at_line(self.source, line));
            }
            let new = map.items().iter().filter(|item| !earlier.contains(&SetKey(&item.key)));
            self.items.extend(new.map(|item| Item { origin: Origin::Merged, ..item.clone() }));
            if maps.len() > 1 {
                earlier.extend(map.items().iter().map(|item| SetKey(&item.key)));
            }
        }
        Ok(())
    }

    pub fn close_array(&mut self, open: Open) -> Value {
        Value::array(self.close(open))
    }

    pub fn close_map(&mut self, open: Open) -> Value {
        let items = self.close(open);
        self.parsed.repeats_keys = self.parsed.repeats_keys || repeats_keys(&items);
        Value::map(items)
    }

    #[inline]
    fn close(&mut self, Open(start): Open) -> Vec<Item> {
        self.depth -= 1;
        if self.open_anchors > 0 {
            let nodes = |item: &Item| 1 + text_nodes(&item.key) + text_nodes(&item.value);
            self.nodes += self.items[start..].iter().map(nodes).sum::<usize>();
        }
        self.items.split_off(start)
    }

    pub fn open_anchor(&mut self, line: u32, name: &str) -> OpenAnchor {
        self.anchors.insert(name.into(), None);
        self.open_anchors += 1;
        let deepest = std::mem::replace(&mut self.deepest, self.depth);
        OpenAnchor { name: name.into(), line, nodes: self.nodes, deepest }
    }

    pub fn close_anchor(&mut self, open: OpenAnchor, value: &Value) {
        self.open_anchors -= 1;
        let (nodes, height) = (self.nodes - open.nodes, self.deepest - self.depth);
        self.deepest = self.deepest.max(open.deepest);
        // An inner anchor of the same name came later, and wins.
        if let Some(slot @ None) = self.anchors.get_mut(&open.name) {
            let lines = (open.line, self.last_item_line.max(open.line));
            *slot = Some(Anchored {
                value: value.clone(),
                spelling: self.spelling,
                nodes,
                height,
                lines,
            });
        }
    }

    pub fn alias(&mut self, line: u32, name: &str) -> Result<Value> {
        let anchored = match self.anchors.get(name) {
            Some(Some(anchored)) => anchored,
            Some(None) => return Err(self.error(line, format!("anchor '{name}' contains itself"))),
            None => {
                // Without the name, which may be a password that starts with `*`.
                let message = "this alias names no anchor that comes before it in its document";
                return Err(self.error(line, message).suggest(name, self.anchors.keys()));
            }
        };
        self.nodes += anchored.nodes;
        self.alias_nodes += anchored.nodes + text_nodes(&anchored.value);
        self.deepest = self.deepest.max(self.depth + anchored.height);
        if self.deepest > self.options.nesting {
            return Err(self.too_deep(line));
        }
        if self.alias_nodes > self.options.alias_nodes {
            let message = format!("aliases expand to more than {} nodes", self.options.alias_nodes);
            return Err(self.error(line, message).exceeding(Limit::AliasNodes));
        }
        if self.options.comments {
            let is_null = matches!(anchored.value, Value::Null);
            self.aliases.push(Alias {
                line,
                name: name.into(),
                anchor_lines: anchored.lines,
                is_null,
            });
        }
        self.spelling = anchored.spelling;
        Ok(anchored.value.clone())
    }

    pub fn finish(self) -> Parsed {
        let mut parsed = self.parsed;
        let Parsed { comments, warnings, documents, aliases_of_code, .. } = &mut parsed;
        let is_code = |comment: &&Comment| {
            let name = comment.text.split(' ').next().unwrap_or_default();
            name.strip_prefix('@').is_some_and(|name| !DESCRIPTIVE_ANNOTATIONS.contains(&name))
        };
        let kept = comments.partition_point(|it| (it.document as usize) < documents.len());
        if let Some(lost) = comments[kept..].iter().find(is_code) {
            let text = "annotations after the last '...' are ignored; remove the '...'";
            warnings.push(Warning::mistake(lost.line, text));
        }
        comments.truncate(kept);
        if !self.aliases.is_empty() {
            let code: Vec<u32> = comments.iter().filter(is_code).map(|it| it.line).collect();
            for Alias { line, name, anchor_lines: (first, last), is_null } in self.aliases {
                let next = code.get(code.partition_point(|&line| line < first));
                if let Some(&code_line) = next.filter(|&&line| line <= last) {
                    let is_whole_value = is_null && code_line == first;
                    aliases_of_code.push(AliasOfCode { line, name, code_line, is_whole_value });
                }
            }
        }
        parsed
    }
}

/// How many nodes would take as much memory as a string.
fn text_nodes(value: &Value) -> usize {
    value.as_bytes().map_or(0, |bytes| bytes.len() / size_of::<Item>())
}

fn repeats_keys(items: &[Item]) -> bool {
    const NARROW: usize = 32;
    if items.len() > NARROW {
        let mut seen = HashSet::with_capacity_and_hasher(items.len(), Default::default());
        return !items.iter().all(|item| seen.insert(SetKey(&item.key)));
    }
    items.iter().enumerate().any(|(at, item)| items[..at].iter().any(|it| it.key == item.key))
}

/// A value as a set's element. Only NaN is unequal to itself, and it never counts as repeated.
#[derive(PartialEq, Hash)]
struct SetKey<'a>(&'a Value);

impl Eq for SetKey<'_> {}
