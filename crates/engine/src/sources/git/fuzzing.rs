//! What must hold of our readers of Git's output on any input. None of this starts Git.

use std::os::unix::ffi::OsStrExt;

use sha1::{Digest, Sha1};

use super::commit::parse_tree;
use super::objects::{Reply, read_reply};
use super::submodules::sections;

const LIMIT: usize = 1 << 20;

/// Reads `bytes` as a tree, as a reply of `git cat-file`, as a blob in one, and as `.gitmodules`
/// after `git config`.
pub fn git_objects(bytes: &[u8]) {
    for id_bytes in [20, 32] {
        // The entries take up all of the tree, in their order.
        let Some(entries) = parse_tree(bytes, id_bytes) else { continue };
        let mut rest = bytes;
        for entry in entries {
            let id = hex::decode(entry.id).expect("an id is hexadecimal");
            let expected = [b" ", entry.name.as_bytes(), b"\0", &id].concat();
            let mode = rest.iter().take_while(|byte| **byte != b' ').count();
            rest = rest[mode..].strip_prefix(&expected[..]).expect("the entry is next");
        }
        assert!(rest.is_empty());
    }

    let admit = |size| match size <= LIMIT.max(bytes.len()) {
        true => Ok(()),
        false => Err(super::failure("too large")),
    };
    _ = read_reply(&mut &*bytes, admit);
    let kind = format!("blob {}", bytes.len());
    let id = hex::encode(Sha1::new_with_prefix(format!("{kind}\0")).chain_update(bytes).finalize());
    let mut reply = [format!("{id} {kind}\n").as_bytes(), bytes, b"\n"].concat();
    let object = read_reply(&mut &reply[..], admit).expect("the reply is whole");
    assert!(matches!(object, Reply::Found(object) if object.data == bytes));
    if let [.., last, _] = &mut reply[..] {
        *last ^= 1;
        assert!(read_reply(&mut &reply[..], admit).is_err());
    }

    let config = String::from_utf8_lossy(bytes);
    for (name, keys) in sections(&config) {
        for (key, value) in keys {
            assert!(config.contains(&format!("submodule.{name}.{key}\n{value}")));
        }
    }
}

#[test]
fn any_part_of_gits_output_is_safe_to_read() {
    let tree = [&b"100644 a b\0"[..], &[7; 20], b"40000 d\0", &[0; 20]].concat();
    for whole in [&tree[..], b"submodule.a.b.path\nlib\0submodule.a.b.url\n../lib\0"] {
        (0..=whole.len()).for_each(|length| git_objects(&whole[..length]));
    }
}
