//! `cargo install`, from Git and from the crates as they would be published.

use std::process::Command;

use super::build_cache::BuildCache;
use super::{command, project, run, yaml};
use crate::repo_server::Repository;
use crate::support::{config_map, files};

/// The checkout as it is now, with its uncommitted changes, as the last commit of a new repository.
fn snapshot() -> Repository {
    // To an empty repository every file is new, so this also works where the sources have no .git.
    let (directory, empty) = (files(&[]), files(&[]));
    run(command("git init --bare").arg(empty.path()));
    let mut list = command("git --work-tree . ls-files -z --others --exclude-standard");
    let listed = run(list.env("GIT_DIR", empty.path()).current_dir(project("")));
    let paths = listed.split_terminator('\0');
    let mut copy = command("cp --parents --no-dereference --target-directory");
    run(copy.arg(directory.path()).args(paths).current_dir(project("")));
    Repository::commit(directory)
}

/// Finishes `install`, deletes `sources`, and renders with a plugin that the binary must have within it.
fn assert_installs(mut install: Command, sources: impl Sized) {
    let home = files(&[("app/app.yml", &config_map("#@ 'a' + 'b'"))]);
    let cache = BuildCache::take();
    run(install.arg("--root").arg(home.path()).envs(cache.variables()).current_dir(&home));
    drop((cache, sources));

    let mut render = Command::new(home.path().join("bin/ytt-cmp"));
    render.args(["render", "app", "--plugin", "ytt-auto"]).env_clear().current_dir(&home);
    assert_eq!(yaml(&run(&mut render)), yaml(&config_map("ab")));
}

#[test]
fn it_installs_from_a_git_url() {
    let repository = snapshot();
    let mut install = command("cargo install --locked --debug ytt-cmp --git");
    install.arg(repository.url());
    assert_installs(install, repository);
}

#[test]
fn it_installs_from_the_packaged_crates() {
    let (repository, unpacked) = (snapshot(), files(&[]));
    let mut package = command("cargo package --workspace --locked --no-verify --target-dir target");
    run(package.current_dir(repository.path()));
    let unpack = |name: &str| {
        let name = format!("{name}-{}", env!("CARGO_PKG_VERSION"));
        let archive = repository.path().join(format!("target/package/{name}.crate"));
        run(command("tar -xzf").arg(archive).current_dir(&unpacked));
        assert!(unpacked.path().join(&name).join("LICENSE").is_file());
        unpacked.path().join(name)
    };

    let mut install = command("cargo install --locked --debug --path");
    install.arg(unpack("ytt-cmp"));
    // The packaged binary asks crates.io for its libraries.
    for library in ["ytt-cmp-engine", "ytt-cmp-protocol"] {
        let path = serde_json::json!(unpack(library));
        install.arg(format!("--config=patch.crates-io.{library}.path={path}"));
    }
    drop(repository);
    assert_installs(install, unpacked);
}
