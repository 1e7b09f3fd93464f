//! Git servers on loopback: `git http-backend` behind HTTP or HTTPS, and OpenSSH.

use std::collections::HashMap;
use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig, ServerConnection, StreamOwned};
use tempfile::TempDir;

use crate::repo_server::Repository;
use crate::support::files;
use crate::support::sidecar::Server;

/// What an HTTP server does with the next requests.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Behaviour {
    #[default]
    Serve,
    HangUp,
    Refuse,
    /// Sends the first half of a pack, and the rest once the behaviour changes.
    StallInPack,
    /// Lists its refs, and answers a request for a pack with this status.
    FailPack(u16),
    /// Answers everything with 200 and a web page.
    MaintenancePage,
    CutPack,
    /// Sends a pack only for the tips of its refs, and otherwise this reply.
    OnlyTips(&'static str),
    /// Serves a repository's files as they are on disk.
    Dumb,
}

#[derive(Default)]
pub struct HttpState {
    pub behaviour: Behaviour,
    /// The only `Authorization` header that is let in.
    pub authorization: Option<String>,
    pub packs_sent: usize,
    /// Every `Authorization` header that it was sent.
    pub seen: Vec<String>,
}

/// Serves every repository of this machine, by its path.
pub struct HttpServer {
    pub origin: String,
    pub state: Arc<Mutex<HttpState>>,
}

/// A private authority, with a certificate for 127.0.0.1 and one for a client.
pub struct Certificates(TempDir);

pub struct SshServer {
    origin: String,
    /// Has `id`, the key that is let in, and `ssh_known_hosts`.
    pub directory: TempDir,
    _server: Server,
}

fn run_in(directory: &Path, line: &str) -> String {
    let output = Command::new("sh").args(["-ec", line]).current_dir(directory).output().unwrap();
    assert!(output.status.success(), "{line}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Calls `serve` on a new thread for each connection, and returns the address.
pub fn listen(serve: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static) -> String {
    let (listener, serve) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(serve));
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let serve = serve.clone();
            std::thread::spawn(move || serve(socket));
        }
    });
    address
}

impl Certificates {
    pub fn new() -> Self {
        let directory = files(&[]);
        let new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
        run_in(directory.path(), &format!("{new} -subj /CN=authority -keyout ca.key -out ca.crt"));
        for name in ["server", "client"] {
            let leaf = "-addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";
            let signed = format!("-CA ca.crt -CAkey ca.key -keyout {name}.key -out {name}.crt");
            run_in(directory.path(), &format!("{new} -subj /CN={name} {leaf} {signed}"));
        }
        Self(directory)
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    pub fn text(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }
}

impl HttpServer {
    pub fn plain() -> Self {
        let state = Arc::<Mutex<HttpState>>::default();
        let shared = state.clone();
        Self { origin: format!("http://{}", listen(move |it| answer(it, &shared))), state }
    }

    pub fn with_tls(certificates: &Certificates, wants_client_certificate: bool) -> Self {
        let certificate =
            |file| CertificateDer::from_pem_slice(certificates.text(file).as_bytes()).unwrap();
        let key =
            PrivateKeyDer::from_pem_slice(certificates.text("server.key").as_bytes()).unwrap();
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let mut roots = RootCertStore::empty();
        roots.add(certificate("ca.crt")).unwrap();
        let mut clients =
            WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone());
        if !wants_client_certificate {
            clients = clients.allow_unauthenticated();
        }
        let builder =
            ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let builder = builder.unwrap().with_client_cert_verifier(clients.build().unwrap());
        let tls = Arc::new(builder.with_single_cert(vec![certificate("server.crt")], key).unwrap());
        let state = Arc::<Mutex<HttpState>>::default();
        let shared = state.clone();
        let address = listen(move |socket| {
            answer(StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), socket), &shared)
        });
        Self { origin: format!("https://{address}"), state }
    }

    pub fn url(&self, repository: &Repository) -> String {
        format!("{}{}", self.origin, repository.path().display())
    }

    pub fn require(&self, authorization: &str) {
        self.state.lock().unwrap().authorization = Some(authorization.into());
    }

    pub fn behave(&self, behaviour: Behaviour) {
        self.state.lock().unwrap().behaviour = behaviour;
    }

    pub fn packs_sent(&self) -> usize {
        self.state.lock().unwrap().packs_sent
    }
}

