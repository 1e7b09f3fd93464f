//! Fields and methods.

use super::methods::collections::{DICT_METHODS, LIST_METHODS, SET_METHODS};
use super::methods::strings::STRING_METHODS;
use crate::diagnostics::source::error::{Error, Result};
use crate::ytt::runtime::values::{Builtin, Functions, Value};

/// An attribute. A method that is called at once need not become a value.
pub(in crate::ytt::runtime) enum Member {
    Value(Value),
    Method(Builtin),
}

impl Member {
    pub fn into_value(self) -> Value {
        match self {
            Self::Value(value) => value,
            Self::Method(builtin) => builtin.into_value(),
        }
    }
}

fn methods(owner: &Value) -> Functions {
    match owner {
        Value::Str(_) => STRING_METHODS,
        Value::List(_) => LIST_METHODS,
        Value::Dict(_) => DICT_METHODS,
        Value::Set(_) => SET_METHODS,
        Value::Module(module) => module.functions,
        _ => &[],
    }
}

fn member(of: &Value, name: &str) -> Option<Member> {
    let method = methods(of).iter().find(|method| method.0 == name);
    let (owner, this) = match (of, method) {
        (Value::Struct(fields), _) => return fields.read(name).cloned().map(Member::Value),
        (Value::Module(module), None) => return member(&module.values, name),
        (Value::Module(module), Some(_)) => (module.owner, &module.this),
        _ => ("", of),
    };
    method.map(|&(name, run)| Member::Method(Builtin { owner, name, run, this: this.clone() }))
}

pub(crate) fn attribute(owner: &Value, name: &str) -> Option<Value> {
    member(owner, name).map(Member::into_value)
}

pub(in crate::ytt::runtime) fn expect_member(owner: &Value, name: &str) -> Result<Member> {
    member(owner, name).ok_or_else(|| {
        let error = Error::new(format!("{} has no .{name} field or method", owner.type_name()));
        match owner {
            Value::Fragment(_) => error.hint(format!("reach a key with [\"{name}\"]")),
            _ => error.suggest(name, attribute_names(owner)),
        }
    })
}

pub(super) fn attribute_names(owner: &Value) -> Vec<&str> {
    let mut names = match owner {
        Value::Struct(fields) => fields.fields.keys().map(|name| name.as_str()).collect(),
        Value::Module(module) => attribute_names(&module.values),
        _ => Vec::new(),
    };
    names.extend(methods(owner).iter().map(|method| method.0));
    names.sort_unstable();
    names
}
