//! What an Application and the operator set, turned into the engine's terms.

mod announce;
mod operator;
mod sent;
mod table;

use ytt_cmp_engine::pipeline::{Cause, Error, Request, Steps};

pub(crate) use self::announce::{Parameter, announce};
pub(crate) use self::operator::{GUARD_COMMAND, Operator};
use self::sent::Sent;

macro_rules! bundle {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../plugins/", $name, ".yaml")))),*] };
}

/// The names and definitions of the bundled plugins. The first is always served.
pub(crate) const BUNDLED: &[(&str, &str)] = bundle![
    "ytt",
    "ytt-auto",
    "helm-ytt",
    "ytt-helm",
    "kustomized-helm",
    "kustomize-helm",
    "avp-helm",
    "show-env"
];

/// The request that Argo CD's variables describe. Of two with one name, the later wins.
/// `declared` are the plugin's own parameters, which templates read from `app.parameters`.
pub(crate) fn request(
    env: &[(String, String)],
    app_path: &str,
    plugin_steps: &Steps,
    declared: &[String],
) -> Result<Request, Error> {
    let sent = Sent::read(env)?;
    sent.check_parameters(declared)?;
    request_of(sent, app_path, plugin_steps)
}

fn request_of(sent: Sent, app_path: &str, plugin_steps: &Steps) -> Result<Request, Error> {
    let mut request = Request::default();
    request.app_path = app_path.to_owned();
    request.plugin_steps = plugin_steps.clone();

    let ytt = &mut request.ytt;
    ytt.files = sent.list(&table::YTT_FILES)?;
    ytt.values_files = sent.list(&table::YTT_VALUES_FILES)?;
    ytt.values = sent.document(&table::YTT_VALUES)?;
    ytt.branch = sent.text(&table::BRANCH_NAME)?.map(|name| name.trim().to_owned());
    ytt.data_values = sent.data_values()?;
    ytt.strict_comments = sent.flag(&table::YTT_STRICT_COMMENTS)?;

    let helm = &mut request.helm;
    helm.chart = sent.word(&table::HELM_CHART)?;
    helm.repo = sent.word(&table::HELM_REPO)?;
    helm.version = sent.word(&table::HELM_VERSION)?;
    helm.release_name = sent.word(&table::HELM_RELEASE_NAME)?;
    helm.values_files = sent.list(&table::HELM_VALUES_FILES)?;
    helm.values = sent.document(&table::HELM_VALUES)?;
    helm.args = sent.arguments(&table::HELM_ARGS)?;

    let steps = sent.document(&table::STEPS)?;
    request.steps = steps.map(|text| Steps::parse(table::STEPS.name, &text)).transpose()?;
    request.allow_empty = sent.flag(&table::ALLOW_EMPTY)?;
    request.app = sent.app;
    Ok(request)
}

fn invalid(message: String) -> Error {
    // Names come from the Application, and may be of any length.
    Error::new(Cause::Setting, &message[..message.floor_char_boundary(1000)])
}
