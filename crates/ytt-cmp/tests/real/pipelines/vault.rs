//! A real Vault in development mode, with a private CA.

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::output;
use super::web::{Reply, Web, reply};
use crate::support::client::Upload;
use crate::support::sidecar::{Server, Sidecar};
use crate::support::{assert_contains, cases, files, write};

const ROOT_TOKEN: &str = "root-token";
const PASSWORD: &str = "correct: horse & \"battery\"";

pub struct Vault {
    _server: Server,
    pub address: String,
    directory: TempDir,
}

impl Vault {
    pub fn start() -> Self {
        let directory = files(&[("tls/.keep", "")]);
        // Vault also listens on the next port.
        let free_pair = |_| {
            let first = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
            TcpListener::bind((first.ip(), first.port().checked_add(1)?)).ok().map(|_| first)
        };
        let host = (0..100).find_map(free_pair).unwrap();
        let mut command = Command::new("vault");
        command.args(["server", "-dev-tls", "-dev-no-store-token", "-dev-tls-cert-dir=tls"]);
        command.args([
            format!("-dev-listen-address={host}"),
            format!("-dev-root-token-id={ROOT_TOKEN}"),
        ]);
        command.current_dir(&directory).env("HOME", directory.path());
        let mut server = Server::start(&mut command, directory.path().join("log"));
        server.wait_until("Vault is ready", |server| server.log().contains("Root Token:"));
        Self { _server: server, address: format!("https://{host}"), directory }
    }

    /// `vault-ca.pem`, or the certificate and the key that it made for 127.0.0.1.
    pub fn file(&self, name: &str) -> PathBuf {
        self.directory.path().join("tls").join(name)
    }

