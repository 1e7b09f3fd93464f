//! Packages in the sidecar, which many projects share.

use std::net::TcpListener;
use std::thread;

use rustix::process::Signal;

use super::*;
use crate::git::servers::{Behaviour, HttpServer};
use crate::git::{basic, secrets};
use crate::support::client::Upload;
use crate::support::sidecar::{Sidecar, children, entries, is_running, send};
use crate::support::wait_until;

fn allowing(rules: &str, flags: &[&str]) -> Sidecar {
    Sidecar::with(&[], |serve| _ = serve.args(["--allow-fetch", rules]).args(flags))
}

fn app(keys: &str, project: &str) -> Upload {
    Upload::of(&[("ytt-cmp.yaml", &steps(&[keys]))]).env("ARGOCD_APP_PROJECT_NAME", project)
}

#[track_caller]
fn assert_renders(sidecar: &Sidecar, upload: &Upload, name: &str) {
    assert_eq!(sidecar.client("ytt").names(upload), [name]);
}

#[track_caller]
fn assert_fails(sidecar: &Sidecar, upload: &Upload, parts: &[&str]) {
    assert_contains(sidecar.client("ytt").generate(upload).unwrap_err().message(), parts);
}

/// What the package cache holds, by the names' first words.
fn kept(sidecar: &Sidecar) -> Vec<String> {
    let caches = entries(&sidecar.path("tmp"));
    let caches = caches.iter().filter(|path| path.to_string_lossy().contains("ytt-cmp-packages"));
    let kind = |path: PathBuf| Some(path.file_name()?.to_str()?.split('-').next()?.to_owned());
    caches.flat_map(|cache| entries(cache)).filter_map(kind).collect()
}

fn kill_workers(sidecar: &Sidecar) {
    let workers = sidecar.workers();
    workers.iter().for_each(|worker| send(Signal::KILL, *worker));
    wait_until("the workers end", || !workers.iter().copied().any(is_running));
}

#[test]
fn nothing_is_fetched_but_from_a_projects_allowed_places() {
    let web = site("a");
    let from = |path: &str| from_url(&format!("{}{path}", web.url()), &config_map("a"));
    let closed = Sidecar::start();
    for keys in [from("/team/a"), from_git(&web.url(), &"a".repeat(40))] {
        assert_fails(&closed, &app(&keys, "shop"), &["--allow-fetch"]);
        closed.client("ytt").parameters(&app(&keys, "shop")).unwrap();
    }
    let image = format!("image: '{}/team/a@sha256:{}', into: a", web.host, "a".repeat(64));
    let sidecar = allowing(&format!("shop={}/team", web.url()), &[]);
    assert_fails(&sidecar, &app(&image, "shop"), &["--allow-fetch"]);
    assert_fails(&sidecar, &app(&from("/team-two/a"), "shop"), &["--allow-fetch"]);
    assert_eq!(web.count(""), 0);
    assert_renders(&sidecar, &app(&from("/team/a"), "shop"), "a");
    assert_fails(&sidecar, &app(&from("/team/a"), "bank"), &["the project 'bank' may not fetch"]);
    assert_fails(&sidecar, &app(&from("/team/a"), ""), &["ARGOCD_APP_PROJECT_NAME"]);
}

#[test]
fn a_redirect_stays_within_the_allowed_places_even_once_its_package_is_kept() {
    let (repository, server, store) = (library("a"), HttpServer::plain(), site("a"));
    let targets = [server.url(&repository), store.url()];
    let rules = targets.each_ref().map(|target| format!("shop={target}")).join(",");
    let moved = Web::start(None, move |path, _| match path.strip_prefix("/lib.git") {
        Some(rest) => redirect(&format!("{}{rest}", targets[0])),
        None => redirect(&format!("{}/a?signature=plum", targets[1])),
    });
    let sidecar = allowing(&format!("{},{rules}", moved.url()), &[]);
    let sources = [
        from_git(&format!("{}/lib.git", moved.url()), &repository.head()),
        from_url(&format!("{}/a", moved.url()), &config_map("a")),
    ];
    for downloads in [0, 1] {
        for keys in &sources {
            let error = sidecar.client("ytt").generate(&app(keys, "bank")).unwrap_err();
            assert_contains(error.message(), &["it is redirected", "--allow-fetch"]);
            assert!(!error.message().contains("plum"), "{error}");
        }
        assert_eq!([server.packs_sent(), store.count("GET")], [downloads; 2]);
        sources.iter().for_each(|keys| assert_renders(&sidecar, &app(keys, "shop"), "a"));
    }
}

#[test]
fn what_one_projects_login_fetched_is_not_served_to_another() {
    let (repository, server) = (library("private"), HttpServer::plain());
    server.require(&basic("reader", "plum"));
    let web = Web::start(None, |_, head| match head.contains(&basic("reader", "plum")) {
        true => reply(200, config_map("private")),
        false => reply(401, ""),
    });
    for (origin, keys) in [
        (server.origin.clone(), from_git(&server.url(&repository), &repository.head())),
        (web.url(), from_url(&web.url(), &config_map("private"))),
    ] {
        let login = |project, password| {
            [
                ("url", &*origin),
                ("username", "reader"),
                ("password", password),
                ("project", project),
            ]
        };
        let given = secrets(&[&login("shop", "plum"), &login("bank", "pear")]);
        let flags = ["--workers=1", "--git-credentials", given.path().to_str().unwrap()];
        let sidecar = allowing(&origin, &flags);
        assert_renders(&sidecar, &app(&keys, "shop"), "private");
        for project in ["bank", "anonymous"] {
            assert_fails(&sidecar, &app(&keys, project), &["cannot fetch"]);
        }
        fs::remove_dir_all(given.path().join("0")).unwrap();
        // A worker keeps a login for this long.
        std::thread::sleep(std::time::Duration::from_secs(1));
        assert_fails(&sidecar, &app(&keys, "shop"), &["cannot fetch"]);
    }
}

