//! Loads Jsonnet files from the repository, and answers the evaluator's calls.

use foldhash::HashMap;
use rsjsonnet_lang::interner::InternedStr;
use rsjsonnet_lang::program::{
    Callbacks, EvalError, EvalStackTraceItem, ImportError, NativeError, Program, Thunk, Value,
};
use rsjsonnet_lang::span::{SpanContextId, SpanId};

use super::rewrite::{LIBRARY_PATH, rewrite};
use super::{Argument, errors, natives};
use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::pipeline::context::Context;
use crate::repository::path::{confine, split};
use crate::yaml::line_at;

const LIBRARY: &str = include_str!("library.libsonnet");
/// Before the name of a code argument, as the path by which it is imported.
const ARGUMENT_PREFIX: &str = "/ytt-cmp/";
const MAX_TRACES: usize = 100;

pub(super) struct Loader<'r, 'a, 'p> {
    context: &'r Context<'a>,
    search_path: Vec<String>,
    /// The user's code, as it was given to the evaluator.
    sources: HashMap<SpanContextId, Source>,
    loaded: HashMap<String, Thunk<'p>>,
    code_arguments: HashMap<String, String>,
    /// Why a callback failed, which the evaluator's own error cannot hold.
    failure: Option<Diagnostic>,
    traces: usize,
}

struct Source {
    name: String,
    /// None for an argument's code.
    directory: Option<String>,
    text: Vec<u8>,
}

impl<'r, 'a, 'p> Loader<'r, 'a, 'p> {
    pub fn new(context: &'r Context<'a>, search_path: Vec<String>) -> Self {
        Self {
            context,
            search_path,
            sources: HashMap::default(),
            loaded: HashMap::default(),
            code_arguments: HashMap::default(),
            failure: None,
            traces: 0,
        }
    }

    /// Code is imported, since go-jsonnet parses it only when it is used.
    pub fn argument(
        &mut self,
        program: &mut Program<'p>,
        name: String,
        argument: &Argument,
    ) -> Result<Thunk<'p>> {
        if !argument.is_code {
            return Ok(program.value_to_thunk(&Value::string(&argument.text)));
        }
        let path = format!("{ARGUMENT_PREFIX}{name}");
        let import = format!("import {}", serde_json::Value::from(path.as_str()));
        self.code_arguments.insert(path, argument.text.clone());
        load_own(program, &import)
    }

    /// As in go-jsonnet, imports are relative to `path` even if it is a link.
    pub fn load_file(&mut self, program: &mut Program<'p>, path: &str) -> Result<Thunk<'p>> {
        self.load(program, path, Some(split(path).0), &self.read(path)?)
    }

    fn load(
        &mut self,
        program: &mut Program<'p>,
        name: &str,
        directory: Option<&str>,
        content: &[u8],
    ) -> Result<Thunk<'p>> {
        let text = rewrite(name, content)?;
        let (id, _) = program.span_manager_mut().insert_source_context(text.len());
        let loaded = program.load_source(id, &text, true, name);
        let directory = directory.map(str::to_owned);
        self.sources.insert(id, Source { name: name.to_owned(), directory, text });
        loaded.map_err(|error| {
            let (span, message) = errors::of_loading(&error);
            self.located(program, Diagnostic::new(Code::Template, message), [span], name)
        })
    }

    fn load_import(
        &mut self,
        program: &mut Program<'p>,
        from: SpanId,
        path: &str,
    ) -> Result<Thunk<'p>> {
        let is_own = path == LIBRARY_PATH || self.code_arguments.contains_key(path);
        let path = if is_own { path.to_owned() } else { self.find(program, from, path)? };
        if let Some(value) = self.loaded.get(&path) {
            return Ok(value.clone());
        }
        let value = match self.code_arguments.get(&path).cloned() {
            Some(code) => {
                self.load(program, &path[ARGUMENT_PREFIX.len()..], None, code.as_bytes())?
            }
            None if is_own => load_own(program, LIBRARY)?,
            None => self.load_file(program, &path)?,
        };
        self.loaded.insert(path, value.clone());
        Ok(value)
    }

    /// The path from the root of what the code at `from` imports as `path`.
    fn find(&self, program: &Program<'p>, from: SpanId, path: &str) -> Result<String> {
        self.context.deadline.check()?;
        let importer = self.sources.get(&program.span_manager().get_span(from).0);
        let own = importer.and_then(|source| source.directory.as_ref());
        let mut leads_out = path.starts_with('/');
        for directory in own.into_iter().chain(&self.search_path).filter(|_| !path.starts_with('/'))
        {
            let Ok(place) = confine(directory, &format!("./{path}")) else {
                leads_out = true;
                continue;
            };
            if self.context.workspace.find_from("", &format!("./{place}"))?.is_some() {
                return Ok(place);
            }
        }
        if leads_out {
            refuse!(Path, "the import {path} leads out of the repository");
        }
        Err(Diagnostic::new(Code::Path, format!("the import {path} is not in the repository"))
            .hint("it is looked for beside this file, in directory.jsonnet.libs and in the app"))
    }

    fn read(&self, path: &str) -> Result<bytes::Bytes> {
        let found = self.context.workspace.require_from("", &format!("./{path}"))?;
        if found.is_directory {
            refuse!(Path, "{path} is a directory, not a file");
        }
        self.context.workspace.read(&found.path)
    }

    /// `main` is the file to name if the error has no place in the user's code.
    pub fn explain(&mut self, program: &Program<'p>, error: EvalError, main: &str) -> Diagnostic {
        let (span, described) = errors::of_evaluation(error.kind);
        let callers = error.stack_trace.iter().rev().filter_map(errors::span_of);
        match self.failure.take().unwrap_or(described) {
            failure if failure.file.is_some() => failure,
            failure => self.located(program, failure, span.into_iter().chain(callers), main),
        }
    }

    /// Puts `error` at the first of `spans` that is in the user's code.
    fn located(
        &self,
        program: &Program<'p>,
        error: Diagnostic,
        spans: impl IntoIterator<Item = SpanId>,
        fallback: &str,
    ) -> Diagnostic {
        let place = spans.into_iter().find_map(|span| {
            let (id, start, _) = program.span_manager().get_span(span);
            self.sources.get(&id).map(|source| (source.name.as_str(), line_at(&source.text, start)))
        });
        error.at(place.map_or(fallback, |(file, _)| file), place.map(|(_, line)| line))
    }

    fn keep_failure<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.failure = Some(error)).ok()
    }
}

