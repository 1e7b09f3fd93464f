//! Jsonnet, with the results of the go-jsonnet in Argo CD.

mod errors;
mod imports;
mod natives;
mod rewrite;

use std::collections::BTreeMap;

use rsjsonnet_lang::arena::Arena;
use rsjsonnet_lang::program::Program;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use self::imports::Loader;
use super::environment::BuildEnvironment;
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::pipeline::context::Context;
use crate::repository::path::confine;
use crate::yaml::read_json;

/// A source's `directory.jsonnet`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct JsonnetOptions {
    external_variables: BTreeMap<String, Argument>,
    top_level_arguments: BTreeMap<String, Argument>,
    /// Relative to the repository's root.
    libraries: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Argument {
    text: String,
    is_code: bool,
}

impl JsonnetOptions {
    pub fn new(block: &Json, environment: &BuildEnvironment<'_>) -> Result<Self> {
        let items = |key: &str| block[key].as_array().into_iter().flatten();
        let text = |value: &Json| value.as_str().unwrap_or_default().to_owned();
        let argument = |entry: &Json| {
            let value = environment.expand(&text(&entry["value"]))?;
            Ok((text(&entry["name"]), Argument { text: value, is_code: entry["code"] == true }))
        };
        Ok(Self {
            external_variables: items("extVars").map(argument).collect::<Result<_>>()?,
            top_level_arguments: items("tlas").map(argument).collect::<Result<_>>()?,
            libraries: items("libs").map(text).collect(),
        })
    }

    /// The value of the file at `path`, from the repository's root.
    pub fn evaluate(&self, path: &str, context: &Context<'_>) -> Result<Json> {
        let arena = Arena::new();
        let mut program = Program::new(&arena);
        program.set_max_stack(context.config.limits.call_depth);
        natives::register(&mut program);
        let mut loader = Loader::new(context, self.search_path(context)?);
        for (name, argument) in &self.external_variables {
            let value = loader.argument(&mut program, format!("extVars.{name}"), argument)?;
            program.add_ext_var(program.intern_str(name), &value);
        }
        let mut arguments = Vec::new();
        for (name, argument) in &self.top_level_arguments {
            let value = loader.argument(&mut program, format!("tlas.{name}"), argument)?;
            arguments.push((program.intern_str(name), value));
        }
        let main = loader.load_file(&mut program, path)?;
        let result = match program.eval_value(&main, &mut loader) {
            Ok(value) if value.is_function() => {
                program.eval_call(&main, &[], &arguments, &mut loader)
            }
            result => result,
        };
        let printed = result.and_then(|value| program.manifest_json(&value, false));
        let printed = printed.map_err(|error| loader.explain(&program, error, path))?;
        let limit = context.config.max_output_bytes;
        if printed.len() > limit {
            return Err(Diagnostic::too_large(limit).at(path, None));
        }
        read_json(natives::with_go_numbers(&printed).as_bytes()).map_err(|_| {
            Diagnostic::new(Code::Limit, "the result is nested more than 128 deep").at(path, None)
        })
    }

    /// The directories in which an import is looked for, after the importing file's own.
    fn search_path(&self, context: &Context<'_>) -> Result<Vec<String>> {
        let resolve = |library: &String| {
            let path = confine("", &format!("./{library}"))?;
            let found = context.workspace.find_from("", &format!("./{path}"))?;
            Ok(found.map_or(path, |found| found.path))
        };
        let libraries: Result<Vec<_>> = self.libraries.iter().rev().map(resolve).collect();
        let mut directories = libraries.map_err(|error| error.context("directory.jsonnet.libs"))?;
        directories.push(context.workspace.app.clone());
        Ok(directories)
    }
}
