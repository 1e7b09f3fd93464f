//! `render --output-dir`: a directory for each app, and a file for each object.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use ytt_cmp_engine::argocd::fleet::{Application, Objects};

use crate::output;

/// Starts each file. Only files that have it are ever replaced or deleted.
const HEADER: &str = "# Written by ytt-cmp render.\n";

pub(super) fn write(directory: &Path, rendered: &[(&Application, &Objects)]) -> Result<()> {
    let mut counts: HashMap<&str, usize> = HashMap::new();
    rendered
        .iter()
        .for_each(|(application, _)| *counts.entry(application.name()).or_default() += 1);
    let mut targets = Vec::new();
    let mut names = HashSet::new();
    for (application, _) in rendered {
        let name = match application.manifest()["metadata"]["namespace"].as_str() {
            Some(namespace) if counts[application.name()] > 1 => {
                format!("{namespace}_{}", application.name())
            }
            _ => application.name().to_owned(),
        };
        let is_safe = !name.is_empty() && !name.starts_with('.') && !name.contains(['/', '\0']);
        ensure!(is_safe, "--output-dir: \"{name}\" cannot name a directory");
        targets.push(directory.join(&name));
        ensure!(
            names.insert(name),
            "--output-dir: two Applications are named {}; give only one of their files",
            application.name()
        );
    }
    for (target, (_, objects)) in targets.iter().zip(rendered) {
        replace(target, objects).with_context(|| format!("cannot write {}", target.display()))?;
    }
    Ok(())
}

fn replace(directory: &Path, objects: &Objects) -> Result<()> {
    ensure!(!directory.is_symlink(), "it is a link");
    fs::create_dir_all(directory)?;
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        if entry.file_type()?.is_file() && fs::read(entry.path())?.starts_with(HEADER.as_bytes()) {
            fs::remove_file(entry.path())?;
        } else {
            output::say(format_args!(
                "warning: {} is not a rendered object, and stays",
                entry.path().display()
            ));
        }
    }
    for (name, yaml) in objects.to_files() {
        let path = directory.join(&name);
        ensure!(path.symlink_metadata().is_err(), "{name} is in the way");
        fs::write(path, HEADER.to_owned() + &yaml)?;
    }
    Ok(())
}
