//! The `kustomize` step.

mod charts;
mod kustomization;
mod mirror;

use std::path::PathBuf;

use self::mirror::Mirror;
use crate::error::{Cause, Error, Result};
use crate::pipeline::config::Config;
use crate::pipeline::context::Context;
use crate::pipeline::keys::{Fields, Key, Shape};
use crate::pipeline::kind::{Kind, Outcome, Output, Step};
use crate::pipeline::stream::Stream;
use crate::source::error::Error as SourceError;

pub(super) const KIND: Kind = Kind {
    name: "kustomize",
    summary: "Builds a kustomization with the stream among its resources, and replaces the stream.",
    keys: &[
        Key::new(
            "path",
            Shape::Text,
            "The kustomization's directory. The default is the app directory.",
        ),
        Key::new("enableHelm", Shape::Flag { default: false }, "Allows helmCharts."),
        Key::new(
            "loadRestrictor",
            Shape::OneOf(&["LoadRestrictionsRootOnly", UNRESTRICTED]),
            "LoadRestrictionsNone needs the operator's permission.",
        ),
    ],
    settings: &[],
    has_settings: |_| false,
    read,
};

const UNRESTRICTED: &str = "LoadRestrictionsNone";

#[derive(Debug)]
struct Kustomize {
    path: String,
    enable_helm: bool,
    is_unrestricted: bool,
}

fn read(fields: &Fields<'_>) -> Result<Box<dyn Step>, SourceError> {
    Ok(Box::new(Kustomize {
        path: fields.text("path").unwrap_or_else(|| ".".into()),
        enable_helm: fields.flag("enableHelm"),
        is_unrestricted: fields.text("loadRestrictor").as_deref() == Some(UNRESTRICTED),
    }))
}

impl Step for Kustomize {
    fn programs(&self, config: &Config) -> Vec<PathBuf> {
        let helm = self.enable_helm.then_some(&config.helm_binary);
        [&config.kustomize_binary].into_iter().chain(helm).cloned().collect()
    }

    fn run(&self, context: &mut Context<'_>, stream: &Stream) -> Result<Outcome> {
        let config = context.config;
        if self.is_unrestricted && !config.allow_unrestricted_kustomize {
            return Err(Error::new(Cause::Setting, "LoadRestrictionsNone is not allowed")
                .hint("the operator can set --allow-unrestricted-kustomize"));
        }
        let directory = context.workspace.directory(&self.path).map_err(|it| it.context("path"))?;
        let root = context.tools.fresh_path("repository")?;
        let mut mirror = Mirror::new(context, root, self.enable_helm);
        mirror.add_root(&directory, stream)?;
        let Mirror { root, uses_network, copied, .. } = mirror;

        let mut kustomize = context.tools.kustomize()?;
        kustomize.label(root.join(""), "");
        kustomize.label(&root, ".");
        kustomize.command.arg("build").arg(root.join(&directory));
        if self.is_unrestricted {
            kustomize.option("load-restrictor", UNRESTRICTED);
        }
        if self.enable_helm {
            let app = &context.app;
            kustomize.command.arg("--enable-helm");
            kustomize.option("helm-command", &config.helm_binary);
            kustomize.option("helm-kube-version", app.variable("KUBE_VERSION"));
            app.api_versions().for_each(|version| kustomize.option("helm-api-versions", version));
        }
        if uses_network {
            kustomize.allow_network();
            kustomize
                .command
                .env("GIT_ALLOW_PROTOCOL", "https:http")
                .env("GIT_TERMINAL_PROMPT", "0");
        }
        let output = kustomize.output().inspect_err(|_| {
            // Kustomize quotes whole objects in its errors.
            for path in &copied {
                let parsed = context
                    .workspace
                    .read(path)
                    .and_then(|it| Stream::parse_resolved(path, it, config));
                let documents = parsed.map(|stream| stream.documents).unwrap_or_default();
                documents
                    .iter()
                    .for_each(|document| context.secrets.redactor.add_object(&document.value));
            }
        })?;
        context.tool_inputs.extend(copied);
        Ok(Outcome::Replace(Output::of_tool("Kustomize's output", output, config)?))
    }
}
