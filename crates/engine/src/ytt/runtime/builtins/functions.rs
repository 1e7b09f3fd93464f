//! The global functions.

use super::{collections, numbers};
use crate::source::error::{Error, Result, fail};
use crate::ytt::lang::BinaryOp;
use crate::ytt::runtime::object::{Range, Table};
use crate::ytt::runtime::{
    Args, Functions, Inspect, Kind, Object, State, Value, Vm, access, attribute, compare, elements,
    iterate, length, repr, runes, write_str,
};

pub(in crate::ytt::runtime) const FUNCTIONS: Functions = &[
    ("all", |vm, args| has_truth(vm, args, false).map(|found| Value::new_bool(!found))),
    ("any", |vm, args| has_truth(vm, args, true).map(Value::new_bool)),
    ("bool", |_, args| {
        Ok(Value::new_bool(args.unpack::<0, 1>()?.1[0].is_some_and(Value::to_bool)))
    }),
    ("chr", |vm, args| match args.only::<1>()?[0].expect_small_int()? {
        code @ 0..=0x10ffff => Ok(
            vm.str(&char::from_u32(code as u32).unwrap_or(char::REPLACEMENT_CHARACTER).to_string())
        ),
        code => fail!("Unicode code point {code} out of range"),
    }),
    ("dict", |vm, args| Ok(vm.dict(collections::updates(vm, args)?))),
    ("dir", |vm, args| {
        let names = access::attribute_names(args.only::<1>()?[0]);
        Ok(vm.list(names.into_iter().map(|name| vm.str(name)).collect()))
    }),
    ("enumerate", |vm, args| {
        let ([iterable], [start]) = args.unpack()?;
        let numbers = start.map_or(Ok(0), Inspect::expect_small_int)?..;
        let pairs = numbers
            .zip(elements(vm, iterable)?)
            .map(|(at, it)| vm.tick().map(|()| vm.tuple(&[vm.int(at), it])));
        Ok(vm.list(pairs.collect::<Result<_>>()?))
    }),
    ("fail", |vm, args| Err(Error::new(message(vm, args)?))),
    ("float", numbers::float),
    ("getattr", |vm, args| {
        let ([owner, name], [default]) = args.unpack()?;
        let name = &String::from_utf8_lossy(name.expect_bytes()?);
        match attribute(vm, owner, name).or(default) {
            Some(value) => Ok(value),
            None => access::expect_member(owner, name).map(|member| member.value(vm)),
        }
    }),
    ("hasattr", |vm, args| {
        let [owner, name] = args.only()?;
        let name = String::from_utf8_lossy(name.expect_bytes()?);
        Ok(Value::new_bool(attribute(vm, owner, &name).is_some()))
    }),
    ("hash", |vm, args| {
        let characters = runes(args.only::<1>()?[0].expect_bytes()?);
        Ok(vm.int(
            characters
                .fold(0i32, |hash, (c, _)| hash.wrapping_mul(31).wrapping_add(c as i32))
                .into(),
        ))
    }),
    ("int", numbers::int),
    ("len", |vm, args| {
        let [value] = args.only()?;
        let Some(length) = length(value) else {
            fail!("value of type {} has no len", value.type_name())
        };
        Ok(vm.int(length as i64))
    }),
    ("list", |vm, args| Ok(vm.list(optional_elements(vm, args)?))),
    ("max", |vm, args| extreme(vm, args, BinaryOp::Greater)),
    ("min", |vm, args| extreme(vm, args, BinaryOp::Less)),
    ("ord", |vm, args| match runes(args.only::<1>()?[0].expect_bytes()?).collect::<Vec<_>>()[..] {
        [(c, _)] => Ok(vm.int(u32::from(c).into())),
        ref several => fail!("string encodes {} Unicode code points, want 1", several.len()),
    }),
    ("print", |vm, args| {
        vm.print(&message(vm, args)?);
        Ok(Value::new_none())
    }),
    ("range", |vm, args| {
        let ([first], [second, step]) = args.unpack()?;
        let [second, step] = [second, step].map(|it| it.map(Inspect::expect_small_int).transpose());
        let (first, step) = (first.expect_small_int()?, step?.unwrap_or(1));
        if step == 0 {
            fail!("step argument must not be zero");
        }
        let (start, stop) = second?.map_or((0, first), |stop| (first, stop));
        Ok(vm.object(Object::Range(Range { start, stop, step })))
    }),
    ("repr", |vm, args| Ok(vm.str(&repr(vm, args.only::<1>()?[0])?))),
    ("reversed", |vm, args| {
        Ok(vm.list(elements(vm, args.only::<1>()?[0])?.into_iter().rev().collect()))
    }),
    ("set", |vm, args| collections::set_of(vm, Table::default(), optional_elements(vm, args)?)),
    ("sorted", sorted),
    ("str", |vm, args| match args.only()? {
        [text] if matches!(text.kind(), Kind::Str(_)) => Ok(text),
        [other] => Ok(vm.str(&repr(vm, other)?)),
    }),
    ("tuple", |vm, args| Ok(vm.tuple(&optional_elements(vm, args)?))),
    ("type", |vm, args| Ok(vm.str(args.only::<1>()?[0].type_name()))),
    ("zip", zip),
];

