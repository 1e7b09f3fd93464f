//! Which paths differ between two revisions of a checkout.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Snapshot, failure, work_tree};
use crate::diagnostics::Result;
use crate::repository::{Entry, Repository};

const NAMES: [&str; 4] = ["-z", "--name-only", "--no-renames", "--ignore-submodules=none"];

/// Files, links and submodules. A `head` that is no commit is the work tree at `root`.
pub fn changed_paths(root: &Path, base: &Snapshot, head: &Snapshot) -> Result<BTreeSet<String>> {
    let records = |arguments: &[&[&str]]| -> Result<Vec<String>> {
        // Without this, `status` would write the index.
        let arguments = [vec!["--no-optional-locks"], arguments.concat()].concat();
        let records = work_tree::records(root, &arguments)?;
        Ok(records.iter().map(|record| String::from_utf8_lossy(record).into_owned()).collect())
    };
    let old = base.commit().ok_or_else(|| failure("the base is not a commit"))?;
    if let Some(new) = head.commit() {
        return Ok(records(&[&["diff-tree", "-r"], &NAMES, &[old, new, "--"]])?
            .into_iter()
            .collect());
    }
    let mut paths =
        BTreeSet::from_iter(records(&[&["diff-index", "--cached"], &NAMES, &[old, "--"]])?);
    let status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", NAMES[3]];
    for record in records(&[&status])? {
        // The second letter compares the work tree with the index.
        let Some((letters, path)) = record.split_at_checked(3) else { continue };
        let path = path.trim_end_matches('/');
        if letters.as_bytes()[1] == b' ' {
            continue;
        }
        // An edit on disk may undo the one in the index.
        if !paths.insert(path.to_owned()) && is_same_file(base, head, path) {
            paths.remove(path);
        }
    }
    Ok(paths)
}

fn is_same_file(base: &Snapshot, head: &Snapshot, path: &str) -> bool {
    match [base, head].map(|tree| tree.entry(path)) {
        [Ok(Some(Entry::File)), Ok(Some(Entry::File))] => {
            matches!([base, head].map(|tree| tree.read(path)), [Ok(old), Ok(new)] if old == new)
        }
        [Ok(old), Ok(new)] => old == new && old != Some(Entry::Directory),
        _ => false,
    }
}
