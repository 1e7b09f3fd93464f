//! Which files a sidecar that fetches renders.

use std::process::Command;

use super::servers::{Behaviour, HttpServer, SshServer};
use super::*;
use crate::cmp_server::StockServer;
use crate::support::{BINARY, definition};

#[test]
fn many_calls_wait_for_one_fetch_and_get_the_commit_that_they_name() {
    let (server, repository, sidecar) =
        (HttpServer::plain(), app_repository("old"), fetching(&[], &[]));
    let old = stub(&server.url(&repository), &repository.head());
    repository.change(&[("app/app.yml", &config_map("new"))]);
    std::thread::scope(|scope| {
        for _ in 0..20 {
            scope.spawn(|| assert_renders(&sidecar, &old, "old"));
        }
    });
    assert_eq!((server.packs_sent(), sidecar.metric("git_fetch_duration_seconds_count")), (1, 1.0));
    assert_renders(&sidecar, &stub(&server.url(&repository), &repository.head()), "new");
    assert_renders(&sidecar, &old, "old");
    assert_eq!(sidecar.metric(FETCHES), 2.0);
}

#[test]
fn after_a_force_push_an_app_gets_its_commit_or_an_error() {
    let (http, ssh) = (HttpServer::plain(), SshServer::start());
    let repository = app_repository("parent");
    let parent = repository.head();
    repository.change(&[("app/app.yml", &config_map("replaced"))]);
    let replaced = repository.head();
    repository.git("reset --hard HEAD~");
    repository.change(&[("app/app.yml", &config_map("tip"))]);
    repository.git("reflog expire --expire=now --all");
    repository.git("gc --prune=now");
    let secrets = secrets(&[&[("url", &ssh.url(&repository)), ("sshPrivateKey", &ssh.key())]]);
    let sidecar = Sidecar::with(&[], |serve| {
        serve.args(["--fetch-repositories", "--git-credentials"]).arg(secrets.path());
        serve.env("ARGOCD_SSH_DATA_PATH", ssh.directory.path());
    });
    for url in [http.url(&repository), ssh.url(&repository)] {
        assert_renders(&sidecar, &stub(&url, &repository.head()), "tip");
        assert_fails(&sidecar, &stub(&url, &replaced), &[&replaced, "force-push"]);
        assert_renders(&sidecar, &stub(&url, &parent), "parent");
    }
    assert_eq!(sidecar.metric(DAMAGED), 0.0);
}

#[test]
fn a_server_that_sends_no_commit_alone_serves_its_history() {
    let error_line =
        "Content-Type: application/x-git-upload-pack-result\r\n\r\n0016ERR want not valid";
    for behaviour in [
        Behaviour::OnlyTips(error_line),
        Behaviour::OnlyTips("Status: 500\r\n\r\n"),
        Behaviour::Dumb,
    ] {
        let (server, sidecar) = (HttpServer::plain(), fetching(&[], &[]));
        let url = |repository| format!("{}/.git", server.url(repository));
        let (repository, library) = (app_repository("first"), app_repository("pinned"));
        add_submodule(&repository, &library, "library", &url(&library));
        library.change(&[("app/app.yml", &config_map("tip"))]);
        library.git("update-server-info");
        server.behave(behaviour);
        for name in ["first", "second"] {
            repository.change(&[("app/app.yml", &config_map(name)), ("file", name)]);
            let old = stub(&url(&repository), &repository.head());
            repository.change(&[("app/app.yml", &config_map("tip"))]);
            repository.git("update-server-info");
            assert_renders(&sidecar, &old, name);
            assert_renders(&sidecar, &old.app("library/app"), "pinned");
        }
        assert_fails(&sidecar, &stub(&url(&repository), &"1".repeat(40)), &["cannot fetch"]);
        assert_eq!(sidecar.metric(DAMAGED), 0.0);
    }
}

