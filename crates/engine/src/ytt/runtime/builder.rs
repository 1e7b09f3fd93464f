//! Builds a template's output by following its directives.

use std::mem;
use std::sync::Arc;

use super::annotations::Annotation;
use super::call::Arguments;
use super::object::Object;
use super::{Args, Fragments, Inspect, Kind, State, Value, Vm, plain, repr, set_value, to_yaml};
use crate::source::Pos;
use crate::source::error::{Error, Result, fail};
use crate::yaml::{self, Item, Map, Origin};
use crate::ytt::lang::{Argument, Collection, Directive, Format, Shape};

const OVERRIDE: &str = "yaml/map-key-override";

pub(super) enum Builder<'v> {
    Nothing,
    Text(Vec<u8>),
    Yaml(Tree<'v>),
}

/// What a file or a function built.
pub(crate) enum Built {
    Text(Vec<u8>),
    /// Null if it is empty.
    Yaml(yaml::Value),
}

#[derive(Default)]
pub(super) struct Tree<'v> {
    /// Collections that can still grow. Each is the value of the last item of the one before it.
    open: Vec<Open>,
    next_annotations: Vec<Annotation<'v>>,
    next_key: Option<yaml::Value>,
    /// Whether `template.replace` has taken the last item out.
    replaced: bool,
}

struct Open {
    shape: Shape,
    items: Map,
}

impl Builder<'_> {
    pub fn new(format: Format) -> Self {
        match format {
            Format::Code => Self::Nothing,
            Format::Text => Self::Text(Vec::new()),
            Format::Yaml => Self::Yaml(Tree::default()),
        }
    }
}

/// Takes what the running function or file has built.
pub(super) fn finish(state: &State<'_>) -> Built {
    match state.builders.borrow_mut().last_mut() {
        Some(Builder::Text(text)) => Built::Text(mem::take(text)),
        Some(Builder::Yaml(tree)) => {
            while tree.open.len() > 1 {
                tree.close();
            }
            Built::Yaml(tree.open.pop().map(Open::into_value).unwrap_or_default())
        }
        _ => Built::Yaml(yaml::Value::Null),
    }
}

pub(super) fn follow<'v>(
    state: &State<'v>,
    directive: &Directive,
    kinds: &[Argument],
    operands: &[Value<'v>],
    pos: Pos,
) -> Result<()> {
    let mut builders = state.builders.borrow_mut();
    let mut ended_text = yaml::Value::Null;
    match directive {
        Directive::BeginText => {
            builders.push(Builder::Text(Vec::new()));
            return Ok(());
        }
        Directive::EndTextAsKey | Directive::EndTextAsValue => {
            if let Some(Builder::Text(text)) = builders.pop_if(|it| matches!(it, Builder::Text(_)))
            {
                state.hold(text.len());
                ended_text = yaml::Value::from_bytes(&text);
            }
        }
        _ => {}
    }
    match (directive, builders.last_mut()) {
        (Directive::Text(piece), Some(Builder::Text(text))) => append(state, text, piece)?,
        (Directive::Print, Some(Builder::Text(text))) => match operands[0].kind() {
            Kind::Str(piece) => append(state, text, piece)?,
            _ => return Err(operands[0].mismatch("string").hint("convert it with str(...)")),
        },
        (Directive::Add { to, node, from, items, overrides }, Some(Builder::Yaml(tree))) => {
            let items = &from.items()[items.clone()];
            let open = tree.parent_of(*node, to)?;
            state.hold(size_of_val(items));
            if open.shape.collection != Collection::Map || open.items.items().is_empty() {
                open.items.items_mut().extend_from_slice(items);
            } else {
                items.iter().try_for_each(|item| open.add(state, item.clone(), *overrides))?;
            }
        }
        (Directive::Open { to, node, item, children, overrides }, Some(Builder::Yaml(tree))) => {
            let mut item = item.clone();
            item.annotations = state.store_annotations(mem::take(&mut tree.next_annotations));
            item.key = tree.next_key.take().unwrap_or(item.key);
            state.hold(size_of::<Item>());
            tree.parent_of(*node, to)?.add(state, item, *overrides)?;
            tree.open.extend(children.clone().map(|shape| Open { shape, items: Map::default() }));
        }
        (Directive::SetValue, Some(Builder::Yaml(tree))) => {
            if let Some(item) =
                tree.last_item().filter(|_| !matches!(operands[0].object(), Some(Object::Noop)))
            {
                set_value(state, item, operands[0], Fragments::Placed)?;
            }
        }
        (Directive::Annotate(name), Some(Builder::Yaml(tree))) => {
            let Arguments { positional, named } = Arguments::gather(state, kinds, operands)?;
            let positional = positional.into_vec();
            tree.next_annotations.push(Annotation { name: name.clone(), positional, named, pos });
        }
        (Directive::EndTextAsKey, Some(Builder::Yaml(tree))) => tree.next_key = Some(ended_text),
        (Directive::EndTextAsValue, Some(Builder::Yaml(tree))) => {
            tree.last_item().into_iter().for_each(|item| item.value = ended_text.clone());
        }
        _ => fail!("a block that opens within a templated string must close within it"),
    }
    Ok(())
}

