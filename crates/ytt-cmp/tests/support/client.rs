//! A client for a plugin's socket. It has its own copy of the messages, so that a change to the
//! server's copy cannot go unnoticed.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use prost::Message;
use serde_json::Value;
use sha2::{Digest, Sha256};
use tar::EntryType;
use tokio::sync::Notify;
use tokio_stream::StreamExt;
use tonic::Status;
use tonic::transport::Endpoint;

#[derive(Clone, Message)]
pub struct Part {
    #[prost(message, optional, tag = 1)]
    pub metadata: Option<Metadata>,
    #[prost(message, optional, tag = 2)]
    pub file: Option<Chunk>,
}

#[derive(Clone, Message)]
pub struct Metadata {
    #[prost(string, tag = 2)]
    pub app_path: String,
    #[prost(string, tag = 3)]
    pub checksum: String,
    #[prost(int64, tag = 4)]
    pub size: i64,
    #[prost(message, repeated, tag = 5)]
    pub env: Vec<Variable>,
}

#[derive(Clone, Message)]
pub struct Variable {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(string, tag = 2)]
    pub value: String,
}

#[derive(Clone, Message)]
pub struct Chunk {
    #[prost(bytes = "bytes", tag = 1)]
    pub bytes: Bytes,
}

/// The replies of both CheckPluginConfiguration and MatchRepository.
#[derive(Message)]
struct Flags {
    #[prost(bool, tag = 1)]
    first: bool,
    #[prost(bool, tag = 2)]
    second: bool,
}

#[derive(Message)]
pub struct Manifests {
    #[prost(string, repeated, tag = 1)]
    pub manifests: Vec<String>,
}

#[derive(Message)]
pub struct Parameters {
    #[prost(message, repeated, tag = 1)]
    pub parameters: Vec<Parameter>,
}

#[derive(PartialEq, Message)]
pub struct Parameter {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(string, tag = 2)]
    pub title: String,
    #[prost(string, tag = 3)]
    pub tooltip: String,
    #[prost(bool, tag = 4)]
    pub required: bool,
    #[prost(string, tag = 5)]
    pub item_type: String,
    #[prost(string, tag = 6)]
    pub collection_type: String,
    #[prost(string, tag = 7)]
    pub string: String,
    #[prost(string, repeated, tag = 8)]
    pub array: Vec<String>,
    #[prost(btree_map = "string, string", tag = 9)]
    pub map: BTreeMap<String, String>,
}

/// A tar whose names and links are not checked.
#[derive(Clone, Default)]
pub struct Tar(pub Vec<u8>);

impl Tar {
    pub fn of(files: &[(&str, &str)]) -> Self {
        files
            .iter()
            .fold(Self::default(), |tar, (path, content)| tar.file(path, 0o644, content.as_bytes()))
    }

    pub fn file(self, path: &str, mode: u32, content: &[u8]) -> Self {
        let mut tar = self.header(EntryType::Regular, path, "", mode, content.len() as u64);
        tar.0.extend(content);
        tar.0.resize(tar.0.len().next_multiple_of(512), 0);
        tar
    }

    pub fn link(self, path: &str, target: &str) -> Self {
        self.header(EntryType::Symlink, path, target, 0o777, 0)
    }

    pub fn header(
        mut self,
        kind: EntryType,
        path: &str,
        target: &str,
        mode: u32,
        size: u64,
    ) -> Self {
        let mut header = tar::Header::new_ustar();
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
        header.set_entry_type(kind);
        header.set_mode(mode);
        header.set_size(size);
        header.set_cksum();
        self.0.extend(header.as_bytes());
        self
    }

    /// Ends the tar and compresses it.
    pub fn packed(&self) -> Vec<u8> {
        gzip(&[self.0.as_slice(), &[0; 1024]].concat())
    }

    pub fn upload(&self) -> Upload {
        Upload::packed(self.packed())
    }
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// The messages of one call, in the repo-server's chunks of 1 KiB.
#[derive(Clone)]
pub struct Upload(pub Vec<Part>);

impl Upload {
    /// A repository of `files`, with the app at its root.
    pub fn of(files: &[(&str, &str)]) -> Self {
        Tar::of(files).upload()
    }

    pub fn packed(packed: Vec<u8>) -> Self {
        Self::in_chunks(&packed, 1024)
    }

    pub fn in_chunks(packed: &[u8], size: usize) -> Self {
        let checksum = Sha256::digest(packed).iter().map(|byte| format!("{byte:02x}")).collect();
        let metadata =
            Metadata { app_path: ".".into(), checksum, size: packed.len() as i64, env: Vec::new() };
        let chunks =
            packed.chunks(size).map(|bytes| Chunk { bytes: Bytes::copy_from_slice(bytes) });
        let chunks = chunks.map(|chunk| Part { metadata: None, file: Some(chunk) });
        Self([Part { metadata: Some(metadata), file: None }].into_iter().chain(chunks).collect())
    }

