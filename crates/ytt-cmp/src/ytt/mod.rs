//! ytt's own command line.

use std::ffi::OsString;
use std::process::ExitCode;

/// `args` are the arguments after the program's name, or after `ytt-cmp ytt`.
pub fn main(_args: Vec<OsString>) -> ExitCode {
    eprintln!("ytt: Error: the command line is not built yet");
    ExitCode::FAILURE
}
