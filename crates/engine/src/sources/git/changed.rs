//! Which paths differ between two revisions of a checkout.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::commit::{Commit, EntryKind, TreeEntry};
use super::{Snapshot, failure, work_tree};
use crate::diagnostics::Result;
use crate::repository::path::join;
use crate::repository::tree::{TreeLimits, too_large, too_many_entries};
use crate::repository::{Entry, Repository};

const NAMES: [&str; 4] = ["-z", "--name-only", "--no-renames", "--ignore-submodules=none"];

/// Files, links and submodules. A `head` that is no commit is the work tree at `root`.
pub fn changed_paths(
    root: &Path,
    base: &Snapshot,
    head: &Snapshot,
    limits: &TreeLimits,
) -> Result<BTreeSet<String>> {
    if let (Some(old), Some(new)) = (&base.source, &head.source) {
        return between_commits([old, new], limits);
    }
    let records = |arguments: &[&[&str]]| -> Result<Vec<String>> {
        // Without this, `status` would write the index.
        let arguments = [vec!["--no-optional-locks"], arguments.concat()].concat();
        let records = work_tree::records(root, &arguments)?;
        Ok(records.iter().map(|record| String::from_utf8_lossy(record).into_owned()).collect())
    };
    let old = base.commit().ok_or_else(|| failure("the base is not a commit"))?;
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

/// What `git diff-tree -r` lists. Most of the trees are in memory already.
fn between_commits(commits: [&Commit; 2], limits: &TreeLimits) -> Result<BTreeSet<String>> {
    let (mut paths, mut count, mut bytes) = (BTreeSet::new(), 0, 0);
    let mut pending = vec![(String::new(), commits.map(|commit| Some(commit.root_tree.clone())))];
    while let Some((directory, trees)) = pending.pop() {
        let mut pairs = BTreeMap::<_, [Option<TreeEntry>; 2]>::new();
        for (side, tree) in trees.iter().enumerate() {
            let Some(tree) = tree else { continue };
            for entry in commits[side].entries(tree)? {
                let pair = pairs.entry(entry.name.clone()).or_default();
                pair[side] = Some(entry);
            }
        }
        // A few trees that name one another many times can stand for countless paths.
        count += pairs.len();
        if count / 2 > limits.entries {
            return Err(too_many_entries(limits));
        }
        for (name, pair) in pairs.into_iter().filter(|(_, [old, new])| old != new) {
            let path = join(&directory, &name.to_string_lossy());
            bytes += path.len();
            if bytes > limits.bytes {
                return Err(too_large(limits));
            }
            let is_tree = |entry: &TreeEntry| entry.kind == EntryKind::Directory;
            if !pair.iter().flatten().all(is_tree) {
                paths.insert(path.clone());
            }
            pending.push((path, pair.map(|entry| entry.filter(is_tree).map(|entry| entry.id))));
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

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::sources::git::LocalClone;

    const LIMITS: TreeLimits = TreeLimits { bytes: 1 << 20, entries: 1000 };

    /// What `script` prints in a new repository, and the paths that differ between the last two commits.
    fn after(script: &str) -> (String, Result<BTreeSet<String>>) {
        let root = tempfile::tempdir().unwrap();
        let setup = "git init -q; git config user.name a; git config user.email a@example.com";
        let output = Command::new("sh")
            .args(["-ec", &format!("{setup}\n{script}")])
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .current_dir(&root)
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        let clone = LocalClone::open(root.path()).unwrap();
        let [base, head] =
            ["HEAD^", "HEAD"].map(|name| clone.snapshot(name, LIMITS).unwrap().unwrap());
        head.read_ahead(|_| true);
        let paths = changed_paths(root.path(), &base, &head, &LIMITS);
        (String::from_utf8(output.stdout).unwrap(), paths)
    }

    #[test]
    fn two_commits_differ_where_git_says() {
        let history = "mkdir -p same gone/deep to-file many
            touch same/a gone/deep/a to-file/a to-directory to-link mode
            ln -s a link; git add .
            git update-index --add --cacheinfo 160000,$(echo 1 | git hash-object --stdin),module
            git commit -qm base
            rm -r gone to-file to-directory to-link link; mkdir to-directory
            touch to-file to-directory/a; ln -s a to-link; ln -s b link; chmod +x mode
            for name in $(seq 150); do mkdir many/$name; echo $name >many/$name/a; done; git add .
            git update-index --add --cacheinfo 160000,$(echo 2 | git hash-object --stdin),module
            git commit -qm head
            git diff-tree -r --name-only HEAD^ HEAD";
        for packing in ["", "git repack -adq"] {
            let (expected, paths) = after(&format!("{history}\n{packing}"));
            assert_eq!(expected.lines().count(), 159);
            assert_eq!(paths.unwrap(), expected.lines().map(str::to_owned).collect());
        }
    }

    #[test]
    fn trees_that_stand_for_countless_paths_are_refused() {
        let script = r#"touch a; git add a; git commit -qm base; tree=$(git write-tree)
            for _ in $(seq 40); do tree=$(printf "040000 tree $tree\t%s\n" a $name | git mktree); done
            git update-ref HEAD $(git commit-tree -p HEAD -m head $tree)"#;
        for (name, refusal) in [("b".into(), "1000 files"), ("b".repeat(9000), "unpacks to more")] {
            let error = after(&format!("name={name}\n{script}")).1.unwrap_err();
            assert!(error.to_string().contains(refusal), "{error}");
        }
    }
}
