//! The fields that `diff` says `ignoreDifferences` covers, beside those that Argo CD leaves out.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::fleet::{self, URL, commit};
use crate::support::{files, write};

/// Each `=WORD` is a value that changes.
const OBJECT: &str = r#"{"apiVersion": "example.com/v1", "kind": "Shop",
  "metadata": {"name": "shop", "annotations": {"example.com/owner": "=owner", "a~b": "=tilde"}},
  "spec": {"size": "=size", "nested": {"caBundle": "=bundle"}, "containers": [
    {"name": "web", "port": 80, "image": "=web", "env": [{"name": "TIER", "value": "=tier"}]},
    {"name": "proxy-a", "port": 8080, "image": "=first", "caBundle": "=inner"},
    {"name": "proxy-b", "port": 9090, "image": "=second"}]}}"#;

/// Pointers, or one jq expression.
const RULES: &[&str] = &[
    "/metadata/annotations/example.com~1owner /metadata/annotations/a~0b /spec/absent/deeper",
    "/spec/containers/0 /spec/containers/0 /spec/containers/-1/image",
    r#".metadata.annotations."example.com/owner", .spec["size"], .spec.absent.deeper"#,
    r#".spec.containers[] | select(.name == "web" or .port > 9000) | .image"#,
    r#".spec.containers[] | select((.name | test("^proxy-[ab]$")) and (has("caBundle") | not))"#,
    r#".spec.containers[] | select(.name | IN("web", "proxy-b") or endswith("-c")).image"#,
    r#".spec.containers[].env[]? | select(.name | startswith("TI") and contains("E"))"#,
    // It fails at the second container, so it covers nothing.
    ".spec.containers[].env[]",
    ".. | .caBundle?",
    ".spec.absent // .spec.containers[-1, 0]",
    r#".spec.containers[] | if any(.env[]?; .name != "") then .env elif .port <= 8080 then . else empty end"#,
    r#".spec[] | select(type == "array" and length == 3)[1]"#,
];

fn changing_words(text: &str) -> BTreeSet<&str> {
    let words = text.split("old=").skip(1);
    words.filter_map(|rest| rest.split(|sign: char| !sign.is_alphabetic()).next()).collect()
}

fn fields(rule: &str) -> Value {
    match rule.starts_with('/') {
        true => json!({"jsonPointers": rule.split(' ').collect::<Vec<_>>()}),
        false => json!({"jqPathExpressions": [rule]}),
    }
}

#[test]
fn pointers_and_expressions_cover_what_argo_cd_ignores() {
    let [old, new] = ["\"old=", "\"new="].map(|start| OBJECT.replace("\"=", start));
    let application = |(at, rule): (usize, &&str)| {
        let mut rule = fields(rule);
        (rule["group"], rule["kind"]) = ("example.*".into(), "Shop".into());
        let source = json!({"repoURL": URL, "path": "shop", "plugin": {"name": "ytt"}});
        let spec = json!({"source": source, "ignoreDifferences": [rule]});
        let metadata = json!({"name": format!("shop-{at:02}")});
        format!(
            "---\n{}\n",
            json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec})
        )
    };
    let applications: String = RULES.iter().enumerate().map(application).collect();
    let repository = files(&[("apps.yaml", &applications), ("shop/shop.yml", &old)]);
    commit(repository.path(), "base");
    write(&repository.path().join("shop/shop.yml"), &new);
    let output = fleet::run(repository.path(), "diff base --output json", "");
    assert!(output.status.code() == Some(1) && output.stderr.is_empty(), "{output:?}");
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();

    for (at, rule) in RULES.iter().enumerate() {
        let key = "resource.customizations.ignoreDifferences.example.com_Shop";
        let data = json!({key: fields(rule).to_string()});
        let settings = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "argocd-cm"}, "data": data});
        let directory = files(&[("shop.yaml", &old), ("argocd-cm.yaml", &settings.to_string())]);
        let mut argocd = Command::new("argocd");
        argocd.current_dir(&directory).env("HOME", directory.path()).env_remove("KUBECONFIG");
        argocd.args("admin settings resource-overrides ignore-differences shop.yaml --argocd-cm-path argocd-cm.yaml".split(' '));
        let output = argocd.output().unwrap();
        assert!(output.status.success(), "{output:?}");
        // It prints a diff between the object and what is left of it.
        let printed = String::from_utf8(output.stdout).unwrap();
        let side = |sign| {
            printed.lines().filter(|line| line.starts_with(sign)).collect::<Vec<_>>().join("\n")
        };
        let [removed, restored] = [side('<'), side('>')];
        let ignored = &changing_words(&removed) - &changing_words(&restored);

        let diff = report["applications"][at]["resources"][0]["diff"].as_str().unwrap();
        let (rest, covered) =
            diff.split_once("@@ covered by ignoreDifferences @@").unwrap_or((diff, ""));
        assert_eq!(changing_words(covered), ignored, "{rule}\n{printed}");
        assert_eq!(changing_words(rest), &changing_words(&old) - &ignored, "{rule}");
    }
}
