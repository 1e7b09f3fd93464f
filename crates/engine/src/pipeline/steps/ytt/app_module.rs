//! What `load("@argocd:app", "app")` gives a template.

use crate::diagnostics::source::Pos;
use crate::pipeline::settings::App;
use crate::yaml::{Item, Value, from_json};

const VARIABLES: [(&str, &str); 9] = [
    ("name", "ARGOCD_APP_NAME"),
    ("namespace", "ARGOCD_APP_NAMESPACE"),
    ("project", "ARGOCD_APP_PROJECT_NAME"),
    ("revision", "ARGOCD_APP_REVISION"),
    ("revision_short", "ARGOCD_APP_REVISION_SHORT"),
    ("repo_url", "ARGOCD_APP_SOURCE_REPO_URL"),
    ("path", "ARGOCD_APP_SOURCE_PATH"),
    ("target_revision", "ARGOCD_APP_SOURCE_TARGET_REVISION"),
    ("kube_version", "KUBE_VERSION"),
];

pub(super) fn build(app: &App) -> Value {
    let field = |name: &str, value: Value| Item::keyed(name, value, Pos::default());
    let apis = app.api_versions().map(|version| Item::new(version.into(), Pos::default()));
    let env = app.env.iter().map(|(name, value)| field(name, value.as_str().into()));
    let parameters = app.parameters.iter().map(|(name, value)| field(name, from_json(value)));
    let texts = VARIABLES.map(|(name, variable)| field(name, app.variable(variable).into()));
    let collections = [
        field("kube_api_versions", Value::array(apis.collect())),
        field("env", Value::map(env.collect())),
        field("parameters", Value::map(parameters.collect())),
    ];
    Value::map(texts.into_iter().chain(collections).collect())
}
