//! The `sops` step. It decrypts nothing itself: each file is decrypted when a later step reads it.

use std::path::PathBuf;

use crate::diagnostics::Result;
use crate::diagnostics::source::error::Error as SourceError;
use crate::pipeline::config::Config;
use crate::pipeline::context::Context;
use crate::pipeline::keys::{Fields, Key, Shape};
use crate::pipeline::kind::{Kind, Outcome, SchemaValue, Step};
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
        let found = self.files.iter().map(|name| Ok(context.workspace.require(name)?.path));
        let mut paths =
            found.collect::<Result<Vec<_>>>().map_err(|error| error.context("files"))?;
        if paths.is_empty() {
            paths.push(String::new());
        }
        context.workspace.decrypt_within(paths, context.secrets.sops.clone());
        Ok(())
    }
}
