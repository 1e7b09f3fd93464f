//! The ready-made rules, as keywords of a validation and as objects of `@ytt:assert`.

use crate::diagnostics::source::Pos;
use crate::diagnostics::source::error::{Error, Result, fail};
use crate::yaml;
use crate::ytt::lang::BinaryOp;
use crate::ytt::runtime::{
    Args, Maps, State, Value, Vm, compare, contains, elements, repr, to_integer, to_starlark,
    to_yaml, write_str,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Assertion {
    MinLen,
    MaxLen,
    Min,
    Max,
    NotNull,
    OneNotNull,
    OneOf,
}

impl Assertion {
    /// In the order in which a validation checks them.
    pub(super) const KEYWORDS: [(&str, Self); 7] = [
        ("min_len", Self::MinLen),
        ("max_len", Self::MaxLen),
        ("min", Self::Min),
        ("max", Self::Max),
        ("not_null", Self::NotNull),
        ("one_not_null", Self::OneNotNull),
        ("one_of", Self::OneOf),
    ];

    /// Checks the rule's argument. A length that is a float becomes an int.
    pub fn argument(self, argument: &Value) -> Result<Value> {
        let is_sequence = argument.length().is_some() && !matches!(argument, Value::Str(_));
        match (self, argument) {
            (Self::MinLen | Self::MaxLen, _) => to_integer(argument).map_err(|_| {
                Error::new(format!(
                    "expected value to be an number, but was {}",
                    argument.type_name()
                ))
            }),
            (Self::NotNull, _) => argument.expect_bool().map(|_| argument.clone()),
            (Self::OneNotNull, Value::Bool(true)) | (Self::Min | Self::Max, _) => {
                Ok(argument.clone())
            }
            (Self::OneNotNull, Value::Bool(false)) => fail!("one_not_null() cannot be False"),
            _ if is_sequence => Ok(argument.clone()),
            (Self::OneNotNull, _) => {
                fail!("expected a sequence of keys, but was a '{}'", argument.type_name())
            }
            (Self::OneOf, _) => fail!("expected a sequence, but was a '{}'", argument.type_name()),
        }
    }

    /// The rule in words, for the `expected` line of an error.
    pub(super) fn describe(self, state: &State, argument: &Value) -> Result<String> {
        let text = repr(state, argument)?;
        Ok(match self {
            Self::MinLen => format!("length >= {text}"),
            Self::MaxLen => format!("length <= {text}"),
            Self::Min => format!("a value >= {text}"),
            Self::Max => format!("a value <= {text}"),
            Self::NotNull => "not null".into(),
            Self::OneNotNull if matches!(argument, Value::Bool(_)) => {
                "exactly one child that is not null".into()
            }
            Self::OneNotNull => format!("exactly one of {text} that is not null"),
            Self::OneOf => format!("one of {text}"),
        })
    }

    /// The object whose `check(value)` applies this rule.
    pub fn object(self, argument: &Value) -> Result<Value> {
        let this = Value::tuple([Value::native(self), self.argument(argument)?]);
        let check = Value::builtin("", "", call_check, this);
        Ok(Value::structure("@ytt:assert.assertion", [("check", check)]))
    }

    /// Fails with what is wrong with `value`.
    pub fn check(self, state: &State, argument: &Value, value: &Value) -> Result<()> {
        match self {
            Self::MinLen | Self::MaxLen => {
                let Some(length) = value.length() else {
                    fail!("value of type {} has no len", value.type_name())
                };
                let beyond = if self == Self::MinLen { BinaryOp::Less } else { BinaryOp::Greater };
                if compare(beyond, &Value::Int(length as i64), argument)? {
                    fail!("length = {length}");
                }
            }
            Self::Min | Self::Max => {
                let (within, sign) = if self == Self::Min {
                    (BinaryOp::GreaterOrEqual, "<")
                } else {
                    (BinaryOp::LessOrEqual, ">")
                };
                let bound = as_data(state, argument)?;
                if !compare(within, &as_data(state, value)?, &bound)? {
                    let mut text = Vec::new();
                    write_str(state, &bound, &mut text)?;
                    fail!("value {sign} {}", String::from_utf8_lossy(&text));
                }
            }
            Self::NotNull if value.is_none() => fail!("value is null"),
            Self::OneOf
                if !contains(state, &as_data(state, argument)?, &as_data(state, value)?)? =>
            {
                fail!("not one of allowed values");
            }
            Self::OneNotNull => one_not_null(state, argument, value)?,
            Self::NotNull | Self::OneOf => {}
        }
        Ok(())
    }
}

fn call_check(vm: &mut Vm, args: Args) -> Result<Value> {
    let Some([assertion, argument]) = args.this.as_tuple() else {
        return Err(args.this.mismatch("a rule"));
    };
    let assertion: Assertion = *assertion.expect_native()?;
    // Templates can read these messages with `assert.try_to`, so they are ytt's.
    let checked = match (assertion, args.positional) {
        (Assertion::OneNotNull, _) => args
            .only()
            .and_then(|[value]| assertion.check(vm, argument, value))
            .map_err(|it| it.context("check")),
        (_, [value]) => assertion.check(vm, argument, value).map_err(|it| it.context("fail")),
        (Assertion::MinLen | Assertion::MaxLen, []) => {
            fail!("function lambda missing 1 argument (sequence)")
        }
        (Assertion::NotNull, []) => fail!("function lambda missing 1 argument (value)"),
        (_, []) => fail!("function lambda missing 1 argument (val)"),
        (_, several) => {
            fail!("function lambda accepts 1 positional argument ({} given)", several.len())
        }
    };
    checked.map(|()| Value::Bool(true))
}

/// `value` as dicts and lists, whatever it was made of. ytt gets there by printing it as YAML,
/// which makes null of an empty fragment.
fn as_data(state: &State, value: &Value) -> Result<Value> {
    if matches!(value, Value::Fragment(_)) && !value.to_bool() {
        return Ok(Value::None);
    }
    to_starlark(state, &to_yaml(state, value, Pos::default())?, Maps::Dicts)
}

fn one_not_null(state: &State, keys: &Value, value: &Value) -> Result<()> {
    let data = as_data(state, value)?;
    let yaml::Value::Map(map) = to_yaml(state, &data, Pos::default())? else {
        fail!("value must be a map or dict, but was '{}'", data.type_name());
    };
    let mut set = Vec::new();
    for key in elements(state, if matches!(keys, Value::Bool(_)) { &data } else { keys })? {
        let item = map.get(&to_yaml(state, &key, Pos::default())?);
        if item.is_some_and(|item| !matches!(item.value, yaml::Value::Null)) {
            set.push(key);
        }
    }
    match set.len() {
        1 => Ok(()),
        0 if map.items().is_empty() => fail!("value is empty"),
        0 => fail!("all values are null"),
        _ => fail!("{} are not null", repr(state, &Value::list(set))?),
    }
}
