//! The real registry, filled by oras, with a token server and a blob store to put beside it.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::pipelines::output;
use crate::pipelines::web::{Reply, Web, reply};
use crate::support::sidecar::Server;
use crate::support::{files, write};

pub const PASSWORD: &str = "plum-tree";
const HTPASSWD: &str = "alice:$2y$04$abcdefghijklmnopqrstuuglaSMNlAGYViixeBy9P95ALchxaCmwm\n";
pub const IMAGE_MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";

pub struct RealRegistry {
    /// With the port.
    pub host: String,
    server: Server,
}

/// What several registries serve. Everything is pushed through the first, which is open to all.
pub struct Storage {
    pub open: RealRegistry,
    directory: TempDir,
}

impl RealRegistry {
    /// `settings` are added to its configuration.
    fn start(directory: &Path, mut settings: Value) -> Self {
        let host = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        settings["version"] = "0.1".into();
        settings["http"]["addr"] = host.as_str().into();
        settings["storage"] = json!({"filesystem": {"rootdirectory": directory.join("data")}});
        let config = directory.join(format!("{host}.yml"));
        write(&config, &settings.to_string());
        let mut command = Command::new("docker-registry");
        let mut server =
            Server::start(command.arg("serve").arg(&config), config.with_extension("log"));
        server.wait_until("the registry listens", |_| TcpStream::connect(&host).is_ok());
        Self { host, server }
    }

    /// How many blobs it was asked for.
    pub fn blob_requests(&self) -> usize {
        let is_for_a_blob = |line: &&str| line.contains("\"GET /v2/") && line.contains("/blobs/");
        self.server.log().lines().filter(is_for_a_blob).count()
    }
}

