//! Reads a list of steps.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use lru::LruCache;

use super::config::Config;
use super::keys::{Fields, Shape, checked_text, item, map_with_keys, mistyped};
use super::kind::{Kind, Step};
use super::steps::{KINDS, ytt};
use crate::diagnostics::source::error::Error as SourceError;
use crate::diagnostics::source::{SourceFile, Sources};
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::yaml::{self, Item, ParseOptions, Value};

pub(super) const SAVE_AS: &str = "saveAs";
const MAX_RECENT: NonZero<usize> = NonZero::new(8).unwrap();
const MAX_RECENT_BYTES: usize = 1 << 10;

thread_local! {
    /// By name and text. Most apps of a fleet have the same few lists.
    static RECENT: RefCell<LruCache<[String; 2], Steps>> = RefCell::new(LruCache::new(MAX_RECENT));
}

/// A checked list of steps. The default is one `ytt` step.
#[derive(Clone, Debug)]
pub struct Steps(Arc<[Listed]>);

/// One entry of the list.
#[derive(Debug)]
pub(super) struct Listed {
    pub kind: &'static Kind,
    pub step: Box<dyn Step>,
    pub save_as: Option<String>,
    /// Whether one of its lists, such as its files, has a `${NAME}`.
    pub has_placeholders: bool,
}

impl Default for Steps {
    fn default() -> Self {
        let step = Box::new(ytt::Ytt::default());
        Self(Arc::new([Listed { kind: &ytt::KIND, step, save_as: None, has_placeholders: false }]))
    }
}

impl Steps {
    /// Reads YAML or JSON: a list of steps, or a map with the key `steps`. Errors call it `name`.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        let key = [name, text].map(str::to_owned);
        let read = || Self::read(name, Bytes::copy_from_slice(text.as_bytes()));
        let steps = match text.len() <= MAX_RECENT_BYTES {
            true => RECENT.with_borrow_mut(|recent| recent.try_get_or_insert(key, read).cloned()),
            false => read(),
        };
        steps.map_err(Diagnostic::shortened)
    }

    pub(super) fn read(name: &str, text: Bytes) -> Result<Self> {
        let source = SourceFile::new(name, text);
        read_list(&source).map(|steps| Self(steps.into())).map_err(|error| {
            Diagnostic::from(error.at(source.pos(1)).located(&Sources::of(&source)))
                .because(Code::Setting)
        })
    }

    /// The programs that these steps run.
    pub fn programs(&self, config: &Config) -> Vec<PathBuf> {
        let programs = self.iter().flat_map(|listed| listed.step.programs(config));
        programs.collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Listed> {
        self.0.iter()
    }

    pub(super) fn count(&self, kind: &Kind) -> usize {
        self.iter().filter(|listed| listed.kind.name == kind.name).count()
    }
}

fn read_list(source: &SourceFile) -> Result<Vec<Listed>, SourceError> {
    // Far more than any list of steps needs, and little enough for any thread's stack.
    let options = ParseOptions { nesting: 64, alias_nodes: 100_000, ..ParseOptions::default() };
    let documents = yaml::parse(source, options)?.documents;
    let mut documents = documents.iter().filter(|document| !document.is_empty_document());
    let none =
        || SourceError::new("there are no steps").hint("write, for example, `steps: [ytt: {}]`");
    let mut list = documents.next().ok_or_else(none)?;
    if let Some(second) = documents.next() {
        return Err(SourceError::new("the steps must be in one document").at(second.pos));
    }
    if matches!(list.value, Value::Map(_)) {
        list = item(map_with_keys(list, "the top level", &["steps"])?, "steps").ok_or_else(none)?;
    }
    match &list.value {
        Value::Array(items) if items.is_empty() => Err(none().at(list.pos)),
        Value::Array(items) => items.iter().map(read_step).collect(),
        _ => Err(mistyped(list, "steps", "a list").hint("write, for example, `[helm, ytt]`")),
    }
}

fn read_step(entry: &Item) -> Result<Listed, SourceError> {
    // `- helm` is short for `- helm: {}`.
    let mut entry = entry.clone();
    if let Value::Str(_) = entry.value {
        entry.value = Value::map(vec![Item::keyed(entry.value, Value::Null, entry.pos)]);
    }
    let names: Vec<_> = KINDS.iter().map(|kind| kind.name).collect();
    let items = map_with_keys(&entry, "a step", &[&names[..], &[SAVE_AS]].concat())?;
    let kind_of = |body: &Item| KINDS.iter().find(|kind| body.key.as_str() == Some(kind.name));
    let bodies: Vec<_> = items.iter().filter_map(|body| Some((kind_of(body)?, body))).collect();
    let [(kind, body)] = bodies[..] else {
        let message = format!("a step must have exactly one of {}", names.join(", "));
        return Err(SourceError::new(message).hint("start each step with `-`").at(entry.pos));
    };
    let article = if kind.name.starts_with(['a', 'e', 'i', 'o', 'u']) { "an" } else { "a" };
    let fields = Fields::check(body, &format!("{article} {} step", kind.name), kind.keys)?;
    let step = (kind.read)(&fields).map_err(|error| error.at(body.pos))?;
    let save_as = item(items, SAVE_AS).map(|path| checked_text(path, SAVE_AS)).transpose()?;
    if save_as.is_some() && !step.has_output() {
        let message = "a step that only changes files has no output for saveAs";
        return Err(SourceError::new(message).at(entry.pos));
    }
    let lists = kind.keys.iter().filter(|key| matches!(key.shape, Shape::Texts));
    let mut texts = lists.filter_map(|key| fields.texts(key.name)).flatten();
    Ok(Listed { kind, step, save_as, has_placeholders: texts.any(|text| text.contains("${")) })
}
