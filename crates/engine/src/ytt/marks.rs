//! ytt's `--file-mark`.

use super::input::{File, FileType};
use crate::diagnostics::source::error::{Error, Result, fail};

/// Changes to how files are treated, each written `FILE:KEY=VALUE`.
#[derive(Clone, Debug, Default)]
pub struct FileMarks(Vec<Marking>);

#[derive(Clone, Debug)]
struct Marking {
    text: String,
    pattern: String,
    mark: Mark,
}

#[derive(Clone, Debug)]
enum Mark {
    Path(String),
    Type(FileType),
    Exclude,
    ForOutput,
    ExclusiveForOutput,
}

impl FileMarks {
    /// An error starts with the mark, in quotes.
    pub fn parse(marks: &[String]) -> Result<Self> {
        let read = |text: &String| {
            let (pattern, mark) = parse(text).map_err(|it| it.context(format_args!("'{text}'")))?;
            Ok(Marking { text: text.clone(), pattern: pattern.into(), mark })
        };
        marks.iter().map(read).collect::<Result<_>>().map(Self)
    }

    /// Marks the files in `items`. `parts` gives the path that marks match, and the file.
    ///
    /// A mark that matches nothing is an error, unless it has a wildcard: those are returned.
    pub fn apply<T>(
        &self,
        items: &mut Vec<T>,
        parts: impl Fn(&mut T) -> (&str, &mut File),
    ) -> Result<Vec<&str>> {
        let (mut unmatched, mut exclusive) = (Vec::new(), Vec::new());
        for Marking { text, pattern, mark } in &self.0 {
            let mut matched = false;
            items.retain_mut(|item| {
                let (path, file) = parts(item);
                if !matches(pattern, path) {
                    return true;
                }
                matched = true;
                match mark {
                    Mark::Path(path) => file.path = path.clone(),
                    Mark::Type(file_type) => file.file_type = Some(*file_type),
                    Mark::Exclude => return false,
                    Mark::ForOutput => file.for_output = Some(true),
                    Mark::ExclusiveForOutput => {}
                }
                true
            });
            match (matched, mark) {
                (true, Mark::ExclusiveForOutput) => exclusive.push(pattern),
                (true, _) => {}
                (false, _) if pattern.contains('*') => unmatched.push(text.as_str()),
                (false, _) => fail!("'{text}' matches no file; its path is relative to -f"),
            }
        }
        for (path, file) in items.iter_mut().map(parts).filter(|_| !exclusive.is_empty()) {
            file.for_output = Some(exclusive.iter().any(|pattern| matches(pattern, path)));
        }
        Ok(unmatched)
    }
}

fn parse(text: &str) -> Result<(&str, Mark)> {
    let parts = text.split_once(':').and_then(|(path, rest)| Some((path, rest.split_once('=')?)));
    let (pattern, setting) = parts.ok_or_else(|| Error::new("expected FILE:KEY=VALUE"))?;
    let mark = match setting {
        ("path", path) => Mark::Path(path.into()),
        ("type", "yaml-template") => Mark::Type(FileType::YamlTemplate),
        ("type", "yaml-plain") => Mark::Type(FileType::YamlPlain),
        ("type", "text-template") => Mark::Type(FileType::TextTemplate),
        ("type", "text-plain") => Mark::Type(FileType::TextPlain),
        ("type", "starlark") => Mark::Type(FileType::Starlark),
        ("type", "data") => Mark::Type(FileType::Data),
        ("type", _) => {
            fail!("expected yaml-template, yaml-plain, text-template, text-plain, starlark or data")
        }
        ("exclude", "true") => Mark::Exclude,
        ("for-output", "true") => Mark::ForOutput,
        ("exclusive-for-output", "true") => Mark::ExclusiveForOutput,
        (key @ ("exclude" | "for-output" | "exclusive-for-output"), _) => {
            fail!("{key} can only be true")
        }
        _ => fail!("expected the key path, type, exclude, for-output or exclusive-for-output"),
    };
    Ok((pattern, mark))
}

/// The first `**/*` stands for any text, and the first other `*` for any within one name.
fn matches(pattern: &str, path: &str) -> bool {
    let Some((before, after)) = pattern.split_once("**/*") else {
        return matches_star(pattern, path);
    };
    let cuts = || (0..=path.len()).filter(|&cut| path.is_char_boundary(cut));
    let matches_after =
        |rest: &str| if before.contains('*') { after == rest } else { matches_star(after, rest) };
    let start = cuts().find(|&cut| matches_star(before, &path[..cut]));
    start.is_some_and(|start| cuts().any(|end| end > start && matches_after(&path[end..])))
}

fn matches_star(pattern: &str, path: &str) -> bool {
    let Some((before, after)) = pattern.split_once('*') else { return pattern == path };
    let middle = path.strip_prefix(before).and_then(|rest| rest.strip_suffix(after));
    middle.is_some_and(|middle| !middle.is_empty() && !middle.contains('/'))
}
