//! Calls, and how arguments meet parameters.

use smallvec::{SmallVec, smallvec};
use smol_str::SmolStr;

use super::builder::Builder;
use super::compare::Key;
use super::object::{Builtin, Function, Table};
use super::sites::Instance;
use super::{Args, Inspect, Kind, State, Value, Vm, elements, iterate};
use crate::source::error::{Error, Limit, Result, fail};
use crate::ytt::lang::{Argument, Format};

/// Arguments with `*` and `**` spread out.
#[derive(Default)]
pub(super) struct Arguments<'v> {
    pub positional: SmallVec<[Value<'v>; 6]>,
    pub named: Vec<(SmolStr, Value<'v>)>,
}

impl<'v> Arguments<'v> {
    pub fn gather(state: &State<'v>, kinds: &[Argument], values: &[Value<'v>]) -> Result<Self> {
        let mut arguments = Self::default();
        for (kind, &value) in kinds.iter().zip(values) {
            match kind {
                Argument::Positional => arguments.positional.push(value),
                Argument::Named(name) => arguments.named.push((name.clone(), value)),
                Argument::Spread => arguments.positional.extend(elements(state, value)?),
                Argument::SpreadNamed => {
                    let Some(entries) = iterate::entries(state, value)? else {
                        fail!("argument after ** must be a mapping, not {}", value.type_name());
                    };
                    for (key, value) in entries {
                        let name = key
                            .expect_str()
                            .map_err(|error| error.context("a keyword after **"))?;
                        arguments.named.push((name.into(), value));
                    }
                }
            }
        }
        Ok(arguments)
    }
}

impl<'v> Vm<'v, '_> {
    pub fn call(&mut self, function: Value<'v>, positional: &[Value<'v>]) -> Result<Value<'v>> {
        self.call_named(function, positional, &[])
    }

    pub fn call_named(
        &mut self,
        function: Value<'v>,
        positional: &[Value<'v>],
        named: &[(SmolStr, Value<'v>)],
    ) -> Result<Value<'v>> {
        match function.kind() {
            // Builtins such as `struct.bind`'s results can call one another without end.
            Kind::Builtin(builtin) => {
                self.enter(None, |vm| vm.call_builtin(builtin, positional, named))
            }
            Kind::Function(function) => {
                let arguments = bind(self, function, positional, named).map_err(|error| {
                    error.note_at("function", "defined here", function.signature.pos)
                })?;
                let instance = Instance::of(function.instance)?;
                let builds = Some(function.signature.builds).filter(|it| *it != Format::Code);
                self.enter(builds, |vm| {
                    instance.run_body(vm, &function.signature.body, &function.compiled, &arguments)
                })
            }
            _ => fail!("invalid call of non-function ({})", function.type_name()),
        }
    }

    pub(super) fn call_builtin(
        &mut self,
        builtin: &Builtin<'v>,
        positional: &[Value<'v>],
        named: &[(SmolStr, Value<'v>)],
    ) -> Result<Value<'v>> {
        (builtin.run)(self, Args { this: builtin.this, positional, named }).map_err(|error| {
            if error.is_located() || builtin.name.is_empty() {
                error
            } else {
                error.context(builtin.qualified_name())
            }
        })
    }

    /// Runs `body` one call deeper, with an output of its own if it `builds` one.
    pub(super) fn enter<T>(
        &mut self,
        builds: Option<Format>,
        body: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let state = self.state;
        let depth = state.depth.get();
        if depth >= state.limits.call_depth || state.is_short_of_stack() {
            let message = format!("calls and loads nest deeper than {depth} levels");
            return Err(Error::new(message).exceeding(Limit::CallDepth));
        }
        let (builders, loops) = (state.builders.borrow().len(), state.loops.borrow().len());
        state.depth.set(depth + 1);
        state.builders.borrow_mut().extend(builds.map(Builder::new));
        let result = body(self);
        state.depth.set(depth);
        state.builders.borrow_mut().truncate(builders);
        state.loops.borrow_mut().truncate(loops);
        result
    }
}

/// The function's instance, then a value for each parameter.
fn bind<'v>(
    state: &State<'v>,
    function: &Function<'v>,
    positional: &[Value<'v>],
    named: &[(SmolStr, Value<'v>)],
) -> Result<SmallVec<[Value<'v>; 8]>> {
    let signature = function.signature;
    let name = &signature.name;
    let (given, rest) = positional.split_at(positional.len().min(signature.positional));
    if !rest.is_empty() && !signature.takes_rest {
        let (accepted, given) = (signature.positional, positional.len());
        let at_most = if signature.optional.first().is_some_and(|&at| at < accepted) {
            "at most "
        } else {
            ""
        };
        match signature.names.len() {
            0 if !signature.takes_keywords => {
                fail!("function {name} accepts no arguments ({given} given)")
            }
            _ => fail!(
                "function {name} accepts {at_most}{accepted} positional {} ({given} given)",
                plural(accepted)
            ),
        }
    }

    let mut values: SmallVec<[Option<Value>; 8]> = smallvec![None; signature.names.len()];
    values.iter_mut().zip(given).for_each(|(slot, &value)| *slot = Some(value));
    let mut keywords = signature.takes_keywords.then(Table::default);
    for (keyword, value) in named {
        let earlier = match (signature.names.iter().position(|it| it == keyword), &mut keywords) {
            (Some(at), _) => values[at].replace(*value),
            (None, Some(keywords)) => keywords.insert(Key::new(state.str(keyword))?, *value),
            (None, None) => {
                let message =
                    format!("function {name} got an unexpected keyword argument {keyword:?}");
                return Err(Error::new(message).suggest(keyword, &signature.names));
            }
        };
        if earlier.is_some() {
            fail!("function {name} got multiple values for parameter {keyword:?}");
        }
    }
    for (&at, &default) in signature.optional.iter().zip(&function.defaults) {
        values[at].get_or_insert(default);
    }

    let mut arguments: SmallVec<_> = smallvec![function.instance];
    arguments.extend(values.iter().flatten().copied());
    if arguments.len() <= values.len() {
        let missing = signature.names.iter().zip(&values).filter(|it| it.1.is_none());
        let missing: Vec<&str> = missing.map(|it| it.0.as_str()).collect();
        fail!(
            "function {name} missing {} {} ({})",
            missing.len(),
            plural(missing.len()),
            missing.join(", ")
        );
    }
    arguments.extend(signature.takes_rest.then(|| state.tuple(rest)));
    arguments.extend(keywords.map(|keywords| state.dict(keywords)));
    Ok(arguments)
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "argument" } else { "arguments" }
}
