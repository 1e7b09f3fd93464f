//! One run of the ytt engine. A step may need several, and reports only the last.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use memchr::memmem;
use parking_lot::Mutex;

use crate::diagnostics::{Code, Diagnostic, Result};
use crate::pipeline::context::Context;
use crate::pipeline::stream::Stream;
use crate::ytt::{self, Input, Output, Usage};

/// A template can print in a loop.
const MAX_MESSAGES: usize = 200;

pub(super) struct Attempt {
    pub result: Result<Output, ytt::Error>,
    /// Each with whether it is a warning.
    messages: Vec<(String, bool)>,
}

impl Attempt {
    /// Afterwards, `input.usage` holds what this run read.
    pub fn run(input: &mut Input, context: &Context<'_>) -> Self {
        let messages = Arc::new(Mutex::new(Vec::new()));
        let sink = |is_warning: bool| {
            let (messages, count) = (messages.clone(), AtomicUsize::new(0));
            move |text: &str| {
                let text = match count.fetch_add(1, Ordering::Relaxed) {
                    ..MAX_MESSAGES => text.to_owned(),
                    MAX_MESSAGES => format!("more than {MAX_MESSAGES} such messages are not shown"),
                    _ => return,
                };
                messages.lock().push((text, is_warning));
            }
        };
        input.messages = Some(Arc::new(sink(false)));
        input.warnings = Some(Arc::new(sink(true)));
        input.usage = Usage::default();
        let result = ytt::render(input, context.templates);
        Self { result, messages: std::mem::take(&mut messages.lock()) }
    }

    /// Passes on the run's messages, and the variables that it read.
    pub fn report(self, input: &Input, context: &mut Context<'_>) -> Result<Output> {
        let repeats_error =
            |text: &str| self.result.as_ref().is_err_and(|error| text.ends_with(error.message()));
        for (text, is_warning) in &self.messages {
            match is_warning {
                true if repeats_error(text) => {}
                true => context.messages.warn(Code::Template, text.trim_start_matches("Warning: ")),
                false => context.messages.say(text),
            }
        }
        let names = std::mem::take(&mut input.usage.reads().host_keys);
        context.variables_read.get_mut().extend(names);
        context.has_read_data_values |= input.usage.reads().has_loaded_data;
        self.result.map_err(|error| describe(&error, input, context))
    }
}

/// Quotes source lines only when none of them can hold a secret.
fn describe(error: &ytt::Error, input: &Input, context: &Context<'_>) -> Diagnostic {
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
    Diagnostic::of_source(
        Code::Template,
        error,
        if may_quote { error.to_string() } else { unquoted },
    )
}

fn declares_secret(text: &[u8]) -> bool {
    let has = |line: &[u8], word: &str| memmem::find(line, word.as_bytes()).is_some();
    let mut lines = text.split(|&byte| byte == b'\n');
    lines.any(|line| has(line, "kind") && has(line, "Secret") || has(line, "stringData"))
}