    /// Gives `command` what Vault's own command line needs, or a sidecar.
    pub fn as_root<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        command.env("VAULT_ADDR", &self.address).env("VAULT_TOKEN", ROOT_TOKEN);
        command.env("YTT_CMP_VAULT_PATHS", "*=*");
        command.env("VAULT_CACERT", self.file("vault-ca.pem")).env("HOME", self.directory.path())
    }

    pub fn run(&self, arguments: &str) -> String {
        output(self.as_root(&mut Command::new("vault")).args(arguments.split(' ')))
    }

    pub fn write(&self, path: &str, body: Value) {
        let file = self.directory.path().join("body.json");
        write(&file, &body.to_string());
        self.run(&format!("write {path} @{}", file.display()));
    }

    /// Starts an audit log. The function counts the requests to a path since then.
    pub fn audit(&self) -> impl Fn(&str) -> usize + use<> {
        let audit = self.directory.path().join("audit");
        self.run(&format!("audit enable file file_path={}", audit.display()));
        move |path| {
            let log = std::fs::read_to_string(&audit).unwrap();
            let entries = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
            entries.filter(|it| it["type"] == "request" && it["request"]["path"] == path).count()
        }
    }

    /// Adds the tests' secrets and an AppRole that can read them. Returns its two ids.
    pub fn fill(&self) -> [String; 2] {
        self.write(
            "sys/policy/reader",
            json!({"policy": r#"path "*" { capabilities = ["read"] }"#}),
        );
        self.run("auth enable approle");
        self.run("write auth/approle/role/sidecar token_policies=reader");
        for path in ["shop", "east/shop", "west/shop"] {
            let password = format!("{PASSWORD} {}", &path[..1]);
            let data = json!({"host": "vault.example.com", "password": password});
            self.write(&format!("secret/data/{path}"), json!({"data": data}));
        }
        let secret_id =
            self.run("write -force -field=secret_id auth/approle/role/sidecar/secret-id");
        [self.run("read -field=role_id auth/approle/role/sidecar/role-id"), secret_id]
    }

    /// Fills Vault, and has a sidecar log in with AppRole.
    pub fn configure(&self, sidecar: &mut Command) {
        let [role_id, secret_id] = self.fill();
        sidecar.env("VAULT_ADDR", &self.address).env("VAULT_CACERT", self.file("vault-ca.pem"));
        sidecar
            .env("YTT_CMP_VAULT_PATHS", "*=*")
            .env("AVP_AUTH_TYPE", "approle")
            .env("AVP_ROLE_ID", role_id)
            .env("AVP_SECRET_ID", secret_id);
    }
}

#[test]
fn placeholders_and_logins() {
    let vault = Vault::start();
    let [role_id, secret_id] = vault.fill();
    vault.write("secret/data/app", json!({"data": {"user": "ada"}}));
    let data = json!({"user": "grace", "port": 5432, "digit": "2", "latin": "Y2Fm6Q==", "quoted": "a\"b c", "json": r#"{"a": "x", "b": [1, 2]}"#, "yaml": "a: 1\nb: 2"});
    vault.write("secret/data/app", json!({"data": data}));
    vault.run("secrets enable -path=old -version=1 kv");
    vault.run("write old/app user=edsger");
    let numbers = r#"{"rate": 2.50, "account": 123456789012345678901234, "plan": {"rate": 1.0}}"#;
    vault.write("old/numbers", serde_json::from_str(numbers).unwrap());
    let lookalikes = json!({"name": "app", "bare": "<plum-tree>", "path": "<path:a#b>"});
    vault.write("secret/data/app/more", json!({"data": lookalikes}));
    vault.run("auth enable userpass");
    vault.write(
        "auth/userpass/users/sidecar",
        json!({"password": "open sesame", "token_policies": "reader"}),
    );

    // Vault asks Kubernetes whose token it was given.
    let kubernetes = Web::start(None, |_, _| {
        let user = json!({"username": "system:serviceaccount:argocd:repo-server", "uid": "1"});
        let body = json!({"status": {"authenticated": true, "user": user}}).to_string();
        Reply { headers: "Content-Type: application/json\r\n".into(), ..reply(201, body) }
    });
    let claims = json!({"kubernetes.io": {"namespace": "argocd", "serviceaccount": {"name": "repo-server", "uid": "1"}}});
    let jwt = [json!({"alg": "RS256"}), claims, json!("signature")]
        .map(|it| URL_SAFE_NO_PAD.encode(it.to_string()));
    vault.run("auth enable kubernetes");
    vault.run(&format!(
        "write auth/kubernetes/config kubernetes_host={} disable_local_ca_jwt=true",
        kubernetes.url()
    ));
    vault.run("write auth/kubernetes/role/sidecar token_policies=reader bound_service_account_names=repo-server bound_service_account_namespaces=argocd");

    cases::run(
        "vault.txt",
        &[
            ("{ADDRESS}", &vault.address),
            ("{CA}", vault.file("vault-ca.pem").to_str().unwrap()),
            ("{ROLE_ID}", &role_id),
            ("{SECRET_ID}", &secret_id),
            ("{ROOT_TOKEN}", ROOT_TOKEN),
            ("{JWT}", &jwt.join(".")),
        ],
    );
}

pub fn two_placeholders() -> Upload {
    let object = "{apiVersion: v1, kind: Test, a: '<path:secret/data/shop#host>', b: '<path:secret/data/shop#password>'}";
    Upload::of(&[("a.yml", object), ("ytt-cmp.yaml", "steps: [ytt, vault]")])
}

#[test]
fn one_read_for_each_render_and_one_login_for_each_token() {
    let vault = Vault::start();
    let sidecar = Sidecar::with(&[], |command| {
        vault.configure(command.args(["--workers", "1", "--log-level", "debug"]))
    });
    let requests = vault.audit();
    let render = || {
        assert_eq!(
            sidecar.client("ytt").generate(&two_placeholders()).unwrap()[0]["a"],
            "vault.example.com"
        )
    };
    render();
    render();
    assert_eq!([requests("auth/approle/login"), requests("secret/data/shop")], [1, 2]);

    vault.run("lease revoke -sync -prefix auth/approle");
    render();
    assert_eq!(requests("auth/approle/login"), 2);
    assert!(!sidecar.server.log().contains("horse"));
}

#[test]
fn a_proxys_page_is_not_an_answer_about_a_secret() {
    for (status, expected) in [(200, "is not a secret"), (404, "Vault answered 404")] {
        let web = Web::start(None, move |_, _| reply(status, "<html>Back soon</html>"));
        let sidecar = Sidecar::with(&[], |command| {
            command.env("VAULT_ADDR", web.url()).env("VAULT_TOKEN", "t").arg("--vault-paths=*=*");
        });
        let error = sidecar.client("ytt").generate(&two_placeholders()).unwrap_err();
        assert_contains(error.message(), &["cannot read secret/data/shop", expected]);
    }
}

/// Only Vault Enterprise has namespaces, and a healthy Vault has no faults, so this one is a stand-in.
#[test]
fn a_fault_is_retried_and_the_namespace_is_sent() {
    let calls = AtomicUsize::new(0);
    let web = Web::start(None, move |_, _| match calls.fetch_add(1, Ordering::SeqCst) {
        0 => reply(503, ""),
        _ => reply(200, json!({"data": {"data": {"host": "a", "password": "b"}}}).to_string()),
    });
    let sidecar = Sidecar::with(&[], |command| {
        command.env("VAULT_ADDR", web.url()).env("VAULT_TOKEN", "t").env("VAULT_NAMESPACE", "team");
        command.env("AVP_PATH_VALIDATION", "^secret/");
    });
    assert_eq!(sidecar.client("ytt").generate(&two_placeholders()).unwrap()[0]["b"], "b");
    assert_eq!(web.count("x-vault-namespace: team\r\n"), 2);
}