fn append(state: &State<'_>, text: &mut Vec<u8>, piece: &[u8]) -> Result<()> {
    if text.capacity() - text.len() < piece.len() {
        state.reserve(2 * (text.len() + piece.len()))?;
    }
    text.extend_from_slice(piece);
    Ok(())
}

impl Tree<'_> {
    fn close(&mut self) {
        let value = self.open.pop().map(Open::into_value).unwrap_or_default();
        if let Some(item) = self.open.last_mut().and_then(Open::last_item) {
            item.value = value;
        }
    }

    fn last_item(&mut self) -> Option<&mut Item> {
        self.open.last_mut().filter(|_| !self.replaced)?.last_item()
    }

    /// The collection that takes `node`: the nearest around it in the file that is open. That is
    /// `written_in`, unless code skipped the start of that collection.
    fn parent_of(&mut self, node: u32, written_in: &Shape) -> Result<&mut Open> {
        self.replaced = false;
        if self.open.is_empty() {
            self.open.push(Open { shape: written_in.clone(), items: Map::default() });
        }
        while self.open.last().is_some_and(|open| !open.shape.nodes.contains(&node)) {
            self.close();
        }
        let misplaced = "check that each 'end' comes before the next line of lesser indentation";
        match self.open.last_mut() {
            Some(open) if open.shape.collection == written_in.collection => Ok(open),
            Some(_) => {
                Err(Error::new("this item's parent was left out of the output").hint(misplaced))
            }
            None => Err(Error::new("this item is outside the YAML that its function began with")
                .hint(misplaced)),
        }
    }
}

impl Open {
    fn last_item(&mut self) -> Option<&mut Item> {
        let last = self.items.items().len().checked_sub(1)?;
        Some(self.items.item_mut(last))
    }

    fn add(&mut self, state: &State<'_>, item: Item, overrides: bool) -> Result<()> {
        if self.shape.collection == Collection::Map
            && let Some(at) = self.items.position(&item.key)
        {
            let earlier = &self.items.items()[at];
            if !overrides
                && earlier.origin != Origin::Merged
                && state.annotations_of(&item).get(OVERRIDE).is_none()
            {
                let key = repr(state, super::to_starlark(state, &item.key, super::Maps::Dicts)?)?;
                return Err(Error::new(format!("the key {key} is given twice"))
                    .at(item.pos)
                    .note_at("first", "here", earlier.pos)
                    .hint(format!("to keep the later one, annotate it with #@{OVERRIDE}")));
            }
            self.items.items_mut().remove(at);
        }
        self.items.push(item);
        Ok(())
    }

    fn into_value(mut self) -> yaml::Value {
        match self.shape.collection {
            Collection::Map => yaml::Value::Map(Arc::new(self.items)),
            Collection::Array => yaml::Value::array(mem::take(self.items.items_mut())),
            Collection::Documents => {
                yaml::Value::Documents(Arc::new(mem::take(self.items.items_mut())))
            }
        }
    }
}

/// `template.replace`: puts a collection's items in the place of the item being built.
/// It is bound to whether keys may be overridden without an annotation.
pub(crate) fn replace<'v>(vm: &mut Vm<'v, '_>, args: Args<'v, '_>) -> Result<Value<'v>> {
    let [replacement] = args.exactly()?;
    let mut builders = vm.builders.borrow_mut();
    let Some(Builder::Yaml(tree)) = builders.last_mut() else {
        fail!("there is no YAML item here to replace");
    };
    let (Some(open), false) = (tree.open.last_mut(), mem::replace(&mut tree.replaced, true)) else {
        fail!("there is no YAML item here to replace");
    };
    let Some(placeholder) = open.items.pop() else {
        fail!("there is no YAML item here to replace")
    };
    let mut value = to_yaml(vm, replacement, placeholder.pos)?;
    let is_fragment = matches!(replacement.kind(), Kind::Fragment(_));
    match (open.shape.collection, &value) {
        (Collection::Documents, yaml::Value::Documents(_)) => {}
        (Collection::Documents, yaml::Value::Array(_)) if !is_fragment => {}
        (Collection::Map, yaml::Value::Map(_)) | (Collection::Array, yaml::Value::Array(_)) => {
            if !is_fragment {
                plain(&mut value);
            }
        }
        (Collection::Documents, _) => {
            fail!("expected value to be document set, but was {}", value.type_name())
        }
        (Collection::Map, _) => fail!("expected value to be map, but was {}", value.type_name()),
        (Collection::Array, _) => {
            fail!("expected value to be array, but was {}", value.type_name())
        }
    }
    vm.reserve(size_of_val(value.items()))?;
    vm.hold(size_of_val(value.items()));
    for item in value.items() {
        open.add(vm, item.clone(), !is_fragment || args.this.to_bool())?;
    }
    Ok(vm.object(Object::Noop))
}
