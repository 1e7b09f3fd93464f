//! One module for each command. Each has `Args`, and `run(Args) -> anyhow::Result<ExitCode>`.

mod apps;
mod check;
mod completions;
mod diff;
mod guard;
mod init;
mod lock;
mod migrate;
mod render;
mod schema;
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
                // The sidecar handles signals itself, and the next one clears what a killed one left.
                if !matches!(self, Self::Serve(_) | Self::Guard(_)) {
                    guard::turn_on()?;
                }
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
    /// List the Applications that Argo CD would have
    Apps => apps,
    /// Show what changes in every app between two Git revisions
    Diff => diff,
    /// Pin the packages that apps fetch, in ytt-cmp.lock
    Lock => lock,
    /// Set up a repository for diff, and say which apps render
    Init => init,
    /// Print an app's data values as a JSON Schema, for editors
    Schema => schema,
    /// Run ytt's own command line
    #[command(disable_help_flag = true)]
    Ytt => ytt,
    /// List the plugins, find their problems, and say which one an app gets
    Check => check,
    /// Turn the plugins of an old argocd-cm, or of argo-helm's values, into definitions
    Migrate => migrate,
    /// Print a shell's completion script
    Completions => completions,
    /// Render the jobs that the parent process sends on standard input
    #[command(hide = true)]
    Worker => worker,
    /// Clean up after a process that is killed
    #[command(name = crate::settings::GUARD_COMMAND, hide = true)]
    Guard => guard,
}
