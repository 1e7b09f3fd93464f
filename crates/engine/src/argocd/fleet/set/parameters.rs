//! A generator's parameters, and the two syntaxes that put them into a template.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value as Json;

use crate::argocd::fleet::Budget;
use crate::argocd::fleet::budget::BYTES_MADE_PER_STEP;
use crate::argocd::fleet::documents::{invalid, items, members};
use crate::argocd::fleet::go_template::{
    self, GoTemplates, MAX_BYTES, Map, Value, string, text, too_large,
};
use crate::diagnostics::Result;

/// What one Application is made from.
pub(super) type Parameters = Arc<Map>;

pub(super) enum Syntax {
    /// `{{name}}`. Parameters are strings, under dotted keys.
    Flat,
    /// `goTemplate: true`. Parameters keep their structure.
    Go(GoTemplates),
}

impl Syntax {
    pub fn of(spec: &Json, budget: &Arc<Budget>) -> Result<Self> {
        if spec["goTemplate"] != true {
            return Ok(Self::Flat);
        }
        let options: Vec<_> =
            items(&spec["goTemplateOptions"]).iter().filter_map(Json::as_str).collect();
        let templates = GoTemplates::new(&options, budget.clone())
            .map_err(|error| invalid(error).context("spec.goTemplateOptions"));
        templates.map(Self::Go)
    }

    pub fn fill(&self, template: &str, parameters: &Parameters) -> Result<String> {
        match self {
            _ if !template.contains("{{") => Ok(template.to_owned()),
            Self::Go(go) => go.execute(template, &Value::Map(parameters.clone())).map_err(invalid),
            Self::Flat => fill_flat(template, parameters),
        }
    }

    /// Fills every string and key in `tree`, and drops its nulls. `path` is where `tree` is.
    pub fn fill_tree(
        &self,
        tree: &mut Json,
        parameters: &Parameters,
        path: &mut String,
        warnings: &mut BTreeSet<String>,
    ) -> Result<()> {
        self.fill_part(tree, parameters, path, warnings, &mut 0)
    }

    /// As [`Self::fill`], for one of several templates that share the limit on text.
    fn fill_counting(
        &self,
        template: &str,
        parameters: &Parameters,
        made: &mut usize,
    ) -> Result<String> {
        let filled = self.fill(template, parameters)?;
        *made += filled.len().saturating_sub(template.len());
        if *made > MAX_BYTES { Err(invalid(too_large())) } else { Ok(filled) }
    }

