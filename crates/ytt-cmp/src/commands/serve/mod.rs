//! `ytt-cmp serve`: the sidecar.

mod fetch;
mod logging;

use std::net::{SocketAddr, ToSocketAddrs};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::bail;
use ytt_cmp_protocol::server::{self, ServerConfig};

use crate::settings::{Operator, PluginArgs};
use crate::{limits, paths};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    plugins: PluginArgs,

    /// Serve /live, /ready and /metrics on HOST:PORT, or on :PORT of every interface
    #[arg(long, env = "YTT_CMP_HTTP_ADDR", value_name = "ADDR", value_parser = address)]
    http_addr: Option<SocketAddr>,

    /// How long running renders may take to finish after SIGTERM
    #[arg(long, env = "YTT_CMP_DRAIN_TIMEOUT", value_name = "SECONDS", default_value = "25")]
    #[arg(value_parser = limits::seconds)]
    drain_timeout: Duration,

    #[command(flatten)]
    logging: logging::Flags,

    #[command(flatten, next_help_heading = "Large repositories")]
    fetch: fetch::Flags,

    #[command(flatten, next_help_heading = "Limits (defaults shrink to fit the container)")]
    pub limits: limits::Flags,

    #[command(flatten)]
    pub operator: Operator,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    if !cfg!(target_os = "linux") {
        bail!(
            "serve runs only on Linux, beside Argo CD's repo-server; `ytt-cmp render` gives the same result here"
        );
    }
    if std::process::id() == 1 {
        let mut server = std::process::Command::new(paths::this_program()?);
        server.args(std::env::args_os().skip(1));
        std::process::exit(server::run_as_init(server)?);
    }
    let mut problems = Vec::new();
    let mut limits = args.limits.resolve(&mut problems);
    let shared = args.operator.shared_config();
    let shared = shared.map_err(|error| problems.push(format!("{error:#}"))).ok();
    limits.output_size =
        shared.as_ref().map_or(limits.output_size, |config| config.max_output_bytes);
    let (catalog, unknown_names) = args.plugins.selection().catalog();
    problems.extend(unknown_names.iter().map(ToString::to_string));
    let config = ServerConfig {
        catalog,
        socket_dir: paths::socket_dir(),
        work_dir: paths::work_dir(),
        http_addr: args.http_addr,
        limits,
        worker: paths::worker_command(&[])?,
        programs: paths::provided_programs()?,
        drain_timeout: args.drain_timeout,
        release_memory: crate::release_memory,
        fetch: args.fetch.config(shared.iter().flat_map(|config| config.git_credentials.clone())),
    };
    problems.extend(config.problems());
    if !problems.is_empty() {
        bail!("cannot start:\n- {}", problems.join("\n- "));
    }
    args.logging.start();
    shared.inspect(|config| args.fetch.warn_if_unused(config));
    server::serve(config)?;
    Ok(ExitCode::SUCCESS)
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let addresses = match text.strip_prefix(':') {
        // Both families where there is IPv6, since a pod may have either kind of address.
        Some(port) if std::net::TcpListener::bind("[::]:0").is_ok() => format!("[::]:{port}"),
        Some(port) => format!("0.0.0.0:{port}"),
        None => text.to_owned(),
    };
    let address = addresses.to_socket_addrs().ok().and_then(|mut all| all.next());
    address.ok_or_else(|| "expected HOST:PORT or :PORT".to_owned())
}
