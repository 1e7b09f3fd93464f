//! The real repo-server in front of two sidecars: one gets whole uploads, and one fetches.

use serde_json::{Value, json};

use super::servers::{Certificates, HttpServer, SshServer};
use super::*;
use crate::repo_server::{RepoServer, STUB_UPLOADS, Source};
use crate::support::definition;

/// Prints every name, mode, link and checksum of the checkout as one manifest.
const LIST_EVERYTHING: &str = r#"cd .. && list=$(find . -name .git -prune -o -printf '%p %y %m %l\n' -type f -exec sha256sum {} + | sort)
printf 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  credentials: "%s"\n  list: |\n' "$ARGOCD_GIT_ASKPASS_NONCE"
printf '%s\n' "$list" | cat -v | sed 's/^/    /'"#;

const READS_FILES: &str = "#@ load('@ytt:data', 'data')\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n\
    data: #@ {name: data.read(name) for name in data.list() if name != 'app.yml'}\n";

/// The library is a submodule, by a relative URL, and has one of its own.
fn repositories() -> [Repository; 3] {
    let [repository, library, nested] = [(); 3].map(|()| awkward_repository());
    let sibling = |it: &Repository| format!("../{}", it.path().file_name().unwrap().display());
    add_submodule(&library, &nested, "nested", &sibling(&nested));
    add_submodule(&repository, &library, "vendor/library", &sibling(&library));
    let app = repository.path().join("app");
    fs::create_dir(&app).unwrap();
    symlink("../vendor/library/nested/data/a.bat", app.join("deep.txt")).unwrap();
    symlink("../data/a.id", app.join("id.txt")).unwrap();
    repository.change(&[
        ("app/app.yml", READS_FILES),
        ("app/schema.yml", "#@data/values-schema\n---\nreplicas: 1\n"),
    ]);
    [repository, library, nested]
}

/// Each plugin's manifests and the app's parameters.
fn results(repo_server: &RepoServer, repository: &Repository, url: &str) -> Vec<Value> {
    let source = |plugin| Source { url: url.into(), ..repository.source("app", plugin) };
    let mut results =
        ["ytt", "lists", ""].map(|it| json!(repo_server.generate(&source(it)).unwrap())).to_vec();
    results.push(json!(format!("{:?}", repo_server.parameters(&source("ytt")))));
    results
}

/// `secret` is what both the repo-server and the sidecar are given.
fn assert_same_results(
    url: impl Fn(&Repository) -> String,
    secret: &[(&str, &str)],
    env: &[(&str, &str)],
) {
    let [repository, _submodules @ ..] = &repositories();
    let url = url(repository);
    let secrets = secrets(&[&[secret, &[("url", url.rsplit_once('/').unwrap().0)]].concat()]);
    let lists =
        json!({"preserveFileMode": true, "generate": {"command": ["sh", "-c", LIST_EVERYTHING]}});
    let plugins = [
        definition("lists", &lists.to_string()),
        definition("found", "{steps: [{ytt: {}}], discover: {find: {glob: '**/deep.txt'}}}"),
    ];
    let uploading = Sidecar::with(&plugins, |_| {});
    let fetching = Sidecar::with(&plugins, |serve| {
        serve
            .args(["--fetch-repositories", "--git-credentials"])
            .arg(secrets.path())
            .envs(env.iter().copied());
    });
    let repo_servers =
        [(&uploading, &[][..]), (&fetching, STUB_UPLOADS)].map(|(sidecar, exclusions)| {
            RepoServer::with(&sidecar.path("sockets"), &[env, exclusions].concat())
                .logging_in(secret)
        });
    for change in ["first", "second"] {
        repository.change(&[("app/note.txt", change)]);
        let [uploaded, fetched] = repo_servers.each_ref().map(|it| results(it, repository, &url));
        assert_eq!(uploaded, fetched);
        assert_eq!(fetched[0][0]["data"]["deep.txt"], "one\r\ntwo\r\n");
        assert_eq!(fetched[2][0]["data"]["note.txt"], change);
        let list = fetched[1][0]["data"]["list"].as_str().unwrap();
        assert_contains(
            list,
            &[
                "./data/run.sh f 755",
                "./vendor/library/nested/data/dangling l 777 nowhere",
                "latin-M-i",
            ],
        );
        assert_contains(fetched[3].as_str().unwrap(), &["values.replicas"]);
    }
    // Three repositories, and one more commit.
    assert_eq!(fetching.metric(FETCHES), 4.0);
    assert!(fetching.logged("render")[0]["archive_bytes"].as_u64().unwrap() < 2000);
}

