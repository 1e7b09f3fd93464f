//! A commit of a user's own clone.

use std::path::Path;

use ytt_cmp_protocol::Snapshot;
use ytt_cmp_protocol::worker::Entry;

use super::*;
use crate::support::write;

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
    let expected = describe(&Snapshot::of_directory(checkout.path()), "");
    let converted =
        [r#"vendor/library/data/a.bat: b"one\r\ntwo\r\n""#, "$Id: ", r#"wide: b"a\0\n\0""#];
    assert_contains(&expected.join("\n"), &converted);

    repository.change(&[(".gitattributes", "* eol=crlf\n"), ("data/kept", "newer")]);
    repository.git("config core.autocrlf true");
    write(&repository.path().join("data/.gitattributes"), "* -text\n");
    let snapshot = Snapshot::of_commit(&repository.path().join("data"), "HEAD~").unwrap();
    assert_eq!(describe(&snapshot, ""), expected);
    assert_eq!(snapshot.entry("data/kept/below").unwrap(), None);
}

#[test]
fn what_a_clone_lacks_is_an_error_only_when_it_is_read() {
    let repository = Repository::of(&[("large.dat", LFS_POINTER), ("a", "a")]);
    write(&repository.path().join(".gitattributes"), "*.dat filter=lfs\n");
    add_submodule(&repository, &Repository::of(&[("b", "b")]), "library", "../library");
    let bare = files(&[]);
    repository.git(&format!("clone --bare . {}", bare.path().display()));

    let snapshot = Snapshot::of_commit(bare.path(), "main").unwrap();
    assert_eq!(snapshot.read("a").unwrap(), "a");
    assert_contains(
        &snapshot.read("large.dat").unwrap_err().to_string(),
        &["large.dat", "Git LFS"],
    );
    assert_contains(&snapshot.list("library").unwrap_err().to_string(), &["the submodule library"]);
    let error = Snapshot::of_commit(bare.path(), "--all").err().unwrap();
    assert_eq!(error.to_string(), "'--all' is not a commit of this repository");
}
