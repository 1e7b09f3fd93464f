//! The four calls of the plugin API.

use std::sync::Arc;

use prost::Message;
use tokio::sync::watch;
use tonic::metadata::MetadataValue;
use tonic::{Request, Response, Status, Streaming};
use ytt_cmp_engine::argocd::definition::{Definition, Verdict};
use ytt_cmp_engine::diagnostics::Diagnostic;
use ytt_cmp_engine::sources::url;

use super::Shared;
use super::call::{Call, Method, Outcome};
use super::origin::{self, Origin};
use super::received::Received;
use crate::api::archive::Contents;
use crate::api::inspect::{EXPLAIN_HEADER, EXPLANATION_HEADER, FETCHES_HEADER};
use crate::fetch;
use crate::runtime::app::{App, variable};
use crate::runtime::memory::Part;
use crate::runtime::messages::config_management_plugin_service_server::ConfigManagementPluginService;
use crate::runtime::messages::{
    AppStreamRequest, CheckPluginConfigurationResponse, Empty, EnvEntry, ManifestRequestMetadata,
    ManifestResponse, ParametersAnnouncementResponse, RepositoryResponse,
};
use crate::runtime::status::status;
use crate::runtime::transport::Upload;
use crate::runtime::transport::metered::{CONNECTION_BYTES, COPIES};

type Uploading = Request<Streaming<AppStreamRequest>>;

/// One plugin's API.
pub(super) struct Service {
    definition: watch::Receiver<Arc<Definition>>,
    shared: Arc<Shared>,
}

#[tonic::async_trait]
impl ConfigManagementPluginService for Service {
    async fn check_plugin_configuration(
        &self,
        request: Request<Empty>,
    ) -> Result<Response<CheckPluginConfigurationResponse>, Status> {
        let definition = self.definition();
        let fetches = self.shared.fetcher.is_some();
        let reply = CheckPluginConfigurationResponse {
            is_discovery_configured: definition.discovery_text().is_some(),
            provide_git_creds: definition.provide_git_creds || fetches,
        };
        let explains = request.metadata().contains_key(EXPLAIN_HEADER);
        let mut response =
            explained(reply, explains.then(|| definition.discovery_text().unwrap_or("off".into())));
        if explains && fetches {
            response.metadata_mut().insert(FETCHES_HEADER, MetadataValue::from_static("true"));
        }
        Ok(response)
    }

    async fn match_repository(
        &self,
        request: Uploading,
    ) -> Result<Response<RepositoryResponse>, Status> {
        let explains = request.metadata().contains_key(EXPLAIN_HEADER);
        let definition = self.definition();
        let call = Call::new(&self.shared, Method::Discovery, definition.full_name(), &request);
        let work = self.answer(request, &definition, &call, Received::discover);
        let Verdict { matches, reason } = call.run(work).await.map_err(status)?;
        let is_discovery_enabled = definition.discovery_text().is_some();
        let reply = RepositoryResponse { is_supported: matches, is_discovery_enabled };
        Ok(explained(reply, explains.then_some(reason)))
    }

    async fn generate_manifest(
        &self,
        request: Uploading,
    ) -> Result<Response<ManifestResponse>, Status> {
        let definition = self.definition();
        let call = Call::new(&self.shared, Method::Render, definition.full_name(), &request);
        let work = self.answer(request, &definition, &call, Received::generate);
        Ok(Response::new(call.run(work).await.map_err(status)?))
    }

    async fn get_parameters_announcement(
        &self,
        request: Uploading,
    ) -> Result<Response<ParametersAnnouncementResponse>, Status> {
        let definition = self.definition();
        let call = Call::new(&self.shared, Method::Parameters, definition.full_name(), &request);
        let work = self.answer(request, &definition, &call, Received::announce);
        Ok(Response::new(call.run(work).await.map_err(status)?))
    }
}

impl Service {
    pub fn new(definition: watch::Receiver<Arc<Definition>>, shared: Arc<Shared>) -> Self {
        Self { definition, shared }
    }

