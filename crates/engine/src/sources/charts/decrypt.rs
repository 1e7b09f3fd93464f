//! Reads a chart's files, and decrypts only those that Helm can use. A chart's directory often
//! holds the encrypted values of other clusters, under other keys.

use memchr::memmem;

use super::archive::Files;
use crate::diagnostics::Result;
use crate::repository::path::split;
use crate::repository::{Walked, Workspace};

pub(super) fn read_files(files: Vec<Walked>, workspace: &Workspace<'_>) -> Result<Files> {
    let (mut loaded, mut others) = (Vec::new(), Vec::new());
    for Walked { name, path } in files {
        let (directory, base) = split(&name);
        let is_chart_root = directory.is_empty() || directory.rsplit('/').nth(1) == Some("charts");
        let is_values = is_chart_root && base == "values.yaml";
        match is_values || directory.split('/').any(|part| matches!(part, "templates" | "crds")) {
            true => loaded.push((name, workspace.read(&path)?)),
            false => others.push((name, path)),
        }
    }
    let reads_files = workspace.decrypts_any()
        && loaded.iter().any(|(_, text)| memmem::find(text, b".Files").is_some());
    for (name, path) in others {
        let content = if reads_files {
            workspace.read_in_case(&path)
        } else {
            workspace.read_undecrypted(&path)
        };
        loaded.push((name, content?));
    }
    Ok(loaded.into_iter().collect())
}
