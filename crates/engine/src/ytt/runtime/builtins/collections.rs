//! The methods of lists, dicts and sets.

use std::cell::RefMut;

use crate::source::error::{Error, Result, fail};
use crate::ytt::runtime::compare::Key;
use crate::ytt::runtime::object::{Dict, List, Table};
use crate::ytt::runtime::state::{ELEMENT_BYTES, ENTRY_BYTES};
use crate::ytt::runtime::{
    Args, Functions, Inspect, Kind, State, Value, access, elements, equal, iterate, length,
};

pub(in crate::ytt::runtime) const LIST_METHODS: Functions = &[
    ("append", |vm, args| {
        let [element] = args.only()?;
        vm.hold(2 * ELEMENT_BYTES);
        change_list(vm, args, "append to")?.push(element);
        Ok(Value::new_none())
    }),
    ("clear", |vm, args| {
        args.only::<0>()?;
        change_list(vm, args, "clear")?.clear();
        Ok(Value::new_none())
    }),
    ("extend", |vm, args| {
        let more = elements(vm, args.only::<1>()?[0])?;
        vm.hold(2 * ELEMENT_BYTES * more.len());
        change_list(vm, args, "extend")?.extend(more);
        Ok(Value::new_none())
    }),
    ("index", |vm, args| {
        let ([wanted], [start, end]) = args.unpack()?;
        let list = list(args)?.content.borrow();
        let span = access::span(list.len(), start, end)?;
        let Some(at) = find(&list[span.clone()], wanted)? else { fail!("value not in list") };
        Ok(vm.int((span.start + at) as i64))
    }),
    ("insert", |vm, args| {
        let [index, element] = args.only()?;
        index.expect_small_int()?;
        let mut list = change_list(vm, args, "insert into")?;
        let at = access::span(list.len(), Some(index), None)?.start;
        vm.hold(2 * ELEMENT_BYTES);
        list.insert(at, element);
        Ok(Value::new_none())
    }),
    ("pop", |vm, args| {
        let ([], [index]) = args.unpack()?;
        let at = access::position(args.this, index.unwrap_or(vm.int(-1)))?;
        Ok(change_list(vm, args, "pop from")?.remove(at))
    }),
    ("remove", |vm, args| {
        let [wanted] = args.only()?;
        let Some(at) = find(&list(args)?.content.borrow(), wanted)? else {
            fail!("element not found")
        };
        change_list(vm, args, "remove from")?.remove(at);
        Ok(Value::new_none())
    }),
];

pub(in crate::ytt::runtime) const DICT_METHODS: Functions = &[
    ("clear", |vm, args| {
        args.only::<0>()?;
        change_dict(vm, args, "clear")?.clear();
        Ok(Value::new_none())
    }),
    ("get", |vm, args| {
        let ([key], [default]) = args.unpack()?;
        Ok(access::look_up(vm, args.this, key)?.or(default).unwrap_or_else(Value::new_none))
    }),
    ("items", |vm, args| listed(vm, args, |key, value| vm.tuple(&[key, value]))),
    ("keys", |vm, args| listed(vm, args, |key, _| key)),
    ("pop", |vm, args| {
        let ([key], [default]) = args.unpack()?;
        let key = Key::new(key)?;
        let removed = change_dict(vm, args, "delete from")?.shift_remove(&key);
        removed.or(default).ok_or_else(|| Error::new("missing key"))
    }),
    ("popitem", |vm, args| {
        args.only::<0>()?;
        let Some((key, value)) = change_dict(vm, args, "delete from")?.shift_remove_index(0) else {
            fail!("empty dict");
        };
        Ok(vm.tuple(&[key.value(), value]))
    }),
    ("setdefault", |vm, args| {
        let ([key], [default]) = args.unpack()?;
        if let Some(value) = access::look_up(vm, args.this, key)? {
            return Ok(value);
        }
        let default = default.unwrap_or_else(Value::new_none);
        access::set_index(vm, args.this, key, default).map(|()| default)
    }),
    ("update", |vm, args| {
        let updates = updates(vm, args)?;
        if !updates.is_empty() {
            vm.hold(ENTRY_BYTES * updates.len());
            change_dict(vm, args, "insert into")?.extend(updates);
        }
        Ok(Value::new_none())
    }),
    ("values", |vm, args| listed(vm, args, |_, value| value)),
];

