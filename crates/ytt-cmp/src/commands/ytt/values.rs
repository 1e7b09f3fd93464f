//! The `--data-value*` flags, in ytt's order of precedence.

use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use ytt_cmp_engine::ytt::{Values, ValuesFormat};

use super::flags::Flags;
use super::inputs::Finder;

pub fn collect(flags: &Flags, finder: &mut Finder) -> Result<Vec<Values>> {
    let mut all = Vec::new();
    for argument in &flags.data_values_file {
        from_files(argument, finder, &mut all).context("--data-values-file")?;
    }
    for (flag, prefixes, format) in [
        ("data-values-env", &flags.data_values_env, ValuesFormat::String),
        ("data-values-env-yaml", &flags.data_values_env_yaml, ValuesFormat::Yaml),
    ] {
        for prefix in prefixes {
            from_variables(flag, prefix, format, &mut all).with_context(|| format!("--{flag}"))?;
        }
    }
    for (flag, pairs, format) in [
        ("data-value", &flags.data_value, ValuesFormat::String),
        ("data-value-yaml", &flags.data_value_yaml, ValuesFormat::Yaml),
    ] {
        for pair in pairs {
            all.push(from_pair(flag, pair, format).with_context(|| format!("--{flag}"))?);
        }
    }
    for pair in &flags.data_value_file {
        all.push(from_content(pair, finder).context("--data-value-file")?);
    }
    Ok(all)
}

fn from_files(argument: &str, finder: &mut Finder, all: &mut Vec<Values>) -> Result<()> {
    let (library, place) = split_library(argument)?;
    for candidate in finder.find(place)? {
        // ytt goes by the extension only in subdirectories.
        if candidate.is_yaml() || !candidate.original_path.contains('/') {
            let file = candidate.read()?;
            let mut values = Values::new(file.path, file.content, ValuesFormat::PlainDocuments);
            values.library = library.map(String::from);
            all.push(values);
        }
    }
    Ok(())
}

fn from_variables(
    flag: &str,
    argument: &str,
    format: ValuesFormat,
    all: &mut Vec<Values>,
) -> Result<()> {
    let target = Target::parse(argument)?;
    let prefix = format!("{}_", target.key);
    for (variable, content) in std::env::vars_os() {
        if let Some(key) = variable.to_string_lossy().strip_prefix(&prefix) {
            let name = format!("({flag} arg) {}", target.key);
            let mut values = target.values(name, content.into_vec().into(), format);
            values.key = key.split("__").map(String::from).collect();
            all.push(values);
        }
    }
    Ok(())
}

fn from_pair(flag: &str, pair: &OsStr, format: ValuesFormat) -> Result<Values> {
    let mut parts = pair.as_bytes().splitn(2, |&byte| byte == b'=');
    let (Some(key), Some(content)) = (parts.next(), parts.next()) else {
        bail!("expected KEY=VALUE, found '{}'", pair.display());
    };
    let target = Target::parse(std::str::from_utf8(key)?)?;
    Ok(target.values(format!("({flag} arg)"), Bytes::copy_from_slice(content), format))
}

fn from_content(pair: &str, finder: &mut Finder) -> Result<Values> {
    let Some((key, place)) = pair.split_once('=') else {
        bail!("expected KEY=PATH, found '{pair}'");
    };
    let target = Target::parse(key)?;
    let Ok([candidate]) = <[_; 1]>::try_from(finder.find(place)?) else {
        bail!("{place} is a directory, not a file");
    };
    let name = format!("(data-value-file arg) {}={place}", target.key);
    Ok(target.values(name, candidate.read()?.content, ValuesFormat::String))
}

/// `[@library:]key`.
struct Target<'a> {
    library: Option<&'a str>,
    key: &'a str,
}

impl<'a> Target<'a> {
    fn parse(text: &'a str) -> Result<Self> {
        let (library, key) = split_library(text)?;
        ensure!(!key.contains(':'), "in '{text}', only a library such as @name may precede ':'");
        Ok(Self { library, key })
    }

    fn values(&self, name: String, content: Bytes, format: ValuesFormat) -> Values {
        let mut values = Values::new(name, content, format);
        values.key = self.key.split('.').map(String::from).collect();
        values.library = self.library.map(String::from);
        values
    }
}

fn split_library(text: &str) -> Result<(Option<&str>, &str)> {
    match text.split_once(':') {
        Some(("@", _)) => bail!("'{text}' names no library after '@'"),
        Some((library, rest)) if library.starts_with('@') => Ok((Some(library), rest)),
        _ => Ok((None, text)),
    }
}
