//! Puts a chart on disk with its dependencies, and with nothing that points Helm elsewhere.

use std::path::Path;

use bytes::Bytes;
use serde::Deserialize;

use super::archive::{self, Files, MAX_UNPACKED_BYTES};
use super::fetch::{fetch, is_exact};
use super::source::{ChartSource, Charts};
use crate::error::{Cause, Error, Result, refuse};
use crate::repository::Found;
use crate::tools::write_file;

/// Charts within one another. It also ends a cycle of `file://` dependencies.
const MAX_DEPTH: usize = 10;

/// What `Chart.yaml`, `requirements.yaml` and their lock files have in common.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    name: Option<String>,
    dependencies: Option<Vec<Dependency>>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
    version: Option<String>,
    repository: Option<String>,
}

/// Writes a chart to the directory `target`. Returns the paths of its `file://` dependencies.
pub(crate) fn assemble(
    source: &ChartSource,
    target: &Path,
    charts: Charts<'_>,
) -> Result<Vec<String>> {
    let mut local_paths = Vec::new();
    write(source, target, charts, 0, &mut local_paths)?;
    Ok(local_paths)
}

fn write(
    source: &ChartSource,
    target: &Path,
    charts: Charts<'_>,
    depth: usize,
    local_paths: &mut Vec<String>,
) -> Result<()> {
    let mut loader = Loader::new(charts);
    let files =
        loader.load(source).map_err(|error| error.context(format_args!("chart {source}")))?;
    let vendored = loader.vendored;
    files.iter().try_for_each(|(path, content)| write_file(&target.join(path), content))?;
    let ChartSource::Local(Found { path: directory, is_directory: true }) = source else {
        return Ok(());
    };

    let declared = dependencies(&files, ["Chart.yaml", "requirements.yaml"])?;
    let locked = dependencies(&files, ["Chart.lock", "requirements.lock"])?;
    let mut added = Vec::new();
    for (index, dependency) in declared.iter().enumerate() {
        let Dependency { name, version, repository } = dependency;
        let repo = repository.as_deref().unwrap_or_default();
        if repo.is_empty() || vendored.contains(name) || added.contains(&(name, version)) {
            continue;
        }
        added.push((name, version));
        // Helm writes the lock in the order of the declarations.
        let lock = locked.get(index).into_iter().chain(&locked).find(|it| it.name == *name);
        let version = pinned(version.as_deref(), lock.and_then(|lock| lock.version.as_deref()));
        let subcharts = target.join("charts");
        let mut add = || match repo.strip_prefix("file://") {
            Some(_) if depth >= MAX_DEPTH => refuse!(Tool, "dependencies are nested too deeply"),
            Some(path) => {
                let found = charts.workspace.require_from(directory, path)?;
                local_paths.push(found.path.clone());
                package(&ChartSource::Local(found), &subcharts, charts, depth + 1, local_paths)
            }
            None => {
                let files = Loader::new(charts).load(&ChartSource::remote(repo, name, &version))?;
                write_file(&subcharts.join(format!("dependency-{index}.tgz")), &pack(&files)?)
            }
        };
        add().map_err(|error| error.context(format_args!("dependency {name}")))?;
    }
    Ok(())
}

/// Helm packages a local dependency, so that its own `.helmignore` applies and not its parent's.
fn package(
    source: &ChartSource,
    destination: &Path,
    charts: Charts<'_>,
    depth: usize,
    local_paths: &mut Vec<String>,
) -> Result<()> {
    let directory = charts.tools.fresh_path("chart")?;
    write(source, &directory, charts, depth, local_paths)?;
    let mut helm = charts.tools.helm()?;
    helm.label(&directory, &source.to_string());
    helm.command.arg("package").arg(directory);
    helm.option("destination", destination);
    helm.output().map(drop)
}

/// The locked version, but only if the declared range still allows it.
fn pinned(declared: Option<&str>, locked: Option<&str>) -> String {
    match (declared.unwrap_or_default().trim(), locked) {
        ("", locked) => locked.unwrap_or_default().to_owned(),
        (range, Some(locked)) if !is_exact(range) && is_exact(locked) => {
            let alternatives = range.split("||").map(|it| format!("{}, ={locked}", it.trim()));
            alternatives.collect::<Vec<_>>().join(" || ")
        }
        (declared, _) => declared.to_owned(),
    }
}

fn dependencies(files: &Files, names: [&str; 2]) -> Result<Vec<Dependency>> {
    let mut all = Vec::new();
    for (path, content) in files.iter().filter(|(path, _)| names.contains(&path.as_str())) {
        all.extend(metadata(path, content)?.dependencies.unwrap_or_default());
    }
    Ok(all)
}

