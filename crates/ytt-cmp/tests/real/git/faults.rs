//! A failing server, a full disk, a kill and a damaged copy: each is a clear error or is repaired.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use rustix::process::Signal;

use super::servers::{Behaviour, HttpServer};
use super::*;
use crate::support::sidecar::{children, entries, send};
use crate::support::{BINARY, wait_until};

/// Commits a file that does not compress below `kilobytes`.
fn add_noise(repository: &Repository, kilobytes: usize) {
    let mut noise = vec![0; kilobytes * 1000];
    fastrand::fill(&mut noise);
    fs::write(repository.path().join("noise"), noise).unwrap();
    repository.change(&[]);
}

fn copies(cache: &Path) -> Vec<PathBuf> {
    entries(cache).iter().flat_map(|it| entries(it)).filter(|it| !it.ends_with("bin")).collect()
}

/// Starts a call for a new commit, and returns once half of its pack has been sent.
fn stall(
    sidecar: &Sidecar,
    server: &HttpServer,
    repository: &Repository,
) -> (Upload, std::thread::JoinHandle<bool>) {
    add_noise(repository, 200);
    server.behave(Behaviour::StallInPack);
    let (upload, packs) = (stub(&server.url(repository), &repository.head()), server.packs_sent());
    let (client, request) = (sidecar.client("ytt"), upload.clone());
    let call = std::thread::spawn(move || client.generate(&request).is_ok());
    wait_until("the pack is under way", || server.packs_sent() > packs);
    (upload, call)
}

#[test]
fn a_commits_large_files_wait_for_memory_or_are_refused() {
    let repository = app_repository("a");
    repository.change(&[("large", &"x".repeat(25_000_000))]);
    let plugin =
        crate::support::shell_plugin("cat", "test $(wc -c < ../large) = 25000000 && cat app.yml");
    let upload = stub(&repository.url(), &repository.head());
    let sidecar = fetching(std::slice::from_ref(&plugin), &["--memory-limit=160Mi", "--workers=8"]);
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| assert_eq!(sidecar.client("cat").names(&upload), ["a"]));
        }
    });
    let sidecar = fetching(&[plugin], &["--memory-limit=72Mi"]);
    let status = sidecar.client("cat").generate(&upload).unwrap_err();
    assert_contains(status.message(), &["cannot be freed", "72.0 MiB"]);
    assert_renders(&sidecar, &upload, "a");
}

