//! One target directory for the tests that build the project, so that none compiles every dependency.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{command, run};
use crate::support::BINARY;
use crate::support::sidecar::entries;

/// Has the dependencies' artifacts and none of the project's own. One test holds it at a time.
pub struct BuildCache {
    pub directory: PathBuf,
    _turn: MutexGuard<'static, ()>,
}

impl BuildCache {
    pub fn take() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("build-cache");
        for part in ["deps", "build", ".fingerprint"] {
            let (from, to) =
                (Path::new(BINARY).with_file_name(part), directory.join("debug").join(part));
            fs::create_dir_all(&to).unwrap();
            let is_ours = |path: &PathBuf| {
                let name = path.file_name().unwrap().to_string_lossy().replace('_', "-");
                name.contains("ytt-cmp")
            };
            for path in entries(&to).into_iter().filter(is_ours) {
                fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path)).unwrap();
            }
            // In deps, a file without an extension is a test.
            let is_test = |path: &PathBuf| part == "deps" && path.extension().is_none();
            let dependencies = entries(&from).into_iter().filter(|it| !is_ours(it) && !is_test(it));
            run(command("cp --archive --update --target-directory").arg(to).args(dependencies));
        }
        Self { directory, _turn: turn }
    }

    /// With these, cargo's `dev` profile uses the cache, also for a crate that has left the workspace.
    pub fn variables(&self) -> [(&str, &str); 3] {
        [
            ("CARGO_TARGET_DIR", self.directory.to_str().unwrap()),
            ("CARGO_PROFILE_DEV_DEBUG", "false"),
            ("CARGO_INCREMENTAL", "0"),
        ]
    }
}
