//! `@schema/validation` and `@assert/validate`: rules for the final values.

use super::conform::describe_path;
use super::{Assertion, Type};
use crate::source::Pos;
use crate::source::error::{Error, Result, fail};
use crate::yaml::{self, Item};
use crate::ytt::runtime::{Annotation, Inspect, Kind, State, Value, Vm, attribute, item_value};

const REPORTED_ERRORS: usize = 20;

pub(super) struct Validation<'v> {
    /// Each a description and a function.
    custom: Vec<(String, Value<'v>)>,
    /// Each with its argument.
    pub named: Vec<(Assertion, Value<'v>)>,
    pub when: Option<Value<'v>>,
    pos: Pos,
}

impl<'v> Validation<'v> {
    pub fn new(state: &State<'v>, annotation: &Annotation<'v>) -> Result<Self> {
        if annotation.positional.is_empty() && annotation.named.is_empty() {
            fail!(
                "expected a rule: a keyword such as min_len=1, or a tuple of a description and a function"
            );
        }
        let custom = annotation.positional.iter().map(|rule| {
            let Kind::Tuple(&[description, check]) = rule.kind() else {
                return Err(rule.mismatch("a tuple of a description and a function"));
            };
            let check = attribute(state, check, "check").unwrap_or(check);
            Ok((description.expect_str()?.to_owned(), check.expect_callable()?))
        });
        let custom = custom.collect::<Result<_>>()?;

        let [a, b, c, d, e, f, g] = Assertion::KEYWORDS.map(|(keyword, _)| keyword);
        let [when, arguments @ ..] = annotation.args().keywords(["when", a, b, c, d, e, f, g])?;
        let mut named = Vec::new();
        for ((keyword, assertion), argument) in Assertion::KEYWORDS.into_iter().zip(arguments) {
            let argument = argument
                .map(|it| assertion.argument(state, it))
                .transpose()
                .map_err(|it| it.context(keyword))?;
            named.extend(
                argument
                    .filter(|it| assertion != Assertion::NotNull || it.to_bool())
                    .map(|it| (assertion, it)),
            );
        }
        let when =
            when.map(Inspect::expect_callable).transpose().map_err(|it| it.context("when"))?;
        Ok(Self { custom, named, when, pos: annotation.pos })
    }
}

struct Validator<'v, 'a, 'b> {
    vm: &'b mut Vm<'v, 'a>,
    root: &'b Item,
    path: Vec<yaml::Value>,
    errors: Vec<Error>,
}

/// Reports every value that breaks a rule of its type or of its own.
pub(crate) fn validate<'v>(
    vm: &mut Vm<'v, '_>,
    document: &Item,
    declared: &Type<'v>,
) -> Result<()> {
    let mut validator = Validator { vm, root: document, path: Vec::new(), errors: Vec::new() };
    validator.item(document, None, Some(declared))?;
    validator.errors.truncate(REPORTED_ERRORS);
    Error::all(validator.errors)
}

impl<'v> Validator<'v, '_, '_> {
    fn item(
        &mut self,
        item: &Item,
        parent: Option<&Item>,
        declared: Option<&Type<'v>>,
    ) -> Result<()> {
        if let Some(validation) = declared.and_then(|declared| declared.validation.as_ref()) {
            self.run(validation, item, parent)?;
        }
        if let Some(annotation) = self.vm.annotations_of(item).get("assert/validate") {
            let validation =
                Validation::new(self.vm, annotation).map_err(|it| annotation.blame(it))?;
            self.run(&validation, item, parent)?;
        }
        let is_map = matches!(item.value, yaml::Value::Map(_));
        for (at, child) in item.value.items().iter().enumerate() {
            self.path.push(if is_map { child.key.clone() } else { yaml::Value::Int(at as i64) });
            self.item(child, Some(item), declared.and_then(|declared| declared.child(&child.key)))?;
            self.path.pop();
        }
        Ok(())
    }

    fn run(
        &mut self,
        validation: &Validation<'v>,
        item: &Item,
        parent: Option<&Item>,
    ) -> Result<()> {
        let value = item_value(self.vm, item)?;
        let forbids_null = validation.named.iter().any(|rule| rule.0 == Assertion::NotNull);
        if value.is_none() && !forbids_null {
            return Ok(());
        }
        if let Some(when) = validation.when
            && !self
                .applies(when, value, parent)
                .map_err(|it| it.context("when").called_from(validation.pos))?
        {
            return Ok(());
        }

        let mut broken: Vec<(String, Option<Error>)> = Vec::new();
        if value.is_none() {
            broken.push(("not null".into(), Some(Error::new("value is null"))));
        } else {
            for (description, check) in &validation.custom {
                match self.vm.call(*check, &[value]) {
                    Ok(result) if result.unpack_bool() == Some(true) => {}
                    result => broken.push((description.clone(), result.err())),
                }
            }
            for &(assertion, argument) in &validation.named {
                if let Err(cause) = assertion.check(self.vm, argument, value) {
                    broken.push((assertion.describe(self.vm, argument)?, Some(cause)));
                }
            }
        }
        for (description, cause) in broken {
            let mut error =
                Error::new(format!("{} is not valid", describe_path(&self.path))).at(item.pos);
            match cause {
                Some(cause) if cause.exceeded().is_some() => return Err(cause),
                Some(cause) => {
                    let found =
                        cause.message().trim_start_matches("fail: ").trim_start_matches("check: ");
                    error = error.note("found", found);
                }
                None => {}
            }
            self.errors.push(error.note_at("expected", description, validation.pos));
        }
        Ok(())
    }

    fn applies(
        &mut self,
        when: Value<'v>,
        value: Value<'v>,
        parent: Option<&Item>,
    ) -> Result<bool> {
        let parameters = match when.kind() {
            Kind::Function(function) => {
                let signature = function.signature;
                signature.names.len()
                    + usize::from(signature.takes_rest)
                    + usize::from(signature.takes_keywords)
            }
            _ => 1,
        };
        let result = match parameters {
            1 => self.vm.call(when, &[value])?,
            2 => {
                let parent =
                    parent.map_or(Ok(Value::new_none()), |parent| item_value(self.vm, parent))?;
                let context = self.vm.structure(
                    "struct",
                    [("parent", parent), ("root", item_value(self.vm, self.root)?)],
                );
                self.vm.call(when, &[value, context])?
            }
            other => fail!("the function must take 1 or 2 arguments, not {other}"),
        };
        result.expect_bool()
    }
}
