//! The `kustomize` step.

mod charts;
mod kustomization;
mod mirror;

use self::mirror::Mirror;
use super::fields::{Fields, mistyped};
use crate::pipeline::error::Result;
use crate::pipeline::run::Run;
use crate::pipeline::stream::Stream;
use crate::pipeline::tools::Tool;
use crate::pipeline::{Cause, Error};
use crate::yaml::Item;
use crate::ytt;

pub(super) const KEYS: &[&str] = &["path", "enableHelm", "loadRestrictor"];

#[derive(Debug)]
pub(in crate::pipeline) struct Kustomize {
    path: String,
    pub(super) enable_helm: bool,
    is_unrestricted: bool,
}

impl Kustomize {
    pub(super) fn read(body: &Item) -> Result<Self, ytt::Error> {
        let fields = Fields::of(body, "a kustomize step", KEYS)?;
        let is_unrestricted = match fields.item("loadRestrictor").map(|it| (it, it.value.as_str()))
        {
            None | Some((_, Some("LoadRestrictionsRootOnly"))) => false,
            Some((_, Some("LoadRestrictionsNone"))) => true,
            Some((item, _)) => {
                let expected = "LoadRestrictionsRootOnly or LoadRestrictionsNone";
                return Err(mistyped(item, "loadRestrictor", expected));
            }
        };
        Ok(Self {
            path: fields.string("path")?.unwrap_or_else(|| ".".into()),
            enable_helm: fields.flag("enableHelm")?.unwrap_or(false),
            is_unrestricted,
        })
    }

    pub(super) fn run(&self, run: &mut Run<'_>, stream: &Stream) -> Result<Stream> {
        let config = run.config;
        if self.is_unrestricted && !config.allow_unrestricted_kustomize {
            return Err(Error::new(Cause::Setting, "LoadRestrictionsNone is not allowed")
                .hint("the operator can set --allow-unrestricted-kustomize"));
        }
        let directory = run.workspace.directory(&self.path).map_err(|it| it.context("path"))?;
        let scratch = run.scratch()?;
        let mut mirror = Mirror::new(run, scratch.fresh("repository"), self.enable_helm);
        mirror.add_root(&directory, stream)?;
        let Mirror { root, uses_network, copied, .. } = mirror;

        let mut kustomize = Tool::kustomize(config, &scratch);
        kustomize.label(root.join(""), "");
        kustomize.label(&root, ".");
        kustomize.command.arg("build").arg(root.join(&directory));
        if self.is_unrestricted {
            kustomize.option("load-restrictor", "LoadRestrictionsNone");
        }
        if self.enable_helm {
            let app = &run.request.app;
            kustomize.command.arg("--enable-helm");
            kustomize.option("helm-command", &config.helm_binary);
            kustomize.option("helm-kube-version", app.variable("KUBE_VERSION"));
            app.api_versions().for_each(|version| kustomize.option("helm-api-versions", version));
        }
        if uses_network {
            kustomize.allow_network(config);
            kustomize
                .command
                .env("GIT_ALLOW_PROTOCOL", "https:http")
                .env("GIT_TERMINAL_PROMPT", "0");
        }
        let output = kustomize.output(run).inspect_err(|_| {
            // Kustomize quotes whole objects in its errors.
            for path in &copied {
                let parsed =
                    run.workspace.read(path).and_then(|it| Stream::parse(path, it, config));
                let documents = parsed.map(|stream| stream.documents).unwrap_or_default();
                documents.iter().for_each(|document| run.secrets.add_object(&document.value));
            }
        })?;
        run.consumed.extend(copied);
        Stream::parse("Kustomize's output", output, config).map_err(|it| it.because(Cause::Tool))
    }
}
