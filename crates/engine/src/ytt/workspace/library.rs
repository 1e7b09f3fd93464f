//! `@ytt:library`: private libraries as values.

use std::fmt;
use std::sync::Arc;

use super::execution::{Evaluated, Execution};
use super::loader::PathContext;
use super::values::{DataValues, Envelope, Schema};
use crate::diagnostics::source::Pos;
use crate::diagnostics::source::error::{Error, Result, fail};
use crate::yaml::{self, Item};
use crate::ytt::output::Content;
use crate::ytt::overlay::PlainMerge;
use crate::ytt::runtime::{Args, Functions, Maps, State, Value, Vm, plain, to_starlark, to_yaml};
use crate::ytt::{Options, schema};

/// A library's path, its alias, or both.
#[derive(Clone)]
pub(super) struct LibraryRef {
    path: String,
    alias: String,
}

/// What `library.get` needs to know about the file that loaded `@ytt:library`.
pub(super) struct LibraryContext {
    pub from: PathContext,
    pub options: Options,
    pub values: Vec<Envelope>,
    pub schemas: Vec<Envelope>,
}

#[derive(Clone)]
struct Library {
    name: LibraryRef,
    execution: Execution,
    values: Vec<Envelope>,
    schemas: Vec<Envelope>,
}

pub(super) const FUNCTIONS: Functions = &[("get", get)];

const METHODS: Functions = &[
    ("with_data_values", |vm, args| {
        let [is_plain] = args.keywords(["plain"])?;
        let mut document = document(vm, args)?;
        if is_plain.map_or(Ok(false), Value::expect_bool)? {
            if has_annotations(&document) {
                fail!("with plain=True the values may have no annotations");
            }
            PlainMerge::new(vm).annotate(&mut document);
        }
        let mut library: Library = args.this.expect_native::<Library>()?.clone();
        library.values.push(Envelope { document, extends_any: true, ..Envelope::default() });
        Ok(library.into_value())
    }),
    ("with_data_values_schema", |vm, args| {
        let document = document(vm, args)?;
        schema::declare(vm, &document)?;
        let mut library: Library = args.this.expect_native::<Library>()?.clone();
        library.schemas.push(Envelope { document, ..Envelope::default() });
        Ok(library.into_value())
    }),
    ("data_values", |vm, args| {
        let (_, values) = args.receiver::<Library>()?.prepare(vm)?;
        to_starlark(vm, &values.document.value, Maps::Structs)
    }),
    ("eval", |vm, args| {
        let files = args.receiver::<Library>()?.evaluate(vm)?.files;
        let documents = files.into_iter().flat_map(|file| match file.content {
            Content::Documents(documents) => documents,
            Content::Text(_) => Vec::new(),
        });
        Ok(Value::fragment(yaml::Value::Documents(Arc::new(documents.collect()))))
    }),
    ("export", export),
];

fn get(_: &mut Vm, args: Args) -> Result<Value> {
    let LibraryContext { from, options, values, schemas } = args.this.expect_native()?;
    let path = args.exactly::<1>()?[0].expect_str()?;
    let [alias, flags @ ..] = args.keywords([
        "alias",
        "ignore_unknown_comments",
        "implicit_map_key_overrides",
        "strict",
        "dangerous_data_values_disable_validation",
    ])?;
    let [comments, overrides, strict, skip] =
        flags.map(|flag| flag.map(Value::expect_bool).transpose());
    let options = Options {
        ignore_unknown_comments: comments?.unwrap_or(options.ignore_unknown_comments),
        implicit_map_key_overrides: overrides?.unwrap_or(options.implicit_map_key_overrides),
        strict: strict?.unwrap_or(options.strict),
        skip_validation: skip?.unwrap_or(false) || options.skip_validation,
        refuse_mistakes: options.refuse_mistakes,
    };
    if path.starts_with('@') {
        fail!("name the library '{path}' without its '@'");
    }
    let name =
        LibraryRef { path: path.into(), alias: alias.map_or(Ok(""), Value::expect_str)?.into() };
    let root = from.workspace.library(from.directory, path)?;
    let execution = Execution { workspace: from.workspace.clone(), root, options };
    let addressed = |all: &[Envelope]| all.iter().filter(|it| it.goes_to(&name)).cloned().collect();
    Ok(Library { values: addressed(values), schemas: addressed(schemas), name, execution }
        .into_value())
}

