//! Reads the variables that Argo CD sends, and refuses what looks like a mistyped setting.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use ytt_cmp_engine::diagnostics::{Diagnostic, nearest_within};
use ytt_cmp_engine::pipeline::{App, DataValue, Request, Setting};

use super::invalid;

const ENV_PREFIX: &str = "ARGOCD_ENV_";
const PARAMETERS: &str = "ARGOCD_APP_PARAMETERS";
/// In `plugin.env`, what comes before the key of one data value.
const VALUE_PREFIX: &str = "YTT_VALUE_";
/// In `plugin.parameters`, the map of data values. `values.KEY` is one of them.
pub(super) const VALUES: &str = "values";

pub(super) struct Sent {
    pub app: App,
}

#[derive(Deserialize)]
struct Parameter {
    #[serde(default)]
    name: String,
    string: Option<String>,
    array: Option<Vec<String>>,
    map: Option<BTreeMap<String, String>>,
}

impl Sent {
    pub fn read(env: &[(String, String)]) -> Result<Self, Diagnostic> {
        let mut app = App::default();
        for (name, value) in env {
            if let Some(name) = name.strip_prefix(ENV_PREFIX) {
                check_env_name(name)?;
                app.env.insert(name.to_owned(), value.clone());
            } else if name == PARAMETERS {
                app.parameters = read_parameters(value)?;
            } else if name.starts_with("ARGOCD_APP_")
                || matches!(&**name, "KUBE_VERSION" | "KUBE_API_VERSIONS")
            {
                app.variables.insert(name.clone(), value.clone());
            }
        }
        Ok(Self { app })
    }

    pub fn check_parameters(&self, declared: &[String]) -> Result<(), Diagnostic> {
        let mut names = self.app.parameters.keys().filter(|name| !declared.contains(name));
        names.try_for_each(|name| check_parameter_name(name))
    }

    /// From the env, then the map `values`, then each `values.KEY`.
    pub fn data_values(&self) -> Result<Vec<DataValue>, Diagnostic> {
        let mut values = Vec::new();
        let mut add = |setting: String, key: Vec<String>, value: Value| {
            data_value(setting, key, value).map(|value| values.push(value))
        };
        for (name, value) in &self.app.env {
            if let Some(key) = name.strip_prefix(VALUE_PREFIX) {
                add(
                    name.clone(),
                    key.split("__").map(str::to_owned).collect(),
                    value.as_str().into(),
                )?;
            }
        }
        for (name, value) in &self.app.parameters {
            match (name.strip_prefix(VALUES), value) {
                (Some(""), Value::Object(map)) => {
                    for (key, value) in map {
                        add(
                            format!("the parameter {VALUES}[{key}]"),
                            split_key(key),
                            value.clone(),
                        )?;
                    }
                }
                (Some(""), Value::String(text)) if text.is_empty() => {}
                (Some(""), _) => {
                    return Err(invalid(format!(
                        "the parameter {VALUES} takes a map; YAML text goes in ytt-values"
                    )));
                }
                (Some(key), _) if key.starts_with('.') => {
                    add(format!("the parameter {name}"), split_key(&key[1..]), value.clone())?;
                }
                _ => {}
            }
        }
        Ok(values)
    }
}

/// For `--set KEY=VALUE`.
pub(crate) fn data_value_of_flag(pair: &str) -> Result<DataValue, Diagnostic> {
    // Not quoted: it may be a secret.
    let (key, value) =
        pair.split_once('=').ok_or_else(|| invalid("--set takes KEY=VALUE".into()))?;
    data_value(format!("--set {key}"), split_key(key), value.into())
}

fn data_value(setting: String, key: Vec<String>, value: Value) -> Result<DataValue, Diagnostic> {
    if key.iter().any(String::is_empty) {
        return Err(invalid(format!("{setting} has an empty part in its key")));
    }
    if key.iter().any(|part| has_index(part)) {
        return Err(invalid(format!(
            "{setting} has an index, but a ytt data value is set only as a whole\n  \
             hint: give the whole array; for a chart's value, put --set {}=VALUE in \
             HELM_ARGS; write a bracket that is part of a key as \\[",
            key.join(".")
        )));
    }
    let key = key.iter().map(|part| part.replace("\\[", "[")).collect();
    Ok(DataValue { setting, key, value })
}

/// Whether a part of a key ends as in `hosts[0]`.
fn has_index(part: &str) -> bool {
    let split = part.strip_suffix(']').and_then(|rest| rest.rsplit_once('['));
    split.is_some_and(|(name, index)| !name.ends_with('\\') && index.parse::<usize>().is_ok())
}

