//! The jq expressions of `ignoreDifferences`.
//!
//! jaq parses them. Its interpreter cannot be given a limit on time or memory, and a pull request
//! chooses the expression, so they are evaluated here, against a budget. Only paths and conditions
//! are supported: nothing defines a function, loops, or reads anything but the object.

use std::borrow::Cow;
use std::collections::HashMap;

use jaq_core::load::lex::StrPart;
use jaq_core::load::parse::{BinaryOp, Term};
use jaq_core::ops::Cmp;
use jaq_core::path::{Opt, Part};
use regex::{Regex, RegexBuilder};
use serde_json::Value as Json;

use crate::argocd::fleet::documents::{items, members};

/// Bounds the recursion of the parser and of the evaluation.
const MAX_TOKENS: usize = 150;
/// For all the expressions and objects of one app. A step is about eight bytes copied or read.
const MAX_STEPS: usize = 10_000_000;
const STEPS_PER_VALUE: usize = 10;
const STEPS_PER_REGEX: usize = 50_000;
const MAX_REGEX_BYTES: usize = 400_000;

pub(super) type Expression<'a> = Term<&'a str>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum PathStep {
    Key(String),
    Index(usize),
}

#[derive(Debug, PartialEq)]
pub(super) enum JqError {
    /// jq fails too, as when it iterates over null. Argo CD then ignores nothing.
    Failed,
    Unsupported(String),
    TooCostly,
}

type Evaluation<T = ()> = Result<T, JqError>;

pub(super) fn parse(text: &str) -> Evaluation<Expression<'_>> {
    let is_in_word = |character: char| character.is_alphanumeric();
    let words = text.split(|character| !is_in_word(character)).filter(|word| !word.is_empty());
    let signs = text.chars().filter(|sign| !is_in_word(*sign) && !sign.is_whitespace());
    if words.count() + signs.count() > MAX_TOKENS {
        return Err(JqError::TooCostly);
    }
    jaq_core::load::parse(text, |parser| parser.term()).ok_or(JqError::Failed)
}

/// A value, and where it is in the object if it is a part of that.
#[derive(Clone)]
struct Found<'a> {
    path: Option<Vec<PathStep>>,
    value: Cow<'a, Json>,
}

#[derive(Default)]
pub(super) struct Evaluator {
    steps: usize,
    regexes: HashMap<String, Regex>,
}

impl Evaluator {
    /// What `del(expression)` would delete.
    pub fn paths(
        &mut self,
        expression: &Expression<'_>,
        object: &Json,
    ) -> Evaluation<Vec<Vec<PathStep>>> {
        let root = Found { path: Some(Vec::new()), value: Cow::Borrowed(object) };
        let found = self.all(expression, &root)?;
        found.into_iter().map(|found| found.path.ok_or(JqError::Failed)).collect()
    }

    fn spend(&mut self, steps: usize) -> Evaluation {
        self.steps = self.steps.saturating_add(steps);
        if self.steps > MAX_STEPS { Err(JqError::TooCostly) } else { Ok(()) }
    }

