//! Properties that must hold for any input. The fuzz targets and the seeded tests share them.

use std::time::{Duration, Instant};

use tar::EntryType;
use tokio::io::ReadBuf;
use ytt_cmp_engine::repository::tree::{Lookup, Node, ROOT, Tree};
use ytt_cmp_engine::sources::url;

use crate::api::archive::{self, Contents};
use crate::runtime::limits::Limits;
use crate::runtime::transport::authority::Rewriter;
use crate::runtime::transport::metered::Framing;

/// Checks that the header rewrite does not depend on how its input and output are cut up, and that
/// it leaves its own output alone. `frames` follow the connection preface.
pub fn header_rewrite(frames: &[u8], cut: u8) {
    let input = [&[b'P'; 24], frames].concat();
    let whole = rewrite(&input, usize::MAX, 1 << 16);
    assert_eq!(whole, rewrite(&input, usize::from(cut % 16) + 1, usize::from(cut / 16) + 1));
    assert_eq!(rewrite(&whole.0, usize::MAX, 1 << 16), (whole.0.clone(), true));
}

/// Checks that the lengths of gRPC messages are found wherever their stream is cut.
pub fn message_lengths(stream: &[u8], cut: u8) {
    let (mut rest, mut longest) = (stream, 0);
    while let Some(([_, length @ ..], body)) = rest.split_first_chunk::<5>() {
        let length = u32::from_be_bytes(*length) as usize;
        (rest, longest) = (body.get(length..).unwrap_or_default(), longest.max(length));
    }
    let mut framing = Framing::default();
    let found = stream.chunks(usize::from(cut) + 1).map(|chunk| framing.longest_in(chunk));
    assert_eq!(found.max().unwrap_or(0), longest);
}

/// What comes out, and whether the input was well formed.
pub(crate) fn rewrite(input: &[u8], read_size: usize, room: usize) -> (Vec<u8>, bool) {
    let (mut rewriter, mut output, mut buffer) = (Rewriter::new(), Vec::new(), vec![0; room]);
    for mut piece in input.chunks(read_size) {
        loop {
            let mut buffer = ReadBuf::new(&mut buffer);
            let result = rewriter.advance(&mut piece, &mut buffer);
            output.extend_from_slice(buffer.filled());
            match result {
                Err(_) => return (output, false),
                Ok(()) if buffer.remaining() > 0 => break,
                Ok(()) => {}
            }
        }
    }
    (output, true)
}

/// Checks that an archive is refused, or else is within its limits and has no way out.
/// Returns whether it was accepted.
pub fn archive(packed: &[u8]) -> bool {
    let mut limits = Limits::sized(1, None);
    (limits.unpacked_size, limits.archive_entries) = (1 << 20, 100);
    let deadline = Instant::now() + Duration::from_secs(600);
    let Ok(archive) = archive::read(packed, Contents::Everything, &limits, deadline) else {
        return false;
    };
    let archive: &dyn Tree = &archive;
    let (mut pending, mut entries, mut bytes) = (vec![ROOT], 0, 0);
    while let Some(directory) = pending.pop() {
        for (name, child) in &archive.directory(directory).expect("it is listed").children {
            let name = name.as_encoded_bytes();
            assert!(
                !matches!(name, b"" | b"." | b"..") && !name.contains(&b'/') && !name.contains(&0)
            );
            assert!(archive.resolve(directory, name).is_ok_and(|it| it != Lookup::Outside));
            entries += 1;
            match child {
                Node::Directory { id, .. } => pending.push(*id),
                Node::File { id, .. } => bytes += archive.content(*id).expect("it is listed").len(),
                Node::Link { .. } => {}
            }
        }
    }
    assert!(entries <= limits.archive_entries && bytes <= limits.unpacked_size);
    true
}

/// As [`archive`], for the tar inside, since a fuzzer cannot guess gzip's checksum.
pub fn tar(tar: &[u8]) -> bool {
    archive(&gzip(tar))
}

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    use std::io::Write;
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("a vector takes any write")
}

/// As [`tar`], for a list with one entry on each line, since tar's headers have checksums too.
pub fn entries(list: &[u8]) -> bool {
    tar(&tar_of(&String::from_utf8_lossy(list).lines().collect::<Vec<_>>()))
}

/// Each entry is `dir/`, `link -> target`, or a file that holds its own name.
pub(crate) fn tar_of(entries: &[impl AsRef<str>]) -> Vec<u8> {
    let mut tar = Vec::new();
    for entry in entries.iter().map(AsRef::as_ref) {
        let (kind, name, target, content) = match entry.split_once(" -> ") {
            Some((name, target)) => (EntryType::Symlink, name, target, ""),
            None if entry.ends_with('/') => (EntryType::Directory, entry, "", ""),
            None => (EntryType::Regular, entry, "", entry),
        };
        let mut header = tar::Header::new_old();
        let fill = |field: &mut [u8], text: &str| {
            field.iter_mut().zip(text.bytes()).for_each(|(to, from)| *to = from)
        };
        fill(&mut header.as_old_mut().name, name);
        fill(&mut header.as_old_mut().linkname, target);
        header.set_entry_type(kind);
        header.set_mode(0o755);
        header.set_size(content.len() as u64);
        header.set_cksum();
        tar.extend(header.as_bytes().iter().chain(content.as_bytes()));
        tar.resize(tar.len().next_multiple_of(512), 0);
    }
    tar.extend([0; 1024]);
    tar
}

/// `lines` are a URL, and a prefix or a submodule's URL. Credentials go only to the host that they
/// are for, and a login stays out of messages.
pub fn git_urls(lines: &str) {
    let (first, second) = lines.split_once('\n').unwrap_or((lines, ""));
    if url::is_under(first, second) {
        assert!(url::host_name(first).eq_ignore_ascii_case(url::host_name(second)));
    }
    url::join(first, second);
    url::redact(second, first);

    let inner = format!("https://git.example/org/{first}");
    assert_eq!(url::origin(&inner), "https://git.example");
    assert!(!url::is_under(&inner, "https://git.example/other"));
    if !first.contains('/') {
        let with_login = format!("https://{first}@git.example/app");
        let said = url::redact(&format!("'{with_login}'"), &with_login);
        assert!(!said.contains('@'), "{said}");
    }
}

#[test]
fn any_part_of_a_url_is_safe_to_read() {
    let parts = |text: &'static str| (0..=text.len()).map(|length| &text[..length]);
    parts("https://u:p@git.example:8443/org/app.git\n../../lib").for_each(git_urls);
    parts("git@git.example:org/app\nssh://git@GIT.example/org/").for_each(git_urls);
}
