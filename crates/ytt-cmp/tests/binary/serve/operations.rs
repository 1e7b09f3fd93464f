//! Starting, stopping, probes, metrics and logs.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::process::Command;

use rustix::process::Signal;

use super::*;
use crate::support::sidecar::{entries, is_running, send};
use crate::support::{BINARY, files, wait_until, write};

#[test]
fn probes_and_metrics_answer() {
    let sidecar = Sidecar::start();
    assert_refused(&sidecar, &sidecar.client("ytt"), &template("a: #@ nope"), &["app.yml:1"]);
    assert_eq!(["/live", "/ready", "/other"].map(|path| sidecar.get(path).0), [200, 200, 404]);
    for (series, value) in [
        (r#"renders_total{plugin="ytt"}"#, 2.0),
        (r#"errors_total{plugin="ytt",call="render",cause="template"}"#, 1.0),
        (r#"render_duration_seconds_count{plugin="ytt"}"#, 2.0),
        (r#"step_duration_seconds_count{step="ytt"}"#, 2.0),
        ("queue_wait_seconds_count", 2.0),
        ("archive_size_bytes_count", 2.0),
        ("workers", 2.0),
    ] {
        assert_eq!(sidecar.metric(series), value, "{series}");
    }
}

#[test]
fn the_docs_list_every_metric() {
    let sidecar = Sidecar::start();
    assert_refused(&sidecar, &sidecar.client("ytt"), &template("a: #@ nope"), &[]);
    let page = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/operations.md");
    let (metrics, docs) = (sidecar.get("/metrics").1, fs::read_to_string(page).unwrap());
    let names = metrics.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next());
    assert_contains(&docs, &names.collect::<Vec<_>>());
}

#[test]
fn every_flag_is_also_a_variable() {
    let help =
        String::from_utf8(Command::new(BINARY).args(["serve", "-h"]).output().unwrap().stdout)
            .unwrap();
    let flags = help
        .lines()
        .filter_map(|line| line.split_whitespace().next().filter(|it| it.starts_with("--")));
    for flag in flags {
        let variable = format!("YTT_CMP_{}=", flag[2..].to_uppercase().replace('-', "_"));
        assert_contains(&help, &[&variable]);
    }
}

#[test]
fn each_render_logs_one_line_with_its_app_and_no_value() {
    let sidecar = Sidecar::start();
    let client = sidecar.client("ytt");
    let upload = |text: &str| {
        let values = template(text).env("ARGOCD_ENV_YTT_VALUES", "password: hunter2");
        values.env("ARGOCD_APP_NAME", "shop").env("ARGOCD_APP_REVISION", "abc123")
    };
    let load = "#@ load('@ytt:data', 'data')\n";
    client
        .names(&upload(&format!("{load}#@ print(data.values.password)\n---\n{}", config_map("a"))));
    client.generate(&upload(&format!("{load}#@ fail(data.values.password)\n"))).unwrap_err();
    for message in ["render", "render failed"] {
        let lines = sidecar.logged(message);
        assert_eq!(lines.len(), 1);
        assert_eq!(
            [&lines[0]["app"], &lines[0]["revision"], &lines[0]["plugin"]],
            ["shop", "abc123", "ytt"]
        );
    }
    assert_eq!(sidecar.logged("render failed")[0]["cause"], "template");
    assert_eq!(sidecar.logged("serving plugin")[0]["plugin"], "ytt");
    assert!(!sidecar.server.log().contains("hunter2"));
}

#[test]
fn a_renders_warnings_are_logged_and_what_it_prints_is_not() {
    let sidecar = Sidecar::start();
    let text = format!("#@ print('warning: hunter' + '2')\n---\n{0}---\n{0}", config_map("twice"));
    sidecar.client("ytt").names(&template(&text).env("ARGOCD_APP_NAME", "shop"));
    let [line] = &sidecar.logged("a render warned")[..] else { panic!("{}", sidecar.server.log()) };
    assert_eq!([&line["level"], &line["app"]], ["WARN", "shop"]);
    assert_contains(line["text"].as_str().unwrap(), &["app.yml:", "twice"]);
    assert!(!sidecar.server.log().contains("hunter2"));
}

#[test]
fn sigterm_removes_the_sockets_and_finishes_running_renders() {
    let script = "until [ -e $TMPDIR/../go ]; do sleep 0.05; done; cat app.yml";
    let mut sidecar = Sidecar::with(&[shell_plugin("slow", script)], |serve| {
        serve.arg("--drain-timeout=600");
    });
    let client = sidecar.client("slow");
    let render = std::thread::spawn(move || client.names(&template(&config_map("a"))));
    sidecar.wait_for_metric("renders_running", 1.0);
    let workers = sidecar.workers();
    send(Signal::TERM, sidecar.server.pid());
    wait_until("the sockets are gone", || entries(&sidecar.path("sockets")).is_empty());
    assert_eq!([sidecar.get("/live").0, sidecar.get("/ready").0], [200, 503]);

    write(&sidecar.path("go"), "");
    assert_eq!(render.join().unwrap(), ["a"]);
    assert!(sidecar.server.wait_for_exit().success());
    assert_eq!(entries(&sidecar.path("tmp")).len(), 0);
    wait_until("the workers are gone", || !workers.iter().any(|worker| is_running(*worker)));
}

#[test]
fn the_wait_for_renders_is_bounded() {
    let mut sidecar = Sidecar::with(&[shell_plugin("hangs", "exec sleep 600")], |serve| {
        serve.arg("--drain-timeout=1");
    });
    let client = sidecar.client("hangs");
    let render = std::thread::spawn(move || client.generate(&template("")));
    sidecar.wait_for_metric("renders_running", 1.0);
    send(Signal::TERM, sidecar.server.pid());
    assert!(sidecar.server.wait_for_exit().success() && render.join().unwrap().is_err());
    assert_eq!(entries(&sidecar.path("tmp")).len(), 0);
}

#[test]
fn starts_over_a_stale_socket_with_nowhere_to_write() {
    let volume = files(&[("not-a-directory", "")]);
    let socket = volume.path().join("ytt.sock");
    drop(UnixListener::bind(&socket).unwrap());
    let client = Client::new(socket.clone());
    // A child that another test is starting holds the listener for a moment.
    wait_until("it is stale", || std::os::unix::net::UnixStream::connect(&socket).is_err());
    let _sidecar = Sidecar::with(&[], |serve| {
        serve
            .env("ARGOCD_PLUGINSOCKFILEPATH", volume.path())
            .env("TMPDIR", volume.path().join("not-a-directory"));
    });
    assert_eq!(client.names(&template(&config_map("a"))), ["a"]);
    assert_eq!(fs::metadata(&socket).unwrap().permissions().mode() & 0o666, 0o666);

    fs::remove_file(&socket).unwrap();
    wait_until("the socket is back", || client.check().is_ok());
}

fn refusal(configure: impl FnOnce(&mut Command)) -> String {
    let mut serve = Command::new(BINARY);
    configure(serve.arg("serve"));
    let output = serve.output().unwrap();
    assert!(!output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn every_configuration_error_is_reported_at_once() {
    let other = Sidecar::start();
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let config = files(&[
        ("a.yaml", &definition("a", "{}")),
        ("b.yaml", &definition("b", "{steps: [{yt: {}}]}")),
        ("c.yaml", &shell_plugin("c", "true")),
    ]);
    let errors = refusal(|serve| {
        serve.args(["--enable=nope", "--plugins=missing.yaml", "--plugins"]).arg(config.path());
        serve.env("YTT_CMP_HTTP_ADDR", taken.local_addr().unwrap().to_string());
        serve
            .env("ARGOCD_PLUGINSOCKFILEPATH", other.path("sockets"))
            .env("ARGOCD_GRPC_MAX_SIZE_MB", "lots");
        serve.env("ARGOCD_CMP_WORKDIR", config.path().join("a.yaml"));
    });
    assert_contains(
        &errors,
        &[
            "no bundled plugin nope",
            "missing.yaml: No such file",
            "a.yaml:1: spec needs either steps or generate",
            "b.yaml",
            "the plugin c runs commands, but",
            "--http-addr: cannot listen",
            "another sidecar already serves",
            "ARGOCD_GRPC_MAX_SIZE_MB: 'lots'",
        ],
    );
    assert_renders(&other);

    let errors = refusal(|serve| {
        serve.args(["--workers=0", "--http-addr=8099"]).env("YTT_CMP_MAX_ARCHIVE_SIZE", "big");
    });
    assert_contains(&errors, &["'0' for '--workers", "HOST:PORT", "'big' for '--max-archive-size"]);
}
