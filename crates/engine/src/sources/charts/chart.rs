//! A chart's files in memory, as Helm would load them, with every archive among them unpacked.

use std::io;
use std::path::Path;

use bytes::Bytes;

use super::archive::{self, Files, MAX_UNPACKED_BYTES};
use super::decrypt::read_files;
use super::fetch::fetch;
use super::ignore::{IGNORE_FILE, Rules};
use super::source::{ChartSource, Charts};
use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::repository::path::{is_within, join};
use crate::repository::{Entry, Found, Repository, Workspace};
use crate::tools::{disk_error, write_file};

/// Charts within one another. It also ends a cycle of `file://` dependencies.
pub(super) const MAX_DEPTH: usize = 10;
/// Added to an archive's name to make its directory's, since Helm would open a `.tgz`.
pub(crate) const UNPACKED: &str = ".unpacked";

pub(crate) struct Chart {
    pub(super) files: Files,
    /// Where it is in the repository, unless it was packaged.
    pub(super) directory: Option<String>,
    /// The repository's paths of its `file://` dependencies.
    pub local_dependencies: Vec<String>,
    /// What Helm calls it and its subcharts, such as `web/charts/db`, each with its directory.
    pub places: Vec<(String, String)>,
}

impl Chart {
    pub(super) fn load(source: &ChartSource, charts: Charts<'_>) -> Result<Self> {
        charts.deadline.check()?;
        let mut budget = MAX_UNPACKED_BYTES;
        let (files, directory) = match source {
            ChartSource::Local(Found { path, is_directory: true }) => {
                (read_directory(path, charts.workspace)?, Some(path.clone()))
            }
            ChartSource::Local(file) => {
                (unpack(&charts.workspace.read(&file.path)?, &mut budget)?, None)
            }
            ChartSource::Remote { repo, name, version } => {
                (fetch(repo, name, version, charts)?, None)
            }
        };
        let mut chart = Self {
            files: Files::new(),
            directory,
            local_dependencies: Vec::new(),
            places: Vec::new(),
        };
        chart.add_unpacked("", files, &mut budget, 0)?;
        if let Some(mut facts) = charts.facts.map(|facts| facts.borrow_mut()) {
            chart.files().for_each(|(path, content)| facts.add_file(path, content));
        }
        Ok(chart)
    }

    /// Unpacks the inner archives, so that Helm reads exactly the files that were checked here.
    fn add_unpacked(
        &mut self,
        at: &str,
        files: Files,
        budget: &mut u64,
        depth: usize,
    ) -> Result<()> {
        if depth > MAX_DEPTH {
            refuse!(Tool, "charts are nested more than {MAX_DEPTH} deep");
        }
        for (name, content) in files {
            let path = join(at, &name);
            match within_subchart(&name).map(|inner| inner.strip_prefix("charts/")) {
                None => {}
                Some(Some(entry)) if entry.ends_with(".tgz") => {
                    let inner = unpack(&content, budget)
                        .map_err(|error| error.context(self.shown(&path)))?;
                    self.add_unpacked(&format!("{path}{UNPACKED}"), inner, budget, depth + 1)?;
                }
                Some(_) => _ = self.files.insert(path, content),
            }
        }
        Ok(())
    }

    /// One of its paths, for a message.
    pub(super) fn shown(&self, path: &str) -> String {
        join(self.directory.as_deref().unwrap_or_default(), &path.replace(UNPACKED, ""))
    }

    /// The repository's path for one of Helm's, which has charts' names and aliases for directories.
    pub fn repository_path(&self, path: &str) -> String {
        let places =
            self.places.iter().filter(|(name, _)| !name.is_empty() && is_within(path, name));
        match places.max_by_key(|(name, _)| name.len()) {
            Some((name, directory)) => {
                format!("{directory}{}", &path[name.len()..]).trim_start_matches('/').into()
            }
            None => path.into(),
        }
    }

    /// Each file's path and content.
    pub fn files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.files.iter().map(|(path, content)| (path.as_str(), &content[..]))
    }

    /// Writes it for `helm template`: as one archive, if Helm would take its names from one.
    pub fn write(&self, target: &Path) -> Result<()> {
        if self.files.keys().any(|path| path.contains('\\') || path.starts_with("..")) {
            return self.write_directory(target);
        }
        write_file(target, &archive::pack(&self.files).map_err(disk_error)?)
    }

    /// Leaves out `.helmignore`, which was applied, and would now apply to the dependencies too.
    pub fn write_directory(&self, target: &Path) -> Result<()> {
        let mut files = self.files().filter(|(path, _)| *path != IGNORE_FILE);
        files.try_for_each(|(path, content)| write_file(&target.join(path), content))
    }
}

/// A source's values files may be in the package of its chart.
impl Repository for Chart {
    fn entry(&self, path: &str) -> io::Result<Option<Entry>> {
        Ok(match self.files.contains_key(path) {
            true => Some(Entry::File),
            false => (!self.list(path)?.is_empty()).then_some(Entry::Directory),
        })
    }

    fn list(&self, path: &str) -> io::Result<Vec<String>> {
        let prefix = join(path, "");
        let below = self.files.range(prefix.clone()..);
        let below = below.map_while(|(path, _)| path.strip_prefix(&prefix)?.split('/').next());
        let mut names: Vec<_> = below.map(str::to_owned).collect();
        names.dedup();
        Ok(names)
    }

    fn read(&self, path: &str) -> io::Result<Bytes> {
        self.files.get(path).cloned().ok_or(io::ErrorKind::NotFound.into())
    }
}

/// A file's path from the root of the innermost chart that holds it. `None` if Helm skips it.
pub(super) fn within_subchart(mut path: &str) -> Option<&str> {
    while let Some(entry) = path.strip_prefix("charts/") {
        if entry.starts_with(['_', '.']) && !entry.ends_with(".prov") {
            return None;
        }
        match entry.split_once('/') {
            Some((_, rest)) => path = rest,
            None => break,
        }
    }
    Some(path)
}

fn unpack(packed: &[u8], budget: &mut u64) -> Result<Files> {
    archive::unpack(packed, budget)
        .map_err(|error| Diagnostic::new(Code::Tool, format!("not a packaged chart: {error}")))
}

/// Reads nothing that `.helmignore` leaves out.
fn read_directory(directory: &str, workspace: &Workspace<'_>) -> Result<Files> {
    if workspace.find_from(directory, "Chart.yaml")?.is_none() {
        return Err(Diagnostic::new(Code::Path, "there is no Chart.yaml")
            .hint("name the chart's directory, or its repository and name"));
    }
    let rules = match workspace.find_from(directory, IGNORE_FILE)? {
        Some(file) => Rules::parse(&file.path, &workspace.read(&file.path)?)?,
        None => Rules::default(),
    };
    let is_wanted = |name: &str, path: &str| {
        let [as_file, as_directory] =
            [false, true].map(|is_directory| rules.ignore(name, is_directory));
        if as_file == as_directory {
            return !as_file;
        }
        // Keep a path that cannot be checked, so that the walk reports the error.
        let found = workspace.find_from("", &format!("./{path}"));
        !found.is_ok_and(|found| {
            if found.is_some_and(|found| found.is_directory) { as_directory } else { as_file }
        })
    };
    read_files(workspace.walk(directory, &is_wanted)?, workspace)
}
