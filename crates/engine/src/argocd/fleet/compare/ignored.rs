//! `ignoreDifferences`: the fields that Argo CD leaves out when it compares an object.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::jq::{self, Evaluator, Expression, JqError, PathStep};
use super::listing;
use super::objects::Identity;
use crate::argocd::fleet::Application;
use crate::argocd::fleet::documents::{items, text};
use crate::argocd::settings::ArgoCdSettings;
use crate::repository::glob::ArgoCdGlob;

const MAX_QUOTED_CHARACTERS: usize = 80;

type FieldPath = Vec<PathStep>;

/// The rules of one Application, with those of argocd-cm.
pub(super) struct IgnoreRules<'a> {
    rules: Vec<Rule<'a>>,
    evaluator: Evaluator,
    pub warnings: BTreeSet<String>,
}

struct Rule<'a> {
    group: NamePattern<'a>,
    kind: NamePattern<'a>,
    name: &'a str,
    namespace: &'a str,
    pointers: Vec<&'a str>,
    expressions: Vec<(&'a str, Expression<'a>)>,
}

struct NamePattern<'a>(&'a str, Option<ArgoCdGlob>);

impl<'a> NamePattern<'a> {
    fn new(text: &'a str) -> Self {
        let is_glob = text != "*" && text.len() < 256 && text.contains(['*', '?', '[', '{']);
        Self(text, is_glob.then(|| ArgoCdGlob::new(text)).flatten())
    }

    fn matches(&self, name: &str) -> bool {
        [name, "*"].contains(&self.0) || self.1.as_ref().is_some_and(|glob| glob.is_match(name))
    }
}

impl<'a> IgnoreRules<'a> {
    pub fn new(application: &'a Application, argocd: &'a ArgoCdSettings) -> Self {
        let mut warnings = BTreeSet::new();
        let mut parse = |text: &'a str| match jq::parse(text) {
            Ok(expression) => Some((text, expression)),
            Err(error) => {
                warnings.insert(warning(text, &error));
                None
            }
        };
        let mut rules = Vec::new();
        for rule in items(&application.manifest()["spec"]["ignoreDifferences"]) {
            let strings = |key: &str| items(&rule[key]).iter().filter_map(Json::as_str);
            rules.push(Rule {
                group: NamePattern::new(text(rule, "group")),
                kind: NamePattern::new(text(rule, "kind")),
                name: text(rule, "name"),
                namespace: text(rule, "namespace"),
                pointers: strings("jsonPointers").collect(),
                expressions: strings("jqPathExpressions").filter_map(&mut parse).collect(),
            });
        }
        for (key, fields) in &argocd.ignore_differences {
            let (group, kind) = key.split_once('/').unwrap_or(("", key));
            let expressions = fields.jq_path_expressions.iter().map(String::as_str);
            rules.push(Rule {
                group: NamePattern::new(group),
                kind: NamePattern::new(kind),
                name: "",
                namespace: "",
                pointers: fields.json_pointers.iter().map(String::as_str).collect(),
                expressions: expressions.filter_map(&mut parse).collect(),
            });
        }
        Self { rules, evaluator: Evaluator::default(), warnings }
    }

    /// If the rules cover a part of the change, takes the covered fields out of `shown`, and lists
    /// them. Its secrets must be hidden already, or a condition could spell them out bit by bit.
    pub fn split(&mut self, identity: &Identity, shown: &mut [Json; 2]) -> Option<[String; 2]> {
        let paths = self.covered(identity, shown);
        if paths.iter().all(Vec::is_empty) {
            return None;
        }
        let mut rest = shown.clone();
        let [old, new] = [0, 1].map(|at| {
            let taken =
                paths[at].iter().filter_map(|path| Some((path, take(&mut rest[at], path, true)?)));
            let mut taken: Vec<_> = taken.collect();
            taken.sort_by_key(|(path, _)| *path);
            taken
        });
        if old.iter().map(|(_, value)| value).eq(new.iter().map(|(_, value)| value)) {
            return None;
        }
        *shown = rest;
        let entry =
            |(path, value): (&FieldPath, Json)| listing::of(json!({pointer_to(path): value}));
        Some([old, new].map(|taken| taken.into_iter().map(entry).collect()))
    }

    /// In the order of their removal, since each can shift the items of a list.
    fn covered(&mut self, identity: &Identity, objects: &[Json; 2]) -> [Vec<FieldPath>; 2] {
        let (mut covered, mut copies) = (<[Vec<FieldPath>; 2]>::default(), None);
        let mut remove = |object: &mut Json, at: usize, path: FieldPath| {
            covered[at].extend(take(object, &path, false).map(|_| path));
        };
        for rule in self.rules.iter().filter(|rule| rule.applies_to(identity)) {
            let rest = copies.get_or_insert_with(|| objects.clone());
            for pointer in &rule.pointers {
                for (at, object) in rest.iter_mut().enumerate() {
                    let path = path_of(pointer, object);
                    remove(object, at, path.unwrap_or_default());
                }
            }
            for (text, expression) in &rule.expressions {
                match rest.each_ref().map(|object| self.evaluator.paths(expression, object)) {
                    [Ok(old), Ok(new)] => {
                        for (at, paths) in [old, new].into_iter().enumerate() {
                            // From the last to the first, so that no index shifts.
                            let paths = BTreeSet::from_iter(paths).into_iter().rev();
                            paths.for_each(|path| remove(&mut rest[at], at, path));
                        }
                    }
                    results => {
                        let errors = results.into_iter().filter_map(Result::err);
                        let ours = errors.filter(|error| *error != JqError::Failed);
                        self.warnings.extend(ours.map(|error| warning(text, &error)));
                    }
                }
            }
        }
        covered
    }
}

