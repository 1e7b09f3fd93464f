//! A commit of a user's own clone.

use std::path::Path;

use ytt_cmp_engine::repository::tree::TreeLimits;
use ytt_cmp_engine::repository::{Entry, Repository as _};
use ytt_cmp_engine::sources::git::{LocalClone, Snapshot};

use super::*;
use crate::support::write;

const LIMITS: TreeLimits = TreeLimits { bytes: 1 << 30, entries: 500_000 };

fn of_commit(directory: &Path, revision: &str) -> Option<Snapshot> {
    LocalClone::open(directory).unwrap().snapshot(revision, LIMITS).unwrap()
}

fn describe(snapshot: &Snapshot, path: &str) -> Vec<String> {
    match snapshot.entry(path).unwrap().unwrap() {
        Entry::File => vec![format!("{path}: {:?}", snapshot.read(path).unwrap())],
        Entry::Link(target) => vec![format!("{path} -> {target}")],
        Entry::Directory => {
            let children = snapshot.list(path).unwrap().into_iter();
            let below = |name| describe(snapshot, Path::new(path).join(name).to_str().unwrap());
            children.flat_map(below).chain([format!("{path}/")]).collect()
        }
    }
}

#[test]
fn a_commit_reads_as_its_checkout_whatever_the_clone_holds_now() {
    let (repository, library) = (awkward_repository(), awkward_repository());
    add_submodule(&repository, &library, "vendor/library", &library.url());
    let checkout = files(&[]);
    let clone = format!("clone --recursive . {}", checkout.path().display());
    repository.git(&format!("-c protocol.file.allow=always {clone}"));
    let expected = describe(&Snapshot::of_directory(checkout.path(), LIMITS), "");
    let converted =
        [r#"vendor/library/data/a.bat: b"one\r\ntwo\r\n""#, "$Id: ", r#"wide: b"a\0\n\0""#];
    assert_contains(&expected.join("\n"), &converted);

    repository.change(&[(".gitattributes", "* eol=crlf\n"), ("data/kept", "newer")]);
    repository.git("config core.autocrlf true");
    write(&repository.path().join("data/.gitattributes"), "* -text\n");
    let snapshot = of_commit(&repository.path().join("data"), "HEAD~").unwrap();
    assert_eq!(describe(&snapshot, ""), expected);
    assert_eq!(snapshot.entry("data/kept/below").unwrap(), None);
}

#[test]
fn what_a_clone_lacks_is_an_error_only_when_it_is_read() {
    let repository =
        Repository::of(&[("large.yaml", LFS_POINTER), ("icon.png", LFS_POINTER), ("a", "a")]);
    write(&repository.path().join(".gitattributes"), "*.yaml filter=lfs\n*.png filter=lfs\n");
    add_submodule(&repository, &Repository::of(&[("b", "b")]), "library", "../library");
    let bare = files(&[]);
    repository.git(&format!("clone --bare . {}", bare.path().display()));

    let snapshot = of_commit(bare.path(), "main").unwrap();
    assert_eq!(snapshot.read("a").unwrap(), "a");
    assert_eq!(snapshot.read("icon.png").unwrap(), LFS_POINTER);
    assert_contains(
        &snapshot.read("large.yaml").unwrap_err().to_string(),
        &["large.yaml", "Git LFS"],
    );
    assert_contains(&snapshot.list("library").unwrap_err().to_string(), &["the submodule library"]);
    assert!(snapshot.fault().is_none());
    for unknown in ["--all", "v9", "main~9", "a b", "main\nmain", "main..main", &"1".repeat(40)] {
        assert!(of_commit(bare.path(), unknown).is_none(), "{unknown}");
    }
}

#[test]
fn a_submodule_that_was_never_fetched_is_no_empty_directory() {
    let (repository, clone) = (app_repository("a"), files(&[]));
    add_submodule(&repository, &app_repository("b"), "app/library", "../library");
    repository.git(&format!("clone . {}", clone.path().display()));
    fs::create_dir(clone.path().join("app/empty")).unwrap();
    let directory = Snapshot::of_directory(clone.path(), LIMITS);
    assert!(directory.list("app/empty").unwrap().is_empty());
    for snapshot in [directory, Snapshot::of_work_tree(clone.path(), LIMITS).unwrap()] {
        let error = snapshot.entry("app/library/app").unwrap_err();
        assert_eq!(error.kind(), std::io::ErrorKind::Unsupported);
        assert_contains(&error.to_string(), &["app/library", "git submodule update"]);
    }
}

#[test]
fn a_work_tree_has_what_is_not_checked_out() {
    let (repository, library) = (awkward_repository(), awkward_repository());
    add_submodule(&repository, &library, "vendor/library", &library.url());
    let work_tree = || Snapshot::of_work_tree(repository.path(), LIMITS);
    let expected = describe(&of_commit(repository.path(), "HEAD").unwrap(), "");
    repository.git("submodule deinit --all");
    for cone in ["--no-sparse-index data/unix", "--sparse-index vendor", "--no-cone *.bat"] {
        // The files that stay on disk are checked out anew, so that their attributes apply.
        repository.git("sparse-checkout set --no-cone /.gitattributes /.gitmodules");
        let mode = if cone.starts_with("--no-cone") { "" } else { "--cone " };
        repository.git(&format!("sparse-checkout set {mode}{cone}"));
        assert!(!repository.path().join("data/auto").exists());
        assert_eq!(describe(&work_tree().unwrap(), ""), expected, "{cone}");
    }

    write(&repository.path().join("data/auto/new"), "new");
    fs::remove_file(repository.path().join("data/a.bat")).unwrap();
    let changed = work_tree().unwrap();
    assert_eq!(changed.read("data/auto/new").unwrap(), "new");
    assert_eq!(changed.read("data/auto/text").unwrap(), "one\r\ntwo\r\n");
    assert_eq!(changed.entry("data/a.bat").unwrap(), None);

    let blob = repository.git("rev-parse HEAD:data/empty");
    repository.git(&format!("update-index --cacheinfo 100644,{blob},data/kept"));
    repository.git("update-index --skip-worktree data/kept");
    assert_contains(&work_tree().err().unwrap().to_string(), &["data/kept", "sparse checkout"]);
}
