//! Matches a call's arguments to a function's parameters.

use super::frame::Frame;
use crate::diagnostics::source::error::{Error, Result, fail};
use crate::ytt::lang::Signature;
use crate::ytt::runtime::values::{Args, Function, Key, Table, Value};

/// Puts the arguments, the defaults and the captured variables in the `frame` of a new call.
pub(super) fn bind(
    function: &Function,
    signature: &Signature,
    Args { positional, named, .. }: Args,
    frame: &mut Frame,
) -> Result<()> {
    let Signature { name, names, .. } = signature;
    let (given, rest) = positional.split_at(positional.len().min(signature.positional));
    if !rest.is_empty() && !signature.takes_rest {
        return Err(too_many(signature, positional.len()));
    }
    (0..).zip(given).for_each(|(slot, value)| frame.set(slot, value.clone()));

    let mut keywords = signature.takes_keywords.then(Table::default);
    for (keyword, value) in named {
        let is_repeated = match (names.iter().position(|it| it == keyword), &mut keywords) {
            (Some(slot), _) => {
                let is_repeated = frame.is_assigned(slot as u32);
                frame.set(slot as u32, value.clone());
                is_repeated
            }
            (None, Some(keywords)) => {
                keywords.insert(Key::new(Value::shared_str(keyword))?, value.clone()).is_some()
            }
            (None, None) => {
                let message =
                    format!("function {name} got an unexpected keyword argument {keyword:?}");
                return Err(Error::new(message).suggest(keyword, names));
            }
        };
        if is_repeated {
            fail!("function {name} got multiple values for parameter {keyword:?}");
        }
    }
    for (&slot, default) in signature.optional.iter().zip(function.defaults()) {
        if !frame.is_assigned(slot as u32) {
            frame.set(slot as u32, default.clone());
        }
    }
    let missing = (given.len()..names.len()).filter(|&slot| !frame.is_assigned(slot as u32));
    if missing.clone().next().is_some() {
        let missing: Vec<&str> = missing.map(|slot| names[slot].as_str()).collect();
        let (count, missing) = (missing.len(), missing.join(", "));
        fail!("function {name} missing {count} {} ({missing})", plural(count));
    }

    let rest_slot = names.len() as u32;
    if signature.takes_rest {
        frame.set(rest_slot, Value::tuple(rest));
    }
    if let Some(keywords) = keywords {
        frame.set(rest_slot + u32::from(signature.takes_rest), Value::dict(keywords));
    }
    for (capture, variable) in signature.routine.frame.captures.iter().zip(function.captured()) {
        frame.share(capture.inner, variable.clone());
    }
    Ok(())
}

fn too_many(signature: &Signature, given: usize) -> Error {
    let Signature { name, positional: accepted, .. } = signature;
    if signature.names.is_empty() && !signature.takes_keywords {
        return Error::new(format!("function {name} accepts no arguments ({given} given)"));
    }
    let has_default = signature.optional.first().is_some_and(|slot| slot < accepted);
    let (at_most, arguments) = (if has_default { "at most " } else { "" }, plural(*accepted));
    Error::new(format!(
        "function {name} accepts {at_most}{accepted} positional {arguments} ({given} given)"
    ))
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "argument" } else { "arguments" }
}
