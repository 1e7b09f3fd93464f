//! `@schema/validation` and `@assert/validate`: rules for the final values.

use super::conform::describe_path;
use super::{Assertion, Type};
use crate::diagnostics::source::Pos;
use crate::diagnostics::source::error::{Error, Result, fail};
use crate::yaml::{self, Item};
use crate::ytt::runtime::{Annotation, Value, Vm, attribute, item_value};

const REPORTED_ERRORS: usize = 20;

pub(super) struct Validation {
    /// Rules given as a description and a function.
    custom: Vec<(String, Value)>,
    /// Rules given as keywords, each with its argument.
    pub named: Vec<(Assertion, Value)>,
    pub when: Option<Value>,
    pos: Pos,
}

impl Validation {
    pub fn new(annotation: &Annotation) -> Result<Self> {
        if annotation.positional.is_empty() && annotation.named.is_empty() {
            fail!(
                "expected a rule: a keyword such as min_len=1, or a tuple of a description and a function"
            );
        }
        let custom = annotation.positional.iter().map(|rule| {
            let Some([description, check]) = rule.as_tuple() else {
                return Err(rule.mismatch("a tuple of a description and a function"));
            };
            let check = attribute(check, "check").unwrap_or_else(|| check.clone());
            Ok((description.expect_str()?.to_owned(), check.expect_callable()?.clone()))
        });
        let custom = custom.collect::<Result<_>>()?;

        let [a, b, c, d, e, f, g] = Assertion::KEYWORDS.map(|(keyword, _)| keyword);
        let [when, arguments @ ..] = annotation.args().keywords(["when", a, b, c, d, e, f, g])?;
        let mut named = Vec::new();
        for ((keyword, assertion), argument) in Assertion::KEYWORDS.into_iter().zip(arguments) {
            let argument = argument
                .map(|it| assertion.argument(it))
                .transpose()
                .map_err(|it| it.context(keyword))?;
            named.extend(
                argument
                    .filter(|it| assertion != Assertion::NotNull || it.to_bool())
                    .map(|it| (assertion, it)),
            );
        }
        let when = when.map(Value::expect_callable).transpose().map_err(|it| it.context("when"))?;
        Ok(Self { custom, named, when: when.cloned(), pos: annotation.pos })
    }
}

struct Validator<'a, 'b> {
    vm: &'b mut Vm<'a>,
    root: &'b Item,
    path: Vec<yaml::Value>,
    errors: Vec<Error>,
}

/// Reports every value that breaks a rule of its type or of its own.
pub(crate) fn validate(vm: &mut Vm, document: &Item, declared: &Type) -> Result<()> {
    let mut validator = Validator { vm, root: document, path: Vec::new(), errors: Vec::new() };
    validator.item(document, None, Some(declared))?;
    validator.errors.truncate(REPORTED_ERRORS);
    Error::all(validator.errors)
}

impl Validator<'_, '_> {
    fn item(&mut self, item: &Item, parent: Option<&Item>, declared: Option<&Type>) -> Result<()> {
        if let Some(validation) = declared.and_then(|declared| declared.validation.as_ref()) {
            self.run(validation, item, parent)?;
        }
        if let Some(annotation) = self.vm.annotations_of(item).get("assert/validate") {
            let validation = Validation::new(annotation).map_err(|it| annotation.blame(it))?;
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

    fn run(&mut self, validation: &Validation, item: &Item, parent: Option<&Item>) -> Result<()> {
        let value = item_value(self.vm, item)?;
        let forbids_null = validation.named.iter().any(|rule| rule.0 == Assertion::NotNull);
        if value.is_none() && !forbids_null {
            return Ok(());
        }
        if let Some(when) = &validation.when
            && !self
                .applies(when, &value, parent)
                .map_err(|it| it.context("when").called_from(validation.pos))?
        {
            return Ok(());
        }

        let mut broken: Vec<(String, Option<Error>)> = Vec::new();
        if value.is_none() {
            broken.push(("not null".into(), Some(Error::new("value is null"))));
        } else {
            for (description, check) in &validation.custom {
                match self.vm.call(check, std::slice::from_ref(&value)) {
                    Ok(Value::Bool(true)) => {}
                    result => broken.push((description.clone(), result.err())),
                }
            }
            for (assertion, argument) in &validation.named {
                if let Err(cause) = assertion.check(self.vm, argument, &value) {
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

    fn applies(&mut self, when: &Value, value: &Value, parent: Option<&Item>) -> Result<bool> {
        let parameters = match when {
            Value::Function(function) => {
                let signature = function.signature();
                signature.names.len()
                    + usize::from(signature.takes_rest)
                    + usize::from(signature.takes_keywords)
            }
            _ => 1,
        };
        let result = match parameters {
            1 => self.vm.call(when, std::slice::from_ref(value))?,
            2 => {
                let parent =
                    parent.map_or(Ok(Value::None), |parent| item_value(self.vm, parent))?;
                let context = Value::structure(
                    "struct",
                    [("parent", parent), ("root", item_value(self.vm, self.root)?)],
                );
                self.vm.call(when, &[value.clone(), context])?
            }
            other => fail!("the function must take 1 or 2 arguments, not {other}"),
        };
        result.expect_bool()
    }
}
