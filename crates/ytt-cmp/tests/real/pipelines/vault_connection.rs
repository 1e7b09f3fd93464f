//! How Vault is reached: certificates, proxies, standbys and logins.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::mpsc;

use serde_json::{Value, json};

use super::vault::{Vault, two_placeholders};
use super::web::{Reply, Web, reply};
use crate::support::sidecar::Sidecar;
use crate::support::{assert_contains, wait_until, write};

/// The secret's `host`, or the error.
fn render(configure: impl FnOnce(&mut Command)) -> String {
    match Sidecar::with(&[], configure).client("ytt").generate(&two_placeholders()) {
        Ok(objects) => objects[0]["a"].as_str().unwrap().to_owned(),
        Err(status) => status.message().to_owned(),
    }
}

/// Has Vault's PKI engine make a certificate. Returns its file and its key's.
fn certificate(vault: &Vault, name: &str, request: &str) -> [std::path::PathBuf; 2] {
    let answer = vault.run(&format!("write -format=json {request} common_name={name} key_type=ec"));
    let answer: Value = serde_json::from_str(&answer).unwrap();
    ["certificate", "private_key"].map(|part| {
        let file = vault.file(&format!("{name}-{part}.pem"));
        write(&file, answer["data"][part].as_str().unwrap());
        file
    })
}

#[test]
fn a_self_signed_certificate_is_trusted_for_its_names_and_dates() {
    let vault = Vault::start();
    vault.run("secrets enable pki");
    let root = |name: &str, options: &str| {
        certificate(&vault, name, &format!("pki/root/generate/exported {options}"))
    };
    let [good, other, named, expired] = [
        root("good", "ip_sans=127.0.0.1"),
        root("other", "ip_sans=127.0.0.1"),
        root("named", "alt_names=vault.test"),
        root("expired", "ip_sans=127.0.0.1 ttl=1s"),
    ];
    let attempt = |served: &[std::path::PathBuf; 2], trusted: &std::path::Path, name: &str| {
        let body = json!({"data": {"data": {"host": "reached", "password": "b"}}}).to_string();
        let web = Web::start(Some([&served[0], &served[1]]), move |_, _| reply(200, &*body));
        render(|command| {
            command.env("VAULT_ADDR", format!("https://{}", web.host)).env("VAULT_TOKEN", "t");
            command.arg("--vault-paths=*=secret");
            command.env("VAULT_CACERT", trusted).env("VAULT_TLS_SERVER_NAME", name);
        })
    };
    assert_eq!(attempt(&good, &good[0], ""), "reached");
    assert_contains(&attempt(&other, &good[0], ""), &["invalid peer certificate"]);
    assert_contains(&attempt(&named, &named[0], ""), &["not valid for name"]);
    assert_eq!(attempt(&named, &named[0], "vault.test"), "reached");
    assert_contains(&attempt(&good, &vault.file("none.pem"), ""), &["no certificate in"]);
    wait_until("it has expired", || attempt(&expired, &expired[0], "").contains("expired"));
}

#[test]
fn a_client_certificate_logs_in() {
    let vault = Vault::start();
    vault.fill();
    vault.run("secrets enable pki");
    let [authority, _] = certificate(&vault, "authority", "pki/root/generate/exported");
    vault.run("write pki/roles/client allow_any_name=true key_type=ec ttl=1h");
    let [certificate, key] = certificate(&vault, "sidecar", "pki/issue/client");
    vault.run("auth enable cert");
    let authority = authority.display();
    vault.run(&format!("write auth/cert/certs/web token_policies=reader certificate=@{authority}"));
    let attempt = |key: &std::path::Path| {
        render(|command| {
            vault.as_root(command).env_remove("VAULT_TOKEN").env("AVP_AUTH_TYPE", "cert");
            command.env("VAULT_CLIENT_CERT", &certificate).env("VAULT_CLIENT_KEY", key);
        })
    };
    assert_eq!(attempt(&key), "vault.example.com");
    assert_contains(&attempt(&vault.file("vault-key.pem")), &["the client certificate"]);
}

