//! Open files, processes and memory do not grow with the commits, or with what no app reads.

use std::process::Command;

use super::servers::{Certificates, HttpServer};
use super::*;
use crate::support::BINARY;

/// The binary, with a limit on its open files.
fn with_open_files(limit: usize) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", &format!(r#"ulimit -n {limit} && exec "$0" "$@""#), BINARY]);
    command
}

#[test]
fn apps_at_more_revisions_than_open_files_are_all_compared() {
    let repository = Repository::of(&[(".gitattributes", "*.yml eol=crlf\n")]);
    let mut applications = String::new();
    for tag in (0..70).map(|number| format!("v{number}")) {
        repository.change(&[("app/app.yml", &config_map(&tag))]);
        repository.git(&format!("tag {tag}"));
        applications += &application(&tag, "app", &tag);
    }
    repository.change(&[("apps.yaml", &applications)]);
    // With the lower limit, the idle processes must give way too.
    for limit in [128, 64] {
        let mut diff = with_open_files(limit);
        diff.args(["diff", "HEAD", "--workers=2"]).current_dir(repository.path());
        let output = diff.output().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("70 unchanged"), "{output:?}");
    }
}

#[test]
fn many_commits_with_submodules_stay_within_the_open_files() {
    let (server, repository, library) =
        (HttpServer::plain(), app_repository("a"), app_repository("b"));
    for number in 0..10 {
        add_submodule(&repository, &library, &format!("library-{number}"), &server.url(&library));
    }
    let sidecar = Sidecar::launched_by(with_open_files(128), &[], |serve| {
        serve.args(["--fetch-repositories", "--workers=1"]);
    });
    for name in (0..10).map(|number| format!("v{number}")) {
        repository.change(&[("app/app.yml", &config_map(&name))]);
        assert_renders(&sidecar, &stub(&server.url(&repository), &repository.head()), &name);
    }
}

#[test]
fn a_file_larger_than_the_memory_fails_no_app_that_does_not_read_it() {
    let (server, repository) = (HttpServer::plain(), app_repository("a"));
    let sidecar = fetching(&[], &["--memory-limit=128Mi"]);
    // The second commit's file is sent as a change to the first's.
    for size in [150_000_000, 150_000_001] {
        fs::File::create(repository.path().join("dump")).unwrap().set_len(size).unwrap();
        repository.change(&[]);
        assert_renders(&sidecar, &stub(&server.url(&repository), &repository.head()), "a");
    }
}

#[test]
fn certificates_do_not_count_towards_the_size_of_the_copies() {
    let (certificates, repository) = (Certificates::new(), app_repository("a"));
    let server = HttpServer::with_tls(&certificates, false);
    let bundle = certificates.text("ca.crt") + &"# a comment\n".repeat(30_000);
    let secrets = secrets(&[&[("url", &server.origin), ("ca.crt", &bundle)]]);
    let sidecar = fetching(
        &[],
        &["--git-cache-size=200Ki", "--git-credentials", secrets.path().to_str().unwrap()],
    );
    // The fetch lasts until the call's deadline, so it is measured while it runs.
    server.behave(servers::Behaviour::StallInPack);
    let upload = stub(&server.url(&repository), &repository.head());
    let client = sidecar.client("ytt").deadline(std::time::Duration::from_secs(2));
    assert_contains(client.generate(&upload).unwrap_err().message(), &["while fetching"]);
    server.behave(servers::Behaviour::Serve);
    assert_renders(&sidecar, &upload, "a");
}