    pub fn app(self, path: &str) -> Self {
        self.edit(|metadata| metadata.app_path = path.into())
    }

    /// An entry of `plugin.env` needs its `ARGOCD_ENV_` prefix here.
    pub fn env(self, name: &str, value: &str) -> Self {
        self.edit(|metadata| metadata.env.push(Variable { name: name.into(), value: value.into() }))
    }

    pub fn edit(mut self, edit: impl FnOnce(&mut Metadata)) -> Self {
        edit(self.0[0].metadata.as_mut().unwrap());
        self
    }
}

/// Makes each call on a new connection, as the repo-server does.
#[derive(Clone)]
pub struct Client {
    address: String,
    deadline: Duration,
    gives_up_after: Duration,
    gives_up_on: Arc<Notify>,
    stalls: bool,
}

impl Client {
    pub fn new(socket: PathBuf) -> Self {
        Self::at(format!("unix://{}", socket.display()))
    }

    pub fn at(address: String) -> Self {
        Self {
            address,
            deadline: super::PATIENCE,
            gives_up_after: Duration::MAX,
            gives_up_on: Arc::default(),
            stalls: false,
        }
    }

    /// Tells the server of a deadline, and fails if no answer comes before it.
    pub fn deadline(self, deadline: Duration) -> Self {
        Self { deadline, ..self }
    }

    /// Hangs up without warning.
    pub fn giving_up_after(self, gives_up_after: Duration) -> Self {
        Self { gives_up_after, ..self }
    }

    /// Sends its messages, and then never ends the request.
    pub fn stalling(self) -> Self {
        Self { stalls: true, ..self }
    }

    /// Hangs up when notified.
    pub fn giving_up_on(self, gives_up_on: Arc<Notify>) -> Self {
        Self { gives_up_on, ..self }
    }

    /// Whether discovery is configured, and whether the plugin wants Git credentials.
    pub fn check(&self) -> Result<(bool, bool), Status> {
        let flags: Flags = self.plugin_call("CheckPluginConfiguration", vec![Part::default()])?;
        Ok((flags.first, flags.second))
    }

    /// Whether the app is supported, and whether discovery is enabled.
    pub fn matches(&self, upload: &Upload) -> Result<(bool, bool), Status> {
        let flags: Flags = self.plugin_call("MatchRepository", upload.0.clone())?;
        Ok((flags.first, flags.second))
    }

    pub fn generate(&self, upload: &Upload) -> Result<Vec<Value>, Status> {
        Ok(parsed(&self.generate_text(upload)?))
    }

    pub fn generate_text(&self, upload: &Upload) -> Result<Vec<String>, Status> {
        Ok(self.plugin_call::<Manifests>("GenerateManifest", upload.0.clone())?.manifests)
    }

    /// The `metadata.name` of each manifest.
    #[track_caller]
    pub fn names(&self, upload: &Upload) -> Vec<String> {
        let manifests = self.generate(upload).unwrap();
        manifests.iter().map(|it| it["metadata"]["name"].as_str().unwrap().to_owned()).collect()
    }

    pub fn parameters(&self, upload: &Upload) -> Result<Vec<Parameter>, Status> {
        Ok(self
            .plugin_call::<Parameters>("GetParametersAnnouncement", upload.0.clone())?
            .parameters)
    }

    fn plugin_call<R: Message + Default + 'static>(
        &self,
        method: &str,
        parts: Vec<Part>,
    ) -> Result<R, Status> {
        self.call(&format!("/plugin.ConfigManagementPluginService/{method}"), parts)
    }

    pub fn call<M: Message + 'static, R: Message + Default + 'static>(
        &self,
        path: &str,
        messages: Vec<M>,
    ) -> Result<R, Status> {
        let call = async {
            let channel = Endpoint::from_shared(self.address.clone()).unwrap().connect().await;
            let channel = channel.map_err(|error| Status::unavailable(format!("{error:?}")))?;
            let mut grpc = tonic::client::Grpc::new(channel).max_decoding_message_size(usize::MAX);
            grpc.ready().await.map_err(|error| Status::unavailable(format!("{error:?}")))?;
            let mut request = tonic::Request::new(
                tokio_stream::iter(messages)
                    .chain(tokio_stream::pending().take(self.stalls.into())),
            );
            request.set_timeout(self.deadline);
            let codec = tonic_prost::ProstCodec::default();
            Ok(grpc.client_streaming(request, path.parse().unwrap(), codec).await?.into_inner())
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async {
            let notified = tokio::time::timeout(self.gives_up_after, self.gives_up_on.notified());
            tokio::select! {
                result = call => result,
                _ = notified => Err(Status::cancelled("the test hung up")),
            }
        })
    }
}

pub fn parsed(manifests: &[String]) -> Vec<Value> {
    manifests.iter().map(|manifest| serde_json::from_str(manifest).unwrap()).collect()
}
