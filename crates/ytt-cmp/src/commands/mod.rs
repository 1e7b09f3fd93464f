//! One module for each command. Each has `Args`, and `run(Args) -> anyhow::Result<ExitCode>`.

mod check;
mod completions;
mod guard;
mod migrate;
mod render;
mod serve;
mod worker;
pub(crate) mod ytt;

macro_rules! commands {
    ($($(#[$attribute:meta])* $name:ident => $module:ident,)*) => {
        #[derive(clap::Subcommand)]
        pub(crate) enum Command {
            $($(#[$attribute])* $name($module::Args),)*
        }

        impl Command {
            pub fn run(self) -> anyhow::Result<std::process::ExitCode> {
                match self {
                    $(Self::$name(args) => $module::run(args),)*
                }
            }
        }
    };
}

commands! {
    /// Serve the plugins to Argo CD, one socket each
    Serve => serve,
    /// Print the manifests that the sidecar would return for an app
    Render => render,
    /// Run ytt's own command line
    #[command(disable_help_flag = true)]
    Ytt => ytt,
    /// List the plugins, find their problems, and say which one an app gets
    Check => check,
    /// Turn the configManagementPlugins of an old argocd-cm into definitions
    Migrate => migrate,
    /// Print a shell's completion script
    Completions => completions,
    /// Render the jobs that the parent process sends on standard input
    #[command(hide = true)]
    Worker => worker,
    /// Clean up after a render whose process is killed
    #[command(name = crate::settings::GUARD_COMMAND, hide = true)]
    Guard => guard,
}
