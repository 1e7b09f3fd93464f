//! Reports every invalid value on the command line at once.

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{Arg, Command, Error, value_parser};

/// Reports `error` and exits. clap stops at the first bad value, but each attempt costs an
/// operator a rollout, so all of them are listed.
pub(crate) fn exit(command: Command, error: &Error) -> ! {
    let subcommand = std::env::args_os().nth(1).and_then(|name| command.find_subcommand(name));
    let errors = subcommand.filter(|_| is_bad_value(error)).map(bad_values).unwrap_or_default();
    if errors.len() < 2 {
        error.exit();
    }
    for error in errors {
        eprintln!("{}", error.to_string().split("\n\n").next().unwrap_or_default());
    }
    std::process::exit(error.exit_code())
}

/// Parses the command line once for each flag, with any value allowed for the others.
fn bad_values(command: &Command) -> Vec<Error> {
    let lenient = |arg: Arg| {
        if arg.get_action().takes_values() {
            arg.value_parser(value_parser!(OsString))
        } else {
            arg.env(None)
        }
    };
    let errors = command.get_arguments().filter_map(|strict| {
        let command = command
            .clone()
            .mut_args(|arg| if arg.get_id() == strict.get_id() { arg } else { lenient(arg) });
        command.try_get_matches_from(std::env::args_os().skip(1)).err().filter(is_bad_value)
    });
    let mut errors: Vec<_> = errors.collect();
    errors.dedup_by_key(|error| error.to_string());
    errors
}

fn is_bad_value(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::ValueValidation | ErrorKind::InvalidValue)
}
