//! Keeps one listening socket for each definition.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use socket2::{Domain, SockAddr, Socket, Type};
use tokio::net::UnixListener;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::UnixListenerStream;
use tonic_health::ServingStatus;
use ytt_cmp_engine::argocd::definition::{Catalog, Definition};

use super::Shared;
use super::service::Service;
use crate::runtime::messages::config_management_plugin_service_server::{
    ConfigManagementPluginServiceServer, SERVICE_NAME,
};
use crate::runtime::transport::Connection;
use crate::runtime::transport::metered::Metered;

/// HTTP/2's largest. Calls that wait with full windows must not stop others on their connection.
const CONNECTION_WINDOW: u32 = (1 << 31) - 1;

pub(super) struct Sockets {
    directory: PathBuf,
    shared: Arc<Shared>,
    plugins: BTreeMap<String, Plugin>,
    /// Each ends once its plugin is dropped and its last call is answered.
    servers: JoinSet<()>,
}

struct Plugin {
    definition: watch::Sender<Arc<Definition>>,
    path: PathBuf,
    inode: u64,
}

impl Sockets {
    pub fn new(directory: PathBuf, shared: Arc<Shared>) -> io::Result<Self> {
        if !directory.exists() {
            fs::create_dir_all(&directory)?;
            let directory = directory.display();
            tracing::warn!(%directory, "created the socket directory; is the repo-server's plugins volume mounted?");
        }
        Ok(Self { directory, shared, plugins: BTreeMap::new(), servers: JoinSet::new() })
    }

    /// Opens, updates and closes sockets to match `catalog`, and returns why some cannot be opened.
    /// A call that has begun keeps the definition that it began with.
    pub fn sync(&mut self, catalog: &Catalog) -> Vec<String> {
        while self.servers.try_join_next().is_some() {}
        let definitions = catalog.definitions();
        self.plugins.retain(|name, plugin| {
            if !definitions.contains_key(name) {
                tracing::info!(plugin = name, "plugin removed");
            }
            definitions.contains_key(name) && plugin.owns_its_path()
        });
        let mut errors = Vec::new();
        for (name, definition) in definitions {
            match self.plugins.get(&name) {
                Some(plugin) if **plugin.definition.borrow() == *definition => {}
                Some(plugin) => {
                    plugin.definition.send_replace(Arc::new(definition.clone()));
                    plugin.log("plugin reloaded");
                }
                None => match self.open(&name, definition) {
                    Ok(plugin) => {
                        plugin.log("serving plugin");
                        self.plugins.insert(name, plugin);
                    }
                    Err(error) => errors.push(error),
                },
            }
        }
        if let Some(neighbours) = &self.shared.neighbours {
            neighbours
                .set_own_sockets(self.plugins.values().map(|plugin| plugin.path.clone()).collect());
        }
        errors
    }

    pub fn is_empty(&self) -> bool {
        self.plugins.is_empty()
    }

    /// Removes the sockets, and waits for the calls that are open.
    pub async fn close(mut self) {
        self.plugins.clear();
        self.servers.join_all().await;
    }

    fn open(&mut self, name: &str, definition: &Definition) -> Result<Plugin, String> {
        let path = path(&self.directory, name);
        check_free(&path)?;
        let (listener, inode) = listen(&path)
            .map_err(|error| format!("cannot listen on {}: {error}", path.display()))?;
        let (sender, receiver) = watch::channel(Arc::new(definition.clone()));
        self.servers.spawn(serve(listener, receiver, self.shared.clone()));
        Ok(Plugin { definition: sender, path, inode })
    }
}

pub(super) fn path(directory: &Path, name: &str) -> PathBuf {
    directory.join(format!("{name}.sock"))
}

/// A socket that nobody answers on is left over from an earlier run, and so is free.
pub(super) fn check_free(path: &Path) -> Result<(), String> {
    let shown = path.display();
    match answers(path) {
        Ok(false) => Ok(()),
        Ok(true) => Err(format!(
            "another sidecar already serves {shown}; remove it, or rename one of the two plugins"
        )),
        Err(error) if error.kind() == io::ErrorKind::InvalidInput => {
            Err(format!("{shown} is too long for a socket; shorten the plugin's name"))
        }
        Err(error) => Err(format!("cannot tell whether another sidecar serves {shown}: {error}")),
    }
}

/// Whether a server listens at `path`.
pub(super) fn answers(path: &Path) -> io::Result<bool> {
    use io::ErrorKind::{ConnectionRefused, NotADirectory, NotFound, WouldBlock};
    let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
    // A blocking connect would hang on a server that has stopped accepting.
    socket.set_nonblocking(true)?;
    match socket.connect(&SockAddr::unix(path)?) {
        Ok(()) => Ok(true),
        Err(error) => match error.kind() {
            WouldBlock => Ok(true),
            ConnectionRefused | NotFound | NotADirectory => Ok(false),
            _ => Err(error),
        },
    }
}

fn listen(path: &Path) -> io::Result<(UnixListener, u64)> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    let listener = UnixListener::bind(path)?;
    // The repo-server may run as another user. Only the pod's containers can reach the volume.
    fs::set_permissions(path, Permissions::from_mode(0o777))?;
    Ok((listener, fs::metadata(path)?.ino()))
}

async fn serve(
    listener: UnixListener,
    mut definition: watch::Receiver<Arc<Definition>>,
    shared: Arc<Shared>,
) {
    let (health, health_service) = tonic_health::server::health_reporter();
    health.set_service_status(SERVICE_NAME, ServingStatus::Serving).await;
    let (limits, budget) = (Arc::clone(&shared.limits), Arc::clone(&shared.budget));
    let service =
        ConfigManagementPluginServiceServer::new(Service::new(definition.clone(), shared))
            .max_decoding_message_size(limits.message_size);
    let connections = UnixListenerStream::new(listener).then(|accepted| async {
        if let Err(error) = &accepted {
            // Running out of descriptors would otherwise make this spin.
            tracing::warn!(%error, "cannot accept a connection");
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        accepted.map(Connection::new)
    });
    let served = tonic::transport::Server::builder()
        .initial_stream_window_size(limits.window() as u32)
        .initial_connection_window_size(CONNECTION_WINDOW)
        .add_service(Metered { service, budget, limits })
        .add_service(health_service)
        .serve_with_incoming_shutdown(connections, async {
            while definition.changed().await.is_ok() {}
        });
    if let Err(error) = served.await {
        tracing::error!(%error, "a plugin's server failed");
    }
}

impl Plugin {
    /// Another sidecar may have removed the socket, or put its own there.
    fn owns_its_path(&self) -> bool {
        fs::metadata(&self.path).is_ok_and(|metadata| metadata.ino() == self.inode)
    }

    fn log(&self, message: &str) {
        let definition = self.definition.borrow();
        tracing::info!(
            plugin = definition.full_name(),
            socket = %self.path.display(),
            definition = definition.file,
            discovery = definition.discovery_text().unwrap_or("off".into()),
            "{message}"
        );
    }
}

impl Drop for Plugin {
    fn drop(&mut self) {
        if self.owns_its_path() {
            // A socket that stays behind does no harm.
            let _ = fs::remove_file(&self.path);
        }
    }
}