#[test]
fn over_https_with_a_password_and_a_private_authority() {
    let certificates = Certificates::new();
    let server = HttpServer::with_tls(&certificates, false);
    server.require(&basic("reader", "pa$$ 'word'"));
    let authorities = files(&[("127.0.0.1", &certificates.text("ca.crt"))]);
    assert_same_results(
        |it| server.url(it),
        &[("username", "reader"), ("password", "pa$$ 'word'")],
        &[("ARGOCD_TLS_DATA_PATH", authorities.path().to_str().unwrap())],
    );
}

#[test]
fn over_ssh_with_a_key_and_known_hosts() {
    let server = SshServer::start();
    let known_hosts = ("ARGOCD_SSH_DATA_PATH", server.directory.path().to_str().unwrap());
    assert_same_results(|it| server.url(it), &[("sshPrivateKey", &server.key())], &[known_hosts]);
}

#[test]
fn the_repo_servers_askpass_helper_stands_in_for_a_secret() {
    let (server, repository) = (HttpServer::plain(), app_repository("a"));
    server.require(&basic("x-access-token", "token"));
    let sidecar = fetching(&[], &[]);
    let repo_server = RepoServer::with(&sidecar.path("sockets"), STUB_UPLOADS)
        .logging_in(&[("username", "x-access-token"), ("password", "token")]);
    let source = Source { url: server.url(&repository), ..repository.source("app", "ytt") };
    assert_eq!(repo_server.generate(&source).unwrap()[0]["metadata"]["name"], "a");

    // The call for parameters brings no credentials, and no revision.
    repository.change(&[("app/schema.yml", "#@data/values-schema\n---\nreplicas: 1\n")]);
    assert_eq!(repo_server.parameters(&source)[0].name, "values.replicas");
}

#[test]
fn a_stub_upload_without_the_flag_is_an_error_that_names_it() {
    let sidecar = Sidecar::with(&[definition("empty", "{generate: {command: ['true']}}")], |_| {});
    let repo_server = RepoServer::with(&sidecar.path("sockets"), STUB_UPLOADS);
    let repository = Repository::of(&[("app/app.yml", ""), (".hidden/app.yml", "")]);
    for (path, plugin) in [("app", "ytt"), (".", "empty"), (".hidden", "empty")] {
        let error = repo_server.generate(&repository.source(path, plugin)).unwrap_err();
        assert_contains(error.message(), &["--fetch-repositories", "PLUGIN_TAR_EXCLUSIONS"]);
    }
}

#[test]
fn the_oldest_argo_cd_works_but_names_no_project() {
    let (server, repository) = (HttpServer::plain(), app_repository("a"));
    server.require(&basic("reader", "password"));
    let login = [("username", "reader"), ("password", "password")];
    let secrets = secrets(&[&[&login[..], &[("url", &server.origin)]].concat()]);
    let plugins = [definition("found", "{steps: [{ytt: {}}], discover: {fileName: app.yml}}")];
    let source =
        |plugin| Source { url: server.url(&repository), ..repository.source("app", plugin) };
    let start = |program, sidecar: &Sidecar, settings| {
        let mut repo_server = RepoServer::of_program(program, &sidecar.path("sockets"), settings);
        repo_server.project = "retail".into();
        repo_server.logging_in(&login)
    };
    let uploading = Sidecar::with(&plugins, |_| {});
    let fetching = fetching(&plugins, &["--git-credentials", secrets.path().to_str().unwrap()]);
    for (sidecar, settings) in [(&uploading, &[][..]), (&fetching, STUB_UPLOADS)] {
        let repo_server = start("argocd-oldest", sidecar, settings);
        for plugin in ["ytt", ""] {
            assert_eq!(repo_server.generate(&source(plugin)).unwrap()[0]["metadata"]["name"], "a");
        }
        assert!(repo_server.parameters(&source("ytt")).iter().any(|it| it.name == "ytt-values"));
        assert_eq!(sidecar.logged("render")[0]["project"], "");
    }

    // Discovery gets no askpass login, so it shows whether the project's Secret is used.
    crate::support::write(&secrets.path().join("0/project"), "retail");
    let sidecar =
        super::fetching(&plugins, &["--git-credentials", secrets.path().to_str().unwrap()]);
    assert!(start("argocd-oldest", &sidecar, STUB_UPLOADS).generate(&source("found")).is_err());
    assert_contains(
        &sidecar.server.log(),
        &["no credentials for this repository and the app's project"],
    );
    assert!(start("argocd", &sidecar, STUB_UPLOADS).generate(&source("found")).is_ok());
}
