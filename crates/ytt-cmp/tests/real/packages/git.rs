//! Packages from Git.

use std::os::unix::fs::symlink;

use super::*;
use crate::git::servers::{Behaviour, Certificates, HttpServer, SshServer};
use crate::git::{LFS_POINTER, add_submodule, basic, secrets};
use crate::pipelines::output;

#[test]
fn a_library_renders_as_it_does_in_ytt_when_checked_out_by_hand() {
    let labels = "#@ def labels():\ntier: #@ 'gold'\n#@ end\n";
    let directory = files(&[
        (".gitattributes", "*.txt eol=crlf\n"),
        ("ytt/labels.lib.yml", labels),
        (
            "ytt/read.star",
            "load('@ytt:data', 'data')\ndef motd():\n  return data.read('motd.txt')\nend\n",
        ),
        ("docs/motd.txt", "one\ntwo\n"),
    ]);
    symlink("../docs/motd.txt", directory.path().join("ytt/motd.txt")).unwrap();
    let (repository, server) = (Repository::commit(directory), HttpServer::plain());
    let url = server.url(&repository);
    let checkout =
        Checkout::fetching(&[&format!("git: '{url}', path: ytt, into: _ytt_lib/common")]);
    let loads =
        "#@ load('@common:labels.lib.yml', 'labels')\n#@ load('@common:read.star', 'motd')\n";
    let template =
        format!("{loads}---\n{}  labels: #@ labels()\ndata:\n  motd: #@ motd()\n", config_map("a"));
    checkout.write("app/app.yml", &template);
    checkout.run("lock", 0);

    let by_hand = files(&[("app/app.yml", &template), ("app/_ytt_lib/.keep", "")]);
    fleet::git(by_hand.path(), &format!("clone {url} clone"));
    output(
        Command::new("cp").args(["-rL", "clone/ytt", "app/_ytt_lib/common"]).current_dir(&by_hand),
    );
    let expected = output(Command::new("ytt").args(["-f", "app"]).current_dir(&by_hand));
    assert_eq!(checkout.run("render app", 0), expected);
    assert!(!checkout.root.path().join("app/_ytt_lib").exists());
    let fetched = format!("fetched {url} (HEAD) at {} into _ytt_lib/common", repository.head());
    assert_contains(&checkout.run("render app --explain", 0), &[&fetched]);
    assert_eq!(server.packs_sent(), 2, "one for lock, and one for the clone");
}

#[test]
fn every_kind_of_ref_is_pinned_and_then_needs_no_server() {
    let (repository, server) = (library("first"), HttpServer::plain());
    let (url, first) = (server.url(&repository), repository.head());
    repository.git("tag v1.2.0");
    repository.change(&[("config/a.yml", &config_map("second"))]);
    repository.git("-c user.name=t -c user.email=t@example.com tag -am release v1.10.0");
    let second = repository.head();
    repository.change(&[("config/a.yml", &config_map("third"))]);
    repository.git("tag v2.0.0");
    for (revision, name, pin) in [
        ("main", "third", repository.head()),
        ("v1.2.0", "first", first.clone()),
        (">=1.0.0 <2", "second", format!("{second}\n  tag: v1.10.0")),
        (&first[..9], "first", first.clone()),
    ] {
        server.behave(Behaviour::Serve);
        let checkout = Checkout::fetching(&[&from_git(&url, revision)]);
        checkout.run("lock", 0);
        assert_contains(&checkout.lock_file(), &[&pin]);
        server.behave(Behaviour::Refuse);
        checkout.assert_renders(&[name]);
        checkout.run("lock", 0);
    }
    server.behave(Behaviour::Serve);
    let checkout = Checkout::fetching(&[&from_git(&url, &second)]);
    checkout.assert_renders(&["second"]);
    checkout.run("lock", 0);
    assert_eq!(checkout.lock_file(), "");
    Checkout::fetching(&[&from_git(&url, "v3.*")]).assert_fails("lock", &["no revision v3.*"]);
}

#[test]
fn a_tag_that_moves_changes_nothing_until_the_lock_is_updated() {
    let (repository, server) = (library("old"), HttpServer::plain());
    let (url, old) = (server.url(&repository), repository.head());
    repository.git("tag v1");
    let mut checkout = Checkout::fetching(&[&from_git(&url, "v1")]);
    checkout.run("lock", 0);
    let locked = checkout.lock_file();
    repository.change(&[("config/a.yml", &config_map("new"))]);
    repository.git("tag --force v1");
    checkout.empty_cache();
    checkout.run("lock", 0);
    checkout.assert_renders(&["old"]);

    server.behave(Behaviour::CutPack);
    checkout.assert_fails("lock --update", &["cannot fetch"]);
    assert_eq!(checkout.lock_file(), locked);
    server.behave(Behaviour::Serve);
    let moved = format!("app: moved {url} (v1) from {old} to {}", repository.head());
    assert_contains(&checkout.run("lock --update", 0), &[&moved]);
    checkout.assert_renders(&["new"]);
}