#[test]
fn two_hundred_apps_cause_one_download_which_outlasts_its_server() {
    let (repository, server, web) = (library("a"), HttpServer::plain(), site("b"));
    let sidecar = allowing(&format!("{},{}", server.origin, web.url()), &["--workers=4"]);
    let sources = [
        from_url(&web.url(), &config_map("b")),
        from_git(&server.url(&repository), &repository.head()),
    ];
    let steps = steps(&[&sources[0], &sources[1]]);
    let render = |number: usize| {
        let upload = Upload::of(&[
            ("ytt-cmp.yaml", &steps),
            ("z.yml", &config_map(&format!("app-{number}"))),
        ]);
        let upload = upload.env("ARGOCD_APP_PROJECT_NAME", &format!("team-{}", number % 7));
        assert_eq!(sidecar.client("ytt").names(&upload), ["b", "a", &format!("app-{number}")]);
    };
    thread::scope(|scope| {
        for first in (0..200).step_by(5) {
            scope.spawn(move || (first..first + 5).for_each(render));
        }
    });
    assert_eq!([server.packs_sent(), web.count("GET")], [1, 1]);
    server.behave(Behaviour::Refuse);
    kill_workers(&sidecar);
    render(200);
    assert_eq!(web.count("GET"), 1);
}

#[test]
fn a_server_that_hangs_holds_up_neither_other_apps_nor_its_own_kept_packages() {
    let (repository, server) = (library("kept"), HttpServer::plain());
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let silent_url = format!("http://{}", silent.local_addr().unwrap());
    let sidecar = allowing(&format!("{},{silent_url}", server.origin), &["--workers=1"]);
    let kept = app(&from_git(&server.url(&repository), &repository.head()), "");
    assert_renders(&sidecar, &kept, "kept");
    repository.change(&[("config/a.yml", &config_map("late"))]);
    let late = app(&from_git(&server.url(&repository), &repository.head()), "");
    let never = app(&from_url(&silent_url, ""), "");
    server.behave(Behaviour::StallInPack);
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_renders(&sidecar, &late, "late"));
            scope.spawn(|| assert_fails(&sidecar, &never, &["cannot be reached"]));
        }
        sidecar.wait_for_metric("waiting_for_servers", 8.0);
        assert_renders(&sidecar, &Upload::of(&[("a.yml", &config_map("plain"))]), "plain");
        assert_renders(&sidecar, &kept, "kept");
        server.behave(Behaviour::Serve);
        drop(silent);
    });
    assert_eq!(server.packs_sent(), 2);
}

#[test]
fn a_call_that_runs_out_of_time_names_the_source() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", silent.local_addr().unwrap());
    let sidecar = allowing(&url, &[]);
    let client = &sidecar.client("ytt").deadline(std::time::Duration::from_secs(10));
    thread::scope(|scope| {
        for keys in [from_url(&url, ""), from_git(&url, &"a".repeat(40))] {
            let parts = [&*url, "--repo-server-timeout-seconds"];
            scope.spawn(move || {
                assert_contains(client.generate(&app(&keys, "")).unwrap_err().message(), &parts)
            });
        }
    });
}

#[test]
fn a_worker_that_is_killed_in_a_download_leaves_no_git_and_no_files() {
    fn descendants(pid: u32) -> Vec<u32> {
        children(pid)
            .into_iter()
            .flat_map(|child| [descendants(child), vec![child]].concat())
            .collect()
    }
    let (repository, server) = (library("a"), HttpServer::plain());
    let sidecar = allowing(&server.origin, &[]);
    let upload = app(&from_git(&server.url(&repository), &repository.head()), "");
    server.behave(Behaviour::StallInPack);
    thread::scope(|scope| {
        let call = scope.spawn(|| sidecar.client("ytt").generate(&upload));
        wait_until("half of the pack is sent", || server.packs_sent() == 1);
        let programs = descendants(sidecar.server.pid());
        kill_workers(&sidecar);
        wait_until("Git ends", || !programs.iter().copied().any(is_running));
        server.behave(Behaviour::Serve);
        _ = call.join().unwrap();
    });
    assert_renders(&sidecar, &upload, "a");
    assert_eq!(kept(&sidecar), ["entry"; 3]);
}

#[test]
fn the_disk_holds_no_more_than_its_limit() {
    let content = |name: &str| format!("{}# {}\n", config_map(name), "x".repeat(40_000));
    let web = Web::start(None, move |path, _| reply(200, content(&path[1..])));
    let sidecar = allowing(&web.url(), &["--package-cache-size=100k"]);
    for name in ["a", "b", "c", "d"] {
        let keys = from_url(&format!("{}/{name}", web.url()), &content(name));
        assert_renders(&sidecar, &app(&keys, ""), name);
    }
    assert_eq!(kept(&sidecar), ["entry"; 2]);
}
