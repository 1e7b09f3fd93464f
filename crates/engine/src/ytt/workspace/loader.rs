//! Runs files, and answers their `load`s. Also `@ytt:data`.

use std::rc::Rc;
use std::sync::Arc;

use super::execution::Execution;
use super::files::{DirectoryId, FileId, Language, Workspace};
use super::library::{self, Reach};
use super::values::Envelope;
use crate::source::error::{Error, Result, fail};
use crate::yaml;
use crate::ytt::runtime::{
    self, Built, Exports, Functions, Inspect, Loader, Maps, Value, Vm, to_starlark,
};
use crate::ytt::template::{Body, Template};
use crate::ytt::{VERSION, stdlib};

/// What all files of one pass over a library share.
pub(super) struct Scope<'v> {
    pub execution: Execution,
    pub values: Value<'v>,
    pub library_values: Vec<Envelope>,
    pub library_schemas: Vec<Envelope>,
}

/// Where a running file is.
#[derive(Clone)]
pub(super) struct Place {
    pub workspace: Rc<Workspace>,
    pub directory: DirectoryId,
    /// Where paths that start with `/` start.
    root: DirectoryId,
}

pub(super) struct FileScope<'v> {
    scope: Rc<Scope<'v>>,
    place: Place,
    /// This file, and those that are waiting for it to load.
    loading: Vec<FileId>,
}

impl Place {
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
    ("read", |vm, args| {
        let place: &Place = args.this.native()?;
        let file = &place.workspace.files[place.file(args.exactly::<1>()?[0].expect_str()?)?].file;
        let Some((documents, _)) = &file.documents else {
            return Ok(vm.shared_bytes(file.content.clone()));
        };
        let mut text = Vec::new();
        yaml::emit_documents(documents, &mut text)?;
        Ok(vm.shared_bytes(text.into()))
    }),
    ("list", |vm, args| {
        let place: &Place = args.this.native()?;
        let ([], [path]) = args.unpack()?;
        let given = path.map_or(Ok(""), Inspect::expect_str)?;
        let (from, path) = place.start(given);
        let directory =
            if path.is_empty() { from } else { place.workspace.directory(from, path)? };
        let prefix = if given.starts_with('/') { "/" } else { "" };
        let paths = place.workspace.files_under(directory).into_iter();
        Ok(vm.list(
            paths
                .map(|file| vm.str(&[prefix, place.workspace.path_from(directory, file)].concat()))
                .collect(),
        ))
    }),
];

impl<'v> FileScope<'v> {
    pub fn new(scope: &Rc<Scope<'v>>, file: FileId, root: DirectoryId) -> Self {
        Self {
            loading: vec![file],
            ..Self::at(scope, scope.execution.workspace.files[file].directory, root)
        }
    }

    pub fn at(scope: &Rc<Scope<'v>>, directory: DirectoryId, root: DirectoryId) -> Self {
        let place = Place { workspace: scope.execution.workspace.clone(), directory, root };
        Self { scope: scope.clone(), place, loading: Vec::new() }
    }

    pub fn run_file(self, vm: &mut Vm<'v, '_>, file: FileId) -> Result<(Built, Exports<'v>)> {
        let template = self.place.workspace.template(vm, file, self.scope.execution.options)?;
        self.run(vm, &template)
    }

    pub fn run(self, vm: &mut Vm<'v, '_>, template: &Template) -> Result<(Built, Exports<'v>)> {
        match template.body.as_ref().map_err(Error::clone)? {
            Body::Documents(documents) => Ok((
                Built::Yaml(yaml::Value::Documents(Arc::new(documents.clone()))),
                Exports::new(),
            )),
            Body::Code(code, format) => runtime::evaluate(vm, code, *format, Rc::new(self)),
        }
    }

    fn builtin_module(&self, vm: &mut Vm<'v, '_>, name: &str) -> Result<Value<'v>> {
        let Scope { execution, values, library_values, library_schemas } = &*self.scope;
        match name {
            "data" => Ok(vm.module(
                "data",
                DATA,
                vm.native(self.place.clone()),
                vm.structure("struct", [("values", *values)]),
            )),
            "library" => {
                let (values, schemas) = (library_values.clone(), library_schemas.clone());
                let reach =
                    Reach { from: self.place.clone(), options: execution.options, values, schemas };
                Ok(vm.module("library", library::FUNCTIONS, vm.native(reach), Value::new_none()))
            }
            _ => stdlib::module(vm, name, execution.options.implicit_map_key_overrides).ok_or_else(
                || {
                    let error = Error::new(format!("ytt {VERSION} has no module '{name}'"));
                    error.suggest(name, stdlib::names().chain(["data", "library"]))
                },
            ),
        }
    }
}

impl<'v> Loader<'v> for FileScope<'v> {
    fn load(&self, vm: &mut Vm<'v, '_>, module: &str) -> Result<Exports<'v>> {
        let workspace = &self.place.workspace;
        if let Some((_, name, value)) = workspace.host_modules.iter().find(|host| host.0 == module)
        {
            return Ok(vec![((*name).into(), to_starlark(vm, value, Maps::Structs)?)]);
        }
        let (place, path) =
            match module.strip_prefix('@').map(|qualified| qualified.split_once(':')) {
                None => (self.place.clone(), module),
                Some(None) => fail!("expected '@library:file' or '@ytt:module'"),
                Some(Some(("ytt", name))) => {
                    return Ok(vec![(name.into(), self.builtin_module(vm, name)?)]);
                }
                Some(Some((library, path))) => {
                    let root = workspace.library(self.place.directory, library)?;
                    (Place { workspace: workspace.clone(), directory: root, root }, path)
                }
            };
        let file = place.file(path)?;
        let entry = &workspace.files[file];
        if !entry.is_library || entry.language == Language::Other {
            return Err(Error::new("it is not a library file")
                .hint("its name must end in .star, .lib.yml or .lib.txt; read any other file with data.read(...)"));
        }
        if self.loading.contains(&file) {
            fail!("it is already being loaded: these files load one another");
        }
        let mut loaded = Self::new(&self.scope, file, place.root);
        loaded.loading.extend(&self.loading);
        Ok(loaded.run_file(vm, file)?.1)
    }
}
