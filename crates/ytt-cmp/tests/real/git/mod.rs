//! Reading repositories from Git's objects, and fetching them from real servers.

mod commits;
mod credentials;
mod damaged_clones;
mod downloads;
mod each_call;
mod faults;
mod resources;
pub mod servers;
mod snapshot;
mod uploaded_and_fetched;

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};

use base64::prelude::{BASE64_STANDARD, Engine};
use tempfile::TempDir;

use crate::repo_server::Repository;
use crate::support::client::Upload;
use crate::support::sidecar::Sidecar;
use crate::support::{assert_contains, config_map, files};

const FETCHES: &str = r#"git_fetches_total{result="ok"}"#;
const DAMAGED: &str = r#"git_copies_dropped_total{reason="damaged"}"#;
pub const LFS_POINTER: &str = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a214614ab2935c943f9e0ff69d22eadbb8f32b1258daaa5e2ca24d17e2393\nsize 12345\n";

/// Everything that a checkout treats specially, below `data`.
fn awkward_repository() -> Repository {
    let directory = files(&[
        (
            ".gitattributes",
            "[attr]dos text eol=crlf\n* text=auto\n*.bat dos\n*.id ident\n*.bin -text\nkept export-ignore\n",
        ),
        ("data/a.bat", "one\ntwo\n"),
        ("data/a.id", "$Id$\n"),
        ("data/a.bin", "one\r\ntwo\n"),
        ("data/kept", "not in an archive, but in a checkout\n"),
        ("data/empty", ""),
        ("data/run.sh", "#!/bin/sh\n"),
        ("data/unix/.gitattributes", "*.bat -text\n"),
        ("data/unix/b.bat", "one\ntwo\n"),
        (
            "data/auto/.gitattributes",
            "* text=auto eol=crlf\nwide text eol=lf working-tree-encoding=UTF-16LE\n",
        ),
        ("data/auto/text", "one\ntwo\n"),
        ("data/auto/binary", "one\0\ntwo\n"),
        ("data/auto/wide", "a\0\n\0"),
        ("data/auto/-a b\t\"c\"\n*é\\", "odd\n"),
        ("data/auto/é 日本", "odd\n"),
    ]);
    let path = |name: &str| directory.path().join("data").join(name);
    fs::write(path("").join(OsStr::from_bytes(b"latin-\xe9")), "odd\n").unwrap();
    fs::set_permissions(path("run.sh"), fs::Permissions::from_mode(0o755)).unwrap();
    symlink("unix/b.bat", path("link.bat")).unwrap();
    symlink("../data/unix", path("linked")).unwrap();
    symlink("nowhere", path("dangling")).unwrap();
    Repository::commit(directory)
}

/// Adds the head of `submodule` at `path`, under `url`.
pub fn add_submodule(parent: &Repository, submodule: &Repository, path: &str, url: &str) {
    let source = submodule.url();
    parent.git(&format!("-c protocol.file.allow=always submodule add {source} {path}"));
    parent.git(&format!("config --file .gitmodules submodule.{path}.url {url}"));
    parent.change(&[]);
}

/// Its app, in `app`, is a ConfigMap called `name`.
fn app_repository(name: &str) -> Repository {
    Repository::of(&[("app/app.yml", &config_map(name))])
}

/// An Application of the repository `any`.
pub fn application(name: &str, path: &str, revision: &str) -> String {
    format!(
        "---\napiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: {name}}}\nspec:\n  \
         source: {{repoURL: any, path: {path}, targetRevision: {revision}, plugin: {{name: ytt}}}}\n"
    )
}

fn fetching(definitions: &[String], flags: &[&str]) -> Sidecar {
    Sidecar::with(definitions, |serve| _ = serve.arg("--fetch-repositories").args(flags))
}

/// What a repo-server with the exclusions sends for `app`.
pub fn stub(url: &str, commit: &str) -> Upload {
    let upload = Upload::of(&[(".git/HEAD", commit)]).app("app");
    upload.env("ARGOCD_APP_SOURCE_REPO_URL", url).env("ARGOCD_APP_REVISION", commit)
}

/// Mounted Secrets, in the directories `0`, `1` and so on.
pub fn secrets(secrets: &[&[(&str, &str)]]) -> TempDir {
    let directory = files(&[]);
    for (index, keys) in secrets.iter().enumerate() {
        for (key, value) in *keys {
            crate::support::write(&directory.path().join(format!("{index}/{key}")), value);
        }
    }
    directory
}

pub fn basic(username: &str, password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{username}:{password}")))
}

#[track_caller]
fn assert_renders(sidecar: &Sidecar, upload: &Upload, name: &str) {
    assert_eq!(sidecar.client("ytt").names(upload), [name]);
}

#[track_caller]
fn assert_fails(sidecar: &Sidecar, upload: &Upload, parts: &[&str]) -> String {
    let message = sidecar.client("ytt").generate(upload).unwrap_err().message().to_owned();
    assert_contains(&message, parts);
    message
}