fn optional_elements<'v>(state: &State<'v>, args: Args<'v, '_>) -> Result<Vec<Value<'v>>> {
    let ([], [iterable]) = args.unpack()?;
    iterable.map_or(Ok(Vec::new()), |iterable| elements(state, iterable))
}

fn has_truth<'v>(state: &State<'v>, args: Args<'v, '_>, truth: bool) -> Result<bool> {
    let (iterable, length) = iterate::iterable(args.only::<1>()?[0])?;
    for at in 0..length {
        state.tick()?;
        if iterate::element(state, iterable, at)?.is_some_and(|it| it.to_bool() == truth) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn message<'v>(state: &State<'v>, args: Args<'v, '_>) -> Result<String> {
    let [separator] = args.keywords(["sep"])?;
    let separator = separator.map_or(Ok(&b" "[..]), Inspect::expect_bytes)?;
    let mut out = Vec::new();
    for (at, &value) in args.positional.iter().enumerate() {
        out.extend_from_slice(if at == 0 { &[] } else { separator });
        write_str(state, value, &mut out)?;
    }
    Ok(String::from_utf8_lossy(&out).into_owned())
}

/// Each value after its key.
fn keyed<'v>(
    vm: &mut Vm<'v, '_>,
    values: Vec<Value<'v>>,
    key: Option<Value<'v>>,
) -> Result<Vec<[Value<'v>; 2]>> {
    let key = key.map(Inspect::expect_callable).transpose()?;
    values
        .into_iter()
        .map(|value| Ok([key.map_or(Ok(value), |key| vm.call(key, &[value]))?, value]))
        .collect()
}

fn extreme<'v>(vm: &mut Vm<'v, '_>, args: Args<'v, '_>, beats: BinaryOp) -> Result<Value<'v>> {
    let [key] = args.keywords(["key"])?;
    let values = match args.positional {
        &[iterable] => elements(vm, iterable)?,
        several => several.to_vec(),
    };
    let mut candidates = keyed(vm, values, key)?.into_iter();
    let Some(first) = candidates.next() else { fail!("argument is an empty sequence") };
    let [_, best] = candidates.try_fold(first, |best, next| -> Result<_> {
        Ok(if compare(beats, next[0], best[0])? { next } else { best })
    })?;
    Ok(best)
}

fn sorted<'v>(vm: &mut Vm<'v, '_>, args: Args<'v, '_>) -> Result<Value<'v>> {
    let (iterable, [_, key, reverse]) = args.either(["iterable", "key", "reverse"])?;
    let reverse = reverse.map_or(Ok(false), Inspect::expect_bool)?;
    let values = elements(vm, iterable)?;
    let mut entries = keyed(vm, values, key)?;
    merge_sort(&mut entries, &|a, b| {
        vm.tick()?;
        let (a, b) = if reverse { (b, a) } else { (a, b) };
        compare(BinaryOp::Less, a[0], b[0])
    })?;
    Ok(vm.list(entries.into_iter().map(|[_, value]| value).collect()))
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

fn zip<'v>(vm: &mut Vm<'v, '_>, args: Args<'v, '_>) -> Result<Value<'v>> {
    args.keywords([])?;
    let columns: Vec<_> =
        args.positional.iter().map(|&it| iterate::iterable(it)).collect::<Result<_>>()?;
    let rows = (0..columns.iter().map(|column| column.1).min().unwrap_or(0)).map(|at| {
        vm.tick()?;
        let row =
            columns.iter().filter_map(|column| iterate::element(vm, column.0, at).transpose());
        Ok(vm.tuple(&row.collect::<Result<Vec<_>>>()?))
    });
    Ok(vm.list(rows.collect::<Result<_>>()?))
}