impl Storage {
    pub fn new() -> Self {
        let directory = files(&[("htpasswd", HTPASSWD)]);
        Self { open: RealRegistry::start(directory.path(), json!({})), directory }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// The file that holds a blob or a manifest.
    pub fn file_of(&self, digest: &str) -> PathBuf {
        let hex = digest.trim_start_matches("sha256:");
        self.path(&format!("data/docker/registry/v2/blobs/sha256/{}/{hex}/data", &hex[..2]))
    }

    pub fn serve(&self, settings: Value) -> RealRegistry {
        RealRegistry::start(self.directory.path(), settings)
    }

    /// The `auth` of a registry that lets in alice.
    pub fn basic_auth(&self) -> Value {
        json!({"htpasswd": {"realm": "test", "path": self.path("htpasswd")}})
    }

    /// The `auth` of a registry whose tokens let alice pull anything, and anyone what is below `public`.
    pub fn token_auth(&self) -> (Value, Web) {
        let [certificate, key] = self.certificate();
        let pem = fs::read_to_string(&certificate).unwrap();
        let chain: String = pem.lines().filter(|line| !line.starts_with('-')).collect();
        let web = Web::start(None, move |path, head| {
            let has =
                |user: &str| head.contains(&BASE64_STANDARD.encode(format!("{user}:{PASSWORD}")));
            if head.contains("Basic ") && !has("alice") && !has("bob") {
                return reply(401, "");
            }
            let scope = path.split_once("?service=test&scope=repository%3A").unwrap().1;
            let name = scope.strip_suffix("%3Apull").unwrap().replace("%2F", "/");
            let may_pull = has("alice") || name.starts_with("public/");
            let access = json!({"type": "repository", "name": name, "actions": ["pull"]});
            let access = Vec::from_iter(may_pull.then_some(access));
            let claims = json!({"iss": "test", "aud": "test", "exp": u32::MAX, "access": access});
            let header = json!({"typ": "JWT", "alg": "RS256", "x5c": [chain]});
            reply(200, json!({"token": signed([header, claims], &key)}).to_string())
        });
        let realm = format!("{}/token", web.url());
        let auth = json!({"realm": realm, "service": "test", "issuer": "test", "rootcertbundle": certificate});
        (json!({"token": auth}), web)
    }

    /// The `middleware` of a registry that redirects to a blob store. That asks `before` for each blob,
    /// by its path, and it may answer in the store's stead.
    pub fn blob_store(
        &self,
        before: impl Fn(&str) -> Option<Reply> + Send + Sync + 'static,
    ) -> (Value, Web) {
        let root = self.path("data");
        let stored = move |path: &str| reply(200, fs::read(root.join(&path[1..])).unwrap());
        let web = Web::start(None, move |path, _| before(path).unwrap_or_else(|| stored(path)));
        (json!({"storage": [{"name": "redirect", "options": {"baseurl": web.url()}}]}), web)
    }

    /// A new certificate for 127.0.0.1 that is its own authority, and its key.
    pub fn certificate(&self) -> [PathBuf; 2] {
        let new = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test \
                   -addext subjectAltName=IP:127.0.0.1 -out cert.pem -keyout key.pem";
        output(Command::new("openssl").args(new.split(' ')).current_dir(&self.directory));
        ["cert.pem", "key.pem"].map(|name| self.path(name))
    }

    /// Runs oras among these files. `{}` in `arguments` is the registry.
    fn oras(&self, arguments: &str, directory: &Path) -> Value {
        let mut oras = Command::new("oras");
        oras.current_dir(directory).env("HOME", self.directory.path());
        oras.args(arguments.replace("{}", &self.open.host).split(' ')).arg("--plain-http");
        serde_json::from_str(&output(&mut oras)).unwrap()
    }

    /// `oras push`, of some of `contents`. Gives the digest.
    pub fn push(&self, name: &str, pushed: &str, contents: &[(&str, &str)]) -> String {
        let arguments = format!("push --format json {{}}/{name} {pushed}");
        self.oras(&arguments, files(contents).path())["digest"].as_str().unwrap().to_owned()
    }

    /// Gives its descriptor, as the next two do.
    pub fn push_blob(&self, name: &str, media_type: &str, content: &[u8]) -> Value {
        let repository = name.split(':').next().unwrap();
        self.push_file("blob", repository, media_type, content)
    }

    pub fn push_manifest(&self, name: &str, mut manifest: Value) -> Value {
        manifest["schemaVersion"] = 2.into();
        let media_type = manifest["mediaType"].as_str().unwrap();
        self.push_file("manifest", name, media_type, manifest.to_string().as_bytes())
    }

    /// A container image with these labels. Each layer is a tar file, which may be gzipped.
    pub fn push_image(&self, name: &str, labels: Value, layers: &[Vec<u8>]) -> Value {
        let config = json!({"config": {"Labels": labels}}).to_string();
        let config =
            self.push_blob(name, "application/vnd.oci.image.config.v1+json", config.as_bytes());
        let push = |layer: &Vec<u8>| {
            let suffix = if layer.starts_with(&[0x1f]) { "+gzip" } else { "" };
            self.push_blob(name, &format!("application/vnd.oci.image.layer.v1.tar{suffix}"), layer)
        };
        let layers: Vec<_> = layers.iter().map(push).collect();
        self.push_manifest(
            name,
            json!({"mediaType": IMAGE_MANIFEST, "config": config, "layers": layers}),
        )
    }

    fn push_file(&self, kind: &str, name: &str, media_type: &str, content: &[u8]) -> Value {
        let directory = files(&[]);
        fs::write(directory.path().join("file"), content).unwrap();
        let arguments =
            format!("{kind} push --descriptor --media-type {media_type} {{}}/{name} file");
        self.oras(&arguments, directory.path())
    }
}

/// A JSON Web Token.
fn signed(parts: [Value; 2], key: &Path) -> String {
    let text = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    let directory = files(&[("text", &text)]);
    let mut openssl = Command::new("openssl");
    openssl.current_dir(&directory).args(["dgst", "-sha256", "-out", "signature", "-sign"]);
    output(openssl.arg(key).arg("text"));
    let signature = fs::read(directory.path().join("signature")).unwrap();
    format!("{text}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature))
}
