use std::fs;
use std::time::{Duration, Instant};

use ytt_cmp_engine::diagnostics::{Diagnostic, Result};
use ytt_cmp_engine::repository::tree::{Lookup, ROOT};

use super::*;
use crate::fuzzing::{self, gzip, tar_of};
use crate::runtime::limits::Limits;

fn unpack(packed: &[u8], contents: Contents) -> Result<Box<dyn Tree>> {
    let deadline = Instant::now() + Duration::from_secs(600);
    Ok(Box::new(read(packed, contents, &Limits::for_this_container(), deadline)?))
}

fn refusal(entries: &[&str]) -> String {
    unpack(&gzip(&tar_of(entries)), Contents::Everything).err().unwrap().to_string()
}

#[test]
fn links_within_the_repository_are_followed() {
    let entries =
        ["./", "app/lib -> ../lib", "lib/deep/a.yml", "deep -> app/lib/deep", "loop -> loop"];
    let archive = unpack(&gzip(&tar_of(&entries)), Contents::Everything).unwrap();
    let find = |path: &str| archive.resolve(ROOT, path.as_bytes()).unwrap();
    assert!(matches!(find("lib/deep/a.yml"), Lookup::File(_)));
    assert_eq!(find("app/lib/deep/a.yml"), find("lib/deep/a.yml"));
    assert_eq!(find("deep/.."), find("lib"));
    assert_eq!([find("loop"), find("none/../app"), find("deep/a.yml/b")], [Lookup::Missing; 3]);
    assert_eq!([find(".."), find("/app"), find("none/../..")], [Lookup::Outside; 3]);
}

#[test]
fn ways_out_are_refused() {
    assert!(refusal(&["a/../../b"]).ends_with("leads outside the repository"));
    assert!(refusal(&["/b"]).ends_with("leads outside the repository"));
    assert!(refusal(&["a -> /b"]).ends_with("is a link to \"/b\", outside the repository"));
    // Each link looks harmless when read alone.
    assert!(refusal(&["b -> a/..", "a -> ."]).ends_with("outside the repository"));
    assert!(refusal(&["a -> b", "b/", "a/c"]).ends_with("uses a file or a link as a directory"));
    assert!(refusal(&["a -> b", "a"]).ends_with("appears twice"));
}

#[test]
fn long_and_odd_names_come_from_extended_headers() {
    let (long, odd) = ("long".repeat(50), "é\nx");
    let mut tar = tar::Builder::new(Vec::new());
    let header = |kind| {
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(0o644);
        header.set_size(0);
        header
    };
    tar.append_data(&mut header(tar::EntryType::Regular), &long, &[][..]).unwrap();
    tar.append_link(&mut header(tar::EntryType::Symlink), "gnu", &long).unwrap();
    tar.append_pax_extensions([("path", odd.as_bytes()), ("linkpath", b"gnu")]).unwrap();
    tar.append_link(&mut header(tar::EntryType::Symlink), "x", "none").unwrap();
    let archive = unpack(&gzip(&tar.into_inner().unwrap()), Contents::Everything).unwrap();
    assert!(matches!(archive.resolve(ROOT, odd.as_bytes()), Ok(Lookup::File(_))));
}

#[test]
fn git_objects_can_be_left_out() {
    let packed = gzip(&tar_of(&[".git/HEAD", ".git/objects/ab/c", "app/.git/objects/d"]));
    let archive = unpack(&packed, Contents::WithoutGitObjects).unwrap();
    let has = |path: &str| matches!(archive.resolve(ROOT, path.as_bytes()), Ok(Lookup::File(_)));
    assert!(has(".git/HEAD") && has("app/.git/objects/d") && !has(".git/objects/ab/c"));
}

#[test]
fn no_part_of_an_archive_passes_for_the_whole() {
    let tar = tar_of(&["a", "b/", "b/c"]);
    let packed = gzip(&tar);
    assert!(fuzzing::archive(&packed));
    for length in (0..packed.len()).step_by(7).chain(packed.len() - 9..packed.len()) {
        assert!(!fuzzing::archive(&packed[..length]), "gzip cut at {length}");
    }
    for length in (0..tar.len()).step_by(64) {
        assert!(!fuzzing::tar(&tar[..length]), "tar cut at {length}");
    }
    assert!(!fuzzing::archive(&packed.repeat(2)) && !fuzzing::tar(&tar.repeat(2)));
}

/// The kernel is the judge of where a link leads.
#[test]
fn no_accepted_link_leads_outside_on_disk() {
    let mut links_checked = 0;
    for seed in 0..3000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let path = |random: &mut fastrand::Rng, parts: &[&str]| {
            let parts: Vec<_> =
                (0..random.usize(1..4)).map(|_| *random.choice(parts).unwrap()).collect();
            parts.join("/")
        };
        let entries: Vec<_> = (0..random.usize(1..6))
            .map(|_| match (path(&mut random, &["a", "b", "c"]), random.u8(..4)) {
                (name, 0) => name,
                (name, 1) => format!("{name}/"),
                (name, _) => {
                    format!("{name} -> {}", path(&mut random, &["a", "b", "..", "..", "."]))
                }
            })
            .collect();
        let Ok(archive) = unpack(&gzip(&tar_of(&entries)), Contents::Everything) else { continue };
        let directory = tempfile::tempdir().unwrap();
        let root = directory.path().canonicalize().unwrap().join("root");
        fs::create_dir(&root).unwrap();
        archive
            .write(
                &root,
                false,
                &Limits::sized(1, None).of_tree(),
                &|_| Ok(()),
                Diagnostic::internal,
            )
            .unwrap();
        assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1, "{entries:?}");
        for (name, _) in entries.iter().filter_map(|entry| entry.split_once(" -> ")) {
            let is_found = matches!(
                archive.resolve(ROOT, name.as_bytes()),
                Ok(Lookup::File(_) | Lookup::Directory(_))
            );
            match root.join(name).canonicalize() {
                Ok(target) => assert!(is_found && target.starts_with(&root), "{entries:?}"),
                // We take a file's `/.` for the file.
                Err(error) => assert!(
                    !is_found || error.kind() == std::io::ErrorKind::NotADirectory,
                    "{entries:?}"
                ),
            }
            links_checked += 1;
        }
    }
    assert!(links_checked > 500);
}

#[test]
fn damaged_headers_never_panic() {
    let tar = tar_of(&["a/", "a/b", "c -> a/b"]);
    for seed in 0..3000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut tar = tar.clone();
        let block = &mut tar[[0, 512, 1536][random.usize(..3)]..][..512];
        let mut header = tar::Header::from_byte_slice(block).clone();
        for _ in 0..random.usize(1..4) {
            let position = [random.usize(..4), random.usize(124..136), random.usize(156..160)]
                [random.usize(..3)];
            header.as_mut_bytes()[position] = *random.choice(b"./\0\x80\xff01257xgLKS").unwrap();
        }
        header.set_cksum();
        block.copy_from_slice(header.as_bytes());
        fuzzing::tar(&tar);
    }
}
