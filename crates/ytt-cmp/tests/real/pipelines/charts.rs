//! Charts from repositories, and their dependencies, with Helm 3 and with Helm 4.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use super::chart_server::Served;
use super::vault::Vault;
use super::web::{Web, reply};
use super::{HELMS, output};
use crate::support::client::Upload;
use crate::support::sidecar::{Sidecar, entries};
use crate::support::{BINARY, assert_contains, cases, files};

/// Needs a password and a private CA.
fn repository(certificates: &Vault) -> Web {
    let served = Served::new();
    let tls = [certificates.file("vault-cert.pem"), certificates.file("vault-key.pem")];
    Web::start(Some([&tls[0], &tls[1]]), move |path, head| served.answer_with_password(path, head))
}

/// Renders `lib` at `version`, with the cache in `directory`. Returns the output or the error.
fn render(web: &Web, version: &str, directory: &Path) -> Result<String, String> {
    let mut command = Command::new(BINARY);
    command
        .args(["render", ".", "--repo-root", ".", "--chart-cache-dir"])
        .arg(directory.join("cache"));
    let step = json!({"repo": format!("{}/charts", web.url()), "chart": "lib", "version": version});
    command.env("ARGOCD_ENV_STEPS", json!([{"helm": step}]).to_string());
    let result = command.current_dir(directory).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if result.status.success() { Ok(text(result.stdout)) } else { Err(text(result.stderr)) }
}

#[test]
fn remote_charts() {
    let vault = Vault::start();
    let (web, ca, served) = (repository(&vault), vault.file("vault-ca.pem"), Served::new());
    let plain = Web::start(None, move |path, head| served.answer_with_password(path, head));
    let ca_text = fs::read_to_string(&ca).unwrap();
    for helm in HELMS {
        let replacements = [
            ("{CA_TEXT}", ca_text.as_str()),
            ("{HELM}", helm),
            ("{HOST}", &web.host),
            ("{PLAIN_HOST}", &plain.host),
            ("{CA}", ca.to_str().unwrap()),
            ("{CA_DIRECTORY}", ca.parent().unwrap().to_str().unwrap()),
        ];
        cases::run("helm-remote.txt", &replacements);
    }
}

#[test]
fn dependencies() {
    let served = Served::new();
    let url = format!("{}/charts", Web::start(None, move |path, _| served.answer(path)).url());
    for helm in HELMS {
        cases::run("helm-dependencies.txt", &[("{HELM}", helm), ("{CHARTS}", &url)]);
    }
}

#[test]
fn an_app_chooses_its_helm() {
    cases::run("helm-versions.txt", &[]);
}

#[test]
fn the_engines_table_of_ranges_is_what_helm_says() {
    let table = include_str!("../../../../engine/src/sources/ranges.txt");
    let template = r#"{{ $lines := .Files.Lines "ranges.txt" | rest }}
{{ range rest $lines }}{{ $range := splitList " " . | rest | join " " }}
# {{ range first $lines | splitList " " }}{{ semverCompare $range . | ternary "+" "." }}{{ end }} {{ $range }}
{{ end }}"#;
    let chart = files(&[
        ("Chart.yaml", "{name: ranges, version: 1.0.0}"),
        ("ranges.txt", table),
        ("templates/a.yaml", template),
    ]);
    for helm in HELMS {
        let printed = output(Command::new(helm).arg("template").arg(chart.path()));
        let rows = printed.lines().filter_map(|line| line.strip_prefix("# ")).skip(1);
        assert_eq!(rows.collect::<Vec<_>>(), table.lines().skip(2).collect::<Vec<_>>());
    }
}

#[test]
fn damage_never_stays_in_the_cache() {
    let (served, is_damaged) = (Served::new(), Arc::new(AtomicBool::new(true)));
    let damages = is_damaged.clone();
    let web = Web::start(None, move |path, _| {
        let mut reply = served.answer(path);
        if path.ends_with(".tgz") && damages.load(Ordering::SeqCst) {
            reply.body.truncate(200);
        }
        reply
    });
    let directory = files(&[]);
    let render = || render(&web, "1.0.0", directory.path());
    assert_contains(&render().unwrap_err(), &["the download is not a packaged chart"]);
    is_damaged.store(false, Ordering::SeqCst);
    assert_contains(&render().unwrap(), &["version: 1.0.0"]);

    let downloads = web.count(".tgz");
    for entry in entries(&directory.path().join("cache")) {
        fs::write(entry, "damaged").unwrap();
    }
    for _ in 0..2 {
        assert_contains(&render().unwrap(), &["version: 1.0.0"]);
        assert_eq!(web.count(".tgz"), downloads + 1);
    }
}

