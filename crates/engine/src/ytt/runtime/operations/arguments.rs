//! The arguments of a call or an annotation, with `*` and `**` spread out.

use smallvec::SmallVec;
use smol_str::SmolStr;

use super::iterate::{elements, entries};
use crate::diagnostics::source::error::{Result, fail};
use crate::ytt::lang::Argument;
use crate::ytt::runtime::values::{State, Value};

#[derive(Default)]
pub(in crate::ytt::runtime) struct Arguments {
    pub positional: SmallVec<[Value; 4]>,
    pub named: Vec<(SmolStr, Value)>,
}

impl Arguments {
    #[inline]
    pub fn add(&mut self, state: &State, kind: &Argument, value: Value) -> Result<()> {
        match kind {
            Argument::Positional => self.positional.push(value),
            Argument::Named(name) => self.named.push((name.clone(), value)),
            Argument::Spread => self.positional.extend(elements(state, &value)?),
            Argument::SpreadNamed => self.add_entries(state, &value)?,
        }
        Ok(())
    }

    fn add_entries(&mut self, state: &State, mapping: &Value) -> Result<()> {
        let Some(entries) = entries(state, mapping)? else {
            fail!("argument after ** must be a mapping, not {}", mapping.type_name());
        };
        for (key, value) in entries {
            let name = key.expect_str().map_err(|error| error.context("a keyword after **"))?;
            self.named.push((name.into(), value));
        }
        Ok(())
    }
}
