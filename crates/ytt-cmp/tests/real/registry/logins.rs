//! Who gets in, and who gets to see a password.

use std::fs;

use serde_json::json;

use super::servers::{PASSWORD, Storage};
use super::{ImageApp, steps};
use crate::pipelines::web::{Reply, Web, reply};
use crate::support::client::Upload;
use crate::support::sidecar::Sidecar;
use crate::support::{assert_contains, config_map, files, write};

/// With the same artifact as `private/shop:1` and `public/shop:1`. Also gives its digest.
fn filled() -> (Storage, String) {
    let storage = Storage::new();
    let push = |name| storage.push(name, "a.yml", &[("a.yml", &config_map("a"))]);
    push("public/shop:1");
    let digest = push("private/shop:1");
    (storage, digest)
}

fn as_user(host: &str, name: &str, [username, password]: [&str; 2]) -> ImageApp {
    let keys = [("type", "oci"), ("url", host), ("username", username), ("password", password)];
    ImageApp::new(&format!("{host}/{name}")).with_secret(&keys)
}

#[test]
fn basic_and_token_logins() {
    let (storage, _) = filled();
    let (tokens, _token_server) = storage.token_auth();
    let registries =
        [storage.basic_auth(), tokens].map(|auth| storage.serve(json!({"auth": auth})));
    for registry in &registries {
        let rendered = |login| as_user(&registry.host, "private/shop:1", login).lock_and_render();
        assert_eq!(rendered(["alice", PASSWORD]).unwrap(), "a");
        assert_contains(&rendered(["alice", "wrong"]).unwrap_err(), &["refuses the login"]);
        assert_contains(&rendered(["bob", PASSWORD]).unwrap_err(), &["refuses the login"]);
        assert_contains(&rendered(["", ""]).unwrap_err(), &["wants a login"]);
    }
    let anonymous = ImageApp::new(&format!("{}/public/shop:1", registries[1].host));
    assert_eq!(anonymous.lock_and_render().unwrap(), "a");
}

#[test]
fn tls_with_a_private_authority_and_a_client_certificate() {
    let (storage, _) = filled();
    let [certificate, key] = storage.certificate();
    let http = json!({"tls": {"certificate": certificate, "key": key, "clientcas": [certificate]}});
    let registry = storage.serve(json!({"auth": storage.basic_auth(), "http": http}));
    let app = as_user(&registry.host, "private/shop:1", ["alice", PASSWORD]);
    assert_contains(&app.lock_and_render().unwrap_err(), &["certificate"]);
    let [certificate, key] = [certificate, key].map(|file| fs::read_to_string(file).unwrap());
    let app = app.with_secret(&[("ca.crt", &certificate)]);
    app.lock_and_render().unwrap_err();
    let app = app.with_secret(&[("tlsClientCertData", &certificate), ("tlsClientCertKey", &key)]);
    assert_eq!(app.lock_and_render().unwrap(), "a");
}

#[test]
fn a_blob_store_gets_no_credentials() {
    let (storage, _) = filled();
    let (tokens, _token_server) = storage.token_auth();
    for auth in [storage.basic_auth(), tokens] {
        let (middleware, store) = storage.blob_store(|_| None);
        let registry = storage.serve(json!({"auth": auth, "middleware": middleware}));
        let app = as_user(&registry.host, "private/shop:1", ["alice", PASSWORD]);
        app.run(&format!("lock --allow-fetch {}", registry.host)).unwrap();
        assert_eq!(app.names().unwrap(), "a");
        assert_eq!([store.count("/blobs/"), store.count("uthorization")], [1, 0]);
    }

    // Nor does a token server that the store names.
    let realm = Web::start(None, |_, _| reply(200, r#"{"token": "a"}"#));
    let headers = format!("WWW-Authenticate: Bearer realm=\"{}\"\r\n", realm.url());
    let (middleware, _store) =
        storage.blob_store(move |_| Some(Reply { headers: headers.clone(), ..reply(401, "") }));
    let registry = storage.serve(json!({"auth": storage.basic_auth(), "middleware": middleware}));
    as_user(&registry.host, "private/shop:1", ["alice", PASSWORD]).run("lock").unwrap_err();
    assert_eq!(realm.count("GET"), 0);
}

#[test]
fn a_manifests_redirect_stays_within_the_allowed_places() {
    let (storage, _) = filled();
    let target = storage.open.host.clone();
    let front = Web::start(None, move |path, _| Reply {
        headers: format!("Location: http://{target}{path}\r\n"),
        ..reply(307, "")
    });
    let app = ImageApp::new(&format!("{}/public/shop:1", front.host));
    let lock = |place| {
        app.run(&format!("lock --allow-fetch {},{}/{place}", front.host, storage.open.host))
    };
    assert_contains(&lock("private").unwrap_err(), &["not an allowed place"]);
    lock("public").unwrap();
}

#[test]
fn a_project_gets_nothing_that_only_another_could_fetch() {
    let (storage, digest) = filled();
    let (auth, _token_server) = storage.token_auth();
    let registry = storage.serve(json!({"auth": auth}));
    let secrets = files(&[]);
    for (project, username) in [("retail", "alice"), ("other", "bob")] {
        let keys = [("url", &*registry.host), ("project", project), ("username", username)];
        for (key, value) in keys.into_iter().chain([("password", PASSWORD)]) {
            write(&secrets.path().join(project).join(key), value);
        }
    }
    let sidecar = Sidecar::with(&[], |command| {
        command.args(["--allow-fetch", &registry.host, "--helm-credentials"]).arg(secrets.path());
    });
    let steps = steps(&format!("{}/private/shop@{digest}", registry.host));
    let generate = |project| {
        let upload =
            Upload::of(&[("ytt-cmp.yaml", &steps)]).env("ARGOCD_APP_PROJECT_NAME", project);
        sidecar.client("ytt").generate(&upload).map_err(|status| status.message().to_owned())
    };
    assert_eq!(generate("retail").unwrap().len(), 1);
    assert_contains(&generate("other").unwrap_err(), &["refuses the login"]);
    assert_contains(&generate("third").unwrap_err(), &["wants a login"]);
    assert!(!sidecar.server.log().contains(PASSWORD));

    drop(registry);
    assert_eq!(generate("retail").unwrap().len(), 1);
    generate("other").unwrap_err();
}