#[test]
fn a_server_that_is_down_or_refuses_fails_only_its_new_commits() {
    let (server, repository, sidecar) =
        (HttpServer::plain(), app_repository("old"), fetching(&[], &[]));
    let old = stub(&server.url(&repository), &repository.head());
    assert_renders(&sidecar, &old, "old");
    repository.change(&[("app/app.yml", &config_map("new"))]);
    let new = stub(&server.url(&repository), &repository.head());
    let faults = [
        (Behaviour::HangUp, "unable to access"),
        (Behaviour::Refuse, "503"),
        (Behaviour::FailPack(502), "502"),
        (Behaviour::FailPack(429), "429"),
        (Behaviour::MaintenancePage, "is this a git repository"),
        (Behaviour::CutPack, "fatal"),
    ];
    for (behaviour, reason) in faults {
        server.behave(behaviour);
        assert_fails(
            &sidecar,
            &new,
            &["cannot fetch the commit", &server.url(&repository), reason],
        );
        assert_renders(&sidecar, &old, "old");
    }
    server.behave(Behaviour::Serve);
    assert_renders(&sidecar, &new, "new");
    assert_eq!(sidecar.metric(r#"git_fetches_total{result="failed"}"#), 6.0);
    assert_eq!(sidecar.metric(r#"errors_total{plugin="ytt",call="render",cause="git"}"#), 6.0);
    assert_eq!(sidecar.metric(DAMAGED), 0.0);
}

#[test]
fn a_slow_server_holds_no_worker_and_its_fetch_outlives_the_call() {
    let (server, repository, other) =
        (HttpServer::plain(), app_repository("slow"), app_repository("other"));
    let sidecar = fetching(&[], &["--workers=1"]);
    let (upload, call) = stall(&sidecar, &server, &repository);
    assert_renders(&sidecar, &stub(&other.url(), &other.head()), "other");
    let status =
        sidecar.client("ytt").deadline(Duration::from_secs(5)).generate(&upload).unwrap_err();
    assert_contains(status.message(), &["while fetching the commit", &server.url(&repository)]);
    server.behave(Behaviour::Serve);
    assert!(call.join().unwrap());
    assert_eq!(server.packs_sent(), 1);
}

#[test]
fn a_fetch_that_never_ends_is_stopped() {
    let (server, sidecar) = (HttpServer::plain(), fetching(&[], &["--max-render-time=3"]));
    let repository = app_repository("a");
    server.behave(Behaviour::StallInPack);
    assert_fails(
        &sidecar,
        &stub(&server.url(&repository), &repository.head()),
        &["--max-render-time"],
    );
    sidecar.wait_for_metric(r#"git_fetches_total{result="failed"}"#, 1.0);
    wait_until("its files are removed", || copies(&sidecar.path("tmp")).is_empty());
}

#[test]
fn git_killed_in_mid_fetch_is_started_again() {
    let (server, repository, sidecar) =
        (HttpServer::plain(), app_repository("a"), fetching(&[], &[]));
    assert_renders(&sidecar, &stub(&server.url(&repository), &repository.head()), "a");
    let (_, call) = stall(&sidecar, &server, &repository);
    let is_fetch = |pid: &u32| {
        fs::read_to_string(format!("/proc/{pid}/cmdline")).is_ok_and(|it| it.contains("\0fetch\0"))
    };
    send(Signal::KILL, children(sidecar.server.pid()).into_iter().find(is_fetch).unwrap());
    server.behave(Behaviour::Serve);
    assert!(call.join().unwrap());
    assert_eq!(sidecar.metric(DAMAGED), 0.0);
}

#[test]
fn a_cache_that_is_emptied_in_mid_fetch_is_filled_again() {
    let (server, repository, cache) = (HttpServer::plain(), app_repository("a"), files(&[]));
    let sidecar = fetching(&[], &["--git-cache-dir", cache.path().to_str().unwrap()]);
    for _ in ["a new copy", "an existing one"] {
        let (_, call) = stall(&sidecar, &server, &repository);
        wait_until("it is empty", || {
            entries(cache.path()).iter().all(|path| fs::remove_dir_all(path).is_ok())
        });
        server.behave(Behaviour::Serve);
        assert!(call.join().unwrap());
    }
}

#[test]
fn attributes_still_apply_after_their_files_are_removed() {
    let app = config_map("'$Id$'");
    let repository = Repository::of(&[
        (".gitattributes", "*.yml ident\n"),
        ("app/a.yml", &app),
        ("b/a.yml", &app),
        ("c/a.yml", &app),
    ]);
    let expected = format!("$Id: {} $", repository.git("rev-parse HEAD:app/a.yml"));
    let (sidecar, upload) = (fetching(&[], &[]), stub(&repository.url(), &repository.head()));
    assert_renders(&sidecar, &upload, &expected);
    let copy = copies(&sidecar.path("tmp")).remove(0);
    let rules = entries(&copy).into_iter().find(|path| path.join(".gitattributes").exists());
    for (removed, app) in [(rules.unwrap(), "b"), (copy, "c")] {
        fs::remove_dir_all(removed).unwrap();
        assert_renders(&sidecar, &upload.clone().app(app), &expected);
    }
}

#[test]
fn a_commit_that_cannot_be_opened_drops_no_copy() {
    let (repository, sidecar) = (app_repository("a"), fetching(&[], &[]));
    assert_renders(&sidecar, &stub(&repository.url(), &repository.head()), "a");
    repository.change(&[(".gitmodules", "[unclosed")]);
    assert_fails(&sidecar, &stub(&repository.url(), &repository.head()), &[".gitmodules"]);
    let tree = repository.git("rev-parse HEAD^{tree}");
    assert_fails(&sidecar, &stub(&repository.url(), &tree), &["is not a commit"]);
    assert_eq!(sidecar.metric(DAMAGED), 0.0);
}

#[test]
fn a_sidecar_killed_in_mid_fetch_leaves_nothing_that_the_next_one_uses() {
    let (server, repository, cache) = (HttpServer::plain(), app_repository("a"), files(&[]));
    let flags = ["--git-cache-dir", cache.path().to_str().unwrap()];
    let mut sidecar = fetching(&[], &flags);
    let (upload, call) = stall(&sidecar, &server, &repository);
    let left = copies(cache.path()).remove(0);
    send(Signal::KILL, sidecar.server.pid());
    sidecar.server.wait_for_exit();
    assert!(!call.join().unwrap());
    let next = fetching(&[], &flags);
    server.behave(Behaviour::Serve);
    assert_renders(&next, &upload, "a");
    assert!(!left.join("HEAD").exists());
}

#[test]
fn a_damaged_copy_is_replaced_within_the_call() {
    let repository = app_repository("a");
    let sidecar = fetching(&[], &[]);
    let packs = |copy: &Path| {
        entries(&copy.join("objects/pack"))
            .into_iter()
            .filter(|it| it.extension().unwrap() == "pack")
    };
    let edit = |pack: PathBuf, edit: fn(&mut Vec<u8>)| {
        let mut bytes = fs::read(&pack).unwrap();
        edit(&mut bytes);
        fs::set_permissions(&pack, fs::Permissions::from_mode(0o644)).unwrap();
        fs::write(pack, bytes).unwrap();
    };
    let damages: [&dyn Fn(&Path); 5] = [
        &|copy| {
            packs(copy)
                .for_each(|it| edit(it, |bytes| bytes[12..].iter_mut().for_each(|it| *it ^= 1)))
        },
        &|copy| packs(copy).for_each(|it| edit(it, |bytes| bytes.truncate(20))),
        &|copy| fs::write(copy.join("HEAD"), "").unwrap(),
        &|copy| fs::write(copy.join("shallow"), "damaged\n").unwrap(),
        &|copy| fs::remove_dir_all(copy.parent().unwrap()).unwrap(),
    ];
    for (round, damage) in damages.into_iter().enumerate() {
        // The damage shows in a read of the open commit, or else in the fetch of the next.
        let (unread, next) = (format!("unread-{round}"), format!("next-{round}"));
        repository.change(&[(&format!("{unread}/app.yml"), &config_map(&unread))]);
        let upload = stub(&repository.url(), &repository.head());
        assert_renders(&sidecar, &upload, "a");
        wait_until("one copy is left", || copies(&sidecar.path("tmp")).len() == 1);
        damage(&copies(&sidecar.path("tmp"))[0]);
        assert_renders(&sidecar, &upload.app(&unread), &unread);
        repository.change(&[(&format!("{next}/app.yml"), &config_map(&next))]);
        assert_renders(&sidecar, &stub(&repository.url(), &repository.head()).app(&next), &next);
        assert_eq!(sidecar.metric(DAMAGED), round as f64 + 1.0);
    }
}

#[test]
fn a_full_disk_is_named_and_other_repositories_go_on() {
    let cache = files(&[]);
    let mut command = Command::new("unshare");
    let mount = r#"mount -t tmpfs -o size=1m tmpfs "$0" && exec "$@""#;
    command.args(["--map-root-user", "--mount", "sh", "-c", mount]).arg(cache.path()).arg(BINARY);
    let sidecar = Sidecar::launched_by(command, &[], |serve| {
        serve.args(["--fetch-repositories", "--git-cache-dir"]).arg(cache.path());
    });
    let (large, small) = (app_repository("large"), app_repository("small"));
    add_noise(&large, 2000);
    assert_fails(&sidecar, &stub(&large.url(), &large.head()), &["--git-cache-dir is full"]);
    let inside = format!("/proc/{}/root{}", sidecar.server.pid(), cache.path().display());
    wait_until("its files are removed", || copies(inside.as_ref()).is_empty());
    assert_renders(&sidecar, &stub(&small.url(), &small.head()), "small");
}

#[test]
fn the_copies_stay_within_their_size() {
    let sidecar = fetching(&[], &["--git-cache-size=1MB"]);
    let repositories = ["a", "b", "c"].map(|name| (app_repository(name), name));
    // First they do not fit together, and then one outgrows the size alone.
    for index in [0, 1, 2, 0, 0, 0, 0] {
        let (repository, name) = &repositories[index];
        add_noise(repository, 400);
        assert_renders(&sidecar, &stub(&repository.url(), &repository.head()), name);
        assert!((4e5..=1e6).contains(&sidecar.metric("git_cache_bytes")));
        wait_until("the disk agrees", || {
            let du =
                Command::new("du").arg("-sb").arg(sidecar.path("tmp")).output().unwrap().stdout;
            String::from_utf8_lossy(&du).split('\t').next().unwrap().parse::<u32>().unwrap()
                < 1_020_000
        });
    }
    let large = app_repository("large");
    add_noise(&large, 1100);
    assert_fails(&sidecar, &stub(&large.url(), &large.head()), &["--git-cache-size"]);
}
