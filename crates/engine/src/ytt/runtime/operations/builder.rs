//! Builds a template's output by following its directives.

use std::mem;

use super::arguments::Arguments;
use super::from_yaml::{Maps, to_starlark};
use super::repr::repr;
use super::to_yaml::{Conversion, plain, set_value, to_measured_yaml};
use crate::diagnostics::source::Pos;
use crate::diagnostics::source::error::{Error, Result, fail};
use crate::yaml::{self, Item, Origin};
use crate::ytt::lang::{Collection, Directive};
use crate::ytt::runtime::values::{
    Annotation, Args, Charge, OpenCollection, PartialOutput, PartialYaml, State, Value, Vm,
};

const OVERRIDE: &str = "yaml/map-key-override";

/// What a file or a function built.
pub(crate) enum Built {
    Text(Vec<u8>),
    /// Null if it is empty.
    Yaml(yaml::Value),
}

/// Takes what the running function or file has built, and moves its memory to `charge`.
pub(in crate::ytt::runtime) fn finish(state: &State, charge: &Charge) -> Built {
    match state.outputs.borrow_mut().last_mut() {
        Some(PartialOutput::Text(text)) => {
            charge.add(text.len());
            Built::Text(mem::take(text))
        }
        Some(PartialOutput::Yaml(tree)) => {
            charge.absorb(&tree.charge);
            Built::Yaml(tree.finish())
        }
        _ => Built::Yaml(yaml::Value::Null),
    }
}

/// Like [`finish`], for the result of a function.
pub(in crate::ytt::runtime) fn finish_as_value(state: &State) -> Value {
    let charge = Charge::default();
    match finish(state, &charge) {
        Built::Text(text) => Value::owned_string(text),
        Built::Yaml(tree) => Value::charged_fragment(tree, charge),
    }
}

pub(in crate::ytt::runtime) fn follow(
    state: &State,
    directive: &Directive,
    arguments: &mut Arguments,
    pos: Pos,
) -> Result<()> {
    let mut outputs = state.outputs.borrow_mut();
    let mut ended_text = Vec::new();
    match directive {
        Directive::Refuse(message) => fail!("{message}"),
        Directive::BeginText => {
            outputs.push(PartialOutput::Text(Vec::new()));
            return Ok(());
        }
        Directive::EndTextAsKey | Directive::EndTextAsValue => {
            let is_text = |output: &mut _| matches!(output, PartialOutput::Text(_));
            if let Some(PartialOutput::Text(text)) = outputs.pop_if(is_text) {
                ended_text = text;
            }
        }
        _ => {}
    }
    match (directive, outputs.last_mut()) {
        (Directive::Text(piece), Some(PartialOutput::Text(text))) => append(state, text, piece)?,
        (Directive::Print, Some(PartialOutput::Text(text))) => match &arguments.positional[0] {
            Value::Str(piece) => append(state, text, piece)?,
            other => return Err(other.mismatch("string").hint("convert it with str(...)")),
        },
        (Directive::Add { to, node, from, items, overrides }, Some(PartialOutput::Yaml(tree))) => {
            let items = &from.items()[items.clone()];
            tree.charge.add(size_of_val(items));
            let open = tree.parent_of(*node, to)?;
            items.iter().try_for_each(|item| add(state, open, item.clone(), *overrides))?;
        }
        (
            Directive::Open { to, node, item, children, overrides },
            Some(PartialOutput::Yaml(tree)),
        ) => {
            let mut item = item.clone();
            item.annotations = state.store_annotations(mem::take(&mut tree.next_annotations));
            item.key = tree.next_key.take().unwrap_or(item.key);
            tree.charge.add(size_of::<Item>());
            add(state, tree.parent_of(*node, to)?, item, *overrides)?;
            tree.open.extend(children.clone().map(OpenCollection::new));
        }
        (Directive::SetValue, Some(PartialOutput::Yaml(tree))) => {
            let value = &arguments.positional[0];
            if let (Some((item, charge)), false) = (last_item(tree), matches!(value, Value::Noop)) {
                set_value(state, item, value, Conversion::Placed(charge))?;
            }
        }
        (Directive::Anchor(name), Some(PartialOutput::Yaml(tree))) => {
            match last_item(tree).map(|(item, _)| item.clone()) {
                Some(item) => tree.anchors.insert(name.clone(), item),
                None => tree.anchors.remove(name),
            };
        }
        (Directive::Alias(name), Some(PartialOutput::Yaml(tree))) => {
            let Some(anchor) = tree.anchors.get(name).cloned() else {
                let error = Error::new(format!("the anchor &{name} has computed no value here"));
                return Err(error.hint("use a function or a variable instead"));
            };
            if let Some((item, _)) = last_item(tree) {
                item.value = anchor.value;
                if anchor.origin == Origin::Computed {
                    item.origin = anchor.origin;
                }
            }
        }
        (Directive::Annotate(name), Some(PartialOutput::Yaml(tree))) => {
            let Arguments { positional, named } = mem::take(arguments);
            let positional = positional.into_vec();
            tree.next_annotations.push(Annotation { name: name.clone(), positional, named, pos });
        }
        (Directive::EndTextAsKey, Some(PartialOutput::Yaml(tree))) => {
            tree.charge.add(ended_text.len());
            tree.next_key = Some(yaml::Value::from_bytes(&ended_text));
        }
        (Directive::EndTextAsValue, Some(PartialOutput::Yaml(tree))) => {
            if let Some((item, charge)) = last_item(tree) {
                charge.add(ended_text.len());
                item.value = yaml::Value::from_bytes(&ended_text);
            }
        }
        _ => fail!("a block that opens within a templated string must close within it"),
    }
    Ok(())
}

