//! Damaged, oversized and escaping uploads.

use tar::EntryType;

use super::*;
use crate::support::client::{Tar, gzip};

fn good() -> Tar {
    Tar::of(&[("app.yml", &config_map("a"))])
}

fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    bytes
}

/// Each upload is refused by a plugin with steps and by one with commands.
fn assert_all_refused(flags: &[&str], cases: Vec<(Upload, &[&str])>) {
    let sidecar = Sidecar::with(&[shell_plugin("cat", "cat app.yml")], |serve| {
        serve.args(flags);
    });
    for (upload, parts) in cases {
        for plugin in ["ytt", "cat"] {
            assert_refused(&sidecar, &sidecar.client(plugin), &upload, parts);
        }
    }
    assert_eq!(crate::support::sidecar::entries(&sidecar.path("tmp")).len(), 0);
}

#[test]
fn damaged_uploads_are_refused() {
    let packed = good().file("noise", 0o644, &noise(4000)).packed();
    let upload = || Upload::packed(packed.clone());
    let reordered = |edit: fn(&mut Vec<_>)| {
        let mut upload = upload();
        edit(&mut upload.0);
        upload
    };
    assert_all_refused(
        &[],
        vec![
            (upload().edit(|it| it.checksum = "0".repeat(64)), &["does not match its checksum"]),
            (upload().edit(|it| it.size += 1), &["ended after", "stated size"]),
            (upload().edit(|it| it.size -= 1), &["longer than its stated size"]),
            (upload().edit(|it| it.size = -1), &["states a size of -1"]),
            (Upload::packed(packed[..2000].to_vec()), &["archive is damaged"]),
            (Upload::packed(packed[..packed.len() - 8].to_vec()), &["archive is damaged"]),
            (Upload::packed(good().0), &["not in gzip format"]),
            (Upload::packed(Vec::new()), &["not in gzip format"]),
            (Upload::packed(gzip(&good().0)), &["tar stream is cut short"]),
            (reordered(|parts| parts.swap(0, 1)), &["does not start with its metadata"]),
            (reordered(|parts| parts.swap(1, 2)), &["does not match its checksum"]),
            (
                reordered(|parts| parts.insert(2, parts[0].clone())),
                &["metadata", "within its archive"],
            ),
            (reordered(Vec::clear), &["does not start with its metadata"]),
        ],
    );
}

#[test]
fn nothing_leads_outside_the_repository() {
    let special = |kind, target| good().header(kind, "special", target, 0o644, 0).upload();
    assert_all_refused(
        &[],
        vec![
            (good().file("../out", 0o644, b"").upload(), &["\"../out\" leads outside"]),
            (good().file("/out", 0o644, b"").upload(), &["\"/out\" leads outside"]),
            (good().link("l", "../out").upload(), &["\"l\" is a link", "outside the repository"]),
            (good().link("l", "/out").upload(), &["\"l\" is a link", "outside the repository"]),
            (good().link("l", "here/..").link("here", ".").upload(), &["outside the repository"]),
            (good().link("l", ".").file("l/f", 0o644, b"").upload(), &["a link as a directory"]),
            (special(EntryType::Link, "app.yml"), &["\"special\" is a hard link"]),
            (special(EntryType::Fifo, ""), &["\"special\" is not a file"]),
            (good().upload().app("../out"), &["app path '../out' leads outside"]),
            (good().upload().app("/"), &["app path '/' leads outside"]),
            (good().upload().app("missing"), &["app path 'missing' does not exist"]),
            (good().upload().app("app.yml"), &["app path 'app.yml' is not a directory"]),
        ],
    );
}

#[test]
fn each_archive_limit_says_how_to_raise_it() {
    let many = (0..60).fold(good(), |tar, index| tar.file(&format!("{index}.txt"), 0o644, b""));
    assert_all_refused(
        &["--max-archive-size=100Ki", "--max-unpacked-size=1Mi", "--max-archive-entries=50"],
        vec![
            // Many times the flow-control window, so the error arrives only if the upload is read.
            (Upload::packed(noise(8 << 20)), &["is 8.0 MiB", "raise", "--max-archive-size"]),
            (
                good().file("zeros", 0o644, &vec![0; 2 << 20]).upload(),
                &["1.0 MiB", "YTT_CMP_MAX_UNPACKED_SIZE"],
            ),
            (Upload::packed(gzip(&vec![0; 2 << 20])), &["--max-unpacked-size"]),
            (many.upload(), &["more than 50 files", "--max-archive-entries"]),
        ],
    );
}

#[test]
fn a_gibibyte_of_zeros_is_refused_by_default() {
    // Deflate blocks that end in a full flush stand alone, so one can be repeated.
    let deflate = |bytes: &[u8], flush| {
        let mut packed = Vec::with_capacity(64 << 10);
        let mut deflate = flate2::Compress::new(flate2::Compression::default(), false);
        deflate.compress_vec(bytes, &mut packed, flush).unwrap();
        packed
    };
    let crc = |bytes: &[u8]| {
        let mut crc = flate2::Crc::new();
        crc.update(bytes);
        crc
    };
    let (head, zeros, end) = (
        good().header(EntryType::Regular, "zeros", "", 0o644, 1 << 30).0,
        vec![0; 1 << 20],
        [0; 1024],
    );
    let (mut sum, of_zeros) = (crc(&head), crc(&zeros));
    (0..1024).for_each(|_| sum.combine(&of_zeros));
    sum.update(&end);
    let packed = [
        gzip(b"")[..10].to_vec(),
        deflate(&head, flate2::FlushCompress::Full),
        deflate(&zeros, flate2::FlushCompress::Full).repeat(1024),
        deflate(&end, flate2::FlushCompress::Finish),
        [sum.sum().to_le_bytes(), sum.amount().to_le_bytes()].concat(),
    ];
    assert_all_refused(
        &[],
        vec![(Upload::packed(packed.concat()), &["unpacks to more", "--max-unpacked-size"])],
    );
}

#[test]
fn naming_a_kept_archives_checksum_does_not_give_its_content() {
    let sidecar = Sidecar::start();
    let (client, upload) = (sidecar.client("ytt"), good().upload());
    assert_eq!(client.names(&upload), ["a"]);
    let mut forged = upload.clone();
    let chunk = &mut forged.0[1].file.as_mut().unwrap().bytes;
    *chunk = noise(chunk.len()).into();
    assert_refused(&sidecar, &client, &forged, &["does not match its checksum"]);
    forged.0.truncate(1);
    assert_refused(&sidecar, &client, &forged, &["ended after 0 bytes"]);
}

#[test]
fn messages_keep_to_argo_cds_size() {
    let sidecar = Sidecar::with(&[], |serve| {
        serve.env("ARGOCD_GRPC_MAX_SIZE_MB", "1");
    });
    let client = sidecar.client("ytt");
    let large_request = good().upload().env("ARGOCD_ENV_A", &"x".repeat(2 << 20));
    assert_refused(&sidecar, &client, &large_request, &["too large", "ARGOCD_GRPC_MAX_SIZE_MB"]);
    let large_reply = template(&format!("{}data:\n  a: #@ 'x' * 2000000\n", config_map("a")));
    assert_refused(
        &sidecar,
        &client,
        &large_reply,
        &["the reply is 1.9 MiB", "ARGOCD_GRPC_MAX_SIZE_MB"],
    );
}
