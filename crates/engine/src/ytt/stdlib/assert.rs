//! `@ytt:assert`

use super::encodings::encode_yaml;
use crate::diagnostics::source::error::{Result, fail};
use crate::ytt::runtime::{Args, Functions, Value, Vm};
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
            Ok(value) => [value, Value::None],
            Err(error) if error.exceeded().is_some() => return Err(error),
            Err(error) => [Value::None, Value::str(error.message())],
        };
        Ok(Value::tuple(result))
    }),
    ("min", |_, args| Assertion::Min.object(args.only::<1>()?[0])),
    ("max", |_, args| Assertion::Max.object(args.only::<1>()?[0])),
    ("min_len", |_, args| Assertion::MinLen.object(args.only::<1>()?[0])),
    ("max_len", |_, args| Assertion::MaxLen.object(args.only::<1>()?[0])),
    ("not_null", |vm, args| {
        let yes = &Value::Bool(true);
        let ([], [Some(value)]) = args.unpack()? else { return Assertion::NotNull.object(yes) };
        Assertion::NotNull
            .check(vm, yes, value)
            .map(|()| yes.clone())
            .map_err(|error| error.context("fail"))
    }),
    ("one_not_null", |_, args| {
        let [keys] = if args.positional.is_empty() { [&Value::Bool(true)] } else { args.only()? };
        Assertion::OneNotNull.object(keys)
    }),
    ("one_of", |_, args| match args.positional {
        [] => fail!("got 0 arguments, want at least 1"),
        [choices] => Assertion::OneOf.object(choices),
        _ => Assertion::OneOf.object(&Value::tuple(args.positional)),
    }),
];

fn equals(vm: &mut Vm, args: Args) -> Result<Value> {
    let [expected, actual] = args.only()?;
    let [wanted, found] = [encode_yaml(vm, expected)?, encode_yaml(vm, actual)?];
    if wanted != found {
        let [wanted, found] = [&wanted, &found].map(|text| String::from_utf8_lossy(text));
        let [expected, actual] = [expected, actual].map(Value::type_name);
        fail!("Not equal:\n(expected type: {expected})\n{wanted}\n\n(was type: {actual})\n{found}");
    }
    Ok(Value::None)
}
