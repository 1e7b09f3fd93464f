//! What an Application and the operator set, turned into the engine's terms.

mod announce;
mod fleet;
mod fleet_file;
mod operator;
mod packages;
mod plugins;
mod sent;

use ytt_cmp_engine::argocd::job::Executor;
use ytt_cmp_engine::diagnostics::{Code, Diagnostic};
use ytt_cmp_engine::pipeline::{Config, Renderer, Request};

use self::sent::Sent;

pub(crate) use self::announce::announce;
pub(crate) use self::fleet::{FleetArgs, LocalArgs, RenderingArgs};
pub(crate) use self::fleet_file::{FleetCommand, with_arguments_of, with_fleet_file};
pub(crate) use self::operator::{GUARD_COMMAND, Operator};
pub(crate) use self::packages::{CacheDirArg, PackageArgs};
pub(crate) use self::plugins::PluginArgs;
pub(crate) use self::sent::data_value_of_flag;

/// The request that Argo CD's variables describe. Of two with one name, the later wins.
/// `declared` are the plugin's own parameters, which templates read from `app.parameters`.
pub(crate) fn request(
    env: &[(String, String)],
    declared: Option<&[String]>,
) -> Result<Request, Diagnostic> {
    let sent = Sent::read(env)?;
    declared.map_or(Ok(()), |declared| sent.check_parameters(declared))?;
    let data_values = sent.data_values()?;
    let mut request = Request::of(sent.app)?;
    request.ytt.data_values = data_values;
    Ok(request)
}

pub(crate) fn executor(config: Config) -> Executor {
    Executor {
        renderer: Renderer::new(config),
        build_request: request,
        added_values: Default::default(),
    }
}

fn invalid(message: String) -> Diagnostic {
    // Names come from the Application, and may be of any length.
    Diagnostic::new(Code::Setting, &message[..message.floor_char_boundary(1000)])
}
