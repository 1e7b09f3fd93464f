//! `--file-mark`.

use anyhow::{Context, Result, bail, ensure};
use ytt_cmp_engine::ytt::FileType;

use super::inputs::Candidate;

#[derive(Clone, Copy)]
enum Mark<'a> {
    Path(&'a str),
    Type(FileType),
    Exclude,
    ForOutput,
    ExclusiveForOutput,
}

pub fn apply(marks: &[String], candidates: Vec<Candidate>) -> Result<Vec<Candidate>> {
    // Each with whether it is marked exclusive-for-output.
    let mut files: Vec<_> = candidates.into_iter().map(|candidate| (candidate, false)).collect();
    let mut any_exclusive = false;
    for text in marks {
        let (pattern, mark) = parse(text).with_context(|| format!("--file-mark '{text}'"))?;
        let mut matched = false;
        files.retain_mut(|(candidate, exclusive)| {
            if !matches(pattern, &candidate.original_path) {
                return true;
            }
            matched = true;
            match mark {
                Mark::Path(path) => candidate.file.path = path.into(),
                Mark::Type(file_type) => candidate.file.file_type = Some(file_type),
                Mark::Exclude => return false,
                Mark::ForOutput => candidate.file.for_output = Some(true),
                Mark::ExclusiveForOutput => (*exclusive, any_exclusive) = (true, true),
            }
            true
        });
        ensure!(matched, "--file-mark '{text}' matches no file; its path is relative to -f");
    }
    let finish = |(mut candidate, exclusive): (Candidate, bool)| {
        if any_exclusive {
            candidate.file.for_output = Some(exclusive);
        }
        candidate
    };
    Ok(files.into_iter().map(finish).collect())
}

fn parse(text: &str) -> Result<(&str, Mark<'_>)> {
    let parts = text.split_once(':').and_then(|(path, rest)| Some((path, rest.split_once('=')?)));
    let (pattern, setting) = parts.context("expected FILE:KEY=VALUE")?;
    let mark = match setting {
        ("path", path) => Mark::Path(path),
        ("type", "yaml-template") => Mark::Type(FileType::YamlTemplate),
        ("type", "yaml-plain") => Mark::Type(FileType::YamlPlain),
        ("type", "text-template") => Mark::Type(FileType::TextTemplate),
        ("type", "text-plain") => Mark::Type(FileType::TextPlain),
        ("type", "starlark") => Mark::Type(FileType::Starlark),
        ("type", "data") => Mark::Type(FileType::Data),
        ("type", _) => {
            bail!("expected yaml-template, yaml-plain, text-template, text-plain, starlark or data")
        }
        ("exclude", "true") => Mark::Exclude,
        ("for-output", "true") => Mark::ForOutput,
        ("exclusive-for-output", "true") => Mark::ExclusiveForOutput,
        (key @ ("exclude" | "for-output" | "exclusive-for-output"), _) => {
            bail!("{key} can only be true")
        }
        _ => bail!("expected the key path, type, exclude, for-output or exclusive-for-output"),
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
