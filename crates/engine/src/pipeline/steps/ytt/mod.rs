//! The `ytt` step. It starts no process and writes no file.

mod app_module;
mod files;
mod inspect;
mod values;

use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use memchr::memmem;

pub use self::inspect::SchemaValue;
use super::fields::Fields;
use crate::pipeline::error::Result;
use crate::pipeline::run::Run;
use crate::pipeline::stream::Stream;
use crate::pipeline::{Cause, Error};
use crate::yaml::Item;
use crate::ytt::{self, File, FileType, Input, Output};

pub(super) const KEYS: &[&str] = &["files", "inline", "valuesFiles", "values"];

/// The stream's name among the files. No file in a repository is likely to have this name.
const STREAM_FILE: &str = "<stream>.yaml";
/// A template can print in a loop.
const MAX_MESSAGES: usize = 200;

#[derive(Debug, Default)]
pub(in crate::pipeline) struct Ytt {
    files: Option<Vec<String>>,
    inline: Vec<(String, Bytes)>,
    values_files: Vec<String>,
    values: Option<Bytes>,
}

impl Ytt {
    pub(super) fn read(body: &Item) -> Result<Self, ytt::Error> {
        let fields = Fields::of(body, "a ytt step", KEYS)?;
        Ok(Self {
            files: fields.strings("files")?,
            inline: fields.texts("inline")?,
            values_files: fields.strings("valuesFiles")?.unwrap_or_default(),
            values: fields.values("values")?,
        })
    }

    pub(super) fn run(&self, run: &mut Run<'_>, stream: &Stream) -> Result<Stream> {
        let mut input = self.input(run)?;
        if !stream.documents.is_empty() {
            let mut file = File::new(STREAM_FILE, "");
            file.documents = Some((stream.documents.clone(), stream.sources.clone()));
            file.file_type = Some(FileType::YamlPlain);
            input.files.insert(0, file);
        }
        run.report_reads();
        if run.request.explain {
            inspect::explain(&input, run);
        }
        let output = render(input, run)?;
        Ok(Stream::new(output.documents().cloned().collect(), output.sources))
    }

    pub fn schema(&self, run: &mut Run<'_>) -> Result<Vec<SchemaValue>> {
        inspect::schema(self.input(run)?, run)
    }

    fn input(&self, run: &Run<'_>) -> Result<Input> {
        let values = values::collect(self, run)?;
        let mut input = Input {
            files: files::collect(self, run, &values.paths)?,
            values: values.list,
            limits: run.config.limits,
            modules: vec![("@argocd:app", "app", app_module::build(&run.request.app))],
            ..Input::default()
        };
        input.limits.deadline = run.request.deadline;
        input.options.ignore_unknown_comments = !run.request.ytt.strict_comments;
        Ok(input)
    }
}

fn render(mut input: Input, run: &mut Run<'_>) -> Result<Output> {
    let messages = Arc::new(Mutex::new(Vec::new()));
    let sink = messages.clone();
    input.messages = Some(Arc::new(move |text: &str| {
        let mut messages = sink.lock().unwrap_or_else(PoisonError::into_inner);
        if messages.len() < MAX_MESSAGES {
            messages.push(text.to_owned());
        }
    }));
    let result = ytt::render(&input, &run.renderer.templates);
    messages.lock().unwrap_or_else(PoisonError::into_inner).iter().for_each(|text| run.say(text));
    result.map_err(|error| describe(&error, &input, run))
}

/// Quotes source lines only when none of them can hold a secret.
fn describe(error: &ytt::Error, input: &Input, run: &mut Run<'_>) -> Error {
    let unquoted = format!("{error:#}");
    // Any other place is in the stream, whose lines were not looked at here.
    let is_own = |place: &ytt::Location| input.files.iter().any(|file| file.path == place.file);
    let mut may_quote = !run.secrets.has_vault_values()
        && error.location().is_some_and(is_own)
        && !input.values.iter().any(|values| unquoted.contains(&values.name));
    for file in &input.files {
        let has_secret = declares_secret(&file.content);
        let has_values = memmem::find(&file.content, b"@data/values").is_some();
        may_quote &= !((has_secret || has_values) && unquoted.contains(&file.path));
        if has_secret
            && let Ok(stream) = Stream::parse(&file.path, file.content.clone(), run.config)
        {
            stream.documents.iter().for_each(|document| run.secrets.add_object(&document.value));
        }
    }
    Error::of_ytt(Cause::Template, error, if may_quote { error.to_string() } else { unquoted })
}

fn declares_secret(text: &[u8]) -> bool {
    let has = |line: &[u8], word: &str| memmem::find(line, word.as_bytes()).is_some();
    let mut lines = text.split(|&byte| byte == b'\n');
    lines.any(|line| has(line, "kind") && has(line, "Secret") || has(line, "stringData"))
}
