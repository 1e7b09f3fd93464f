//! The global functions.

use std::rc::Rc;

use super::attributes::{Member, attribute, attribute_names, expect_member};
use super::iterate::{Iteration, elements};
use super::methods::collections;
use super::numbers;
use super::repr::{repr, write_str};
use super::unicode::runes;
use crate::diagnostics::source::error::{Error, Result, fail};
use crate::ytt::lang::BinaryOp;
use crate::ytt::runtime::values::{
    Args, Builtin, Functions, Range, State, Table, VALUE_BYTES, Value, Vm, compare,
};

pub(in crate::ytt::runtime) const FUNCTIONS: Functions = &[
    ("all", |vm, args| has_truth(vm, args, false).map(|found| Value::Bool(!found))),
    ("any", |vm, args| has_truth(vm, args, true).map(Value::Bool)),
    ("bool", |_, args| Ok(Value::Bool(args.unpack::<0, 1>()?.1[0].is_some_and(Value::to_bool)))),
    ("chr", |_, args| match args.only::<1>()?[0].expect_small_int()? {
        code @ 0..=0x10ffff => Ok(Value::str(
            &char::from_u32(code as u32).unwrap_or(char::REPLACEMENT_CHARACTER).to_string(),
        )),
        code => fail!("Unicode code point {code} out of range"),
    }),
    ("dict", |vm, args| Ok(Value::dict(collections::updates(vm, args)?))),
    ("dir", |_, args| {
        let names = attribute_names(args.only::<1>()?[0]);
        Ok(Value::list(names.into_iter().map(Value::str).collect()))
    }),
    ("enumerate", |vm, args| {
        let ([iterable], [start]) = args.unpack()?;
        let numbers = start.map_or(Ok(0), Value::expect_small_int)?..;
        let pairs = numbers
            .zip(elements(vm, iterable)?)
            .map(|(at, it)| vm.tick().map(|()| Value::tuple([Value::Int(at), it])));
        Ok(Value::list(pairs.collect::<Result<_>>()?))
    }),
    ("fail", |vm, args| Err(Error::new(message(vm, args)?))),
    ("float", numbers::float),
    ("getattr", |_, args| {
        let ([owner, name], [default]) = args.unpack()?;
        let name = &String::from_utf8_lossy(name.expect_bytes()?);
        match attribute(owner, name).or(default.cloned()) {
            Some(value) => Ok(value),
            None => expect_member(owner, name).map(Member::into_value),
        }
    }),
    ("hasattr", |_, args| {
        let [owner, name] = args.only()?;
        let name = String::from_utf8_lossy(name.expect_bytes()?);
        Ok(Value::Bool(attribute(owner, &name).is_some()))
    }),
    ("hash", |_, args| {
        let characters = runes(args.only::<1>()?[0].expect_bytes()?);
        Ok(Value::Int(
            characters
                .fold(0i32, |hash, (c, _)| hash.wrapping_mul(31).wrapping_add(c as i32))
                .into(),
        ))
    }),
    ("int", numbers::int),
    ("len", |_, args| {
        let [value] = args.only()?;
        let Some(length) = value.length() else {
            fail!("value of type {} has no len", value.type_name())
        };
        Ok(Value::Int(length as i64))
    }),
    ("list", |vm, args| Ok(Value::list(optional_elements(vm, args)?))),
    ("max", |vm, args| extreme(vm, args, BinaryOp::Greater)),
    ("min", |vm, args| extreme(vm, args, BinaryOp::Less)),
    ("ord", |_, args| match runes(args.only::<1>()?[0].expect_bytes()?).collect::<Vec<_>>()[..] {
        [(c, _)] => Ok(Value::Int(u32::from(c).into())),
        ref several => fail!("string encodes {} Unicode code points, want 1", several.len()),
    }),
    ("print", |vm, args| {
        vm.print(&message(vm, args)?);
        Ok(Value::None)
    }),
    ("range", |_, args| {
        let ([first], [second, step]) = args.unpack()?;
        let [second, step] = [second, step].map(|it| it.map(Value::expect_small_int).transpose());
        let (first, step) = (first.expect_small_int()?, step?.unwrap_or(1));
        if step == 0 {
            fail!("step argument must not be zero");
        }
        let (start, stop) = second?.map_or((0, first), |stop| (first, stop));
        Ok(Value::Range(Rc::new(Range { start, stop, step })))
    }),
    ("repr", |vm, args| Ok(Value::owned_string(repr(vm, args.only::<1>()?[0])?))),
    ("reversed", |vm, args| {
        Ok(Value::list(elements(vm, args.only::<1>()?[0])?.into_iter().rev().collect()))
    }),
    ("set", |vm, args| collections::set_of(vm, Table::default(), optional_elements(vm, args)?)),
    ("sorted", sorted),
    ("str", |vm, args| match args.only()? {
        [text] if matches!(text, Value::Str(_)) => Ok(text.clone()),
        [Value::Int(number)] => Ok(Value::str(itoa::Buffer::new().format(*number))),
        [other] => Ok(Value::owned_string(repr(vm, other)?)),
    }),
    ("tuple", |vm, args| Ok(Value::tuple(optional_elements(vm, args)?))),
    ("type", |_, args| Ok(Value::str(args.only::<1>()?[0].type_name()))),
    ("zip", zip),
];

