//! `@ytt:struct` and `@ytt:module`.

use crate::diagnostics::source::Pos;
use crate::diagnostics::source::error::{Result, fail};
use crate::ytt::runtime::{Args, Functions, Maps, State, Value, Vm, to_starlark, to_yaml};

pub(super) const STRUCT: Functions = &[
    ("make", |_, args| {
        if !args.positional.is_empty() {
            fail!("a struct is made of keyword arguments only");
        }
        Ok(Value::structure("struct", args.named.iter().cloned()))
    }),
    ("make_and_bind", |_, args| {
        let [data] = args.exactly()?;
        let fields = args.named.iter().map(|(name, value)| {
            (
                name.clone(),
                if value.is_callable() {
                    bind(&[value.clone(), data.clone()])
                } else {
                    value.clone()
                },
            )
        });
        Ok(Value::structure("struct", fields))
    }),
    ("bind", |_, args| match args.positional {
        [_, _, ..] => Ok(bind(args.positional)),
        _ => fail!("expected at least two arguments"),
    }),
    ("encode", |vm, args| convert(vm, args, Maps::Structs)),
    ("decode", |vm, args| convert(vm, args, Maps::Dicts)),
];

pub(super) const MODULE: Functions = &[("make", |_, args| {
    let [name] = args.exactly()?;
    name.expect_bytes()?;
    Ok(Value::module("", &[], name.clone(), Value::structure("struct", args.named.iter().cloned())))
})];

fn convert(state: &State, args: Args, maps: Maps) -> Result<Value> {
    to_starlark(state, &to_yaml(state, args.exactly::<1>()?[0], Pos::default())?, maps)
}

/// `parts` are a function and its first arguments.
fn bind(parts: &[Value]) -> Value {
    Value::builtin("struct", "bind_result", call_bound, Value::tuple(parts))
}

fn call_bound(vm: &mut Vm, args: Args) -> Result<Value> {
    let Some([function, first @ ..]) = args.this.as_tuple() else {
        return Err(args.this.mismatch("a function"));
    };
    vm.call_named(function, &[first, args.positional].concat(), args.named)
}