    fn definition(&self) -> Arc<Definition> {
        Arc::clone(&self.definition.borrow())
    }

    /// Gets the app's files, and runs `work` on them.
    async fn answer<'a, T, F: Future<Output = Result<(T, Outcome), Diagnostic>>>(
        &'a self,
        request: Uploading,
        definition: &'a Definition,
        call: &'a Call<'a>,
        work: impl Fn(Received<'a>) -> F,
    ) -> Result<(T, Outcome), Diagnostic> {
        let (origin, metadata) = self.receive(request, definition, call).await?;
        let received = |app| Received { shared: &self.shared, definition, call, app };
        // With fetching on, the repo-server sends credentials even if the plugin did not ask.
        let hides_credentials = self.shared.fetcher.is_some() && !definition.provide_git_creds;
        let for_plugin = |mut env: Vec<EnvEntry>| {
            env.retain(|entry| !(hides_credentials && fetch::is_credential_variable(&entry.name)));
            env
        };
        let (id, fetcher) = match (origin, &self.shared.fetcher) {
            (Origin::Upload(tree), _) => {
                return work(received(App::new(
                    tree,
                    metadata.app_rel_path,
                    for_plugin(metadata.env),
                )?))
                .await;
            }
            (Origin::Commit(id), Some(fetcher)) => (id, fetcher),
            (Origin::Commit(_), None) => return Err(Diagnostic::internal("fetching is off")),
        };
        let url = variable(&metadata.env, "ARGOCD_APP_SOURCE_REPO_URL");
        let path = origin::path_in_repository(&metadata);
        let mut is_retry = false;
        loop {
            call.caller.stage.set(url::redact(&format!("fetching the commit {id} of {url}"), url));
            let blocked = call.caller.account.blocked();
            let fetched = fetcher.commit(&id, &metadata.env, call.method == Method::Render).await?;
            drop(blocked);
            call.caller.stage.set("reading the commit");
            let (tree, path, env) =
                (Arc::clone(&fetched.tree), path.clone(), for_plugin(metadata.env.clone()));
            let app = tokio::task::spawn_blocking(move || App::new(tree, path, env));
            let result = match app.await.map_err(Diagnostic::internal)? {
                Ok(app) => work(received(app)).await,
                Err(failure) => Err(failure),
            };
            // Argo CD caches errors, so a damaged copy is replaced within the same call.
            if !fetcher.drop_damaged(&fetched) || result.is_ok() || is_retry {
                return result;
            }
            is_retry = true;
        }
    }

    async fn receive(
        &self,
        request: Uploading,
        definition: &Definition,
        call: &Call<'_>,
    ) -> Result<(Origin, ManifestRequestMetadata), Diagnostic> {
        let mut upload = Upload::new(request.into_inner());
        let contents = match definition.commands().next() {
            Some(_) => Contents::Everything,
            None => Contents::WithoutGitObjects,
        };
        let received = async {
            let metadata = upload.metadata().await?;
            call.describe(&metadata);
            let (fetches, store) = (self.shared.fetcher.is_some(), &self.shared.store);
            let origin = origin::decide(&mut upload, &metadata, fetches, store, contents, call);
            Ok((origin.await?, metadata))
        };
        let (received, account) = (received.await, &call.caller.account);
        match &received {
            Ok((_, metadata)) => {
                account.set(Part::Connection, CONNECTION_BYTES);
                account.set(Part::Messages, COPIES * metadata.encoded_len());
            }
            Err(_) => {
                account.set(Part::Upload, 0);
                upload.drain().await;
            }
        }
        received
    }
}

fn explained<T>(reply: T, explanation: Option<String>) -> Response<T> {
    let mut response = Response::new(reply);
    if let Some(text) = explanation {
        response
            .metadata_mut()
            .insert_bin(EXPLANATION_HEADER, MetadataValue::from_bytes(text.as_bytes()));
    }
    response
}
