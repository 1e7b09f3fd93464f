//! How many matches an overlay's item expects.

use crate::diagnostics::source::error::{Error, Result, fail};
use crate::ytt::runtime::{Annotation, Annotations, Value, Vm, elements, repr};

/// The arguments that say how many matches are expected. Each can come from an
/// `@overlay/match-child-defaults` above the item.
#[derive(Clone, Default)]
pub(super) struct Expects {
    expects: Option<Value>,
    missing_ok: Option<Value>,
    when: Option<Value>,
}

impl Expects {
    /// The `by` and the expectation of an `@overlay/match`.
    pub fn of_match<'a>(
        annotation: &'a Annotation,
        defaults: &Self,
    ) -> Result<(Option<&'a Value>, Self)> {
        let [by, expects, missing_ok, when] =
            annotation.args().keywords(["by", "expects", "missing_ok", "when"])?;
        Ok((by, defaults.overridden([expects, missing_ok, when])))
    }

    pub fn for_children(&self, annotations: &Annotations) -> Result<Self> {
        let Some(annotation) = annotations.get("overlay/match-child-defaults") else {
            return Ok(self.clone());
        };
        let given = annotation.args().keywords(["expects", "missing_ok", "when"]);
        Ok(self.overridden(given.map_err(|error| annotation.blame(error))?))
    }

    fn overridden(&self, [expects, missing_ok, when]: [Option<&Value>; 3]) -> Self {
        Self {
            expects: expects.or(self.expects.as_ref()).cloned(),
            missing_ok: missing_ok.or(self.missing_ok.as_ref()).cloned(),
            when: when.or(self.when.as_ref()).cloned(),
        }
    }

    /// Whether an unexpected number of matches skips the item instead of failing.
    pub fn is_condition(&self) -> bool {
        self.when.is_some()
    }

    /// `None` if `count` matches are allowed, and otherwise what was expected, for the error.
    pub fn unmet(&self, vm: &mut Vm, count: usize) -> Result<Option<String>> {
        match (&self.missing_ok, &self.expects, &self.when) {
            (None, None, None) => Ok((count != 1).then(|| "1".into())),
            (Some(missing_ok), None, None) => {
                match missing_ok.expect_bool().map_err(|it| it.context("missing_ok"))? {
                    true => Ok((count > 1).then(|| "0 or 1".into())),
                    false => Self::default().unmet(vm, count),
                }
            }
            (None, Some(expected), None) | (None, None, Some(expected)) => {
                match allows(vm, expected, count, 0)? {
                    true => Ok(None),
                    false => Ok(Some(repr(vm, expected)?)),
                }
            }
            _ => Err(Error::new("only one of expects, missing_ok and when may apply to an item")
                .hint("@overlay/match-child-defaults above it counts too")),
        }
    }
}

fn allows(vm: &mut Vm, expected: &Value, count: usize, depth: usize) -> Result<bool> {
    vm.check_nesting(depth)?;
    match expected {
        Value::Int(number) => Ok(*number == count as i64),
        Value::Str(_) => {
            match expected.expect_str()?.strip_suffix('+').and_then(|it| it.parse::<i64>().ok()) {
                Some(least) => Ok(count as i64 >= least),
                None => fail!(
                    "expected a number of matches such as \"1+\", found {}",
                    repr(vm, expected)?
                ),
            }
        }
        Value::List(_) => {
            // As in ytt, an empty list allows any number, and only the last choice's error counts.
            let mut result = Ok(true);
            for choice in elements(vm, expected)? {
                result = allows(vm, &choice, count, depth + 1);
                if result
                    .as_ref()
                    .map_or_else(|error| error.exceeded().is_some(), |&allowed| allowed)
                {
                    break;
                }
            }
            result
        }
        Value::Function(_) | Value::Builtin(_) => {
            let count = Value::Int(count as i64);
            vm.call(expected, &[count])?
                .expect_bool()
                .map_err(|it| it.context("the result of expects or when"))
        }
        _ => Err(expected
            .mismatch("an int, a string, a list or a function")
            .context("expects or when")),
    }
}
