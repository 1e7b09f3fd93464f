//! A registry whose content changes, is damaged, or stops coming.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;
use sha2::{Digest, Sha256};

use super::ImageApp;
use super::servers::Storage;
use crate::pipelines::web::reply;
use crate::support::sidecar::Server;
use crate::support::{assert_contains, config_map, wait_until};

fn hex_digest(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn a_moved_tag_changes_nothing_until_the_lock_is_updated() {
    let storage = Storage::new();
    let push = |name| storage.push("shop:1", "a.yml", &[("a.yml", &config_map(name))]);
    let app = ImageApp::new(&format!("{}/shop:1", storage.open.host));
    push("first");
    assert_contains(&app.names().unwrap_err(), &["ytt-cmp lock"]);
    assert_eq!(app.lock_and_render().unwrap(), "first");
    push("second");
    app.forget_downloads();
    assert_eq!(app.lock_and_render().unwrap(), "first");
    app.run("lock --update").unwrap();
    assert_eq!(app.names().unwrap(), "second");
}

#[test]
fn a_damaged_blob_or_manifest_is_neither_used_nor_kept() {
    let (storage, content) = (Storage::new(), config_map("good"));
    let digest = storage.push("shop:1", "a.yml", &[("a.yml", &content)]);
    let app = ImageApp::new(&format!("{}/shop@{digest}", storage.open.host));
    for (file, from, to) in [
        (storage.file_of(&hex_digest(&content)), "good", "evil"),
        (storage.file_of(&hex_digest(&content)), "good\n", ""),
        (storage.file_of(&digest), "a.yml", "b.yml"),
    ] {
        let whole = fs::read_to_string(&file).unwrap();
        fs::write(&file, whole.replace(from, to)).unwrap();
        assert_contains(&app.names().unwrap_err(), &["does not match its digest"]);
        fs::write(&file, whole).unwrap();
    }
    assert_eq!(app.names().unwrap(), "good");
}

#[test]
fn a_kill_during_a_download_leaves_nothing_to_be_taken_for_the_package() {
    let (storage, [a, b]) = (Storage::new(), ["a", "b"].map(config_map));
    let digest = storage.push("shop:1", "a.yml b.yml", &[("a.yml", &a), ("b.yml", &b)]);
    let (second, is_killed) = (hex_digest(&b), Arc::new(AtomicBool::new(false)));
    let (middleware, store) = storage.blob_store({
        let (second, is_killed) = (second.clone(), is_killed.clone());
        move |path| {
            let is_killed = || is_killed.load(Ordering::SeqCst);
            (path.contains(&second) && !is_killed()).then(|| {
                wait_until("the render is killed", is_killed);
                reply(500, "")
            })
        }
    });
    let registry = storage.serve(json!({"middleware": middleware}));
    let app = ImageApp::new(&format!("{}/shop@{digest}", registry.host));
    let mut render = Server::start(&mut app.command("render ."), storage.path("render.log"));
    render.wait_until("the second layer is asked for", |_| store.count(&second) > 0);
    drop(render);
    is_killed.store(true, Ordering::SeqCst);

    assert_contains(&app.run("render . --offline").unwrap_err(), &["--offline"]);
    assert_eq!(app.names().unwrap(), "a b");
    app.run("render . --offline").unwrap();
}

#[test]
fn a_blob_store_that_fails_is_named() {
    let storage = Storage::new();
    storage.push("shop:1", "a.yml", &[("a.yml", &config_map("a"))]);
    let (middleware, store) = storage.blob_store(|_| Some(reply(503, "")));
    let registry = storage.serve(json!({"middleware": middleware}));
    let error = ImageApp::new(&format!("{}/shop:1", registry.host)).run("lock").unwrap_err();
    assert_contains(&error, &[&format!("{}: http status: 503", store.url())]);
}
