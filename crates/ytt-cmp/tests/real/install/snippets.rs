//! The snippets, which add the sidecar through an installer's own keys.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use super::chart::{assert_has_every_value, install, wait_for_injection};
use super::cluster::{Cluster, WITH_POLICIES, isolated};
use super::installers::{deployment, pod, sidecar};
use super::{command, fixture, project, run, yaml};
use crate::support::{assert_contains, files};

/// Each snippet's name, file and user.
const SNIPPETS: [(&str, &str, Option<u64>); 4] = [
    ("argo-helm", "argo-helm-values.yaml", Some(999)),
    ("bitnami", "bitnami-values.yaml", Some(1001)),
    ("operator", "operator-argocd.yaml", None),
    ("kustomize", "kustomize/kustomization.yaml", Some(999)),
];

/// The Deployment that `installer` makes with `snippet`.
fn with_snippet(installer: &str, snippet: &str) -> Value {
    let directory = files(&[("component/kustomization.yaml", snippet)]);
    if installer != "kustomize" {
        return deployment(installer, Some(&directory.path().join("component/kustomization.yaml")));
    }
    let write = |name, text: &str| fs::write(directory.path().join(name), text).unwrap();
    write("install.yaml", &deployment(installer, None).to_string());
    write("kustomization.yaml", "resources: [install.yaml]\ncomponents: [component]\n");
    yaml(&run(command("kustomize build").arg(directory.path())))
}

#[test]
fn the_snippets_in_deploy_are_what_the_chart_makes() {
    let directory = files(&[]);
    run(Command::new(project("scripts/make-snippets")).arg(directory.path()));
    for (_, file, _) in SNIPPETS {
        let read = |directory: &Path| fs::read_to_string(directory.join(file)).unwrap();
        assert_eq!(read(&project("deploy")), read(directory.path()), "run scripts/make-snippets");
    }
}

#[test]
fn each_snippet_passes_a_server_side_dry_run_and_gives_the_policys_sidecar() {
    isolated(|| {
        let cluster = Cluster::start(WITH_POLICIES);
        // It must leave a snippet's sidecar alone.
        run(&mut install(&cluster, "--set image.tag=injected"));
        wait_for_injection(&cluster, true);
        let admit = |installer, snippet: &str| {
            let deployment = cluster.create("--dry-run=server", &with_snippet(installer, snippet));
            cluster.create("--dry-run=server", &pod(&deployment))
        };
        for (installer, file, user) in SNIPPETS {
            let pod = admit(installer, &fs::read_to_string(project("deploy").join(file)).unwrap());
            assert!(sidecar(&pod)["image"].as_str().unwrap().ends_with(env!("CARGO_PKG_VERSION")));
            assert_eq!(sidecar(&pod)["securityContext"]["runAsUser"].as_u64(), user, "{installer}");

            let mut helm = command(&format!("helm template --set snippet={installer} --values"));
            helm.arg(fixture("every-value.yaml")).arg(project("charts/ytt-cmp"));
            let snippet = run(&mut helm);
            assert_has_every_value(&admit(installer, &snippet));
            // The operator's schema refuses a fraction that is not quoted.
            assert_contains(&snippet, &[r#"cpu: "1.5""#]);
        }
    });
}
