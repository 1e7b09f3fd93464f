//! templates/gitlab-ci.yml. Its `before_script`, which installs Alpine's packages, is left out.

use std::fs;

use serde_json::Value;

use super::forge::{STRANGER, USER, USER_TOKEN};
use super::{BRANCH, Finished, Setup, VERSION, documents, inputs, owned};
use crate::support::examples::root;
use crate::support::fleet::{self, URL};
use crate::support::{assert_contains, config_map};

const MARKER: &str = "<!-- ytt-cmp: diff -->\n";

impl Setup {
    fn for_gitlab() -> Self {
        let setup = Self::new();
        fleet::commit(&setup.project, &format!("v{VERSION}"));
        setup
    }

    fn pipeline(&self, given: &[(&str, &str)], own_variables: &[(&str, &str)]) -> Finished {
        let [header, jobs]: [Value; 2] =
            documents(&root().join("templates/gitlab-ci.yml")).try_into().unwrap();
        let repository = format!("file://{}", self.project.display());
        let usual = [("repository", &*repository), ("install-tools", "false")];
        let inputs = inputs(&header["spec"]["inputs"], &[&usual, given].concat());
        let job = jobs.as_object().unwrap().values().next().unwrap();
        let filled = |(name, value): (&String, &Value)| {
            let text = value.get("value").unwrap_or(value).as_str().unwrap().to_owned();
            let fill = |text: String, (name, value): &(&str, &str)| {
                text.replace(&format!("$[[ inputs.{name} ]]"), value)
            };
            (name.clone(), inputs.iter().fold(text, fill))
        };
        let mut variables = owned([
            ("CI_API_V4_URL", &self.forge.web.url()),
            ("CI_COMMIT_SHA", &self.commit("HEAD")),
            ("CI_MERGE_REQUEST_DIFF_BASE_SHA", &self.commit("base")),
            ("CI_MERGE_REQUEST_IID", "7"),
            ("CI_MERGE_REQUEST_PROJECT_ID", "5"),
            ("CI_MERGE_REQUEST_PROJECT_URL", URL),
            ("CI_MERGE_REQUEST_SOURCE_PROJECT_ID", "5"),
            ("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", BRANCH),
            ("CI_PROJECT_DIR", self.checkout.to_str().unwrap()),
            ("YTT_CMP_GITLAB_TOKEN", USER_TOKEN),
        ]);
        variables.extend(job["variables"].as_object().unwrap().iter().map(filled));
        variables.extend(
            own_variables.iter().map(|(name, value)| (name.to_string(), value.to_string())),
        );
        let script = job["script"][0].as_str().unwrap();
        assert!(!script.contains("$[["), "an input would become code");
        self.run("sh", script, &variables)
    }

    fn artifact(&self, name: &str) -> String {
        fs::read_to_string(self.checkout.join(".ytt-cmp-job/diff").join(name)).unwrap()
    }
}

#[test]
fn one_note_is_kept_up_to_date_among_many_through_failures_too() {
    let setup = Setup::for_gitlab();
    setup.forge.add(STRANGER, MARKER);
    (1..100).for_each(|_| setup.forge.add(USER, "Another job's note."));
    let others = setup.forge.bodies();
    let assert_note_has = |text: &str| {
        let bodies = setup.forge.bodies();
        assert_eq!((&bodies[..100], bodies.len()), (&others[..], 101));
        assert_contains(&bodies[100], &[MARKER, text]);
    };
    setup.push("web/b.yml", "");
    setup.pipeline(&[], &[]).assert_passed();
    assert_note_has("would be pruned");
    assert_eq!(setup.artifact("outputs.env"), "YTT_CMP_CHANGED=true\nYTT_CMP_DELETES=true\n");

    setup.push("web/c.yml", "a: #@ missing\n");
    setup.pipeline(&[], &[]).assert_failed("an app or the command failed");
    assert_note_has("c.yml:1");
    setup.pipeline(&[("sha256", "0")], &[]).assert_failed("error: the checksum of ");
    assert_note_has("Nothing was compared");
}

#[test]
fn a_fork_needs_no_token_and_cannot_fill_the_cache() {
    let setup = Setup::for_gitlab();
    fleet::git(&setup.checkout, "remote set-url origin https://git.example.com/stranger/fork.git");
    setup.push("web/c.yml", &config_map("c"));
    let no_token = ("YTT_CMP_GITLAB_TOKEN", "");
    setup.pipeline(&[], &[no_token, ("CI_MERGE_REQUEST_SOURCE_PROJECT_ID", "6")]).assert_passed();
    assert_contains(&setup.artifact("report.md"), &["+  name: c"]);
    setup.pipeline(&[], &[no_token]).assert_failed("there is no token");
    assert!(setup.forge.bodies().is_empty());

    setup.push(".ytt-cmp-job/diff/cache/renders/a", "forged");
    setup.pipeline(&[], &[]).assert_failed("must not have .ytt-cmp-job");
}

#[test]
fn a_plugins_command_does_not_get_the_token() {
    let setup = Setup::for_gitlab();
    let script =
        r#"echo "{apiVersion: v1, kind: Seen, metadata: {name: 'a$YTT_CMP_GITLAB_TOKEN'}}""#;
    let plugin = setup.directory.path().join("plugin.yaml");
    fs::write(&plugin, crate::support::shell_plugin("stock", script)).unwrap();
    let application = fs::read_to_string(setup.checkout.join("app.yaml")).unwrap();
    setup.push("app.yaml", &application.replace("name: ytt", "name: stock"));
    setup
        .pipeline(&[("arguments", &format!("--plugins={}", plugin.display()))], &[])
        .assert_passed();
    assert_contains(&setup.artifact("report.md"), &["+  name: a\n"]);
}
