//! action.yml. Its steps that use other actions are left out.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::forge::{BOT, BOT_TOKEN, READ_ONLY_TOKEN, STRANGER, USER, USER_TOKEN};
use super::{BRANCH, Finished, Setup, VERSION, documents, inputs, owned};
use crate::pipelines::output;
use crate::support::examples::root;
use crate::support::{assert_contains, config_map, fleet, write};

const MARKER: &str = "<!-- ytt-cmp: diff -->\n";

impl Setup {
    fn pull_request(&self) -> Value {
        let head = json!({"sha": self.commit("HEAD"), "ref": BRANCH, "repo": {"id": 1}});
        json!({"pull_request": {"number": 7, "title": BRANCH, "head": head, "base": {"repo": {"id": 1}}}})
    }

    fn runner_file(&self, name: &str) -> PathBuf {
        self.directory.path().join("runner").join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.runner_file(name)).unwrap()
    }

    fn action(&self, event: &Value, given: &[(&str, &str)]) -> Finished {
        for (name, text) in
            [("event", event.to_string().as_str()), ("outputs", ""), ("summary", "")]
        {
            write(&self.runner_file(name), text);
        }
        let [event, outputs, summary, temp] = ["event", "outputs", "summary", "temp"]
            .map(|name| self.runner_file(name).display().to_string());
        let (api, release) = (self.forge.web.url(), self.forge.web.url() + "/release");
        let runner = owned([
            ("GITHUB_ACTION_PATH", self.project.to_str().unwrap()),
            ("GITHUB_API_URL", &api),
            ("GITHUB_BASE_REF", BRANCH),
            ("GITHUB_EVENT_PATH", &event),
            ("GITHUB_OUTPUT", &outputs),
            ("GITHUB_REPOSITORY", "team/deploy"),
            ("GITHUB_STEP_SUMMARY", &summary),
            ("RUNNER_TEMP", &temp),
        ]);
        let action = documents(&root().join("action.yml")).remove(0);
        let usual = [("release-url", &*release), ("token", BOT_TOKEN), ("install-tools", "false")];
        let inputs = inputs(&action["inputs"], &[&usual, given].concat());
        let filled = |(name, value): (&String, &Value)| {
            let fill = |text: String, (name, value): &(&str, &str)| {
                text.replace(&format!("${{{{ inputs.{name} }}}}"), value)
            };
            (name.clone(), inputs.iter().fold(value.as_str().unwrap().to_owned(), fill))
        };
        let mut job = Finished { has_passed: true, log: String::new() };
        for step in action["runs"]["steps"].as_array().unwrap() {
            let Some(script) = step["run"].as_str() else { continue };
            assert!(!script.contains("${{"), "an expression would become code");
            if job.has_passed || step["if"] == "${{ !cancelled() }}" {
                let own = step["env"].as_object().unwrap().iter().map(filled);
                let ended =
                    self.run("bash", script, &own.chain(runner.clone()).collect::<Vec<_>>());
                job = Finished {
                    has_passed: job.has_passed && ended.has_passed,
                    log: job.log + &ended.log,
                };
            }
        }
        job
    }

    fn usual_action(&self, given: &[(&str, &str)]) -> Finished {
        self.action(&self.pull_request(), given)
    }

    #[track_caller]
    fn assert_outputs(&self, changed: &str, deletes: &str) {
        assert_contains(
            &self.read("outputs"),
            &[&format!("changed={changed}\ndeletes={deletes}\n")],
        );
    }
}

