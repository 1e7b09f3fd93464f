//! A call's arguments, and how builtins unpack them.

use smol_str::SmolStr;

use super::value::Value;
use crate::diagnostics::source::error::{Error, Result, fail};

#[derive(Clone, Copy)]
pub(crate) struct Args<'a> {
    /// What the builtin is bound to.
    pub this: &'a Value,
    pub positional: &'a [Value],
    pub named: &'a [(SmolStr, Value)],
}

impl<'a> Args<'a> {
    /// The positional arguments. Like ytt's modules, it ignores any named ones.
    pub fn exactly<const N: usize>(&self) -> Result<[&'a Value; N]> {
        <&[Value; N]>::try_from(self.positional).map(<[Value; N]>::each_ref).map_err(|_| {
            Error::new(match N {
                0 => "expected no argument".into(),
                1 => "expected exactly one argument".into(),
                2 => "expected exactly two arguments".into(),
                _ => format!("expected exactly {N} arguments"),
            })
        })
    }

    /// `N` required arguments and `M` optional ones, all by position.
    #[allow(clippy::type_complexity)]
    pub fn unpack<const N: usize, const M: usize>(
        &self,
    ) -> Result<([&'a Value; N], [Option<&'a Value>; M])> {
        if !self.named.is_empty() {
            fail!("unexpected keyword arguments");
        }
        let given = self.positional.len();
        match self.positional.split_first_chunk::<N>() {
            Some((required, rest)) if rest.len() <= M => {
                Ok((required.each_ref(), std::array::from_fn(|at| rest.get(at))))
            }
            _ if M == 0 => fail!("got {given} arguments, want {N}"),
            Some(_) => fail!("got {given} arguments, want at most {}", N + M),
            None => fail!("got {given} arguments, want at least {N}"),
        }
    }

    /// Exactly `N` arguments, all by position.
    pub fn only<const N: usize>(&self) -> Result<[&'a Value; N]> {
        self.unpack::<N, 0>().map(|(required, _)| required)
    }

    /// The named arguments, which must be among `names`.
    pub fn keywords<const N: usize>(&self, names: [&str; N]) -> Result<[Option<&'a Value>; N]> {
        let mut values = [None; N];
        for (name, value) in self.named {
            let Some(at) = names.iter().position(|known| known == name) else {
                let error = Error::new(format!("unexpected keyword argument '{name}'"));
                return Err(error.suggest(name, names));
            };
            values[at] = Some(value);
        }
        Ok(values)
    }

    /// Parameters that can be given by position or by name. The first is required.
    pub fn either<const N: usize>(
        &self,
        names: [&str; N],
    ) -> Result<(&'a Value, [Option<&'a Value>; N])> {
        let mut values = self.keywords(names)?;
        if self.positional.len() > N {
            fail!("got {} arguments, want at most {N}", self.positional.len());
        }
        for (at, value) in self.positional.iter().enumerate() {
            if values[at].replace(value).is_some() {
                fail!("got multiple values for keyword argument '{}'", names[at]);
            }
        }
        match values[0] {
            Some(first) => Ok((first, values)),
            None => fail!("missing argument for {}", names[0]),
        }
    }

    /// The data that a method without arguments is bound to.
    pub fn receiver<T: 'static>(&self) -> Result<&'a T> {
        self.exactly::<0>()?;
        self.this.expect_native()
    }

    pub fn keyword(&self, name: &str) -> Option<&'a Value> {
        self.named.iter().find(|named| named.0 == name).map(|named| &named.1)
    }
}
