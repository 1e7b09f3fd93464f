//! `ytt-cmp render`, with the steps that need no other program.

use std::process::Command;

use crate::support::{BINARY, assert_contains, cases, config_map, examples, files};

#[test]
fn values() {
    cases::run("values.txt", &[]);
}

#[test]
fn paths() {
    cases::run("paths.txt", &[("{LONG}", &"x".repeat(5000))]);
}

#[test]
fn steps() {
    cases::run("steps.txt", &[]);
}

#[test]
fn mistakes() {
    cases::run("mistakes.txt", &[]);
}

#[test]
fn unused() {
    cases::run("unused.txt", &[]);
}

#[test]
fn environments() {
    cases::run("environments.txt", &[]);
}

#[test]
fn ytt_files() {
    cases::run("ytt-files.txt", &[]);
}

#[test]
fn output() {
    cases::run("output.txt", &[]);
}

#[test]
fn confinement() {
    cases::run("confinement.txt", &[]);
}

#[test]
fn envsubst() {
    cases::run("envsubst.txt", &[]);
}

#[test]
fn kbld() {
    let [one, two] = ["1", "2"].map(|digit| format!("sha256:{}", digit.repeat(64)));
    cases::run("kbld.txt", &[("{ONE}", &one), ("{TWO}", &two)]);
}

#[test]
fn applications() {
    cases::run("applications.txt", &[]);
}

#[test]
fn directory_sources() {
    cases::run("directory-source.txt", &[("{MEGABYTE}", &"x".repeat(1_000_000))]);
}

#[test]
fn jsonnet() {
    cases::run(
        "jsonnet.txt",
        &[("{BRACKETS}", &"[".repeat(100_000)), ("{SUM}", &"1+".repeat(100_000))],
    );
}

#[test]
fn the_examples_print_what_they_expect() {
    for name in ["two-stage", "ytt", "ytt-auto", "show-env"] {
        let mut render = Command::new(BINARY);
        render.env_clear().current_dir(examples::root()).arg("render");
        render.args([
            "--repo-root=.",
            "--repo=https://git.example.com/deploy.git=.",
            &format!("--app=testdata/{name}/application.yaml"),
        ]);
        render.args((name == "two-stage").then_some("--plugin=testdata/two-stage/plugin.yaml"));
        let result = render.output().unwrap();
        let expected = std::fs::read_to_string(
            examples::root().join(format!("testdata/{name}/expected.yaml")),
        );
        assert_eq!(String::from_utf8_lossy(&result.stderr), "");
        assert_eq!(String::from_utf8_lossy(&result.stdout), expected.unwrap());
    }
}

#[test]
fn as_a_stock_command_it_finds_the_root_from_the_source_path() {
    let directory = files(&[
        ("repo/apps/web/.keep", ""),
        ("repo/a.yml", &config_map("inside")),
        ("b.yml", &config_map("outside")),
    ]);
    let render = |file: &str| {
        let mut command = Command::new(BINARY);
        command.arg("render").current_dir(directory.path().join("repo/apps/web")).env_clear();
        command.env("ARGOCD_APP_SOURCE_PATH", "./apps/web/").env("ARGOCD_ENV_YTT_FILES", file);
        command.output().unwrap()
    };
    assert_contains(&String::from_utf8_lossy(&render("../../a.yml").stdout), &["name: inside"]);
    assert_contains(&String::from_utf8_lossy(&render("../../../b.yml").stderr), &["leads out"]);
}