    fn copy<'a>(&mut self, found: &Found<'a>) -> Evaluation<Found<'a>> {
        let of_step = |step: &PathStep| match step {
            PathStep::Key(key) => 4 + key.len() / 8,
            PathStep::Index(_) => 4,
        };
        let owned = if let Cow::Owned(value) = &found.value { size(value) } else { 0 };
        self.spend(
            STEPS_PER_VALUE + owned + found.path.iter().flatten().map(of_step).sum::<usize>(),
        )?;
        Ok(found.clone())
    }

    fn give(&mut self, value: impl Into<Json>, out: &mut Vec<Found<'_>>) -> Evaluation {
        let value = value.into();
        self.spend(size(&value))?;
        out.push(Found { path: None, value: Cow::Owned(value) });
        Ok(())
    }

    fn all<'a>(&mut self, term: &Expression<'_>, input: &Found<'a>) -> Evaluation<Vec<Found<'a>>> {
        let mut out = Vec::new();
        self.run(term, input, &mut out).map(|()| out)
    }

    fn run<'a>(
        &mut self,
        term: &Expression<'_>,
        input: &Found<'a>,
        out: &mut Vec<Found<'a>>,
    ) -> Evaluation {
        self.spend(1)?;
        match term {
            Term::Id => out.push(self.copy(input)?),
            Term::Recurse => self.descend(input, out)?,
            Term::Num(text) => self.give(number(text)?, out)?,
            Term::Neg(inner) => match &**inner {
                Term::Num(text) => self.give(number(&format!("-{text}"))?, out)?,
                _ => return Err(unsupported("arithmetic")),
            },
            Term::Str(None, parts) => self.give(string(parts)?, out)?,
            Term::Arr(inner) => {
                let found =
                    inner.as_ref().map_or(Ok(Vec::new()), |inner| self.all(inner, input))?;
                found.iter().try_for_each(|item| self.spend(size(&item.value)))?;
                self.give(
                    found.into_iter().map(|item| item.value.into_owned()).collect::<Json>(),
                    out,
                )?;
            }
            Term::TryCatch(inner, None) => optional(self.run(inner, input, out))?,
            Term::IfThenElse(branches, otherwise) => {
                self.choose(branches, otherwise.as_deref(), input, out)?;
            }
            Term::BinOp(left, operator, right) => self.binary(left, operator, right, input, out)?,
            Term::Call(name, arguments) => self.call(name, arguments, input, out)?,
            Term::Path(start, path) => {
                let mut found = self.all(start, input)?;
                for (part, optionality) in &path.0 {
                    for parent in std::mem::take(&mut found) {
                        let result = self.part(part, &parent, input, &mut found);
                        if matches!(optionality, Opt::Optional) {
                            optional(result)?
                        } else {
                            result?
                        }
                    }
                }
                out.extend(found);
            }
            _ => return Err(unsupported("more than paths and conditions")),
        }
        Ok(())
    }

    fn descend<'a>(&mut self, input: &Found<'a>, out: &mut Vec<Found<'a>>) -> Evaluation {
        let mut waiting = vec![self.copy(input)?];
        while let Some(next) = waiting.pop() {
            optional(self.children(&next, &mut waiting))?;
            out.push(next);
        }
        Ok(())
    }

    fn choose<'a>(
        &mut self,
        branches: &[(Expression<'_>, Expression<'_>)],
        otherwise: Option<&Expression<'_>>,
        input: &Found<'a>,
        out: &mut Vec<Found<'a>>,
    ) -> Evaluation {
        let [(condition, then), rest @ ..] = branches else {
            return self.run(otherwise.unwrap_or(&Term::Id), input, out);
        };
        self.all(condition, input)?.iter().try_for_each(|answer| match is_true(answer) {
            true => self.run(then, input, out),
            false => self.choose(rest, otherwise, input, out),
        })
    }

    fn part<'a>(
        &mut self,
        part: &Part<Expression<'_>>,
        parent: &Found<'a>,
        input: &Found<'a>,
        out: &mut Vec<Found<'a>>,
    ) -> Evaluation {
        let key = match part {
            Part::Index(key) => key,
            Part::Range(None, None) => return self.children(parent, out),
            Part::Range(..) => return Err(unsupported("a slice")),
        };
        for key in self.all(key, input)? {
            self.spend(size(&key.value))?;
            let step = match (&*key.value, &*parent.value) {
                (Json::String(key), Json::Object(_) | Json::Null) => PathStep::Key(key.clone()),
                (Json::Number(index), Json::Array(_) | Json::Null) => {
                    let index = index.as_i64().ok_or_else(|| unsupported("a fractional index"))?;
                    let from = if index < 0 { items(&parent.value).len() as i64 } else { 0 };
                    PathStep::Index(usize::try_from(from + index).unwrap_or(usize::MAX))
                }
                _ => return Err(JqError::Failed),
            };
            out.push(self.child(parent, step)?);
        }
        Ok(())
    }

    fn children<'a>(&mut self, parent: &Found<'a>, out: &mut Vec<Found<'a>>) -> Evaluation {
        if !parent.value.is_array() && !parent.value.is_object() {
            return Err(JqError::Failed);
        }
        let keys = members(&parent.value).map(|(key, _)| PathStep::Key(key.clone()));
        for step in keys.chain((0..items(&parent.value).len()).map(PathStep::Index)) {
            out.push(self.child(parent, step)?);
        }
        Ok(())
    }

    fn child<'a>(&mut self, parent: &Found<'a>, step: PathStep) -> Evaluation<Found<'a>> {
        let Found { mut path, value } = self.copy(parent)?;
        let value = match value {
            Cow::Borrowed(value) => Cow::Borrowed(step.within(value)),
            Cow::Owned(value) => Cow::Owned(step.within(&value).clone()),
        };
        self.spend(if let PathStep::Key(key) = &step { key.len() / 8 } else { 0 })?;
        if let Some(path) = &mut path {
            path.push(step);
        }
        Ok(Found { path, value })
    }

    fn binary<'a>(
        &mut self,
        left: &Expression<'_>,
        operator: &BinaryOp<&str>,
        right: &Expression<'_>,
        input: &Found<'a>,
        out: &mut Vec<Found<'a>>,
    ) -> Evaluation {
        let mut lefts = Vec::new();
        // What came before an error counts within `try`.
        let result = self.run(left, input, &mut lefts);
        match operator {
            BinaryOp::Pipe(None) => lefts.iter().try_for_each(|left| self.run(right, left, out))?,
            BinaryOp::Comma => {
                out.extend(lefts);
                return result.and_then(|()| self.run(right, input, out));
            }
            BinaryOp::Alt => {
                result?;
                lefts.retain(is_true);
                if lefts.is_empty() {
                    return self.run(right, input, out);
                }
                out.extend(lefts);
                return Ok(());
            }
            BinaryOp::And | BinaryOp::Or => {
                for left in lefts.iter().map(is_true) {
                    if left == matches!(operator, BinaryOp::Or) {
                        self.give(left, out)?;
                        continue;
                    }
                    self.all(right, input)?
                        .iter()
                        .try_for_each(|right| self.give(is_true(right), out))?;
                }
            }
            BinaryOp::Cmp(comparison) => {
                for right in self.all(right, input)? {
                    for left in &lefts {
                        let holds = self.compare(&left.value, *comparison, &right.value)?;
                        self.give(holds, out)?;
                    }
                }
            }
            _ => return Err(unsupported("arithmetic, an assignment or a variable")),
        }
        result
    }

    fn compare(&mut self, left: &Json, comparison: Cmp, right: &Json) -> Evaluation<bool> {
        let order = match (left, right) {
            (Json::Number(left), Json::Number(right)) => left.as_f64().partial_cmp(&right.as_f64()),
            (Json::String(left), Json::String(right)) => {
                self.spend(left.len().min(right.len()) / 8)?;
                Some(left.cmp(right))
            }
            _ if type_of(left) != type_of(right) => Some(type_of(left).cmp(&type_of(right))),
            _ => {
                self.spend(size(left))?;
                (left == right).then_some(std::cmp::Ordering::Equal)
            }
        };
        Ok(match (comparison, order) {
            (Cmp::Eq, None) => false,
            (Cmp::Ne, None) => true,
            (_, None) => return Err(unsupported("the order of lists, maps or booleans")),
            (Cmp::Eq, Some(order)) => order.is_eq(),
            (Cmp::Ne, Some(order)) => order.is_ne(),
            (Cmp::Lt, Some(order)) => order.is_lt(),
            (Cmp::Le, Some(order)) => order.is_le(),
            (Cmp::Gt, Some(order)) => order.is_gt(),
            (Cmp::Ge, Some(order)) => order.is_ge(),
        })
    }

    fn call<'a>(
        &mut self,
        name: &str,
        arguments: &[Expression<'_>],
        input: &Found<'a>,
        out: &mut Vec<Found<'a>>,
    ) -> Evaluation {
        let value = &*input.value;
        match (name, arguments) {
            ("empty", []) => Ok(()),
            ("null", []) => self.give(Json::Null, out),
            ("true" | "false", []) => self.give(name == "true", out),
            ("not", []) => self.give(!is_true(input), out),
            ("type", []) => self.give(type_of(value).1, out),
            ("recurse", []) => self.descend(input, out),
            ("length", []) if value.is_array() || value.is_object() || value.is_null() => {
                self.give(value.as_object().map_or(items(value).len(), |fields| fields.len()), out)
            }
            ("objects" | "arrays" | "strings" | "numbers", []) => {
                out.extend(Some(self.copy(input)?).filter(|_| name.starts_with(type_of(value).1)));
                Ok(())
            }
            ("select", [condition]) => {
                for _ in self.all(condition, input)?.into_iter().filter(is_true) {
                    out.push(self.copy(input)?);
                }
                Ok(())
            }
            ("any" | "all", [source, condition]) => {
                let mut answers = Vec::new();
                for item in self.all(source, input)? {
                    self.run(condition, &item, &mut answers)?;
                }
                let mut answers = answers.iter();
                self.give(
                    if name == "any" { answers.any(is_true) } else { answers.all(is_true) },
                    out,
                )
            }
            ("IN", [choices]) => {
                let mut is_among = false;
                for choice in self.all(choices, input)? {
                    is_among |= self.compare(value, Cmp::Eq, &choice.value)?;
                }
                self.give(is_among, out)
            }
            ("has" | "startswith" | "endswith" | "contains" | "test", [argument]) => {
                self.all(argument, input)?.iter().try_for_each(|argument| {
                    let holds = self.holds(name, value, &argument.value)?;
                    self.give(holds, out)
                })
            }
            _ => Err(unsupported(&format!("the function {name}"))),
        }
    }

    fn holds(&mut self, name: &str, value: &Json, argument: &Json) -> Evaluation<bool> {
        self.spend(size(argument) + value.as_str().map_or(0, str::len) / 8)?;
        Ok(match (name, value, argument) {
            ("has", Json::Object(fields), Json::String(key)) => fields.contains_key(key),
            ("has", Json::Null, _) => false,
            ("has" | "contains", Json::Array(_), Json::Number(_) | Json::Array(_))
            | ("contains", Json::Object(_), Json::Object(_)) => {
                return Err(unsupported(&format!("{name} on a {}", type_of(value).1)));
            }
            ("startswith", Json::String(text), Json::String(part)) => text.starts_with(part),
            ("endswith", Json::String(text), Json::String(part)) => text.ends_with(part),
            ("contains", Json::String(text), Json::String(part)) => text.contains(part),
            ("test", Json::String(text), Json::String(pattern)) => {
                // A repetition can make a short pattern as costly as a long one.
                let cost =
                    if pattern.contains('{') { MAX_REGEX_BYTES / 100 } else { pattern.len() };
                self.spend(text.len().saturating_mul(cost) / 8)?;
                self.regex(pattern)?.is_match(text)
            }
            _ => return Err(JqError::Failed),
        })
    }

    fn regex(&mut self, pattern: &str) -> Evaluation<&Regex> {
        if !self.regexes.contains_key(pattern) {
            self.spend(STEPS_PER_REGEX + pattern.len() * STEPS_PER_VALUE)?;
            let regex = RegexBuilder::new(pattern).size_limit(MAX_REGEX_BYTES).build();
            let regex = regex.map_err(|_| unsupported("an invalid or large regular expression"))?;
            self.regexes.insert(pattern.to_owned(), regex);
        }
        Ok(&self.regexes[pattern])
    }
}

