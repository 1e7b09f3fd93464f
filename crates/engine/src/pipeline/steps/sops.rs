//! The `sops` step. It decrypts nothing itself: each file is decrypted when a later step reads it.

use std::path::PathBuf;

use crate::diagnostics::Result;
use crate::diagnostics::source::error::Error as SourceError;
use crate::pipeline::config::Config;
use crate::pipeline::context::Context;
use crate::pipeline::keys::{Fields, Key, Shape};
use crate::pipeline::kind::{Kind, Outcome, SchemaValue, Step};
use crate::pipeline::paths;
use crate::pipeline::stream::Stream;

pub(super) const KIND: Kind = Kind {
    name: "sops",
    summary: "From here on, SOPS-encrypted files read as their plain text.",
    keys: &[Key::new(
        "files",
        Shape::Texts,
        "The only files and directories to decrypt. The default is the whole repository.",
    )],
    settings: &[],
    read,
};

#[derive(Debug)]
struct Sops {
    files: Vec<String>,
}

fn read(fields: &Fields<'_>) -> Result<Box<dyn Step>, SourceError> {
    Ok(Box::new(Sops { files: fields.texts("files").unwrap_or_default() }))
}

impl Step for Sops {
    fn has_output(&self) -> bool {
        false
    }

    fn programs(&self, config: &Config) -> Vec<PathBuf> {
        (!config.no_secrets).then(|| config.sops_binary.clone()).into_iter().collect()
    }

    fn run(&self, context: &mut Context<'_>, _: &Stream) -> Result<Outcome> {
        self.start(context).map(|()| Outcome::Unchanged)
    }

    fn inspect(&self, context: &mut Context<'_>) -> Result<Vec<SchemaValue>> {
        context.secrets.sops.use_no_keys();
        self.start(context).map(|()| Vec::new())
    }
}

impl Sops {
    fn start(&self, context: &mut Context<'_>) -> Result<()> {
        let mut scopes = Vec::from_iter(self.files.is_empty().then(String::new));
        for entry in &self.files {
            let resolved =
                paths::resolve(entry, context).map_err(|error| error.context("files"))?;
            scopes.extend(resolved.found.into_iter().map(|(_, found)| found.path));
        }
        context.workspace.decrypt_within(scopes, context.secrets.sops.clone());
        Ok(())
    }
}
