//! The `ytt` step. It starts no process and writes no file.

mod app_module;
mod beside_chart;
mod files;
mod inspect;
mod unrendered;
mod values;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use memchr::memmem;

use crate::error::{Cause, Error, Result};
use crate::pipeline::context::Context;
use crate::pipeline::keys::{Fields, Key, Shape};
use crate::pipeline::kind::{KeySetting, Kind, Outcome, SchemaValue, Step};
use crate::pipeline::settings;
use crate::pipeline::settings::folded::{refuse_swallowed_keys, unfold};
use crate::pipeline::stream::Stream;
use crate::source::error::Error as SourceError;
use crate::ytt::{self, File, FileMarks, FileType, Input, Output};

pub(in crate::pipeline) const KIND: Kind = Kind {
    name: "ytt",
    summary: "Renders templates and overlays. Takes the stream as plain YAML and replaces it.",
    keys: &[
        Key::new(
            "files",
            Shape::Texts,
            "Files and directories, as ytt's -f. The default is the app directory.",
        ),
        Key::new("inline", Shape::Files, "More files: a map from names to texts."),
        Key::new("fileMarks", Shape::Texts, "Changes how files are treated, as ytt's --file-mark."),
        Key::new("valuesFiles", Shape::Texts, "Values files, the last winning."),
        Key::new("values", Shape::Values, "Values that win over valuesFiles: a map, or YAML text."),
    ],
    settings: settings::ytt::ALL,
    has_settings: |context| context.ytt.any_is_set(),
    read,
};

/// The stream's name among the files. No file in a repository is likely to have this name.
const STREAM_FILE: &str = "<stream>.yaml";
/// A template can print in a loop.
const MAX_MESSAGES: usize = 200;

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
        if !stream.documents.is_empty() {
            let mut file = File::new(STREAM_FILE, "");
            let Stream { documents, sources, .. } = stream.clone().resolved();
            file.documents = Some((documents, sources));
            file.file_type = Some(FileType::YamlPlain);
            input.files.insert(0, file);
        }
        if context.explain {
            inspect::explain(&input, context);
        }
        let output = render(input, context)?;
        let documents = output.documents().cloned().collect();
        Ok(Outcome::Replace(Stream::new(documents, output.sources).into()))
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

    fn input(&self, context: &Context<'_>) -> Result<Input> {
        let values = values::collect(self, context)?;
        let mut files = files::collect(self, context, &values.paths)?;
        unrendered::settle(&mut files, &values.list, context)?;
        let mut input = Input {
            files: files.into_iter().map(|loaded| loaded.file).collect(),
            values: values.list,
            limits: context.config.limits,
            modules: vec![("@argocd:app", "app", app_module::build(context.app))],
            ..Input::default()
        };
        if let Some(text) = &context.ytt.values {
            let defaults = input.files.iter().map(|file| &file.content[..]);
            refuse_swallowed_keys("YTT_VALUES", &unfold("YTT_VALUES", text)?, defaults)?;
        }
        input.limits.deadline = context.deadline.0;
        // The exact limit is checked later, on JSON, which can be smaller than indented YAML.
        input.limits.output = context.config.max_output_bytes.saturating_mul(2);
        input.options.ignore_unknown_comments = !context.ytt.strict_comments;
        Ok(input)
    }
}

fn render(mut input: Input, context: &mut Context<'_>) -> Result<Output> {
    // Each with whether it is a warning.
    let messages = Arc::new(Mutex::new(Vec::new()));
    let sink = |is_warning: bool| {
        let (messages, count) = (messages.clone(), AtomicUsize::new(0));
        move |text: &str| {
            let text = match count.fetch_add(1, Ordering::Relaxed) {
                ..MAX_MESSAGES => text.to_owned(),
                MAX_MESSAGES => format!("more than {MAX_MESSAGES} such messages are not shown"),
                _ => return,
            };
            messages.lock().unwrap_or_else(PoisonError::into_inner).push((text, is_warning));
        }
    };
    input.messages = Some(Arc::new(sink(false)));
    input.warnings = Some(Arc::new(sink(true)));
    let result = ytt::render(&input, context.templates);
    for (text, is_warning) in messages.lock().unwrap_or_else(PoisonError::into_inner).iter() {
        match is_warning {
            true => context.messages.warn(text),
            false => context.messages.say(text),
        }
    }
    result.map_err(|error| describe(&error, &input, context))
}

/// Quotes source lines only when none of them can hold a secret.
fn describe(error: &ytt::Error, input: &Input, context: &Context<'_>) -> Error {
    let unquoted = format!("{error:#}");
    // Any other place is in the stream, whose lines were not looked at here.
    let is_own =
        |place: &ytt::Location| input.files.iter().any(|file| file.shown_path() == place.file);
    let mut may_quote = !context.secrets.redactor.has_stored_values()
        && error.location().is_some_and(is_own)
        && !input.values.iter().any(|values| unquoted.contains(&values.name));
    for file in &input.files {
        let has_secret = declares_secret(&file.content);
        let has_values = memmem::find(&file.content, b"@data/values").is_some();
        may_quote &= !((has_secret || has_values) && unquoted.contains(file.shown_path()));
        if has_secret
            && let Ok(stream) =
                Stream::parse_resolved(&file.path, file.content.clone(), context.config)
        {
            stream
                .documents
                .iter()
                .for_each(|document| context.secrets.redactor.add_object(&document.value));
        }
    }
    Error::of_source(Cause::Template, error, if may_quote { error.to_string() } else { unquoted })
}

fn declares_secret(text: &[u8]) -> bool {
    let has = |line: &[u8], word: &str| memmem::find(line, word.as_bytes()).is_some();
    let mut lines = text.split(|&byte| byte == b'\n');
    lines.any(|line| has(line, "kind") && has(line, "Secret") || has(line, "stringData"))
}