#[test]
fn one_comment_is_made_and_then_kept_up_to_date() {
    let setup = Setup::new();
    setup.push("web/c.yml", &(config_map("c") + &format!("data:\n  a: |\n    {BRANCH}\n")));
    setup.usual_action(&[]).assert_passed();
    setup.assert_outputs("true", "false");
    let first = setup.forge.bodies().concat();
    assert!(first.starts_with(MARKER));
    assert_contains(&first, &[BRANCH, &setup.read("summary"), &setup.commit("HEAD")]);

    setup.push("web/b.yml", "");
    setup.usual_action(&[]).assert_passed();
    setup.assert_outputs("true", "true");
    assert_eq!(setup.forge.bodies().len(), 1);
    // The whole pull request, not only its last commit.
    assert_contains(&setup.forge.bodies()[0], &["would be pruned", "+  name: c"]);
    assert_contains(&setup.read("temp/ytt-cmp/diff/report.json"), &[r#""pruned": 1"#]);

    let arguments = format!("--title\r\n  {BRANCH} and more \n\n");
    setup
        .usual_action(&[("id", "other"), ("base", "HEAD"), ("arguments", &arguments)])
        .assert_passed();
    setup.assert_outputs("false", "false");
    assert_contains(&setup.forge.bodies()[1], &["<!-- ytt-cmp: other -->", " and more\n"]);
}

#[test]
fn its_comment_is_found_on_a_later_page_and_no_other_is_touched() {
    for (token, own, other) in [(BOT_TOKEN, BOT, USER), (USER_TOKEN, USER, BOT)] {
        let setup = Setup::new();
        setup.push("web/c.yml", &config_map("c"));
        setup.forge.add(STRANGER, MARKER);
        setup.forge.add(other, MARKER);
        setup.forge.add(own, &format!("It quotes the marker: {MARKER}"));
        (3..200).for_each(|_| setup.forge.add(own, "Another job's comment."));
        let others = setup.forge.bodies();
        for _ in 0..2 {
            setup.usual_action(&[("token", token)]).assert_passed();
            let bodies = setup.forge.bodies();
            assert_eq!((&bodies[..200], bodies.len()), (&others[..], 201));
        }
        assert_eq!(setup.forge.web.count("PATCH /repos/team/deploy/issues/comments/200 "), 1);
    }
}

#[test]
fn a_fork_gets_the_summary_and_a_missing_permission_is_an_error() {
    let setup = Setup::new();
    setup.push("web/c.yml", &config_map("c"));
    let mut event = setup.pull_request();
    event["pull_request"]["head"]["repo"]["id"] = 2.into();
    setup.action(&event, &[("token", READ_ONLY_TOKEN)]).assert_passed();
    setup.assert_outputs("true", "false");
    assert_contains(&setup.read("summary"), &["+  name: c"]);

    setup.usual_action(&[("token", READ_ONLY_TOKEN)]).assert_failed("pull-requests: write");
    setup.usual_action(&[("comment", "false")]).assert_passed();
    setup.usual_action(&[("comment", "no")]).assert_failed("comment must be true or false");
    setup.action(&json!({"before": setup.commit("HEAD^")}), &[]).assert_passed();
    setup.assert_outputs("true", "false");
    assert!(setup.forge.bodies().is_empty());
}

#[test]
fn a_failed_run_fails_the_job_and_replaces_the_last_report() {
    let setup = Setup::new();
    setup.forge.add(BOT, &format!("{MARKER}All is well."));
    setup.push("web/c.yml", "a: #@ missing\n");
    let assert_reports = |job: Finished, report: &str| {
        job.assert_failed("error: ");
        setup.assert_outputs("true", "unknown");
        assert_eq!(setup.forge.bodies().len(), 1);
        assert_contains(&setup.forge.bodies()[0], &[report]);
        assert_contains(&setup.read("summary"), &[report]);
    };
    assert_reports(setup.usual_action(&[]), "c.yml:1");
    assert_reports(setup.usual_action(&[("base", "--secrets")]), "no revision --secrets");
    assert_reports(setup.usual_action(&[("arguments", "--wrong")]), "Nothing was compared");

    let event = setup.pull_request();
    fleet::git(&setup.checkout, "checkout --quiet base");
    assert_reports(setup.action(&event, &[]), "lacks the pull request's last commit");
}

#[test]
fn nothing_with_a_wrong_checksum_is_installed() {
    let setup = Setup::new();
    let assert_refused = |job: Finished, program: &str| {
        job.assert_failed("error: the checksum of ");
        assert!(!setup.runner_file("temp/ytt-cmp/diff/bin").join(program).exists());
        assert_contains(&setup.forge.bodies().concat(), &["Nothing was compared"]);
    };
    assert_refused(setup.usual_action(&[("sha256", &"0".repeat(64))]), "ytt-cmp");

    // Each tool comes from an archive that holds a short script.
    write(&setup.release.join("tool"), "#!/bin/sh\necho installed\n");
    output(Command::new("tar").args(["-czf", "tool.tgz", "tool"]).current_dir(&setup.release));
    let list_tools = |sum: &str| {
        let row = |line: &str| {
            let start: Vec<_> = line.split(' ').take(2).collect();
            format!("{} {sum} {}/release/tool.tgz tool\n", start.join(" "), setup.forge.web.url())
        };
        let tools = fs::read_to_string(root().join("action/tools.txt")).unwrap();
        write(&setup.project.join("action/tools.txt"), &tools.lines().map(row).collect::<String>());
    };
    list_tools(&"0".repeat(64));
    assert_refused(setup.usual_action(&[("install-tools", "true")]), "helm");
    let digest = Sha256::digest(fs::read(setup.release.join("tool.tgz")).unwrap());
    list_tools(&digest.iter().map(|byte| format!("{byte:02x}")).collect::<String>());
    setup.usual_action(&[("install-tools", "true")]).assert_passed();
    for tool in ["helm", "helm3", "helm4", "kustomize"] {
        let path = setup.runner_file("temp/ytt-cmp/diff/bin").join(tool);
        assert_eq!(output(&mut Command::new(path)), "installed\n");
    }

    let released = fs::read_dir(&setup.release).unwrap().map(|entry| entry.unwrap().path());
    for archive in released.filter(|path| path.to_string_lossy().ends_with(".tar.gz")) {
        fs::copy(setup.release.join("tool.tgz"), archive).unwrap();
    }
    assert_refused(setup.usual_action(&[]), "ytt-cmp");
}

/// actionlint reads action.yml only for a workflow that names it by its path.
#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only the Linux job has actionlint")]
fn the_workflow_that_init_writes_passes_actionlint() {
    let setup = Setup::new();
    output(fleet::command(&setup.checkout).args([
        "init",
        "--offline",
        "--action-repo",
        "example/tool",
    ]));
    output(Command::new("actionlint").current_dir(&setup.checkout));

    let workflow = setup.checkout.join(".github/workflows/ytt-cmp.yaml");
    let text = fs::read_to_string(&workflow).unwrap();
    let published = format!("example/tool@v{VERSION}");
    assert_contains(&text, &[&published]);
    fs::write(workflow, text.replace(&published, "./")).unwrap();
    fs::copy(root().join("action.yml"), setup.checkout.join("action.yml")).unwrap();
    output(Command::new("actionlint").current_dir(&setup.checkout));
}
