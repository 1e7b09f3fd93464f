//! The command line fetches other repositories, and files by their URLs.

use std::path::Path;

use ytt_cmp_engine::diagnostics::{Code, Diagnostic};
use ytt_cmp_engine::repository::Repository as _;
use ytt_cmp_engine::repository::tree::TreeLimits;
use ytt_cmp_engine::sources::download::{DownloadSettings, Downloads, FILE_NAME};

use super::servers::{Behaviour, HttpServer, SshServer};
use super::*;
use crate::pipelines::web::{Reply, Web, reply};
use crate::support::{fleet, write};

fn settings(cache: &TempDir) -> DownloadSettings {
    DownloadSettings {
        cache_dir: cache.path().to_owned(),
        cache_bytes: 1 << 20,
        credentials: Vec::new(),
        is_offline: false,
        tree_limits: TreeLimits { bytes: 1 << 20, entries: 1000 },
    }
}

fn online(cache: &TempDir) -> Downloads {
    Downloads::new(settings(cache))
}

fn offline(cache: &TempDir) -> Downloads {
    Downloads::new(DownloadSettings { is_offline: true, ..settings(cache) })
}

/// The text of the file `a`.
fn read(downloads: &Downloads, url: &str, revision: &str) -> Result<String, Diagnostic> {
    let content = downloads.repository(url, revision, "shop")?.read("a").unwrap();
    Ok(String::from_utf8(content.to_vec()).unwrap())
}

