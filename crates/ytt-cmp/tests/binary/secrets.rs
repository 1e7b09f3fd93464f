//! Placeholders and secret stores, as far as they need no other program.

use std::process::Command;

use crate::support::{BINARY, assert_contains, cases, files};

#[test]
fn placeholders_that_are_left() {
    cases::run("placeholders.txt", &[]);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "serve needs Linux")]
fn a_sidecar_needs_a_rule_for_its_store() {
    let directory = files(&[]);
    let vault = "VAULT_ADDR=http://127.0.0.1:1 VAULT_TOKEN=t";
    for (variables, rule) in [
        (vault.to_owned(), "'*=secret/data/{project}'"),
        (
            format!("{vault} AVP_PATH_VALIDATION= YTT_CMP_VAULT_PATHS=,"),
            "'*=secret/data/{project}'",
        ),
        ("AVP_TYPE=directory YTT_CMP_SECRET_DIR=.".into(), "'*={project}'"),
        (
            format!("{vault} AVP_TYPE=sops YTT_CMP_SOPS_KEY_TYPES=hc_vault"),
            "'*=transit/decrypt/{project}'",
        ),
    ] {
        let mut serve = Command::new(BINARY);
        serve.arg("serve").current_dir(&directory).env_clear();
        serve.env("ARGOCD_PLUGINSOCKFILEPATH", directory.path());
        serve.envs(variables.split(' ').filter_map(|variable| variable.split_once('=')));
        let output = serve.output().unwrap();
        assert!(!output.status.success());
        assert_contains(
            &String::from_utf8_lossy(&output.stderr),
            &["--vault-paths", rule, "'*=*'"],
        );
    }
}
