//! ytt's commands and flags, in the syntax of Go's pflag.

use std::ffi::OsString;

use anyhow::{Result, bail};
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, CommandFactory, FromArgMatches, Parser, ValueEnum};
use clap_complete::Shell;
use ytt_cmp_engine::ytt::{self, Format};

/// What the arguments ask for.
pub enum Task {
    Render(Flags),
    Reformat(Flags),
    Print(String),
}

/// Renders YAML templates as ytt does. The language is described at https://carvel.dev/ytt/
#[derive(Parser)]
#[command(name = "ytt", no_binary_name = true, args_override_self = true, mut_args = like_pflag)]
pub struct Flags {
    /// template (the default), fmt, version, help, or completion and a shell's name
    command: Vec<String>,
    /// A file, a directory, a URL or - for standard input; NAME= before it renames a file
    #[arg(short, long, value_name = "PATH")]
    pub file: Vec<String>,
    /// Set a file's path, type, exclude, for-output or exclusive-for-output
    #[arg(long, value_name = "FILE:KEY=VALUE")]
    pub file_mark: Vec<String>,
    /// Follow symbolic links that lead into this path
    #[arg(long, value_name = "PATH", value_delimiter = ',')]
    pub allow_symlink_destination: Vec<String>,
    /// Follow all symbolic links
    #[arg(long)]
    pub dangerous_allow_all_symlink_destinations: bool,
    /// Take the files from JSON: {"files": [{"name": ..., "data": ...}]}
    #[arg(long, value_name = "JSON", default_value = "", hide_default_value = true)]
    pub bulk_in: String,

    /// Set values from a plain YAML file, or a directory of them
    #[arg(long, value_name = "[@LIB:]PATH")]
    pub data_values_file: Vec<String>,
    /// Set values to the strings in variables such as PREFIX_a__b
    #[arg(long, value_name = "[@LIB:]PREFIX")]
    pub data_values_env: Vec<String>,
    /// Set values to the YAML in variables such as PREFIX_a__b
    #[arg(long, value_name = "[@LIB:]PREFIX")]
    pub data_values_env_yaml: Vec<String>,
    /// Set a value to a string
    #[arg(short = 'v', long, value_name = "[@LIB:]KEY=TEXT")]
    pub data_value: Vec<OsString>,
    /// Set a value to YAML
    #[arg(long, value_name = "[@LIB:]KEY=YAML")]
    pub data_value_yaml: Vec<OsString>,
    /// Set a value to the content of a file
    #[arg(long, value_name = "[@LIB:]KEY=PATH")]
    pub data_value_file: Vec<String>,
    /// Skip the validations of values
    #[arg(long)]
    pub dangerous_data_values_disable_validation: bool,

    /// Allow comments that start with neither #@ nor #! in templates
    #[arg(long)]
    pub ignore_unknown_comments: bool,
    /// Let a repeated key in a template replace the earlier one
    #[arg(long)]
    pub implicit_map_key_overrides: bool,
    /// Refuse unquoted scalars that could be read in two ways
    #[arg(short, long)]
    pub strict: bool,

    /// The format of the output
    #[arg(short, long, value_name = "TYPE", value_delimiter = ',')]
    pub output: Vec<OutputType>,
    /// Write the rendered files into this directory
    #[arg(long, value_name = "DIR", default_value = "", hide_default_value = true)]
    pub output_files: String,
    /// Delete this directory, then write the rendered files into it
    #[arg(long, value_name = "DIR", default_value = "", hide_default_value = true)]
    pub dangerous_emptied_output_directory: String,
    /// Print the rendered files, or the error, as JSON
    #[arg(long)]
    pub bulk_out: bool,
    /// Print the final values
    #[arg(long)]
    pub data_values_inspect: bool,
    /// Print the schema of the values; needs --output=openapi-v3
    #[arg(long)]
    pub data_values_schema_inspect: bool,
    /// Print the paths of the input files
    #[arg(long)]
    pub files_inspect: bool,
    /// Report the input files and the time taken
    #[arg(long)]
    pub debug: bool,
    /// Print the version of ytt that this program matches
    #[arg(long)]
    version: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum OutputType {
    Yaml,
    Json,
    Pos,
    OpenapiV3,
}

impl OutputType {
    pub fn format(self) -> Option<Format> {
        match self {
            Self::Yaml => Some(Format::Yaml),
            Self::Json => Some(Format::Json),
            Self::Pos => Some(Format::Positions),
            Self::OpenapiV3 => None,
        }
    }
}

/// A value may start with `-`, and a switch may be given `=false`.
fn like_pflag(arg: Arg) -> Arg {
    match arg.get_action() {
        _ if arg.is_positional() => arg,
        ArgAction::SetTrue => arg
            .action(ArgAction::Set)
            .num_args(0..=1)
            .require_equals(true)
            .value_name("BOOL")
            .value_parser(switch)
            .default_missing_value("true")
            .default_value("false")
            .hide_default_value(true),
        _ => arg.allow_hyphen_values(true),
    }
}

fn switch(text: &str) -> Result<bool, &'static str> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Ok(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Ok(false),
        _ => Err("expected true or false"),
    }
}

impl Task {
    pub fn parse(args: Vec<OsString>) -> Result<Self> {
        let mut command = Flags::command();
        let matches = match command.try_get_matches_from_mut(args) {
            Ok(matches) => matches,
            Err(help) if help.kind() == ErrorKind::DisplayHelp => {
                return Ok(Self::Print(help.to_string()));
            }
            Err(error) => bail!("{}", error.to_string().trim_start_matches("error: ").trim_end()),
        };
        let flags = Flags::from_arg_matches(&matches)?;
        let version = || Self::Print(format!("ytt version {}\n", ytt::VERSION));
        Ok(match flags.command.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            [] if flags.version => version(),
            [] | ["template" | "tpl" | "t"] => Self::Render(flags),
            ["fmt"] => {
                let given = |id: &&str| matches.value_source(id) == Some(ValueSource::CommandLine);
                let known = ["Flags", "command", "file", "strict", "debug"];
                let mut ids = matches.ids().map(|id| id.as_str()).filter(given);
                if let Some(id) = ids.find(|id| !known.contains(id)) {
                    bail!("fmt does not take --{}", id.replace('_', "-"));
                }
                Self::Reformat(flags)
            }
            ["version"] => version(),
            ["help", ..] => Self::Print(command.render_help().to_string()),
            ["completion", shell] => {
                let Ok(shell) = shell.parse::<Shell>() else { bail!("unknown shell '{shell}'") };
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut command, "ytt", &mut script);
                Self::Print(String::from_utf8(script)?)
            }
            _ => bail!("unknown command '{}'; input files go after -f", flags.command.join(" ")),
        })
    }
}
