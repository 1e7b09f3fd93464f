//! A Kustomize source: the `kustomize` step's build, with the Application's overrides.

mod components;
mod images;
mod options;
mod overrides;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use self::options::BuildOptions;
use self::overrides::Overrides;
use super::environment::BuildEnvironment;
use super::split;
use super::trees::OtherTrees;
use crate::diagnostics::{Code, Result};
use crate::pipeline::context::Context;
use crate::pipeline::steps::kustomize::{ArgoCdSource, Build, BuildHelm};
use crate::pipeline::stream::Stream;
use crate::repository::{Repository, Workspace};
use crate::sources::download::{AS_FILE, FILE_NAME};

/// A source's `kustomize` block, and the options from `argocd-cm`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct KustomizeSource {
    overrides: Overrides,
    options: BuildOptions,
}

impl KustomizeSource {
    pub fn new(block: &Json, environment: &BuildEnvironment<'_>) -> Result<Self> {
        let mut options = BuildOptions::parse(environment.kustomize_build_options)
            .map_err(|error| error.context("argocd-cm's kustomize.buildOptions"))?;
        let kube_version = environment.kube_version(block)?;
        if options.enables_helm {
            options.api_versions.extend(environment.api_versions(block));
            if !kube_version.is_empty() {
                options.kube_version = kube_version;
            }
        }
        Ok(Self { overrides: Overrides::new(block, environment)?, options })
    }

    pub(super) fn render(
        &self,
        context: &Context<'_>,
        others: &OtherTrees<'_>,
    ) -> Result<Vec<String>> {
        let options = &self.options;
        if options.names_helm_command && options.enables_helm {
            let message =
                "argocd-cm's --helm-command is not run: charts are rendered by Helm itself";
            context.messages.warn(Code::Setting, message);
        }
        let build = Build {
            directory: &context.workspace.app,
            helm: options.enables_helm.then(|| BuildHelm {
                program: context.config.native_helm(),
                kube_version: &options.kube_version,
                api_versions: options.api_versions.iter().map(String::as_str).collect(),
            }),
            is_unrestricted: options.is_unrestricted,
            flags: &options.flags,
            source: Some(&Hooks { source: self, context, others }),
        };
        let printed = build.run(context, &Stream::default())?.printed;
        split::tool_output("Kustomize's output", printed.into(), context.config)
    }
}

struct Hooks<'r, 'a, 'o> {
    source: &'r KustomizeSource,
    context: &'r Context<'a>,
    others: &'r OtherTrees<'o>,
}

impl ArgoCdSource for Hooks<'_, '_, '_> {
    fn edit(&self, kustomization: &mut Json) -> Result<()> {
        self.source.overrides.apply(kustomization, &self.context.workspace)
    }

    fn tree(&self, url: &str, revision: &str) -> Result<&dyn Repository> {
        self.others.remote(url, revision)
    }

    fn download(&self, url: &str) -> Result<Option<Bytes>> {
        let tree = Workspace::new(self.others.remote(url, AS_FILE)?, "")?;
        tree.find(FILE_NAME)?.map(|file| tree.read(&file.path)).transpose()
    }

    fn awaits_download(&self, url: &str) -> bool {
        self.others.is_wanted(url, AS_FILE)
    }

    fn enables_plugins(&self) -> bool {
        self.source.options.enables_plugins
    }
}