impl Rule<'_> {
    fn applies_to(&self, object: &Identity) -> bool {
        self.group.matches(&object.group)
            && self.kind.matches(&object.kind)
            && ["", &object.name].contains(&self.name)
            && ["", &object.namespace].contains(&self.namespace)
    }
}

fn warning(expression: &str, error: &JqError) -> String {
    let reason = match error {
        JqError::Failed => "it is not valid jq".into(),
        JqError::TooCostly => "it is too long or takes too many steps".into(),
        JqError::Unsupported(what) => format!("it uses {what}, which diff does not evaluate"),
    };
    format!("ignoreDifferences: `{expression:.MAX_QUOTED_CHARACTERS$}` is not applied: {reason}")
}

fn path_of(pointer: &str, mut value: &Json) -> Option<FieldPath> {
    let mut path = Vec::new();
    for token in pointer.split('/').skip(1) {
        let step = match value {
            Json::Object(_) => PathStep::Key(token.replace("~1", "/").replace("~0", "~")),
            Json::Array(items) => {
                let index: isize = token.parse().ok()?;
                PathStep::Index(if index < 0 { items.len() } else { 0 }.checked_add_signed(index)?)
            }
            _ => return None,
        };
        value = step.within(value);
        path.push(step);
    }
    Some(path)
}

fn pointer_to(path: &[PathStep]) -> String {
    let token = |step: &PathStep| match step {
        PathStep::Key(key) => format!("/{}", key.replace('~', "~0").replace('/', "~1")),
        PathStep::Index(index) => format!("/{index}"),
    };
    path.iter().map(token).collect()
}

/// Removes a field. With `tidies`, a map that this leaves empty goes too, or it would show as added.
fn take(value: &mut Json, path: &[PathStep], tidies: bool) -> Option<Json> {
    match (value, path) {
        (Json::Object(fields), [PathStep::Key(key)]) => fields.remove(key),
        (Json::Object(fields), [PathStep::Key(key), rest @ ..]) => {
            let taken = take(fields.get_mut(key)?, rest, tidies)?;
            if tidies && fields[key] == json!({}) {
                fields.remove(key);
            }
            Some(taken)
        }
        (Json::Array(items), [PathStep::Index(index)]) => {
            (*index < items.len()).then(|| items.remove(*index))
        }
        (Json::Array(items), [PathStep::Index(index), rest @ ..]) => {
            take(items.get_mut(*index)?, rest, tidies)
        }
        _ => None,
    }
}
