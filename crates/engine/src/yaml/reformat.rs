//! `ytt fmt`: a template printed again in one style, with its comments.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::emit::{bare_key, to_text};
use super::{Comment, Item, ParseOptions, Parsed, Value, parse};
use crate::diagnostics::source::SourceFile;
use crate::diagnostics::source::error::{Error, Result};

pub(crate) fn reformat(source: &SourceFile, strict: bool) -> Result<String, Error> {
    let parsed = parse(source, ParseOptions { comments: true, strict, ..Default::default() })?;
    let (comments, nodes) = attach(&parsed);
    // Comments at the end of the file get an empty document to belong to.
    let last = comments.contains_key(&nodes).then(Item::default);
    let count = parsed.documents.len() + last.iter().len();
    let mut page = Page { comments, ..Page::default() };
    for (index, document) in parsed.documents.iter().chain(&last).enumerate() {
        let (suffix, set_apart) = page.comments_of(document, 0, index == 0);
        if index > 0 && index + 1 < count || !suffix.is_empty() {
            page.line(0, &format!("---{suffix}"), false);
        }
        if document.value != Value::Null {
            page.value(&document.value, 0)?;
        }
        page.gap |= set_apart;
    }
    Ok(page.text)
}

/// The comments of each node, by the node's number in reading order, and the number of nodes.
fn attach(parsed: &Parsed) -> (HashMap<usize, Vec<&Comment>>, usize) {
    fn number(items: &[Item], count: &mut usize, lines: &mut BTreeMap<u32, (usize, usize)>) {
        for item in items {
            lines.entry(item.pos.line).or_insert((*count, *count)).1 = *count;
            *count += 1;
            number(item.value.items(), count, lines);
        }
    }
    let (mut owned, mut count) = (HashMap::<_, Vec<_>>::default(), 0);
    let mut comments = parsed.comments.iter().peekable();
    for (index, document) in parsed.documents.iter().enumerate() {
        let mut lines = BTreeMap::new();
        if index > 0 || !parsed.implicit_start {
            lines.insert(document.pos.line, (count, count));
        }
        count += 1;
        number(document.value.items(), &mut count, &mut lines);
        while let Some(comment) = comments.next_if(|it| it.document as usize == index) {
            let owner = match lines.range(comment.line..).next() {
                Some((&line, &(_, last))) if line == comment.line => last,
                Some((_, &(first, _))) => first,
                None => count,
            };
            owned.entry(owner).or_default().push(comment);
        }
    }
    (owned, count)
}

#[derive(Default)]
struct Page<'a> {
    text: String,
    comments: HashMap<usize, Vec<&'a Comment>>,
    next_node: usize,
    /// The last line has no line break yet, so that a value can follow on it.
    open: bool,
    /// An empty line must come before the next output.
    gap: bool,
}

impl Page<'_> {
    fn value(&mut self, value: &Value, indent: usize) -> Result<()> {
        if !value.is_collection() {
            let margin = format!("\n{:1$}", "", indent.saturating_sub(2));
            self.line(indent, &to_text(value)?.replace('\n', &margin), false);
        }
        let is_map = matches!(value, Value::Map(_));
        for (index, item) in value.items().iter().enumerate() {
            let (suffix, set_apart) = self.comments_of(item, indent, index == 0);
            let label = if is_map { bare_key(&item.key)? + ":" } else { "-".into() };
            // ytt leaves out the `{}` or `[]`, which changes what the file means.
            let scalar = item.value.items().is_empty().then(|| to_text(&item.value)).transpose()?;
            match scalar {
                Some(_) if item.value == Value::Null && !suffix.is_empty() => {
                    self.line(indent, &(label + &suffix), false);
                }
                Some(text) if !text.contains('\n') => {
                    self.line(indent, &format!("{label} {text}{suffix}"), false);
                }
                _ => {
                    let open = suffix.is_empty() && (!is_map || scalar.is_some());
                    self.line(indent, &(label + &suffix), open);
                    self.value(&item.value, indent + 2)?;
                }
            }
            self.gap |= set_apart;
        }
        Ok(())
    }

    /// Prints the comments above the next node. Returns the comment on its own line, and
    /// whether there was any above.
    fn comments_of(&mut self, item: &Item, indent: usize, is_first: bool) -> (String, bool) {
        let (mut suffix, mut any_above) = (String::new(), false);
        for comment in self.comments.remove(&self.next_node).unwrap_or_default() {
            if comment.line == item.pos.line {
                suffix = format!(" #{}", comment.text);
                continue;
            }
            self.gap |= !is_first && !any_above;
            any_above = true;
            if std::mem::take(&mut self.open) && !self.gap {
                self.text.push('\n');
            }
            self.line(indent, &format!("#{}", comment.text), false);
        }
        self.next_node += 1;
        (suffix, any_above)
    }

    fn line(&mut self, indent: usize, content: &str, open: bool) {
        if std::mem::take(&mut self.gap) {
            self.text.push('\n');
            self.open = false;
        }
        self.text.extend(std::iter::repeat_n(' ', if self.open { 1 } else { indent }));
        self.text.push_str(content);
        self.open = open;
        if !open {
            self.text.push('\n');
        }
    }
}
