//! The Applications that an ApplicationSet's list generators make.

use anyhow::{Context, Result, anyhow, bail};
use serde_json::Value;

const ADVICE: &str = "render one of its Applications instead (argocd appset generate FILE -o yaml)";

pub(super) fn generate(spec: &Value) -> Result<Vec<Value>> {
    if spec.get("templatePatch").is_some() {
        bail!("templatePatch is not supported: {ADVICE}");
    }
    let is_go = spec["goTemplate"] == true;
    let mut applications = Vec::new();
    for generator in
        spec["generators"].as_array().context("the ApplicationSet has no generators")?
    {
        let keys = generator.as_object().into_iter().flat_map(|members| members.keys());
        if let Some(key) = keys.into_iter().find(|key| *key != "list") {
            bail!("only a list generator can be rendered, not {key}: {ADVICE}");
        }
        let list = &generator["list"];
        let mut elements = list["elements"].as_array().cloned().unwrap_or_default();
        if let Some(text) = list["elementsYaml"].as_str() {
            elements.extend(
                serde_saphyr::from_str::<Vec<Value>>(text)
                    .map_err(|it| anyhow!("elementsYaml: {it}"))?,
            );
        }
        let mut template = spec["template"].clone();
        merge(&mut template, &list["template"]);
        for element in &elements {
            let mut application = template.clone();
            fill_strings(&mut application, &|text| fill(text, element, is_go))?;
            applications.push(application);
        }
    }
    Ok(applications)
}

/// A generator's own template wins where it is not empty.
fn merge(base: &mut Value, over: &Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            over.iter()
                .for_each(|(key, value)| merge(base.entry(key).or_insert(value.clone()), value));
        }
        (_, Value::Null) => {}
        (_, Value::String(text)) if text.is_empty() => {}
        (base, over) => *base = over.clone(),
    }
}

fn fill_strings(value: &mut Value, fill: &dyn Fn(&str) -> Result<String>) -> Result<()> {
    match value {
        Value::String(text) => *text = fill(text)?,
        Value::Array(items) => items.iter_mut().try_for_each(|item| fill_strings(item, fill))?,
        Value::Object(members) => {
            for (key, mut member) in std::mem::take(members) {
                fill_strings(&mut member, fill)?;
                members.insert(fill(&key)?, member);
            }
        }
        _ => {}
    }
    Ok(())
}

fn fill(mut rest: &str, element: &Value, is_go: bool) -> Result<String> {
    let mut out = String::new();
    while let Some((before, after)) = rest.split_once("{{") {
        let Some((action, after)) = after.split_once("}}") else { break };
        out.push_str(before);
        rest = after;
        if is_go {
            out.push_str(&evaluate(action, element).with_context(|| format!("{{{{{action}}}}}"))?);
            continue;
        }
        let name = action.trim();
        let nested = name.strip_prefix("values.").and_then(|key| element["values"].get(key));
        match nested.or(element.get(name)) {
            Some(Value::String(text)) => out.push_str(text),
            Some(_) => bail!("the element's {name} must be a string: put it in quotes"),
            // As Argo CD, which leaves it for a later tool.
            None => out.extend(["{{", action, "}}"]),
        }
    }
    Ok(out + rest)
}

/// A field, and a pipeline of the few functions that names and branches commonly go through.
fn evaluate(action: &str, element: &Value) -> Result<String> {
    let mut piped: Option<Option<String>> = None;
    for command in action.split('|') {
        let words = shlex::split(command).unwrap_or_default();
        let field =
            |word: &str| match word.split('.').skip(1).fold(element, |value, key| &value[key]) {
                Value::Null => Ok(None),
                Value::String(text) => Ok(Some(text.clone())),
                Value::Array(_) | Value::Object(_) => Err(anyhow!("{word} is not text: {ADVICE}")),
                scalar => Ok(Some(scalar.to_string())),
            };
        let is_quoted = |word: &str| command.contains(&format!("\"{word}\""));
        let operand = |word: &String| match word.starts_with('.') && !is_quoted(word) {
            true => field(word),
            false if is_quoted(word) || word.parse::<u32>().is_ok() => Ok(Some(word.clone())),
            false => bail!("{word} is not supported: {ADVICE}"),
        };
        let Some((function, arguments)) = words.split_first() else {
            bail!("not supported: {ADVICE}")
        };
        let mut arguments = arguments.iter().map(operand).collect::<Result<Vec<_>>>()?;
        arguments.extend(piped.take());
        piped = Some(match (function.as_str(), &arguments[..]) {
            (_, []) => operand(function)?,
            ("default", [default, given]) => {
                given.clone().filter(|it| !it.is_empty()).or(default.clone())
            }
            ("lower", [Some(text)]) => Some(text.to_lowercase()),
            ("upper", [Some(text)]) => Some(text.to_uppercase()),
            ("quote", [Some(text)]) => Some(Value::from(text.as_str()).to_string()),
            ("replace", [Some(from), Some(to), Some(text)]) => Some(text.replace(from, to)),
            ("trunc", [Some(length), Some(text)]) => {
                Some(text.chars().take(length.parse()?).collect())
            }
            ("normalize", [Some(text)]) => {
                let is_invalid = |it: char| !it.is_ascii_alphanumeric() && it != '.';
                let name: String =
                    text.to_lowercase().replace(is_invalid, "-").chars().take(253).collect();
                Some(name.trim_matches(['-', '.']).to_owned())
            }
            _ if arguments.contains(&None) => None,
            _ => bail!("{function} is not supported: {ADVICE}"),
        });
    }
    piped.flatten().context("the element has no such key")
}
