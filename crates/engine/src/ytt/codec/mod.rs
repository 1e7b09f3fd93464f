//! JSON and TOML to and from trees, with the results of ytt's `json` and `toml` modules.

pub(crate) mod json;
pub(crate) mod toml;

use crate::diagnostics::source::Pos;
use crate::diagnostics::source::error::Result;
use crate::yaml::{Item, Value};

/// ytt's decoders lose the order of keys, and sort them.
fn sorted_map<T>(
    members: impl IntoIterator<Item = (String, T)>,
    convert: fn(T) -> Result<Value>,
) -> Result<Value> {
    let item = |(key, value)| Ok(Item::keyed(key, convert(value)?, Pos::default()));
    let mut items = members.into_iter().map(item).collect::<Result<Vec<_>>>()?;
    items.sort_by(|a, b| a.key.as_bytes().cmp(&b.key.as_bytes()));
    Ok(Value::map(items))
}

fn array<T>(values: Vec<T>, convert: fn(T) -> Result<Value>) -> Result<Value> {
    let item = |value| Ok(Item::new(convert(value)?, Pos::default()));
    Ok(Value::array(values.into_iter().map(item).collect::<Result<_>>()?))
}
