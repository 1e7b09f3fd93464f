//! Standard output and standard error, either of which may be a closed pipe.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use ytt_cmp_engine::diagnostics::{Diagnostic, printable};

/// A reader that has gone, such as `head`, is no error.
pub(crate) fn print(text: impl AsRef<[u8]>) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    let written = stdout.write_all(text.as_ref()).and_then(|()| stdout.flush());
    written.or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

/// A line on standard error. Unlike `eprintln!`, it cannot panic.
pub(crate) fn say(line: impl Display) {
    _ = writeln!(io::stderr(), "{}", printable(&line.to_string()));
}

/// One error, warning or note on standard error.
pub(crate) fn report(diagnostic: &Diagnostic) {
    say(format_args!("{}: {diagnostic}", diagnostic.severity));
}

/// Rows in columns, each line starting with `indent`.
pub(crate) fn table<const N: usize>(indent: &str, rows: &[[impl AsRef<str>; N]]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].as_ref().chars().count()).max();
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0).min(200));
    let line = |row: &[_; N]| {
        let cell = |(cell, width): (_, usize)| format!("{:width$}  ", AsRef::<str>::as_ref(cell));
        let cells: String = row.iter().zip(widths).map(cell).collect();
        format!("{indent}{}\n", printable(cells.trim_end()))
    };
    rows.iter().map(line).collect()
}
