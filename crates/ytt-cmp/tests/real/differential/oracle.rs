//! Runs the real ytt, on many cases at once where it can.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::{Case, Outcome};

/// ytt gives overlays the files in an order that varies between runs. Ours is its most likely.
const RETRIES: usize = 12;

/// ytt's outcome for each case. `hints` decide how the cases are grouped into processes, and which
/// outcome counts where ytt has several.
pub fn render_all(cases: &[Case], hints: &[Outcome]) -> Vec<Outcome> {
    let directory = tempfile::tempdir().unwrap();
    let root = directory.path();
    for (index, case) in cases.iter().enumerate() {
        for (path, text) in &case.0 {
            let path = root.join(format!("case{index}/{path}"));
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
    }
    let mut batched = vec![None; cases.len()];
    let likely: Vec<usize> = (0..cases.len()).filter(|&index| hints[index].is_ok()).collect();
    together(root, cases, &likely, &mut batched);
    let outcomes = batched.into_iter().enumerate().map(|(index, printed)| match printed {
        Some(printed) if Ok(&printed) == hints[index].as_ref() => Ok(printed),
        // A library is not quite a root directory, so only a run of its own counts against a case.
        _ => {
            let files = cases[index].0.iter().map(|(path, _)| format!("{path}=case{index}/{path}"));
            let mut runs = std::iter::repeat_with(|| ytt(root, files.clone(), &[]));
            let agrees = |outcome: &Outcome| outcome.as_ref().ok() == hints[index].as_ref().ok();
            let first = runs.next().unwrap();
            let retries = if agrees(&first) || cases[index].0.len() == 1 { 0 } else { RETRIES };
            runs.take(retries).find(agrees).unwrap_or(first)
        }
    });
    outcomes.collect()
}

pub fn is_crash(error: &str) -> bool {
    error.contains("goroutine ") || error.contains("- (p) ")
}

/// Renders each case as a private library. One failure ends ytt, so a failed group is halved.
fn together(root: &Path, cases: &[Case], group: &[usize], printed: &mut [Option<String>]) {
    if group.len() < 2 {
        return;
    }
    let mut files = Vec::new();
    for &index in group {
        let template = format!(
            "#@ load('@ytt:library', 'library')\n#@ load('@ytt:template', 'template')\n\
             --- #@ template.replace(library.get('case{index}').eval())\n"
        );
        fs::write(root.join(format!("{index}.yml")), template).unwrap();
        files.push(format!("{index}.yml"));
        let paths = cases[index].0.iter().map(|(path, _)| format!("case{index}/{path}"));
        files.extend(paths.map(|path| format!("_ytt_lib/{path}={path}")));
    }
    let Ok(json) = ytt(root, files, &["--bulk-out"]) else { return };
    let bulk: serde_json::Value = serde_json::from_str(&json).unwrap();
    if bulk.get("errors").is_some() {
        let (left, right) = group.split_at(group.len() / 2);
        together(root, cases, left, printed);
        return together(root, cases, right, printed);
    }
    for file in bulk["files"].as_array().into_iter().flatten() {
        let index: usize = file["name"].as_str().unwrap().trim_end_matches(".yml").parse().unwrap();
        printed[index] = file["data"].as_str().map(String::from);
    }
}

fn ytt(directory: &Path, files: impl IntoIterator<Item = String>, flags: &[&str]) -> Outcome {
    let files = files.into_iter().map(|file| format!("--file={file}"));
    // A few overlays make ytt loop without end as a library. Those cases are then run on their own.
    let mut command = Command::new("timeout");
    command.args(["30", "ytt"]);
    let output = command.current_dir(directory).args(files).args(flags).output();
    let output = output.expect("timeout is on the PATH");
    assert_ne!(output.status.code(), Some(127), "ytt is not on the PATH");
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}
