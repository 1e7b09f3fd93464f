//! `render` in a clone whose submodules may not be checked out.

use std::path::Path;
use std::process::Command;

use crate::pipelines::output;
use crate::support::{BINARY, assert_contains, config_map, files};

fn git(directory: &Path, arguments: &str) {
    let settings = "-c user.name=t -c user.email=t@example.com -c protocol.file.allow=always";
    output(
        Command::new("git")
            .args(settings.split(' '))
            .args(arguments.split(' '))
            .current_dir(directory),
    );
}

fn commit(directory: &Path, submodule: Option<(&Path, &str)>) {
    git(directory, "init -q");
    if let Some((source, path)) = submodule {
        git(directory, &format!("submodule -q add {} {path}", source.display()));
    }
    git(directory, "add -A");
    git(directory, "commit -qm t");
}

#[test]
fn a_submodule_that_a_render_reads_must_be_checked_out() {
    let [inner, library] = ["inner", "library"].map(|name| files(&[("a.yml", &config_map(name))]));
    let origin = files(&[
        ("app/a.yml", &config_map("app")),
        ("alone/a.yml", &config_map("alone")),
        ("named/ytt-cmp.yaml", "steps: [ytt: {files: [../app/vendored/a.yml]}]"),
    ]);
    commit(inner.path(), None);
    commit(library.path(), Some((inner.path(), "deep")));
    commit(origin.path(), Some((library.path(), "app/vendored")));
    let clone = files(&[]);
    git(clone.path(), &format!("clone -q {} .", origin.path().display()));
    let render = |app: &str| {
        let result =
            Command::new(BINARY).args(["render", app]).current_dir(&clone).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if result.status.success() { Ok(text(result.stdout)) } else { Err(text(result.stderr)) }
    };

    for app in ["app", "named"] {
        assert_contains(
            &render(app).unwrap_err(),
            &["the submodule app/vendored is not checked out"],
        );
    }
    std::fs::create_dir(clone.path().join("alone/empty")).unwrap();
    assert_contains(&render("alone").unwrap(), &["name: alone"]);

    git(clone.path(), "submodule -q update --init");
    assert_contains(&render("app").unwrap_err(), &["the submodule app/vendored/deep is not"]);
    git(&clone.path().join("app/vendored"), "config -f .gitmodules submodule.deep.update none");
    assert_contains(&render("app").unwrap(), &["name: library"]);
}