fn answer(stream: impl Read + Write, state: &Mutex<HttpState>) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    let head: Vec<_> =
        (&mut stream).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
    let Some((request, headers)) = head.split_first() else { return Ok(()) };
    let headers: HashMap<_, _> = headers
        .iter()
        .flat_map(|it| it.split_once(": "))
        .map(|(name, value)| (name.to_lowercase(), value))
        .collect();
    let header = |name: &str| headers.get(name).copied().unwrap_or_default();
    let mut body = vec![0; header("content-length").parse().unwrap_or(0)];
    stream.read_exact(&mut body)?;
    let behaviour = || state.lock().unwrap().behaviour;
    let is_let_in = {
        let mut state = state.lock().unwrap();
        state.seen.extend(headers.get("authorization").map(|it| it.to_string()));
        state.authorization.as_ref().is_none_or(|it| it == header("authorization"))
    };
    let words: Vec<_> = request.split(' ').collect();
    let (path, query) = words[1].split_once('?').unwrap_or((words[1], ""));
    let asked = String::from_utf8_lossy(&body);
    let wants = || asked.split("want ").skip(1).map(|rest| &rest[..40]);
    let tips = || run_in(Path::new(path).parent().unwrap(), "git for-each-ref");
    let reply = match behaviour() {
        Behaviour::FailPack(status) if wants().count() > 0 => {
            format!("Status: {status}\r\n\r\n").into()
        }
        Behaviour::MaintenancePage => b"Content-Type: text/html\r\n\r\n<p>back soon</p>\n".to_vec(),
        Behaviour::OnlyTips(reply) if wants().any(|id| !tips().contains(id)) => reply.into(),
        Behaviour::Dumb => match fs::read(path) {
            Ok(file) => [&b"Content-Type: text/plain\r\n\r\n"[..], &file].concat(),
            Err(_) => b"Status: 404\r\n\r\n".to_vec(),
        },
        Behaviour::HangUp => return Ok(()),
        Behaviour::Refuse => b"Status: 503\r\n\r\n".to_vec(),
        _ if !is_let_in => b"Status: 401\r\nWWW-Authenticate: Basic realm=\"git\"\r\n\r\n".to_vec(),
        _ => {
            let mut backend = Command::new("git");
            backend.arg("http-backend").envs([
                ("GIT_PROJECT_ROOT", "/"),
                ("GIT_HTTP_EXPORT_ALL", "1"),
                ("GIT_PROTOCOL", header("git-protocol")),
                ("REQUEST_METHOD", words[0]),
                ("PATH_INFO", path),
                ("QUERY_STRING", query),
                ("CONTENT_TYPE", header("content-type")),
                ("HTTP_CONTENT_ENCODING", header("content-encoding")),
            ]);
            let mut backend = backend
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::null())
                .spawn()?;
            backend.stdin.take().unwrap().write_all(&body)?;
            backend.wait_with_output()?.stdout
        }
    };
    let (head, body) =
        reply.split_at(reply.windows(4).position(|it| it == b"\r\n\r\n").unwrap() + 4);
    let head = String::from_utf8_lossy(head);
    let status = head.split_once("Status: ").map_or("200", |(_, rest)| &rest[..3]);
    let is_pack = body[..body.len().min(4096)].windows(4).any(|it| it == b"PACK");
    state.lock().unwrap().packs_sent += usize::from(is_pack);
    let stream = stream.get_mut();
    let start = format!(
        "HTTP/1.1 {status} \r\nConnection: close\r\nContent-Length: {}\r\n{head}",
        body.len()
    );
    let (first_half, second_half) = body.split_at(body.len() / 2);
    stream.write_all(&[start.as_bytes(), first_half].concat())?;
    stream.flush()?;
    if is_pack && behaviour() == Behaviour::CutPack {
        return Ok(());
    }
    while is_pack && behaviour() == Behaviour::StallInPack {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    stream.write_all(second_half)?;
    stream.flush()
}

impl SshServer {
    /// It does not accept `GIT_PROTOCOL`, so Git serves only the commits that refs point to.
    pub fn start() -> Self {
        let directory = files(&[]);
        let (root, path) = (directory.path(), directory.path().display());
        run_in(root, "for key in host id; do ssh-keygen -q -t ed25519 -N '' -f $key; done");
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        run_in(root, &format!("echo \"[127.0.0.1]:{port} $(cat host.pub)\" > ssh_known_hosts"));
        let config = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {path}/host\nAuthorizedKeysFile {path}/id.pub\n\
             PidFile none\nStrictModes no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n\
             DisableForwarding yes\nForceCommand git-shell -c \"$SSH_ORIGINAL_COMMAND\"\n"
        );
        fs::write(root.join("config"), config).unwrap();
        // Only root needs this directory, and only root can make it.
        let _ = fs::create_dir_all("/run/sshd");
        let mut sshd = Command::new("/usr/sbin/sshd");
        let mut server =
            Server::start(sshd.args(["-D", "-e", "-f"]).arg(root.join("config")), root.join("log"));
        server.wait_until("sshd listens", |it| it.log().contains("Server listening"));
        let origin = format!("ssh://{}@127.0.0.1:{port}", run_in(root, "id -un").trim());
        Self { origin, directory, _server: server }
    }

    pub fn url(&self, repository: &Repository) -> String {
        format!("{}{}", self.origin, repository.path().display())
    }

    pub fn key(&self) -> String {
        fs::read_to_string(self.directory.path().join("id")).unwrap()
    }
}
