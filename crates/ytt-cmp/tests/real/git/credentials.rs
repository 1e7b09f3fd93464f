//! Who may fetch, and with what.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::servers::{Certificates, HttpServer, SshServer, listen};
use super::*;
use crate::support::write;

fn with_secrets(secrets: &TempDir) -> Sidecar {
    fetching(&[], &["--git-credentials", secrets.path().to_str().unwrap()])
}

/// A proxy to `origin` only, and how often it was used. `handshake` reads the client's request.
fn proxy(
    origin: &str,
    handshake: fn(&mut TcpStream) -> io::Result<()>,
) -> (String, Arc<AtomicUsize>) {
    let target = origin.rsplit(['/', '@']).next().unwrap().to_owned();
    let uses = Arc::new(AtomicUsize::new(0));
    let counter = uses.clone();
    let address = listen(move |mut client| {
        handshake(&mut client)?;
        counter.fetch_add(1, Ordering::SeqCst);
        let server = TcpStream::connect(&target)?;
        let relay = |mut from: &TcpStream, mut to: &TcpStream| {
            let _ = io::copy(&mut from, &mut to);
            to.shutdown(std::net::Shutdown::Write)
        };
        std::thread::scope(|scope| {
            scope.spawn(|| relay(&client, &server));
            relay(&server, &client)
        })
    });
    (address, uses)
}

#[test]
fn a_project_gets_nothing_that_its_own_credentials_cannot_fetch() {
    let (server, repository) = (HttpServer::plain(), app_repository("a"));
    server.require(&basic("retail", "right"));
    let url = server.url(&repository);
    let secrets = secrets(&[
        &[
            ("url", &format!("{url}.git\n")),
            ("project", "retail\n"),
            ("username", "retail\r\n"),
            ("password", "right\n"),
        ],
        &[
            ("url", &server.origin),
            ("project", "other"),
            ("username", "other"),
            ("password", "hunter2"),
        ],
        &[("url", &url), ("type", "helm"), ("username", "retail"), ("password", "right")],
    ]);
    let sidecar = with_secrets(&secrets);
    let upload = stub(&url, &repository.head());
    let of = |project| {
        upload.clone().env("ARGOCD_APP_PROJECT_NAME", project).env("ARGOCD_APP_NAME", project)
    };
    assert_renders(&sidecar, &of("retail"), "a");
    assert_fails(&sidecar, &of("other"), &["Authentication failed"]);
    assert_fails(&sidecar, &of("third"), &["no credentials", "--git-credentials"]);
    // Argo CD before 3.0 sends no project.
    let without_project = |app| upload.clone().env("ARGOCD_APP_NAME", app);
    assert_fails(&sidecar, &without_project("unknown"), &["no credentials"]);
    // No version sends one when it asks for parameters.
    assert!(sidecar.client("ytt").parameters(&without_project("retail")).is_ok());
    assert!(sidecar.client("ytt").parameters(&without_project("third")).is_err());
    assert!(!sidecar.server.log().contains("hunter2"));

    write(&secrets.path().join("1/username"), "retail");
    write(&secrets.path().join("1/password"), "right");
    assert_renders(&sidecar, &of("other"), "a");
}

#[test]
fn repo_creds_may_end_within_a_name_and_another_repositorys_secret_hides_none() {
    let (server, repository) = (HttpServer::plain(), app_repository("a"));
    let url = server.url(&repository);
    let secrets = secrets(&[
        &[("url", &url[..url.len() - 2]), ("username", "a"), ("password", "part of the name")],
        &[("url", &server.origin), ("username", "a"), ("password", "whole host")],
    ]);
    for password in ["part of the name", "whole host"] {
        server.require(&basic("a", password));
        assert_renders(&with_secrets(&secrets), &stub(&url, &repository.head()), "a");
    }
}

#[test]
fn a_login_that_only_the_repo_server_can_use_takes_no_password_from_repo_creds() {
    let (server, repository) = (HttpServer::plain(), app_repository("a"));
    server.require(&basic("a", "for others"));
    let url = server.url(&repository);
    let parent = url.rsplit_once('/').unwrap().0;
    for (own_url, key, value) in [
        (&*url, "githubAppPrivateKey", "key"),
        (&url, "useAzureWorkloadIdentity", "true"),
        (&url, "azureServicePrincipalClientSecret", "secret"),
        (parent, "githubAppPrivateKey", "key"),
        (parent, "gcpServiceAccountKey", "key"),
    ] {
        let secrets = secrets(&[
            &[("url", own_url), (key, value)],
            &[("url", &server.origin), ("username", "a"), ("password", "for others")],
        ]);
        let (sidecar, upload) = (with_secrets(&secrets), stub(&url, &repository.head()));
        let silent = secrets.path().join("no.sock");
        let asking = upload
            .clone()
            .env("ARGOCD_GIT_ASKPASS_NONCE", "1")
            .env("ARGOCD_ASK_PASS_SOCK", silent.to_str().unwrap());
        assert_fails(&sidecar, &asking, &["could not read Username", "no.sock did not answer"]);
        let header = format!("Authorization: {}", basic("a", "for others"));
        assert_renders(&sidecar, &upload.env("ARGOCD_GIT_AUTH_HEADER", &header), "a");
    }
}

#[test]
fn a_project_that_cannot_be_read_is_not_every_project() {
    let (server, repository) = (HttpServer::plain(), app_repository("a"));
    let url = server.url(&repository);
    let secrets = secrets(&[&[("url", &url), ("password", "right")]]);
    fs::write(secrets.path().join("0/project"), b"\xff").unwrap();
    assert_fails(
        &with_secrets(&secrets),
        &stub(&url, &repository.head()),
        &["cannot read", "0/project"],
    );
}

