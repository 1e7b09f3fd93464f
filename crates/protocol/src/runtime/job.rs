//! Runs one job, for the server and for the command line alike.

use std::time::Instant;

use ytt_cmp_engine::argocd::job::{JobSource, Wants};
use ytt_cmp_engine::diagnostics::Result;

use super::app::App;
use super::caller::Caller;
use super::process::{Commands, Printed, refuse_empty};
use super::worker::{JobRequest, Pool, Reply, Task};

pub(crate) struct JobRunner<'a> {
    pub pool: &'a Pool,
    pub commands: &'a Commands,
    pub caller: &'a Caller<'a>,
}

impl JobRunner<'_> {
    /// A stock plugin's commands run here. Any other `task` goes to a worker.
    pub async fn run(
        &self,
        task: Task,
        source: &JobSource,
        wants: Wants,
        app: &App,
        deadline: Instant,
    ) -> Result<Reply> {
        let Caller { stage, account, .. } = self.caller;
        let JobSource::Commands { init, generate, preserve_file_mode } = source else {
            return self
                .pool
                .run(JobRequest::new(task, source, wants, app, deadline)?, app, self.caller)
                .await;
        };
        let mut checkout = self.commands.check_out(app, account, *preserve_file_mode).await?;
        if let Some(init) = init {
            stage.set("running the init command");
            checkout.run("init", init).await?;
        }
        stage.set("running the generate command");
        let Printed { output, errors } = checkout.run("generate", generate).await?;
        stage.set("reading the generate command's output");
        let request = JobRequest { task: Task::Split.into(), output, ..JobRequest::default() };
        let reply = self.pool.run(request, app, self.caller).await?;
        refuse_empty(&reply.manifests, &errors, app).map(|()| reply)
    }
}
