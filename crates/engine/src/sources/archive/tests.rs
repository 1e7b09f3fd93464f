use std::io::Write;

use flate2::Compression;
use flate2::write::{DeflateEncoder, GzEncoder};
use rawzip::{CompressionMethod, ZipArchiveWriter};

use super::fuzzing::tar_of;
use super::*;

const LIMITS: TreeLimits = TreeLimits { bytes: 200_000, entries: 30 };

fn gzipped(plain: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(plain).unwrap();
    encoder.finish().unwrap()
}

/// As [`tar_of`], without hard links.
fn zip_of(listing: &str) -> Vec<u8> {
    let mut archive = ZipArchiveWriter::new(Vec::new());
    for line in listing.lines() {
        let link = line.split_once(" -> ");
        let (path, content) = link.unwrap_or((line, line));
        // The writer would clean the name, so it gets one of the same length to replace.
        let stand_in = path.replace(['.', '/', '\\'], "~");
        let file = archive.new_file(&*stand_in).compression_method(CompressionMethod::DEFLATE);
        let mode = if link.is_some() { 0o120777 } else { 0o100644 };
        let (mut entry, config) = file.unix_permissions(mode).start().unwrap();
        let mut writer = config.wrap(DeflateEncoder::new(&mut entry, Compression::fast()));
        writer.write_all(content.as_bytes()).unwrap();
        let (encoder, descriptor) = writer.finish().unwrap();
        encoder.finish().unwrap();
        entry.finish(descriptor).unwrap();
    }
    let mut packed = archive.finish().unwrap();
    for path in listing.lines().filter_map(|line| line.split(" -> ").next()) {
        let stand_in = path.replace(['.', '/', '\\'], "~");
        let places = memchr::memmem::find_iter(&packed, &stand_in).collect::<Vec<_>>();
        places.iter().for_each(|&at| packed[at..][..path.len()].copy_from_slice(path.as_bytes()));
    }
    packed
}

/// `PATH=CONTENT` for each file, or the error.
fn outcome(packed: &[u8]) -> String {
    let line = |(path, content): (String, Bytes)| format!("{path}={}", content.escape_ascii());
    let listed = |files: PackageFiles| files.into_iter().map(line).collect::<Vec<_>>().join(" ");
    unpack(packed, &LIMITS).map_or_else(|error| error.to_string(), listed)
}

#[test]
fn every_format_gives_the_same_files_or_refusal() {
    let many = (0..31).map(|number| format!("f{number}\n")).collect::<String>();
    let doubling = (0..6).map(|at| format!("d{at}/x -> ../d{0}\nd{at}/y -> ../d{0}\n", at + 1));
    let doubling = doubling.collect::<String>() + "d6/f";
    for (listing, expected) in [
        ("./a//b\nc/\nd", "a/b=./a//b d=d"),
        ("a/b\nc -> a\nd/e -> ../c/b", "a/b=a/b c/b=a/b d/e=a/b"),
        ("a\n./a", "a=./a"),
        ("", "it holds no files"),
        ("a/../../b", "\"a/../../b\" leads outside the archive"),
        ("/etc/b", "\"/etc/b\" leads outside the archive"),
        ("a -> /etc", "the link a leads out of the archive"),
        ("a/b -> ../..", "the link a/b: ../.. leads out of the archive"),
        ("a -> b\na/c", "uses a file or a link as a directory"),
        ("a -> b", "a is a link to nothing"),
        ("a -> b\nb -> a", "is part of a loop of links"),
        ("a/b -> .", "a/b is a link to a directory that holds it"),
        (&many, "it has more than 30 entries"),
        (&"a/".repeat(40), "it has more than 30 entries"),
        (&doubling, "it has more than 30 entries"),
    ] {
        for packed in [tar_of(listing), gzipped(&tar_of(listing)), zip_of(listing)] {
            let found = outcome(&packed);
            assert!(found.ends_with(expected), "{listing}: {found}");
        }
    }
}

#[test]
fn each_format_has_its_own_kinds_of_entry() {
    assert_eq!(outcome(&tar_of("a\nb == ./a")), "a=a b=a");
    assert!(outcome(&tar_of("b == ../a")).ends_with("is a hard link to no file of the archive"));
    assert_eq!(outcome(&zip_of("a\\b")), r"a/b=a\\b");
    assert!(outcome(&zip_of("..\\b")).ends_with("leads outside the archive"));
}

#[test]
fn what_is_too_large_or_damaged_is_refused() {
    let large = format!("a -> {}", "b".repeat(LIMITS.bytes));
    for packed in [tar_of(&large), gzipped(&tar_of(&large)), zip_of(&large)] {
        assert_eq!(unpack(&packed, &LIMITS).unwrap_err().code, Code::Limit);
    }
    for whole in [gzipped(&tar_of("first\nsecond")), zip_of("first\nsecond")] {
        let mut flipped = whole.clone();
        // In the compressed data of both.
        flipped[37] ^= 1;
        for packed in [&whole[..whole.len() - 4], &flipped] {
            assert!(outcome(packed).starts_with("the archive is damaged"), "{}", outcome(packed));
        }
    }
    assert_eq!(outcome(b"<html>"), "it is not a tar, tar.gz or zip archive");
    assert!(outcome(&gzipped(&[b'x'; 600])).starts_with("the archive is damaged"));
}
