//! `@ytt:struct` and `@ytt:module`.

use crate::source::Pos;
use crate::source::error::{Result, fail};
use crate::ytt::runtime::{
    Args, Builtin, Functions, Inspect, Kind, Maps, State, Value, Vm, to_starlark, to_yaml,
};

pub(super) const STRUCT: Functions = &[
    ("make", |vm, args| {
        if !args.positional.is_empty() {
            fail!("a struct is made of keyword arguments only");
        }
        Ok(vm.structure("struct", args.named.iter().cloned()))
    }),
    ("make_and_bind", |vm, args| {
        let [data] = args.exactly()?;
        let fields = args.named.iter().map(|(name, value)| {
            (name.clone(), if value.is_callable() { bind(vm, &[*value, data]) } else { *value })
        });
        Ok(vm.structure("struct", fields))
    }),
    ("bind", |vm, args| match args.positional {
        [_, _, ..] => Ok(bind(vm, args.positional)),
        _ => fail!("expected at least two arguments"),
    }),
    ("encode", |vm, args| convert(vm, args, Maps::Structs)),
    ("decode", |vm, args| convert(vm, args, Maps::Dicts)),
];

pub(super) const MODULE: Functions = &[("make", |vm, args| {
    let [name] = args.exactly()?;
    name.expect_bytes()?;
    Ok(vm.module("", &[], name, vm.structure("struct", args.named.iter().cloned())))
})];

fn convert<'v>(state: &State<'v>, args: Args<'v, '_>, maps: Maps) -> Result<Value<'v>> {
    to_starlark(state, &to_yaml(state, args.exactly::<1>()?[0], Pos::default())?, maps)
}

/// `parts` are a function and its first arguments.
fn bind<'v>(state: &State<'v>, parts: &[Value<'v>]) -> Value<'v> {
    state.builtin(Builtin {
        owner: "struct",
        name: "bind_result",
        run: call_bound,
        this: state.tuple(parts),
    })
}

fn call_bound<'v>(vm: &mut Vm<'v, '_>, args: Args<'v, '_>) -> Result<Value<'v>> {
    let Kind::Tuple([function, first @ ..]) = args.this.kind() else {
        return Err(args.this.mismatch("a function"));
    };
    vm.call_named(*function, &[first, args.positional].concat(), args.named)
}
