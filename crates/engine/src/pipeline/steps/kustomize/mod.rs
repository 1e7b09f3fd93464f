//! The `kustomize` step.

mod charts;
pub(in crate::pipeline) mod dotenv;
mod ksops;
mod kustomization;
mod mirror;
mod plugins;
mod quotes;
mod secrets;

use std::path::PathBuf;

use self::mirror::Mirror;
use self::quotes::Quotes;
use crate::diagnostics::source::error::Error as SourceError;
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::pipeline::config::{Config, HelmMajorVersion};
use crate::pipeline::context::Context;
use crate::pipeline::keys::{Fields, HELM_MAJOR_VERSION, Key, Shape};
use crate::pipeline::kind::{KeySetting, Kind, Outcome, Output, Step};
use crate::pipeline::settings;
use crate::pipeline::stream::Stream;
use crate::tools::disk_error;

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
        HELM_MAJOR_VERSION,
        Key::new(
            "loadRestrictor",
            Shape::OneOf(&["LoadRestrictionsRootOnly", UNRESTRICTED]),
            "LoadRestrictionsNone needs the operator's permission.",
        ),
    ],
    settings: &[],
    read,
};

const UNRESTRICTED: &str = "LoadRestrictionsNone";

#[derive(Debug)]
struct Kustomize {
    path: String,
    enable_helm: bool,
    helm_major_version: Option<HelmMajorVersion>,
    is_unrestricted: bool,
}

fn read(fields: &Fields<'_>) -> Result<Box<dyn Step>, SourceError> {
    Ok(Box::new(Kustomize {
        path: fields.text("path").unwrap_or_else(|| ".".into()),
        enable_helm: fields.flag("enableHelm"),
        helm_major_version: fields.helm_major_version(),
        is_unrestricted: fields.text("loadRestrictor").as_deref() == Some(UNRESTRICTED),
    }))
}

impl Step for Kustomize {
    fn programs(&self, config: &Config) -> Vec<PathBuf> {
        let helm = self.enable_helm.then(|| config.helm(self.helm_major_version).binary.to_owned());
        [config.kustomize_binary.clone()].into_iter().chain(helm).collect()
    }

    fn key_settings(&self, context: &Context<'_>, is_only: bool) -> Vec<KeySetting> {
        let (setting, value) = (&settings::helm::HELM_MAJOR_VERSION, &context.helm.major_version);
        let version = KeySetting::new(setting, value, &self.helm_major_version, is_only);
        self.enable_helm.then_some(version).into_iter().collect()
    }

    fn run(&self, context: &mut Context<'_>, stream: &Stream) -> Result<Outcome> {
        let config = context.config;
        if self.is_unrestricted && !config.allow_unrestricted_kustomize {
            return Err(Diagnostic::new(Code::Setting, "LoadRestrictionsNone is not allowed")
                .hint("the operator can set --allow-unrestricted-kustomize"));
        }
        let directory = context.workspace.directory(&self.path).map_err(|it| it.context("path"))?;
        let root = context.tools.fresh_path("repository")?;
        let helm = self.enable_helm.then(|| context.helm_program(self.helm_major_version));
        let mut mirror = Mirror::new(context, root, helm);
        mirror.add_root(&directory, stream)?;
        let Mirror { root, remote_host, copied, secret_env_files, inline_plugins, .. } = mirror;

        let mut kustomize = context.tools.kustomize()?;
        kustomize.label(root.join(""), "");
        kustomize.label(&root, ".");
        kustomize.command.arg("build").arg(root.join(&directory));
        if self.is_unrestricted {
            kustomize.option("load-restrictor", UNRESTRICTED);
        }
        if let Some(helm) = helm {
            let app = context.app;
            kustomize.command.arg("--enable-helm");
            kustomize.option("helm-command", helm.binary);
            kustomize.option("helm-kube-version", app.variable("KUBE_VERSION"));
            app.api_versions().for_each(|version| kustomize.option("helm-api-versions", version));
        }
        // Kustomize tries to clone a resource that it cannot read, if its path looks like a URL.
        let uses_network = remote_host.is_some();
        let protocols = if uses_network { "https:http" } else { "none" };
        kustomize.command.env("GIT_ALLOW_PROTOCOL", protocols).env("GIT_TERMINAL_PROMPT", "0");
        if uses_network {
            kustomize.allow_network();
            context.note_floating_input();
        } else {
            kustomize.allow_reuse(helm.iter().map(|it| it.binary.to_owned()).collect());
        }
        // The files that stand for inline plugins are not in the workspace.
        let content = |path: &String| match context.workspace.find_from("", &format!("./{path}"))? {
            Some(found) => context.workspace.read(&found.path),
            None => std::fs::read(root.join(path)).map(Into::into).map_err(disk_error),
        };
        let printed = match remote_host {
            Some(host) => {
                context.tools.wait_for(&format!("the host {host}"), || kustomize.output())
            }
            None => kustomize.output(),
        };
        if printed.is_err() {
            let redactor = &context.secrets.redactor;
            for path in &copied {
                secrets::add_file(path, content(path)?, config, redactor);
            }
            for path in &secret_env_files {
                secrets::add_lines(&String::from_utf8_lossy(&content(path)?), redactor);
            }
        }
        let printed = plugins::without_private_names(&inline_plugins, printed?);
        let has_placeholders = memchr::memmem::find(&printed, b"${").is_some();
        let mut output = Output::of_tool("Kustomize's output", printed, config)?;
        if has_placeholders {
            let mut quotes = Quotes::default();
            quotes.add_stream(stream, config);
            for path in &copied {
                quotes.add_file(content(path)?, config);
            }
            quotes.restore(&mut output.documents);
        }
        context.tool_inputs.extend(copied);
        Ok(Outcome::Replace(output))
    }
}
