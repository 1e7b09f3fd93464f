//! Plugins with steps.

use tonic_health::pb::{HealthCheckRequest, HealthCheckResponse};

use super::*;
use crate::support::client::Tar;
use crate::support::sidecar::entries;

fn app_named_by_values(default: &str) -> Tar {
    let template =
        format!("#@ load('@ytt:data', 'data')\n---\n{}", config_map("#@ data.values.name"));
    let schema =
        format!("#@data/values-schema\n---\n#@schema/desc 'What to call it'\nname: {default}\n");
    Tar::of(&[("app/app.yml", &template), ("app/schema.yml", &schema)])
}

#[test]
fn ytt_is_served_without_configuration_and_writes_no_file() {
    let sidecar = Sidecar::start();
    let client = sidecar.client("ytt");
    let health: HealthCheckResponse =
        client.call("/grpc.health.v1.Health/Check", vec![HealthCheckRequest::default()]).unwrap();
    assert_eq!(health.status(), tonic_health::pb::health_check_response::ServingStatus::Serving);
    assert_eq!(client.check().unwrap(), (false, false));
    assert_eq!(client.matches(&template("")).unwrap(), (false, false));

    let mut workers = sidecar.workers();
    let text = client.generate_text(&template(&config_map("#@ 'a<b'"))).unwrap();
    assert_eq!(text, [r#"{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a\u003cb"}}"#]);
    workers.retain(|worker| !sidecar.workers().contains(worker));
    assert_eq!((workers.len(), entries(&sidecar.path("tmp")).len()), (0, 0));
}

#[test]
fn a_result_never_depends_on_what_was_rendered_before() {
    let sidecar = Sidecar::start();
    let client = sidecar.client("ytt");
    for round in ["one", "two"] {
        for default in ["a", "b"] {
            let upload = app_named_by_values(default).upload().app("app");
            assert_eq!(
                client.names(&upload.clone().env("ARGOCD_ENV_YTT_VALUE_name", round)),
                [round]
            );
            assert_eq!(client.names(&upload), [default]);
        }
    }
    assert_eq!(sidecar.metric("archive_cache_misses_total"), 2.0);
    assert_eq!(sidecar.metric("archive_cache_hits_total"), 6.0);
}

#[test]
fn simultaneous_uploads_of_one_repository_are_unpacked_once() {
    let sidecar = Sidecar::start();
    let (mut noise, mut random) = (vec![0; 1 << 20], fastrand::Rng::with_seed(1));
    // On a busy machine the first upload may stall, and then the others rightly stop waiting.
    crate::support::wait_until("eight uploads are unpacked once", || {
        random.fill(&mut noise);
        let upload = app_named_by_values("a").file("noise", 0o644, &noise).upload().app("app");
        let before = sidecar.metric("archive_cache_misses_total");
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| assert_eq!(sidecar.client("ytt").names(&upload), ["a"]));
            }
        });
        sidecar.metric("archive_cache_misses_total") == before + 1.0
    });
}

#[test]
fn kept_archives_stay_within_their_memory() {
    let sidecar = Sidecar::with(&[], |serve| {
        serve.args(["--archive-cache-size=1Mi", "--max-unpacked-size=1Mi"]);
    });
    let upload =
        |name: &str| app_named_by_values(name).file("zeros", 0o644, &[0; 400_000]).upload();
    std::thread::scope(|scope| {
        for index in 0..12 {
            let (client, name) = (sidecar.client("ytt"), format!("app-{index}"));
            let upload = upload(&name);
            scope.spawn(move || assert_eq!(client.names(&upload.app("app")), [name]));
        }
    });
    crate::support::wait_until("two archives are left", || {
        (800_000.0..900_000.0).contains(&sidecar.metric("archive_memory_bytes"))
    });
}

#[test]
fn links_within_the_repository_work() {
    let sidecar = Sidecar::start();
    let tar = Tar::of(&[("shared/a.yml", &config_map("a")), ("real/b.yml", &config_map("b"))]);
    let upload = tar.link("real/a.yml", "../shared/a.yml").link("app", "real").upload().app("app");
    assert_eq!(sidecar.client("ytt").names(&upload), ["a", "b"]);
}

#[test]
fn a_large_variable_is_no_problem() {
    let sidecar = Sidecar::start();
    let name = "x".repeat(200_000);
    let upload = app_named_by_values("a").upload().app("app");
    assert_eq!(
        sidecar.client("ytt").names(&upload.env("ARGOCD_ENV_YTT_VALUES", &format!("name: {name}"))),
        [name]
    );
}

#[test]
fn a_definitions_parameters_come_before_the_settings_and_the_schema() {
    let spec = "{steps: [{ytt: {}}], parameters: {static: [{name: ytt-files, title: Ours}]}}";
    let sidecar = Sidecar::with(&[definition("own", spec)], |_| {});
    let parameters =
        sidecar.client("own").parameters(&app_named_by_values("a").upload().app("app")).unwrap();
    assert_eq!(parameters[0].title, "Ours");
    assert_eq!(parameters.iter().filter(|it| it.name == "ytt-files").count(), 1);
    assert_contains(&format!("{parameters:?}"), &["ytt-values", "What to call it"]);
}

#[test]
fn ytt_auto_claims_an_app_by_its_file_or_its_values() {
    let sidecar = Sidecar::with(&[], |serve| _ = serve.arg("--enable=ytt-auto"));
    let client = sidecar.client("ytt-auto");
    assert_eq!(client.check().unwrap(), (true, false));
    for (upload, expected) in [
        (Upload::of(&[("ytt-cmp.yaml", "")]), true),
        (template("").env("ARGOCD_ENV_YTT_VALUES", "a: 1"), true),
        (
            template("").env("ARGOCD_APP_PARAMETERS", r#"[{"name":"ytt-values","string":"a: 1"}]"#),
            true,
        ),
        (template("").env("ARGOCD_ENV_YTT_VALUES", "").env("ARGOCD_APP_PARAMETERS", "null"), false),
    ] {
        assert_eq!(client.matches(&upload).unwrap(), (expected, true));
    }
    assert_contains(
        &sidecar.logged("discovery")[3]["reason"].to_string(),
        &["does not set YTT_VALUES", "ytt-cmp.yaml"],
    );
}
