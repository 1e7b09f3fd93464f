//! The credentials that the repo-server offers with a render: those of any repository that it can
//! fetch over HTTPS, GitHub Apps included.

use std::path::Path;
use std::time::Duration;

use prost::Message;
use ytt_cmp_engine::sources::git::Login;

use crate::runtime::app::variable;
use crate::runtime::messages::EnvEntry;
use crate::runtime::transport;

const TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Message)]
struct CredentialsRequest {
    #[prost(string, tag = 1)]
    nonce: String,
}

#[derive(Message)]
struct CredentialsResponse {
    #[prost(string, tag = 1)]
    username: String,
    #[prost(string)]
    password: String,
}

/// Whether the repo-server sends this variable only to plugins that ask for Git credentials.
pub(crate) fn is_credential_variable(name: &str) -> bool {
    ["GIT_", "ARGOCD_GIT_", "SOCKS5_"].iter().any(|prefix| name.starts_with(prefix))
        || matches!(name, "ARGOCD_ASK_PASS_SOCK" | "ARGOCD_BINARY_NAME")
}

/// Empty if there are none. With it comes why the repo-server's askpass socket gave no answer,
/// which matters only if the repository turns out to need a login.
pub(super) async fn login(env: &[EnvEntry]) -> (Login, Option<String>) {
    let socket = Path::new(variable(env, "ARGOCD_ASK_PASS_SOCK"));
    let nonce = variable(env, "ARGOCD_GIT_ASKPASS_NONCE");
    let (mut login, mut problem) = (Login::default(), None);
    if !nonce.is_empty() {
        let reply = tokio::time::timeout(TIMEOUT, ask(socket, nonce)).await;
        match reply.unwrap_or_else(|elapsed| Err(elapsed.into())) {
            Ok(reply) if reply.password.is_empty() => {}
            Ok(reply) => login = Login::new(reply.username, reply.password),
            Err(error) => {
                let socket = socket.display();
                problem = Some(format!(
                    "the repo-server has a login, but its askpass socket {socket} did not answer: {error}"
                ));
            }
        }
    }
    let headers = ["ARGOCD_GIT_AUTH_HEADER", "ARGOCD_GIT_BEARER_AUTH_HEADER"];
    let header = headers.iter().map(|name| variable(env, name)).find(|it| !it.is_empty());
    (Login { header: header.unwrap_or_default().to_owned(), ..login }, problem)
}

async fn ask(socket: &Path, nonce: &str) -> Result<CredentialsResponse, tonic::codegen::StdError> {
    let mut client = tonic::client::Grpc::new(transport::connect(socket).await?);
    client.ready().await?;
    let request = tonic::Request::new(CredentialsRequest { nonce: nonce.to_owned() });
    let method = "/askpass.AskPassService/GetCredentials".parse()?;
    Ok(client.unary(request, method, tonic_prost::ProstCodec::default()).await?.into_inner())
}