#[test]
fn an_index_is_downloaded_again_only_for_a_version_that_it_lacks() {
    let (served, is_released) = (Served::new(), Arc::new(AtomicBool::new(false)));
    let lists_it = is_released.clone();
    let web = Web::start(None, move |path, _| match served.answer(path) {
        index if path.ends_with(".yaml") && !lists_it.load(Ordering::SeqCst) => {
            reply(200, String::from_utf8(index.body).unwrap().replace("2.0.0", "0.1.0"))
        }
        reply => reply,
    });
    let directory = files(&[]);
    let version = |range| render(&web, range, directory.path()).unwrap();
    assert_contains(&version("1.0.0"), &["version: 1.0.0"]);
    assert_contains(&version("^1"), &["version: 1.1.0"]);
    assert_eq!(web.count("index.yaml"), 1);
    is_released.store(true, Ordering::SeqCst);
    assert_contains(&version("2.0.0"), &["version: 2.0.0"]);
}

#[test]
fn a_server_that_checks_what_is_accepted_still_gives_its_index() {
    let served = Served::new();
    let web = Web::start(None, move |path, head| {
        let is_wrong = path.ends_with(".yaml") && head.contains("application/gzip");
        if is_wrong { reply(406, "") } else { served.answer(path) }
    });
    assert_contains(&render(&web, "1.0.0", files(&[]).path()).unwrap(), &["version: 1.0.0"]);
}

#[test]
fn an_error_shows_no_signature_of_a_charts_url() {
    let served = Served::new();
    let web = Web::start(None, move |path, head| {
        let host = head.lines().find_map(|line| line.strip_prefix("Host: ")).unwrap();
        let signed = format!("http://{host}/gone/lib-1.0.0.tgz?signature=plum");
        let answer = served.answer(path);
        reply(
            answer.status,
            String::from_utf8_lossy(&answer.body).replace("lib-1.0.0.tgz", &signed),
        )
    });
    let error = render(&web, "1.0.0", files(&[]).path()).unwrap_err();
    assert!(
        error.contains("lib-1.0.0.tgz") && error.contains("404") && !error.contains("plum"),
        "{error}"
    );
}

#[test]
fn a_subchart_may_unpack_to_more_than_helm_allows_one_file() {
    let padding = "x".repeat(3 << 20);
    let directory = files(&[
        ("app/Chart.yaml", "{name: app, version: 1.0.0}"),
        ("lib/Chart.yaml", "{name: lib, version: 1.0.0}"),
        ("lib/templates/a.yaml", "{apiVersion: v1, kind: Test, metadata: {name: lib}}"),
        ("lib/a.txt", &padding),
        ("lib/b.txt", &padding),
    ]);
    output(
        Command::new("helm").args(["package", "lib", "-d", "app/charts"]).current_dir(&directory),
    );
    let mut render = Command::new(BINARY);
    render.args(["render", "app", "--repo-root", "."]).env("ARGOCD_ENV_STEPS", "[helm]");
    assert_contains(&output(render.current_dir(&directory)), &["name: lib"]);
}

#[test]
fn a_private_dependency_is_downloaded_once_and_only_for_its_project() {
    let vault = Vault::start();
    let web = repository(&vault);
    let url = format!("https://{}/charts", web.host);
    let secret = files(&[
        ("url", &url),
        ("username", "reader"),
        ("password", "open sesame"),
        ("project", "shop"),
    ]);
    let sidecar = Sidecar::with(&[], |command| {
        command.args(["--workers", "4", "--helm-credentials"]).arg(secret.path());
        command.env("SSL_CERT_FILE", vault.file("vault-ca.pem"));
    });
    let chart = json!({
        "apiVersion": "v2", "name": "app", "version": "1.0.0",
        "dependencies": [{"name": "lib", "version": "1.0.0", "repository": url}],
    });
    let upload = |project| {
        let upload =
            Upload::of(&[("Chart.yaml", &chart.to_string()), ("ytt-cmp.yaml", "steps: [helm]")]);
        upload.env("ARGOCD_APP_PROJECT_NAME", project)
    };
    std::thread::scope(|scope| {
        for _ in 0..4 {
            let client = sidecar.client("ytt");
            scope.spawn(move || assert_eq!(client.names(&upload("shop")), ["lib"]));
        }
    });
    assert_eq!(web.count("lib-1.0.0.tgz"), 1);
    assert_contains(
        sidecar.client("ytt").generate(&upload("other")).unwrap_err().message(),
        &["401"],
    );
}
