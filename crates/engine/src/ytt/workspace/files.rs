//! The input files as a tree of directories, some of them private libraries.

use std::cell::RefCell;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use crate::diagnostics::source::error::{Error, Result};
use crate::parallel;
use crate::yaml::{self, ParseOptions};
use crate::ytt::runtime::State;
use crate::ytt::template::{Syntax, Template};
use crate::ytt::{Cache, File, FileType, Input, Options, Usage};

pub(super) const ROOT: DirectoryId = 0;
const PRIVATE: &str = "_ytt_lib";

/// A file's index in the input, which is also the order of overlays, values and output.
pub(super) type FileId = usize;
pub(super) type DirectoryId = usize;
/// A file may be read in more than one way, by libraries with different options.
type ByReading<T> = RefCell<HashMap<(FileId, Syntax), T>>;

pub(super) struct Workspace {
    pub files: Vec<WorkspaceFile>,
    directories: Vec<Directory>,
    pub host_modules: Vec<(&'static str, &'static str, yaml::Value)>,
    pub usage: Usage,
    cache: Cache,
    read: ByReading<Arc<Template>>,
    /// Files that have been read, but whose errors and warnings are not due yet.
    read_ahead: ByReading<Result<Arc<Template>>>,
}

#[derive(Default)]
struct Directory {
    /// With a final `/`, unless it is the root.
    path: String,
    children: IndexMap<String, DirectoryId, RandomState>,
    files: Vec<FileId>,
    /// The first file of each name.
    names: HashMap<String, FileId>,
}

pub(super) struct WorkspaceFile {
    pub file: File,
    pub directory: DirectoryId,
    pub language: Language,
    /// Whether its code runs when it is output.
    pub is_template: bool,
    /// Whether it can be loaded.
    pub is_library: bool,
    pub for_output: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    Yaml,
    Text,
    Starlark,
    Other,
}

impl WorkspaceFile {
    fn new(file: &File, directory: DirectoryId, name: &str) -> Self {
        let (stem, extension) = name.rsplit_once('.').unwrap_or_default();
        let language = match (file.file_type, extension) {
            (Some(FileType::YamlTemplate | FileType::YamlPlain), _) | (None, "yml" | "yaml") => {
                Language::Yaml
            }
            (Some(FileType::TextTemplate | FileType::TextPlain), _) | (None, "txt") => {
                Language::Text
            }
            (Some(FileType::Starlark), _) | (None, "star") => Language::Starlark,
            _ => Language::Other,
        };
        let is_library = language == Language::Starlark || stem.ends_with(".lib");
        let by_name = !is_library && language != Language::Other;
        let marked =
            file.file_type.map(|it| matches!(it, FileType::YamlTemplate | FileType::TextTemplate));
        let for_output = file.for_output.unwrap_or(marked == Some(true) || by_name);
        Self {
            file: file.clone(),
            directory,
            language,
            is_template: marked.unwrap_or(by_name),
            is_library,
            for_output,
        }
    }

    fn syntax(&self, state: &State, options: Options) -> Syntax {
        match self.language {
            Language::Starlark => Syntax::Starlark,
            Language::Text | Language::Other => Syntax::Text,
            Language::Yaml => yaml_syntax(state, options, self.is_template || self.is_library),
        }
    }

    fn read(&self, cache: &Cache, syntax: Syntax) -> Result<Arc<Template>> {
        cache.template(self.file.shown_path(), &self.file.content, syntax)
    }
}

impl Workspace {
    pub fn new(input: &Input, cache: &Cache) -> Self {
        let mut directories = vec![Directory::default()];
        let mut files = Vec::with_capacity(input.files.len());
        for (id, file) in input.files.iter().enumerate() {
            let mut pieces = file.path.split('/');
            let name = pieces.next_back().unwrap_or_default();
            let directory = pieces.fold(ROOT, |parent, piece| {
                directories[parent].children.get(piece).copied().unwrap_or_else(|| {
                    let (child, path) =
                        (directories.len(), format!("{}{piece}/", directories[parent].path));
                    directories[parent].children.insert(piece.into(), child);
                    directories.push(Directory { path, ..Directory::default() });
                    child
                })
            });
            directories[directory].files.push(id);
            directories[directory].names.entry(name.into()).or_insert(id);
            files.push(WorkspaceFile::new(file, directory, name));
        }
        Self {
            files,
            directories,
            host_modules: input.modules.clone(),
            usage: input.usage.clone(),
            cache: cache.clone(),
            read: RefCell::default(),
            read_ahead: RefCell::default(),
        }
    }

    /// The files outside private libraries, in the order in which ytt evaluates them.
    pub fn files_under(&self, directory: DirectoryId) -> Vec<FileId> {
        let (mut files, mut waiting) = (Vec::new(), vec![directory]);
        while let Some(directory) = waiting.pop() {
            let Directory { children, files: own, .. } = &self.directories[directory];
            files.extend(own);
            waiting.extend(
                children.iter().rev().filter(|(name, _)| *name != PRIVATE).map(|(_, &child)| child),
            );
        }
        files
    }