pub(in crate::ytt::runtime) const SET_METHODS: Functions = &[("union", |vm, args| {
    let Kind::Set(set) = args.this.kind() else { return Err(args.this.mismatch("set")) };
    set_of(vm, set.clone(), elements(vm, args.only::<1>()?[0])?)
})];

fn list<'v>(args: Args<'v, '_>) -> Result<&'v List<'v>> {
    let Kind::List(list) = args.this.kind() else { return Err(args.this.mismatch("list")) };
    Ok(list)
}

fn dict<'v>(args: Args<'v, '_>) -> Result<&'v Dict<'v>> {
    let Kind::Dict(dict) = args.this.kind() else { return Err(args.this.mismatch("dict")) };
    Ok(dict)
}

fn change_list<'v>(
    state: &State<'v>,
    args: Args<'v, '_>,
    verb: &str,
) -> Result<RefMut<'v, Vec<Value<'v>>>> {
    state.change(args.this, list(args)?, verb)
}

fn change_dict<'v>(
    state: &State<'v>,
    args: Args<'v, '_>,
    verb: &str,
) -> Result<RefMut<'v, Table<'v>>> {
    state.change(args.this, dict(args)?, verb)
}

fn find<'v>(elements: &[Value<'v>], wanted: Value<'v>) -> Result<Option<usize>> {
    for (at, &element) in elements.iter().enumerate() {
        if equal(element, wanted)? {
            return Ok(Some(at));
        }
    }
    Ok(None)
}

fn listed<'v>(
    state: &State<'v>,
    args: Args<'v, '_>,
    element: impl Fn(Value<'v>, Value<'v>) -> Value<'v>,
) -> Result<Value<'v>> {
    args.only::<0>()?;
    let entries = dict(args)?.content.borrow();
    state.reserve(entries.len() * ENTRY_BYTES)?;
    Ok(state.list(entries.iter().map(|(key, &value)| element(key.value(), value)).collect()))
}

pub(super) fn set_of<'v>(
    state: &State<'v>,
    mut set: Table<'v>,
    more: Vec<Value<'v>>,
) -> Result<Value<'v>> {
    state.reserve(more.len() * ENTRY_BYTES)?;
    for element in more {
        state.tick()?;
        set.insert(Key::new(element)?, Value::new_none());
    }
    Ok(state.set(set))
}

/// The entries that the arguments of `dict` or `update` give.
pub(super) fn updates<'v>(state: &State<'v>, args: Args<'v, '_>) -> Result<Table<'v>> {
    let ([], [source]) = Args { named: &[], ..args }.unpack()?;
    let mut table = Table::default();
    if let Some(source) = source {
        state.reserve(length(source).unwrap_or(0).saturating_mul(ENTRY_BYTES))?;
        for (key, value) in
            iterate::entries(state, source)?.map_or_else(|| pairs(state, source), Ok)?
        {
            table.insert(Key::new(key)?, value);
        }
    }
    for (name, value) in args.named {
        table.insert(Key::new(state.shared_str(name))?, *value);
    }
    Ok(table)
}

fn pairs<'v>(state: &State<'v>, source: Value<'v>) -> Result<Vec<(Value<'v>, Value<'v>)>> {
    let pair = |(at, element)| match (length(element), elements(state, element).as_deref()) {
        (Some(2), Ok(&[key, value])) => Ok((key, value)),
        _ => fail!("element #{at} is not a pair of a key and a value"),
    };
    elements(state, source)?.into_iter().enumerate().map(pair).collect()
}
