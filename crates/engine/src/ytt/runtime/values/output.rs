//! The text or YAML that a running file or function has built so far.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;

use smol_str::SmolStr;

use super::annotations::Annotation;
use super::memory::Charge;
use crate::diagnostics::source::error::{Error, Result};
use crate::yaml::{self, Item, Map};
use crate::ytt::lang::{Collection, OutputKind, Parent};

pub(in crate::ytt::runtime) enum PartialOutput {
    Nothing,
    Text(Vec<u8>),
    Yaml(PartialYaml),
}

#[derive(Default)]
pub(in crate::ytt::runtime) struct PartialYaml {
    /// Collections that can still grow. Each is the value of the last item of the one before it.
    pub open: Vec<OpenCollection>,
    pub next_annotations: Vec<Annotation>,
    pub next_key: Option<yaml::Value>,
    /// Whether `template.replace` has taken the last item out.
    pub replaced: bool,
    /// The items whose computed values aliases may take.
    pub anchors: BTreeMap<SmolStr, Item>,
    pub charge: Charge,
}

pub(in crate::ytt::runtime) struct OpenCollection {
    pub written: Parent,
    pub items: Map,
}

impl PartialOutput {
    pub fn new(format: OutputKind) -> Self {
        match format {
            OutputKind::Code => Self::Nothing,
            OutputKind::Text => Self::Text(Vec::new()),
            OutputKind::Yaml => Self::Yaml(PartialYaml::default()),
        }
    }
}

impl PartialYaml {
    /// Closes every collection, and takes the tree. It is null if nothing was built.
    pub fn finish(&mut self) -> yaml::Value {
        while self.open.len() > 1 {
            self.close();
        }
        self.open.pop().map(OpenCollection::into_value).unwrap_or_default()
    }

    fn close(&mut self) {
        let value = self.open.pop().map(OpenCollection::into_value).unwrap_or_default();
        if let Some(item) = self.open.last_mut().and_then(OpenCollection::last_item) {
            item.value = value;
        }
    }

    /// The collection that takes `node`: the nearest around it in the file that is open. That is
    /// `written_in`, unless code skipped the start of that collection.
    pub fn parent_of(&mut self, node: u32, written_in: &Parent) -> Result<&mut OpenCollection> {
        self.replaced = false;
        if self.open.is_empty() {
            self.open.push(OpenCollection::new(written_in.clone()));
        }
        while self.open.last().is_some_and(|open| !open.written.nodes.contains(&node)) {
            self.close();
        }
        let misplaced = "check that each 'end' comes before the next line of lesser indentation";
        match self.open.last_mut() {
            Some(open) if open.written.collection == written_in.collection => Ok(open),
            Some(_) => {
                Err(Error::new("this item's parent was left out of the output").hint(misplaced))
            }
            None => Err(Error::new("this item is outside the YAML that its function began with")
                .hint(misplaced)),
        }
    }
}

impl OpenCollection {
    pub fn new(written: Parent) -> Self {
        Self { written, items: Map::default() }
    }

    pub fn last_item(&mut self) -> Option<&mut Item> {
        let last = self.items.items().len().checked_sub(1)?;
        Some(self.items.item_mut(last))
    }

    fn into_value(mut self) -> yaml::Value {
        match self.written.collection {
            Collection::Map => yaml::Value::Map(Arc::new(self.items)),
            Collection::Array => yaml::Value::array(mem::take(self.items.items_mut())),
            Collection::Documents => {
                yaml::Value::Documents(Arc::new(mem::take(self.items.items_mut())))
            }
        }
    }
}
