//! The documents that pass from step to step.

use bytes::Bytes;

use super::config::Config;
use crate::diagnostics::source::{Pos, SourceFile, Sources};
use crate::diagnostics::{Diagnostic, Result};
use crate::yaml::{self, Item, ParseOptions, Parsed, Value};

/// The name of the text that Helm printed.
pub(super) const HELM_OUTPUT: &str = "Helm's output";

/// Documents, with the texts that their positions refer to. Each scalar keeps the
/// [`Spelling`](yaml::Spelling) that it was written in, so the next tool reads it as it would have.
#[derive(Clone, Default)]
pub(super) struct Stream {
    pub documents: Vec<Item>,
    pub sources: Sources,
    /// Whether the parsed text had a key twice. The documents have only its last value.
    pub had_repeated_keys: bool,
    /// False spares [`Self::resolved`] a walk.
    keeps_spellings: bool,
}

impl Stream {
    /// Documents that are spelled as ytt prints them.
    pub fn new(documents: Vec<Item>, sources: Sources) -> Self {
        Self { documents, sources, ..Self::default() }
    }

    /// Reads plain YAML, leaving out empty documents.
    pub fn parse(name: &str, text: impl Into<Bytes>, config: &Config) -> Result<Self> {
        let source = SourceFile::new(name, text);
        let parsed = yaml::parse_as_written(&source, options(config))?;
        Ok(Self { keeps_spellings: true, ..Self::of(parsed, Sources::of(&source)) })
    }

    /// As [`Self::parse`] and then [`Self::resolved`].
    pub fn parse_resolved(name: &str, text: impl Into<Bytes>, config: &Config) -> Result<Self> {
        let source = SourceFile::new(name, text);
        Ok(Self::of(yaml::parse(&source, options(config))?, Sources::of(&source)))
    }

    fn of(Parsed { mut documents, repeats_keys, .. }: Parsed, sources: Sources) -> Self {
        documents.retain(|document| {
            let meaning = yaml::resolved(&document.value, document.spelling);
            !document.is_empty_document() && meaning != Value::Null
        });
        if repeats_keys {
            documents.iter_mut().for_each(|it| yaml::override_repeated_keys(&mut it.value));
        }
        Self { had_repeated_keys: repeats_keys, ..Self::new(documents, sources) }
    }

    /// The documents as ytt and Argo CD read them, where `yes` is true and `0x10` is 16.
    pub fn resolved(mut self) -> Self {
        if std::mem::take(&mut self.keeps_spellings) {
            self.documents.iter_mut().for_each(yaml::resolve_spellings);
        }
        self
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.documents.iter().map(|document| &document.value)
    }

    pub fn append(&mut self, other: Self) {
        self.documents.extend(other.documents);
        self.sources.extend(&other.sources);
        self.keeps_spellings |= other.keeps_spellings;
    }

    /// Call [`Self::check_size`] first.
    pub fn to_yaml(&self) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        yaml::emit_documents(&self.documents, &mut text).map_err(|it| it.located(&self.sources))?;
        Ok(text)
    }

    /// Shared subtrees make a small tree print without bound, so this comes before printing.
    pub fn check_size(&self, config: &Config) -> Result<()> {
        fn spend(value: &Value, budget: &mut usize) -> Option<()> {
            *budget = budget.checked_sub(value.as_bytes().map_or(1, |text| text.len() + 1))?;
            value.items().iter().try_for_each(|item| {
                *budget = budget.checked_sub(item.key.as_bytes().map_or(1, <[u8]>::len))?;
                spend(&item.value, budget)
            })
        }
        let mut budget = config.max_output_bytes;
        let fits = self.documents.iter().try_for_each(|it| spend(&it.value, &mut budget));
        fits.ok_or_else(|| Diagnostic::too_large(config.max_output_bytes))
    }

    /// Whether the node at `pos` was printed by Helm.
    pub fn is_helms(&self, pos: Pos) -> bool {
        self.sources.get(pos).is_some_and(|source| source.name == HELM_OUTPUT)
    }

    /// Where a node came from: a file and line, or the template that Helm names above it.
    pub fn origin(&self, pos: Pos) -> String {
        let Some(source) = self.sources.get(pos).filter(|_| pos.is_known()) else {
            return "the output".into();
        };
        let lines = source.content.split(|&byte| byte == b'\n').take(pos.line as usize + 1);
        let template = lines.filter_map(|line| line.strip_prefix(b"# Source: ")).last();
        match template.filter(|_| source.name == HELM_OUTPUT) {
            Some(template) => String::from_utf8_lossy(template).into_owned(),
            None => format!("{}:{}", source.name, pos.line),
        }
    }
}

fn options(config: &Config) -> ParseOptions {
    let (nesting, alias_nodes) = (config.limits.nesting, config.limits.alias_nodes);
    ParseOptions { nesting, alias_nodes, ..ParseOptions::default() }
}
