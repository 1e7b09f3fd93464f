//! Turns commented YAML into code and directives. Subtrees without code stay shared trees.

use std::mem;

use super::aliases::Link;
use super::comments::{Commented, Harm, Meaning, meaning, unknown};
use super::text;
use crate::diagnostics::source::error::{Error, Result};
use crate::yaml::{Comment, Item, Value};
use crate::ytt::lang::{Collection, Directive, Parent, Tokens};

const TEXT_TEMPLATED: &str = "yaml/text-templated-strings";

struct Compiler<'a> {
    template: &'a Commented,
    tokens: &'a mut Tokens,
    /// The comments of the items that are not compiled yet.
    comments: &'a [(u32, Comment)],
    /// The links of the items that are not compiled yet.
    links: &'a [(u32, Link)],
    overrides: bool,
    refuse_mistakes: bool,
    /// The line of the last item with code, if that was an overlay document with no content.
    empty_overlay_line: Option<u32>,
}

/// One item's comments, each with its line.
#[derive(Default)]
struct ItemComments<'a> {
    code: String,
    code_lines: Vec<u32>,
    /// Whether the code has `if/end` or its like, whose block ends after this item.
    needs_end: bool,
    annotations: Vec<(&'a str, &'a str, u32)>,
    values: Vec<(&'a str, u32)>,
    link: Option<&'a Link>,
}

pub(super) fn compile(
    template: &Commented,
    links: &[(u32, Link)],
    overrides: bool,
    refuse_mistakes: bool,
    tokens: &mut Tokens,
) -> Result<()> {
    let parent = Parent { collection: Collection::Documents, nodes: 0..u32::MAX };
    let mut compiler = Compiler {
        empty_overlay_line: None,
        template,
        tokens,
        comments: &template.comments,
        links,
        overrides,
        refuse_mistakes,
    };
    compiler.collection(&template.documents, &parent, false)
}

impl<'a> Compiler<'a> {
    fn collection(&mut self, collection: &Value, parent: &Parent, in_text: bool) -> Result<()> {
        let items = collection.items();
        let is_one_run = !(self.template.repeats_keys && repeats_a_key(collection));
        // The static items that are waiting to be added together: the first's index and number.
        let mut run: Option<(usize, u32)> = None;
        let mut node = parent.nodes.start;
        for (at, item) in items.iter().enumerate() {
            let end = self.template.ends[node as usize];
            let own = self.own_comments(node, item)?;
            let in_text = in_text || own.annotations.iter().any(|it| it.0 == TEXT_TEMPLATED);
            let has_code_within = self.comments.first().is_some_and(|next| next.0 < end)
                || self.links.first().is_some_and(|next| next.0 < end)
                || (in_text && has_text_template(&item.value))
                || (self.template.repeats_keys && repeats_keys_within(&item.value));
            let has_code = has_code_within
                || !own.annotations.is_empty()
                || !own.values.is_empty()
                || own.link.is_some()
                || (in_text && has_text_template(&item.key));

            if has_code || !is_one_run || !own.code.is_empty() {
                self.add(run.take(), at, collection, parent);
            }
            if !own.code.is_empty() {
                self.tokens.code(&own.code, |offset| {
                    own.code_lines[offset.min(own.code_lines.len() - 1)]
                })?;
            }
            if has_code {
                self.item(item, node, parent, &own, in_text, has_code_within)?;
            } else {
                run.get_or_insert((at, node));
            }
            if own.needs_end {
                self.add(run.take(), at + 1, collection, parent);
                self.tokens.code("end", |_| own.code_lines[own.code_lines.len() - 1])?;
            }
            node = end;
        }
        self.add(run, items.len(), collection, parent);
        Ok(())
    }

    fn add(&mut self, run: Option<(usize, u32)>, end: usize, from: &Value, to: &Parent) {
        let Some((start, node)) = run else { return };
        let line = from.items()[start].pos.line;
        let (to, from, overrides) = (to.clone(), from.clone(), self.overrides);
        self.tokens
            .directive(Directive::Add { to, node, from, items: start..end, overrides }, line);
    }