/// The global function with this index in [`FUNCTIONS`].
pub(in crate::ytt::runtime) fn function(number: usize) -> Builtin {
    let (name, run) = FUNCTIONS[number];
    Builtin { owner: "", name, run, this: Value::None }
}

fn optional_elements(state: &State, args: Args) -> Result<Vec<Value>> {
    let ([], [iterable]) = args.unpack()?;
    iterable.map_or(Ok(Vec::new()), |iterable| elements(state, iterable))
}

/// Whether any element of the argument has that truth value.
fn has_truth(state: &State, args: Args, truth: bool) -> Result<bool> {
    let mut iteration = Iteration::new(args.only::<1>()?[0])?;
    while let Some(element) = iteration.next(state)? {
        if element.to_bool() == truth {
            return Ok(true);
        }
    }
    Ok(false)
}

fn message(state: &State, args: Args) -> Result<String> {
    let [separator] = args.keywords(["sep"])?;
    let separator = separator.map_or(Ok(&b" "[..]), Value::expect_bytes)?;
    let mut out = Vec::new();
    for (at, value) in args.positional.iter().enumerate() {
        out.extend_from_slice(if at == 0 { &[] } else { separator });
        write_str(state, value, &mut out)?;
    }
    Ok(String::from_utf8_lossy(&out).into_owned())
}

/// What `values` are compared by, if that is not themselves.
fn sort_keys(vm: &mut Vm, values: &[Value], key: Option<&Value>) -> Result<Option<Vec<Value>>> {
    let Some(key) = key.map(Value::expect_callable).transpose()? else { return Ok(None) };
    vm.reserve(size_of_val(values))?;
    values.chunks(1).map(|value| vm.call(key, value)).collect::<Result<_>>().map(Some)
}

fn extreme(vm: &mut Vm, args: Args, beats: BinaryOp) -> Result<Value> {
    let [key] = args.keywords(["key"])?;
    let mut values = match args.positional {
        [iterable] => elements(vm, iterable)?,
        several => several.to_vec(),
    };
    let keys = sort_keys(vm, &values, key)?;
    let keys = keys.as_ref().unwrap_or(&values);
    if keys.is_empty() {
        fail!("argument is an empty sequence");
    }
    let best = (1..keys.len()).try_fold(0, |best, next| -> Result<_> {
        Ok(if compare(beats, &keys[next], &keys[best])? { next } else { best })
    })?;
    Ok(values.swap_remove(best))
}

fn sorted(vm: &mut Vm, args: Args) -> Result<Value> {
    let (iterable, [_, key, reverse]) = args.either(["iterable", "key", "reverse"])?;
    let reverse = reverse.map_or(Ok(false), Value::expect_bool)?;
    let mut values = elements(vm, iterable)?;
    let keys = sort_keys(vm, &values, key)?;
    let keys = keys.as_ref().unwrap_or(&values);
    let mut order: Vec<usize> = (0..keys.len()).collect();
    merge_sort(&mut order, &|&a, &b| {
        vm.tick()?;
        let (a, b) = if reverse { (b, a) } else { (a, b) };
        compare(BinaryOp::Less, &keys[a], &keys[b])
    })?;
    Ok(Value::list(order.into_iter().map(|at| std::mem::take(&mut values[at])).collect()))
}

/// A stable sort by an order that may fail or, with NaNs, not be total: the standard library's
/// panics on that. Short runs are sorted by insertion, as in Go, which gives NaNs the same places.
fn merge_sort<T: Copy>(entries: &mut [T], less: &impl Fn(&T, &T) -> Result<bool>) -> Result<()> {
    if entries.len() <= 20 {
        for end in 1..entries.len() {
            let mut at = end;
            while at > 0 && less(&entries[at], &entries[at - 1])? {
                entries.swap(at, at - 1);
                at -= 1;
            }
        }
        return Ok(());
    }
    let (left, right) = entries.split_at_mut(entries.len() / 2);
    merge_sort(left, less)?;
    merge_sort(right, less)?;
    let (mut to, mut from) = (0, left.len());
    let left = left.to_vec();
    for entry in left {
        while from < entries.len() && less(&entries[from], &entry)? {
            entries[to] = entries[from];
            (to, from) = (to + 1, from + 1);
        }
        entries[to] = entry;
        to += 1;
    }
    Ok(())
}

fn zip(vm: &mut Vm, args: Args) -> Result<Value> {
    args.keywords([])?;
    let mut columns: Vec<_> = args.positional.iter().map(Iteration::new).collect::<Result<_>>()?;
    let length = columns.iter().map(Iteration::length).min().unwrap_or(0);
    vm.reserve(length.saturating_mul(VALUE_BYTES))?;
    let rows = (0..length).map(|_| {
        let row = columns.iter_mut().filter_map(|column| column.next(vm).transpose());
        Ok(Value::tuple(row.collect::<Result<Vec<_>>>()?))
    });
    Ok(Value::list(rows.collect::<Result<_>>()?))
}