    pub fn path_from(&self, directory: DirectoryId, file: FileId) -> &str {
        &self.files[file].file.path[self.directories[directory].path.len()..]
    }

    pub fn directory(&self, from: DirectoryId, path: &str) -> Result<DirectoryId> {
        path.split('/').try_fold(from, |parent, name| {
            let Directory { children, path: parent, .. } = &self.directories[parent];
            let error = || Error::new(format!("there is no directory '{parent}{name}'"));
            match (children.get(name), name) {
                (_, PRIVATE) => {
                    Err(Error::new(format!("the files in '{parent}{PRIVATE}' are private"))
                        .hint("use library.get(\"name\"), or load(\"@name:file\", ...)"))
                }
                (Some(&child), _) => Ok(child),
                (None, "." | "..") => Err(error().hint(
                    "a path cannot have '.' or '..'; one that starts with '/' is from the root",
                )),
                (None, _) => Err(error().suggest(name, children.keys())),
            }
        })
    }

    pub fn file(&self, from: DirectoryId, path: &str) -> Result<FileId> {
        let (directory, name) = match path.rsplit_once('/') {
            Some((directory, name)) => (self.directory(from, directory)?, name),
            None => (from, path),
        };
        let Directory { names, files, path: directory, .. } = &self.directories[directory];
        names.get(name).copied().ok_or_else(|| {
            let others = files.iter().map(|&file| &self.files[file].file.path[directory.len()..]);
            Error::new(format!("there is no file '{directory}{name}'"))
                .suggest(name, others)
                .hint("only the render's input files can be read")
        })
    }

    /// The private library at `path` in the `_ytt_lib` of `from`.
    pub fn library(&self, from: DirectoryId, path: &str) -> Result<DirectoryId> {
        let directory = &self.directories[from];
        match directory.children.get(PRIVATE) {
            Some(&private) => self.directory(private, path),
            None => Err(Error::new(format!(
                "there is no directory '{}{PRIVATE}' to find '{path}' in",
                directory.path
            ))),
        }
    }

    /// Shares the reading of the templates and modules under `directory` with any helper threads.
    pub fn read_ahead(&self, state: &State, directory: DirectoryId, options: Options) {
        if !parallel::has_helpers() {
            return;
        }
        let Self { files, cache, .. } = self;
        let jobs: Vec<_> = (self.files_under(directory).into_iter())
            .filter(|&id| files[id].language != Language::Other)
            .filter(|&id| files[id].is_template || files[id].is_library)
            .map(|id| (id, files[id].syntax(state, options)))
            .filter(|job| !self.read.borrow().contains_key(job))
            .filter(|job| !self.read_ahead.borrow().contains_key(job))
            .collect();
        if jobs.is_empty() {
            return;
        }
        let read = parallel::map(&jobs, &|&(id, syntax)| files[id].read(cache, syntax));
        let templates: Vec<_> = read.iter().flatten().cloned().collect();
        parallel::when_idle(move || templates.iter().for_each(|template| template.warm_up()));
        self.read_ahead.borrow_mut().extend(jobs.into_iter().zip(read));
    }

    /// The file, parsed and compiled once for any number of runs.
    pub fn template(&self, state: &State, id: FileId, options: Options) -> Result<Arc<Template>> {
        let entry = &self.files[id];
        let syntax = entry.syntax(state, options);
        if let Some(template) = self.read.borrow().get(&(id, syntax)) {
            return Ok(template.clone());
        }
        state.check_limits().map_err(|error| error.context(&entry.file.path))?;
        let ahead = self.read_ahead.borrow_mut().remove(&(id, syntax));
        let template = ahead.unwrap_or_else(|| entry.read(&self.cache, syntax))?;
        register(state, &template);
        self.read.borrow_mut().insert((id, syntax), template.clone());
        Ok(template)
    }
}

/// Adds a file to the sources that errors can quote, and prints its warnings.
pub(super) fn register(state: &State, template: &Template) {
    state.sources.borrow_mut().add(&template.source);
    for warning in &template.warnings {
        state.warn(template.source.pos(warning.line), &warning.text);
    }
}

pub(super) fn parse_options(state: &State, options: Options, comments: bool) -> ParseOptions {
    ParseOptions {
        comments,
        strict: options.strict,
        nesting: state.limits.nesting,
        alias_nodes: state.limits.alias_nodes,
    }
}

pub(super) fn yaml_syntax(state: &State, options: Options, is_template: bool) -> Syntax {
    let Options { ignore_unknown_comments, implicit_map_key_overrides, refuse_mistakes, .. } =
        options;
    Syntax::Yaml {
        options: parse_options(state, options, is_template),
        ignore_unknown_comments,
        implicit_map_key_overrides,
        refuse_mistakes,
    }
}