fn append(state: &State, text: &mut Vec<u8>, piece: &[u8]) -> Result<()> {
    if text.capacity() - text.len() < piece.len() {
        state.reserve(2 * (text.len() + piece.len()))?;
    }
    text.extend_from_slice(piece);
    state.check_text(text)
}

/// The item that was added last, unless it has been replaced, and the charge for its tree.
fn last_item(tree: &mut PartialYaml) -> Option<(&mut Item, &Charge)> {
    Some((tree.open.last_mut().filter(|_| !tree.replaced)?.last_item()?, &tree.charge))
}

fn add(state: &State, to: &mut OpenCollection, item: Item, overrides: bool) -> Result<()> {
    if to.written.collection == Collection::Map
        && let Some(at) = to.items.position(&item.key)
    {
        let earlier = &to.items.items()[at];
        if !overrides
            && earlier.origin != Origin::Merged
            && state.annotations_of(&item).get(OVERRIDE).is_none()
        {
            let key = repr(state, &to_starlark(state, &item.key, Maps::Dicts)?)?;
            return Err(Error::new(format!("the key {key} is given twice"))
                .at(item.pos)
                .note_at("first", "here", earlier.pos)
                .hint(format!("to keep the later one, annotate it with #@{OVERRIDE}")));
        }
        to.items.items_mut().remove(at);
    }
    to.items.push(item);
    Ok(())
}

/// `template.replace`: puts a collection's items in the place of the item being built.
/// Its `this` says whether keys may be overridden without an annotation.
pub(crate) fn replace(vm: &mut Vm, args: Args) -> Result<Value> {
    let [replacement] = args.exactly()?;
    let nothing = || Error::new("there is no YAML item here to replace");
    let mut outputs = vm.outputs.borrow_mut();
    let Some(PartialOutput::Yaml(tree)) = outputs.last_mut() else { return Err(nothing()) };
    let (Some(open), false) = (tree.open.last_mut(), mem::replace(&mut tree.replaced, true)) else {
        return Err(nothing());
    };
    let placeholder = open.items.pop().ok_or_else(nothing)?;
    let conversion = Conversion::Kept(&tree.charge);
    let (mut value, _) = to_measured_yaml(vm, replacement, placeholder.pos, conversion)?;
    let is_fragment = matches!(replacement, Value::Fragment(_));
    match (open.written.collection, &value) {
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
    tree.charge.add(size_of_val(value.items()));
    for item in value.items() {
        add(vm, open, item.clone(), !is_fragment || args.this.to_bool())?;
    }
    Ok(Value::Noop)
}