fn metadata(path: &str, content: &[u8]) -> Result<Metadata> {
    let parsed: Result<Option<Metadata>, _> = serde_saphyr::from_slice(content);
    parsed
        .map(Option::unwrap_or_default)
        .map_err(|it| Error::new(Cause::Tool, format!("{path}: {it}")))
}

fn pack(files: &Files) -> Result<Bytes> {
    archive::pack(files).map_err(|it| Error::new(Cause::Tool, format!("cannot pack a chart: {it}")))
}

struct Loader<'a> {
    charts: Charts<'a>,
    budget: u64,
    /// The names of the charts in the outermost `charts/`.
    vendored: Vec<String>,
}

impl<'a> Loader<'a> {
    fn new(charts: Charts<'a>) -> Self {
        Self { charts, budget: MAX_UNPACKED_BYTES, vendored: Vec::new() }
    }

    fn load(&mut self, source: &ChartSource) -> Result<Files> {
        self.charts.deadline.check()?;
        let workspace = self.charts.workspace;
        let files = match source {
            ChartSource::Local(Found { path, is_directory: true }) => {
                if workspace.find_from(path, "Chart.yaml")?.is_none() {
                    return Err(Error::new(Cause::Path, "there is no Chart.yaml")
                        .hint("name the chart's directory, or its repository and name"));
                }
                let found = workspace.walk(path, &|_, _| true)?.into_iter();
                found.map(|it| Ok((it.name, workspace.read(&it.path)?))).collect::<Result<_>>()?
            }
            ChartSource::Local(file) => self.unpack(&workspace.read(&file.path)?)?,
            ChartSource::Remote { repo, name, version } => {
                let packed = fetch(repo, name, version, self.charts)?;
                self.unpack(&packed)?
            }
        };
        self.vet(files, 0)
    }

    fn unpack(&mut self, packed: &[u8]) -> Result<Files> {
        let mut files = archive::unpack(packed, &mut self.budget)
            .map_err(|error| Error::new(Cause::Tool, format!("not a packaged chart: {error}")))?;
        // It was applied when the chart was packed.
        files.retain(|(path, _)| path != ".helmignore");
        Ok(files)
    }

    /// Packs inner archives anew, so that Helm reads exactly what was checked here.
    fn vet(&mut self, files: Files, depth: usize) -> Result<Files> {
        if depth > MAX_DEPTH {
            refuse!(Tool, "charts are nested more than {MAX_DEPTH} deep");
        }
        let mut vetted = Files::with_capacity(files.len());
        for (path, mut content) in files {
            if path.contains('\\') {
                refuse!(Path, "Helm would take the backslash in {path} for a separator");
            }
            let parts: Vec<&str> = path.split('/').collect();
            let mut inner = &parts[..];
            while let ["charts", _, rest @ ..] = inner
                && !rest.is_empty()
            {
                inner = rest;
            }
            match inner {
                ["values.schema.json"] if !is_self_contained(&path, &content)? => {
                    self.charts
                        .messages
                        .warn(format_args!("{path} refers to other files, so it is not applied"));
                    continue;
                }
                ["charts", name] if name.ends_with(".tgz") => {
                    let files = self.unpack(&content).map_err(|error| error.context(&path))?;
                    let own = files.iter().find(|(path, _)| path == "Chart.yaml");
                    if let Some((_, own)) = own.filter(|_| depth == 0 && parts.len() == 2) {
                        self.vendored.extend(metadata(&path, own)?.name);
                    }
                    content = pack(&self.vet(files, depth + 1)?)?;
                }
                ["Chart.yaml"] if depth == 0 && parts.len() == 3 => {
                    self.vendored.extend(metadata(&path, &content)?.name);
                }
                _ => {}
            }
            vetted.push((path, content));
        }
        Ok(vetted)
    }
}

/// Helm follows a schema's references to any file of the sidecar and to any URL.
fn is_self_contained(path: &str, schema: &[u8]) -> Result<bool> {
    use serde_json::Value;
    fn check(value: &Value) -> bool {
        match value {
            Value::Array(items) => items.iter().all(check),
            Value::Object(members) => {
                members.iter().all(|(key, value)| match (key.as_str(), value) {
                    ("$ref" | "$dynamicRef" | "$recursiveRef", Value::String(to)) => {
                        to.starts_with('#')
                    }
                    ("$schema", Value::String(url)) => {
                        url.starts_with("http://json-schema.org/")
                            || url.starts_with("https://json-schema.org/")
                    }
                    _ => check(value),
                })
            }
            _ => true,
        }
    }
    match schema.strip_prefix("\u{feff}".as_bytes()).unwrap_or(schema).trim_ascii() {
        [] => Ok(true),
        text => serde_json::from_slice(text)
            .map(|schema| check(&schema))
            .map_err(|error| Error::new(Cause::Tool, format!("{path}: {error}"))),
    }
}
