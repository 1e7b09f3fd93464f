//! The `ytt` step. It starts no process and writes no file.

mod app_module;
mod attempt;
mod beside_chart;
mod environments;
mod explain;
mod files;
mod inspect;
mod read_patterns;
mod unrendered;
mod values;

use bytes::Bytes;

use self::unrendered::Unrendered;
use crate::diagnostics::Result;
use crate::diagnostics::source::error::Error as SourceError;
use crate::pipeline::context::Context;
use crate::pipeline::keys::{Fields, Key, Shape};
use crate::pipeline::kind::{KeySetting, Kind, Outcome, SchemaValue, Step};
use crate::pipeline::settings;
use crate::pipeline::settings::folded::refuse_swallowed_keys;
use crate::pipeline::stream::Stream;
use crate::repository::path::join;
use crate::yaml::Item;
use crate::ytt::{File, FileMarks, FileType, Input, Output};

pub(in crate::pipeline) const KIND: Kind = Kind {
    name: "ytt",
    summary: "Renders templates and overlays. Takes the stream as plain YAML and replaces it.",
    keys: &[
        Key::new(
            "files",
            Shape::Texts,
            "Files, directories and patterns, as ytt's -f. The default is the app directory.",
        ),
        Key::new("inline", Shape::Files, "More files: a map from names to texts."),
        Key::new("fileMarks", Shape::Texts, "Changes how files are treated, as ytt's --file-mark."),
        Key::new(
            "valuesFiles",
            Shape::Texts,
            "Values files. Later ones win. Each may have ${NAME}, be a pattern or a directory, and start with ? if it may be absent.",
        ),
        Key::new("values", Shape::Values, "Values that win over valuesFiles: a map, or YAML text."),
    ],
    settings: settings::ytt::ALL,
    read,
};

/// The stream's name among the files. No file in a repository is likely to have this name.
const STREAM_FILE: &str = "<stream>.yaml";

#[derive(Debug, Default)]
pub(in crate::pipeline) struct Ytt {
    files: Option<Vec<String>>,
    inline: Vec<(String, Bytes)>,
    marks: FileMarks,
    values_files: Vec<String>,
    values: Option<Bytes>,
}

fn read(fields: &Fields<'_>) -> Result<Box<dyn Step>, SourceError> {
    let marks =
        FileMarks::parse(&fields.texts("fileMarks").unwrap_or_default()).map_err(|error| {
            error
                .context("fileMarks")
                .at(fields.item("fileMarks").map(|it| it.pos).unwrap_or_default())
        })?;
    Ok(Box::new(Ytt {
        marks,
        files: fields.texts("files"),
        inline: fields.files("inline"),
        values_files: fields.texts("valuesFiles").unwrap_or_default(),
        values: fields.values("values")?,
    }))
}

impl Step for Ytt {
    fn run(&self, context: &mut Context<'_>, stream: &Stream) -> Result<Outcome> {
        let mut input = self.input(context)?;
        let mut unrendered = Unrendered::find(&input, context)?;
        if context.explain {
            explain::report(&input, context);
        }
        let may_skip_stream = context.is_saved && !stream.documents.is_empty();
        if may_skip_stream {
            // Overlays among values are not meant for the stream, and might fail on it.
            let alone = unrendered.render(&mut input, context);
            if alone.result.as_ref().is_ok_and(|output| !output.documents().all(is_object)) {
                return Ok(Outcome::Replace(into_stream(alone.report(&input, context)?).into()));
            }
        }
        let stream = stream.clone().resolved();
        if !stream.documents.is_empty() {
            let mut file = File::new(STREAM_FILE, "");
            file.documents = Some((stream.documents.clone(), stream.sources.clone()));
            file.file_type = Some(FileType::YamlPlain);
            input.files.insert(0, file);
            unrendered.shift();
        }
        let output = unrendered.render(&mut input, context).report(&input, context)?;
        unrendered.check(&input, context)?;
        let mut output = into_stream(output);
        let incoming = stream.documents.len();
        if may_skip_stream
            && output.documents.len() > incoming
            && output.values().take(incoming).eq(stream.values())
        {
            output.documents.drain(..incoming);
        }
        Ok(Outcome::Replace(output.into()))
    }

    fn reads_variables(&self) -> bool {
        true
    }

    fn key_settings(&self, context: &Context<'_>, is_only: bool) -> Vec<KeySetting> {
        let is_used = !self.is_all_inline() && (is_only || self.files.is_none());
        vec![KeySetting {
            name: settings::ytt::YTT_FILES.name,
            is_set: !context.ytt.files.is_empty(),
            is_used,
        }]
    }

    fn reads_files_first(&self) -> bool {
        true
    }

    fn json_schema(&self, context: &mut Context<'_>) -> Result<Option<serde_json::Value>> {
        inspect::json_schema(self.input(context)?, context)
    }

    fn inspect(&self, context: &mut Context<'_>) -> Result<Vec<SchemaValue>> {
        inspect::schema(self.input(context)?, context)
    }
}

impl Ytt {
    fn is_all_inline(&self) -> bool {
        self.files.is_none() && !self.inline.is_empty()
    }

    fn input(&self, context: &mut Context<'_>) -> Result<Input> {
        let values = values::collect(self, context)?;
        let files = files::collect(self, context, &values)?;
        let path = |file: &File| {
            file.shown_as.clone().unwrap_or_else(|| join(&context.workspace.app, &file.path))
        };
        let paths: Vec<_> = files.iter().map(|loaded| path(&loaded.file)).collect();
        context.ytt_inputs.extend(paths.into_iter().chain(values.paths.iter().cloned()));
        let mut input = Input {
            files: files.into_iter().map(|loaded| loaded.file).collect(),
            values: values.list,
            limits: context.config.limits,
            modules: vec![("@argocd:app", "app", app_module::build(context.app))],
            ..Input::default()
        };
        if let Some(text) = &values.unfolded_setting {
            let defaults = input.files.iter().map(|file| &file.content[..]);
            refuse_swallowed_keys("YTT_VALUES", text, defaults)?;
        }
        input.limits.deadline = context.deadline.0;
        // The exact limit is checked later, on JSON, which can be smaller than indented YAML.
        input.limits.output = context.config.max_output_bytes.saturating_mul(2);
        input.options.ignore_unknown_comments = !context.ytt.strict_comments;
        input.options.refuse_mistakes = true;
        Ok(input)
    }
}

fn into_stream(output: Output) -> Stream {
    Stream::new(output.documents().cloned().collect(), output.sources)
}

fn is_object(document: &Item) -> bool {
    ["apiVersion", "kind"].iter().all(|key| document.value.get(key).is_some())
}
