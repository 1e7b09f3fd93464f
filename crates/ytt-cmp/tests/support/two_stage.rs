//! An app in two stages: ytt makes Helm values, then an Application that holds them as text.

use serde_json::{Value, json};

pub const PATH: &str = "gitops/previews";

pub const FILES: &[(&str, &str)] = &[
    ("gitops/previews/preview.yaml", "# Marks this directory for discovery.\n"),
    (
        "gitops/previews/00-values.yml",
        "#@ load(\"@ytt:data\", \"data\")\n# A plain comment.\n---\n\
         host: #@ data.values.name + \".\" + data.values.domain\ndatabase: #@ data.values.database\n",
    ),
    (
        "gitops/previews/01-app.yml",
        "#@ load(\"@ytt:data\", \"data\")\n---\napiVersion: argoproj.io/v1alpha1\nkind: Application\n\
         metadata:\n  name: #@ data.values.name\nspec:\n  values: #@ data.read(\"values.txt\")\n",
    ),
    ("gitops/previews/big-db/data.yml", "database:\n  replicas: 3\n"),
];

pub const STEPS: &str = "[{ytt: {files: [00-values.yml]}, saveAs: values.txt}, {ytt: {files: [values.txt, 01-app.yml]}}]";

/// The same two stages for a stock plugin.
pub const SCRIPT: &str = r#"set -e
printf '%s\n' "$ARGOCD_ENV_YTT_VALUES" > given.yml
set -- --ignore-unknown-comments -f given.yml
if [ -d "$ARGOCD_ENV_BRANCH_NAME" ]; then set -- "$@" --data-values-file "$ARGOCD_ENV_BRANCH_NAME/data.yml"; fi
ytt "$@" -f 00-values.yml > values.txt
ytt "$@" -f values.txt -f 01-app.yml
"#;

pub const VALUES: &str = "#@data/values\n---\nname: \"shop\"\ndomain: example.com\ndatabase:\n  replicas: 1\n  tls: \"no\"\n";

/// [`VALUES`] after YAML's `>` has joined its unindented lines.
pub const FOLDED_VALUES: &str = "#@data/values --- name: \"shop\" domain: example.com database:\n  replicas: 1\n  tls: \"no\"\n";

/// Each branch, and the replicas that it gets.
pub const BRANCHES: [(&str, u32); 2] = [("big-db", 3), ("no-directory", 1)];

pub fn expected(replicas: u32) -> Vec<Value> {
    let values =
        format!("host: shop.example.com\ndatabase:\n  replicas: {replicas}\n  tls: \"no\"\n");
    vec![json!({
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": {"name": "shop"},
        "spec": {"values": values},
    })]
}