    fn item(
        &mut self,
        item: &Item,
        node: u32,
        to: &Parent,
        own: &ItemComments,
        in_text: bool,
        has_code_within: bool,
    ) -> Result<()> {
        let line = item.pos.line;
        let is_empty_document = to.collection == Collection::Documents
            && matches!(item.value, Value::Null)
            && own.values.is_empty();
        let is_empty_overlay =
            is_empty_document && own.annotations.iter().any(|(name, ..)| *name == "overlay/match");
        let previous_empty_overlay =
            mem::replace(&mut self.empty_overlay_line, is_empty_overlay.then_some(line));
        for &(name, arguments, line) in &own.annotations {
            // An empty overlay removes its match by itself, so a removal above or just below its
            // `---` adds nothing. An annotation after the last item applies to nothing.
            let is_beside_empty_overlay =
                is_empty_overlay || previous_empty_overlay.is_some_and(|marker| marker + 1 == line);
            let is_removal = name.ends_with("remove") || name.ends_with("delete");
            let is_harmless =
                is_removal && is_beside_empty_overlay || is_empty_document && !item.pos.is_known();
            if self.refuse_mistakes
                && !is_harmless
                && let Some(unknown) = unknown(name).filter(|found| found.harm == Harm::WhenReached)
            {
                self.tokens.directive(Directive::Refuse(unknown.text.into()), line);
            }
            self.tokens.directive_with(Directive::Annotate(name.into()), arguments, line)?;
        }
        if in_text {
            self.templated_string(&item.key, Directive::EndTextAsKey, line)?;
        }
        let children = match item.value {
            Value::Map(_) if has_code_within => Some(Collection::Map),
            Value::Array(_) if has_code_within => Some(Collection::Array),
            _ => None,
        };
        let nodes = node + 1..self.template.ends[node as usize];
        let children = children.map(|collection| Parent { collection, nodes });
        let (to, overrides) = (to.clone(), self.overrides);
        let open =
            Directive::Open { to, node, item: item.clone(), children: children.clone(), overrides };
        self.tokens.directive(open, line);
        if let Some(Link::Alias(name)) = own.link {
            self.tokens.directive(Directive::Alias(name.clone()), line);
        }
        for &(code, line) in &own.values {
            self.tokens.directive_with(Directive::SetValue, code, line)?;
        }
        if let Some(Link::Anchor(name)) = own.link {
            self.tokens.directive(Directive::Anchor(name.clone()), line);
        }
        match children {
            Some(parent) => self.collection(&item.value, &parent, in_text),
            None if in_text => self.templated_string(&item.value, Directive::EndTextAsValue, line),
            None => Ok(()),
        }
    }

    fn templated_string(&mut self, value: &Value, end: Directive, line: u32) -> Result<()> {
        if let Some(template) = value.as_bytes().filter(|template| text::has_code(template)) {
            self.tokens.directive(Directive::BeginText, line);
            text::compile(template, self.template.file.with_line(line), self.tokens)?;
            self.tokens.directive(end, line);
        }
        Ok(())
    }

    fn own_comments(&mut self, node: u32, item: &Item) -> Result<ItemComments<'a>> {
        let mut own = ItemComments::default();
        if let Some(((_, link), rest)) = self.links.split_first().filter(|(next, _)| next.0 == node)
        {
            (own.link, self.links) = (Some(link), rest);
        }
        while let Some(((_, comment), rest)) =
            self.comments.split_first().filter(|it| it.0.0 == node)
        {
            self.comments = rest;
            let line = comment.line;
            let error = |message| Error::new(message).at(self.template.file.with_line(line));
            let meaning = match meaning(&comment.text) {
                Meaning::CodeOrValue(code) if line == item.pos.line => Meaning::Value(code),
                Meaning::CodeOrValue(code) => Meaning::Code(code),
                other => other,
            };
            match meaning {
                Meaning::Value(_) if !matches!(item.value, Value::Null) => {
                    return Err(error("this item has both a YAML value and a computed one")
                        .hint("remove the YAML value, or move the code to a line of its own"));
                }
                Meaning::Value(code) => own.values.push((code, line)),
                Meaning::Code(_) if own.needs_end => {
                    return Err(error("expected a YAML item after '.../end', found more code")
                        .hint("to put code in the block, close it with its own 'end'"));
                }
                Meaning::Code(code) => own.add_code(code, line),
                Meaning::Annotation { name, arguments } => {
                    own.annotations.push((name, arguments, line))
                }
                _ => {}
            }
        }
        Ok(own)
    }
}

impl ItemComments<'_> {
    fn add_code(&mut self, code: &str, line: u32) {
        let one_item = code
            .trim_start()
            .split_once('/')
            .and_then(|(keyword, rest)| Some((keyword, rest.strip_prefix("end")?)));
        match one_item.filter(|(keyword, _)| ["if", "elif", "else", "for", "def"].contains(keyword))
        {
            Some((keyword, rest)) => {
                self.needs_end = true;
                self.code.extend([keyword, rest, "\n"]);
            }
            None => self.code.extend([code, "\n"]),
        }
        self.code_lines.push(line);
    }
}

fn has_text_template(value: &Value) -> bool {
    value.as_bytes().is_some_and(text::has_code)
        || value
            .items()
            .iter()
            .any(|item| has_text_template(&item.key) || has_text_template(&item.value))
}

fn repeats_a_key(value: &Value) -> bool {
    let Value::Map(map) = value else { return false };
    map.items()
        .iter()
        .enumerate()
        .any(|(at, item)| map.position(&item.key).is_some_and(|first| first < at))
}

fn repeats_keys_within(value: &Value) -> bool {
    repeats_a_key(value) || value.items().iter().any(|item| repeats_keys_within(&item.value))
}
