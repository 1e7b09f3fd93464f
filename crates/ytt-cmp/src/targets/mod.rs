//! Which apps the command line names, and what Argo CD would send for each.

mod application;
mod application_set;

use std::env;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub(crate) struct TargetArgs {
    /// The app directory [default: the Application's source.path, or the current directory]
    pub app_dir: Option<PathBuf>,

    /// The repository's root, which no path may leave [default: the nearest directory with .git]
    #[arg(long, value_name = "DIR")]
    pub repo_root: Option<PathBuf>,

    /// Take the path and the settings from an Application or an ApplicationSet, not from ARGOCD_*
    #[arg(long, value_name = "FILE")]
    pub app: Option<PathBuf>,
}

/// One app to render.
pub(crate) struct Target {
    /// The Application's name, if it is known.
    pub name: String,
    /// The plugin that the Application names.
    pub plugin: Option<String>,
    pub repo_root: PathBuf,
    /// Relative to the root.
    pub app_path: String,
    pub env: Vec<(String, String)>,
}

impl TargetArgs {
    pub fn resolve(&self) -> Result<Vec<Target>> {
        let start = self.repo_root.as_deref().filter(|_| self.app_dir.is_none());
        let app_dir = match (&self.app_dir, &self.repo_root) {
            (Some(relative), Some(root)) if !relative.exists() => existing(&root.join(relative))?,
            (Some(given), _) => existing(given)?,
            (None, _) => existing(Path::new("."))?,
        };
        let repo_root = match &self.repo_root {
            Some(root) => existing(root)?,
            None => self.guess_root(&app_dir)?,
        };
        let app_path = match app_dir.strip_prefix(&repo_root) {
            Ok(path) => path.to_str().context("the app directory's name is not UTF-8")?,
            Err(_) if start.is_some() => "",
            Err(_) => anyhow::bail!("{} is not inside {}", app_dir.display(), repo_root.display()),
        };

        let utf8 = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            let name = name
                .into_string()
                .ok()
                .filter(|it| it.starts_with("ARGOCD_") || it.starts_with("KUBE_"))?;
            Some(
                value
                    .into_string()
                    .ok()
                    .with_context(|| format!("{name} is not UTF-8"))
                    .map(|it| (name, it)),
            )
        };
        let own_env = env::vars_os().filter_map(utf8).collect::<Result<Vec<_>>>()?;
        let Some(file) = &self.app else {
            let name = env::var("ARGOCD_APP_NAME").unwrap_or_default();
            return Ok(vec![Target {
                name,
                plugin: None,
                app_path: app_path.into(),
                repo_root,
                env: own_env,
            }]);
        };
        let mut targets = application::read(file, &repo_root, &own_env)
            .with_context(|| file.display().to_string())?;
        if self.app_dir.is_some() {
            targets.iter_mut().for_each(|target| target.app_path = app_path.into());
        }
        Ok(targets)
    }

    fn guess_root(&self, app_dir: &Path) -> Result<PathBuf> {
        // A stock server runs its command in the app directory, and may have been sent no `.git`.
        let source_path = env::var_os("ARGOCD_APP_SOURCE_PATH").filter(|_| self.app.is_none());
        let names = source_path.iter().flat_map(|path| Path::new(path).components().rev());
        let names: Vec<_> = names.filter(|it| matches!(it, Component::Normal(_))).collect();
        let shared =
            names.iter().zip(app_dir.components().rev()).take_while(|(a, b)| *a == b).count();
        let upload_root = app_dir.ancestors().nth(shared);
        if let Some(root) = upload_root.filter(|_| source_path.is_some() && shared == names.len()) {
            return Ok(root.to_owned());
        }
        let current = existing(Path::new("."))?;
        let checkout = app_dir.ancestors().find(|directory| directory.join(".git").exists());
        // With --plugin-use-manifest-generate-paths, the upload starts further down that path.
        let root = checkout.or(upload_root.filter(|_| shared > 0));
        Ok(root
            .unwrap_or(if app_dir.starts_with(&current) { &current } else { app_dir })
            .to_owned())
    }
}

fn existing(path: &Path) -> Result<PathBuf> {
    path.canonicalize().with_context(|| format!("cannot find {}", path.display()))
}
