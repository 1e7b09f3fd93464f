//! The sidecar's log, on standard error.

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

#[derive(clap::Args)]
#[group(id = "logging")]
pub(super) struct Flags {
    /// The form of log lines
    #[arg(long, env = "YTT_CMP_LOG_FORMAT", value_name = "FORMAT", default_value = "json")]
    log_format: Format,

    /// error, warn, info, or debug, which also logs text that may hold values
    #[arg(long, env = "YTT_CMP_LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    log_level: Level,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Json,
    Text,
}

impl Flags {
    pub fn start(&self) {
        let filter = Targets::new().with_target("ytt_cmp", self.log_level);
        let log = tracing_subscriber::registry().with(filter);
        let lines =
            tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
        match self.log_format {
            Format::Json => log.with(lines.json().flatten_event(true)).init(),
            Format::Text => log.with(lines.with_ansi(false)).init(),
        }
    }
}
