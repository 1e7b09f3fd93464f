//! `@ytt:assert`

use super::encodings::encode_yaml;
use crate::source::error::{Result, fail};
use crate::ytt::runtime::{Args, Functions, Inspect, Value, Vm};
use crate::ytt::schema::Assertion;

pub(super) const FUNCTIONS: Functions = &[
    ("fail", |_, args| {
        fail!("fail: {}", String::from_utf8_lossy(args.only::<1>()?[0].expect_bytes()?))
    }),
    ("equals", equals),
    ("try_to", |vm, args| {
        let [function] = args.only()?;
        if !function.is_callable() {
            fail!("expected argument to be a function, but was {}", function.type_name());
        }
        let result = match vm.call(function, &[]) {
            Ok(value) => [value, Value::new_none()],
            Err(error) if error.exceeded().is_some() => return Err(error),
            Err(error) => [Value::new_none(), vm.str(error.message())],
        };
        Ok(vm.tuple(&result))
    }),
    ("min", |vm, args| Assertion::Min.object(vm, args.only::<1>()?[0])),
    ("max", |vm, args| Assertion::Max.object(vm, args.only::<1>()?[0])),
    ("min_len", |vm, args| Assertion::MinLen.object(vm, args.only::<1>()?[0])),
    ("max_len", |vm, args| Assertion::MaxLen.object(vm, args.only::<1>()?[0])),
    ("not_null", |vm, args| {
        let yes = Value::new_bool(true);
        let ([], [Some(value)]) = args.unpack()? else { return Assertion::NotNull.object(vm, yes) };
        Assertion::NotNull
            .check(vm, yes, value)
            .map(|()| yes)
            .map_err(|error| error.context("fail"))
    }),
    ("one_not_null", |vm, args| {
        let [keys] =
            if args.positional.is_empty() { [Value::new_bool(true)] } else { args.only()? };
        Assertion::OneNotNull.object(vm, keys)
    }),
    ("one_of", |vm, args| match *args.positional {
        [] => fail!("got 0 arguments, want at least 1"),
        [choices] => Assertion::OneOf.object(vm, choices),
        _ => Assertion::OneOf.object(vm, vm.tuple(args.positional)),
    }),
];

fn equals<'v>(vm: &mut Vm<'v, '_>, args: Args<'v, '_>) -> Result<Value<'v>> {
    let [expected, actual] = args.only()?;
    let [wanted, found] = [encode_yaml(vm, expected)?, encode_yaml(vm, actual)?];
    if wanted != found {
        let [wanted, found] = [&wanted, &found].map(|text| String::from_utf8_lossy(text));
        let [expected, actual] = [expected, actual].map(Inspect::type_name);
        fail!("Not equal:\n(expected type: {expected})\n{wanted}\n\n(was type: {actual})\n{found}");
    }
    Ok(Value::new_none())
}
