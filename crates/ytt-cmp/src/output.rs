//! Standard output and standard error, either of which may be a closed pipe.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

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

/// `text` with escapes for control characters, with which a repository could drive a terminal.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |it: char| it.is_control() && it != '\n' && it != '\t';
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let escape =
        |it: char| if is_unsafe(it) { it.escape_default().collect() } else { it.to_string() };
    text.chars().map(escape).collect()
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
