//! Cuts texts to the room that a comment has, so that no large part pushes out the others.

use super::report::counted;

/// What is kept of a long line, when its text must be cut.
const MAX_LINE_BYTES: usize = 300;
/// How much of that stands before the first difference.
const LEAD_BYTES: usize = 60;
/// Enough for the line that counts those left out.
const NOTE_BYTES: usize = 40;

/// The most that each may take: the small get what they need, and the large share the rest equally.
pub(super) fn equal_share(sizes: impl Iterator<Item = usize>, mut room: usize) -> usize {
    let mut sizes: Vec<_> = sizes.collect();
    sizes.sort_unstable();
    for (done, size) in sizes.iter().enumerate() {
        let share = room / (sizes.len() - done);
        if *size > share {
            return share;
        }
        room -= size;
    }
    usize::MAX
}

/// The `parts`, which end in line feeds, in at most `room` bytes. Each keeps its first line if it can.
pub(super) fn parts(parts: &[String], room: usize) -> String {
    if parts.iter().map(String::len).sum::<usize>() <= room {
        return parts.concat();
    }
    let parts: Vec<_> = parts.iter().map(|part| with_short_lines(part)).collect();
    let share = equal_share(parts.iter().map(String::len), room);
    let cut = |part: &String| {
        let first_line = part.find('\n').map_or(0, |end| end + 1);
        lines(part, share.max(first_line + NOTE_BYTES))
    };
    lines(&parts.iter().map(cut).collect::<String>(), room)
}

/// The first lines of `text`, and the number of the others.
fn lines(text: &str, room: usize) -> String {
    if text.len() <= room {
        return text.to_owned();
    }
    let most = &text[..text.floor_char_boundary(room.saturating_sub(NOTE_BYTES))];
    let (kept, rest) = text.split_at(most.rfind('\n').map_or(0, |end| end + 1));
    format!("{kept}# {} did not fit\n", counted(rest.lines().count(), "more line"))
}

/// Of a long line that replaces another, it keeps the place where they start to differ.
fn with_short_lines(diff: &str) -> String {
    let lines: Vec<_> = diff.lines().collect();
    let runs: Vec<_> = lines.chunk_by(|a, b| a.bytes().next() == b.bytes().next()).collect();
    let mut out = String::new();
    for (at, run) in runs.iter().enumerate() {
        let opposite = match run[0].bytes().next() {
            Some(b'-') => runs.get(at + 1).filter(|next| next[0].starts_with('+')),
            Some(b'+') => runs[..at].last().filter(|previous| previous[0].starts_with('-')),
            _ => None,
        };
        for (index, line) in run.iter().enumerate() {
            out += &shortened(line, opposite.and_then(|other| other.get(index).copied()));
            out.push('\n');
        }
    }
    out
}

fn shortened(line: &str, counterpart: Option<&str>) -> String {
    if line.len() <= MAX_LINE_BYTES {
        return line.to_owned();
    }
    let pairs = line.bytes().zip(counterpart.unwrap_or_default().bytes()).skip(1);
    let common = pairs.take_while(|(own, other)| own == other).count();
    let (key_end, resume) = match common > 2 * LEAD_BYTES {
        true => {
            (line.floor_char_boundary(LEAD_BYTES), line.floor_char_boundary(common - LEAD_BYTES))
        }
        false => (0, 0),
    };
    let end = line.floor_char_boundary(resume + MAX_LINE_BYTES - key_end);
    let gap = |bytes: usize| {
        if bytes == 0 { String::new() } else { format!("[{} left out]", counted(bytes, "byte")) }
    };
    [&line[..key_end], &gap(resume - key_end), &line[resume..end], &gap(line.len() - end)].concat()
}

#[test]
fn a_long_line_keeps_the_place_that_differs() {
    let line = |sign, word| format!("{sign}  key: {0}{word}{0}\n", "é".repeat(5000));
    let long = format!("# first\n{}{}", line('-', "old"), line('+', "new"));
    let many = format!("# second\n{}", "+line\n".repeat(5000));
    let text = parts(&[long, many, "# third\n+last\n".into()], 2000);
    assert!(text.len() <= 2000);
    for expected in
        ["-  key: é", "éoldé", "énewé", "bytes left out]", "lines did not fit\n# third\n+last\n"]
    {
        assert!(text.contains(expected), "{expected} in {text}");
    }
}
