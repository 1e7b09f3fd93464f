//! ytt's own command line: the same flags, standard output and exit status.

mod bulk;
mod directory;
mod flags;
mod inputs;
mod values;

use std::convert::Infallible;
use std::ffi::{OsString, c_long};
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use ytt_cmp_engine::ytt::{self, Format, Input, Output, OutputFile, Product};

use self::flags::{Flags, OutputType, Task};
use self::inputs::{Candidate, Finder};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(allow_hyphen_values = true)]
    args: Vec<OsString>,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    Ok(main(args.args))
}

/// `args` are the arguments after the program's name, or after `ytt-cmp ytt`.
pub(crate) fn main(args: Vec<OsString>) -> ExitCode {
    let work = || execute(args).map(|()| exit_at_once());
    let (error, status) = match crate::render_thread::run(work) {
        Ok(Err(error)) => (error, ExitCode::FAILURE),
        // ytt exits with 2 when it panics.
        Err(error) => (error, ExitCode::from(2)),
    };
    let kind = error.downcast_ref::<io::Error>().map(io::Error::kind);
    if kind != Some(io::ErrorKind::BrokenPipe) {
        warn(&format!("ytt: Error: {}", describe(&error)));
    }
    status
}

/// Ends the process without first handing its stack and its heap back piece by piece.
fn exit_at_once() -> Infallible {
    const SKIP_CLEANUP: c_long = 2;
    mimalloc::option_set(mimalloc::sys::mi_option_destroy_on_exit, SKIP_CLEANUP);
    std::process::exit(0)
}

fn execute(args: Vec<OsString>) -> Result<()> {
    match Task::parse(args)? {
        Task::Print(text) => print(text.as_bytes()),
        Task::Reformat(flags) => reformat(&flags),
        Task::Render(flags) => {
            let started = Instant::now();
            let result = template(&flags);
            if flags.debug {
                warn(&format!("total: {:?}", started.elapsed()));
            }
            result
        }
    }
}

fn reformat(flags: &Flags) -> Result<()> {
    for candidate in Finder::new(flags).find_all(&flags.file)? {
        if candidate.is_yaml() {
            print(ytt::reformat(&candidate.read()?, flags.strict)?.as_bytes())?;
        }
    }
    Ok(())
}

fn template(flags: &Flags) -> Result<()> {
    let mut finder = Finder::new(flags);
    let candidates = match flags.bulk_in.as_str() {
        "" => finder.find_all(&flags.file)?,
        json => bulk::read(json)?,
    };
    // The process is about to end, which frees a large tree much faster than dropping it.
    let rendered = render(flags, candidates, &mut finder).map(ManuallyDrop::new);
    if flags.bulk_out {
        return print(bulk::write(rendered.as_deref())?.as_bytes());
    }
    let output = rendered?;
    if !flags.dangerous_emptied_output_directory.is_empty() {
        return directory::replace(&flags.dangerous_emptied_output_directory, &output);
    }
    if !flags.output_files.is_empty() {
        return directory::add(&flags.output_files, &output);
    }
    let format = flags.output.iter().find_map(|it| it.format()).unwrap_or(Format::Yaml);
    ManuallyDrop::new(output.print_in_pieces(format)?).iter().try_for_each(|piece| print(piece))?;
    if output.files().any(OutputFile::is_text) {
        warn("ytt: Warning: text templates are not printed; use --output-files to get them");
    }
    Ok(())
}

fn render(flags: &Flags, mut candidates: Vec<Candidate>, finder: &mut Finder) -> Result<Output> {
    let mut input = Input::default();
    input.product = product(flags)?;
    let refusal = |error| anyhow::anyhow!("--file-mark {error}");
    let marks = ytt::FileMarks::parse(&flags.file_mark).map_err(refusal)?;
    let unmatched = marks.apply(&mut candidates, |it| (&it.original_path, &mut it.file));
    for mark in unmatched.map_err(refusal)? {
        warn(&format!("ytt: Warning: --file-mark '{mark}' matches no file"));
    }
    for candidate in candidates {
        if flags.debug {
            warn(&format!("file: {}", candidate.file.path));
        }
        if input.product == Product::FileList {
            input.files.push(candidate.file);
            continue;
        }
        // ytt reads a data file only if a template asks for it, so it may well be unreadable.
        let is_optional = candidate.is_data();
        match candidate.read() {
            Ok(file) => input.files.push(file),
            Err(error) if is_optional => warn(&format!("ytt: Warning: left out: {error:#}")),
            Err(error) => return Err(error),
        }
    }
    if input.product != Product::FileList {
        input.values = values::collect(flags, finder)?;
    }
    input.options.ignore_unknown_comments = flags.ignore_unknown_comments;
    input.options.implicit_map_key_overrides = flags.implicit_map_key_overrides;
    input.options.strict = flags.strict;
    input.options.skip_validation = flags.dangerous_data_values_disable_validation;
    input.messages = Some(Arc::new(warn));
    Ok(ytt::render_once(input)?)
}

fn product(flags: &Flags) -> Result<Product> {
    let is_openapi = flags.output.contains(&OutputType::OpenapiV3);
    Ok(match (flags.data_values_schema_inspect, is_openapi) {
        _ if flags.files_inspect => Product::FileList,
        (true, true) => Product::OpenApiSchema,
        (true, false) => bail!("--data-values-schema-inspect needs --output=openapi-v3"),
        (false, true) => bail!("--output=openapi-v3 needs --data-values-schema-inspect"),
        _ if flags.data_values_inspect => Product::DataValues,
        _ => Product::Templates,
    })
}

/// Like `{error:#}`, which would hide the lines that an engine error quotes.
fn describe(error: &anyhow::Error) -> String {
    error.chain().map(|cause| cause.to_string()).collect::<Vec<_>>().join(": ")
}

fn print(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes).and_then(|()| stdout.flush()).context("cannot write the output")
}

fn warn(message: &str) {
    _ = writeln!(io::stderr(), "{message}");
}