/// `\.` is a dot within one part.
fn split_key(key: &str) -> Vec<String> {
    let mut parts: Vec<String> = Vec::new();
    for part in key.split('.') {
        match parts.last_mut().filter(|last| last.ends_with('\\')) {
            Some(last) => last.replace_range(last.len() - 1.., &format!(".{part}")),
            None => parts.push(part.to_owned()),
        }
    }
    parts
}

pub(super) fn join_key(key: &[String]) -> String {
    let escape = |part: &String| part.replace('.', "\\.").replace('[', "\\[");
    key.iter().map(escape).collect::<Vec<_>>().join(".")
}

fn read_parameters(json: &str) -> Result<BTreeMap<String, Value>, Diagnostic> {
    let json = if json.trim().is_empty() { "null" } else { json };
    let parameters: Option<Vec<Parameter>> = serde_json::from_str(json).map_err(|error| {
        // serde's own message would quote a value.
        invalid(format!(
            "{PARAMETERS} is not a JSON list of parameters, at column {}",
            error.column()
        ))
    })?;
    let mut given = BTreeMap::new();
    for Parameter { name, string, array, map } in parameters.into_iter().flatten() {
        let forms = [map.map(Value::from_iter), array.map(Value::from), string.map(Value::from)];
        for form in forms.into_iter().flatten() {
            // Argo CD may send the empty forms beside the one that was set.
            match given.get(&name).filter(|earlier| is_filled(earlier)) {
                None => _ = given.insert(name.clone(), form),
                Some(earlier) if *earlier == form || !is_filled(&form) => {}
                Some(_) => {
                    return Err(invalid(format!(
                        "the parameter {name} has two values\n  \
                         hint: list it once, with one of string, array and map"
                    )));
                }
            }
        }
    }
    Ok(given)
}

fn is_filled(form: &Value) -> bool {
    match form {
        Value::Object(map) => !map.is_empty(),
        Value::Array(items) => !items.is_empty(),
        text => text != "",
    }
}

fn check_parameter_name(name: &str) -> Result<(), Diagnostic> {
    let is_value =
        name.strip_prefix(VALUES).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    if is_value || Request::settings().any(|setting| setting.parameter() == name) {
        return Ok(());
    }
    let hint = match nearest_setting(name.to_uppercase().trim_start_matches(ENV_PREFIX), 3) {
        Some(setting) => format!("did you mean {}?", setting.parameter()),
        None if nearest_within(name, [VALUES], |_| 1).is_some() => {
            format!("did you mean {VALUES}?")
        }
        None => format!("to set a data value, name the parameter {VALUES}.{name}"),
    };
    Err(invalid(format!("there is no parameter {name}\n  hint: {hint}")))
}

/// Any other name is a variable for `envsubst` and templates.
fn check_env_name(name: &str) -> Result<(), Diagnostic> {
    let is_value = name.strip_prefix(VALUE_PREFIX).is_some_and(|key| key != "FILES");
    if is_value || Request::settings().any(|setting| setting.name == name) {
        return Ok(());
    }
    let upper = name.to_uppercase().replace('-', "_");
    let is_ours = upper.starts_with("YTT_");
    let slack = if is_ours { 3 } else { usize::from(name.len() > 8) };
    let hint = match (name.strip_prefix(ENV_PREFIX), nearest_setting(name, slack)) {
        (Some(bare), _) => format!("Argo CD adds {ENV_PREFIX} itself; did you mean {bare}?"),
        (_, Some(setting)) => format!("did you mean {}?", setting.name),
        _ if upper.starts_with("YTT_VALUE") => {
            format!("one value, a.b, is set by {VALUE_PREFIX}a__b")
        }
        _ if is_ours => {
            let names = Request::settings()
                .map(|setting| setting.name)
                .filter(|name| name.starts_with("YTT_"));
            format!("the ytt settings are {}", names.collect::<Vec<_>>().join(", "))
        }
        _ => return Ok(()),
    };
    Err(invalid(format!("plugin.env: there is no setting {name}\n  hint: {hint}")))
}

fn nearest_setting(name: &str, slack: usize) -> Option<&'static Setting> {
    let name = name.trim().to_uppercase().replace('-', "_");
    let names = Request::settings().map(|setting| setting.name);
    let found = nearest_within(&name, names, |known| slack.min(known.len() / 4))?;
    Request::settings().find(|setting| setting.name == found)
}
