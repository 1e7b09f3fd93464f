//! `--bulk-in` and `--bulk-out`: files as JSON.

use anyhow::{Context, Error, Result};
use serde::{Deserialize, Serialize};
use ytt_cmp_engine::ytt::Output;

use super::inputs::Candidate;

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Bulk {
    #[serde(alias = "Files", skip_serializing_if = "Vec::is_empty")]
    files: Vec<BulkFile>,
    #[serde(skip_serializing_if = "Option::is_none")]
    errors: Option<String>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct BulkFile {
    #[serde(alias = "Name")]
    name: String,
    #[serde(alias = "Data")]
    data: String,
}

pub fn read(json: &str) -> Result<Vec<Candidate>> {
    let bulk: Bulk = serde_json::from_str(json).context("--bulk-in")?;
    Ok(bulk.files.into_iter().map(|file| Candidate::in_memory(&file.name, file.data)).collect())
}

pub fn write(rendered: Result<&Output, &Error>) -> Result<String> {
    let mut bulk = Bulk::default();
    match rendered.map_err(super::describe).and_then(files) {
        Ok(files) => bulk.files = files,
        Err(error) => bulk.errors = Some(error),
    }
    let mut json = serde_json::to_string(&bulk)?;
    // Go escapes these too, and they occur only inside strings.
    for character in ['<', '>', '&', '\u{2028}', '\u{2029}'] {
        json = json.replace(character, &format!("\\u{:04x}", u32::from(character)));
    }
    Ok(json)
}

fn files(output: &Output) -> Result<Vec<BulkFile>, String> {
    let files = output.files().map(|file| {
        let content = output.print_file(file).map_err(|error| error.to_string())?;
        Ok(BulkFile { name: file.path().into(), data: String::from_utf8_lossy(&content).into() })
    });
    files.collect()
}