    fn fill_part(
        &self,
        tree: &mut Json,
        parameters: &Parameters,
        path: &mut String,
        warnings: &mut BTreeSet<String>,
        made: &mut usize,
    ) -> Result<()> {
        let length = path.len();
        match tree {
            Json::String(template) if template.contains("{{") => {
                let filled = self
                    .fill_counting(template, parameters, made)
                    .map_err(|error| error.context(&path))?;
                match self {
                    Self::Go(_) if filled.contains("<no value>") => {
                        warnings.insert(format!(
                            "{path}: a missing parameter is printed as <no value>"
                        ));
                    }
                    Self::Flat if looks_like_go(&filled, parameters) => {
                        warnings.insert(format!(
                            "{path}: a Go template stays as it is without goTemplate: true"
                        ));
                    }
                    _ => {}
                }
                *template = filled;
            }
            Json::Array(items) => {
                for (at, item) in items.iter_mut().enumerate() {
                    path.push_str(&format!("[{at}]"));
                    self.fill_part(item, parameters, path, warnings, made)?;
                    path.truncate(length);
                }
            }
            Json::Object(members) => {
                for (key, mut member) in
                    std::mem::take(members).into_iter().filter(|(_, member)| !member.is_null())
                {
                    path.extend([".", &key]);
                    self.fill_part(&mut member, parameters, path, warnings, made)?;
                    members.insert(
                        self.fill_counting(&key, parameters, made)
                            .map_err(|error| error.context(&path))?,
                        member,
                    );
                    path.truncate(length);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The parameters that a map from a file gives.
    pub fn parameters(&self, object: &Json, budget: &Budget) -> Result<Map> {
        let structured = structured(object);
        Ok(match self {
            Self::Go(_) => structured,
            Self::Flat => flatten(&structured, budget)?
                .iter()
                .map(|(key, value)| (key.as_str().into(), string(value)))
                .collect(),
        })
    }

    /// Adds strings below a dotted `path` of one or two parts, such as `metadata.labels`.
    pub fn add_strings<'a>(
        &self,
        parameters: &mut Map,
        path: &str,
        strings: impl IntoIterator<Item = (&'a String, String)>,
    ) {
        let strings: Vec<_> = strings.into_iter().collect();
        match (self, path.split_once('.')) {
            _ if strings.is_empty() => {}
            (Self::Flat, _) => {
                parameters.extend(
                    strings
                        .iter()
                        .map(|(key, value)| (format!("{path}.{key}").into(), string(value))),
                );
            }
            (Self::Go(go), None) => {
                _ = parameters.insert(path.into(), go.maps().of_strings(strings))
            }
            (Self::Go(go), Some((outer, inner))) => {
                if let Some(Value::Map(outer)) = parameters.get_mut(outer) {
                    Arc::make_mut(outer).insert(inner.into(), go.maps().of_strings(strings));
                }
            }
        }
    }

    /// Adds a generator's `values`, each a template that sees the other parameters.
    pub fn with_values(&self, parameters: Map, values: &Json) -> Result<Parameters> {
        let (mut parameters, mut made) = (Arc::new(parameters), 0);
        let fill = |(key, value): (_, &Json)| {
            let filled =
                self.fill_counting(value.as_str().unwrap_or_default(), &parameters, &mut made);
            Ok((key, filled.map_err(|error| error.context(format_args!("values.{key}")))?))
        };
        let values = members(values).map(fill).collect::<Result<Vec<(&String, _)>>>()?;
        self.add_strings(Arc::make_mut(&mut parameters), "values", values);
        Ok(parameters)
    }
}

/// An object's members as they are, whatever the syntax.
pub(super) fn structured(object: &Json) -> Map {
    members(object)
        .map(|(key, value)| (key.as_str().into(), go_template::from_json(value)))
        .collect()
}

/// Each scalar as text, under its dotted path. An item of a list has its index for a key.
pub(super) fn flatten(parameters: &Map, budget: &Budget) -> Result<BTreeMap<String, String>> {
    let (mut out, mut bytes) = (BTreeMap::new(), 0);
    // A long key is repeated for all that is below it, so the result can be far larger than the map.
    let mut add = |path: &str, value: &Value| {
        let text = text(value);
        bytes += BYTES_MADE_PER_STEP + path.len() + text.len();
        out.insert(path.to_owned(), text);
        budget.allow_rows(0, 2 * bytes)
    };
    parameters
        .iter()
        .try_for_each(|(key, value)| each_scalar(&mut key.to_string(), value, &mut add))?;
    budget.spend(bytes / BYTES_MADE_PER_STEP).map(|()| out)
}

fn each_scalar(
    path: &mut String,
    value: &Value,
    visit: &mut dyn FnMut(&str, &Value) -> Result<()>,
) -> Result<()> {
    // The git generator's segments are a `[]string`, which the controller does not enter.
    let is_segments = path == "path.segments" || path.ends_with(".path.segments");
    let mut enter = |key: &str, member: &Value| {
        let length = path.len();
        path.extend([".", key]);
        each_scalar(path, member, visit).map(|()| path.truncate(length))
    };
    match value {
        Value::Map(members) => members.iter().try_for_each(|(key, member)| enter(key, member)),
        Value::List(items) if !is_segments => {
            items.iter().enumerate().try_for_each(|(at, item)| enter(&at.to_string(), item))
        }
        _ => visit(path, value),
    }
}

/// A tag that names no string parameter stays as it is, for a later tool.
fn fill_flat(template: &str, parameters: &Map) -> Result<String> {
    let has_tag = |line: &str| line.split_once("{{").is_some_and(|(_, rest)| rest.contains("}}"));
    if !template.split('\n').any(has_tag) {
        return Ok(template.to_owned());
    }
    let (mut out, mut rest) = (String::new(), template);
    while let Some((before, after)) = rest.split_once("{{") {
        let (tag, after) = after.split_once("}}").ok_or_else(|| invalid("a {{ is not closed"))?;
        match parameters.get(tag.trim()).and_then(Value::as_str).filter(|_| !tag.trim().is_empty())
        {
            Some(value) => out.extend([before, value]),
            None => out.extend([before, "{{", tag, "}}"]),
        }
        if out.len() > template.len() + MAX_BYTES {
            return Err(invalid(too_large()));
        }
        rest = after;
    }
    Ok(out + rest)
}

/// Whether there is a `{{ .name }}` whose name is a parameter. Any other may be meant for Helm.
fn looks_like_go(filled: &str, parameters: &Map) -> bool {
    let mut fields =
        filled.split("{{").skip(1).filter_map(|rest| rest.trim_start().strip_prefix('.'));
    fields.any(|field| {
        field.split([' ', '}', '|']).next().is_some_and(|name| parameters.contains_key(name))
    })
}