#[test]
fn a_standby_redirects_logins_and_reads() {
    let vault = Vault::start();
    let standby = |active: String| {
        let files = [vault.file("vault-cert.pem"), vault.file("vault-key.pem")];
        Web::start(Some([&files[0], &files[1]]), move |path, _| Reply {
            headers: format!("Location: {active}{path}\r\n"),
            ..reply(307, "")
        })
    };
    let web = standby(vault.address.clone());
    let host = render(|command| {
        vault.configure(command);
        command.env("VAULT_ADDR", format!("https://{}", web.host));
    });
    assert_eq!(host, "vault.example.com");
    assert_eq!([web.count("POST /v1/auth/approle/login"), web.count("GET /v1/secret")], [1, 1]);

    let plain = Web::start(None, |_, _| reply(200, ""));
    let web = standby(plain.url());
    let error = render(|command| {
        vault.as_root(command).env("VAULT_ADDR", format!("https://{}", web.host));
    });
    assert_contains(&error, &["which is not an https:// URL"]);
    assert_eq!(plain.count(""), 0);
}

/// A proxy that joins every client to `target`, and reports what each asked for.
fn proxy_to(target: String) -> (String, mpsc::Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, (sender, receiver)) = (listener.local_addr().unwrap(), mpsc::channel());
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let mut head = String::new();
            let mut from_client = BufReader::new(client.try_clone().unwrap());
            while from_client.read_line(&mut head).unwrap() > 2 {}
            _ = sender.send(head);
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            let mut to_server = TcpStream::connect(&target).unwrap();
            let mut from_server = to_server.try_clone().unwrap();
            std::thread::spawn(move || io::copy(&mut from_client, &mut to_server));
            std::thread::spawn(move || io::copy(&mut from_server, &mut client));
        }
    });
    (format!("http://{address}"), receiver)
}

#[test]
fn the_proxy_is_the_one_that_go_would_take() {
    let vault = Vault::start();
    vault.fill();
    let (proxy, asked) = proxy_to(vault.address.replace("https://", ""));
    let unused = Web::start(None, |_, _| reply(502, ""));
    let attempt = |address: &str| {
        render(|command| {
            vault.as_root(command).env("VAULT_ADDR", address).env_remove("no_proxy");
            command.env("VAULT_TLS_SERVER_NAME", "localhost").env("NO_PROXY", "vault.test:1");
            command.env_remove("HTTPS_PROXY").env("https_proxy", &proxy);
            command.env("HTTP_PROXY", unused.url()).env("ALL_PROXY", unused.url());
        })
    };
    assert_eq!(attempt(&vault.address), "vault.example.com");
    assert!(asked.try_recv().is_err());
    assert_eq!(attempt("https://vault.test:8200"), "vault.example.com");
    assert_contains(&asked.try_recv().unwrap(), &["CONNECT vault.test:8200 "]);
    assert_eq!(unused.count(""), 0);
}

#[test]
fn a_denied_path_causes_no_login_for_each_render() {
    let vault = Vault::start();
    let requests = vault.audit();
    let sidecar = Sidecar::with(&[], |command| vault.configure(command.args(["--workers", "1"])));
    let policy = r#"path "other" { capabilities = ["read"] }"#;
    vault.write("sys/policy/reader", json!({"policy": policy}));
    let deny_five = || {
        for _ in 0..5 {
            let error = sidecar.client("ytt").generate(&two_placeholders()).unwrap_err();
            assert_contains(error.message(), &["cannot read secret/data/shop", "403"]);
        }
        requests("auth/approle/login")
    };
    assert_eq!(deny_five(), 1);

    // Such a token may not look itself up, so one login is spent on finding out.
    vault.run("write auth/approle/role/sidecar token_no_default_policy=true");
    vault.run("lease revoke -sync -prefix auth/approle");
    assert_eq!(deny_five(), 3);
    assert_eq!(deny_five(), 3);
}
