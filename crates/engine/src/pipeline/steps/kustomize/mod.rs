//! The `kustomize` step, and the build that it shares with Argo CD's own Kustomize source.

mod build;
mod charts;
pub(in crate::pipeline) mod dotenv;
mod ksops;
mod kustomization;
mod mirror;
mod plugins;
mod quotes;
mod remote;
mod remote_base;
mod secrets;
mod staging;

use std::path::PathBuf;

pub(in crate::pipeline) use self::build::{Build, BuildHelm};
use self::build::{Built, UNRESTRICTED};
pub(crate) use self::kustomization::KUSTOMIZATION_FILES;
pub(in crate::pipeline) use self::kustomization::{members, set, take};
pub(in crate::pipeline) use self::mirror::ArgoCdSource;
use self::quotes::Quotes;
pub(in crate::pipeline) use self::remote_base::is_remote;
use self::staging::OWN_MOUNT;
use crate::diagnostics::source::error::Error as SourceError;
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::pipeline::config::{Config, HelmMajorVersion};
use crate::pipeline::context::Context;
use crate::pipeline::keys::{Fields, HELM_MAJOR_VERSION, Key, Shape};
use crate::pipeline::kind::{KeySetting, Kind, Outcome, Output, Step};
use crate::pipeline::settings;
use crate::pipeline::stream::Stream;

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
        let directory =
            context.workspace.directory(&self.path).map_err(|error| error.context("path"))?;
        let helm = self.enable_helm.then(|| BuildHelm {
            program: context.helm_program(self.helm_major_version),
            kube_version: context.app.variable("KUBE_VERSION"),
            api_versions: context.app.api_versions().collect(),
        });
        let is_unrestricted = self.is_unrestricted;
        let build =
            Build { directory: &directory, helm, is_unrestricted, flags: &[], source: None };
        let Built { printed, staging, other_inputs } = build.run(context, stream)?;
        let copied = || {
            let files = staging.files(&staging.copied);
            files.map(|(path, staged)| (&path[OWN_MOUNT.len() + 1..], staged))
        };
        let has_placeholders = memchr::memmem::find(&printed, b"${").is_some();
        let mut output = Output::of_tool("Kustomize's output", printed, config)?;
        if has_placeholders {
            let mut quotes = Quotes::default();
            quotes.add_stream(stream, config);
            for (path, staged) in copied() {
                // A checked copy has lost its quotes, and an inline plugin has no other.
                let written = context.workspace.find_from("", &format!("./{path}"))?;
                let written = written.map(|file| context.workspace.read(&file.path)).transpose()?;
                quotes.add_file(written.unwrap_or_else(|| staged.clone()), config);
            }
            quotes.restore(&mut output.documents);
        }
        context.tool_inputs.extend(copied().map(|(path, _)| path.to_owned()).chain(other_inputs));
        Ok(Outcome::Replace(output))
    }
}