fn load_own<'p>(program: &mut Program<'p>, code: &str) -> Result<Thunk<'p>> {
    let (id, _) = program.span_manager_mut().insert_source_context(code.len());
    let loaded = program.load_source(id, code.as_bytes(), true, LIBRARY_PATH);
    loaded.map_err(|error| Diagnostic::internal(errors::of_loading(&error).1))
}

impl<'p> Callbacks<'p> for Loader<'_, '_, 'p> {
    fn import(
        &mut self,
        program: &mut Program<'p>,
        from: SpanId,
        path: &str,
    ) -> Result<Thunk<'p>, ImportError> {
        let loaded = self.load_import(program, from, path);
        self.keep_failure(loaded).ok_or(ImportError)
    }

    fn import_str(
        &mut self,
        program: &mut Program<'p>,
        from: SpanId,
        path: &str,
    ) -> Result<String, ImportError> {
        Ok(String::from_utf8_lossy(&self.import_bin(program, from, path)?).into_owned())
    }

    fn import_bin(
        &mut self,
        program: &mut Program<'p>,
        from: SpanId,
        path: &str,
    ) -> Result<Vec<u8>, ImportError> {
        let content = self.find(program, from, path).and_then(|path| self.read(&path));
        self.keep_failure(content).map(Vec::from).ok_or(ImportError)
    }

    fn trace(&mut self, _: &mut Program<'p>, message: &str, _: &[EvalStackTraceItem]) {
        self.traces += 1;
        if self.traces <= MAX_TRACES {
            self.context.messages.say(format_args!("TRACE: {message:.2000}"));
        } else if self.traces == MAX_TRACES + 1 {
            self.context.messages.say("TRACE: the rest are left out");
        }
    }

    fn native_call(
        &mut self,
        program: &mut Program<'p>,
        name: InternedStr<'p>,
        arguments: &[Value<'p>],
    ) -> Result<Value<'p>, NativeError> {
        let result = natives::call(program, name.value(), &arguments[0], self.context);
        self.keep_failure(result).ok_or(NativeError)
    }
}
