//! The repository's root and the app directory, from the command line or the current directory.

use std::env;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail};
use ytt_cmp_engine::argocd::preview::existing;
use ytt_cmp_engine::repository::path::clean;

pub(crate) struct AppDir {
    pub repo_root: PathBuf,
    /// Relative to the root.
    pub path: String,
}

impl AppDir {
    /// `is_stock_command` lets `ARGOCD_APP_SOURCE_PATH` say where the root is.
    pub fn find(
        given: Option<&Path>,
        repo_root: Option<&Path>,
        is_stock_command: bool,
    ) -> Result<Self> {
        let app_dir = match (given, repo_root) {
            (Some(relative), Some(root)) if !relative.exists() => existing(&root.join(relative))?,
            (Some(given), _) => existing(given)?,
            (None, _) => existing(Path::new("."))?,
        };
        let root = match repo_root {
            Some(root) => existing(root)?,
            None => guess_root(&app_dir, is_stock_command)?,
        };
        let path = match app_dir.strip_prefix(&root) {
            Ok(path) => path.to_str().context("the app directory's name is not UTF-8")?,
            Err(_) if given.is_none() => "",
            Err(_) => bail!("{} is not inside {}", app_dir.display(), root.display()),
        };
        Ok(Self { path: path.to_owned(), repo_root: root })
    }

    /// A path that exists from the current directory, as the app would name it. Any other as it is.
    pub fn path_from_app(&self, given: &str) -> Result<String> {
        if !Path::new(given).exists() {
            return Ok(given.to_owned());
        }
        let (target, app) = (existing(Path::new(given))?, self.repo_root.join(&self.path));
        let shared = app.components().zip(target.components()).take_while(|(a, b)| a == b).count();
        let upward = app.components().skip(shared).map(|_| Component::ParentDir);
        let path: PathBuf = upward.chain(target.components().skip(shared)).collect();
        Ok(clean(path.to_str().with_context(|| format!("the path of {given} is not UTF-8"))?))
    }
}

fn guess_root(app_dir: &Path, is_stock_command: bool) -> Result<PathBuf> {
    // A stock server runs its command in the app directory, and may have been sent no `.git`.
    let source_path = env::var_os("ARGOCD_APP_SOURCE_PATH").filter(|_| is_stock_command);
    let names = source_path.iter().flat_map(|path| Path::new(path).components().rev());
    let names: Vec<_> = names.filter(|part| matches!(part, Component::Normal(_))).collect();
    let shared = names.iter().zip(app_dir.components().rev()).take_while(|(a, b)| *a == b).count();
    let upload_root = app_dir.ancestors().nth(shared);
    if let Some(root) = upload_root.filter(|_| source_path.is_some() && shared == names.len()) {
        return Ok(root.to_owned());
    }
    let current = existing(Path::new("."))?;
    let checkout = app_dir.ancestors().find(|directory| directory.join(".git").exists());
    // With --plugin-use-manifest-generate-paths, the upload starts further down that path.
    let root = checkout.or(upload_root.filter(|_| shared > 0));
    Ok(root.unwrap_or(if app_dir.starts_with(&current) { &current } else { app_dir }).to_owned())
}

/// This process's `ARGOCD_*` and `KUBE_*` variables.
pub(crate) fn variables() -> Result<Vec<(String, String)>> {
    let read = |(name, value): (OsString, OsString)| {
        let name = name
            .into_string()
            .ok()
            .filter(|name| name.starts_with("ARGOCD_") || name.starts_with("KUBE_"))?;
        let value = value.into_string().ok().with_context(|| format!("{name} is not UTF-8"));
        Some(value.map(|value| (name, value)))
    };
    env::vars_os().filter_map(read).collect()
}