#[test]
fn a_copy_is_not_used_for_another_url() {
    let (repository, other, sidecar) =
        (app_repository("a"), app_repository("b"), fetching(&[], &[]));
    assert_renders(&sidecar, &stub(&repository.url(), &repository.head()), "a");
    assert_fails(&sidecar, &stub(&other.url(), &repository.head()), &["does not have this commit"]);
}

#[test]
fn a_request_that_is_no_commit_needs_a_whole_upload() {
    let (repository, sidecar) = (app_repository("fetched"), fetching(&[], &[]));
    let head = repository.head();
    let request = |revision: &str, files: &[(&str, &str)]| {
        let upload = Upload::of(&[files, &[(".git/HEAD", &head)]].concat()).app("app");
        upload
            .env("ARGOCD_APP_SOURCE_REPO_URL", &repository.url())
            .env("ARGOCD_APP_REVISION", revision)
    };
    for revision in ["streamed", "1.2.3", &format!("sha256:{}", "a".repeat(64))] {
        assert_renders(
            &sidecar,
            &request(revision, &[("app/app.yml", &config_map("local"))]),
            "local",
        );
        assert_fails(&sidecar, &request(revision, &[]), &["not for a Git commit", "--local"]);
    }
    assert_renders(&sidecar, &request(&head[..7], &[]), "fetched");

    // With --plugin-use-manifest-generate-paths, the upload's root is not the repository's.
    let below_the_root =
        stub(&repository.url(), &head).app(".").env("ARGOCD_APP_SOURCE_PATH", "./app/");
    assert_renders(&sidecar, &below_the_root, "fetched");
}

#[test]
fn what_a_commit_cannot_give_is_an_error_that_names_the_feature() {
    let repository = app_repository("a");
    repository.change(&[("large/app.yml", LFS_POINTER)]);
    repository.change(&[(".gitattributes", "large/* filter=lfs\n")]);
    let sidecar = fetching(&[definition("cat", "{generate: {command: [cat, app.yml]}}")], &[]);
    let upload = stub(&repository.url(), &repository.head());
    assert_renders(&sidecar, &upload, "a");
    assert_fails(&sidecar, &upload.clone().app("large"), &["large/app.yml", "Git LFS"]);
    assert_contains(sidecar.client("cat").generate(&upload).unwrap_err().message(), &["Git LFS"]);

    let repository = app_repository("a");
    symlink("../../elsewhere.yml", repository.path().join("app/link.yml")).unwrap();
    repository.change(&[]);
    let upload = stub(&repository.url(), &repository.head());
    for plugin in ["ytt", "cat"] {
        assert_contains(
            sidecar.client(plugin).generate(&upload).unwrap_err().message(),
            &["link.yml", "elsewhere.yml"],
        );
    }
}

#[test]
fn a_submodule_on_the_sidecars_own_disk_is_refused_unless_submodules_are_off() {
    let (repository, library) = (app_repository("a"), app_repository("b"));
    add_submodule(&repository, &library, "app/library", &library.url());
    let upload = stub(&repository.url(), &repository.head());
    assert_fails(
        &fetching(&[], &[]),
        &upload,
        &["the submodule app/library", "'file' not allowed"],
    );
    let without = Sidecar::with(&[], |serve| {
        serve.arg("--fetch-repositories").env("ARGOCD_GIT_MODULES_ENABLED", "false");
    });
    assert_renders(&without, &upload, "a");
}

#[test]
fn check_says_that_the_exclusions_starve_another_sidecar() {
    let stock = StockServer::start(&definition("theirs", "{generate: {command: ['true']}}"), &[]);
    let sockets = ("ARGOCD_PLUGINSOCKFILEPATH", stock.directory.path().join("sockets"));
    let _ours =
        Sidecar::with(&[], |serve| _ = serve.arg("--fetch-repositories").envs([sockets.clone()]));
    let output = Command::new(BINARY).arg("check").envs([sockets]).output().unwrap();
    assert!(!output.status.success());
    assert_contains(
        &String::from_utf8_lossy(&output.stdout),
        &["the plugin theirs is in another sidecar", "pruned"],
    );
}