#[test]
fn https_works_with_each_kind_of_secret() {
    let (certificates, repository) = (Certificates::new(), app_repository("a"));
    let [authority, certificate, key] =
        ["ca.crt", "client.crt", "client.key"].map(|it| certificates.text(it));
    let authority = ("ca.crt", authority.as_str());
    for (authorization, secret, error) in [
        (
            Some("Bearer token".into()),
            vec![authority, ("bearerToken", "token")],
            "could not read Username",
        ),
        (
            Some(basic("x-access-token", "token")),
            vec![authority, ("password", "token")],
            "could not read Username",
        ),
        (
            Some(basic("a", "b")),
            vec![authority, ("username", "a"), ("forceHttpBasicAuth", "true"), ("password", "b")],
            "Authentication failed",
        ),
        (
            None,
            vec![authority, ("tlsClientCertKey", &key), ("tlsClientCertData", &certificate)],
            "unable to access",
        ),
        (
            None,
            vec![
                ("tlsClientCertKey", &key),
                ("tlsClientCertData", &certificate),
                ("insecure", "true"),
            ],
            "certificate",
        ),
    ] {
        let server = HttpServer::with_tls(&certificates, authorization.is_none());
        authorization.inspect(|it| server.require(it));
        // The repository's own Secret has no login, so that of the repo-creds applies.
        let (url, template) =
            (server.url(&repository), [&secret[..], &[("url", &server.origin)]].concat());
        let secrets = secrets(&[&template]);
        let (sidecar, upload) = (with_secrets(&secrets), stub(&url, &repository.head()));
        if secret.contains(&authority) {
            write(&secrets.path().join("own/url"), &url);
        }
        assert_renders(&sidecar, &upload, "a");
        fs::remove_file(secrets.path().join("0").join(secret.last().unwrap().0)).unwrap();
        let _ = fs::remove_dir_all(secrets.path().join("own"));
        assert_fails(&sidecar, &upload, &[error]);
    }
}

#[test]
fn an_http_proxy_and_the_sidecars_own_authorities_are_used() {
    let (certificates, repository) = (Certificates::new(), app_repository("a"));
    let server = HttpServer::with_tls(&certificates, false);
    let (proxy, uses) = proxy(&server.origin, |client| {
        BufReader::new(&*client).lines().map_while(Result::ok).find(String::is_empty);
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")
    });
    let secrets = secrets(&[&[("url", &server.origin), ("proxy", &format!("http://{proxy}"))]]);
    let authorities = files(&[("0.crt", &certificates.text("ca.crt"))]);
    let sidecar = Sidecar::with(&[], |serve| {
        serve.args(["--fetch-repositories", "--git-credentials"]).arg(secrets.path().join("0"));
        serve.env("SSL_CERT_DIR", authorities.path());
    });
    assert_renders(&sidecar, &stub(&server.url(&repository), &repository.head()), "a");
    assert!(uses.load(Ordering::SeqCst) > 0);
}

#[test]
fn ssh_checks_the_host_and_can_use_a_socks_proxy() {
    let (server, repository) = (SshServer::start(), app_repository("a"));
    let url = server.url(&repository);
    let (proxy, uses) =
        proxy(url.strip_suffix(repository.path().to_str().unwrap()).unwrap(), |client| {
            let mut greeting = [0; 2];
            client.read_exact(&mut greeting)?;
            client.read_exact(&mut vec![0; greeting[1].into()])?;
            client.write_all(&[5, 0])?;
            let mut request = [0; 5];
            client.read_exact(&mut request)?;
            // The rest of a host name or of an IPv4 address, and the port.
            client.read_exact(&mut vec![
                0;
                if request[3] == 3 {
                    usize::from(request[4]) + 2
                } else {
                    5
                }
            ])?;
            client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])
        });
    let key = server.key().replace('\n', "\r\n");
    let secrets = secrets(&[&[
        ("url", url.strip_prefix("ssh://").unwrap().split(':').next().unwrap()),
        ("sshPrivateKey", key.trim_end()),
        ("proxy", &format!("socks5://{proxy}")),
    ]]);
    let (sidecar, upload) = (with_secrets(&secrets), stub(&url, &repository.head()));
    assert_fails(&sidecar, &upload, &["Host key verification failed", "argocd-ssh-known-hosts-cm"]);
    write(&secrets.path().join("0/insecure"), "true");
    assert_renders(&sidecar, &upload, "a");
    assert!(uses.load(Ordering::SeqCst) > 0);
}

#[test]
fn a_password_reaches_no_other_host_and_no_message() {
    let (own, other) = (HttpServer::plain(), HttpServer::plain());
    own.require(&basic("reader", "hunter2"));
    other.require(&basic("reader", "hunter2"));
    let (repository, library) = (app_repository("a"), app_repository("b"));
    add_submodule(&repository, &library, "library", &other.url(&library));
    let secrets =
        secrets(&[&[("url", &own.origin), ("username", "reader"), ("password", "hunter2")]]);
    let sidecar = with_secrets(&secrets);
    assert_fails(
        &sidecar,
        &stub(&own.url(&repository), &repository.head()),
        &["the submodule library"],
    );
    assert_eq!(other.state.lock().unwrap().seen, [""; 0]);

    for login in ["hunter2@", "someone:hunter2@"] {
        let url = other.url(&library).replace("//", &format!("//{login}"));
        let message = assert_fails(&sidecar, &stub(&url, &library.head()), &[&other.url(&library)]);
        assert!(
            !message.contains("hunter2") && !sidecar.server.log().contains("hunter2"),
            "{message}"
        );
    }
}
