//! The variables that `envsubst` sees.

use std::collections::BTreeMap;

use crate::diagnostics::source::SourceFile;
use crate::diagnostics::{Result, refuse};
use crate::pipeline::context::Context;
use crate::pipeline::paths;
use crate::pipeline::variables::{Variables, is_name};
use crate::repository::Walked;
use crate::yaml;

/// The later wins: the `from` files, the Application's env, Argo CD's own variables.
pub(super) fn variables(from: &[String], context: &Context<'_>) -> Result<Variables> {
    let mut variables = BTreeMap::new();
    let files =
        paths::files(from, context, &|_| Ok(true)).map_err(|error| error.context("from"))?;
    for Walked { name, path } in files {
        let source = SourceFile::new(&name, context.workspace.read(&path)?);
        let text = yaml::decode_text(&source)?.replace("\r\n", "\n");
        for (number, line) in (1..).zip(text.split(['\n', '\r'])) {
            let line = line.trim();
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let Some((key, value)) = assignment(line) else {
                refuse!(Template, "{name}:{number}: expected NAME=value, with any quotes closed")
            };
            variables.insert(key.to_owned(), value);
        }
    }
    variables.extend(context.app.all_variables());
    Ok(Variables::new(variables, |name| {
        format!("set it; or keep the text, with $${{{name}}} or the key `only`")
    }))
}

/// A line of a `.env` file. The crates that read these also expand the process's environment.
fn assignment(line: &str) -> Option<(&str, String)> {
    let (name, raw) = line.strip_prefix("export ").unwrap_or(line).split_once('=')?;
    let name = Some(name.trim()).filter(|name| is_name(name))?;
    let mut characters = raw.trim_start().chars();
    let Some(quote @ ('"' | '\'')) = characters.next() else {
        let end = [" #", "\t#"].iter().filter_map(|comment| raw.find(comment)).min();
        return Some((name, raw[..end.unwrap_or(raw.len())].trim().to_owned()));
    };
    let mut value = String::new();
    loop {
        match characters.next()? {
            '\\' if quote == '"' => match characters.next()? {
                'n' => value.push('\n'),
                escaped @ ('"' | '\\' | '$') => value.push(escaped),
                other => value.extend(['\\', other]),
            },
            character if character == quote => break,
            character => value.push(character),
        }
    }
    let rest = characters.as_str().trim_start();
    (rest.is_empty() || rest.starts_with('#')).then_some((name, value))
}