#[test]
fn a_pinned_commit_that_is_gone_is_never_replaced_by_its_tag() {
    let (repository, server) = (library("old"), HttpServer::plain());
    repository.git("tag v1");
    let mut checkout = Checkout::fetching(&[&from_git(&server.url(&repository), "v1")]);
    checkout.run("lock", 0);
    fs::remove_dir_all(repository.path().join(".git")).unwrap();
    repository.git("init");
    repository.change(&[("config/a.yml", &config_map("new"))]);
    repository.git("tag v1");
    checkout.empty_cache();
    checkout.assert_fails("render app", &["the server does not send the commit"]);
}

#[test]
fn parts_of_one_commit_share_a_download_and_replace_no_file() {
    let (repository, server) = (library("a"), HttpServer::plain());
    let source = format!("git: '{}', ref: '{}'", server.url(&repository), repository.head());
    let checkout = Checkout::fetching(&[]);
    let fetch = |places: &[&str]| {
        let fetches: Vec<_> = places.iter().map(|place| format!("{source}, {place}")).collect();
        checkout
            .write("app/ytt-cmp.yaml", &steps(&Vec::from_iter(fetches.iter().map(String::as_str))));
    };
    checkout.write("app/all/own.yml", &config_map("own"));
    fetch(&["path: config, into: all", "path: other/b.yml, into: all/z.yml", "into: all/whole"]);
    checkout.assert_renders(&["a", "own", "a", "other", "other"]);
    assert_eq!(server.packs_sent(), 1);
    for (places, error) in [
        (&["path: other/b.yml, into: all/own.yml"][..], "app/all/own.yml exists already"),
        (&["path: config, into: new", "path: config, into: new"], "app/new/a.yml exists already"),
        (&["path: config, into: all/own.yml"], "exists already"),
        (&["path: other/b.yml, into: new"], "write `into: new/b.yml`"),
        (&["path: config, into: ../.."], "leads out of the repository"),
        (&["path: none, into: new"], "it has no none"),
    ] {
        fetch(places);
        checkout.assert_fails("render app", &[error]);
    }
    fetch(&["path: config, into: ../beside"]);
    assert_contains(
        &checkout.run("render app", 0),
        &["no step reads what is fetched into ../beside"],
    );
}

#[test]
fn https_and_ssh_take_only_the_logins_that_are_given() {
    let (repository, certificates) = (library("private"), Certificates::new());
    let (https, ssh) = (HttpServer::with_tls(&certificates, false), SshServer::start());
    https.require(&basic("reader", "plum"));
    let (authority, key) = (certificates.text("ca.crt"), ssh.key());
    for (url, login) in [
        (
            https.url(&repository),
            &[("username", "reader"), ("password", "plum"), ("ca.crt", &authority)][..],
        ),
        (ssh.url(&repository), &[("sshPrivateKey", &key)]),
    ] {
        let given = secrets(&[&[login, &[("url", &url), ("project", "shop")]].concat()]);
        let mut checkout = Checkout::fetching(&[&from_git(&url, "main")]);
        checkout.variables.push(("ARGOCD_SSH_DATA_PATH", ssh.directory.path().into()));
        checkout.variables.push(("YTT_CMP_GIT_CREDENTIALS", given.path().into()));
        checkout.assert_fails("lock --project bank", &["cannot fetch"]);
        checkout.run("lock --project shop", 0);
        checkout.assert_fails("render app", &["cannot fetch"]);
        checkout.variables.push(("ARGOCD_APP_PROJECT_NAME", "shop".into()));
        checkout.assert_renders(&["private"]);
    }
}

#[test]
fn what_a_commit_only_points_to_is_fetched_or_refused() {
    let directory = files(&[
        (".gitattributes", "*.crt filter=lfs\n"),
        ("config/a.yml", &config_map("a")),
        ("large/a.crt", LFS_POINTER),
        ("linked/a.yml", ""),
    ]);
    symlink("../../outside.yml", directory.path().join("linked/b.yml")).unwrap();
    let (repository, inner) =
        (Repository::commit(directory), Repository::of(&[("b.yml", &config_map("b"))]));
    let server = HttpServer::plain();
    add_submodule(&repository, &inner, "config/inner", &server.url(&inner));
    add_submodule(&repository, &inner, "local", &inner.url());
    let keys = from_git(&server.url(&repository), &repository.head());
    let checkout = Checkout::fetching(&[&keys]);
    checkout.assert_renders(&["a", "b"]);
    let only_outer = format!("render app --allow-fetch {}", server.url(&repository));
    checkout.assert_fails(&only_outer, &["the submodule config/inner", "--allow-fetch"]);
    checkout.assert_fails("render app --max-package-size 70", &["--max-package-size"]);
    for (path, error) in [
        ("large", "is stored in Git LFS"),
        ("local", "only https, http, ssh and git URLs"),
        ("linked", "leads out of the repository"),
    ] {
        checkout.write(
            "app/ytt-cmp.yaml",
            &steps(&[&keys.replace("path: config", &format!("path: {path}"))]),
        );
        checkout.assert_fails("render app", &[error]);
    }
}
