//! A render from start to end: the schema, then the values, the templates and the overlays.

mod execution;
mod files;
mod library;
mod loader;
mod outside;
mod values;

use std::rc::Rc;

use self::execution::Execution;
use self::files::Workspace;
use super::output::{Content, Output, OutputFile};
use super::runtime::Vm;
use super::{Cache, Input, Product, schema};
use crate::diagnostics::source::Pos;
use crate::diagnostics::source::error::Result;
use crate::yaml::{Item, Value};

pub(super) fn render(vm: &mut Vm, input: &Input, cache: &Cache) -> Result<Output> {
    let workspace = Rc::new(Workspace::new(input, cache));
    if input.is_only_render {
        std::mem::forget(workspace.clone());
    }
    let files =
        produce(vm, input, Execution { workspace, root: files::ROOT, options: input.options })?;
    vm.check_documents(files.iter().flat_map(OutputFile::documents))?;
    Ok(Output { files, sources: vm.sources.take() })
}

fn produce(vm: &mut Vm, input: &Input, execution: Execution) -> Result<Vec<OutputFile>> {
    let single = |document| {
        Ok(vec![OutputFile { path: String::new(), content: Content::Documents(vec![document]) }])
    };
    if input.product == Product::FileList {
        let mut files = execution.workspace.files_under(files::ROOT);
        files.sort_unstable();
        let paths = files
            .into_iter()
            .map(|file| Item::new(input.files[file].path.as_str().into(), Pos::default()));
        return single(Item::new(Value::array(paths.collect()), Pos::default()));
    }

    let (outside, for_libraries) =
        outside::read(vm, &execution, &input.values)?.into_iter().partition(|it| it.is_local());
    let schema = execution.schema(vm, Vec::new())?;
    if input.product == Product::OpenApiSchema {
        return single(Item::new(schema::openapi(vm, &schema.declared), Pos::default()));
    }
    if input.product == Product::JsonSchema {
        return single(Item::new(schema::json_schema(vm, &schema.declared), Pos::default()));
    }
    let mut history = (input.product == Product::DataValuesHistory).then(Vec::new);
    let mut values = execution.values(vm, &schema, outside, history.as_mut())?;
    if let Some(mut history) = history {
        history.push(values.document);
        return Ok(vec![OutputFile { path: String::new(), content: Content::Documents(history) }]);
    }
    if input.product == Product::DataValues {
        return single(values.document);
    }
    values.for_libraries.extend::<Vec<_>>(for_libraries);
    Ok(execution.evaluate(vm, schema, values)?.files)
}
