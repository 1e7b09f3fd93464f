//! Generated ApplicationSets, expanded by `apps` and by the real controller.
//!
//! `DIFFERENTIAL_CASES` sets the number of sets, and `DIFFERENTIAL_SEED` the first one's seed.

mod expressions;
mod sets;

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use super::application_set::start_set_controller;
use super::cluster::{Cluster, eventually, isolated};
use crate::repo_server::{RepoServer, Repository};
use crate::support::fleet::{self, essentials};
use crate::support::{files, write};

const QUICK_RUN: u64 = 120;

/// Errors that Go's static types give and ours do not, as docs/preview.md#applicationsets lists them.
const TYPE_ERRORS: [&str; 4] =
    ["expected int; got int64", "got interface {}", "nil pointer evaluating", PANIC];
const PANIC: &str = "Recovered from panic";

#[test]
fn generated_sets_expand_as_the_controller_expands_them() {
    isolated(|| {
        let setting = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
        let first = setting("DIFFERENTIAL_SEED", 0);
        let repository = Repository::of(sets::FILES);
        let generate = |seed| {
            sets::generate(&format!("s{seed}"), &repository.url(), &mut Rng::with_seed(seed))
        };
        let sets: Vec<_> =
            (first..first + setting("DIFFERENTIAL_CASES", QUICK_RUN)).map(generate).collect();

        let cluster = Cluster::start("");
        cluster.add_custom_resources();
        cluster.apply(include_str!("../argocd.yaml"));
        cluster.apply(sets::CLUSTERS);
        cluster.apply(&json!({"apiVersion": "v1", "kind": "List", "items": sets}).to_string());
        let directory = files(&[("sockets/.keep", "")]);
        let repo_server = RepoServer::start(&directory.path().join("sockets"));
        let _controller = start_set_controller(&cluster, &repo_server);
        let expected = controllers_results(&cluster, sets.len());

        let clusters = directory.path().join("clusters.yaml");
        write(&clusters, sets::CLUSTERS);
        let arguments =
            format!("apps - --no-follow --output json --clusters {}", clusters.display());
        let (mut mismatches, mut agreed) = (Vec::new(), 0);
        for set in &sets {
            let output = fleet::run(repository.path(), &arguments, &set.to_string());
            let ours = match output.status.code() {
                Some(0) => {
                    Ok(essentials(&serde_json::from_slice::<Vec<_>>(&output.stdout).unwrap()))
                }
                Some(1) => Err(String::from_utf8(output.stderr).unwrap()),
                _ => panic!("{set}: {output:?}"),
            };
            match (&ours, &expected[set["metadata"]["name"].as_str().unwrap()]) {
                (Ok(ours), Ok(theirs)) if ours == theirs => agreed += usize::from(!ours.is_empty()),
                (Err(_), Err(_)) => {}
                (Err(ours), Ok(_))
                    if ours.contains("not supported") || ours.contains("splits a character") => {}
                (Ok(_), Err(theirs)) if TYPE_ERRORS.iter().any(|it| theirs.contains(it)) => {}
                (ours, theirs) => mismatches.push(format!(
                    "{set}\n  ours:   {}\n  theirs: {}",
                    json!(ours),
                    json!(theirs)
                )),
            }
        }
        assert!(
            mismatches.is_empty(),
            "{} sets differ:\n{}",
            mismatches.len(),
            mismatches.join("\n")
        );
        assert!(agreed > sets.len() / 3, "only {agreed} sets gave Applications");
    });
}

/// Each set's Applications, or its error, by the set's name.
fn controllers_results(
    cluster: &Cluster,
    count: usize,
) -> BTreeMap<String, Result<Vec<Value>, String>> {
    let items =
        |kind| cluster.get(kind).map(|list| list["items"].as_array().cloned().unwrap_or_default());
    let errors = eventually("every set is reconciled", || {
        let error_of = |set: &Value| {
            let mut conditions = set["status"]["conditions"].as_array()?.iter();
            let verdict = conditions.find(|it| it["type"] == "ResourcesUpToDate")?;
            let error = (verdict["status"] != "True")
                .then(|| set["status"]["conditions"][0]["message"].to_string());
            Some((set["metadata"]["name"].as_str()?.to_owned(), error))
        };
        // A set that makes the controller panic gets no condition.
        let log = std::fs::read_to_string(cluster.path("applicationset-controller.log")).unwrap();
        let panics = log.lines().filter(|line| line.contains(PANIC)).filter_map(|line| {
            let entry: Value = serde_json::from_str(line).ok()?;
            Some((entry["applicationset"]["Name"].as_str()?.to_owned(), Some(PANIC.to_owned())))
        });
        let sets = items("applicationsets")?;
        let errors: BTreeMap<_, _> = sets.iter().filter_map(error_of).chain(panics).collect();
        if errors.len() == count {
            Ok(errors)
        } else {
            Err(format!("{} of {count} are", errors.len()))
        }
    });
    let applications = items("applications").unwrap();
    let result = |(name, error): (String, Option<String>)| {
        let own =
            applications.iter().filter(|it| it["metadata"]["ownerReferences"][0]["name"] == name);
        let result = error.map_or_else(|| Ok(essentials(&own.cloned().collect::<Vec<_>>())), Err);
        (name, result)
    };
    errors.into_iter().map(result).collect()
}
