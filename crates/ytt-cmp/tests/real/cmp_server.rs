//! Argo CD's own `argocd-cmp-server`, with one definition.

use tempfile::TempDir;

use crate::repo_server::argocd;
use crate::support::client::Client;
use crate::support::files;
use crate::support::sidecar::{Server, entries};

pub struct StockServer {
    #[allow(dead_code, reason = "only the benchmark looks at it")]
    pub server: Server,
    /// Holds `plugin.yaml` and `sockets`.
    pub directory: TempDir,
    pub name: String,
}

impl StockServer {
    pub fn start(definition: &str, env: &[(&str, &str)]) -> Self {
        let directory = files(&[("plugin.yaml", definition)]);
        let sockets = directory.path().join("sockets");
        std::fs::create_dir(&sockets).unwrap();
        let mut command = argocd("cmp-server");
        command.arg("--config-dir-path").arg(directory.path()).envs(env.iter().copied());
        command
            .env("ARGOCD_PLUGINSOCKFILEPATH", &sockets)
            .env("ARGOCD_CMP_WORKDIR", directory.path().join("work"));
        let mut server = Server::start(&mut command, directory.path().join("log"));
        server.wait_until("it answers", |_| {
            entries(&sockets).pop().is_some_and(|it| Client::new(it).check().is_ok())
        });
        let name = entries(&sockets)[0].file_stem().unwrap().to_str().unwrap().to_owned();
        Self { server, directory, name }
    }

    pub fn client(&self) -> Client {
        Client::new(self.directory.path().join(format!("sockets/{}.sock", self.name)))
    }
}
