//! The sidecar runs Helm only for the apps whose inputs changed.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;
use tempfile::TempDir;

use crate::repo_server::Repository;
use crate::support::client::Upload;
use crate::support::sidecar::Sidecar;
use crate::support::{config_map, definition, files};

/// A sidecar whose Helm is the real one, behind a script that notes each run.
fn counting_sidecar(flags: &[&str]) -> (Sidecar, TempDir) {
    let script =
        "#!/bin/sh\ncase $1 in template) echo >> \"${0%/*}/runs\"; esac\nexec helm \"$@\"\n";
    let directory = files(&[("counting-helm", script), ("runs", "")]);
    let helm = directory.path().join("counting-helm");
    fs::set_permissions(&helm, fs::Permissions::from_mode(0o755)).unwrap();
    let plugin =
        definition("helm", "{steps: [{helm: {chart: ../../chart, valuesFiles: [values.yaml]}}]}");
    (
        Sidecar::with(&[plugin], |serve| _ = serve.arg("--helm-binary").arg(helm).args(flags)),
        directory,
    )
}

fn runs(directory: &TempDir) -> usize {
    fs::read(directory.path().join("runs")).unwrap().len()
}

fn fleet(apps: usize) -> Repository {
    let template = config_map("a")
        + "data:\n  color: {{ .Values.color }}\n  password: x{{ randAlphaNum 20 }}\n";
    let directory = files(&[
        ("chart/Chart.yaml", "apiVersion: v2\nname: a\nversion: 1.0.0\n"),
        ("chart/templates/a.yaml", &template),
    ]);
    for app in 0..apps {
        crate::support::write(
            &directory.path().join(format!("apps/{app}/values.yaml")),
            "color: red\n",
        );
    }
    Repository::commit(directory)
}

/// Each app's data at the head of `repository`, rendered by several workers. The upload is whole.
fn refresh(sidecar: &Sidecar, repository: &Repository, apps: usize) -> Vec<Value> {
    let archive = files(&[]);
    let archive = archive.path().join("a.tar.gz");
    repository.git(&format!("archive --output {} HEAD", archive.display()));
    let upload = Upload::packed(fs::read(archive).unwrap())
        .env("ARGOCD_APP_SOURCE_REPO_URL", &repository.url())
        .env("ARGOCD_APP_REVISION", &repository.head());
    let render = |app: &usize| {
        let upload = upload
            .clone()
            .app(&format!("apps/{app}"))
            .env("ARGOCD_APP_NAME", &format!("app-{app}"));
        sidecar.client("helm").generate(&upload).unwrap()[0]["data"].clone()
    };
    let apps: Vec<_> = (0..apps).collect();
    std::thread::scope(|scope| {
        let threads =
            apps.chunks(10).map(|apps| scope.spawn(|| apps.iter().map(render).collect::<Vec<_>>()));
        threads.collect::<Vec<_>>().into_iter().flat_map(|it| it.join().unwrap()).collect()
    })
}

#[test]
fn after_a_commit_that_touches_one_of_50_apps_helm_runs_once() {
    for flags in [&[][..], &["--fetch-repositories"]] {
        let ((sidecar, helm), repository) = (counting_sidecar(flags), fleet(50));
        let before = refresh(&sidecar, &repository, 50);
        assert_eq!(runs(&helm), 50);
        assert_ne!(before[0]["password"], before[1]["password"]);

        repository.change(&[("apps/7/values.yaml", "color: blue\n")]);
        let mut after = refresh(&sidecar, &repository, 50);
        assert_eq!((runs(&helm), sidecar.metric("tool_cache_hits_total")), (51, 49.0));
        assert_eq!(after[7]["color"], "blue");
        after[7] = before[7].clone();
        assert_eq!(after, before);
    }
}

#[test]
fn the_operator_can_turn_reuse_off_or_let_outputs_expire() {
    let repository = fleet(1);
    for flag in ["--tool-cache-size=0", "--tool-cache-age=0", "--tool-cache-age=1"] {
        let (sidecar, helm) = counting_sidecar(&[flag]);
        let first = refresh(&sidecar, &repository, 1);
        sidecar.wait_for_metric("tool_cache_bytes", 0.0);
        assert_ne!(refresh(&sidecar, &repository, 1), first, "{flag}");
        assert_eq!(runs(&helm), 2);
    }
}
