//! What an Application and the operator set, turned into the engine's terms.

mod announce;
mod operator;
mod sent;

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
    "sops-ytt",
    "sops-helm",
    "sops-kustomize",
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
    let data_values = sent.data_values()?;
    let mut request = Request::of(sent.app)?;
    request.ytt.data_values = data_values;
    request.app_path = app_path.to_owned();
    request.plugin_steps = plugin_steps.clone();
    Ok(request)
}

fn invalid(message: String) -> Error {
    // Names come from the Application, and may be of any length.
    Error::new(Cause::Setting, &message[..message.floor_char_boundary(1000)])
}
