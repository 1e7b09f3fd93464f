//! What each call does once the app's files are there.

use prost::Message;
use ytt_cmp_engine::argocd::definition::{
    Definition, Discovery, Parameter, Verdict, parameters_from_json,
};
use ytt_cmp_engine::argocd::job::{JobSource, Wants};
use ytt_cmp_engine::diagnostics::{Code, Diagnostic, Result, size};

use super::Shared;
use super::call::{Call, Outcome};
use crate::runtime::app::App;
use crate::runtime::discovery::{self, OnFailure};
use crate::runtime::job::JobRunner;
use crate::runtime::memory::Part;
use crate::runtime::messages::{
    ManifestResponse, ParameterAnnouncement, ParametersAnnouncementResponse,
};
use crate::runtime::process::Checkout;
use crate::runtime::retry::again_if_interrupted;
use crate::runtime::transport::metered::{CONNECTION_BYTES, COPIES};
use crate::runtime::worker::{Reply, Task};

/// A call whose app has arrived.
pub(super) struct Received<'a> {
    pub shared: &'a Shared,
    pub definition: &'a Definition,
    pub call: &'a Call<'a>,
    pub app: App,
}

impl Received<'_> {
    pub async fn discover(self) -> Result<(Verdict, Outcome)> {
        let (commands, account) = (&self.shared.commands, &self.call.caller.account);
        let decide =
            || discovery::decide(self.definition, &self.app, commands, account, OnFailure::Report);
        let verdict = match self.definition.discovery {
            Some(Discovery::Command(_)) => {
                self.queued("running the discover.find command", decide).await?
            }
            _ => decide().await?,
        };
        let (matched, reason) = (Some(verdict.matches), Some(verdict.reason.clone()));
        Ok((verdict, Outcome { matched, reason, ..Outcome::default() }))
    }

    pub async fn generate(self) -> Result<(ManifestResponse, Outcome)> {
        let source = JobSource::of_plugin(self.definition);
        let work = || self.run(Task::Generate, &source);
        let manifests = self.queued("starting the render", work).await?.manifests;
        let outcome = Outcome { manifests: Some(manifests.len()), ..Outcome::default() };
        Ok((self.admit(ManifestResponse { manifests, source_type: String::new() }).await?, outcome))
    }

    /// Argo CD's own server puts the dynamic parameters before the static ones.
    pub async fn announce(self) -> Result<(ParametersAnnouncementResponse, Outcome)> {
        let Definition { dynamic_parameters, static_parameters, .. } = self.definition;
        let mut parameters = Vec::new();
        if let Some(command) = dynamic_parameters {
            let work =
                || async { self.check_out().await?.run("parameters.dynamic", command).await };
            let output = self.queued("running the parameters.dynamic command", work).await?.output;
            parameters = parameters_from_json(&output).map_err(|error| {
                let what = "the parameters.dynamic command must print a JSON list of parameters";
                Diagnostic::new(Code::Command, format!("{what}: {error}"))
            })?;
        }
        parameters.extend_from_slice(static_parameters);
        if self.definition.steps().is_some() {
            let source = JobSource::of_plugin(self.definition);
            let work = || self.run(Task::Announce, &source);
            let mut ours = self.queued("reading the app's schema", work).await?.parameters;
            ours.retain(|ours| parameters.iter().all(|theirs| theirs.name != ours.name));
            parameters.extend(ours);
        }
        let reply = ParametersAnnouncementResponse {
            parameter_announcements: parameters.into_iter().map(announcement).collect(),
        };
        Ok((self.admit(reply).await?, Outcome::default()))
    }

    /// `work` may be run more than once.
    async fn queued<T, F: Future<Output = Result<T>>>(
        &self,
        stage: &'static str,
        work: impl Fn() -> F,
    ) -> Result<T> {
        let work = || {
            self.call.caller.stage.set(stage);
            work()
        };
        let work = || again_if_interrupted(&work);
        self.shared
            .queue
            .run(self.app.repository_url(), &self.call.caller, self.call.worker_deadline(), work)
            .await
    }

    async fn check_out(&self) -> Result<Checkout<'_>> {
        let (account, keeps_modes) =
            (&self.call.caller.account, self.definition.preserve_file_mode);
        self.shared.commands.check_out(&self.app, account, keeps_modes).await
    }

    async fn run(&self, task: Task, source: &JobSource) -> Result<Reply> {
        let Shared { pool, commands, .. } = self.shared;
        let runner = JobRunner { pool, commands, caller: &self.call.caller };
        runner.run(task, source, Wants::default(), &self.app, self.call.worker_deadline()).await
    }

    /// Checks the size of `reply`, and waits for room to encode it.
    async fn admit<M: Message>(&self, reply: M) -> Result<M> {
        let (length, limit) = (reply.encoded_len(), self.shared.limits.message_size);
        if length <= limit {
            if length > CONNECTION_BYTES {
                self.call.caller.stage.set("waiting for memory to send the reply");
                self.call.caller.account.grow(Part::Output, COPIES * length).await?;
            }
            return Ok(reply);
        }
        let message = format!(
            "the reply is {}, and a gRPC message may be {}; to allow more, raise \
             ARGOCD_GRPC_MAX_SIZE_MB on the sidecar and on Argo CD",
            size(length),
            size(limit)
        );
        Err(Diagnostic::public(Code::Limit, message))
    }
}

fn announcement(parameter: Parameter) -> ParameterAnnouncement {
    let Parameter {
        name,
        title,
        tooltip,
        required,
        item_type,
        collection_type,
        string,
        array,
        map,
    } = parameter;
    ParameterAnnouncement {
        name,
        title,
        tooltip,
        required,
        item_type,
        collection_type,
        string,
        array,
        map,
    }
}