/// `render` of an app at `url`, from a repository that is another. It gives all that was printed.
fn render(url: &str, flags: &[&str], variables: &[(&str, &Path)]) -> String {
    let root = files(&[("app.yaml", &application("other", "app", "main").replace("any", url))]);
    fleet::commit(root.path(), "base");
    fleet::git(root.path(), &format!("remote add origin {}", fleet::URL));
    let mut command = fleet::command(root.path());
    command.envs(variables.iter().copied());
    command.args(["render", "--app", "app.yaml", "--cache-dir", "cache"]);
    let output = command.args(flags).output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
fn every_kind_of_revision_is_fetched_and_then_kept() {
    let (repository, server) = (Repository::of(&[("a", "first")]), HttpServer::plain());
    let (url, first) = (server.url(&repository), repository.head());
    repository.git("tag v1.2.0");
    repository.change(&[("a", "second")]);
    repository.git("-c user.name=t -c user.email=t@example.com tag -am release v1.10.0");
    repository.change(&[("a", "third")]);
    let untagged = repository.head();
    repository.change(&[("a", "last")]);
    let revisions = [
        ("", "last"),
        ("main", "last"),
        ("v1.2.0", "first"),
        ("v1.*", "second"),
        (&first[..8], "first"),
        (&untagged, "third"),
    ];
    for behaviour in [Behaviour::Serve, Behaviour::OnlyTips("Status: 500\r\n\r\n")] {
        let cache = files(&[]);
        server.behave(behaviour);
        assert_eq!(read(&offline(&cache), &url, "main").unwrap_err().code, Code::NotAtHand);
        for downloads in [online(&cache), offline(&cache)] {
            for (revision, expected) in revisions {
                assert_eq!(read(&downloads, &url, revision).unwrap(), expected, "{revision}");
            }
            server.behave(Behaviour::Refuse);
        }
        assert_eq!(read(&online(&cache), &url, &untagged).unwrap(), "third");
        assert_eq!(read(&online(&cache), &url, "main").unwrap_err().code, Code::NotAtHand);
    }
    server.behave(Behaviour::Serve);
    for unknown in ["v2.*", "--upload-pack=x", "1111111", &"1".repeat(40)] {
        assert_eq!(read(&online(&files(&[])), &url, unknown).unwrap_err().code, Code::Setting);
    }
}

#[test]
fn a_branch_is_resolved_once_in_a_run() {
    let (repository, server, cache) =
        (Repository::of(&[("a", "old")]), HttpServer::plain(), files(&[]));
    let (url, run) = (server.url(&repository), online(&cache));
    assert_eq!(read(&run, &url, "main").unwrap(), "old");
    repository.change(&[("a", "new")]);
    assert_eq!(read(&online(&cache), &url, "main").unwrap(), "new");
    assert_eq!(read(&run, &url, "HEAD").unwrap(), "old");
    assert_eq!(server.packs_sent(), 2);
}

#[test]
fn what_took_a_login_is_not_served_without_it() {
    let (repository, server, cache) =
        (Repository::of(&[("a", "a")]), HttpServer::plain(), files(&[]));
    let (url, commit) = (server.url(&repository), repository.head());
    server.require(&basic("reader", "plum"));
    let login = |password, project| {
        let keys = [("url", &*server.origin), ("username", "reader"), ("password", password)];
        let secrets = secrets(&[&[&keys[..], &[("project", project)]].concat()]);
        let credentials = vec![secrets.path().to_owned()];
        read(&Downloads::new(DownloadSettings { credentials, ..settings(&cache) }), &url, &commit)
    };
    assert_eq!(login("plum", "shop").unwrap(), "a");
    let anonymous = [online(&cache), offline(&cache)].map(|run| read(&run, &url, &commit));
    for refused in anonymous.into_iter().chain([login("pear", "shop"), login("plum", "bank")]) {
        assert_eq!(refused.unwrap_err().code, Code::NotAtHand);
    }
}

#[test]
fn no_login_that_happens_to_be_there_is_used() {
    let (repository, server) = (app_repository("private"), HttpServer::plain());
    server.require(&basic("reader", "plum"));
    let config = format!("[http]\nextraHeader = Authorization: {}\n", basic("reader", "plum"));
    let netrc = "machine 127.0.0.1 login reader password plum\n";
    let home = files(&[(".gitconfig", &config), (".netrc", netrc)]);
    let (url, config) = (server.url(&repository), home.path().join(".gitconfig"));
    let variables =
        [("HOME", home.path()), ("GIT_CONFIG_SYSTEM", &config), ("GIT_CONFIG_GLOBAL", &config)];
    assert_contains(&render(&url, &[], &variables), &["cannot fetch", "--git-credentials"]);
    assert_eq!(server.state.lock().unwrap().seen, [""; 0]);

    let given = secrets(&[&[("url", &url), ("username", "reader"), ("password", "plum")]]);
    let flags = ["--git-credentials", given.path().to_str().unwrap()];
    assert_contains(&render(&url, &flags, &[]), &["name: private"]);
}

#[test]
fn ssh_takes_only_a_key_that_is_given() {
    let (repository, server) = (app_repository("private"), SshServer::start());
    let (url, known_hosts) =
        (server.url(&repository), [("ARGOCD_SSH_DATA_PATH", server.directory.path())]);
    assert_contains(&render(&url, &[], &known_hosts), &["SSH needs a key"]);
    let given = secrets(&[&[("url", &url), ("sshPrivateKey", &server.key())]]);
    let flags = ["--git-credentials", given.path().to_str().unwrap()];
    assert_contains(&render(&url, &flags, &known_hosts), &["name: private"]);
}

#[test]
fn nothing_on_this_machine_is_fetched() {
    let (repository, cache) = (Repository::of(&[("a", "a")]), files(&[]));
    let path = repository.path().display().to_string();
    for url in [repository.url(), format!("ext::git %s {path}"), path, "--version".into()] {
        let error = read(&online(&cache), &url, &repository.head()).unwrap_err();
        assert_contains(&error.to_string(), &["only https, http, ssh and git URLs"]);
    }
}

#[test]
fn submodules_come_along_unless_they_are_on_this_machine() {
    let [repository, library] = ["a", "b"].map(|name| Repository::of(&[(name, name)]));
    let (server, cache) = (HttpServer::plain(), files(&[]));
    let relative = format!("../{}", library.path().file_name().unwrap().display());
    add_submodule(&repository, &library, "served", &relative);
    add_submodule(&repository, &library, "local", &library.url());
    for run in [online(&cache), offline(&cache)] {
        let tree = run.repository(&server.url(&repository), "main", "").unwrap();
        assert_eq!(tree.read("served/b").unwrap(), "b");
        assert_contains(&tree.list("local").unwrap_err().to_string(), &["the submodule local"]);
        assert_eq!(run.fault(), None);
    }
}

#[test]
fn a_failed_fetch_is_no_answer_and_is_not_kept() {
    let (repository, server, cache) =
        (Repository::of(&[("a", "a")]), HttpServer::plain(), files(&[]));
    let url = server.url(&repository);
    for behaviour in [
        Behaviour::HangUp,
        Behaviour::MaintenancePage,
        Behaviour::CutPack,
        Behaviour::FailPack(502),
    ] {
        server.behave(behaviour);
        assert_eq!(read(&online(&cache), &url, "main").unwrap_err().code, Code::NotAtHand);
    }
    server.behave(Behaviour::Serve);
    let small = Downloads::new(DownloadSettings { cache_bytes: 500, ..settings(&cache) });
    assert_contains(&read(&small, &url, "main").unwrap_err().to_string(), &["--git-cache-size"]);
    assert_eq!(read(&online(&cache), &url, "main").unwrap(), "a");
}

#[test]
fn any_damaged_file_of_the_cache_is_rebuilt() {
    let (repository, server, cache) =
        (Repository::of(&[("a", "a")]), HttpServer::plain(), files(&[]));
    let url = server.url(&repository);
    // Runs may share the cache, even as they fill it.
    let check = || {
        let run = || assert_eq!(read(&online(&cache), &url, "main").unwrap(), "a");
        std::thread::scope(|scope| (0..2).for_each(|_| _ = scope.spawn(run)));
    };
    check();
    let entries = walkdir::WalkDir::new(cache.path()).into_iter().flatten();
    let paths: Vec<_> = entries.map(|entry| entry.path().to_owned()).collect();
    for path in paths.iter().filter(|path| path.is_file()) {
        fs::remove_file(path).unwrap();
        write(path, "damaged");
        check();
    }
}

#[test]
fn a_file_is_there_or_absent_or_not_at_hand() {
    let web = Web::start(None, |path, _| match path {
        "/moved" => Reply { headers: "Location: /a.yaml\r\n".into(), ..reply(302, "") },
        "/a.yaml" => reply(200, "text"),
        "/private" => reply(403, ""),
        _ => reply(404, ""),
    });
    let cache = files(&[]);
    for run in [online(&cache), offline(&cache)] {
        let file = |path| run.file(&format!("{}{path}", web.url()));
        assert_eq!(file("/moved").unwrap().read(FILE_NAME).unwrap(), "text");
        assert!(file("/moved").is_ok() && file("/none").unwrap().list("").unwrap().is_empty());
        assert_eq!(file("/private").err().unwrap().code, Code::NotAtHand);
    }
    assert_eq!(web.count("GET /a.yaml"), 1);
}

#[test]
fn a_diff_reads_another_repository_but_does_not_take_a_fork_for_one() {
    let (server, upstream, other) = (HttpServer::plain(), app_repository("a"), app_repository("b"));
    let apps = [("own", &upstream), ("other", &other)].map(|(name, repository)| {
        application(name, "app", "main").replace("any", &server.url(repository))
    });
    upstream.change(&[("apps.yaml", &apps.concat())]);
    let (fork, cache) = (files(&[]), files(&[]));
    fleet::git(fork.path(), &format!("clone {} .", upstream.url()));
    let name = upstream.path().file_name().unwrap().display();
    fleet::git(fork.path(), &format!("remote set-url origin {}/fork/{name}", server.origin));
    write(&fork.path().join("app/app.yml"), &config_map("changed"));
    let statuses = || {
        let arguments = format!("diff HEAD --output json --cache-dir {}", cache.path().display());
        let output = fleet::run(fork.path(), &format!("YTT_CMP_OFFLINE=false {arguments}"), "");
        let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        let apps = report["applications"].as_array().unwrap().iter();
        let mut statuses: Vec<_> =
            apps.map(|app| format!("{} {}", app["name"], app["status"])).collect();
        statuses.sort();
        statuses.join(", ").replace('"', "")
    };
    assert_eq!(statuses(), "other unchanged, own unknown");
    upstream.change(&[("app/later.yml", &config_map("later"))]);
    assert_eq!(statuses(), "other unchanged, own unknown");
    // Each run has closed the cache, which is when it is trimmed.
    for entry in std::fs::read_dir(cache.path().join("git")).unwrap() {
        assert!(!entry.unwrap().file_name().to_string_lossy().starts_with("run-"));
    }
}
