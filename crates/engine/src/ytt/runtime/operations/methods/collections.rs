//! The methods of lists, dicts and sets.

use std::rc::Rc;

use crate::diagnostics::source::error::{Error, Result, fail};
use crate::ytt::runtime::operations::index;
use crate::ytt::runtime::operations::iterate::{elements, entries};
use crate::ytt::runtime::values::{
    Args, Dict, ENTRY_BYTES, Functions, Key, List, State, Table, Value, equal,
};

pub(in crate::ytt::runtime) const LIST_METHODS: Functions = &[
    ("append", |vm, args| {
        let [element] = args.only()?;
        vm.change(list(args)?, "append to", |list| list.push(element.clone())).map(none)
    }),
    ("clear", |vm, args| {
        args.only::<0>()?;
        vm.change(list(args)?, "clear", std::mem::take).map(none)
    }),
    ("extend", |vm, args| {
        let more = elements(vm, args.only::<1>()?[0])?;
        vm.change(list(args)?, "extend", |list| list.extend(more)).map(none)
    }),
    ("index", |_, args| {
        let ([wanted], [start, end]) = args.unpack()?;
        let list = list(args)?.borrow();
        let span = index::span(list.len(), start, end)?;
        let Some(at) = find(&list[span.clone()], wanted)? else { fail!("value not in list") };
        Ok(Value::Int((span.start + at) as i64))
    }),
    ("insert", |vm, args| {
        let [index, element] = args.only()?;
        index.expect_small_int()?;
        let at = index::span(list(args)?.borrow().len(), Some(index), None)?.start;
        vm.change(list(args)?, "insert into", |list| list.insert(at, element.clone())).map(none)
    }),
    ("pop", |vm, args| {
        let ([], [index]) = args.unpack()?;
        let at = index::position(args.this, index.unwrap_or(&Value::Int(-1)))?;
        vm.change(list(args)?, "pop from", |list| list.remove(at))
    }),
    ("remove", |vm, args| {
        let [wanted] = args.only()?;
        let Some(at) = find(&list(args)?.borrow(), wanted)? else { fail!("element not found") };
        vm.change(list(args)?, "remove from", |list| list.remove(at)).map(none)
    }),
];

pub(in crate::ytt::runtime) const DICT_METHODS: Functions = &[
    ("clear", |vm, args| {
        args.only::<0>()?;
        vm.change(dict(args)?, "clear", std::mem::take).map(none)
    }),
    ("get", |vm, args| {
        let ([key], [default]) = args.unpack()?;
        Ok(index::look_up(vm, args.this, key)?.or_else(|| default.cloned()).unwrap_or_default())
    }),
    ("items", |vm, args| listed(vm, args, |key, value| Value::tuple([key.clone(), value.clone()]))),
    ("keys", |vm, args| listed(vm, args, |key, _| key.clone())),
    ("pop", |vm, args| {
        let ([key], [default]) = args.unpack()?;
        let key = Key::new(key.clone())?;
        let removed = vm.change(dict(args)?, "delete from", |dict| dict.remove(&key))?;
        removed.or_else(|| default.cloned()).ok_or_else(|| Error::new("missing key"))
    }),
    ("popitem", |vm, args| {
        args.only::<0>()?;
        let first = vm.change(dict(args)?, "delete from", |dict| {
            let key = dict.keys().next()?.clone();
            Some(Value::tuple([key.value().clone(), dict.remove(&key)?]))
        })?;
        first.ok_or_else(|| Error::new("empty dict"))
    }),
    ("setdefault", |vm, args| {
        let ([key], [default]) = args.unpack()?;
        if let Some(value) = index::look_up(vm, args.this, key)? {
            return Ok(value);
        }
        let default = default.cloned().unwrap_or_default();
        index::set_index(vm, args.this, key, default.clone()).map(|()| default)
    }),
    ("update", |vm, args| {
        let updates = updates(vm, args)?;
        if !updates.is_empty() {
            vm.change(dict(args)?, "insert into", |dict| dict.extend(updates.into_entries()))?;
        }
        Ok(Value::None)
    }),
    ("values", |vm, args| listed(vm, args, |_, value| value.clone())),
];

pub(in crate::ytt::runtime) const SET_METHODS: Functions = &[("union", |vm, args| {
    let Value::Set(set) = args.this else { return Err(args.this.mismatch("set")) };
    set_of(vm, Table::clone(set), elements(vm, args.only::<1>()?[0])?)
})];

fn none<T>(_: T) -> Value {
    Value::None
}

fn list(args: Args<'_>) -> Result<&Rc<List>> {
    let Value::List(list) = args.this else { return Err(args.this.mismatch("list")) };
    Ok(list)
}

fn dict(args: Args<'_>) -> Result<&Rc<Dict>> {
    let Value::Dict(dict) = args.this else { return Err(args.this.mismatch("dict")) };
    Ok(dict)
}

fn find(elements: &[Value], wanted: &Value) -> Result<Option<usize>> {
    for (at, element) in elements.iter().enumerate() {
        if equal(element, wanted)? {
            return Ok(Some(at));
        }
    }
    Ok(None)
}

/// A list with an element for each key and value of the dict.
fn listed(state: &State, args: Args, element: impl Fn(&Value, &Value) -> Value) -> Result<Value> {
    args.only::<0>()?;
    let entries = dict(args)?.borrow();
    state.reserve(entries.len() * ENTRY_BYTES)?;
    let mut elements = Vec::with_capacity(entries.len());
    elements.extend(entries.iter().map(|(key, value)| element(key.value(), value)));
    Ok(Value::list(elements))
}

pub(in crate::ytt::runtime) fn set_of(
    state: &State,
    mut set: Table,
    more: Vec<Value>,
) -> Result<Value> {
    state.reserve(more.len() * ENTRY_BYTES)?;
    for element in more {
        state.tick()?;
        set.insert(Key::new(element)?, Value::None);
    }
    Ok(Value::set(set))
}

/// The entries that the arguments of `dict` or `update` give.
pub(in crate::ytt::runtime) fn updates(state: &State, args: Args) -> Result<Table> {
    let ([], [source]) = Args { named: &[], ..args }.unpack()?;
    let mut table = Table::default();
    if let Some(source) = source {
        state.reserve(source.length().unwrap_or(0).saturating_mul(ENTRY_BYTES))?;
        for (key, value) in entries(state, source)?.map_or_else(|| pairs(state, source), Ok)? {
            table.insert(Key::new(key)?, value);
        }
    }
    for (name, value) in args.named {
        table.insert(Key::new(Value::shared_str(name))?, value.clone());
    }
    Ok(table)
}

fn pairs(state: &State, source: &Value) -> Result<Vec<(Value, Value)>> {
    let pair = |(at, element): (usize, &Value)| {
        let pair = (element.length() == Some(2)).then(|| elements(state, element).ok()).flatten();
        match pair.map(<[Value; 2]>::try_from) {
            Some(Ok([key, value])) => Ok((key, value)),
            _ => fail!("element #{at} is not a pair of a key and a value"),
        }
    };
    elements(state, source)?.iter().enumerate().map(pair).collect()
}
