//! One run of `kustomize build` on a checked copy of its inputs.

use std::collections::BTreeSet;

use super::mirror::{ArgoCdSource, Mirror};
use super::staging::{OWN_MOUNT, Staging};
use super::{plugins, remote, secrets};
use crate::diagnostics::Result;
use crate::pipeline::context::Context;
use crate::pipeline::stream::Stream;
use crate::tools::{DRY_RUN_OUTPUT, Program};

pub(super) const UNRESTRICTED: &str = "LoadRestrictionsNone";

pub(in crate::pipeline) struct Build<'r> {
    /// The kustomization's directory, resolved.
    pub directory: &'r str,
    /// None unless `helmCharts` is allowed.
    pub helm: Option<BuildHelm<'r>>,
    pub is_unrestricted: bool,
    /// Passed on as they are.
    pub flags: &'r [String],
    /// None in a step.
    pub source: Option<&'r dyn ArgoCdSource>,
}

pub(in crate::pipeline) struct BuildHelm<'r> {
    pub program: Program<'r>,
    pub kube_version: &'r str,
    pub api_versions: Vec<&'r str>,
}

pub(in crate::pipeline) struct Built {
    /// A stand-in in a dry run.
    pub printed: Vec<u8>,
    pub(super) staging: Staging,
    /// The repository's charts and encrypted files that went in.
    pub(super) other_inputs: BTreeSet<String>,
}

impl Build<'_> {
    pub fn run(&self, context: &Context<'_>, stream: &Stream) -> Result<Built> {
        let mut staging = Staging::default();
        let mut mirror = Mirror::new(context, &context.workspace, OWN_MOUNT, &mut staging);
        mirror.helm = self.helm.as_ref().map(|helm| helm.program);
        (mirror.source, mirror.is_unrestricted) = (self.source, self.is_unrestricted);
        mirror.add_root(self.directory, stream)?;
        let other_inputs = mirror.other_inputs;
        if let Some(error) = staging.not_at_hand.take() {
            return Err(error);
        }
        if staging.remote_host.is_some() {
            context.note_floating_input();
        }
        if context.tools.skips() {
            return Ok(Built { printed: DRY_RUN_OUTPUT.into(), staging, other_inputs });
        }
        let printed = self.start(context, &staging).inspect_err(|_| {
            let redactor = &context.secrets.redactor;
            for (path, content) in staging.files(&staging.copied) {
                secrets::add_file(path, content.clone(), context.config, redactor);
            }
            for (_, content) in staging.files(&staging.secret_env_files) {
                secrets::add_lines(&String::from_utf8_lossy(content), redactor);
            }
        })?;
        let printed = remote::with_origins(&staging, printed);
        let printed = plugins::without_private_names(&staging.inline_plugins, printed);
        Ok(Built { printed, staging, other_inputs })
    }

    fn start(&self, context: &Context<'_>, staging: &Staging) -> Result<Vec<u8>> {
        let top = context.tools.fresh_path("kustomize")?;
        staging.write(&top)?;
        let root = top.join(OWN_MOUNT);
        let mut kustomize = context.tools.kustomize()?;
        kustomize.label(root.join(""), "");
        kustomize.label(&root, ".");
        for (base, mount) in &staging.mounts {
            kustomize.label(top.join(mount).join(""), &format!("{}//", remote::shown(&base.url)));
        }
        kustomize.command.arg("build").arg(root.join(self.directory)).args(self.flags);
        if self.is_unrestricted {
            kustomize.option("load-restrictor", UNRESTRICTED);
        }
        if let Some(helm) = &self.helm {
            kustomize.command.arg("--enable-helm");
            kustomize.option("helm-command", helm.program.binary);
            kustomize.option("helm-kube-version", helm.kube_version);
            for version in &helm.api_versions {
                kustomize.option("helm-api-versions", version);
            }
        }
        // Kustomize tries to clone a resource that it cannot read, if its path looks like a URL.
        let protocols = if staging.remote_host.is_some() { "https:http" } else { "none" };
        kustomize.command.env("GIT_ALLOW_PROTOCOL", protocols).env("GIT_TERMINAL_PROMPT", "0");
        if let Some(host) = &staging.remote_host {
            kustomize.allow_network();
            return context.tools.wait_for(&format!("the host {host}"), || kustomize.output());
        }
        if self.source.is_none() {
            let helm = self.helm.iter().map(|helm| helm.program.binary.to_owned());
            kustomize.allow_reuse(helm.collect());
        }
        kustomize.output()
    }
}