impl PathStep {
    /// Null if there is no such part.
    pub fn within<'a>(&self, value: &'a Json) -> &'a Json {
        match self {
            Self::Key(key) => &value[key],
            Self::Index(index) => &value[*index],
        }
    }
}

fn optional(result: Evaluation) -> Evaluation {
    if result == Err(JqError::Failed) { Ok(()) } else { result }
}

fn unsupported(what: &str) -> JqError {
    JqError::Unsupported(what.to_owned())
}

fn is_true(found: &Found<'_>) -> bool {
    !matches!(*found.value, Json::Null | Json::Bool(false))
}

/// The type's place in jq's order, and its name.
fn type_of(value: &Json) -> (u8, &'static str) {
    match value {
        Json::Null => (0, "null"),
        Json::Bool(_) => (1, "boolean"),
        Json::Number(_) => (2, "number"),
        Json::String(_) => (3, "string"),
        Json::Array(_) => (4, "array"),
        Json::Object(_) => (5, "object"),
    }
}

/// In steps.
fn size(value: &Json) -> usize {
    let of_members = members(value).map(|(key, member)| key.len() / 8 + size(member));
    let of_parts: usize = of_members.chain(items(value).iter().map(size)).sum();
    STEPS_PER_VALUE + value.as_str().map_or(0, str::len) / 8 + of_parts
}

