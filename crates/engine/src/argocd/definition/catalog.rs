//! The definitions of one sidecar: the bundled ones, and files that may change while it runs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{Definition, parse};
use crate::diagnostics::{Code, Diagnostic};
use crate::pipeline::Steps;
use crate::repository::path::is_yaml;

/// Every definition to serve. A file that becomes invalid keeps its last good definitions.
pub struct Catalog {
    bundled: Vec<Definition>,
    paths: Vec<PathBuf>,
    optional_path: PathBuf,
    files: BTreeMap<PathBuf, WatchedFile>,
}

#[derive(Default)]
struct WatchedFile {
    /// The text as last read, or why it could not be.
    content: Option<Result<String, String>>,
    last_good: Vec<Definition>,
    problems: Vec<Diagnostic>,
}

impl Catalog {
    /// Reads `paths`, each a file or a directory, and `optional_path` if it exists.
    /// A definition in a file replaces a bundled one of the same name.
    pub fn load(bundled: Vec<Definition>, paths: Vec<PathBuf>, optional_path: PathBuf) -> Self {
        let mut catalog = Self { bundled, paths, optional_path, files: BTreeMap::new() };
        catalog.reload();
        catalog
    }

    /// The definitions by the names that Applications use.
    pub fn definitions(&self) -> BTreeMap<String, &Definition> {
        let from_files = self.files.values().flat_map(|file| &file.last_good).rev();
        self.bundled.iter().chain(from_files).map(|plugin| (plugin.full_name(), plugin)).collect()
    }

    /// What is wrong with the files as they are now.
    pub fn problems(&self) -> Vec<Diagnostic> {
        let mut problems: Vec<_> =
            self.files.values().flat_map(|file| file.problems.clone()).collect();
        let mut first_files = BTreeMap::new();
        for definition in self.files.values().flat_map(|file| &file.last_good) {
            let name = definition.full_name();
            if let Some(first) = first_files.get(&name) {
                let message = format!("the plugin {name} is already defined in {first}");
                problems
                    .push(Diagnostic::public(Code::Setting, message).at(&definition.file, None));
            } else {
                first_files.insert(name, &definition.file);
            }
        }
        problems
    }

    /// Reads the files again, and says whether any has changed.
    pub fn reload(&mut self) -> bool {
        let contents = self.read_all();
        let known = self.files.len();
        self.files.retain(|path, _| contents.contains_key(path));
        let mut changed = self.files.len() != known;
        for (path, content) in contents {
            let name = path.display().to_string();
            let file = self.files.entry(path).or_default();
            if file.content.as_ref() != Some(&content) {
                file.update(&name, content);
                changed = true;
            }
        }
        changed
    }

    fn read_all(&self) -> BTreeMap<PathBuf, Result<String, String>> {
        // If the path cannot be checked now, assume that it still exists.
        let was_read = |path: &Path| self.files.keys().any(|file| file.starts_with(path));
        let optional = Some(&self.optional_path)
            .filter(|path| path.try_exists().unwrap_or_else(|_| was_read(path)));
        let mut contents = BTreeMap::new();
        for path in self.paths.iter().chain(optional) {
            match files_at(path) {
                Ok(files) => contents.extend(files.into_iter().map(|file| {
                    let content = fs::read_to_string(&file).map_err(|error| error.to_string());
                    (file, content)
                })),
                Err(error) => {
                    // Its files are unreadable rather than removed, so they keep their definitions.
                    let within = self.files.keys().filter(|file| file.starts_with(path));
                    let failed =
                        within.chain([path]).map(|file| (file.clone(), Err(error.to_string())));
                    contents.extend(failed);
                }
            }
        }
        contents
    }
}

impl WatchedFile {
    fn update(&mut self, name: &str, content: Result<String, String>) {
        match &content {
            Ok(text) => {
                let parsed = parse(name, text);
                let invalid = parsed.definitions.iter().filter_map(|definition| {
                    Steps::parse(&definition.file, definition.steps()?).err()
                });
                self.problems = parsed.problems;
                self.problems.extend(invalid);
                if !self.problems.iter().any(|problem| problem.is_error()) {
                    self.last_good = parsed.definitions;
                }
            }
            Err(error) => {
                self.problems = vec![Diagnostic::public(Code::Setting, error).at(name, None)]
            }
        }
        self.content = Some(content);
    }
}

/// `path` itself, or a directory's YAML files and the `plugin.yaml` of its subdirectories.
fn files_at(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !fs::metadata(path)?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let nested = entry.path().join("plugin.yaml");
        // A mounted ConfigMap has every file again in hidden directories.
        if name.starts_with('.') || name == "lost+found" {
            continue;
        } else if is_yaml(&name) && may_be_file(&entry.path()) {
            files.push(entry.path());
        } else if may_be_file(&nested) {
            files.push(nested);
        }
    }
    Ok(files)
}

/// True on an error too, so that reading the file reports it and keeps its definitions.
fn may_be_file(path: &Path) -> bool {
    use io::ErrorKind::{NotADirectory, NotFound};
    fs::metadata(path).map_or_else(
        |error| !matches!(error.kind(), NotFound | NotADirectory),
        |found| found.is_file(),
    )
}
