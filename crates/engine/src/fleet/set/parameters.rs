//! A generator's parameters, and the two syntaxes that put them into a template.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value as Json;

use crate::error::Result;
use crate::fleet::documents::{invalid, items, members};
use crate::fleet::go_template::{self, GoTemplates, Map, Value, string, text};

/// What one Application is made from.
pub(super) type Parameters = Arc<Map>;

pub(super) enum Syntax {
    /// `{{name}}`. Parameters are strings, under dotted keys.
    Flat,
    /// `goTemplate: true`. Parameters keep their structure.
    Go(GoTemplates),
}

impl Syntax {
    pub fn of(spec: &Json) -> Result<Self> {
        if spec["goTemplate"] != true {
            return Ok(Self::Flat);
        }
        let options: Vec<_> =
            items(&spec["goTemplateOptions"]).iter().filter_map(Json::as_str).collect();
        let templates =
            GoTemplates::new(&options).map_err(|it| invalid(it).context("spec.goTemplateOptions"));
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
        let length = path.len();
        match tree {
            Json::String(template) if template.contains("{{") => {
                let filled =
                    self.fill(template, parameters).map_err(|error| error.context(&path))?;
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
                    self.fill_tree(item, parameters, path, warnings)?;
                    path.truncate(length);
                }
            }
            Json::Object(members) => {
                for (key, mut member) in
                    std::mem::take(members).into_iter().filter(|it| !it.1.is_null())
                {
                    path.extend([".", &key]);
                    self.fill_tree(&mut member, parameters, path, warnings)?;
                    members.insert(
                        self.fill(&key, parameters).map_err(|it| it.context(&path))?,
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
    pub fn parameters(&self, object: &Json) -> Map {
        let structured = structured(object);
        match self {
            Self::Go(_) => structured,
            Self::Flat => flatten(&structured)
                .iter()
                .map(|(key, it)| (key.as_str().into(), string(it)))
                .collect(),
        }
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
                    strings.iter().map(|(key, it)| (format!("{path}.{key}").into(), string(it))),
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
        let mut parameters = Arc::new(parameters);
        let fill = |(key, value): (_, &Json)| {
            let filled = self.fill(value.as_str().unwrap_or_default(), &parameters);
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
pub(super) fn flatten(parameters: &Map) -> BTreeMap<String, String> {
    fn add(path: String, value: &Value, out: &mut BTreeMap<String, String>) {
        match value {
            Value::Map(members) => {
                members.iter().for_each(|(key, it)| add(format!("{path}.{key}"), it, out))
            }
            // The git generator's segments are a `[]string`, which the controller does not enter.
            Value::List(items)
                if !(path == "path.segments" || path.ends_with(".path.segments")) =>
            {
                items.iter().enumerate().for_each(|(at, it)| add(format!("{path}.{at}"), it, out));
            }
            _ => _ = out.insert(path, text(value)),
        }
    }
    let mut out = BTreeMap::new();
    parameters.iter().for_each(|(key, value)| add(key.to_string(), value, &mut out));
    out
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
        rest = after;
    }
    Ok(out + rest)
}

/// Whether there is a `{{ .name }}` whose name is a parameter. Any other may be meant for Helm.
fn looks_like_go(filled: &str, parameters: &Map) -> bool {
    let mut fields =
        filled.split("{{").skip(1).filter_map(|rest| rest.trim_start().strip_prefix('.'));
    fields.any(|field| {
        field.split([' ', '}', '|']).next().is_some_and(|it| parameters.contains_key(it))
    })
}
