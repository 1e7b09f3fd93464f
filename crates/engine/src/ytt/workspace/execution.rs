//! Evaluates the root's or a private library's files, and applies their overlays.

use std::rc::Rc;

use super::files::{DirectoryId, FileId, Language, Workspace};
use super::loader::{FileScope, LibraryScope};
use super::values::{DataValues, Envelope, Schema};
use crate::diagnostics::source::error::{Error, Result, fail};
use crate::yaml::{self, Item, Origin, Value};
use crate::ytt::output::{Content, OutputFile};
use crate::ytt::runtime::{Built, Exports, Maps, Vm, to_starlark};
use crate::ytt::{Options, overlay};

/// A library to evaluate. The root is one.
#[derive(Clone)]
pub(super) struct Execution {
    pub workspace: Rc<Workspace>,
    pub root: DirectoryId,
    pub options: Options,
}

#[derive(Default)]
pub(super) struct Evaluated {
    pub files: Vec<OutputFile>,
    pub exports: Vec<(FileId, Exports)>,
}

impl Execution {
    pub fn evaluate(&self, vm: &mut Vm, schema: Schema, values: DataValues) -> Result<Evaluated> {
        let scope = Rc::new(LibraryScope {
            execution: self.clone(),
            values: to_starlark(vm, &values.document.value, Maps::Structs)?,
            library_values: values.for_libraries,
            library_schemas: schema.for_libraries,
        });
        let (mut evaluated, mut documents) = (Evaluated::default(), Vec::new());
        for id in self.workspace.files_under(self.root) {
            let entry = &self.workspace.files[id];
            let run = |vm: &mut Vm| FileScope::new(&scope, id, self.root).run_file(vm, id);
            if !entry.for_output
                || schema.files.binary_search(&id).is_ok()
                || values.files.binary_search(&id).is_ok()
            {
                if entry.is_library && entry.language != Language::Other {
                    evaluated.exports.push((id, run(vm)?.1));
                }
                continue;
            }
            let text = match (entry.language, &entry.file.documents) {
                (Language::Starlark | Language::Other, _) => {
                    fail!("{} is marked for output, but is neither YAML nor text", entry.file.path);
                }
                (_, Some((parsed, sources))) => {
                    vm.sources.borrow_mut().extend(sources);
                    documents.push((id, as_written(parsed)));
                    continue;
                }
                (Language::Text, _) if !entry.is_template && !entry.is_library => {
                    entry.file.content.clone()
                }
                _ => match run(vm)?.0 {
                    Built::Text(text) => text.into(),
                    Built::Yaml(value) => {
                        documents.push((id, value.into_items()));
                        continue;
                    }
                },
            };
            evaluated.files.push(self.output(id, Content::Text(text)));
        }
        Error::all(
            scope.library_values.iter().chain(&scope.library_schemas).filter_map(Envelope::unused),
        )?;
        evaluated.files.extend(self.overlaid(vm, documents)?);
        Ok(evaluated)
    }

    fn output(&self, file: FileId, content: Content) -> OutputFile {
        OutputFile { path: self.workspace.path_from(self.root, file).into(), content }
    }

    fn overlaid(
        &self,
        vm: &mut Vm,
        mut files: Vec<(FileId, Vec<Item>)>,
    ) -> Result<Vec<OutputFile>> {
        files.sort_by_key(|&(id, _)| id);
        let (mut outputs, mut documents, mut overlays) = (Vec::new(), Vec::new(), Vec::new());
        let mut last_overlay_file = None;
        for (id, items) in files {
            let (output, before) = (outputs.len() as i64, documents.len());
            for document in items {
                if overlay::is_overlay(vm, &document) {
                    overlays.push(document);
                    last_overlay_file = Some(id);
                } else if !document.is_empty_document() {
                    documents.push(Item { key: Value::Int(output), ..document });
                }
            }
            outputs.extend((documents.len() > before).then(|| (id, Vec::new())));
        }
        for mut document in overlay::apply_to_documents(vm, documents, overlays)? {
            // If an overlay added the only document, it goes in the last overlay's file.
            if outputs.is_empty() {
                outputs.extend(last_overlay_file.map(|id| (id, Vec::new())));
            }
            let output = match std::mem::take(&mut document.key) {
                Value::Int(output) => outputs.get_mut(output as usize),
                _ => outputs.last_mut(),
            };
            if let Some((_, documents)) = output {
                documents.push(document);
            }
        }
        Ok(outputs
            .into_iter()
            .map(|(id, documents)| self.output(id, Content::Documents(documents)))
            .collect())
    }
}

/// An earlier render's documents, as if they had been printed and read again.
fn as_written(documents: &[Item]) -> Vec<Item> {
    let mut documents = Value::array(documents.to_vec());
    yaml::rewrite(&mut documents, &mut |item| {
        let is_written = item.annotations.is_none() && item.origin == Origin::Written;
        (!is_written).then(|| Item { annotations: None, origin: Origin::Written, ..item.clone() })
    });
    documents.into_items()
}