fn export(vm: &mut Vm, args: Args) -> Result<Value> {
    let library: &Library = args.this.expect_native()?;
    let name = args.exactly::<1>()?[0].expect_str()?;
    let wanted = args.keywords(["path"])?[0].map_or(Ok(""), Value::expect_str)?;
    if name.starts_with('_') {
        fail!("cannot export '{name}': a leading '_' makes it private");
    }
    let Execution { workspace, root, .. } = &library.execution;
    let files = library.evaluate(vm)?.exports;
    let exports = files.iter().map(|(file, exports)| (workspace.path_from(*root, *file), exports));
    let exports = exports.filter(|(path, _)| wanted.is_empty() || wanted == *path);
    let exports: Vec<_> = exports
        .flat_map(|(path, exports)| exports.iter().map(move |export| (path, export)))
        .collect();
    match exports.iter().filter(|(_, export)| export.0 == name).collect::<Vec<_>>().as_slice() {
        [(_, export)] => Ok(export.1.clone()),
        [] => Err(Error::new(format!("the library {} has no '{name}' to export", library.name))
            .suggest(name, exports.iter().map(|(_, export)| &export.0))),
        several => {
            let paths: Vec<&str> = several.iter().map(|(path, _)| *path).collect();
            Err(Error::new(format!("'{name}' is in several files: {}", paths.join(", ")))
                .hint("choose one with path=..."))
        }
    }
}

fn document(state: &State, args: Args) -> Result<Item> {
    let mut value = to_yaml(state, args.exactly::<1>()?[0], Pos::default())?;
    if matches!(value, yaml::Value::Documents(_)) {
        fail!("expected one document's value, not a document set");
    }
    plain(&mut value);
    Ok(Item::new(value, Pos::default()))
}

fn has_annotations(item: &Item) -> bool {
    item.annotations.is_some() || item.value.items().iter().any(has_annotations)
}

/// Splits the documents sent to a library into its own and those for its nested libraries.
fn receive(envelopes: &[Envelope]) -> (Vec<Envelope>, Vec<Envelope>) {
    envelopes.iter().map(Envelope::enter).partition(Envelope::is_local)
}

impl Library {
    fn into_value(self) -> Value {
        Value::module("library", METHODS, Value::native(self), Value::None)
    }

    fn prepare(&self, vm: &mut Vm) -> Result<(Schema, DataValues)> {
        let (own, passing) = receive(&self.schemas);
        let mut schema = self.execution.schema(vm, own)?;
        schema.for_libraries.extend(passing);
        let (mut own, passing) = receive(&self.values);
        own.sort_by_key(|envelope| envelope.applies_late);
        let mut values = self.execution.values(vm, &schema, own, None)?;
        values.for_libraries.extend(passing);
        Ok((schema, values))
    }

    fn evaluate(&self, vm: &mut Vm) -> Result<Evaluated> {
        let (schema, values) = self.prepare(vm)?;
        self.execution.evaluate(vm, schema, values)
    }
}

impl LibraryRef {
    /// `@outer@inner~alias`
    pub fn parse_route(route: &str) -> Result<Vec<Self>> {
        let Some(steps) = route.strip_prefix('@') else {
            fail!("the library '{route}' must start with '@'")
        };
        let step = |step: &str| match step.split_once('~') {
            None => Ok(Self { path: step.into(), alias: String::new() }),
            Some((path, alias)) if !alias.is_empty() && !alias.contains('~') => {
                Ok(Self { path: path.into(), alias: alias.into() })
            }
            Some(_) => fail!("expected '@path', '@~alias' or '@path~alias', found '{route}'"),
        };
        steps.split('@').map(step).collect()
    }

    pub fn matches(&self, library: &Self) -> bool {
        match (self.path.as_str(), self.alias.as_str()) {
            (path, "") => path == library.path,
            ("", alias) => alias == library.alias,
            (path, alias) => path == library.path && alias == library.alias,
        }
    }
}

impl fmt::Display for LibraryRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.path, if self.alias.is_empty() { "" } else { "~" }, self.alias)
    }
}
