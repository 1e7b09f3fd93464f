//! What Git cannot read in a user's clone is an error, and never an absent file or revision.

use std::path::Path;

use super::*;
use crate::support::fleet::{commit, git, run};
use crate::support::write;

/// At `head`, the Application `billing` is removed. `pinned` follows the tag `v1`.
fn fleet() -> TempDir {
    let directory = files(&[("app/app.yml", &config_map("old"))]);
    let root = directory.path();
    commit(root, "v1");
    write(&root.join("app/app.yml"), &config_map("new"));
    write(&root.join("argo/pinned.yaml"), &application("pinned", "app", "v1"));
    write(&root.join("billing/app.yaml"), &application("billing", "app", "HEAD"));
    commit(root, "base");
    fs::remove_file(root.join("billing/app.yaml")).unwrap();
    commit(root, "head");
    directory
}

#[track_caller]
fn assert_is_error(root: &Path, arguments: &str, status: i32, part: &str) {
    let output = run(root, arguments, "");
    assert_eq!((output.status.code(), &*output.stdout), (Some(status), &b""[..]), "{output:?}");
    assert_contains(&String::from_utf8_lossy(&output.stderr), &[part]);
}

#[test]
fn an_object_that_is_missing_or_damaged_fails_the_diff() {
    for name in ["base:billing/app.yaml", "base:billing", "v1", "v1:app", "v1:app/app.yml"] {
        for is_missing in [true, false] {
            let directory = fleet();
            let id = git(directory.path(), &format!("rev-parse {name}"));
            let file = directory.path().join(format!(".git/objects/{}/{}", &id[..2], &id[2..40]));
            fs::remove_file(&file).unwrap();
            if !is_missing {
                write(&file, "damaged");
            }
            assert_is_error(directory.path(), "diff base head", 2, "damaged");
        }
    }
}

#[test]
fn a_damaged_ref_is_not_an_unknown_revision() {
    let directory = fleet();
    write(&directory.path().join(".git/refs/tags/v1"), "damaged\n");
    for (command, status) in
        [("diff base head", 2), ("apps", 1), ("check --app .", 1), ("render --app .", 1)]
    {
        assert_is_error(directory.path(), command, status, "the revision v1");
    }
}

#[test]
fn a_partial_clone_needs_its_remote() {
    let (origin, clone) = (fleet(), files(&[]));
    git(origin.path(), "config uploadpack.allowFilter true");
    git(clone.path(), &format!("clone --filter=blob:none file://{} .", origin.path().display()));
    let diff = "diff base head --repo any=.";
    git(clone.path(), &format!("remote set-url origin file://{}/gone", origin.path().display()));
    assert_is_error(clone.path(), diff, 2, "is missing or damaged");
    git(clone.path(), &format!("remote set-url origin file://{}", origin.path().display()));
    assert_eq!(run(clone.path(), diff, "").status.code(), Some(1));
}

#[test]
fn without_git_only_the_files_on_disk_are_rendered() {
    let directory = fleet();
    assert_is_error(directory.path(), "PATH=/nowhere apps", 1, "needs git");
    let output = run(directory.path(), "PATH=/nowhere render --app argo/pinned.yaml", "");
    assert_contains(&String::from_utf8_lossy(&output.stdout), &["name: new"]);
}

#[test]
fn a_submodule_that_is_not_fetched_matters_only_if_it_changes() {
    let (origin, library, clone) = (fleet(), app_repository("a"), files(&[]));
    library.change(&[("app.yaml", &application("nested", "app", "HEAD"))]);
    let add = format!("-c protocol.file.allow=always submodule add {} library", library.url());
    git(origin.path(), &add);
    commit(origin.path(), "with");
    git(&origin.path().join("library"), "checkout HEAD~");
    commit(origin.path(), "bumped");
    git(origin.path(), "rm library");
    commit(origin.path(), "without");
    git(clone.path(), &format!("clone --branch with {} .", origin.path().display()));
    let status =
        |command: &str| run(clone.path(), &format!("{command} --repo any=."), "").status.code();
    assert_eq!([status("apps"), status("diff with"), status("diff with with")], [Some(0); 3]);
    assert_ne!(status("diff with bumped"), Some(0));
    assert_ne!(status("diff with without"), Some(0));
}

#[test]
fn a_sparse_checkout_removes_no_app() {
    let directory = fleet();
    git(directory.path(), "checkout base");
    git(directory.path(), "sparse-checkout set app");
    let diff = || String::from_utf8(run(directory.path(), "diff HEAD", "").stdout).unwrap();
    assert_contains(&diff(), &["2 apps: 2 unchanged"]);
    write(&directory.path().join("app/app.yml"), &config_map("edited"));
    assert_contains(&diff(), &["changed: billing", "1 changed, 1 unchanged"]);
}
