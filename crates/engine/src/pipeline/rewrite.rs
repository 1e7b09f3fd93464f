//! Changes the strings in a tree or a file, so that new text can never become structure.

use std::ops::Range;

use bytes::Bytes;
use granit_parser::{ScalarStyle, TokenType};

use super::stream::Stream;
use crate::diagnostics::source::{Pos, SourceFile};
use crate::diagnostics::{Result, refuse};
use crate::repository::path::is_yaml;
use crate::yaml::{self, Item, Spelling, Value, to_json};

/// What to do with a string.
pub(super) enum Edit {
    Keep,
    Set(Value),
    /// Drops the item that holds it.
    Remove,
}

/// A string in a tree.
pub(super) struct Node<'a> {
    pub text: &'a str,
    /// The keys of the maps that lead to it, outermost first.
    pub keys: &'a [&'a str],
    pub is_key: bool,
    pub spelling: Spelling,
    pub pos: Pos,
}

/// Edits the strings of a document. What does not change stays shared.
pub(super) fn rewrite_tree(
    document: &Item,
    stream: &Stream,
    edit: &mut dyn FnMut(&Node<'_>) -> Result<Edit>,
) -> Result<Item> {
    let mut located =
        |node: &Node<'_>| edit(node).map_err(|it| it.context(stream.origin(node.pos)));
    Ok(match rewrite_value(document, document.pos, &mut Vec::new(), &mut located)? {
        Edit::Set(value) => Item { value, ..document.clone() },
        Edit::Keep | Edit::Remove => document.clone(),
    })
}

fn rewrite_value<'v>(
    Item { value, spelling, .. }: &'v Item,
    pos: Pos,
    keys: &mut Vec<&'v str>,
    edit: &mut dyn FnMut(&Node<'_>) -> Result<Edit>,
) -> Result<Edit> {
    if let Some(text) = value.as_str().filter(|_| *spelling != Spelling::Unresolved) {
        return edit(&Node { text, keys, is_key: false, spelling: *spelling, pos });
    }
    let mut changed: Option<Vec<Item>> = None;
    for (index, item) in value.items().iter().enumerate() {
        let (pos, depth) = (item.pos.or(pos), keys.len());
        let mut key = Edit::Keep;
        if let Some(text) = item.key.as_str() {
            key = edit(&Node { text, keys, is_key: true, spelling: item.key_spelling, pos })?;
            keys.push(text);
        }
        let inner = rewrite_value(item, pos, keys, edit)?;
        keys.truncate(depth);
        if changed.is_none() && matches!((&key, &inner), (Edit::Keep, Edit::Keep)) {
            continue;
        }
        let items = changed.get_or_insert_with(|| value.items()[..index].to_vec());
        let mut item = item.clone();
        if let Edit::Set(key) = key {
            item.key = key;
        }
        match inner {
            Edit::Keep => items.push(item),
            Edit::Set(value) => items.push(Item { value, ..item }),
            Edit::Remove => {}
        }
    }
    Ok(match (changed, value) {
        (None, _) => Edit::Keep,
        (Some(items), Value::Map(_)) => Edit::Set(Value::map(items)),
        (Some(items), _) => Edit::Set(Value::array(items)),
    })
}

/// A string in a file.
pub(super) struct Scalar<'a> {
    pub text: &'a str,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Key,
    Unquoted,
    Quoted,
    /// A line of a file that is not YAML or JSON. Only a string or a scalar can replace it.
    Line,
}

type EditScalar<'e> = dyn FnMut(&Scalar<'_>) -> Result<Option<Value>> + 'e;

/// Edits the scalars of a YAML or JSON file, or the lines of any other. Everything else, and so
/// every ytt annotation, stays as it was written.
pub(super) fn rewrite_file(name: &str, content: Bytes, edit: &mut EditScalar<'_>) -> Result<Bytes> {
    let source = SourceFile::new(name, content);
    let text = yaml::decode_text(&source)?;
    let mut located = |scalar: &Scalar<'_>, line: usize| {
        edit(scalar).map_err(|error| error.context(format_args!("{name}:{line}")))
    };
    let mut out = String::with_capacity(text.len());
    if !is_yaml(name) && !name.ends_with(".json") {
        for (number, line) in (1..).zip(text.split_inclusive('\n')) {
            match located(&Scalar { text: line, form: Form::Line }, number)? {
                None => out.push_str(line),
                Some(Value::Str(text)) => out.push_str(&text),
                Some(Value::Binary(_)) => {
                    refuse!(Template, "{name}:{number}: the value is not text")
                }
                Some(value) => out.push_str(&to_json(&value)?),
            }
        }
        return Ok(out.into());
    }

    let text = &*yaml::as_yaml_1_2(&source)?;
    let (mut copied, mut previous_end, mut after_key) = (0, 0, false);
    for token in yaml::scanner(text, Default::default()) {
        let (span, token) = match token {
            Ok(token) => token.into_parts(),
            Err(error) => {
                refuse!(
                    Template,
                    "{name}:{}: invalid YAML: {}",
                    error.marker().line(),
                    error.info()
                )
            }
        };
        let Some(mut range) = span.byte_range() else { continue };
        if let TokenType::Scalar { style, value, .. } = &token {
            let form = match style {
                _ if after_key => Form::Key,
                ScalarStyle::Plain { .. } => Form::Unquoted,
                _ => Form::Quoted,
            };
            if let Some(value) = located(&Scalar { text: value, form }, span.start.line())? {
                if matches!(style, ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. }) {
                    range = with_block_header(text, previous_end, range);
                }
                out.push_str(&text[copied..range.start]);
                out.push_str(&to_json(&value)?);
                // Later lines keep their numbers.
                out.extend(text[range.clone()].matches('\n'));
                copied = range.end;
            }
        }
        after_key = matches!(token, TokenType::Key { .. });
        previous_end = previous_end.max(range.end);
    }
    out.push_str(&text[copied..]);
    Ok(out.into())
}

/// Widens a block scalar's lines to its `|` or `>`, and narrows them to its last character.
fn with_block_header(text: &str, gap_start: usize, body: Range<usize>) -> Range<usize> {
    let mut start = gap_start;
    for line in text[gap_start..body.start].split_inclusive(['\n', '\r']) {
        if let Some(at) = line.find(['|', '>', '#']).filter(|&at| !line[at..].starts_with('#')) {
            start += at;
            break;
        }
        start += line.len();
    }
    start..text[..body.end].trim_ascii_end().len()
}

/// Whether the text of a JSON file has the keys of a Kubernetes object.
pub(super) fn may_be_manifest(json: &[u8]) -> bool {
    let (text, ..) = encoding_rs::UTF_8.decode(json);
    let has = |key: &str| text.contains(&format!("\"{key}\""));
    has("apiVersion") && (has("kind") || has("metadata"))
}
