//! A client that calls plugins as the repo-server does, for `ytt-cmp check`.

use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{fs, io};

use bytes::Bytes;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};
use tonic::metadata::MetadataValue;
use tonic::transport::Channel;
use tonic::{Request, Response};
use ytt_cmp_engine::argocd::definition::{Definition, Verdict};
use ytt_cmp_engine::diagnostics::{Code, Diagnostic, Result};

use crate::api::archive::{self, Archive, Contents};
use crate::runtime::app::App;
use crate::runtime::discovery::{self, OnFailure};
use crate::runtime::limits::Limits;
use crate::runtime::memory::{Account, Budget};
use crate::runtime::messages::app_stream_request::Request as Part;
use crate::runtime::messages::config_management_plugin_service_client::ConfigManagementPluginServiceClient as Client;
use crate::runtime::messages::{AppStreamRequest, Empty, EnvEntry, File, ManifestRequestMetadata};
use crate::runtime::metrics::Metrics;
use crate::runtime::process::Commands;

const ANSWER_TIME: Duration = Duration::from_secs(5);
/// Argo CD's default deadline.
const DISCOVERY_TIME: Duration = Duration::from_secs(60);
const CHUNK_BYTES: usize = 256 << 10;

/// `ytt-cmp check` sends this header to ask for an explanation in the reply.
pub(crate) const EXPLAIN_HEADER: &str = "ytt-cmp-explain";
/// The discovery rule, or the reason for its verdict.
pub(crate) const EXPLANATION_HEADER: &str = "ytt-cmp-explanation-bin";
/// Part of an explanation if the sidecar fetches repositories itself.
pub(crate) const FETCHES_HEADER: &str = "ytt-cmp-fetches";

/// A plugin's socket, ours or another server's.
#[derive(Clone, Debug)]
pub struct Socket {
    /// The name that Applications use.
    pub name: String,
    pub path: PathBuf,
}

/// A plugin's answer to `CheckPluginConfiguration`.
#[derive(Clone, Debug)]
pub struct Description {
    pub is_ours: bool,
    /// The discovery rule, if there is one. Another server's is known only as `on`.
    pub discovery: Option<String>,
    /// Whether its sidecar runs with `--fetch-repositories`.
    pub fetches_repositories: bool,
}

/// A repository, packed as the repo-server packs it.
pub struct Packed {
    bytes: Bytes,
    /// Kept, since `check` may ask about hundreds of apps.
    unpacked: OnceLock<Result<Arc<Archive>>>,
}

/// An app to ask about.
pub struct Question<'a> {
    pub repository: &'a Packed,
    pub app_path: &'a str,
    pub env: &'a [(String, String)],
}

/// The sockets in `directory`, in the order in which Argo CD tries them.
pub fn sockets(directory: &Path) -> io::Result<Vec<Socket>> {
    let mut sockets = Vec::new();
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        if entry.file_type()?.is_socket() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let name = name.strip_suffix(".sock").unwrap_or(&name).to_owned();
            sockets.push(Socket { name, path: entry.path() });
        }
    }
    sockets.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(sockets)
}

/// Why no file can be created in `directory`, or in its nearest parent if it does not exist.
pub fn unwritable(directory: &Path) -> Option<io::Error> {
    let existing = directory.ancestors().find(|path| path.exists()).unwrap_or(Path::new("."));
    tempfile::tempfile_in(existing).err().map(|error| error.kind().into())
}

impl Socket {
    /// Asks the plugin how it is set up.
    pub fn describe(&self) -> Result<Description> {
        let response = self.call(ANSWER_TIME, async |mut client| {
            match client.check_plugin_configuration(explaining(Empty {})).await {
                // Old releases of Argo CD's own server lack this call.
                Err(status) if status.code() == tonic::Code::Unimplemented => Ok(None),
                result => result.map(Some),
            }
        })?;
        let Some(response) = response else {
            return Ok(Description {
                is_ours: false,
                discovery: Some("unknown".into()),
                fetches_repositories: false,
            });
        };
        let (rule, has_rule) = (explanation(&response), response.get_ref().is_discovery_configured);
        Ok(Description {
            is_ours: rule.is_some(),
            fetches_repositories: response.metadata().contains_key(FETCHES_HEADER),
            discovery: has_rule.then(|| rule.unwrap_or("on".into())),
        })
    }

