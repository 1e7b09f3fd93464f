//! What each call does once the app's files are there.

use prost::Message;

use super::Shared;
use super::call::{Call, Outcome};
use crate::api::{ManifestResponse, ParametersAnnouncementResponse};
use crate::app::App;
use crate::definition::{Definition, Discovery, Generator, parameters_from_json};
use crate::discovery::Verdict;
use crate::failure::{Cause, again_if_interrupted, size};
use crate::memory::Part;
use crate::process::{Checkout, Printed, refuse_empty};
use crate::transport::metered::{CONNECTION_BYTES, COPIES};
use crate::worker::{JobRequest, Reply, Task};
use crate::{Failure, discovery};

/// A call whose app has arrived.
pub(super) struct Received<'a> {
    pub shared: &'a Shared,
    pub definition: &'a Definition,
    pub call: &'a Call<'a>,
    pub app: App,
}

impl Received<'_> {
    pub async fn discover(self) -> Result<(Verdict, Outcome), Failure> {
        let (commands, account) = (&self.shared.commands, &self.call.caller.account);
        let decide = || discovery::decide(self.definition, &self.app, commands, account);
        let verdict = match self.definition.discovery {
            Some(Discovery::Command(_)) => {
                self.queued("running the discover.find command", decide).await?
            }
            _ => decide().await?,
        };
        let (matched, reason) = (Some(verdict.matches), Some(verdict.reason.clone()));
        Ok((verdict, Outcome { matched, reason, ..Outcome::default() }))
    }

    pub async fn generate(self) -> Result<(ManifestResponse, Outcome), Failure> {
        let work = || async {
            let (init, generate) = match &self.definition.generator {
                Generator::Steps(steps) => {
                    return self.ask_worker(self.job_request(Task::Generate, steps)).await;
                }
                Generator::Commands { init, generate } => (init, generate),
            };
            let mut checkout = self.check_out().await?;
            if let Some(init) = init {
                self.call.caller.stage.set("running the init command");
                checkout.run("init", init).await?;
            }
            self.call.caller.stage.set("running the generate command");
            let Printed { output, errors } = checkout.run("generate", generate).await?;
            self.call.caller.stage.set("reading the generate command's output");
            let request = JobRequest { task: Task::Split.into(), output, ..JobRequest::default() };
            let reply = self.ask_worker(request).await?;
            refuse_empty(&reply.manifests, &errors, &self.app).map(|()| reply)
        };
        let manifests = self.queued("starting the render", work).await?.manifests;
        let outcome = Outcome { manifests: Some(manifests.len()), ..Outcome::default() };
        Ok((self.admit(ManifestResponse { manifests, source_type: String::new() }).await?, outcome))
    }

    /// Argo CD's own server puts the dynamic parameters before the static ones.
    pub async fn announce(self) -> Result<(ParametersAnnouncementResponse, Outcome), Failure> {
        let Definition { dynamic_parameters, static_parameters, .. } = self.definition;
        let mut parameters = Vec::new();
        if let Some(command) = dynamic_parameters {
            let work =
                || async { self.check_out().await?.run("parameters.dynamic", command).await };
            let output = self.queued("running the parameters.dynamic command", work).await?.output;
            parameters = parameters_from_json(&output).map_err(|error| {
                let what = "the parameters.dynamic command must print a JSON list of parameters";
                Failure::private(Cause::Command, format!("{what}: {error}"))
            })?;
        }
        parameters.extend_from_slice(static_parameters);
        if let Some(steps) = self.definition.steps() {
            let work = || self.ask_worker(self.job_request(Task::Announce, steps));
            let mut ours = self.queued("reading the app's schema", work).await?.parameters;
            ours.retain(|ours| parameters.iter().all(|theirs| theirs.name != ours.name));
            parameters.extend(ours);
        }
        let reply = ParametersAnnouncementResponse { parameter_announcements: parameters };
        Ok((self.admit(reply).await?, Outcome::default()))
    }

    /// `work` may be run more than once.
    async fn queued<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        stage: &'static str,
        work: impl Fn() -> F,
    ) -> Result<T, Failure> {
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

    async fn check_out(&self) -> Result<Checkout<'_>, Failure> {
        let (account, keeps_modes) =
            (&self.call.caller.account, self.definition.preserve_file_mode);
        self.shared.commands.check_out(&self.app, account, keeps_modes).await
    }

    fn job_request(&self, task: Task, steps: &str) -> JobRequest {
        JobRequest {
            task: task.into(),
            tree: self.app.tree.id(),
            app_path: self.app.path.clone(),
            env: self.app.env.clone(),
            steps: steps.to_owned(),
            steps_file: self.definition.file.clone(),
            declared_parameters: self.definition.declared_parameters(),
            deadline: JobRequest::encode_deadline(self.call.worker_deadline()),
            wants_messages: tracing::enabled!(tracing::Level::DEBUG),
            output: bytes::Bytes::new(),
        }
    }

    async fn ask_worker(&self, job_request: JobRequest) -> Result<Reply, Failure> {
        self.shared.pool.run(job_request, &self.app, &self.call.caller).await
    }

    /// Checks the size of `reply`, and waits for room to encode it.
    async fn admit<M: Message>(&self, reply: M) -> Result<M, Failure> {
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
        Err(Failure::public(Cause::Limit, message))
    }
}
