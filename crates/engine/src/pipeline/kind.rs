//! What a kind of step provides, and what a step returns.

use std::fmt::Debug;
use std::panic::RefUnwindSafe;
use std::path::PathBuf;

use bytes::Bytes;

use super::config::Config;
use super::context::Context;
use super::keys::{Fields, Key};
use super::settings::Setting;
use super::stream::Stream;
use crate::diagnostics::source::error::Error as SourceError;
use crate::diagnostics::{Code, Result};
use crate::sources::packages::PackageSource;

/// One row of the table in [`steps`](super::steps).
#[derive(Debug)]
pub(super) struct Kind {
    /// Its key in a list of steps.
    pub name: &'static str,
    #[cfg_attr(not(test), expect(dead_code, reason = "a test writes the JSON Schema"))]
    pub summary: &'static str,
    pub keys: &'static [Key],
    /// What an Application can set for steps of this kind.
    pub settings: &'static [Setting],
    pub read: fn(&Fields<'_>) -> Result<Box<dyn Step>, SourceError>,
}

/// A step, with its keys read.
pub(super) trait Step: Debug + Send + Sync + RefUnwindSafe + std::panic::UnwindSafe {
    fn run(&self, context: &mut Context<'_>, stream: &Stream) -> Result<Outcome>;

    /// False if it only changes files, so that `saveAs` would have nothing to save.
    fn has_output(&self) -> bool {
        true
    }

    /// Whether it reads all of its files before it looks at the stream. If so, its failure in a
    /// dry run, where the stream is a stand-in, hides none of the render's inputs.
    fn reads_files_first(&self) -> bool {
        false
    }

    /// Whether it does next to no work, unless it waits for a server.
    fn is_quick(&self) -> bool {
        false
    }

    /// Whether it can read any of `plugin.env`, as a variable.
    fn reads_variables(&self) -> bool {
        false
    }

    /// Each of the Application's settings that could stand for one of its keys, and whether it does.
    fn key_settings(&self, _context: &Context<'_>, _is_only_of_kind: bool) -> Vec<KeySetting> {
        Vec::new()
    }

    /// The source that it needs the lock to pin, and the path that it takes from it.
    fn unpinned_package(&self) -> Option<(&PackageSource, &str)> {
        None
    }

    /// The programs that it runs.
    fn programs(&self, _config: &Config) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Called in place of [`Self::run`] to list an app's data values. Runs no program.
    fn inspect(&self, _context: &mut Context<'_>) -> Result<Vec<SchemaValue>> {
        Ok(Vec::new())
    }

    /// As [`Self::inspect`], for the data values as a JSON Schema.
    fn json_schema(&self, context: &mut Context<'_>) -> Result<Option<serde_json::Value>> {
        self.inspect(context).map(|_| None)
    }
}

/// A setting that competes with a step's key. See [`Context::choose`].
pub(super) struct KeySetting {
    pub name: &'static str,
    pub is_set: bool,
    pub is_used: bool,
}

impl KeySetting {
    pub fn new<T>(
        setting: &Setting,
        value: &Option<T>,
        own: &Option<T>,
        is_only_of_kind: bool,
    ) -> Self {
        Self {
            name: setting.name,
            is_set: value.is_some(),
            is_used: is_only_of_kind || own.is_none(),
        }
    }
}

/// What a step did to the stream. The driver applies it, or saves the output for `saveAs`.
pub(super) enum Outcome {
    Unchanged,
    Append(Output),
    Replace(Output),
}

/// The documents that a step made.
pub(super) struct Output {
    pub documents: Stream,
    /// What a tool printed, which `saveAs` saves with its comments and layout.
    pub printed: Option<Bytes>,
}

impl Output {
    /// Reads what a tool printed. Errors call the text `name`.
    pub fn of_tool(name: &str, text: impl Into<Bytes>, config: &Config) -> Result<Self> {
        let text = text.into();
        let documents =
            Stream::parse(name, text.clone(), config).map_err(|it| it.because(Code::Tool))?;
        // Not every tool that could read the saved file accepts a repeated key.
        Ok(Self { printed: (!documents.had_repeated_keys).then_some(text), documents })
    }
}

impl From<Stream> for Output {
    fn from(documents: Stream) -> Self {
        Self { documents, printed: None }
    }
}

/// A data value that a schema declares.
#[derive(Clone, Debug)]
pub struct SchemaValue {
    pub key: Vec<String>,
    /// The OpenAPI type, or empty if any is allowed.
    pub value_type: String,
    /// The type of an array's items.
    pub item_type: String,
    pub default: serde_json::Value,
    pub title: String,
    pub description: String,
}
