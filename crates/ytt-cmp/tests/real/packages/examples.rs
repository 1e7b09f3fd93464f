//! The examples in testdata/packages, each with its `upstream` served on loopback.

use std::path::Path;

use serde_json::json;

use super::*;
use crate::git::servers::HttpServer;
use crate::pipelines::output;
use crate::registry::servers::Storage;
use crate::support::client::gzip;
use crate::support::examples;

/// A new directory with what `path` holds.
fn copy_of(path: &str) -> TempDir {
    let (source, copy) = (examples::root().join("testdata/packages").join(path), files(&[]));
    output(Command::new("cp").arg("-R").arg(source.join(".")).arg(copy.path()));
    copy
}

fn packed(directory: &Path, names: &[&str]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    names.iter().for_each(|name| archive.append_dir_all(name, directory.join(name)).unwrap());
    gzip(&archive.into_inner().unwrap())
}

/// `address` takes the place of `written` in the example's steps.
fn assert_agrees_with_the_tools(example: &str, written: &str, address: &str) {
    let checkout = Checkout { root: copy_of(example), cache: files(&[]), variables: Vec::new() };
    let steps = fs::read_to_string(checkout.root.path().join("app/ytt-cmp.yaml")).unwrap();
    checkout.write("app/ytt-cmp.yaml", &steps.replace(written, address));
    checkout.run("lock", 0);
    let by_hand = copy_of(example);
    let expected = output(Command::new("sh").arg("by-hand.sh").current_dir(&by_hand));
    assert_eq!(checkout.run("render app", 0), expected);
}

#[test]
fn a_library_from_git() {
    let (repository, server) = (Repository::commit(copy_of("git/upstream")), HttpServer::plain());
    repository.git("tag v1.4.2");
    let written = "https://git.example.com/platform.git";
    assert_agrees_with_the_tools("git", written, &server.url(&repository));
}

#[test]
fn a_release_from_urls() {
    let upstream = copy_of("url/upstream");
    let server = Web::start(None, move |path, _| match path {
        "/source.tar.gz" => reply(200, packed(upstream.path(), &["source"])),
        file => reply(200, fs::read(upstream.path().join(&file[1..])).unwrap()),
    });
    assert_agrees_with_the_tools("url", "https://example.com/operator/v2.1.0", &server.url());
}

#[test]
fn a_bundle_from_a_registry() {
    let (storage, upstream) = (Storage::new(), copy_of("image/upstream"));
    let layer = packed(upstream.path(), &[".imgpkg", "config"]);
    storage.push_image("packages/shop:1.2", json!({"dev.carvel.imgpkg.bundle": "true"}), &[layer]);
    assert_agrees_with_the_tools("image", "registry.example.com", &storage.open.host);
}
