//! Finds the images of a document by kbld's search rules, also in the JSON or YAML text of a string.

use super::config::{KeyMatcher, PathPart, SearchRule, Strategy, as_json};
use super::images::{Images, Pinned};
use crate::diagnostics::source::Pos;
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::pipeline::config::Config;
use crate::pipeline::stream::Stream;
use crate::yaml::{self, Item, Value, json};

pub(super) struct Search<'a> {
    images: &'a Images<'a>,
    /// For the places of errors.
    stream: &'a Stream,
    config: &'a Config,
    /// How much more text the step may add.
    bytes_left: usize,
    found: Vec<Pinned<'a>>,
}

/// One part of the way to a value.
#[derive(Clone, Copy)]
enum Segment<'a> {
    Key(&'a str),
    Index(usize),
}

impl<'a> Search<'a> {
    pub fn new(images: &'a Images<'a>, stream: &'a Stream, config: &'a Config) -> Self {
        Self { images, stream, config, bytes_left: config.max_output_bytes, found: Vec::new() }
    }

    /// Returns each image that it has put in.
    pub fn pin_images(
        &mut self,
        document: &mut Item,
        rules: &[SearchRule],
    ) -> Result<Vec<Pinned<'a>>> {
        document.value = self.rewritten(&document.value, document.pos, rules)?;
        Ok(std::mem::take(&mut self.found))
    }

    pub fn spend(&mut self, bytes: usize) -> Result<()> {
        let too_large = || Diagnostic::too_large(self.config.max_output_bytes);
        self.bytes_left = self.bytes_left.checked_sub(bytes).ok_or_else(too_large)?;
        Ok(())
    }

    fn rewritten(&mut self, root: &Value, pos: Pos, rules: &[SearchRule]) -> Result<Value> {
        Ok(self.visit(root, pos, &mut Vec::new(), rules)?.unwrap_or_else(|| root.clone()))
    }

    /// None if nothing below `parent` changes.
    fn visit<'v>(
        &mut self,
        parent: &'v Value,
        pos: Pos,
        path: &mut Vec<Segment<'v>>,
        rules: &[SearchRule],
    ) -> Result<Option<Value>> {
        let mut changed = None;
        for (index, item) in parent.items().iter().enumerate() {
            path.push(match parent {
                Value::Map(_) => Segment::Key(item.key.as_str().unwrap_or_default()),
                _ => Segment::Index(index),
            });
            let pos = item.pos.or(pos);
            let value = match item.value.as_str() {
                None => self.visit(&item.value, pos, path, rules)?,
                Some(text) => match rules.iter().find(|rule| rule.matches(path, text)) {
                    Some(rule) => self.update(text, pos, rule)?.map(Value::from),
                    None => None,
                },
            };
            path.pop();
            if let Some(value) = value
                && let Some(items) = changed.get_or_insert_with(|| parent.clone()).items_mut()
            {
                items[index].value = value;
            }
        }
        Ok(changed)
    }

    fn update(&mut self, text: &str, pos: Pos, rule: &SearchRule) -> Result<Option<String>> {
        let updated = match &rule.update_strategy {
            Some(Strategy::None {}) => None,
            None | Some(Strategy::EntireValue {}) => {
                let located = |error: Diagnostic| error.context(self.stream.origin(pos));
                let pinned = self.images.pin(text).map_err(located)?;
                let url = pinned.url.clone();
                self.found.push(pinned);
                Some(url)
            }
            Some(Strategy::Json(nested)) => self.in_json(text, pos, &nested.search_rules)?,
            Some(Strategy::Yaml(nested)) => match self.in_json(text, pos, &nested.search_rules)? {
                None => self.in_yaml(text, pos, &nested.search_rules)?,
                json => json,
            },
        };
        self.spend(updated.as_ref().map_or(0, String::len))?;
        Ok(updated)
    }

    /// As for kbld, the text is printed anew, and one that is not JSON stays as it is.
    fn in_json(&mut self, text: &str, pos: Pos, rules: &[SearchRule]) -> Result<Option<String>> {
        let Ok(parsed) = yaml::read_json(text.as_bytes()) else { return Ok(None) };
        let mut printed = Vec::new();
        let value = self.rewritten(&yaml::from_json(&parsed), pos, rules)?;
        json::write(&value, json::Style::default(), &mut printed)?;
        Ok(Some(String::from_utf8_lossy(&printed).into_owned()))
    }

    /// As [`Self::in_json`], for any number of documents.
    fn in_yaml(&mut self, text: &str, pos: Pos, rules: &[SearchRule]) -> Result<Option<String>> {
        let parsed = match Stream::parse_resolved("its text", text.to_owned(), self.config) {
            Err(error) if error.code != Code::Limit => return Ok(None),
            parsed => parsed.map_err(|error| error.context(self.stream.origin(pos)))?,
        };
        parsed.check_size(self.config)?;
        let mut printed = String::new();
        for document in parsed.values() {
            // This also drops the positions, which are not in the stream's files.
            let plain = as_json(document)?;
            let value = self.rewritten(&yaml::from_json(&plain), pos, rules)?;
            let marshalled = yaml::marshal(&as_json(&value)?).map_err(|why| {
                Diagnostic::new(Code::Output, why).context(self.stream.origin(pos))
            })?;
            printed.extend(["---\n", &marshalled]);
        }
        Ok(Some(printed))
    }
}

impl SearchRule {
    fn matches(&self, path: &[Segment<'_>], text: &str) -> bool {
        self.key_matcher.as_ref().is_none_or(|matcher| matcher.matches(path))
            && self.value_matcher.as_ref().is_none_or(|matcher| matcher.matches(text))
    }
}

impl KeyMatcher {
    fn matches(&self, path: &[Segment<'_>]) -> bool {
        if !self.name.is_empty() {
            return matches!(path.last(), Some(Segment::Key(key)) if *key == self.name);
        }
        self.path.len() == path.len()
            && self.path.iter().zip(path).all(|pair| match pair {
                (PathPart::Key(wanted), Segment::Key(key)) => wanted == key,
                (PathPart::Index { index: wanted }, Segment::Index(index)) => wanted == index,
                (PathPart::AllIndexes { .. }, Segment::Index(_)) => true,
                _ => false,
            })
    }
}