fn number(text: &str) -> Evaluation<Json> {
    serde_json::from_str(text).map_err(|_| unsupported("a number that is not JSON"))
}

fn string(parts: &[StrPart<&str, Expression<'_>>]) -> Evaluation<String> {
    let text = |part: &StrPart<&str, _>| match part {
        StrPart::Str(text) => Ok((*text).to_owned()),
        StrPart::Char(character) => Ok(character.to_string()),
        StrPart::Term(_) => Err(unsupported("string interpolation")),
    };
    parts.iter().map(text).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn error(text: &str) -> Option<JqError> {
        let object = json!({"a": [1, 2, 3], "text": "x".repeat(100_000)});
        parse(text).and_then(|expression| Evaluator::default().paths(&expression, &object)).err()
    }

    #[test]
    fn an_expression_can_neither_run_on_nor_read_the_environment() {
        for text in
            ["def f: f; f", "repeat(.)", "range(1e18)", "env", "$ENV.PATH", "input", ".text * 1e9"]
        {
            assert!(matches!(error(text), Some(JqError::Unsupported(_))), "{text}");
        }
        for text in [
            "(.,.) | ".repeat(24) + "empty",
            "[.,.] | ".repeat(24) + "empty",
            format!("try ({}empty)", "(.,.) | ".repeat(24)),
            ".text | select(test(\"(x{30}){30}y\"))".into(),
            "(".repeat(100_000),
        ] {
            assert_eq!(error(&text), Some(JqError::TooCostly), "{text:.80}");
        }
    }

    #[test]
    fn the_deepest_expressions_fit_on_the_stack() {
        let half = MAX_TOKENS / 2 - 1;
        for text in [
            format!("{}.{}", "(".repeat(half), ")".repeat(half)),
            format!("{}.{}", "[".repeat(half), "]".repeat(half)),
            "-".repeat(2 * half) + ".",
            "try ".repeat(2 * half) + ".",
            ".|".repeat(half) + ".",
        ] {
            assert_ne!(error(&text), Some(JqError::TooCostly));
        }
    }
}
