//! Runs files, and answers their `load`s. Also `@ytt:data`.

use std::rc::Rc;
use std::sync::Arc;

use super::execution::Execution;
use super::files::{DirectoryId, FileId, Language, Workspace};
use super::library::{self, LibraryContext};
use super::values::Envelope;
use crate::diagnostics::source::error::{Error, Result, fail};
use crate::yaml;
use crate::ytt::runtime::{self, Built, Exports, Functions, Loader, Maps, Value, Vm, to_starlark};
use crate::ytt::template::{Compiled, Template};
use crate::ytt::{VERSION, stdlib};

/// What all the files of one evaluation of a library share.
pub(super) struct LibraryScope {
    pub execution: Execution,
    pub values: Value,
    pub library_values: Vec<Envelope>,
    pub library_schemas: Vec<Envelope>,
}

/// What a running file's paths are relative to.
#[derive(Clone)]
pub(super) struct PathContext {
    pub workspace: Rc<Workspace>,
    pub directory: DirectoryId,
    /// The directory that a leading `/` stands for.
    root: DirectoryId,
}

pub(super) struct FileScope {
    scope: Rc<LibraryScope>,
    context: PathContext,
    /// This file, and those that are waiting for it to load.
    loading: Vec<FileId>,
}

impl PathContext {
    /// The directory that `path` is relative to, and the rest of it.
    fn start<'a>(&self, path: &'a str) -> (DirectoryId, &'a str) {
        path.strip_prefix('/').map_or((self.directory, path), |path| (self.root, path))
    }

    fn file(&self, path: &str) -> Result<FileId> {
        let (from, path) = self.start(path);
        self.workspace.file(from, path)
    }
}

const DATA: Functions = &[
    ("read", |_, args| {
        let context: &PathContext = args.this.expect_native()?;
        let id = context.file(args.exactly::<1>()?[0].expect_str()?)?;
        context.workspace.usage.reads().files.insert(id);
        let file = &context.workspace.files[id].file;
        let Some((documents, _)) = &file.documents else {
            return Ok(Value::input_string(file.content.clone()));
        };
        let mut text = Vec::new();
        yaml::emit_documents(documents, &mut text)?;
        Ok(Value::owned_string(text))
    }),
    ("list", |_, args| {
        let context: &PathContext = args.this.expect_native()?;
        let ([], [path]) = args.unpack()?;
        let given = path.map_or(Ok(""), Value::expect_str)?;
        let (from, path) = context.start(given);
        let directory =
            if path.is_empty() { from } else { context.workspace.directory(from, path)? };
        let prefix = if given.starts_with('/') { "/" } else { "" };
        let files = context.workspace.files_under(directory).into_iter();
        Ok(Value::list(
            files
                .map(|file| {
                    Value::str(&[prefix, context.workspace.path_from(directory, file)].concat())
                })
                .collect(),
        ))
    }),
];

impl FileScope {
    pub fn new(scope: &Rc<LibraryScope>, file: FileId, root: DirectoryId) -> Self {
        Self {
            loading: vec![file],
            ..Self::at(scope, scope.execution.workspace.files[file].directory, root)
        }
    }

    pub fn at(scope: &Rc<LibraryScope>, directory: DirectoryId, root: DirectoryId) -> Self {
        let context = PathContext { workspace: scope.execution.workspace.clone(), directory, root };
        Self { scope: scope.clone(), context, loading: Vec::new() }
    }

    pub fn run_file(self, vm: &mut Vm, file: FileId) -> Result<(Built, Exports)> {
        let template = self.context.workspace.template(vm, file, self.scope.execution.options)?;
        self.run(vm, &template)
    }

    pub fn run(self, vm: &mut Vm, template: &Template) -> Result<(Built, Exports)> {
        match template.body.as_ref().map_err(Error::clone)? {
            Compiled::Documents(documents) => Ok((
                Built::Yaml(yaml::Value::Documents(Arc::new(documents.clone()))),
                Exports::new(),
            )),
            Compiled::Code(code, format) => runtime::evaluate(vm, code, *format, Box::new(self)),
        }
    }

    /// A struct whose maps record which of their keys are read.
    fn host_module(&self, vm: &Vm, module: &yaml::Value) -> Result<Value> {
        let fields = module.items().iter().map(|item| {
            let name = item.key.as_str().unwrap_or_default();
            let usage = self.context.workspace.usage.clone();
            let record = move |key: &str| _ = usage.reads().host_keys.insert(key.into());
            Ok((name, to_starlark(vm, &item.value, Maps::Structs)?.watched(record)))
        });
        Ok(Value::structure("struct", fields.collect::<Result<Vec<_>>>()?))
    }

    fn builtin_module(&self, name: &str) -> Result<Value> {
        let LibraryScope { execution, values, library_values, library_schemas } = &*self.scope;
        match name {
            "data" => Ok(Value::module(
                "data",
                DATA,
                Value::native(self.context.clone()),
                Value::structure("struct", [("values", values.clone())]),
            )),
            "library" => {
                let (values, schemas) = (library_values.clone(), library_schemas.clone());
                let context = LibraryContext {
                    from: self.context.clone(),
                    options: execution.options,
                    values,
                    schemas,
                };
                Ok(Value::module(
                    "library",
                    library::FUNCTIONS,
                    Value::native(context),
                    Value::None,
                ))
            }
            _ => stdlib::module(name, execution.options.implicit_map_key_overrides).ok_or_else(
                || {
                    let error = Error::new(format!("ytt {VERSION} has no module '{name}'"));
                    error.suggest(name, stdlib::names().chain(["data", "library"]))
                },
            ),
        }
    }
}

impl Loader for FileScope {
    fn load(&self, vm: &mut Vm, module: &str) -> Result<Exports> {
        let workspace = &self.context.workspace;
        if let Some((_, name, value)) = workspace.host_modules.iter().find(|host| host.0 == module)
        {
            return Ok(vec![((*name).into(), self.host_module(vm, value)?)]);
        }
        let (context, path) =
            match module.strip_prefix('@').map(|qualified| qualified.split_once(':')) {
                None => (self.context.clone(), module),
                Some(None) => fail!("expected '@library:file' or '@ytt:module'"),
                Some(Some(("ytt", name))) => {
                    if name == "data" {
                        workspace.usage.reads().has_loaded_data = true;
                    }
                    return Ok(vec![(name.into(), self.builtin_module(name)?)]);
                }
                Some(Some((library, path))) => {
                    let root = workspace.library(self.context.directory, library)?;
                    (PathContext { workspace: workspace.clone(), directory: root, root }, path)
                }
            };
        let file = context.file(path)?;
        let entry = &workspace.files[file];
        if !entry.is_library || entry.language == Language::Other {
            return Err(Error::new("it is not a library file")
                .hint("its name must end in .star, .lib.yml or .lib.txt; read any other file with data.read(...)"));
        }
        if self.loading.contains(&file) {
            fail!("it is already being loaded: these files load one another");
        }
        let mut loaded = Self::new(&self.scope, file, context.root);
        loaded.loading.extend(&self.loading);
        Ok(loaded.run_file(vm, file)?.1)
    }
}