    /// Asks the plugin whether it claims an app.
    pub fn claims(&self, question: &Question<'_>) -> Result<Verdict> {
        let packed = &question.repository.bytes;
        let metadata = ManifestRequestMetadata {
            app_name: question.app_path.rsplit('/').next().unwrap_or_default().to_owned(),
            app_rel_path: question.app_path.to_owned(),
            checksum: hex::encode(Sha256::digest(packed)),
            size: packed.len() as i64,
            env: question.entries(),
        };
        let chunks = packed
            .chunks(CHUNK_BYTES)
            .map(|chunk| Part::File(File { chunk: packed.slice_ref(chunk) }));
        let parts = [Part::Metadata(metadata)].into_iter().chain(chunks);
        let messages: Vec<_> = parts.map(|part| AppStreamRequest { request: Some(part) }).collect();
        let response = self.call(DISCOVERY_TIME, async |mut client| {
            client.match_repository(explaining(tokio_stream::iter(messages))).await
        })?;
        let reply = response.get_ref();
        let reason = match (reply.is_supported, reply.is_discovery_enabled) {
            (true, _) => "its discovery rule matches",
            (false, true) => {
                "its discovery rule does not match; patterns are relative to the app directory"
            }
            (false, false) => return Ok(Verdict::no_rule()),
        };
        Ok(Verdict {
            matches: reply.is_supported,
            reason: explanation(&response).unwrap_or(reason.into()),
        })
    }

    fn call<T>(
        &self,
        time: Duration,
        call: impl AsyncFnOnce(Client<Channel>) -> Result<T, tonic::Status>,
    ) -> Result<T> {
        block_on(time, async {
            // Connecting directly first gives a plainer error than the channel's.
            tokio::net::UnixStream::connect(&self.path).await.map_err(Diagnostic::internal)?;
            let channel = crate::runtime::transport::connect(&self.path).await?;
            call(Client::new(channel))
                .await
                .map_err(|status| Diagnostic::internal(status.message()))
        })
    }
}

impl Packed {
    /// Packs everything below `root` but Git's objects.
    pub fn new(root: &Path) -> io::Result<Self> {
        let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), flate2::Compression::fast()));
        tar.follow_symlinks(false);
        tar.sparse(false);
        let objects = root.join(".git/objects");
        let entries = walkdir::WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter();
        for entry in entries.filter_entry(|entry| entry.path() != objects) {
            let entry = entry?;
            let kind = entry.file_type();
            if kind.is_file() || kind.is_dir() || kind.is_symlink() {
                let name = entry.path().strip_prefix(root).map_err(io::Error::other)?;
                tar.append_path_with_name(entry.path(), name)?;
            }
        }
        Ok(Self { bytes: tar.into_inner()?.finish()?.into(), unpacked: OnceLock::new() })
    }
}

impl Question<'_> {
    /// What `definition` would answer if it were served. A `find.command` is run, below `work_dir`
    /// and with `programs` first on its `PATH`.
    pub fn ask_locally(
        &self,
        definition: &Definition,
        work_dir: &Path,
        programs: &[(String, PathBuf)],
    ) -> Result<Verdict> {
        let limits = Arc::new(Limits::for_this_container());
        let deadline = Instant::now() + DISCOVERY_TIME;
        let Packed { bytes, unpacked } = self.repository;
        let unpack = || archive::read(bytes, Contents::Everything, &limits, deadline).map(Arc::new);
        let archive = unpacked.get_or_init(unpack).clone()?;
        let app = App::new(archive, self.app_path.to_owned(), self.entries())?;
        let metrics = Arc::new(Metrics::new());
        let budget = Budget::new(limits.clone(), metrics.clone()).map_err(Diagnostic::internal)?;
        let commands = Commands::new(work_dir.into(), programs.into(), limits, metrics);
        let account = Arc::new(Account::open(&budget));
        block_on(
            DISCOVERY_TIME,
            discovery::decide(definition, &app, &commands, &account, OnFailure::Report),
        )
    }

    fn entries(&self) -> Vec<EnvEntry> {
        self.env.iter().cloned().map(|(name, value)| EnvEntry { name, value }).collect()
    }
}

fn block_on<T>(time: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let result = runtime
        .map_err(Diagnostic::internal)?
        .block_on(async { tokio::time::timeout(time, work).await });
    result.map_err(|_| {
        Diagnostic::public(Code::Deadline, format!("no answer in {} s", time.as_secs()))
    })?
}

fn explaining<T>(message: T) -> Request<T> {
    let mut request = Request::new(message);
    request.metadata_mut().insert(EXPLAIN_HEADER, MetadataValue::from_static("true"));
    request
}

fn explanation<T>(response: &Response<T>) -> Option<String> {
    let bytes = response.metadata().get_bin(EXPLANATION_HEADER)?.to_bytes().ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
